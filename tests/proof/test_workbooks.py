from pathlib import Path

from milepost.proof.citations import quotations
from tests.support.runs import done
from tests.support.scripted import call
from tests.support.staging import Stage, play, python

FILES = {"a.xlsx": (Path(__file__).parents[2] / "examples/sales-report/8月销售.xlsx").read_bytes()}
GOAL = "Add 13% tax to a.xlsx, and save it as b.xlsx."
AUDIT = """
from milepost_guest import edit_workbook, read_cells
amounts = read_cells("a.xlsx", "销售明细", "H5:H9").H
edit_workbook("a.xlsx", "销售明细", save_as="b.xlsx", cells={"I5": amounts * 0.13})
values = {}
"""


def edit(**changes):
    arguments = {"path": "a.xlsx", "sheet": "销售明细", "save_as": "b.xlsx", **changes}
    return call("call_tool", name="edit_workbook", arguments=arguments)


async def test_cells_are_verified_only_where_the_auditor_gets_the_same(tmp_path):
    for rate, verdict in (("0.13", "verified"), ("0.31", "disputed")):
        actor = [edit(cells={"I4": "Tax", "I5:I9": f"=H5*{rate}"}), done("It is in b.xlsx.")]
        played = await play(Stage(GOAL, actor, FILES, audit=AUDIT), tmp_path / verdict)
        assert played.stopped.verdict == verdict, played.doubts
    assert "销售明细!I5:I9" in played.doubts[0]


async def test_the_auditor_can_edit_a_workbook_whose_formulas_must_be_calculated(tmp_path):
    audit = AUDIT.replace("amounts * 0.13", '[f"=H{row}*0.13" for row in range(5, 10)]')
    actor = [edit(cells={"I4": "Tax", "I5:I9": "=H5*0.13"}), done("It is in b.xlsx.")]
    played = await play(Stage(GOAL, actor, FILES, audit=audit), tmp_path)
    assert played.stopped.verdict == "verified", played.doubts


def test_the_quotation_marks_of_a_formula_quote_nobody():
    answer = 'It is =IF(A1="","",B1)), with all else kept. G5 now reads "Blue". Ann wrote "keep it as it is".'
    assert list(quotations(answer)) == ["keep it as it is"]


async def test_a_copy_by_another_tool_does_not_hide_errors_macros_text_or_lost_parts(tmp_path):
    code = """
import openpyxl
book = openpyxl.load_workbook("a.xlsx")
sheet = book["销售明细"]
sheet["I5"], sheet["F6"], sheet["B7"] = "=1/0", "98765", "Sub Tax()\\nEnd Sub"
book.create_sheet("New")["A1"] = '=COUNTIF(B1:B9,"x")'
book.save("b.xlsx")
"""
    actor = [python(code), done("See b.xlsx.\n```\nSub Tax()\nEnd Sub\n```")]
    doubts = "\n".join((await play(Stage(GOAL, actor, FILES), tmp_path)).doubts)
    for fault in (
        "I5: #DIV/0!",
        "F6 holds numbers as text",
        "into 销售明细!B7",
        "New!A1 all give",
        "has lost",
        "never run",
    ):
        assert fault in doubts


async def test_a_lost_part_is_excused_by_a_declared_assumption_and_not_by_the_goals_words(tmp_path):
    unmerge, goal = edit(styles={"A5:A29": {"merge": False}}), "Remove merged cells in a.xlsx, as b.xlsx."
    silent = await play(Stage(goal, [unmerge, done("See b.xlsx.")], FILES), tmp_path / "silent")
    told = call(
        "submit", status="done", summary="See b.xlsx.", assumptions=["Unmerged as asked (lost-merged-cells)"]
    )
    declared = await play(Stage(goal, [unmerge, told], FILES), tmp_path / "declared")
    assert any("has lost" in doubt for doubt in silent.doubts)
    assert not any("has lost" in doubt for doubt in declared.doubts)
