"""A run is a conversation."""

import pytest

from milepost.engine.core import new_id
from milepost.features.memory.notes import Memory
from milepost.store import snapshots
from tests.support.runs import (
    done,
    engine_for,
    last_text,
    of_type,
    plan,
    service_of,
    shell,
    text_of,
    tool_names,
)
from tests.support.scripted import ScriptedServer, call, say

REPLAN = call("submit", status="replan", summary="Too big")


async def turn(engine, run, message):
    engine.inbox.send(run, message)
    return await engine.advance(run)


async def test_a_question_to_a_planned_run_costs_one_call_in_the_last_actors_conversation():
    script = [plan(None), shell("echo 4711"), done("First"), say("Second"), say("Third")]
    with ScriptedServer(script) as server:
        engine = engine_for(server, plan={"max_width": 1, "max_revisions": 0})
        await engine.advance(run := engine.create("Go"))
        for count, question in enumerate(("Why?", "And how?"), 4):
            await turn(engine, run, question)
            assert server.count == count and last_text(server.requests[-1]) == question
    assert [stop.answer for stop in of_type(engine, run, "run_stopped")] == ["First", "Second", "Third"]
    assert "4711" in text_of(server.requests[-1]) and text_of(server.requests[-1]).count("writes again") == 1
    state = engine.state(run)
    assert [(m.follow_up, m.check) for m in state.plan] == [(False, None), (True, None), (True, None)]
    assert state.planned_by == "planner"
    assert [turn.result.answer for turn in state.turns] == ["First", "Second", "Third"]


async def test_with_planning_off_an_actor_that_asks_for_a_plan_goes_on():
    with ScriptedServer([done(), REPLAN, shell("touch b"), done("Made")]) as server:
        engine = engine_for(server, plan={"enabled": False})
        await engine.advance(run := engine.create("Go"))
        stopped = await turn(engine, run, "More")
    assert (stopped.status, stopped.answer, stopped.files) == ("done", "Made", ("b",))


async def test_a_follow_up_that_fails_wakes_no_planner_and_the_next_message_is_still_answered():
    give_up = call("revise_plan", reason="Impossible", give_up=True)
    script = [
        plan(None),
        done(),
        call("submit", status="failed", summary="No idea"),
        REPLAN,
        give_up,
        say("Hi"),
    ]
    with ScriptedServer(script) as server:
        engine = engine_for(server)
        await engine.advance(run := engine.create("Go"))
        failed = await turn(engine, run, "Why?")
        assert (failed.status, failed.reason, server.count) == ("failed", "No idea", 3)
        assert "Impossible" in (await turn(engine, run, "Build a moon base")).reason
        assert (await turn(engine, run, "Hello")).answer == "Hi"
    assert "plan" not in tool_names(server.requests[-1])


async def test_recall_finds_the_answer_of_every_turn_until_the_run_is_deleted():
    answers = ["The heron won.", "The badger came second.", "The otter was last."]
    with ScriptedServer([done(answer) for answer in answers]) as server:
        engine = engine_for(server, plan={"enabled": False})
        await engine.advance(run := engine.create("Who won?"))
        await turn(engine, run, "Second?")
        await turn(engine, run, "Last?")
    memory = Memory("", None, engine.settings)
    for word, answer in zip(("heron", "badger", "otter"), answers, strict=True):
        assert answer in memory.search(word).entries[0].text
    assert memory.show(run[:6]).id == run
    service_of(engine).delete(run)
    assert memory.list(archive=True) == []


@pytest.mark.parametrize("planned", [True, False])
async def test_a_conversation_cut_at_any_event_of_a_follow_up_ends_with_its_answer(planned):
    def script(body):
        said = text_of(body)
        if "plan" in tool_names(body):
            return call("plan", milestones=[{"title": "Make b" if "Also b" in said else "Make a"}])
        too_big = "Also b" in said and "Make b" not in said and "no planner" not in said
        return REPLAN if too_big else done(f"{'Also b' in said}")

    with ScriptedServer(script, keep_requests=False) as server:
        engine = engine_for(server, plan={"enabled": planned})
        await engine.advance(run := engine.create("Go"))
        await turn(engine, run, "Also b")
        log = list(engine.store.events(run))
        for length in range(of_type(engine, run, "user_message")[0].seq, len(log)):
            engine.store.create(cut := new_id(), log[:length])
            stopped = await engine.advance(cut)
            assert (stopped.status, stopped.answer) == ("done", "True"), length
            assert stopped.usage.steps == log[-1].usage.steps


async def test_a_follow_up_reads_only_the_files_that_changed(tmp_path, monkeypatch):
    (folder := tmp_path / "project").mkdir()
    for name in ("kept.txt", "edited.txt"):
        (folder / name).write_text("first")
    monkeypatch.setattr(snapshots, "_has_settled", lambda *_: True)
    read, opener = [], snapshots.open_file
    monkeypatch.setattr(snapshots, "open_file", lambda name, fd: read.append(name) or opener(name, fd))
    with ScriptedServer([shell("true"), done(), say("Yes")]) as server:
        engine = engine_for(server, plan={"enabled": False})
        await engine.advance(run := engine.create("Go", workspace=folder))
        (folder / "edited.txt").write_text("by the user")
        await turn(engine, run, "Is it done?")
    assert sorted(read) == ["edited.txt", "edited.txt", "kept.txt"]
    assert of_type(engine, run, "snapshot_taken")[-1].changed == ("edited.txt",)
