"""Tool calls for a small model: a fenced block is a `python` call, and prose is the final answer.

Small models write far better Python in a plain fence than inside a JSON string.
"""

import ast
import re
import textwrap
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Protocol, runtime_checkable

from milepost.config.model import Price
from milepost.events import Message, ToolCall
from milepost.models.arguments import JSON_CALL_PREFIX, new_call_id
from milepost.models.base import Model, ModelInfo, OnDelta, Reply, Request
from milepost.models.json_mode import JsonMode
from milepost.prompts import render

Stage = Literal["start", "error", "silent", "printed"]

_OPEN, _CLOSE = "```python\n", "\n```"
_BLOCK = re.compile(r"```(\w*)[ \t]*\r?\n(.*?)(?:^[ \t]*```[ \t]*\r?$|\Z)", re.S | re.M)
# The engine's label on a result, which a small model would copy into its answer.
_LABEL = re.compile(r"\A\[c\d+\] ")
_NO_OUTPUT = ("(no output)", "The code ran and printed nothing.")


@dataclass(frozen=True)
class Steering:
    start: str = ""
    """The reply begins with this."""
    stop: str = ""
    """The reply ends once it has written this."""
    vary: bool = False
    """The likeliest reply was tried and failed, so sample another."""


@runtime_checkable
class Steerable(Protocol):
    async def complete_steered(self, request: Request, on_delta: OnDelta, steering: Steering) -> Reply: ...


class CodeMode:
    """Accepts no answer until code has printed something. Other sets of tools go through JsonMode."""

    def __init__(self, inner: Model) -> None:
        self._inner = inner

    @property
    def info(self) -> ModelInfo:
        return self._inner.info

    def price(self) -> Price | None:
        return self._inner.price()

    async def close(self) -> None:
        await self._inner.close()

    async def complete(self, request: Request, on_delta: OnDelta) -> Reply:
        if {tool.name for tool in request.tools} - {"submit"} != {"python"}:
            return await JsonMode(self._inner).complete(request, on_delta)
        stage = _stage(request.messages)
        plain = replace(request, messages=_as_text(request.messages), tools=())
        if isinstance(self._inner, Steerable):
            if stage == "printed":
                steering = Steering(stop=_CLOSE + "\n")
            else:
                steering = Steering(_OPEN, _CLOSE, vary=any(m.role == "assistant" for m in request.messages))
            reply = await self._inner.complete_steered(plain, on_delta, steering)
        else:
            reply = await self._inner.complete(plain, on_delta)
        if reply.stop != "end" or reply.message.calls:
            return reply
        text, call = _read_reply(reply.message.text, stage, request.messages)
        changes = {"text": text, "calls": (call,) if call else (), "raw": None}
        return replace(reply, message=reply.message.model_copy(update=changes))


def split_reply(text: str) -> tuple[str, str]:
    """The prose before the first block of Python, and its code; or all the text and no code."""
    for block in _BLOCK.finditer(text):
        code = textwrap.dedent(block[2]).strip()
        if block[1].lower() in ("python", "python3", "py") or (not block[1] and _does_something(code)):
            return text[: block.start()].strip(), code
    return text.strip(), ""


def _does_something(code: str) -> bool:
    """Tells unlabelled Python from a quoted result or from prose. The code is parsed, never run."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return any(isinstance(node, ast.Call) for node in ast.walk(tree))


def _read_reply(text: str, stage: Stage, messages: Sequence[Message]) -> tuple[str, ToolCall | None]:
    prose, code = split_reply(text)
    if stage == "printed":
        last = next(message for message in reversed(messages) if message.call)
        if not code and prose:
            return prose, None
        if not code or (last.call and code == last.call.arguments.get("code")):
            # Running it again would print the same, so what it printed is the answer.
            return f"{prose}\n\n{_output(last)}".strip(), None
    elif not code and _does_something(prose):
        prose, code = "", prose
    call_id = new_call_id(JSON_CALL_PREFIX)
    if code:
        return prose, ToolCall(id=call_id, name="python", arguments={"code": code})
    return prose, ToolCall(id=call_id, name="python", problem="The reply had no ```python block.")


def _stage_after(message: Message) -> Stage:
    if message.is_error:
        return "error"
    output = _output(message)
    return "printed" if message.images or (output and not output.startswith(_NO_OUTPUT)) else "silent"


def _output(result: Message) -> str:
    return _LABEL.sub("", result.text).strip()


def _stage(messages: Sequence[Message]) -> Stage:
    """What came of the model's last turn. An answer that was sent back means starting again."""
    for message in reversed(messages):
        if message.role == "assistant":
            break
        if message.call:
            return _stage_after(message)
    return "start"


def _as_text(messages: Sequence[Message]) -> list[Message]:
    """Strictly alternating turns, in which each of the user's ends by saying what to write next."""
    turns: list[Message] = []
    for message in messages:
        text, role = message.text, message.role
        if message.call:
            text, role = render("local_result", stage=_stage_after(message), output=_output(message)), "user"
        for call in message.calls:
            if code := call.arguments.get("code"):
                text = f"{text}\n{_OPEN}{code}{_CLOSE}"
        images = message.images
        if turns and turns[-1].role == role:
            last = turns.pop()
            text, images = f"{last.text}\n\n{text.strip()}", last.images + images
        turns.append(Message(role=role, text=text.strip(), images=images))
    first = turns[0]
    turns[0] = first.model_copy(update={"text": render("local_task", task=first.text).strip()})
    return turns
