"""Next month's values: written in another way, or unknown to the script."""

import json
import shutil

import pytest

from milepost.features.recipes.criteria import criteria_of
from milepost.features.recipes.drift import compare
from milepost.features.recipes.expectations import expectation
from milepost.features.recipes.shapes import Shape
from milepost.guest.recipes.columns import unit_in
from milepost.guest.recipes.shapes import describe
from milepost.proof.wording import sentence
from tests.recipes.kitchen import agent_for, put, python, receipt, repeat, report
from tests.support.runs import done
from tests.support.scripted import ScriptedServer

HEAD = "day,van,cost,state\n"
VANS = "van,depot\n001,Leeds\n002,Hull\n"
SCRIPT = """import csv
depots = {row['van']: row['depot'] for row in csv.DictReader(open('vans.csv'))}
rows = [row for row in csv.DictReader(open('fuel.csv')) if row['state'] != 'Void' and row['van'] in depots]
late = sum(float(row['cost'][1:].replace(',', '')) for row in rows if int(row['day'][:2]) > 15)
open('report.md', 'w').write(f'Late: {late:,.2f}')
"""
APRIL = f'{HEAD}20/04/2026,001,"£1,200.50",Paid\n21/04/2026,002,£310.00,Void\n02/04/2026,001,£250.25,Paid\n'


@pytest.fixture(scope="module")
def fuel(tmp_path_factory):
    root = tmp_path_factory.mktemp("fuel")
    march = (
        f'{HEAD}17/03/2026,001,"£1,010.10",Paid\n18/03/2026,002,£420.00,Void\n19/03/2026,002,£333.30,Paid\n'
    )
    files = [put(root, "fuel.csv", march + "25/03/2026,001,£212.00,Paid\n"), put(root, "vans.csv", VANS)]
    with pytest.MonkeyPatch.context() as patch, ScriptedServer([python(SCRIPT), done("Written.")]) as server:
        patch.setenv("MILEPOST_HOME", str(root / "home"))
        run = agent_for(server).run("Add up the late costs in report.md.", files=files).run
        saved = agent_for(server).save_recipe(run, "sales", keep=["vans.csv"])
    assert saved.status == "done", saved.reason
    return root / "home"


@pytest.fixture
def again(fuel, home, tmp_path):
    shutil.copytree(fuel / "recipes", home / "recipes")
    return lambda text: repeat(put(tmp_path, "next.csv", text), repair=False)[0]


@pytest.mark.parametrize(
    "rows",
    [
        "2026-04-20,1,1200.5,PAID\n2026-04-21,2,310,VOID\n2026-04-02,1,250.25,PAID\n",
        '04/20/2026,001,"£1,200.50",Paid\n04/21/2026,002,£310.00,Void\n04/02/2026,001,£250.25,Paid\n',
    ],
    ids=["through a spreadsheet", "month first"],
)
def test_values_that_are_written_in_another_way_give_the_same_figure(again, rows):
    result = again(HEAD + rows)
    assert result.status == "done", result.reason
    assert report(result) == "Late: 1,200.50" and "next.csv" not in " ".join(
        d.text for d in result.proof.doubts
    )


def test_a_new_state_a_van_that_is_not_listed_and_another_currency_are_doubts(again):
    result = again(
        APRIL.replace("Void", "Cancelled").replace("02/04/2026,001", "02/04/2026,009").replace("£", "$")
    )
    for doubt in ("new values: Cancelled", "vans.csv does not list: 009", "is in $, and was in £"):
        assert doubt in receipt(result)


@pytest.mark.parametrize(
    ("line", "unit"),
    [
        ("编制单位：某公司 单位：人民币万元", "万元"),
        ("单位:美元", "美元"),
        ("In thousands of EUR", "THOUSAND EUR"),
        ("April", ""),
    ],
)
def test_a_unit_above_the_header_that_has_changed_is_a_doubt(line, unit):
    assert unit_in([[line, ""]]) == unit
    notes = compare("a.csv", Shape(kind="table", unit="元"), Shape(kind="table", unit=unit)).notes
    assert [note.code for note in notes] == ["recipe_other_unit"] * bool(unit)


def test_a_total_that_does_not_add_up_is_named_as_the_cause_and_not_as_gaps(tmp_path):
    rows = "shop,state,cost\n" + "".join(f"s{n},Paid,{100 + n}\n" for n in range(30))
    old, new = (
        Shape.model_validate(describe(str(put(tmp_path, name, text))))
        for name, text in (("a.csv", rows), ("b.csv", f"{rows}Total,,3500\n"))
    )
    assert [note.code for note in compare("b.csv", old, new).notes] == [
        "recipe_total_counted",
        "recipe_warning",
    ]


@pytest.mark.parametrize(
    ("more", "chinese"),
    [
        ("Total,,3500\n", '第 32 行（"Total"）不等于其他行之和'),
        ("s40,paid,1\n", '"state" 列中同一个值有两种写法："Paid" 和 "paid"'),
        ("s40,Paid,tbc\n", '"cost" 列有 1 个值不是数字（如 "tbc"）'),
        ("s40,Paid,1,2\n", "第 32 行的字段比表头多"),
    ],
)
def test_a_warning_of_read_table_reaches_the_receipt_in_chinese_and_with_no_advice_on_code(
    tmp_path, more, chinese
):
    rows = "shop,state,cost\n" + "".join(f"s{n},Paid,{100 + n}\n" for n in range(30))
    old, new = (
        Shape.model_validate(json.loads(json.dumps(describe(str(put(tmp_path, name, text))))))
        for name, text in (("a.csv", rows), ("b.csv", rows + more))
    )
    (warned,) = (note for note in compare("b.csv", old, new).notes if note.code == "recipe_warning")
    assert chinese in sentence(warned, "zh") and "pd." not in warned.text
    assert "warning_codes" not in new.model_dump_json()


def test_a_value_that_only_some_files_of_a_folder_had_is_not_new(tmp_path):
    put(tmp_path, "1.csv", "state,cost\nVoid,1\n")
    put(tmp_path, "2.csv", "state,cost\nPaid,1\nPaid,2\n")
    found = Shape.model_validate(describe(str(tmp_path)))
    expected = expectation(found, "glob('*.csv')", (), criteria_of({"script.py": "state != 'Void'"}))
    assert expected.files[".csv"].tables[0].columns[0].known and not compare("days", expected, found).notes


def test_codes_that_lose_their_zeros_in_some_rows_still_find_their_rows(again):
    result = again(APRIL.replace("20/04/2026,001", "20/04/2026,1"))
    assert report(result) == "Late: 1,200.50" and "are too short, such as 1." in receipt(result)


def test_a_script_that_keeps_the_space_after_each_comma_is_saved_and_finds_its_rare_value(tmp_path):
    def text(between, void):
        rows = [("no", "state", "net"), *((n, void if n == 3 else "Paid", 100.5 + 7 * n) for n in range(12))]
        return "".join(between.join(map(str, row)) + "\n" for row in rows)

    code = (
        "import csv\nrows = [row for row in csv.DictReader(open('a.csv')) if row[' state'] != ' Void']\n"
        "open('report.md', 'w').write(f\"Total: {sum(float(row[' net']) for row in rows):,.2f}\")"
    )
    with ScriptedServer([python(code), done("Written.")]) as server:
        first = agent_for(server).run("Write report.md.", files=[put(tmp_path, "a.csv", text(", ", "Void"))])
        assert agent_for(server).save_recipe(first.run, "sales").status == "done"
    assert report(repeat(put(tmp_path, "b.csv", text(",", "VOID")), repair=False)[0]) == "Total: 1,546.50"
