"""Deliverables exist, figures have sources, and citations hold."""

import pytest

from tests.proof.examples import CALC, GOAL, ORDERS, RIGHT, TOTAL
from tests.support.runs import done, last_text, shell
from tests.support.scripted import call, fail, say
from tests.support.staging import Stage, fetch, play, python, write

PAGES = {
    "/cpi": "Prices rose by 4.2% in the year to March. The bank said that rates will stay where they are."
}


def sources_only(*given, **more):
    """No auditor confirms anything, so a figure that no code gave shows."""
    return Stage(*given, **more | {"settings": {"proof": {"audit": "never"}} | more.get("settings", {})})


def faults(played):
    """The doubts, without those that only say that nothing was confirmed."""
    return [d.text for d in played.stopped.proof.doubts if d.kind not in ("unconfirmed", "unproved")]


def typed(figure, where="the answer"):
    return f"{figure} in {where} was typed: no code gave it, and nothing confirms it."


@pytest.mark.parametrize(
    ("goal", "actor", "doubt"),
    [
        (GOAL, [done()], "report.md was asked for, and is missing."),
        (
            "Look into it.",
            [done("I saved notes.md.")],
            "The answer names notes.md, but there is no such file.",
        ),
        (
            "Write out.docx.",
            [shell("echo hello > out.docx"), done()],
            "out.docx cannot be read: it is plain text, not docx",
        ),
        ("请生成月报.md", [write("月报.md", "\n"), done()], "月报.md 是空的。"),
    ],
)
async def test_what_was_asked_for_or_claimed_must_exist(tmp_path, goal, actor, doubt):
    played = await play(sources_only(goal, actor, CALC), tmp_path)
    assert (played.stopped.verdict, faults(played)) == ("disputed", [doubt])


async def test_a_declared_output_that_was_handed_in_must_change(tmp_path):
    stage = sources_only("Fix it.", [done()], CALC, [None], brief={"outputs": ["calc.py"]})
    assert faults(await play(stage, tmp_path)) == ["calc.py was to be changed, and is unchanged."]


@pytest.mark.parametrize(
    "steps",
    [
        [python("print(6 * 7)")],
        [python("print(9731)")],
        [python("x = 9731"), python("y = x"), python("print(y)")],
        [shell("echo 'Total: 9,731'")],
        [write("n.dat", "9731"), shell("cat n.dat")],
        [write("n.dat", "9731"), call("read_file", path="n.dat")],
        [write("s.py", "print(9731)"), shell("python s.py")],
    ],
)
async def test_a_number_that_the_model_typed_is_not_an_output(tmp_path, steps):
    played = await play(sources_only("How many?", [*steps, done("There are 9,731.")]), tmp_path)
    assert faults(played) == [typed("9,731")]
    assert [(figure.text, figure.origin) for figure in played.stopped.proof.figures] == [("9,731", "none")]


async def test_each_figure_leads_to_its_code_cell_passage_or_goal(tmp_path):
    answer = (
        "Orders came to 4.7k against a target of 5,000. The last was 2.275,10. Prices rose 4.2% ({site}/cpi)."
    )
    stage = sources_only(
        "Are orders over 5000?",
        [python(TOTAL + "print(total)"), call("read_file", path="orders.csv"), fetch("/cpi"), done(answer)],
        ORDERS,
        pages=PAGES,
    )
    proof = (await play(stage, tmp_path)).stopped.proof
    code, goal, cell, page = proof.figures
    assert [f.origin for f in proof.figures] == ["code", "goal", "input", "page"]
    assert "csv.DictReader" in proof.code[code.code] and code.excerpt.startswith("4715.8")
    assert (cell.where, cell.excerpt) == ("orders.csv", "4,c,2275.10") and "5000" in goal.excerpt
    assert proof.established[-1] == "The run connected to: localhost."
    assert page.where.endswith("/cpi") and "rose by 4.2%" in page.excerpt


async def test_a_lines_number_is_no_source_for_a_figure(tmp_path):
    turns = [call("read_file", path="notes.txt"), done("There were 137 complaints.")]
    played = await play(
        sources_only("How many complaints?", turns, {"notes.txt": "a note\n" * 150}), tmp_path
    )
    assert [figure.origin for figure in played.stopped.proof.figures] == ["none"]


@pytest.mark.parametrize("suffix", ["md", "html", "docx", "xlsx"])
async def test_an_invented_figure_is_found_in_a_table_of_each_format(tmp_path, suffix):
    text = (
        "# 1. Orders of 2026-03-31\n\n| Item | Value |\n|---|---|\n| Total | 4,715.85 |\n| Margin | 37.6 |\n"
    )
    report = call("call_tool", name="write_report", arguments={"path": f"r.{suffix}", "markdown": text})
    played = await play(
        sources_only(f"Write r.{suffix}", [python(TOTAL + "print(total)"), report, done()], ORDERS), tmp_path
    )
    assert faults(played) == [typed("37.6", f"r.{suffix}")]


async def test_only_the_new_lines_of_a_document_are_the_runs_claims(tmp_path):
    stage = sources_only(
        "Update notes.md", [shell("echo 'Now 8,128.' >> notes.md"), done()], {"notes.md": "Once 3,517.\n"}
    )
    assert faults(await play(stage, tmp_path)) == [typed("8,128", "notes.md")]


async def test_a_guess_that_is_then_computed_is_mended(tmp_path):
    actor = [write("report.md", "Total: 4,715.85"), done(), RIGHT, done("It is 4,715.85.")]
    played = await play(sources_only(GOAL, actor, ORDERS), tmp_path)
    assert typed("4,715.85", "report.md") in last_text(played.requests["actor"][2])
    assert (faults(played), played.stopped.answer) == ([], "It is 4,715.85.")


@pytest.mark.parametrize("trouble", [fail(400, "No."), call("submit", status="failed", summary="I cannot.")])
async def test_mending_that_fails_costs_neither_the_answer_nor_the_status(tmp_path, trouble):
    played = await play(sources_only("How many?", [done("9,731"), trouble]), tmp_path)
    assert (played.stopped.status, played.stopped.answer, played.kinds) == (
        "done",
        "9,731",
        {"untraced_figure"},
    )


async def test_a_budget_that_ends_before_mending_leaves_the_run_done(tmp_path):
    played = await play(
        sources_only("How many?", [done("9,731")], settings={"limits": {"max_steps": 1}}), tmp_path
    )
    assert (played.stopped.status, played.kinds) == ("done", {"untraced_figure"})


@pytest.mark.parametrize(
    ("text", "doubts"),
    [
        ("Prices rose 4.2% ([source]({site}/cpi)).", []),
        ('The bank said "rates will stay where they are" [1].\n\n[1] {site}/cpi', []),
        ("Wages are unavailable, at 4,715.85 ({site}/wages).", ["never fetched"]),
        ("That makes 4,715.85 (calculated from {site}/cpi).", ["not on the page"]),
        ("That makes 9,731 (calculated from {site}/cpi).", ["was typed", "not on the page"]),
        ("Our orders come to 4,715.85. Inflation is 4.2% ({site}/cpi).", []),
        ("| Bank | Ours | Rates |\n|--|--|--|\n| Central | 4,715.85 | steady [1] |\n\n[1] {site}/cpi", []),
        ("| Prices | Source |\n|--|--|\n| 4,715.85 | {site}/cpi |", ["not on the page"]),
        (
            "Prices rose 12.8% ({site}/cpi). Wages kept up ({site}/wages).",
            ["was typed", "not on the page", "never fetched"],
        ),
        ("Prices rose 4,715.85 points [1].\n\n1. {site}/cpi", ["not on the page"]),
        ("物价上涨了 4,715.85 点。\n来源：{site}/cpi", ["not on the page"]),
        ('The bank said "rates will be cut next month" ({site}/cpi).', ["quotation"]),
    ],
)
async def test_a_citation_must_be_fetched_and_hold_what_stands_beside_it(tmp_path, text, doubts):
    actor = [fetch("/cpi"), python(TOTAL + "print(total)"), write("brief.md", text), done()]
    played = await play(sources_only("Write brief.md", actor, ORDERS, pages=PAGES), tmp_path)
    assert len(faults(played)) == len(doubts), faults(played)
    assert all(any(part in doubt for doubt in faults(played)) for part in doubts)


async def test_a_figure_that_code_worked_out_from_a_page_may_cite_it(tmp_path):
    code = python(TOTAL + "print(round(total * 4.2 / 100, 2))")
    actor = [fetch("/cpi"), code, write("brief.md", "That adds 198.07 ({site}/cpi)."), done()]
    assert faults(await play(sources_only("Write brief.md", actor, ORDERS, pages=PAGES), tmp_path)) == []


async def test_an_address_that_the_actor_declares_it_only_mentions_is_no_citation(tmp_path):
    declared = call("submit", status="done", summary="Done.", assumptions=["{site}/wages could not be read."])
    actor = [fetch("/cpi"), write("brief.md", "I could not fetch {site}/wages."), declared]
    assert faults(await play(sources_only("Write brief.md", actor, ORDERS, pages=PAGES), tmp_path)) == []


async def test_reading_that_runs_out_of_time_is_a_doubt_that_names_the_cause(tmp_path):
    played = await play(
        sources_only(GOAL, [RIGHT, done()], ORDERS, settings={"proof": {"timeout": 0.001}}), tmp_path
    )
    assert (played.stopped.status, played.kinds) == ("done", {"unfinished"})


async def test_the_receipt_is_in_the_goals_language_and_holds_both(tmp_path):
    proof = (
        await play(sources_only("orders.csv 里一共多少钱？", [say("一共 1.2 万元。")], ORDERS), tmp_path)
    ).stopped.proof
    assert (proof.language, proof.doubts[0].text) == (
        "zh",
        "回答中的 1.2 万 是直接写出的：不是代码算出的，也没有得到确认。",
    )
    assert proof.wordings["en"].doubts == (typed("1.2 万"),)


async def test_a_sentence_that_is_wrapped_keeps_its_citation(tmp_path):
    text = "Prices in the region as a whole rose by 12.8% last year, according\nto [the survey]({site}/a)."
    pages = {"/a": "Prices rose by 4.2% last year.", "/b": "Rents rose by 12.8% last year."}
    played = await play(
        sources_only("Look it up.", [fetch("/a"), fetch("/b"), done(text)], pages=pages), tmp_path
    )
    assert [doubt for doubt in faults(played) if "12.8%" in doubt and "/a" in doubt]


async def test_a_mark_that_the_code_compares_with_is_traced_to_it(tmp_path):
    code = "import csv\nprint(sum(float(r['amount']) >= 900 for r in csv.DictReader(open('orders.csv'))))"
    actor = [python(code), done("Taking 900 as large, 2 are.")]
    assert faults(await play(sources_only("Count the large orders.", actor, ORDERS), tmp_path)) == []


async def test_a_band_of_a_scale_and_a_factor_that_the_code_uses_are_no_results(tmp_path):
    actor = [
        python(TOTAL + "print(total, total * 12)"),
        done("Scores of 7–8 aside, 4,715.85 × 12 = 56,590.2."),
    ]
    assert faults(await play(sources_only("Scale the orders to a year.", actor, ORDERS), tmp_path)) == []


async def test_the_status_of_a_failed_fetch_may_be_quoted(tmp_path):
    actor = [fetch("/gone"), done("The page gave a 404, so I have nothing.")]
    assert faults(await play(sources_only("Read the page.", actor, pages=PAGES), tmp_path)) == []
