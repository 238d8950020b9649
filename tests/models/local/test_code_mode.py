import pytest
from hypothesis import given
from hypothesis import strategies as st

from milepost.events import Message, ToolCall, ToolSpec, Usage
from milepost.models.base import ModelInfo, Reply, Request
from milepost.models.local.code_mode import CodeMode, split_reply

TOOLS = [ToolSpec(name=name, description="", parameters={}) for name in ("python", "submit")]
TASK = Message(role="user", text="What is the total?")
CALL = ToolCall(id="1", name="python", arguments={"code": "print(6 * 7)"})


class Served:
    """A model behind a server, which cannot be steered."""

    info = ModelInfo("served", 8192, 512, small=True)

    def __init__(self, text, stop="end"):
        self.reply = Reply(Message(role="assistant", text=text), Usage(), stop)

    async def complete(self, request, on_delta):
        self.request = request
        return self.reply


class Steered(Served):
    async def complete_steered(self, request, on_delta, steering):
        self.steering = steering
        return await self.complete(request, on_delta)


def after(output, **fields):
    result = Message(role="tool", text=f"[c1] {output}", call=CALL, **fields)
    return [TASK, Message(role="assistant", calls=(CALL,)), result]


async def ask(inner, messages, tools=TOOLS):
    return (await CodeMode(inner).complete(Request("system", messages, tools), lambda delta: None)).message


NOTHING_PRINTED_YET = [
    [TASK],
    after("NameError: x", is_error=True),
    after("(no output)"),
    after("The code ran and printed nothing. To see a value, print() it."),
    [*after("42"), Message(role="assistant", text="42"), Message(role="user", text="The check failed.")],
]


@pytest.mark.parametrize("messages", NOTHING_PRINTED_YET)
async def test_a_guess_is_not_taken_for_an_answer(messages):
    assert (await ask(Served("It is 7."), messages)).calls[0].problem


@pytest.mark.parametrize("messages", NOTHING_PRINTED_YET)
async def test_the_reply_is_forced_into_a_fence_until_code_has_printed(messages):
    inner = Steered("```python\nprint(1)\n```")
    assert (await ask(inner, messages)).calls[0].arguments == {"code": "print(1)"}
    assert inner.steering.start.startswith("```python\n")
    assert inner.steering.vary == (len(messages) > 1)


async def test_prose_after_output_is_the_answer_and_the_label_is_hidden():
    inner = Served("It is 42.")
    message = await ask(inner, after("42"))
    assert (message.text, message.calls) == ("It is 42.", ())
    assert [turn.role for turn in inner.request.messages] == ["user", "assistant", "user"]
    assert "[c1]" not in inner.request.messages[-1].text


async def test_repeating_code_that_worked_does_not_loop():
    message = await ask(Served("```python\nprint(6 * 7)\n```"), after("42"))
    assert (message.text, message.calls) == ("42", ())


async def test_code_cut_off_by_the_limit_is_not_run():
    assert not (await ask(Served("```python\nshutil.rmtree('build", "length"), [TASK])).calls


async def test_earlier_turns_never_change_so_the_cache_holds():
    first, second = Served("x"), Served("x")
    await ask(first, [TASK])
    await ask(second, after("42"))
    assert second.request.messages[0] == first.request.messages[0]


async def test_other_tools_are_not_lost():
    inner = Served('{"thought": "", "command": {"name": "plan", "arguments": {}}}')
    message = await ask(inner, [TASK], [ToolSpec(name="plan", description="", parameters={})])
    assert message.calls[0].name == "plan"


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("```python\nprint(1)", "print(1)"),
        ("```\nprint(1)\n```", "print(1)"),
        ("The output is\n```\n42\n```", ""),
        ("```bash\npip install x\n```\nThen:\n```python\nprint(1)\n```", "print(1)"),
        ("1. Run\n   ```py\n   a = 1\n   print(a)\n   ```", "a = 1\nprint(a)"),
        ("```python\nprint('```')\n```", "print('```')"),
    ],
)
def test_only_python_is_taken_for_code(text, code):
    assert split_reply(text)[1] == code


@given(st.text(st.characters(exclude_characters="`\r")), st.text())
def test_fenced_code_survives_whatever_follows(line, tail):
    code = f"print({line!r})"
    assert split_reply(f"So:\n```python\n{code}\n```\n{tail}") == ("So:", code)
