"""Whole conversations on the real engine, against a stand-in for each provider that is as strict as it is."""

import itertools
import json

import pytest

from milepost.config.model import ModelSettings
from milepost.models import transport
from milepost.models.endpoint import resolve_endpoint
from milepost.models.presets import PRESETS
from tests.support.runs import done, engine_for, of_type, shell
from tests.support.scripted import ScriptedServer, call, calls, cut, fail, say
from tests.support.strict import StrictServer, model_at

DRAW = """import base64
from IPython.display import Image, display
display(Image(base64.b64decode('iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==')))
"""
ALONE = {"plan": {"enabled": False}, "proof": {"audit": "never"}}


def thinking(*replies):
    """Each with a thought of its own, by which the stand-in knows what it signed."""
    replies, numbers = iter(replies), itertools.count()

    def script(body):
        reply = next(replies) if body.get("tools") else say("So far, all went well.")
        return reply.but(reasoning=f"Thought {next(numbers)}.")

    return script


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("KEY", "dummy-key-0123456789")


@pytest.mark.parametrize("provider", PRESETS)
async def test_no_everyday_event_makes_a_history_that_the_provider_refuses(provider, tmp_path, monkeypatch):
    monkeypatch.setattr(transport, "FIRST_PAUSE", 0.001)
    long_outputs = [shell(f"seq {n}00000 {n}01500") for n in range(1, 5)]
    script = thinking(
        calls(call("python", code=DRAW + "1 / 0"), call("python", code=DRAW), shell("false")),
        say(" "),
        done("Drawn."),
        *(fail(503, "Overloaded"), shell("true"), cut(shell("true")), say("With the host allowed.")),
        *(shell("true"), done("After the upgrade.")),
        *(*long_outputs, done("Compacted.")),
        *(shell("true"), done("With another model.")),
    )
    (tmp_path / "actor.md").write_text("You are a later release of Milepost.")
    with StrictServer(script, provider) as server:
        engine = engine_for(server, model=model_at(server, f"{provider}/first"), **ALONE)
        stops = [await engine.advance(run := engine.create("Draw"))]
        for changes in (
            {"sandbox": {"allow_hosts": ["example.com"]}},
            {"prompts": str(tmp_path), "questions": False},
            {"context": {"budget": 6000}},
            {"model": model_at(server, f"{provider}/second")},
        ):
            engine.inbox.send(run, "Go on")
            stops.append(await engine.advance(run, changes=changes))
    assert server.refused == [] and [stop.reason or stop.status for stop in stops] == ["done"] * 5
    assert of_type(engine, run, "compacted")
    assert json.dumps(server.requests[1]).count("iVBORw0KGgo") == 4  # In two cells, and as their pictures.
    if PRESETS[provider].returns_reasoning:  # Its own words, even after compaction, and no filler.
        sent = [m for body in server.requests if body["model"] == "first" for m in body["messages"]]
        assert all(m["reasoning_content"].startswith("Thought") for m in sent if m.get("tool_calls"))


@pytest.mark.parametrize("provider", ["anthropic", "openai", "deepseek", "ollama"])
async def test_a_history_that_is_refused_goes_on_as_plain_text_and_then_only_grows(provider):
    replies = thinking(shell("echo first"), shell("echo second"), done("Both ran."))

    def script(body):
        is_cursed = "[c1] first" in json.dumps(body) and "<earlier-steps>" not in json.dumps(body)
        return fail(400, "Something about messages[2]") if is_cursed else replies(body)

    with StrictServer(script, provider) as server:
        engine = engine_for(server, model=model_at(server, f"{provider}/first"), **ALONE)
        stopped = await engine.advance(run := engine.create("Echo twice"))
    _, _, plain, later = (body.get("messages") or body["input"] for body in server.requests)
    assert stopped.answer == "Both ran." and later[: len(plain)] == plain and server.refused == []
    assert "Echo twice" in str(plain) and "Result: [c1] first" in str(plain)
    assert any("as plain text" in notice.text for notice in of_type(engine, run, "notice"))


async def test_a_model_with_no_reasoning_is_asked_for_none_after_its_first_refusal():
    with StrictServer([shell("true"), done()], "azure") as server:
        engine = engine_for(server, model=model_at(server, "azure/gpt-4.1"), **ALONE)
        stopped = await engine.advance(engine.create("Go"))
    assert (stopped.status, len(server.refused)) == ("done", 1)


@pytest.mark.parametrize("status", [200, 403])
async def test_a_safety_stop_is_neither_retried_nor_passed_to_another_model(status):
    with ScriptedServer(
        [shell("true"), fail(status, "Stopped", code="misalignment_policy_violation")]
    ) as server:
        engine = engine_for(server, roles={"fallbacks": ["openai/other"]}, **ALONE)
        stopped = await engine.advance(engine.create("Go"))
    assert (stopped.code, server.count) == ("model.safety_stop", 2)


@pytest.mark.parametrize(
    "refusal",
    [
        fail(400, "You have reached your specified API usage limits.", type="invalid_request_error"),
        fail(429, "You have crossed the threshold", details={"error_code": "enforced_spend_limit_reached"}),
    ],
)
async def test_a_spend_limit_is_named_and_not_retried(refusal):
    with ScriptedServer([refusal]) as server:
        engine = engine_for(server, **ALONE)
        stopped = await engine.advance(engine.create("Go"))
    assert "Raise the spend limit" in stopped.reason and server.count == 1


async def test_a_thought_in_tags_is_no_part_of_the_answer():
    with ScriptedServer([say("<thought>They want a greeting.</thought>Hello.")]) as server:
        engine = engine_for(server, **ALONE)
        assert (await engine.advance(engine.create("Greet me"))).answer == "Hello."


@pytest.mark.parametrize(
    ("variable", "host"), [("ZAI_API_KEY", "api.z.ai"), ("ZHIPUAI_API_KEY", "open.bigmodel.cn")]
)
def test_a_key_goes_to_the_site_that_it_is_for(variable, host, monkeypatch):
    monkeypatch.setenv(variable, "dummy-key-0123456789")
    endpoint = resolve_endpoint(ModelSettings(name="glm/glm-5.3"))
    assert (endpoint.host, endpoint.hosted) == (host, True)
