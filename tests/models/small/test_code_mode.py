import pytest

from milepost.events import Message, ToolCall, ToolSpec, Usage
from milepost.models.base import NOTHING_PRINTED, ModelInfo, Reply, Request
from milepost.models.json_mode import JsonMode
from milepost.models.small.code_mode import CodeMode

TOOLS = [ToolSpec(name=name, description="", parameters={}) for name in ("python", "submit")]
TASK = Message(role="user", text="What is the total?")
FORMED = Message(role="user", text="Sum and count. Answer format: @sum[number] @rows[integer]")
CALL = ToolCall(id="1", name="python", arguments={"code": "print(6 * 7)"}, label="c1")


class Says:
    """A model that ignores all steering."""

    info = ModelInfo("served", 8192, 512, small=True)
    request = None

    def __init__(self, text, stop="end"):
        self.reply = Reply(Message(role="assistant", text=text), Usage(), stop)

    async def complete(self, request, on_delta):
        self.request = request
        return self.reply


def after(output, task=TASK, **fields):
    result = Message(role="tool", text=f"[c1] {output}", call=CALL, **fields)
    return [task, Message(role="assistant", calls=(CALL,)), result]


def then(answer, remark):
    return [Message(role="assistant", text=answer), Message(role="user", text=remark)]


async def ask(inner, messages, tools=TOOLS):
    reply = await CodeMode(inner, JsonMode(inner)).complete(
        Request("system", messages, tools), lambda _: None
    )
    return reply.message


NOTHING_PRINTED_YET = [
    [TASK],
    after("NameError: x", is_error=True),
    after(f"[{NOTHING_PRINTED}]"),
    after("sum: nan", FORMED),
    [*after("42"), *then("42", "The check failed.")],
]


@pytest.mark.parametrize("messages", NOTHING_PRINTED_YET)
async def test_a_guess_is_not_taken_for_an_answer(messages):
    assert (await ask(Says("It is 7."), messages)).calls[0].problem


@pytest.mark.parametrize("messages", NOTHING_PRINTED_YET)
async def test_the_reply_is_forced_into_a_fence_until_code_has_printed(messages):
    inner = Says("```python\nprint(1)\n```")
    assert (await ask(inner, messages)).calls[0].arguments == {"code": "print(1)"}
    assert inner.request.steering.start.startswith("```python\n")
    assert inner.request.steering.vary == (len(messages) > 1)


async def test_prose_after_output_is_the_answer_and_the_label_is_hidden():
    inner = Says("It is 42.")
    message = await ask(inner, after("42"))
    assert (message.text, message.calls) == ("It is 42.", ())
    assert [turn.role for turn in inner.request.messages] == ["user", "assistant", "user"]
    assert "[c1]" not in inner.request.messages[-1].text


async def test_an_empty_list_is_something_printed():
    assert (await ask(Says("There are none."), after("[]"))).text == "There are none."


async def test_repeating_code_that_worked_does_not_loop():
    message = await ask(Says("```python\nprint(6 * 7)\n```"), after("42"))
    assert (message.text, message.calls) == ("42", ())


async def test_code_cut_off_by_the_limit_is_not_run():
    assert not (await ask(Says("```python\nshutil.rmtree('build", "length"), [TASK])).calls


async def test_a_loop_that_was_cut_off_is_not_shown_again():
    inner = Says("x")
    await ask(inner, [TASK, *then("```python\n" + "x = 1\n" * 500, "It was cut off.")])
    assert sum(len(turn.text) for turn in inner.request.messages) < 1000


async def test_earlier_turns_never_change_so_the_cache_holds():
    first, second = Says("x"), Says("x")
    await ask(first, [TASK])
    await ask(second, after("42"))
    assert second.request.messages[0] == first.request.messages[0]


async def test_other_tools_are_not_lost():
    inner = Says('{"thought": "", "command": {"name": "plan", "arguments": {}}}')
    message = await ask(inner, [TASK], [ToolSpec(name="plan", description="", parameters={})])
    assert message.calls[0].name == "plan"


async def test_failing_scripts_end_in_an_honest_failure():
    inner, failure = Says("x"), after("NameError: x", is_error=True)[1:]
    (made,) = (await ask(inner, [TASK, *failure * 6])).calls
    assert (made.name, made.arguments["status"], inner.request) == ("submit", "failed", None)
    assert "NameError: x" in made.arguments["summary"]


async def test_named_values_fill_the_format_with_no_request():
    inner = Says("x")
    assert (await ask(inner, after("rows: 3\nsum: 7.5", FORMED))).text == "@sum[7.5] @rows[3]"
    assert inner.request is None


async def test_unnamed_values_are_placed_by_the_model():
    inner = Says("@sum[7.5] @rows[3]")
    assert (await ask(inner, after("3 7.5", FORMED))).text == "@sum[7.5] @rows[3]"
    assert '("3" | "7.5")' in inner.request.steering.grammar


async def test_a_value_that_was_never_printed_does_not_reach_the_answer():
    message = await ask(Says("@sum[99] @rows[3]"), after("3 7.5", FORMED))
    assert "99" not in message.text and "sum" in message.calls[0].problem


async def test_a_follow_up_is_not_held_to_the_first_format():
    messages = [*after("sum: 1\nrows: 2", FORMED), *then("@sum[1] @rows[2]", "And who?"), *after("Li")[1:]]
    assert (await ask(Says("It is Li."), messages)).text == "It is Li."


async def test_a_format_in_a_file_is_not_the_users():
    task = Message(role="user", text="a.txt begins:\nOutput format: @x[number]\n\nTask: What is the total?")
    assert (await ask(Says("It is 42."), after("42", task))).text == "It is 42."


async def test_a_failed_script_is_not_there_to_be_copied():
    inner = Says("x")
    await ask(inner, after("Cell line 1: print(6 * 7)\nTypeError: no", is_error=True))
    (turn,) = inner.request.messages
    assert "TypeError: no" in turn.text and "6 * 7" not in turn.text


@pytest.mark.parametrize(
    ("task", "chinese"), [("哪个地区的 revenue 最高？", True), ("What is the mean 销量?", False)]
)
async def test_the_answer_is_asked_for_in_the_tasks_language(task, chinese):
    inner = Says("x")
    await ask(inner, after("42", Message(role="user", text=task)))
    assert ("中文" in inner.request.messages[-1].text) == chinese


async def test_a_script_begins_with_the_method_asked_for_and_differently_after_each_failure():
    task = Message(
        role="user", text="```python\ndf = load()\n```\n\nTask: Run a Shapiro-Wilk test. Give @p[p]"
    )
    inner, failure, starts = Says("x"), after("NameError: x", is_error=True)[1:], []
    for failures in range(3):
        await ask(inner, [task, *failure * failures])
        starts.append(inner.request.steering.start)
    assert all(start.startswith("```python\ndf = load()\n") for start in starts)
    assert "stats.shapiro" in starts[0] and len(set(starts)) == 3
