"""Forks, undo, and continuing a log from any event."""

import asyncio
import random

import pytest

from milepost.engine.core import new_id
from milepost.errors import UsageError
from milepost.events import InputAnswered
from milepost.runs.fork import fork
from milepost.runs.undo import undo
from milepost.store.base import RunBusy
from tests.engine.test_compaction import assert_paired
from tests.support.runs import (
    done,
    engine_for,
    milepost,
    model_options,
    of_type,
    plan,
    shell,
    text_of,
    tool_names,
)
from tests.support.scripted import ScriptedServer, call, calls, raw_call, say

MOVES = {
    "work": lambda n: shell(f"seq {n} 700 | tee out"),
    "two": lambda n: calls(shell(f"echo {n} >> a"), call("read_file", path="a")),
    "bad": lambda n: raw_call("shell", "nonsense"),
    "delegate": lambda n: calls(call("task", prompt=f"x{n}"), call("task", prompt=f"y{n}", fork=True)),
    "ask": lambda n: call("ask_human", question="Well?"),
    "claim": lambda n: done(),
    "prose": lambda n: say("Done, I think."),
    "replan": lambda n: call("submit", status="replan", summary="Hm"),
}


@pytest.mark.parametrize("stride", [3, pytest.param(1, marks=pytest.mark.slow)])
def test_any_prefix_of_a_log_gives_a_valid_state_and_valid_requests(stride):
    remaining = random.Random(1).sample(list(MOVES), len(MOVES))

    def script(body):
        if not body.get("tools"):
            return say("A summary.")
        assert_paired(body)
        if "plan" in tool_names(body):
            return plan("test -f end")
        return MOVES[remaining.pop()](len(remaining)) if remaining else calls(shell("touch end"), done())

    async def person(request):

        return InputAnswered(request=request.request, text="Yes")

    async def check():
        whole = await engine.advance(engine.create("Go"), person=person)
        assert whole.status == "done"
        log = list(engine.store.events(whole.run))
        for length in range(len(log), 1, -stride):
            engine.store.create(run := new_id(), log[:length])
            before = server.count
            stopped = await engine.advance(run, person=person)
            events = list(engine.store.events(run))
            assert stopped.status == "done", (length, stopped.reason)
            assert (
                stopped.usage.steps
                == sum(e.type == "model_replied" for e in log[:length]) + server.count - before
            )
            started, finished = (
                [e.call for e in events if e.type == t] for t in ("tool_started", "tool_finished")
            )
            assert sorted(started) == sorted(set(finished)) == sorted(finished)

    with ScriptedServer(script, keep_requests=False) as server:
        engine = engine_for(server, model={"context_window": 6000})
        asyncio.run(check())


def test_a_fork_has_the_files_and_conversation_of_its_moment(tmp_path):
    script = [
        shell("echo one > f; touch early"),
        shell("echo two > f; rm early"),
        done(),
        shell("cat f"),
        done("Fork"),
    ]
    with ScriptedServer(script) as server:
        first = milepost("run", "Go", "--no-plan", *model_options(server), "--json").events
        at = next(event["seq"] for event in first if event["type"] == "tool_finished")
        arguments = [
            "--at",
            at,
            "--message",
            "Look",
            "--workspace",
            tmp_path / "fork",
            "--model",
            "openai/other",
        ]
        second = milepost("fork", first[0]["run"], *arguments, "--json").events
    assert (tmp_path / "fork" / "f").read_text() == "one\n" and (tmp_path / "fork" / "early").exists()
    assert second[-1]["run"] != first[0]["run"] and second[-1]["usage"]["steps"] == 2
    asked = server.requests[3]
    assert asked["model"] == "other" and "echo one" in str(asked) and "echo two" not in str(asked)
    assert text_of(asked).endswith("Look")
    assert milepost("show", first[0]["run"], "--json").events == first


async def test_a_fork_never_overwrites_a_folder(tmp_path):
    (tmp_path / "mine").write_text("keep")
    with ScriptedServer([]) as server:
        engine = engine_for(server)
        run = engine.create("Go")
    with pytest.raises(UsageError, match="not empty"):
        fork(engine, run, 1, workspace=tmp_path)
    with pytest.raises(UsageError, match="events 1 to 2"):
        fork(engine, run, 9)


async def test_undo_keeps_what_the_user_changed_after_the_run_and_between_its_parts(tmp_path):
    for name in ("edited", "deleted", "later", "between"):
        (tmp_path / name).write_text("original")
    script = [
        shell("echo run > edited; echo run > later; rm deleted; touch new"),
        done(),
        shell("touch more"),
        done(),
    ]
    with ScriptedServer(script) as server:
        engine = engine_for(server, plan={"enabled": False})
        run = engine.create("Go", workspace=tmp_path)
        await engine.advance(run)
        (tmp_path / "between").write_text("user")
        engine.inbox.send(run, "More")
        stopped = await engine.advance(run)
    (tmp_path / "later").write_text("user")
    report, _ = undo(engine, run)
    assert stopped.files == ("edited", "later", "more", "new")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {
        "edited": "original",
        "deleted": "original",
        "later": "user",
        "between": "user",
    }
    assert report.kept == ["later"]


async def test_a_follow_up_gets_milestones_of_its_own_when_the_actor_asks_for_a_plan():
    more = call(
        "revise_plan",
        reason="Asked for",
        changes=[{"action": "add", "title": "B", "check": "grep -q made b"}],
    )
    with ScriptedServer(
        [
            plan("grep -q made a"),
            shell("echo made > a"),
            done(),
            MOVES["replan"](0),
            more,
            shell("echo made > b"),
            done("Both"),
        ]
    ) as server:
        engine = engine_for(server, plan={"max_revisions": 0})
        run = engine.create("Go")
        first = await engine.advance(run)
        assert (await engine.advance(run)).answer == first.answer and server.count == 3
        engine.inbox.send(run, "Also b")
        stopped = await engine.advance(run)
    assert (stopped.verified, stopped.answer) == (True, "Both")
    assert all("Also b" in text_of(request) for request in server.requests[3:])
    assert len(of_type(engine, run, "milestone_finished")) == 2


async def test_only_one_driver_at_a_time():
    with ScriptedServer([]) as server:
        engine = engine_for(server)
        writer = engine.store.claim(run := engine.create("Go"))
        with pytest.raises(RunBusy):
            await engine.advance(run)
        writer.release()


def test_creating_a_named_run_twice_makes_one_even_after_a_half_made_try():
    with ScriptedServer([]) as server:
        engine = engine_for(server)
    (engine.folders.of("once") / "workspace" / "litter").mkdir(parents=True)
    assert engine.create("First", run="once") == engine.create("Second", run="once") == "once"
    assert [run.goal for run in engine.store.runs()] == ["First"]
    assert not (engine.folders.of("once") / "workspace" / "litter").exists()


async def test_undo_leaves_what_changed_between_calls_unless_forced(tmp_path):
    def edit(event):
        if event.type == "model_replied":
            (tmp_path / "thesis").write_text("mine")

    with ScriptedServer([shell("touch made"), done()]) as server:
        engine = engine_for(server, plan={"enabled": False})
        await engine.advance(run := engine.create("Go", workspace=tmp_path), listener=edit)
    assert undo(engine, run)[1] == ["thesis"] == [file.name for file in tmp_path.iterdir()]
    undo(engine, run, force=True)
    assert not list(tmp_path.iterdir())


async def test_the_users_checks_run_again_when_the_files_have_changed_since(tmp_path):
    with ScriptedServer([shell("touch a"), done()]) as server:
        engine = engine_for(server, plan={"enabled": False})
        run = engine.create("Go", workspace=tmp_path, checks=["test -f a"])
        assert (await engine.advance(run)).verified
        undo(engine, run)
        assert not (await engine.advance(run)).verified


@pytest.mark.parametrize("planner", [say("It was 42."), call("revise_plan", reason="Nothing to add")])
async def test_a_follow_up_that_needs_no_new_plan_is_answered(planner):
    replan = MOVES["replan"](0)
    with ScriptedServer([plan(None), done("Blue"), replan, planner, replan, say("Still blue.")]) as server:
        engine = engine_for(server)
        await engine.advance(run := engine.create("Go"))
        engine.inbox.send(run, "What was it?")
        stopped = await engine.advance(run)
    assert (stopped.status, stopped.answer) == ("done", "Still blue.")


def test_a_refused_resume_or_fork_leaves_nothing_behind():
    with ScriptedServer([]) as server:
        engine = engine_for(server)
    run = engine.create("Go")
    assert milepost("resume", run, "--message", "Pay", "--model", "nope/x").code == 2
    assert milepost("fork", run, "--at", 2, "--model", "nope/x").code == 2
    assert not engine.store.letters(run) and len(engine.store.runs()) == 1
    for unsafe in (engine.folders.of(run) / "workspace", engine.home.parent, ""):
        with pytest.raises(UsageError):
            engine.create("Go", workspace=unsafe)
