"""The adapters against a server that somebody else wrote. The model is too small for its words to matter."""

from dataclasses import replace

import pytest

from milepost.events import Message, ToolCall
from milepost.features.small import fields
from milepost.features.small.results import Printout
from milepost.models.base import ModelError, Request, Steering
from tests.models.samples import ASK, Heard, answered, ignore
from tests.support.llama_server import llama_server

pytestmark = pytest.mark.xdist_group("llama-server")
BRIEF = replace(ASK, max_output=6)


@pytest.fixture(scope="module")
def server():
    with llama_server() as server:
        yield server


@pytest.fixture
def url(server, monkeypatch):
    for variable in ("OPENAI_API_KEY", "LLAMA_API_KEY"):
        monkeypatch.setenv(variable, server.key)
    return f"{server.url}/v1"


async def test_a_conversation_with_a_call_streams_and_hits_the_cache(connect, url, wire_format):
    model, _ = connect(url, name="llamacpp/smol", wire_format=wire_format, tool_mode="native", temperature=0)
    made = ToolCall(id="call_1", name="shell", arguments={"command": "wc -l"})
    request = answered(BRIEF, Message(role="assistant", calls=(made,)))
    heard = Heard()
    reply = await model.complete(request, heard)
    assert reply.message.text == heard.text("text") != ""
    assert (reply.stop, reply.usage.output_tokens) == ("length", 6)
    assert (reply.usage.estimated, reply.usage.cost) == (False, 0)
    later = await model.complete(answered(request, reply.message, Message(role="user", text="And?")), ignore)
    assert later.usage.input_tokens > reply.usage.input_tokens
    assert later.usage.cached_tokens > 0


async def test_an_overflow_gives_the_servers_real_window(connect, url, wire_format):
    model, _ = connect(url, api_key_env="OPENAI_API_KEY", wire_format=wire_format)
    with pytest.raises(ModelError) as raised:
        await model.complete(replace(BRIEF, system="word " * 3000), ignore)
    assert (raised.value.kind, raised.value.window) == ("overflow", 1024)


async def test_silently_dropped_tools_lead_to_a_call_in_json_mode(connect, url):
    # The bias towards a quotation mark (token 18) keeps this model's strings from running on.
    model, _ = connect(
        url, api_key_env="OPENAI_API_KEY", temperature=0, extra_body={"logit_bias": {"18": 12}}
    )
    assert (await model.complete(BRIEF, ignore)).discarded
    reply = await model.complete(replace(ASK, max_output=120), ignore)
    (made,) = reply.message.calls
    (tool,) = [tool for tool in ASK.tools if tool.name == made.name]
    assert not made.problem and set(tool.parameters["required"]) <= made.arguments.keys()


async def test_a_small_models_reply_is_held_to_its_start_and_to_a_form(connect, url):
    model, _ = connect(url, api_key_env="OPENAI_API_KEY", small=True, tool_mode="native")
    ask = Request("", [Message(role="user", text="Say hello.")], max_output=48)
    start = '```python\nx = "销\\"\n'
    reply = await model.complete(replace(ask, steering=Steering(start, stop=("print", "\n\n"))), ignore)
    assert reply.message.text.startswith(start.strip())
    wanted = fields.fields_of('{"properties": {"n": {"type": "number"}}}')
    held = Steering(grammar=fields.grammar(wanted, Printout.of_text("3 of 4")))
    assert (await model.complete(replace(ask, steering=held), ignore)).message.text in (
        '{"n": 3}',
        '{"n": 4}',
    )
