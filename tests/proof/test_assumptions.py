"""A file keeps the assumptions that it was made under, through later turns."""

import pytest

from tests.proof.examples import AUDIT, CALC, FIXED, GOAL, ORDERS, REPORT, RIGHT, TOTAL
from tests.support.runs import done, engine_for, last_text, plan, text_of
from tests.support.scripted import ScriptedServer, call
from tests.support.staging import Stage, by_cue, play, python, write

VAT, EUROS = "Amounts include VAT.", "Amounts are in euros."
FIRST = [RIGHT, done(assumptions=[VAT])]
SIGNED = python("open('report.md', 'a').write('\\nFrom the sales office.\\n')")
SECOND_FILE = python(TOTAL + "open('short.md', 'w').write(f'Total: {total:,.2f}\\n')")
RENAMED = python(
    TOTAL + "open('short.md', 'w').write(f'Total: {total:,.2f}\\n')\nimport os; os.remove('report.md')"
)
REMOVED = python("import os; os.remove('report.md')")


@pytest.mark.parametrize(
    ("later", "assumed"),
    [
        ([done("You are welcome.")], (VAT,)),
        ([done("You are welcome.", assumptions=[])], (VAT,)),
        ([done("In euros.", assumptions=[EUROS])], (VAT, EUROS)),
        ([SIGNED, done()], (VAT,)),
        ([SIGNED, done(assumptions=[EUROS])], (EUROS,)),
        ([SIGNED, done(assumptions=[])], ()),
        ([SECOND_FILE, done(assumptions=[EUROS])], (VAT, EUROS)),
        ([RENAMED, done()], (VAT,)),
        ([REMOVED, done()], ()),
    ],
    ids=[
        "words",
        "words, none",
        "words, own",
        "changed",
        "replaced",
        "taken back",
        "second",
        "renamed",
        "removed",
    ],
)
async def test_a_follow_ups_receipt_has_the_assumptions_of_the_files_that_are_there(tmp_path, later, assumed):
    played = await play(Stage(GOAL, [*FIRST, *later], ORDERS, audit=AUDIT), tmp_path, ["Go on."])
    assert played.stopped.proof.assumptions == assumed


async def test_the_assumption_of_a_reply_goes_with_that_reply(tmp_path):
    actor = [*FIRST, done("In euros.", assumptions=[EUROS]), SIGNED, done()]
    played = await play(Stage(GOAL, actor, ORDERS, audit=AUDIT), tmp_path, ["Which currency?", "Sign it."])
    assert played.stopped.proof.assumptions == (VAT,)
    assert played.stopped.proof.headline.startswith("You can forward this if you agree")
    assert f"- {VAT}" in text_of(played.requests["auditor"][-1])
    assert "list all that still hold" in text_of(played.requests["actor"][-1])


async def test_the_actor_of_a_later_plan_is_shown_them():
    first = [plan(None), write("note.md", "Noted."), done(assumptions=[VAT])]
    later = [call("submit", status="replan", summary="It needs a plan."), plan(None), SIGNED, done()]
    with ScriptedServer([*first, *later]) as server:
        engine = engine_for(server, proof={"audit": "never"})
        await engine.advance(run := engine.create("Write a note."))
        engine.inbox.send(run, "Sign it.")
        assert (await engine.advance(run)).proof.assumptions == (VAT,)
    assert f"Assumed in earlier turns:\n- {VAT}" in text_of(server.requests[-1])


async def test_a_change_to_code_does_not_list_those_of_the_changes_before_it(tmp_path):
    actor = [
        write("calc.py", FIXED),
        done(assumptions=["Both are numbers."]),
        write("more.py", "A = 1\n"),
        done(),
    ]
    played = await play(Stage("Fix add.", actor, CALC), tmp_path, ["Add a constant."])
    assert played.stopped.proof.assumptions == ()


async def test_an_assumption_that_settles_a_doubt_stays_with_the_file(tmp_path):
    rows = [f"A{n},{100 + 7 * n}.5\n" for n in range(40)]
    files = {"orders.csv": "".join(["order,amount\n", *rows, *rows[-10:]])}
    load = "import pandas as pd\ntotal = pd.read_csv('orders.csv').amount.sum()\n"
    work, audit = python(load + REPORT), by_cue(load, {"answer is #": "None", "#": "total"})
    first = await play(Stage(GOAL, [work, done()], files, audit=audit), tmp_path / "first")
    flaw = last_text(first.requests["actor"][1]).partition("Flaw ")[2].partition(":")[0]
    actor = [
        work,
        done(),
        done(),
        done("So be it.", assumptions=[f"{flaw}: each line is a parcel"]),
        done("Good."),
    ]
    played = await play(
        Stage(GOAL, actor, files, audit=audit), tmp_path / "second", ["They are parcels.", "Thanks."]
    )
    assert first.stopped.verdict == "disputed" and not played.doubts
    assert played.stopped.proof.assumptions == ("each line is a parcel",)
