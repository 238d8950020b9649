"""A small model behind a server. The model is scripted; the engine and the sandbox are real."""

import pytest

from milepost.events import Message
from milepost.models.base import Request
from tests.models.samples import ignore
from tests.models.small.test_code_mode import TOOLS
from tests.support.runs import engine_for, last_text, text_of
from tests.support.scripted import ScriptedServer, fail, say

ASK = Request("system", [Message(role="user", text="What is 6 * 7?")], TOOLS)
SCRIPT = say("```python\nprint(6 * 7)\n```")


@pytest.mark.parametrize(
    ("name", "small"),
    [
        ("ollama/qwen3:4b", True),
        ("openai/HuggingFaceTB/SmolLM2-360M-Instruct", True),
        ("vllm/Qwen3-30B-A3B", False),
        ("vllm/mixtral-8x7b", False),
        ("openai/qwen-turbo-1m", False),
        ("openai/scripted", False),
    ],
)
async def test_the_name_tells_the_size_unless_the_setting_does(connect, name, small):
    assert connect([], name)[0].info.small == small
    assert connect([], name, small=not small)[0].info.small != small


@pytest.mark.parametrize("wire_format", ["chat", "responses", "messages"])
async def test_a_fenced_reply_is_a_call_in_every_format(connect, wire_format):
    model, server = connect([SCRIPT], "openai/tiny-1b", wire_format=wire_format)
    assert (await model.complete(ASK, ignore)).message.calls[0].arguments == {"code": "print(6 * 7)"}
    assert "tools" not in server.requests[0]


async def test_a_server_that_refuses_a_grammar_is_not_sent_one_again(connect):
    model, server = connect([fail(400, "Unknown field: grammar"), SCRIPT, SCRIPT], "openai/tiny-1b")
    for _ in range(2):
        assert (await model.complete(ASK, ignore)).message.calls
    assert ["grammar" in body for body in server.requests] == [True, False, False]


async def test_steering_that_ends_a_reply_in_its_reasoning_is_dropped(connect):
    model, server = connect([say("", reasoning="Let me try"), SCRIPT], "openai/tiny-1b")
    assert (await model.complete(ASK, ignore)).discarded
    assert (await model.complete(ASK, ignore)).message.calls
    assert ["stop" in body for body in server.requests] == [True, False]


async def test_a_wrong_column_is_mended_and_the_format_is_filled(tmp_path):
    (tmp_path / "a.csv").write_text("City,Net Cost\nOslo,1.111\nLima,2.222\nOslo,3.333\n")
    script = [
        say('```python\ntotal = df["NetCosts"].sum()\n```'),
        say('```python\ndf["Net Cost"].sum()\npass\n```'),
        say('```python\ntotal = np.sum(df["Net Cost"])\n```'),
    ]
    with ScriptedServer(script) as server:
        engine = engine_for(server, model={"name": "openai/tiny-1b"})
        task = "Sum the costs to two decimal places. Answer in the form total=<number>."
        stopped = await engine.advance(engine.create(task, files=[tmp_path / "a.csv"]))
    assert (stopped.status, stopped.answer) == ("done", "total=6.67")
    first, second, third = server.requests
    assert "pd.read_csv(\\x22a.csv\\x22)" in first["grammar"] and "2.222" not in text_of(first)
    assert "Did you mean 'Net Cost'?" in last_text(second)
    assert "printed nothing" in last_text(third)
