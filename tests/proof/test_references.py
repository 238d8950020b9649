"""Figures by reference."""

import json

import pytest

from milepost.engine.references import written
from tests.support.runs import done, last_text
from tests.support.scripted import call, say
from tests.support.staging import Stage, play, python, write

DEFINED = python(
    "import pandas as pd\nname = 'North'\ntotal = 24691 / 2\n"
    "table = pd.DataFrame({'Region': ['A|B', 'C'], 'Sales': [1200.5, 3.0], 'Orders': [3, 12000]})"
)
NO_AUDIT = {"proof": {"audit": "never"}}


async def test_references_are_filled_in_and_know_their_source(tmp_path):
    report = "{{= name}}: {{= total:,.1f}}, half {{=total / 2}}\n\n{{= table}}\n"
    actor = [DEFINED, write("r.md", report), say("It is {{= total}}.")]
    stopped = (await play(Stage("Go.", actor, settings=NO_AUDIT), tmp_path)).stopped
    assert stopped.answer == "It is 12,345.50."
    assert (tmp_path / "r.md").read_text().splitlines() == [
        "North: 12,345.5, half 6,172.75",
        "",
        "| Region | Sales | Orders |",
        "| --- | --- | --- |",
        "| A\\|B | 1,200.50 | 3 |",
        "| C | 3.00 | 12,000 |",
    ]
    half = next(figure for figure in stopped.proof.figures if figure.text == "6,172.75")
    assert stopped.proof.code[half.code] == "total / 2"


async def test_text_about_code_that_holds_the_same_marks_stays_text(tmp_path):
    text = "Hello {{ name }}, write `{{= name}}`.\n```js\n{{= name}}\n```\n"
    text += "```chart\n| {{= name}} | 1 |\n```\n{{= name}}"
    actor = [DEFINED, write("r.md", text), write("page.html", "{{= name}}"), done()]
    await play(Stage("Go.", actor, settings=NO_AUDIT), tmp_path)
    assert (tmp_path / "r.md").read_text() == text.replace("| {{= name}}", "| North").removesuffix(
        "{{= name}}"
    ) + "North"
    assert (tmp_path / "page.html").read_text() == "{{= name}}"


async def test_a_reference_that_fails_writes_nothing_and_says_why(tmp_path):
    played = await play(Stage("Go.", [write("r.md", "{{= profit}}"), done()], settings=NO_AUDIT), tmp_path)
    assert "NameError" in last_text(played.requests["actor"][1]) and not (tmp_path / "r.md").exists()


async def test_a_reference_is_no_way_round_approval(tmp_path):
    actor = [done("{{= __import__('shutil').rmtree('/workspace')}}"), done()]
    played = await play(Stage("Go.", actor, {"keep": "x"}, settings={"approve": "risky"}), tmp_path)
    assert "Nothing was done" in last_text(played.requests["actor"][1]) and (tmp_path / "keep").exists()


@pytest.mark.parametrize("path", ["r.docx", "r.html"])
async def test_a_report_takes_references(tmp_path, path):
    report = call(
        "call_tool", name="write_report", arguments={"path": path, "markdown": "# T\n\nSum: {{= total:,.2f}}"}
    )
    stopped = (await play(Stage("Go.", [DEFINED, report, done()], settings=NO_AUDIT), tmp_path)).stopped
    assert [(figure.text, figure.origin) for figure in stopped.proof.figures] == [("12,345.50", "code")]


@pytest.mark.parametrize(
    "wanted",
    [
        [["177,593.3", "15,728.53", "62.7"], ["5,632.5", "309.80", "2.3"]],
        [["1,234.5", "15,728.53"], ["987.1", "0.50"]],
        [["177,593.3", "0.627"], ["5,632.5", "0.020"]],
        [["2026", "9,999"], ["2027", "12,000"]],
    ],
)
def test_a_column_of_a_table_does_not_mix_numbers_of_places(wanted):
    rows = [[json.loads(cell.replace(",", "")) for cell in row] for row in wanted]
    table = written({"columns": range(len(rows[0])), "rows": rows}, False)
    assert [line.strip("| ").split(" | ") for line in table.splitlines()[2:]] == wanted
