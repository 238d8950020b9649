"""What every wire format must do."""

import asyncio
import json
from dataclasses import replace
from itertools import pairwise

import pytest

from milepost.config.model import Price
from milepost.events import Message, ToolCall
from milepost.models import transport
from milepost.models.base import ModelError
from tests.models.samples import ASK, PLOT, Heard, answered, ignore
from tests.support.scripted import call, calls, cut, events, fail, hang, raw_call, say

LS = call("shell", command="ls")


@pytest.fixture
def serve(connect, wire_format):
    return lambda script, **settings: connect(script, wire_format=wire_format, **settings)


async def test_streamed_text_and_reasoning_are_not_lost(serve):
    model, _ = serve([say("四十二\u2028rows", reasoning="count them")])
    heard = Heard()
    reply = await model.complete(ASK, heard)
    assert reply.message.text == heard.text("text") == "四十二\u2028rows"
    assert reply.message.reasoning == heard.text("reasoning") == "count them"
    assert (reply.stop, reply.message.model, reply.discarded) == ("end", "openai/scripted", False)


async def test_several_calls_are_not_mixed_up(serve):
    model, _ = serve([calls(LS, call("read_file", path="表.csv"), raw_call("submit", ""))])
    made = (await model.complete(ASK, ignore)).message.calls
    expected = [("shell", {"command": "ls"}), ("read_file", {"path": "表.csv"}), ("submit", {})]
    assert [(one.name, one.arguments) for one in made] == expected
    assert len({one.id for one in made}) == 3


async def test_a_call_larger_than_a_megabyte_arrives(serve):
    model, _ = serve([call("shell", command="x" * 2_200_000)])
    assert len((await model.complete(ASK, ignore)).message.calls[0].arguments["command"]) == 2_200_000


async def test_a_stream_cut_inside_a_command_is_retried_and_never_run(serve):
    whole = call("shell", command="echo a; echo b")
    model, server = serve([cut(whole), whole])
    heard = Heard()
    reply = await model.complete(ASK, heard)
    assert [one.arguments for one in reply.message.calls] == [{"command": "echo a; echo b"}]
    assert server.raw_requests[0] == server.raw_requests[1]
    assert "Retry 1 of 5" in heard.text("status")


async def test_a_reply_cut_by_the_output_limit_has_no_calls(serve):
    model, server = serve([LS.but(length=True, reasoning="hm"), say("ok")])
    reply = await model.complete(ASK, ignore)
    assert (reply.stop, reply.message.calls) == ("length", ())
    await model.complete(answered(ASK, reply.message, Message(role="user", text="Go on")), ignore)
    assert b"call_1" not in server.raw_requests[1]


@pytest.mark.parametrize(
    "arguments", ['{"command": "rm -rf build/ca', "[1]", "ls", '{"n": NaN}', '{"n": 1e999}']
)
async def test_unreadable_arguments_become_a_problem_not_a_call(serve, arguments):
    model, _ = serve([raw_call("shell", arguments)])
    (made,) = (await model.complete(ASK, ignore)).message.calls
    assert made.arguments == {}
    assert "JSON" in made.problem


async def test_a_silent_server_is_reported_and_timed_out(serve, monkeypatch):
    monkeypatch.setattr(transport, "NOTICE_EVERY", 0.05)
    model, _ = serve(lambda body: hang(), timeout=0.3, retries=0)
    heard = Heard()
    with pytest.raises(ModelError, match=r"sent nothing for 0\.3 s") as raised:
        await model.complete(ASK, heard)
    assert raised.value.kind == "outage"
    assert "Waiting for openai/scripted" in heard.text("status")


async def test_a_cancelled_request_does_not_block_the_next(serve):
    model, server = serve([hang(), say("back")])
    task = asyncio.create_task(model.complete(ASK, ignore))
    while not server.requests:
        await asyncio.sleep(0.01)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert (await model.complete(ASK, ignore)).message.text == "back"


async def test_passing_faults_do_not_end_the_request(serve):
    faults = [fail(429, "slow down"), fail(529, "busy"), fail(200, "Overloaded"), events("{garbled")]
    model, _ = serve([*faults, say("ok")])
    assert (await model.complete(ASK, ignore)).message.text == "ok"


async def test_cached_tokens_are_not_billed_in_full(serve):
    model, _ = serve([LS.with_usage(1000, 100, cached=800)], price=Price(input=10, output=20, cached=1))
    usage = (await model.complete(ASK, ignore)).usage
    assert (usage.input_tokens, usage.cached_tokens, usage.output_tokens) == (1000, 800, 100)
    assert usage.cost == pytest.approx(0.0048)
    assert not usage.estimated


async def test_missing_usage_and_price_are_not_reported_as_zero(serve):
    model, _ = serve([say("forty-two", usage=False)])
    usage = (await model.complete(ASK, ignore)).usage
    assert usage.estimated and usage.input_tokens > 100 and usage.output_tokens > 0
    assert usage.cost is None and model.price() is None


async def test_earlier_bytes_never_change_and_the_connection_is_reused(serve):
    model, server = serve(lambda body: calls(LS, LS, text="Looking", reasoning="hm"), vision=True)
    request = ASK
    for step in range(4):
        message = (await model.complete(request, ignore)).message
        stored = Message.model_validate_json(message.model_dump_json())
        request = replace(answered(request, stored, images=(PLOT,)), max_output=400 - step)
    sent = [raw.replace(b',"cache_control":{"type":"ephemeral"}', b"") for raw in server.raw_requests]
    for before, after in pairwise(sent):
        assert after.startswith(before[: before.rindex(b'],"max_')])
    assert [value for key, value in server.requests[-1].items() if key.startswith("max_")] == [398]
    assert len(server.connections) == 1


async def test_reasoning_goes_back_to_its_own_model_and_no_other(serve):
    first, first_server = serve([LS.but(reasoning="private thought"), say("ok")])
    other, other_server = serve([say("ok")], name="openai/other")
    message = (await first.complete(ASK, ignore)).message
    assert "command" not in json.dumps(message.raw)
    await first.complete(answered(ASK, message), ignore)
    await other.complete(answered(ASK, message), ignore)
    assert b"private thought" in first_server.raw_requests[1]
    assert b"private thought" not in other_server.raw_requests[0]


async def test_another_providers_call_ids_are_not_sent(serve):
    model, server = serve([say("ok")])
    foreign = ToolCall(id="functions.shell:0", name="shell", label="c7")
    await model.complete(answered(ASK, Message(role="assistant", calls=(foreign,), model="kimi/k")), ignore)
    assert server.raw_requests[0].count(b'"c7"') == 2


@pytest.mark.parametrize("vision", [True, False])
async def test_images_reach_only_models_that_see(serve, vision):
    model, server = serve([LS, say("ok")], vision=vision)
    message = (await model.complete(ASK, ignore)).message
    await model.complete(answered(ASK, message, images=(PLOT,)), ignore)
    assert (b"UE5HIQ==" in server.raw_requests[1]) == vision
    assert (b"not shown: plot.png" in server.raw_requests[1]) != vision


async def test_a_rejected_image_is_told_from_other_errors(serve):
    model, _ = serve(lambda body: fail(400, "Could not process image"), vision=True)
    for images, kind in [((PLOT,), "image"), ((), "request")]:
        with pytest.raises(ModelError) as raised:
            await model.complete(replace(ASK, messages=[Message(role="user", images=images)]), ignore)
        assert raised.value.kind == kind


async def test_a_refused_schema_is_dropped_once_and_for_all(serve):
    good = say('{"thought": "t", "command": {"name": "shell", "arguments": {"command": "ls"}}}')
    model, server = serve([fail(400, "unavailable now"), good, good], tool_mode="json")
    for _ in range(2):
        assert (await model.complete(ASK, ignore)).message.calls[0].arguments == {"command": "ls"}
    assert [b"json_schema" in raw for raw in server.raw_requests] == [True, False, False]


async def test_a_lone_surrogate_does_not_stop_a_request(serve):
    model, server = serve([say("ok")])
    await model.complete(replace(ASK, system="bad \udc80 name"), ignore)
    assert b"bad ? name" in server.raw_requests[0]
