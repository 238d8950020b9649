import json
from dataclasses import replace

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from milepost.events import Message, ToolSpec
from milepost.models.json_mode import parse_reply, reply_schema
from tests.models.samples import ASK, TOOLS, Heard, answered, ignore
from tests.support.scripted import call, fail, say


def command(text, thought="Look first"):
    return json.dumps({"thought": thought, "command": {"name": "shell", "arguments": {"command": text}}})


async def test_a_text_only_model_sees_tools_and_results_as_text(connect):
    model, server = connect([say(command("ls", "先看看 😀")), say("Done.")], tool_mode="json")
    heard = Heard()
    message = (await model.complete(ASK, heard)).message
    assert heard.text("text") == message.text == "先看看 😀"
    reply = await model.complete(answered(ASK, message, Message(role="user", text="Hurry")), ignore)
    assert (reply.message.text, reply.message.calls) == ("Done.", ())
    system, _, assistant, result = server.requests[1]["messages"]
    assert "\n- shell(command: string): Run" in system["content"] and "tools" not in server.requests[1]
    assert json.loads(assistant["content"]) == json.loads(command("ls", "先看看 😀"))
    assert result == {"role": "user", "content": "Result of shell:\n42 rows\n\nHurry"}


async def test_a_reply_cut_by_length_is_not_repaired(connect):
    model, _ = connect([say(command("ls")[:-1], length=True)], tool_mode="json")
    assert (await model.complete(ASK, ignore)).message.calls == ()


async def test_a_summary_is_not_forced_into_a_command(connect):
    model, server = connect([say(command("ls"))], tool_mode="json")
    assert (await model.complete(replace(ASK, tools=()), ignore)).message.calls == ()
    assert "response_format" not in server.requests[0]


@pytest.mark.parametrize(
    "text",
    [
        f"Sure!\n```json\n{command('ls')}\n```\nThat's all {{}}",
        f"<think>{command('rm')}</think>{command('ls')}",
        command("ls").replace('"', "'"),
        command("ls").replace("}}}", ",}}} That's it."),
        command("ls")[:-1],
        '{"command": "shell", "arguments": {"command": "ls"}}',
    ],
)
def test_sloppy_but_whole_replies_are_understood(text):
    _, made = parse_reply(text)
    assert (made.name, made.arguments, made.problem) == ("shell", {"command": "ls"}, "")


def test_repair_never_guesses_at_a_commands_text():
    assert parse_reply(command("grep X f").replace("X", r"\d"))[1].arguments == {"command": r"grep \d f"}
    assert parse_reply(command("rm X b").replace("X", '"a"'))[1].problem


@given(st.text(alphabet="ab {}'\"\\\n,:中", min_size=1))
def test_no_prefix_of_a_reply_runs_part_of_its_command(text):
    whole = command(text)
    assert parse_reply(whole)[1].arguments == {"command": text}
    for end in range(len(whole)):
        _, made = parse_reply(whole[:end])
        assert made is None or made.problem or made.arguments == {"command": text}


@given(st.text(alphabet="{}[]\":, \\'a1"))
def test_no_text_crashes_the_parser(text):
    assert parse_reply('{"command":' + text)[1] is not None


def test_nested_definitions_survive_in_the_schema():
    class Step(BaseModel):
        title: str

    class Plan(BaseModel):
        steps: list[Step]

    schema = reply_schema(
        [*TOOLS, ToolSpec(name="plan", description="", parameters=Plan.model_json_schema())]
    )
    for steps, valid in [([{"title": "a"}], True), ([{}], False)]:
        reply = {"thought": "", "command": {"name": "plan", "arguments": {"steps": steps}}}
        assert jsonschema.Draft202012Validator(schema).is_valid(reply) == valid


async def test_auto_switches_when_tools_are_dropped_and_a_resumed_run_remembers(connect):
    model, _ = connect([say("I cannot.").with_usage(45, 3), say(command("ls"))])
    assert (await model.complete(ASK, ignore)).discarded
    message = (await model.complete(ASK, ignore)).message
    assert message.calls[0].name == "shell"
    resumed, server = connect([say(command("ls"))])
    await resumed.complete(answered(ASK, message), ignore)
    assert "tools" not in server.requests[0]


@pytest.mark.parametrize("usage", [None, False, (1, 1), (10, 5), (160, 5)])
async def test_auto_does_not_take_a_plain_answer_for_dropped_tools(connect, usage):
    model, _ = connect([say("42", usage=usage)])
    assert not (await model.complete(ASK, ignore)).discarded


async def test_auto_never_doubts_a_server_that_has_made_a_call(connect):
    model, _ = connect([call("shell", command="ls"), say("42").with_usage(45, 3)])
    await model.complete(ASK, ignore)
    assert not (await model.complete(ASK, ignore)).discarded


@pytest.mark.parametrize(
    "refusal",
    [
        fail(400, "library/gemma:2b does not support tools"),
        fail(500, "tools param requires --jinja flag"),
        fail(400, '"auto" tool choice requires --enable-auto-tool-choice'),
        fail(404, "No endpoints found that support tool use."),
    ],
)
async def test_auto_switches_when_tools_are_refused(connect, refusal):
    model, server = connect([refusal, say(command("ls"))])
    assert (await model.complete(ASK, ignore)).message.calls[0].name == "shell"
    assert "tools" not in server.requests[1]
