"""Requests written out for a reader, and replies read back from a writer."""

import hashlib
import re
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from milepost.events import Image, Message
from milepost.models.arguments import DECODER, read_call
from milepost.models.base import Request
from milepost.models.wire import to_json
from milepost.prompts import restart_notes

REPLY_FORM = '{"text": "...", "calls": [{"name": "...", "arguments": {...}}]}'


def read_reply(text: str) -> Message:
    """Raises ValueError, with the fix, for text that sets out to be JSON and is not a reply."""
    text = text.strip()
    if fenced := re.fullmatch(r"```(?:json)?\s*(\{.*)```", text, re.DOTALL):
        text = fenced[1].strip()
    if not re.match(r"\{|\[\s*\{", text):
        return Message(role="assistant", text=text)
    try:
        fields = DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"The reply is not valid JSON ({error}).") from None
    wrong = ValueError(f"The reply must have the form {REPLY_FORM}.")
    if not isinstance(fields, dict) or fields.keys() - {"text", "calls"}:
        raise wrong
    said, calls = fields.get("text") or "", fields.get("calls") or []
    if not isinstance(said, str) or not isinstance(calls, list) or not all(map(_is_call, calls)):
        raise wrong
    read = tuple(read_call("", call["name"], call.get("arguments")) for call in calls)
    return Message(role="assistant", text=said, calls=read)


def _is_call(call: object) -> bool:
    return (
        isinstance(call, dict) and isinstance(call.get("name"), str) and call.keys() <= {"name", "arguments"}
    )


class Transcript:
    """Remembers what has been shown, so that each request shows only what is new."""

    def __init__(self, folder: Path | None = None) -> None:
        """Pictures are saved in `folder`, or else in a temporary one."""
        self._folder = folder
        self._shown: dict[tuple[str, ...], int] = {}

    def show(self, request: Request, number: int) -> str:
        sections = _sections(request, partial(self._saved, request))
        earlier = (shown for shown in self._shown if shown == sections[: len(shown)] and shown != sections)
        known = max(earlier, key=len, default=())
        title = f"continues request {self._shown.pop(known):03}" if known else "a new conversation"
        self._shown[sections] = number
        return "\n\n".join([f"# Request {number:03}: {title}", *sections[len(known) :]]) + "\n"

    def _saved(self, request: Request, image: Image) -> Path:
        self._folder = self._folder or Path(tempfile.mkdtemp(prefix="milepost-pictures-"))
        path = self._folder / f"{image.blob[:16]}.{'jpg' if image.media_type == 'image/jpeg' else 'png'}"
        if not path.exists():
            path.write_bytes(request.read_blob(image.blob))
        return path


def fingerprint(request: Request) -> str:
    """The same for two requests that ask the same."""
    asked = [m for m in request.messages if not (m.role == "user" and m.text in restart_notes.ALL)]
    text = "\0".join(_sections(replace(request, messages=asked), lambda image: Path(image.blob)))
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def _sections(request: Request, saved: Callable[[Image], Path]) -> tuple[str, ...]:
    messages = (_message(each, saved) for each in request.messages)
    return f"## System\n\n{request.system}", _tools(request), *messages


def _tools(request: Request) -> str:
    tools = [f"### {tool.name}\n\n{tool.description}\n\n{to_json(tool.parameters)}" for tool in request.tools]
    return "\n\n".join(["## Tools", *(tools or ["None: reply with text."])])


def _message(message: Message, saved: Callable[[Image], Path]) -> str:
    title = message.role.capitalize()
    if message.call:
        title = f"{'Error from' if message.is_error else 'Result of'} {message.call.name}"
    lines = [message.text] if message.text else []
    lines += [f"[image: {image.name or image.media_type}] {saved(image)}" for image in message.images]
    lines += [f"-> {call.name} {to_json(call.arguments)}" for call in message.calls]
    return f"## {title}\n\n" + "\n".join(lines)
