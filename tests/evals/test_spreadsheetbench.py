import json
from pathlib import Path

from milepost.config.sandbox import SandboxSettings
from milepost.evals import checking
from milepost.evals.suites import load_suite
from milepost.features.office.tools import edit_workbook
from tests.support.context import open_context

SALES = (Path(__file__).parents[2] / "examples/sales-report/8月销售.xlsx").read_bytes()


async def test_only_the_answers_cells_count_and_numbers_to_two_decimals(tmp_path):
    (own := tmp_path / "bench/spreadsheet/7").mkdir(parents=True)
    for name in ("1_7_init.xlsx", "1_7_golden.xlsx"):
        (own / name).write_bytes(SALES)
    position = "'销售明细!'H5:H6,'销售明细'!B5"
    question = {
        "id": 7,
        "instruction": "Do it.",
        "spreadsheet_path": "spreadsheet/7",
        "answer_position": position,
    }
    (tmp_path / "bench/dataset.json").write_text(json.dumps([question]))
    (task,) = load_suite(tmp_path / "bench").tasks
    assert [path.name for path in task.files] == ["1_7_init.xlsx"]
    async with open_context(tmp_path) as context:
        (context.workspace / "a.xlsx").write_bytes(SALES)
        for value, fault in ((5194.004, ""), (5194.01, "expected 5194.0 in 销售明细!H5, and found 5194.01")):
            cells = {"H5": value, "K1": "elsewhere"}
            await context.use(
                edit_workbook, path="a.xlsx", sheet="销售明细", cells=cells, save_as="output.xlsx"
            )
            assert await checking.faults(task, "", context.workspace, SandboxSettings()) == [fault]
