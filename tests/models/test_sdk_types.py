"""The official SDKs judge our payloads, and the scripted server's streams."""

import types
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import anthropic
import openai
import pytest
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from typing_extensions import NotRequired, Required, get_type_hints, is_typeddict  # noqa: UP035

from milepost.events import Message
from tests.models.samples import ASK, PLOT, answered, ignore
from tests.support.scripted import ScriptedServer, call, calls, say

PARAMS = {
    "chat": CompletionCreateParamsStreaming,
    "responses": ResponseCreateParamsStreaming,
    "messages": MessageCreateParamsStreaming,
}
LS = call("shell", command="ls")


@cache
def fields(kind):
    return get_type_hints(kind, include_extras=True)


def fits(value, kind):
    """Stricter than pydantic, which allows unknown keys and checks iterables only when they are read."""
    origin, arguments = get_origin(kind), get_args(kind)
    if kind in (Any, object):
        return True
    if origin in (Required, NotRequired, Annotated):
        return fits(value, arguments[0])
    if origin in (Union, types.UnionType):
        return any(fits(value, option) for option in arguments)
    if origin is Literal:
        return value in arguments
    if is_typeddict(kind):
        known = fields(kind)
        required = {key for key, hint in known.items() if get_origin(hint) is Required}
        whole = isinstance(value, dict) and required <= value.keys() <= known.keys()
        return whole and all(fits(item, known[key]) for key, item in value.items())
    if origin is dict:
        return isinstance(value, dict) and all(fits(item, arguments[1]) for item in value.values())
    if origin in (list, Iterable, Sequence):
        return isinstance(value, list) and all(fits(item, arguments[0]) for item in value)
    return origin is None and isinstance(value, kind)


@pytest.mark.parametrize("tool_mode", ["native", "json"])
async def test_no_payload_strays_from_the_sdk_types(connect, wire_format, tool_mode):
    # `reasoning_content` is other servers' addition to Chat Completions.
    first = calls(LS, LS, text="Looking", reasoning="" if wire_format == "chat" else "hm")
    settings = {"vision": True, "reasoning_effort": "low", "tool_mode": tool_mode}
    model, server = connect([first, say(""), say("ok")], wire_format=wire_format, **settings)
    user = Message(role="user", text="And this?", images=(PLOT,))
    request = answered(ASK, (await model.complete(ASK, ignore)).message, user, images=(PLOT,))
    request = answered(request, (await model.complete(request, ignore)).message, user, user)
    foreign = [message.model_copy(update={"model": "other"}) for message in request.messages]
    await model.complete(replace(request, messages=foreign), ignore)
    for body in server.requests:
        assert fits(body, PARAMS[wire_format]), body
        key = "input" if wire_format == "responses" else "messages"
        assert not fits(body | {key: [body[key][0] | {"misspelt": 1}]}, PARAMS[wire_format])


def test_the_scripted_server_speaks_no_private_dialect():
    asked = {"model": "m", "messages": [{"role": "user", "content": "hi"}]}
    with ScriptedServer(lambda body: LS) as server:
        with (
            openai.OpenAI(base_url=server.url, api_key="none") as client,
            client.chat.completions.stream(**asked) as stream,
        ):
            made = stream.get_final_completion().choices[0].message.tool_calls[0]
            assert made.function.arguments == '{"command": "ls"}'
        with (
            anthropic.Anthropic(base_url=server.url.removesuffix("/v1"), api_key="none") as client,
            client.messages.stream(**asked, max_tokens=9) as stream,
        ):
            assert stream.get_final_message().content[0].input == {"command": "ls"}
