"""Sub-agents, and which model does what."""

from milepost.events import InputAnswered
from tests.support.runs import done, engine_for, last_text, of_type, plan, shell, text_of
from tests.support.scripted import ScriptedServer, call, calls, fail, say

NO_PLAN = {"enabled": False}


def by_prompt(**scripts):
    """Each conversation gets the script named by its latest prompt that is a name here."""

    def script(body):
        said = [message["content"] for message in body["messages"] if message["role"] == "user"]
        return scripts[next((text for text in reversed(said) if text in scripts), "main")].pop(0)

    return script


async def test_sub_agents_in_one_reply_run_at_once_and_nest_under_their_call():
    def meet(mine, other):
        return [
            shell(f"touch {mine}; until [ -e {other} ]; do sleep 0.02; done", timeout=20),
            say(f"{mine} met"),
        ]

    both = calls(call("task", prompt="left"), call("task", prompt="right"))
    with ScriptedServer(by_prompt(main=[both, done()], left=meet("l", "r"), right=meet("r", "l"))) as server:
        engine = engine_for(server, plan=NO_PLAN)
        stopped = await engine.advance(engine.create("Secret goal"))
    assert {event.outcome for event in of_type(engine, stopped.run, "tool_finished")} == {"ok"}
    assert "[c1] l met\n[c2] r met" in text_of(server.requests[-1])
    assert "Secret goal" not in text_of(server.requests[1])
    threads = of_type(engine, stopped.run, "thread_started")
    assert [(t.parent, t.parent_call) for t in threads] == [(None, None), ("t1", "c1"), ("t1", "c2")]
    assert stopped.usage.steps == 6


async def test_a_fork_sees_its_parent_and_a_resumed_sub_agent_its_own_past():
    main = [call("task", prompt="first", fork=True), call("task", prompt="again", resume="c1"), done()]
    with ScriptedServer(by_prompt(main=main, first=[say("I found 7")], again=[say("Still 7")])) as server:
        engine = engine_for(server, plan=NO_PLAN)
        await engine.advance(engine.create("The big goal"))
    assert "The big goal" in text_of(server.requests[1])
    assert text_of(server.requests[3]).endswith("first\nI found 7\nagain")


async def test_depth_is_bounded():
    scripts = by_prompt(
        main=[call("task", prompt="child"), done()], child=[call("task", prompt="deeper"), say("ok")]
    )
    with ScriptedServer(scripts) as server:
        engine = engine_for(server, plan=NO_PLAN, limits={"subagent_depth": 1})
        await engine.advance(engine.create("Go"))
    assert "cannot be nested" in last_text(server.requests[2])


async def test_a_sub_agent_inherits_the_approval_policy_and_resumes_where_it_was():
    with ScriptedServer([call("task", prompt="child"), shell("touch a"), say("made"), done()]) as server:
        engine = engine_for(server, plan=NO_PLAN, approve="always")
        run = engine.create("Go")
        assert (await engine.advance(run)).status == "waiting"
        engine.inbox.answer(run, InputAnswered(request="c2"))
        stopped = await engine.advance(run)
    assert (stopped.status, stopped.files, server.count) == ("done", ("a",), 4)


async def test_each_role_has_its_model_and_a_failed_check_escalates():
    roles = {"planner": "openai/wise", "actor": "openai/cheap", "escalation": "openai/strong"}
    with ScriptedServer(
        [plan("grep -q made a", None), done(), shell("echo made > a"), done(), done()]
    ) as server:
        engine = engine_for(server, roles=roles)
        await engine.advance(engine.create("Go"))
    assert [request["model"] for request in server.requests] == ["wise", "cheap", "strong", "strong", "cheap"]


async def test_an_outage_moves_down_the_fallback_chain():
    down = fail(503, "down", {"retry-after-ms": "1"})
    with ScriptedServer(lambda body: down) as first, ScriptedServer([done("From the spare")]) as spare:
        models = {"spare": {"name": "openai/spare", "base_url": spare.url}}
        engine = engine_for(
            first, plan=NO_PLAN, models=models, roles={"fallbacks": ["openai/second", "spare"]}
        )
        stopped = await engine.advance(engine.create("Go"))
    assert stopped.answer == "From the spare"
    assert [event.model for event in of_type(engine, stopped.run, "model_changed")] == [
        "openai/second",
        "spare",
    ]


async def test_an_outage_in_a_sub_agent_stops_the_run_and_keeps_its_work():
    down = fail(503, "down", {"retry-after-ms": "1"})
    with ScriptedServer(
        [call("task", prompt="child"), shell("echo kept"), down, down, say("ok"), done()]
    ) as server:
        engine = engine_for(server, plan=NO_PLAN)
        run = engine.create("Go")
        assert [(await engine.advance(run)).status for _ in range(2)] == ["failed", "done"]
    assert "[c2] kept" in text_of(server.requests[4])
