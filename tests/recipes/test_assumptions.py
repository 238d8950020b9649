"""What a later run says of the saved run's assumptions."""

import zipfile

import pytest

from milepost.features.recipes.assumptions import told
from milepost.features.recipes.blanks import Filling
from milepost.features.recipes.format import Input, Manifest, Parameter
from milepost.features.recipes.shapes import Shape
from tests.recipes.kitchen import SEPTEMBER, put, repeat
from tests.support.runs import milepost

SAVED = Manifest(
    v=2,
    goal="做9月的月报，5000 元以上算大额。",
    parameters={"month": Parameter(kind="month", value="2026-09")},
    inputs={"input": Input(name="明细0930.xlsx", shapes=(Shape(kind="table"),))},
)
OCTOBER = Filling.of(SAVED, {"month": "2026-10"}, {"input": "新.xlsx"})


@pytest.mark.parametrize(
    ("saved", "now"),
    [
        ("月份按申请日期认定，全部在2026年9月。", "月份按申请日期认定，全部在2026年10月。"),
        ("明细0930.xlsx 覆盖9月1日至9月30日。", "新.xlsx 覆盖10月1日至10月31日。"),
        ("大额含 5,000 元，不含 C01。", "大额含 5,000 元，不含 C01。"),
    ],
)
def test_an_assumption_does_not_name_the_saved_month_or_file(saved, now):
    assert told(OCTOBER, saved, "zh") == now


@pytest.mark.parametrize("text", ["9月有 9 行重复。", "Dropped 31 repeated rows.", "数据截至2026-09-28。"])
def test_the_saved_months_count_or_day_is_not_passed_off_as_this_runs(text):
    assert told(OCTOBER, text, "en").endswith(f"not of this run's: {text}")


def test_the_receipt_has_this_runs_month_and_an_export_no_saved_count(shelf, tmp_path):
    said = ("All of august.csv is in August 2026.", "Dropped 31 rows.")
    manifest = shelf.folder_of("sales") / "recipe.yaml"
    manifest.write_text(f"{manifest.read_text()}assumptions: {list(said)}\n")
    result, _ = repeat(put(tmp_path, "next.csv", SEPTEMBER))
    first, second = result.proof.assumptions
    assert "All of next.csv is in September 2026." in first and "not of this run's" in second
    milepost("recipe", "export", "sales", tmp_path / "sales.zip")
    with zipfile.ZipFile(tmp_path / "sales.zip") as archive:
        exported = archive.read("sales/recipe.yaml").decode()
    assert said[0] in exported and said[1] not in exported
