"""Approvals, questions and guidance."""

import asyncio

import pytest

from milepost.engine.state import RunState
from milepost.errors import UsageError
from milepost.events import InputAnswered
from tests.support.runs import done, engine_for, last_text, of_type, plan, shell, text_of
from tests.support.scripted import ScriptedServer, call, calls, fail, say

ASKING = {"plan": {"enabled": False}, "approve": "always"}


def answering(*answers):
    waiting, asked = list(answers), []

    async def person(request):
        asked.append(request)
        return InputAnswered(request=request.request, **waiting.pop(0))

    return person, asked


async def test_two_approvals_answered_in_reverse_order_each_reach_their_own_call():
    with ScriptedServer([calls(shell("touch first"), shell("touch second")), done()]) as server:
        engine = engine_for(server, **ASKING)
        run = engine.create("Go")
        assert (await engine.advance(run)).status == "waiting"
        first, second = engine.state(run).pending
        engine.inbox.answer(run, InputAnswered(request=second.request))
        engine.inbox.answer(run, InputAnswered(request=first.request, approved=False, text="Not that one"))
        stopped = await engine.advance(run)
    assert stopped.files == ("second",)
    assert "denied this call. Not that one" in text_of(server.requests[1])
    with pytest.raises(UsageError, match="not waiting"):
        engine.inbox.answer(run, InputAnswered(request=first.request))


async def test_an_approval_that_arrives_at_once_is_not_missed():
    def at_once(event):
        if event.type == "input_requested":
            engine.inbox.answer(event.run, InputAnswered(request=event.request))

    with ScriptedServer([shell("touch a"), done()]) as server:
        engine = engine_for(server, **ASKING)
        stopped = await engine.advance(engine.create("Go"), listener=at_once)
    assert (stopped.status, stopped.files) == ("done", ("a",))


async def test_yes_for_the_next_calls_runs_out_and_edited_arguments_are_what_runs():
    person, asked = answering({"next_calls": 2}, {"arguments": {"command": "touch edited"}})
    with ScriptedServer([*(shell(f"touch {name}") for name in "abcd"), done()]) as server:
        engine = engine_for(server, **ASKING)
        stopped = await engine.advance(engine.create("Go"), person=person)
    assert [request.call for request in asked] == ["c1", "c4"]
    assert stopped.files == ("a", "b", "c", "edited")
    assert "changed the arguments" in last_text(server.requests[4])


async def test_only_high_risk_stops_a_run_by_default(tmp_path):
    (tmp_path / "data").mkdir()
    with ScriptedServer([shell("echo hi > a"), shell("rm -rf data")]) as server:
        engine = engine_for(server, plan={"enabled": False}, approve="risky")
        run = engine.create("Go", workspace=tmp_path)
        assert (await engine.advance(run)).status == "waiting"
    assert (tmp_path / "a").exists() and (tmp_path / "data").exists()
    assert [request.risk for request in engine.state(run).pending] == ["high"]


async def test_a_planner_cannot_smuggle_a_risky_command_into_a_check(tmp_path):
    (tmp_path / "data").mkdir()
    person, asked = answering({"approved": False})
    with ScriptedServer([plan("rm -rf data; false"), done()]) as server:
        engine = engine_for(server, approve="risky")
        stopped = await engine.advance(engine.create("Go", workspace=tmp_path), person=person)
    assert len(asked) == 1 and (tmp_path / "data").exists()
    assert (stopped.status, stopped.verified) == ("done", False)


@pytest.mark.parametrize(
    ("command", "review", "status"),
    [
        ("ls", say("low: it reads"), "done"),
        ("ls", say("High. Off topic."), "waiting"),
        ("ls", say("I cannot tell how low it is"), "waiting"),
        ("ls", fail(400, "no"), "waiting"),
        ("git push", say("low"), "waiting"),
    ],
)
async def test_the_worse_rating_wins_and_a_failed_reviewer_means_high(command, review, status):
    steps = [shell(command), done()]
    with ScriptedServer(lambda body: review if body["model"] == "judge" else steps.pop(0)) as server:
        engine = engine_for(
            server, plan={"enabled": False}, approve="risky", roles={"reviewer": "openai/judge"}
        )
        assert (await engine.advance(engine.create("Go"))).status == status


async def test_a_question_survives_the_process_and_is_asked_once():
    with ScriptedServer([call("ask_human", question="哪个月?"), done()]) as server:
        engine = engine_for(server, plan={"enabled": False})
        run = engine.create("Go")
        assert [(await engine.advance(run)).status for _ in range(2)] == ["waiting", "waiting"]
        engine.inbox.reply(run, answer="八月")
        assert (await engine_for(server).advance(run)).status == "done"
    assert "[c1] 八月" in text_of(server.requests[1])
    assert len(of_type(engine, run, "input_requested")) == len(of_type(engine, run, "tool_started")) - 1 == 1


async def test_a_message_steers_the_next_step_and_later_milestones():
    def steer(event):
        if event.type == "tool_started" and event.name == "shell":
            engine.inbox.send(event.run, "Use euros")

    with ScriptedServer([plan(None, None), shell("true"), done(), done()]) as server:
        engine = engine_for(server)
        await engine.advance(engine.create("Go"), listener=steer)
    assert last_text(server.requests[2]) == "Use euros"
    assert "The user added: Use euros" in text_of(server.requests[3])


async def test_a_message_sent_after_stopping_a_hung_tool_runs():
    def stop(event):
        if event.type == "tool_started" and event.call == "c1":
            asyncio.get_running_loop().call_later(0.2, engine.inbox.stop, event.run)

    with ScriptedServer([shell("sleep infinity", timeout=3000), shell("touch after"), done()]) as server:
        engine = engine_for(server, plan={"enabled": False})
        run = engine.create("Go")
        assert (await engine.advance(run, listener=stop)).status == "interrupted"
        engine.inbox.send(run, "Make the file")
        stopped = await engine.advance(run)
    assert (stopped.status, stopped.files) == ("done", ("after",))
    assert last_text(server.requests[1]).endswith("Make the file")


async def test_a_plan_can_be_turned_down_and_then_edited_before_any_work():
    mine = {"milestones": [{"title": "Mine", "goal": "Make z", "check": "grep -q made z"}]}
    person, asked = answering({"approved": False, "text": "Shorter"}, {"arguments": mine})
    with ScriptedServer([plan(None, None), plan(None), shell("echo made > z"), done()]) as server:
        engine = engine_for(server, plan={"review": True})
        stopped = await engine.advance(engine.create("Go"), person=person)
    assert [len(request.arguments["milestones"]) for request in asked] == [2, 1]
    assert "Shorter" in text_of(server.requests[1])
    assert stopped.verified and [m.title for m in engine.state(stopped.run).plan] == ["Mine"]


async def test_editing_the_plan_in_mid_run_keeps_the_active_milestone():
    def edit(event):
        if event.type == "milestone_started" and event.milestone == "1":
            engine.inbox.edit_plan(event.run, [{"title": "Instead"}])

    with ScriptedServer([plan(None, None, None), done(), done()]) as server:
        engine = engine_for(server)
        stopped = await engine.advance(engine.create("Go"), listener=edit)
    assert [m.title for m in engine.state(stopped.run).plan] == ["Step 1", "Instead"]
    assert stopped.status == "done"


async def test_time_at_a_prompt_is_not_counted_even_when_it_ends_in_a_stop():
    with ScriptedServer([shell("true")]) as server:
        engine = engine_for(server, **ASKING)
        await engine.advance(run := engine.create("Go"))
    *before, stop = engine.store.events(run)
    assert RunState.of([*before, stop.model_copy(update={"time": "2099-01-01T00:00:00+00:00"})]).elapsed < 600


async def test_resuming_with_approve_never_settles_what_was_waiting():
    with ScriptedServer([shell("touch a"), done()]) as server:
        engine = engine_for(server, **ASKING)
        await engine.advance(run := engine.create("Go"))
        assert (await engine.advance(run, changes={"approve": "never"})).files == ("a",)
