"""What can change on resume."""

from tests.support.runs import done, engine_for, of_type, shell, text_of, tool_names
from tests.support.scripted import ScriptedServer, call, fail, say

DIRECT = {"plan": {"enabled": False}}
ASK = call("ask_human", question="Well?")


async def test_a_new_model_and_address_replace_a_fallback_too():
    def failing(body):
        return fail(402, "insufficient_quota") if body["model"] == "scripted" else ASK

    with ScriptedServer(failing) as old, ScriptedServer([done("Moved"), say("Still here")]) as new:
        engine = engine_for(old, **DIRECT, roles={"fallbacks": ["openai/spare"]})
        await engine.advance(run := engine.create("Go"))
        assert of_type(engine, run, "model_changed")
        engine.inbox.reply(run, answer="Yes")
        await engine.advance(run, changes={"model": {"name": "openai/other", "base_url": new.url}})
        engine.inbox.send(run, "And?")
        assert (await engine.advance(run)).answer == "Still here"
    assert [body["model"] for body in new.requests] == ["other", "other"]
    assert "Well?" in str(new.requests[0]) and "Yes" in text_of(new.requests[0])


async def test_a_model_added_to_the_config_after_the_run_began_can_be_named():
    with ScriptedServer([done()]) as old, ScriptedServer([say("Table"), say("Main")]) as new:
        engine = engine_for(old, **DIRECT)
        await engine.advance(run := engine.create("Go"))
        tables = {"strong": {"name": "openai/big", "base_url": new.url}}
        engine = engine_for(new, model={"name": "openai/main"}, models=tables)
        for name, answer in (("strong", "Table"), ("openai/main", "Main")):
            engine.inbox.send(run, "Again")
            assert (await engine.advance(run, changes={"model": {"name": name}})).answer == answer
    assert [body["model"] for body in new.requests] == ["big", "main"]


async def test_a_change_between_a_large_and_a_small_model_leaves_prompt_and_tools_agreeing():
    with ScriptedServer([ASK, shell("touch a"), done(), done()]) as server:
        engine = engine_for(server, **DIRECT)
        await engine.advance(run := engine.create("Go"))
        engine.inbox.reply(run, answer="Yes")
        assert (await engine.advance(run, changes={"model": {"small": True}})).files == ("a",)
        engine.inbox.send(run, "More")
        await engine.advance(run)
    first, last = server.requests[0], server.requests[-1]
    assert "shell" not in tool_names(last) and first["messages"][0] != last["messages"][0]


async def test_a_daily_limit_that_was_raised_removed_or_added_in_the_config_holds_for_an_old_run():
    with ScriptedServer([shell("echo 1"), shell("echo 2"), done(), done()]) as server:
        engine = engine_for(server, **DIRECT, limits={"daily_steps": 1})
        await engine.advance(run := engine.create("Go"))
        raised = await engine_for(server, limits={"daily_steps": 2}).advance(run)
        assert (raised.status, server.count) == ("limit", 2)
        assert (await engine_for(server).advance(run)).status == "done"
        engine.inbox.send(run, "More")
        assert (await engine_for(server, limits={"daily_steps": 3}).advance(run)).status == "limit"
