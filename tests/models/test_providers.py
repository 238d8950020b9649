"""Presets, their quirks and their prices. No request leaves this machine."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest

from milepost.config.model import ModelSettings
from milepost.errors import UsageError
from milepost.events import Message, Usage
from milepost.models import default_model_name, open_model
from milepost.models.endpoint import resolve_endpoint
from milepost.models.presets import PRESETS
from milepost.models.pricing import Pricing
from tests.models.samples import ASK, answered, ignore
from tests.support.scripted import call, cut, events, say

LS = call("shell", command="ls")


def fragments(*pieces, finish="stop"):
    chunks = [{"choices": [{"delta": {"tool_calls": [piece]}}]} for piece in pieces]
    return events(*chunks, {"choices": [{"delta": {}, "finish_reason": finish}]}, "[DONE]")


def piece(arguments, name=None, **fields):
    return {**fields, "function": {"name": name, "arguments": arguments}}


@pytest.mark.parametrize(
    ("settings", "fix"),
    [
        ({"name": "antropic/x"}, "Did you mean 'anthropic'"),
        ({"name": "gpt-4o"}, "PROVIDER/NAME"),
        ({"name": "deepseek"}, "names no model"),
        ({"name": "openai/x"}, "Set OPENAI_API_KEY"),
        ({"name": "azure/x"}, "AZURE_OPENAI_ENDPOINT"),
        ({"base_url": "http://localhost/v1"}, "--model"),
        ({"name": "openai/x", "base_url": "localhost:8000"}, "http://"),
        ({"name": "openai/x", "base_url": "http://localhost:port"}, "http://"),
        ({"name": "openai/x", "base_url": "http://me:pw@localhost"}, "api_key_env"),
        ({"name": "openai/x", "api_key_env": "sk-pasted"}, "not the key itself"),
        ({"name": "ollama/x", "extra_body": {"max_tokens": 9}}, "max_tokens"),
        ({"name": "recorded/absent.jsonl"}, "Cannot read"),
    ],
)
def test_unusable_settings_are_refused_with_the_fix(settings, fix):
    with pytest.raises(UsageError, match=fix):
        open_model(ModelSettings(**settings))


@pytest.mark.parametrize(
    ("name", "base", "url"),
    [
        ("openai/m", None, "https://api.openai.com/v1/responses"),
        ("openai/m", "http://h/v1/", "http://h/v1/chat/completions"),
        ("openai/m", "http://h/v1/chat/completions?a=1", "http://h/v1/chat/completions?a=1"),
        ("anthropic/m", "http://h/anthropic", "http://h/anthropic/v1/messages"),
        ("azure/m", "https://h/", "https://h/openai/v1/responses"),
        ("azure/m", "https://h/openai", "https://h/openai/v1/responses"),
        ("ollama/m", "http://h:11434", "http://h:11434/v1/chat/completions"),
    ],
)
def test_usual_ways_to_write_an_address_all_work(monkeypatch, name, base, url):
    monkeypatch.setenv("TEAM_LLM", "dummy-key-0123456789")
    assert resolve_endpoint(ModelSettings(name=name, base_url=base, api_key_env="TEAM_LLM")).url == url


@pytest.mark.parametrize("provider", [name for name, preset in PRESETS.items() if preset.default_model])
def test_a_key_alone_picks_a_model_with_a_known_price(monkeypatch, provider):
    assert default_model_name() == "local"
    monkeypatch.setenv(PRESETS[provider].key_variables[0], "dummy-key-0123456789")
    model = open_model(ModelSettings())
    assert model.info.name.startswith(f"{provider}/")
    assert (model.price() is not None) == bool(PRESETS[provider].price_list)


def test_the_dearest_price_covers_long_prompts(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key-0123456789")
    pricing = Pricing(resolve_endpoint(ModelSettings(name="anthropic/claude-sonnet-4-5")))
    assert pricing.cost(Usage(input_tokens=1000, output_tokens=100)) == pytest.approx(0.0045)
    assert pricing.cost(Usage(input_tokens=1_000_000)) == pytest.approx(pricing.dearest().input)


async def test_a_vendors_model_is_priced_behind_a_gateway_and_a_local_one_is_free(connect):
    for name, cost in [("openai/gpt-4o", 0.0035), ("ollama/gpt-4o", 0), ("openai/gpt-unheard-of", None)]:
        model, _ = connect([LS.with_usage(1000, 100)], name=name)
        assert (await model.complete(ASK, ignore)).usage.cost == pytest.approx(cost)


def test_opening_a_model_loads_nothing_heavy():
    code = (
        "import sys; from milepost.models import open_model, ModelSettings\n"
        "open_model(ModelSettings(name='openai/gpt-4o', base_url='http://localhost/v1')).info\n"
        "print({'httpx2', 'genai_prices', 'json_repair'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    "pieces",
    [
        [
            piece('{"n"', "a", id="x", index=0),
            piece(":1}", "", id="", index=0),
            piece("{}", "b", id="y", index=1),
        ],
        [piece('{"n"', "a", id="x"), piece(":1}"), piece("{}", "b", id="y")],
        [piece('{"n":1}', "a", id="x", index=0), piece("{}", "b", id="y", index=0)],
        [piece('{"n"', "a", index=0), piece("{}", "b", index=1), piece(":1}", index=0)],
        [piece('{"n":1}', "a", id="x", index=0), piece("{}", "b", id="x", index=1)],
        [piece({"n": 1}, "a"), piece("", "b")],
    ],
    ids=["empty id", "no index", "one index", "interleaved", "one id", "bare"],
)
async def test_no_servers_way_of_splitting_calls_garbles_them(connect, pieces):
    model, _ = connect([fragments(*pieces)])
    made = (await model.complete(ASK, ignore)).message.calls
    assert [(one.name, one.arguments) for one in made] == [("a", {"n": 1}), ("b", {})]
    assert all(one.id for one in made)


async def test_a_broken_stream_with_an_end_marker_is_still_broken(connect):
    half = piece('{"command": "echo a', "shell", id="x")
    broken = [fragments(half, finish=None), fragments(half, finish="network_error"), cut(say("text"))]
    model, _ = connect([*broken, LS])
    assert (await model.complete(ASK, ignore)).message.calls[0].arguments == {"command": "ls"}


async def test_gemini_gets_its_signature_back(connect):
    signature = {"google": {"thought_signature": "abc"}}
    model, server = connect([fragments(piece("{}", "a", extra_content=signature)), LS], name="gemini/g")
    await model.complete(answered(ASK, (await model.complete(ASK, ignore)).message), ignore)
    assert server.requests[1]["messages"][2]["tool_calls"][0]["extra_content"] == signature


async def test_openrouter_gets_whole_reasoning_details_back(connect):
    parts = [{"text": "a"}, {"text": "b"}, {"signature": "s"}]
    deltas = [{"reasoning_details": [{"type": "reasoning.text", "index": 0, **part}]} for part in parts]
    stream = events(*({"choices": [{"delta": delta, "finish_reason": "stop"}]} for delta in deltas))
    model, server = connect([stream, LS], name="openrouter/anthropic/c")
    await model.complete(answered(ASK, (await model.complete(ASK, ignore)).message), ignore)
    (detail,) = server.requests[1]["messages"][2]["reasoning_details"]
    assert (detail["text"], detail["signature"]) == ("ab", "s")


async def test_deepseek_gets_reasoning_on_every_turn_even_empty(connect):
    model, server = connect([LS], name="deepseek/d", extra_body={"thinking": {"type": "enabled"}})
    await model.complete(answered(ASK, Message(role="assistant", text="hi"), ASK.messages[0]), ignore)
    assert server.requests[0]["messages"][2]["reasoning_content"] == "(empty)"
    assert server.requests[0]["thinking"] == {"type": "enabled"}


@pytest.mark.parametrize(
    ("name", "limit"), [(PRESETS["qwen"].default_model, "max_completion_tokens"), ("qwen-plus", "max_tokens")]
)
async def test_qwens_thinking_cannot_pass_the_output_limit(connect, name, limit):
    model, server = connect([LS], name=f"qwen/{name}")
    await model.complete(ASK, ignore)
    assert {key for key in server.requests[0] if key.startswith("max_")} == {limit}


async def test_anthropic_marks_stay_within_four_and_cover_the_previous_request(connect, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key-0123456789")
    model, server = connect(
        lambda body: LS.but(reasoning="hm"), name="anthropic/c", api_key_env="ANTHROPIC_API_KEY"
    )
    request = ASK
    for _ in range(4):
        request = answered(request, (await model.complete(request, ignore)).message)
    messages = server.requests[-1]["messages"]
    assert [index for index, one in enumerate(messages) if "cache_control" in json.dumps(one)] == [4, 6]
    assert messages[1]["content"][0] == {"type": "thinking", "thinking": "hm", "signature": "signed"}
    assert server.headers[0]["x-api-key"] == "dummy-key-0123456789"
    await model.complete(replace(request, tools=()), ignore)
    assert b"signature" not in server.raw_requests[-1]
