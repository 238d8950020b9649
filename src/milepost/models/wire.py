"""What the three wire formats share: the view of a conversation, and a reply as it streams in."""

import base64
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any, Literal

import pydantic_core

from milepost.events import Delta, Json, Message, ToolCall, Usage
from milepost.models.base import OnDelta, Request
from milepost.models.endpoint import Endpoint

Piece = tuple[Literal["text", "reasoning"], str]
_OPENINGS = ("<think>", "<thinking>", "<thought>")
# Between spaces or quotes, the tag is a word of a sentence.
_LONE_CLOSING = re.compile(r"""(?<![`"'“])</think>(?![`"'”])(?:(?<! </think>)|(?=[ \t]*(?:\n|$)))\s*""")
EMPTY = "(empty)"
"""Stands in for empty text, which several servers refuse."""
CACHE_MARK = {"cache_control": {"type": "ephemeral"}}
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


class ThinkTags:
    """Parts a stream that opens with the tag. What may be half a tag is held back."""

    def __init__(self) -> None:
        self._held = ""
        self._closing = ""
        self._state: Literal["start", "thinking", "after", "text"] = "start"
        self.seen = False

    def feed(self, text: str) -> Iterator[Piece]:
        self._held += text
        if self._state == "start":
            start = self._held.lstrip()
            if opening := next((tag for tag in _OPENINGS if start.startswith(tag)), None):
                self._state, self._held, self.seen = "thinking", start.removeprefix(opening), True
                self._closing = opening.replace("<", "</")
            elif not any(tag.startswith(start) for tag in _OPENINGS):
                self._state = "text"
        if self._state == "thinking":
            thought, closed, rest = self._held.partition(self._closing)
            if closed:
                self._state, self._held = "after", rest
            else:
                thought, self._held = thought[: -len(self._closing)], thought[-len(self._closing) :]
            yield "reasoning", thought
        if self._state == "after" and (rest := self._held.lstrip()):
            self._state, self._held = "text", rest
        if self._state == "text":
            text, self._held = self._held, ""
            yield "text", text

    def flush(self) -> Piece:
        held, self._held = self._held, ""
        return ("reasoning", held) if self._state == "thinking" else ("text", held * (self._state == "start"))


def split_at_closing_tag(text: str) -> tuple[str, str]:
    """The thinking and the rest, for a chat template that has put the opening tag in the prompt."""
    if "</think>" in text and not text.lstrip().startswith("{"):
        for tag in _LONE_CLOSING.finditer(text):
            before = text[: tag.start()]
            if "<think>" not in before and before.count("```") % 2 == 0:
                return before.strip(), text[tag.end() :]
    return "", text


def to_json(value: Any) -> str:
    try:
        # Several times faster than the standard encoder, and every step encodes the whole conversation.
        return pydantic_core.to_json(value).decode()
    except ValueError:  # A lone surrogate, or very deep nesting.
        return _ENCODER.encode(value)


class BodyEncoder:
    """Each request repeats the last one's messages, so their bytes are kept. A sent message must not change."""

    def __init__(self) -> None:
        self._last: list[tuple[Json, bytes]] = []

    def encode(self, body: Json) -> bytes:
        rest = dict(body)
        if not isinstance(messages := rest.pop("messages", None), list):
            return _to_bytes(body)
        before = chain(self._last, repeat(None))
        self._last = [
            old if old and old[0] is new else (new, _to_bytes(new))
            for new, old in zip(messages, before, strict=False)
        ]
        opening = _to_bytes(rest | {"messages": []}).removesuffix(b"]}")
        return b"%b%b]}" % (opening, b",".join([data for _, data in self._last]))


def _to_bytes(value: Json) -> bytes:
    return to_json(value).encode(errors="replace")


@dataclass(slots=True)
class Turn:
    """A message as one particular model may see it."""

    message: Message
    text: str
    images: list[tuple[str, str]]
    """Media types and base64 data."""
    own: bool
    """This model wrote the message, or the call that it answers."""
    built: Json | None = None
    """The wire format's own form of it, kept for the next request."""

    @property
    def raw(self) -> Json:
        return (self.own and self.message.raw) or {}

    @property
    def image_urls(self) -> list[str]:
        return [f"data:{media_type};base64,{data}" for media_type, data in self.images]

    def call_id(self, call: ToolCall | None) -> str:
        assert call is not None, "a tool message answers a call"
        # Another provider's ids may repeat, or hold characters that this one refuses.
        return call.id if self.own else re.sub(r"[^A-Za-z0-9_-]", "_", call.label or call.id)


class Turns:
    """Makes the turns of a request. Each request repeats the last one's messages, so their turns are kept."""

    def __init__(self, endpoint: Endpoint, vision: bool) -> None:
        self._name, self._vision = endpoint.name, vision
        self._last: list[Turn] = []

    def of(self, request: Request) -> list[Turn]:
        same = 0
        for turn, message in zip(self._last, request.messages, strict=False):
            if turn.message is not message:
                break
            same += 1
        turns = self._last[:same]
        for message in request.messages[same:]:
            own = (
                message.model == self._name if message.role == "assistant" else bool(turns and turns[-1].own)
            )
            turns.append(self._turn(message, request, own))
        self._last = turns
        return turns

    def _turn(self, message: Message, request: Request, own: bool) -> Turn:
        text, images = message.text, []
        for image in message.images:
            try:
                data = request.read_blob(image.blob) if self._vision else None
            except (KeyError, OSError):
                data = None
            if data:
                images.append((image.media_type, base64.b64encode(data).decode()))
            else:
                text += f"\n[An image is not shown: {image.name or image.media_type}]"
        return Turn(message, text, images, own)


class StreamError(Exception):
    """An error that arrived inside a 200 stream."""

    def __init__(self, error: Any) -> None:
        self.error = error


class Reader(ABC):
    """Gathers one attempt's events."""

    def __init__(self, on_delta: OnDelta) -> None:
        self._on_delta = on_delta
        self._tags = ThinkTags()
        self.text: list[str] = []
        self.reasoning: list[str] = []
        self.usage: Usage | None = None
        self.stop: Literal["end", "length", "refusal"] = "end"
        self.written = 0
        """Bytes of text, reasoning and calls."""
        self.failure: Any = None
        """Why the server ended the reply as a failure. Its final usage may still follow."""
        self.explanation = ""
        """The server's words on a refusal."""
        self.ended = False
        """The server has said that the reply is whole."""
        self.closed = False
        """Nothing more will come, not even usage."""

    def add(self, kind: Literal["text", "reasoning"], text: str | None) -> None:
        if text:
            self.written += len(text.encode(errors="replace"))
            for piece in self._tags.feed(text) if kind == "text" else [(kind, text)]:
                self._keep(*piece)

    def _keep(self, kind: Literal["text", "reasoning"], text: str) -> None:
        if text:
            (self.text if kind == "text" else self.reasoning).append(text)
            self._on_delta(Delta(kind=kind, text=text))

    def words(self) -> tuple[str, str]:
        """The finished reply's text and reasoning."""
        self._keep(*self._tags.flush())
        text, reasoning = "".join(self.text), "".join(self.reasoning)
        if self._tags.seen:
            return text, reasoning.strip()
        thought, text = ("", text) if reasoning.strip() else split_at_closing_tag(text)
        return re.sub(r"^\s*</think>\s*", "", text), reasoning + thought

    def notes(self) -> list[str]:
        """The thinking that comes right before each call."""
        return []

    def feed(self, data: str) -> None:
        if data == "[DONE]":
            self.done()
        elif data:
            event = json.loads(data)
            if event.get("error") or event.get("type") == "error":
                raise StreamError(event.get("error") or event)
            self.read(event)

    def done(self) -> None:
        self.closed = True

    @abstractmethod
    def read(self, event: Json) -> None: ...

    @abstractmethod
    def calls(self) -> list[ToolCall]: ...

    @abstractmethod
    def raw(self) -> Json | None:
        """What must go back to this model and is not in the neutral message."""
