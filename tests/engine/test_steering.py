"""Nothing that a person said is dropped, and nothing is done twice."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from milepost.engine.core import new_id
from milepost.engine.plan import as_drafts
from milepost.errors import UsageError
from milepost.events import InputAnswered
from milepost.runs.fork import fork
from tests.engine.test_follow_ups import turn
from tests.engine.test_people import ASKING, answering
from tests.support.runs import done, engine_for, last_text, of_type, plan, shell, text_of
from tests.support.scripted import ScriptedServer, call, calls, fail

DIRECT = {"plan": {"enabled": False}}
GIVE_UP = call("submit", status="failed", summary="No idea")


@pytest.mark.parametrize("at", ["model_replied", "input_requested", "input_answered"])
async def test_a_fork_with_a_message_does_not_run_the_bad_call_again(at):
    person, _ = answering({"next_calls": 5})
    with ScriptedServer([calls(shell("touch bad"), shell("touch worse")), done(), done()]) as server:
        engine = engine_for(server, **ASKING)
        await engine.advance(run := engine.create("Go"), person=person)
        new = fork(engine, run, of_type(engine, run, at)[0].seq, message="Leave it alone")
        stopped = await engine.advance(new)
    assert (stopped.status, stopped.files, engine.state(new).pending) == ("done", (), [])
    assert last_text(server.requests[-1]) == "Leave it alone"


async def test_a_message_after_a_crash_is_read_before_the_calls_that_were_left():
    with ScriptedServer([shell("touch bad"), done(), done()]) as server:
        engine = engine_for(server, **DIRECT)
        await engine.advance(run := engine.create("Go"))
        log = list(engine.store.events(run, upto=of_type(engine, run, "model_replied")[0].seq))
        engine.store.create(cut := new_id(), log)
        assert (await turn(engine, cut, "No")).files == ()


async def test_a_fork_with_a_message_reaches_a_sub_agent_before_its_bad_call():
    script = [call("task", prompt="Tidy"), shell("touch bad"), done(), done(), done(), done()]
    with ScriptedServer(script) as server:
        engine = engine_for(server, **DIRECT)
        await engine.advance(run := engine.create("Go"))
        at = of_type(engine, run, "model_replied")[1].seq
        assert (await engine.advance(fork(engine, run, at, message="Leave it alone"))).files == ()
    assert [text_of(request).count("Leave it alone") for request in server.requests[4:]] == [1, 1]


async def test_a_fork_with_a_message_at_a_question_does_not_wait_for_another_answer():
    with ScriptedServer([call("ask_human", question="Which?"), done()]) as server:
        engine = engine_for(server, **DIRECT)
        stopped = await engine.advance(run := engine.create("Go"))
        assert (await engine.advance(fork(engine, run, stopped.seq, message="May"))).status == "done"


async def test_a_call_approved_together_with_a_message_still_runs():
    with ScriptedServer([shell("touch a"), done()]) as server:
        engine = engine_for(server, **ASKING)
        await engine.advance(run := engine.create("Go"))
        engine.inbox.reply(run, message="Then finish", approved=True)
        assert (await engine.advance(run)).files == ("a",)


async def test_a_fork_at_a_steps_snapshot_keeps_the_calls_result():
    with ScriptedServer([shell("echo 4711 | tee a"), done(), done()]) as server:
        engine = engine_for(server, **DIRECT)
        await engine.advance(run := engine.create("Go"))
        await engine.advance(new := fork(engine, run, of_type(engine, run, "snapshot_taken")[1].seq))
    first = of_type(engine, new, "tool_finished")[0]
    assert first.outcome == "ok" and "4711" in first.output


async def test_the_note_on_an_approved_plan_reaches_every_actor():
    person, _ = answering({"text": "Use euros"})
    with ScriptedServer([plan(None, None), done(), done()]) as server:
        engine = engine_for(server, plan={"review": True})
        await engine.advance(engine.create("Go"), person=person)
    assert [text_of(request).count("Use euros") for request in server.requests] == [0, 1, 1]


@pytest.mark.parametrize("approved", [True, False])
async def test_the_note_on_a_risky_check_reaches_the_actor(approved):
    person, _ = answering({"approved": approved, "text": "Never push"})
    with ScriptedServer([plan("git push; test -f a"), shell("touch a"), done()]) as server:
        engine = engine_for(server, approve="risky", sandbox={"network": "none"})
        await engine.advance(engine.create("Go"), person=person)
    assert "Never push" in text_of(server.requests[1])


async def test_an_open_review_follows_an_edit_of_the_plan_and_closes_with_its_answer():
    with ScriptedServer([plan(None, None), done()]) as server:
        engine = engine_for(server, plan={"review": True})
        await engine.advance(run := engine.create("Go"))
        (before,) = engine.state(run).pending
        engine.inbox.edit_plan(run, [{"title": "Mine"}])
        assert (await engine.advance(run)).status == "waiting"
        (after,) = engine.state(run).pending
        assert [draft["title"] for draft in after.arguments["milestones"]] == ["Mine"]
        engine.inbox.answer(run, InputAnswered(request=before.request))
        assert (await engine.advance(run)).status == "done"
    state = engine.state(run)
    assert ([m.title for m in state.plan], state.pending) == (["Mine"], [])


@pytest.mark.parametrize("again_at", ["milestone_started", "milestone_finished"])
@pytest.mark.parametrize("nested", [False, True])
async def test_a_plan_edit_saved_twice_does_not_run_a_milestone_twice(again_at, nested):
    edit = [{"title": "B"}, {"title": "C"}]
    edit = [{"title": "Rest", "milestones": edit}] if nested else edit
    seen = []

    def save(event):
        seen.append(event.type)
        if (event.type, seen.count(event.type)) in (("milestone_started", 1), (again_at, 2)):
            engine.inbox.edit_plan(event.run, edit)

    with ScriptedServer([plan(None, None), *[done()] * 5]) as server:
        engine = engine_for(server)
        stopped = await engine.advance(engine.create("Go"), listener=save)
    titles = [m.title for m in engine.state(stopped.run).plan if m.title != "Rest"]
    assert (titles, server.count) == (["Step 1", "B", "C"], 4)


async def test_an_edit_keeps_a_planned_repeat_and_refuses_a_change_to_what_has_begun():
    twice = call("plan", milestones=[{"title": "Test"}, {"title": "Test"}])
    with ScriptedServer([twice, call("ask_human", question="Well?"), done(), done()]) as server:
        engine = engine_for(server)
        await engine.advance(run := engine.create("Go"))
        with pytest.raises(UsageError, match="has begun"):
            engine.inbox.edit_plan(
                run, [{"title": "Test", "goal": "Otherwise"}, {"title": "Test", "goal": "Too"}]
            )
        engine.inbox.edit_plan(run, as_drafts(engine.state(run).plan))
        engine.inbox.reply(run, answer="Yes")
        await engine.advance(run)
    assert len(of_type(engine, run, "milestone_finished")) == 2


async def test_after_the_first_of_two_risky_calls_is_allowed_the_run_still_waits():
    with ScriptedServer([calls(shell("touch a"), shell("touch b"))]) as server:
        engine = engine_for(server, **ASKING)
        await engine.advance(run := engine.create("Go"))
        engine.inbox.answer(run, InputAnswered(request="c1"))
        stopped = await engine.advance(run)
    assert (stopped.status, stopped.files) == ("waiting", ("a",))
    assert [request.request for request in engine.state(run).pending] == ["c2"]


@pytest.mark.parametrize("then", ["follow-up", "follow-up before the stop", "fork"])
async def test_an_allowance_for_the_next_calls_ends_with_the_turn(then):
    def write_early(event):
        if then == "follow-up before the stop" and event.type == "milestone_finished":
            engine.inbox.send(event.run, "More")

    answers = [InputAnswered(request="c1", next_calls=5)]

    async def person(_request):
        return answers.pop() if answers else None

    with ScriptedServer([shell("touch a"), done(), shell("touch b")]) as server:
        engine = engine_for(server, **ASKING)
        stopped = await engine.advance(run := engine.create("Go"), person=person, listener=write_early)
        if then == "fork":
            stopped = await engine.advance(fork(engine, run, of_type(engine, run, "tool_finished")[0].seq))
        elif then == "follow-up":
            stopped = await turn(engine, run, "More")
    assert (stopped.status, stopped.files) == ("waiting", ("a",))


async def test_of_an_allow_and_a_deny_at_the_same_instant_one_stands_and_the_other_is_told():
    together = threading.Barrier(2)

    def decide(request, approved):
        together.wait()
        try:
            engine.inbox.answer(run, InputAnswered(request=request, approved=approved))
        except UsageError:
            return None
        return request, approved

    with ScriptedServer([calls(*(shell(f"echo {n}") for n in range(10))), done()]) as server:
        engine = engine_for(server, **ASKING)
        await engine.advance(run := engine.create("Go"))
        accepted = []
        with ThreadPoolExecutor(2) as pool:
            for request in engine.state(run).pending:
                accepted += filter(None, pool.map(decide, [request.request] * 2, [True, False]))
        await engine.advance(run)
    assert len(accepted) == 10
    assert accepted == [(event.request, event.approved) for event in of_type(engine, run, "input_answered")]


async def test_a_yes_at_the_terminal_does_not_beat_a_no_that_was_already_accepted():
    async def person(request):
        engine.inbox.answer(request.run, InputAnswered(request=request.request, approved=False))
        return InputAnswered(request=request.request)

    with ScriptedServer([shell("touch a"), done()]) as server:
        engine = engine_for(server, **ASKING)
        assert (await engine.advance(engine.create("Go"), person=person)).files == ()


@pytest.mark.parametrize(
    ("script", "settings", "advice", "remedy"),
    [
        ([GIVE_UP], DIRECT, "Send it a message", None),
        (
            [plan(None), GIVE_UP, call("revise_plan", reason="No", give_up=True)],
            {},
            "Send it a message",
            None,
        ),
        ([plan(None), GIVE_UP], {"plan": {"max_revisions": 0}}, "message", {"plan": {"max_revisions": 1}}),
        ([plan(None)], {"limits": {"max_steps": 1}}, "higher --max-steps", {"limits": {"max_steps": 2}}),
        ([plan(None)], {"limits": {"daily_steps": 1}}, "daily_steps", None),
    ],
)
async def test_resuming_a_run_that_cannot_go_on_is_refused_with_what_would_help(
    script, settings, advice, remedy
):
    with ScriptedServer(script) as server:
        engine = engine_for(server, **settings)
        await engine.advance(run := engine.create("Go"))
    for useless in ({}, {"limits": {"max_time": 9999}}):
        with pytest.raises(UsageError, match=advice):
            engine.check_can_go_on(run, useless)
    if advice == "daily_steps":
        engine = engine_for(server)
    elif remedy is None:
        engine.inbox.send(run, "Try the other file")
    engine.check_can_go_on(run, remedy)


async def test_a_run_that_a_provider_failed_and_a_fork_of_one_at_its_limit_may_go_on():
    with ScriptedServer([plan(None), GIVE_UP, fail(400, "no"), plan(None)]) as server:
        engine = engine_for(server)
        run = engine.create("Go")
        assert (await engine.advance(run)).status == "failed"
        engine.check_can_go_on(run)
        stopped = await engine.advance(engine.create("Go", changes={"limits": {"max_steps": 1}}))
    assert stopped.status == "limit"
    engine.check_can_go_on(fork(engine, stopped.run, stopped.seq))
