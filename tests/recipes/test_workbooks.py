"""A recipe that writes a workbook with formulas."""

from tests.recipes.kitchen import AUGUST, LOAD, agent_for, offer, put, python, repeat
from tests.recipes.office_jobs import save
from tests.support.runs import done, text_of
from tests.support.scripted import ScriptedServer, call

SCRIPT = LOAD + (
    "from milepost_guest import edit_workbook\nsums = {}\n"
    "for row in rows:\n    sums[row['region']] = sums.get(row['region'], 0) + int(row['sales'])\n"
    "table = [['Region', 'Sales'], *map(list, sums.items()), ['Total', '=SUM(B2:B3)']]\n"
    "edit_workbook('sums.xlsx', 'Sums', new_sheet=True, rows=table)\n"
    "print(f'The total is {sum(sums.values()):,}.')\n"
)


def test_a_range_typed_for_this_months_labels_is_not_saved_and_what_a_tool_prints_is_no_answer(tmp_path):
    with ScriptedServer([python(SCRIPT), done("The total is 1,245."), done("The total is 1,245.")]) as server:
        first = agent_for(server).run("Write sums.xlsx.", files=[put(tmp_path, "august.csv", AUGUST)])
    mended = SCRIPT.replace("'=SUM(B2:B3)'", "f'=SUM(B2:B{len(sums) + 1})'")
    saved, requests = save(first.run, replies=[offer(mended)])
    assert saved.status == "done" and "which will change: B2:B3" in text_of(requests[0]), saved.reason
    result, _ = repeat(put(tmp_path, "next.csv", AUGUST.replace("-08-", "-09-") + "2026-09-05,East,100\n"))
    assert result.answer.startswith("The total is 1,345.") and "formulas" not in result.answer


def test_a_formulas_range_over_one_of_several_tables_in_a_sheet_is_not_saved(tmp_path):
    script = SCRIPT.replace("edit_workbook('sums", "table += [['Note', 'net']] * 5\nedit_workbook('sums")
    with ScriptedServer([python(script), done("The total is 1,245."), done("The total is 1,245.")]) as server:
        first = agent_for(server).run("Write sums.xlsx.", files=[put(tmp_path, "august.csv", AUGUST)])
    _, requests = save(first.run, replies=[call("give_up", reason="No script can do it.")])
    assert "which will change: B2:B3" in text_of(requests[0])
