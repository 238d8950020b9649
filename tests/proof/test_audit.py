"""The audit, and how proof goes on over turns and interruptions."""

import json

import pytest

from tests.proof.examples import AUDIT, CALC, FIXED, GOAL, ORDERS, RECOMPUTES, RIGHT, TOTAL, WRONG
from tests.support.runs import done, engine_for, last_text, plan, shell, text_of
from tests.support.scripted import ScriptedServer, call, hang, say
from tests.support.staging import Stage, by_cue, play, python, write, write_files

WORDS = ["grep Total report.md"]
QUESTION = "What do the orders come to?"
ASKED = [python(TOTAL + "print(total)"), done("They come to 4,715.85.")]


async def test_an_audit_that_agrees_verifies_what_no_check_tested(tmp_path):
    played = await play(Stage(GOAL, [RIGHT, done()], ORDERS, WORDS, audit=AUDIT), tmp_path)
    assert (played.stopped.verified, played.doubts) == (True, [])
    assert "gives the same: 4,715.85" in played.stopped.proof.established[0]


async def test_an_audit_catches_a_doubled_join_and_neither_side_sees_the_others_value(tmp_path):
    look = "import os; print(os.listdir('.'), os.listdir('/proof'))\n"
    played = await play(
        Stage(GOAL, [WRONG, done("It is 6,990.95.")], ORDERS, WORDS, audit=lambda task: look + AUDIT(task)),
        tmp_path,
    )
    assert "has 6,990.95, but a second calculation gives 4,715.85" in played.doubts[0]
    assert [(f.status, f.other) for f in played.stopped.proof.figures] == [("disputed", "4,715.85")] * 2
    seen = json.dumps(played.requests["auditor"])
    assert not any(secret in seen for secret in ("6,990", "6990", "regions", "'report.md'", "source'"))
    assert "did not get 6,990.95" in last_text(played.requests["actor"][-1])
    assert not any(value in text_of(played.requests["actor"][-1]) for value in ("4715", "4,715"))


async def test_work_mended_after_an_audit_is_compared_with_the_same_audit(tmp_path):
    played = await play(Stage(GOAL, [WRONG, done(), RIGHT, done()], ORDERS, WORDS, audit=AUDIT), tmp_path)
    assert played.stopped.verified and len(played.requests["auditor"]) == 2


@pytest.mark.parametrize(
    ("value", "verdict"),
    [
        (4715.85, "verified"),
        ("4,715.85", "verified"),
        (4715.8499999, "verified"),
        (4715.2, "disputed"),
        (-4715.85, "disputed"),
        (None, "unchecked"),
        ("Looks fine", "unchecked"),
        ("label", "unchecked"),
    ],
)
async def test_a_plain_question_is_verified_only_by_the_same_figure(tmp_path, value, verdict):
    played = await play(
        Stage(QUESTION, ASKED, ORDERS, [None], audit=f"values = {{'A': {value!r}}}"), tmp_path
    )
    assert played.stopped.verdict == verdict


@pytest.mark.parametrize(("name", "verdict"), [("South", "verified"), ("North", "disputed")])
async def test_a_name_is_compared_and_not_given_away(tmp_path, name, verdict):
    actor = [done(f"{name} bought most.")]
    stage = Stage("Which region bought most?", actor, ORDERS, [None], audit="values = {'A': 'South'}")
    played = await play(stage, tmp_path)
    assert played.stopped.verdict == verdict
    assert "bought most." not in text_of(played.requests["auditor"][0])


async def test_an_auditor_that_fails_is_a_doubt_that_names_the_cause(tmp_path):
    played = await play(Stage(QUESTION, ASKED, ORDERS, [None]), tmp_path)
    assert (played.stopped.status, played.stopped.verdict) == ("done", "unchecked")
    assert "There is no auditor" in played.doubts[0]


async def test_a_reader_that_fails_leaves_the_result_unchecked(tmp_path):
    played = await play(Stage(GOAL, [RIGHT, done()], ORDERS, audit=AUDIT, faults=None), tmp_path)
    assert (played.stopped.verdict, played.kinds) == ("unchecked", {"unfinished"})


async def test_a_resume_takes_up_an_audit_that_failed(tmp_path):
    tries = []

    def audit(task):
        tries.append(task)
        return AUDIT(task) if len(tries) > 1 else "pass"

    played = await play(Stage(QUESTION, ASKED, ORDERS, audit=audit), tmp_path, [""])
    first, second = (event for event in played.events if event.type == "run_stopped")
    assert (first.verdict, first.proof.wordings["en"].remedies[0].button) == ("unchecked", "Check again")
    assert (second.verdict, len(played.requests["actor"])) == ("verified", 2)


async def test_the_audit_shares_the_runs_budget(tmp_path):
    stage = Stage(QUESTION, ASKED, ORDERS, [None], audit=AUDIT, settings={"limits": {"max_steps": 4}})
    played = await play(stage, tmp_path)
    assert (played.stopped.status, played.stopped.verified, played.stopped.usage.steps) == ("done", False, 4)
    assert "limit of 4 steps" in played.doubts[0]


async def test_time_that_runs_out_in_the_audit_costs_the_proof_and_not_the_work(tmp_path):
    def script(request):
        if "You are the auditor" in text_of(request):
            engine_budget[0]._caps["time"] = 0
            return hang()
        return replies.pop(0)

    replies, engine_budget = [plan(None), *ASKED], []
    write_files(ORDERS, tmp_path)
    with ScriptedServer(script, plays_examiners=True) as server, pytest.MonkeyPatch.context() as patch:
        from milepost.engine import core

        real = core.Budget
        patch.setattr(core, "Budget", lambda *given: engine_budget.append(real(*given)) or engine_budget[0])
        engine = engine_for(server)
        stopped = await engine.advance(engine.create(QUESTION, workspace=tmp_path))
    assert (stopped.status, stopped.verified, stopped.answer) == ("done", False, "They come to 4,715.85.")
    assert [doubt.kind for doubt in stopped.proof.doubts] == ["unfinished"]


@pytest.mark.parametrize(
    ("mode", "checks", "audited"),
    [("auto", None, True), ("never", WORDS, False), ("always", [RECOMPUTES], True)],
)
async def test_always_and_never_do_as_they_say(tmp_path, mode, checks, audited):
    stage = Stage(GOAL, [RIGHT, done()], ORDERS, checks, audit=AUDIT, settings={"proof": {"audit": mode}})
    played = await play(stage, tmp_path)
    assert bool(played.requests["auditor"]) == played.stopped.verified == audited


async def test_the_auditor_may_be_another_model(tmp_path):
    stage = Stage(
        QUESTION, ASKED, ORDERS, [None], audit=AUDIT, settings={"roles": {"auditor": "openai/other"}}
    )
    assert {request["model"] for request in (await play(stage, tmp_path)).requests["auditor"]} == {"other"}


@pytest.mark.parametrize(
    ("reply", "verdict", "audits"),
    [
        ("It was 4,715.85.", "verified", 1),
        ("You are welcome.", "verified", 1),
        ("It was 9,731.", "disputed", 2),
    ],
)
async def test_a_question_may_repeat_a_confirmed_figure_but_not_invent_one(tmp_path, reply, verdict, audits):
    stage = Stage(GOAL, [RIGHT, done(), say(reply)], ORDERS, WORDS, audit=AUDIT)
    played = await play(stage, tmp_path, ["What was the total?"])
    assert (played.stopped.verdict, len(played.requests["auditor"])) == (verdict, 2 * audits)
    assert not any("gives the same" in sentence for sentence in played.stopped.proof.established)


async def test_a_reply_in_words_does_not_carry_the_earlier_verdict_unread(tmp_path):
    def faults(task):
        return ["The total is of all orders."] * ("paid orders only" in task and "4,715.85" in task)

    actor = [RIGHT, done(), *[say("It counts paid orders only.")] * 2, say("It counts all orders.")]
    stage = Stage(GOAL, actor, ORDERS, audit=AUDIT, faults=faults)
    played = await play(stage, tmp_path, ["What does it count?", "Are you sure?"])
    verdicts = [event.verdict for event in played.events if event.type == "run_stopped"]
    assert verdicts == ["verified", "disputed", "verified"]
    assert "It counts all orders." in text_of(played.requests["reader"][-1])


async def test_an_answer_about_changed_code_is_audited_on_the_code_as_it_now_is(tmp_path):
    code = FIXED + "# " + "long " * 2000
    actor = [write("calc.py", code), done(), say(f"It has {len(code):,} characters.")]
    stage = Stage("Fix add.", actor, CALC, checks=["python -B test_calc.py"])
    stage.audit = "values = {'A': len(open('calc.py').read())}"
    played = await play(stage, tmp_path, ["How long is calc.py now?"])
    assert played.requests["auditor"] and played.stopped.verified


async def test_a_question_about_a_disputed_file_does_not_clear_it(tmp_path):
    stage = Stage(GOAL, [WRONG, done(), done(), say("Because I joined the regions.")], ORDERS, audit=AUDIT)
    played = await play(stage, tmp_path, ["Why?", "And why that?"])
    assert (played.stopped.verdict, played.doubts) == (
        "disputed",
        ["report.md is as it was, and is still disputed."],
    )


async def test_a_follow_up_that_spoils_the_files_loses_the_verdict(tmp_path):
    stage = Stage(GOAL, [RIGHT, done(), WRONG, done()], ORDERS, [RECOMPUTES])
    played = await play(stage, tmp_path, ["Join the regions too."])
    assert not played.stopped.verified and "check_fails" in played.kinds


async def test_the_reader_is_told_the_name_that_the_auditor_found(tmp_path):
    split = "print('North', a := 1200.5 + 410)\nprint('South', total - a)"
    actor = [python(TOTAL + split), done("North, with 1,610.50. South has 3,105.35.")]
    audit = by_cue("", {"North, with #": "1610.5", "South has #": "3105.35", "answer is #": "'South'"})

    def faults(task):
        return (
            ["The answer names North, but South bought most."] if "found this answer: South" in task else []
        )

    played = await play(
        Stage("Which region bought most?", actor, ORDERS, audit=audit, faults=faults), tmp_path
    )
    assert (played.stopped.verdict, played.kinds) == ("disputed", {"reader"})


@pytest.mark.parametrize(("rows", "verdict"), [(1, "verified"), (2, "disputed")])
async def test_a_small_table_may_be_confirmed_by_its_cells_and_its_number_of_rows(tmp_path, rows, verdict):
    actor = [shell("head -2 orders.csv > large.csv"), done()]
    audit = by_cue("", {"has # rows": str(rows), r"\| 17 \| #": "1200.5"})
    files = {"orders.csv": "items,amount\n17,1200.50\n2,2275.10\n"}
    stage = Stage("Save the large orders as large.csv.", actor, files, ["grep amount large.csv"], audit=audit)
    assert (await play(stage, tmp_path)).stopped.verdict == verdict


async def test_an_auditor_may_take_a_minus_back_where_the_words_carry_it(tmp_path):
    def script(request):
        if "You are the auditor" not in text_of(request):
            return (
                call("report_faults", faults=[])
                if "You are the reader" in text_of(request)
                else replies.pop(0)
            )
        return call("submit", values={"A": 14.2 if "fell by [A=-14.2]%" in last_text(request) else -14.2})

    replies = [python("print(100 * (858 / 1000 - 1))"), done("Sales fell by 14.2%.")]
    with ScriptedServer(script, plays_examiners=True) as server:
        engine = engine_for(server, plan={"enabled": False})
        assert (await engine.advance(engine.create("How did sales move?"))).verified


async def test_the_auditor_is_told_the_actors_assumptions_and_so_is_the_user(tmp_path):
    actor = [ASKED[0], done("They come to 4,715.85.", assumptions=["Amounts include VAT."])]
    played = await play(Stage(QUESTION, actor, ORDERS, audit=AUDIT), tmp_path)
    assert "- Amounts include VAT." in text_of(played.requests["auditor"][0])
    assert played.stopped.proof.assumptions == ("Amounts include VAT.",)
    assert played.stopped.proof.headline.startswith("You can forward this if you agree")


@pytest.mark.parametrize(("total", "verdict"), [("4,715.85", "verified"), ("6,990.95", "disputed")])
async def test_work_made_elsewhere_is_verified_with_no_actor(tmp_path, total, verdict):
    stage = Stage(GOAL, [], ORDERS, audit=AUDIT, results={"theirs.md": f"Total: {total}\n"})
    played = await play(stage, tmp_path)
    assert (played.stopped.verdict, played.stopped.files) == (verdict, ("theirs.md",))
    assert not played.requests["actor"] and not played.requests["planner"]


async def test_work_made_elsewhere_can_be_mended_in_a_follow_up(tmp_path):
    stage = Stage(GOAL, [RIGHT, done()], ORDERS, audit=AUDIT, results={"report.md": "Total: 6,990.95\n"})
    assert (await play(stage, tmp_path, ["Mend it."])).stopped.verified


async def test_an_audit_with_a_flaw_that_the_actor_has_since_mended_does_not_dispute_the_fix(tmp_path):
    rows = [f"A{n},{100 + 7 * n}.5\n" for n in range(40)]
    files = {"orders.csv": "".join(["order,amount\n", *rows, *rows[-10:]])}
    load = "import pandas as pd\norders = pd.read_csv('orders.csv')\n"
    actor = [
        python("print(sum(float(line.split(',')[1]) for line in open('orders.csv').readlines()[1:]))"),
        done("The total is 12,900."),
        python(load + "print(orders.drop_duplicates().amount.sum())"),
        done("The total is 9,480."),
    ]
    audits = iter(["", ".drop_duplicates()"])
    stage = Stage(
        "Total the orders.",
        actor,
        files,
        audit=lambda task: f"{load}values = {{'A': orders{next(audits)}.amount.sum()}}",
    )
    played = await play(stage, tmp_path)
    assert (played.stopped.verdict, played.stopped.answer) == ("verified", "The total is 9,480.")
