import platform
from pathlib import Path

import pytest

from milepost import MilepostError
from milepost.features.recipes.shelf import Shelf
from milepost.sandbox.environment import LOCK
from tests.recipes.kitchen import (
    ADD,
    LOAD,
    SEPTEMBER,
    agent_for,
    first_run,
    offer,
    put,
    python,
    receipt,
    repeat,
    report,
)
from tests.support.runs import done, last_text, text_of
from tests.support.scripted import ScriptedServer, call, say

OFFICE = Path(__file__).parent / "office"


def test_dead_ends_and_checks_that_hold_last_months_values_are_dropped(saved, shelf):
    recipe = shelf.get("sales")
    assert not [
        word for word in ("head", "first try", "'amount'", "unused", "august") if word in recipe.script
    ]
    assert list(recipe.checks) == ["1.py"] == list(recipe.manifest.proving)
    dropped = [doubt.text for doubt in saved[1].proof.doubts if doubt.kind == "check_dropped"]
    assert len(dropped) == 2 and "1,245" in dropped[0] and "wc -l" in dropped[1]


def test_a_recipe_records_the_versions_that_it_was_proved_on(saved, shelf):
    locked = [line for line in LOCK.read_text().splitlines() if line.startswith(("pandas==", "openpyxl=="))]
    proved_on = shelf.get("sales").manifest.proved_on
    assert len(locked) == 2 and {f"python=={platform.python_version()}", *locked} <= set(proved_on)


def test_typed_figures_and_findings_are_rewritten_and_commentary_is_never_last_months(tmp_path):
    typed = "# August 2026\n\nTotal: 1,245\n\nNorth leads.\n"
    run = first_run(
        tmp_path, [python(f"{LOAD}{ADD}total"), call("write_file", path="report.md", content=typed)]
    )
    write = f"{LOAD}{ADD}view = commentary('Comment.', str(rows))\n"
    write += "write_report('report.md', total=figure('Total', total), view=view)"
    template = "# August 2026\n\nTotal: {total}\n\n{view}\n"
    offers = [
        offer(f"{LOAD}open('report.md', 'w').write(f'Total: {{len(rows)}}')"),
        offer(write, template=f"{template}North leads.\n"),
        offer(write, template=template),
    ]
    with ScriptedServer(offers) as server:
        result = agent_for(server).save_recipe(run, "sales")
    assert result.status == "done", result.reason
    assert "figures typed in: 1,245" in text_of(server.requests[0])
    assert "lacks figures that the run gave: 1,245" in last_text(server.requests[1])
    assert "may not hold for other inputs: North leads." in last_text(server.requests[2])

    file = put(tmp_path, "next.csv", SEPTEMBER)
    result, requests = repeat(file, [say("South had a sale of 640.")])
    assert (
        report(result) == "# September 2026\n\nTotal: 1,123\n\nSouth had a sale of 640.\n"
        and len(requests) == 1
    )
    result, _ = repeat(file, [say("Sales were 9,999.")])
    assert "9,999" not in report(result) and "commentary is left out" in receipt(result)


def test_a_run_that_no_script_can_repeat_stores_nothing(tmp_path):
    run = first_run(tmp_path, [call("write_file", path="report.md", content="All is well.")], [], "Written.")
    with ScriptedServer([call("give_up", reason="It was a matter of opinion.")]) as server:
        agent = agent_for(server)
        result = agent.save_recipe(run, "sales")
        with pytest.raises(MilepostError, match="cannot name a recipe"):
            agent.save_recipe(run, "../sales")
        with pytest.raises(MilepostError, match="only a run that is done"):
            agent.save_recipe(result.run, "again")
    assert result.status == "failed" and "matter of opinion" in result.reason and not Shelf().names()


def test_augusts_row_numbers_do_not_give_a_wrong_total_for_september():
    names = [
        "区域",
        "订单号",
        "日期",
        "产品编码",
        "销售员",
        "销售情况 数量",
        "销售情况 单价",
        "销售情况 销售额",
    ]
    code = (
        "import pandas as pd\ndf = pd.read_excel('8月销售.xlsx', sheet_name='销售明细', engine='calamine', "
        f"skiprows=[0, 1, 2, 3, 29, 61, 94], header=None, names={names}, skipfooter=4)\n"
        "open('8月报告.md', 'w').write(f\"8月销售总额：{df['销售情况 销售额'].sum():,} 元\")"
    )
    with ScriptedServer([python(code), done("见 8月报告.md。")]) as server:
        agent = agent_for(server)
        august = agent.run("根据表格写出销售报告", files=[OFFICE / "8月销售.xlsx"])
        assert agent.save_recipe(august.run, "月报").status == "done"
        asked = agent.run_recipe("月报", files=[OFFICE / "9月销售.xlsx"])
        assert asked.status == "waiting" and "含税金额" in asked.pending[0].text and not asked.files
        september = agent.resume(asked.run, answer="是")
    assert (september.workspace / "9月报告.md").read_text() == "9月销售总额：593,692 元"
    assert "736,762 → 593,692" in receipt(september) and len(server.requests) == 2
