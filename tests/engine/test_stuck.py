import itertools

import pytest

from milepost import tool
from tests.support.runs import done, engine_for, of_type, plan, shell
from tests.support.runs import tool_names as names
from tests.support.scripted import ScriptedServer, call, fail, say

RETRY = call("revise_plan", reason="Try again")


async def play(actor, *, planning=False, tools=()):
    turn = itertools.count()

    def script(body):
        if "plan" in names(body):
            return RETRY if "back with you" in str(body["messages"]) else plan("false")
        return actor(next(turn))

    with ScriptedServer(script) as server:
        engine = engine_for(server, tools, plan={"enabled": planning}, limits={"max_steps": 60})
        stopped = await engine.advance(engine.create("Go"))
    nudges = [event for event in of_type(engine, stopped.run, "message_added") if event.kind == "nudge"]
    return stopped, len(nudges), engine


@pytest.mark.parametrize(
    ("actor", "seen_at"),
    [
        (lambda n: shell("date; date +%s%N; date -Ins").but(text=f"Thought number {n}"), 3),
        (lambda n: shell(f"echo {n % 2}"), 4),
        (lambda n: shell(f"echo {n % 3}"), 6),
        (lambda n: shell(f"echo {n % 4}"), 8),
        (lambda n: shell(f"cat the-missing-file.txt # try {n}"), 4),
        (lambda n: call("python", code="1 / 0"), 3),
        (lambda n: say(""), 3),
    ],
    ids=["reworded", "two", "three", "four", "same error", "python", "silence"],
)
async def test_a_loop_gets_one_nudge_and_then_stops_as_stuck(actor, seen_at):
    stopped, nudges, _ = await play(actor)
    assert (stopped.status, nudges, stopped.usage.steps) == ("stuck", 1, seen_at + 2)


@pytest.mark.parametrize(("length", "seen_at"), [(1, 3), (2, 4), (4, 8)])
async def test_with_a_planner_a_loop_is_replanned_once_and_stopped_within_six_turns(length, seen_at):
    stopped, nudges, engine = await play(lambda n: shell(f"echo {n % length}"), planning=True)
    assert (stopped.status, nudges, len(of_type(engine, stopped.run, "plan_changed"))) == ("stuck", 1, 2)
    assert stopped.usage.steps - 1 - seen_at <= 6


async def test_a_model_that_heeds_the_nudge_goes_on():
    stopped, nudges, _ = await play(
        lambda n: shell("echo same") if n < 3 else shell(f"echo {n}") if n < 9 else done()
    )
    assert (stopped.status, nudges) == ("done", 1)


async def test_timed_polls_of_a_job_that_then_finishes_are_not_stuck():
    stopped, nudges, _ = await play(lambda n: shell("sleep 0.05; cat result") if n < 8 else done())
    assert (stopped.status, nudges) == ("done", 0)


async def test_the_same_call_with_changing_results_is_not_stuck():
    progress = itertools.count()

    @tool
    def status() -> str:
        return f"{next(progress)} rows done"

    stopped, nudges, _ = await play(lambda n: call("status") if n < 10 else done(), tools=[status])
    assert (stopped.status, nudges) == ("done", 0)


async def test_revisions_that_get_nowhere_stop_as_stuck():
    stopped, _, engine = await play(
        lambda n: call("submit", status="failed", summary=f"No {n}"), planning=True
    )
    assert stopped.status == "stuck" and "changes nothing" in stopped.reason
    assert "changed nothing" in of_type(engine, stopped.run, "thread_started")[-2].prompt


async def test_an_overflow_that_compaction_cannot_mend_stops_as_stuck():
    stopped, _, _ = await play(lambda n: fail(400, "maximum context length", code="context_length_exceeded"))
    assert stopped.status == "stuck" and "window" in stopped.reason
