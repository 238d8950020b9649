"""Models whose replies come from a terminal, a pipe, a folder or a recording."""

import asyncio
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Protocol

from milepost.config.model import ModelSettings, Price
from milepost.disk import with_home, write_whole
from milepost.errors import UsageError
from milepost.events import Delta, Message, Usage
from milepost.guest.text.encoding import decode
from milepost.messages import coded
from milepost.models.base import ModelError, ModelInfo, OnDelta, Reply, Request, estimate_tokens
from milepost.models.manual_text import REPLY_FORM, Transcript, fingerprint, read_reply
from milepost.models.remote import conversation_text, tools_text
from milepost.models.wire import to_json

POLL_EVERY = 0.1
_POLLS_TO_SETTLE = 5


class Answerer(Protocol):
    async def answer(self, request: Request, on_delta: OnDelta) -> Message: ...


def open_manual(settings: ModelSettings) -> "ManualModel":
    kind, _, place = settings.name.partition("/")
    path = with_home(place).absolute()
    if kind == "recorded":
        return ManualModel(settings, Recording(path))
    return ManualModel(settings, Folder(path) if place else Terminal())


class ManualModel:
    def __init__(self, settings: ModelSettings, source: Answerer) -> None:
        self._source = source
        self._one_at_a_time = asyncio.Lock()
        window, output = settings.context_window or 200_000, settings.max_output or 8192
        self.info = ModelInfo(
            settings.name, window, output, bool(settings.vision), bool(settings.small), at_once=1
        )

    def price(self) -> Price:
        return Price(input=0, output=0)

    async def close(self) -> None:
        """Nothing is held open."""

    async def complete(self, request: Request, on_delta: OnDelta) -> Reply:
        async with self._one_at_a_time:
            message = await self._source.answer(request, on_delta)
        if message.text:
            on_delta(Delta(kind="text", text=message.text))
        written = message.text + "".join(call.name + to_json(call.arguments) for call in message.calls)
        usage = Usage(
            input_tokens=estimate_tokens(conversation_text(request) + tools_text(request)),
            output_tokens=estimate_tokens(written),
            steps=1,
            estimated=True,
        )
        return Reply(message.model_copy(update={"model": self.info.name}), usage)


class Terminal:
    """Prints to standard error and reads standard input, one reply a line."""

    def __init__(self) -> None:
        self._transcript = Transcript()
        self._number = 0
        self._line: Future[str] | None = None

    async def answer(self, request: Request, on_delta: OnDelta) -> Message:
        self._number += 1
        print(self._transcript.show(request, self._number), file=sys.stderr)
        print(f"Reply on one line, in prose or as {REPLY_FORM}", file=sys.stderr, flush=True)
        while line := await self._read_line():
            try:
                if line.strip():
                    return read_reply(line)
            except ValueError as error:
                print(f"{error} Write the reply again.", file=sys.stderr, flush=True)
        raise ModelError("request", coded("manual.input_ended"))

    async def _read_line(self) -> str:
        # A daemon thread never holds up the exit, and a line that outlives a cancelled request is kept.
        if self._line is None:
            self._line = Future()
            self._line.set_running_or_notify_cancel()
            threading.Thread(target=_read_into, args=(self._line,), daemon=True).start()
        line = await asyncio.wrap_future(self._line)
        self._line = None
        return line


def _read_into(line: "Future[str]") -> None:
    # Unbuffered: a daemon thread that holds sys.stdin's lock aborts the interpreter's exit.
    try:
        with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as stdin:
            line.set_result(stdin.readline().decode(errors="replace"))
    except (OSError, ValueError, AttributeError):
        line.set_result("")


class Folder:
    """Writes NNN.request.md and waits for NNN.reply.json."""

    def __init__(self, path: Path) -> None:
        if path.is_file():
            raise UsageError(coded("manual.not_a_folder", path=path))
        self._path = path
        self._transcript = Transcript(path)

    async def answer(self, request: Request, on_delta: OnDelta) -> Message:
        try:
            self._path.mkdir(parents=True, exist_ok=True)
            number = self._number_for(request)
            reply = self._path / f"{number:03}.reply.json"
            text = self._transcript.show(request, number)
            draft = self._path / ".request.draft"
            ending = f"Write {reply.name}, in prose or as {REPLY_FORM}"
            draft.write_text(f"{text}\n---\n{ending}\n", encoding="utf-8", errors="replace")
            draft.replace(self._path / f"{number:03}.request.md")
            on_delta(Delta(kind="status", text=coded("manual.waiting", reply=reply)))
            message = await self._wait(reply, on_delta)
            (self._path / ".answered").write_text(f"{number}\n")
        except OSError as error:
            raise ModelError(
                "request", coded("manual.unusable_folder", path=self._path, strerror=error.strerror)
            ) from None
        return message

    def _number_for(self, request: Request) -> int:
        """An unanswered request keeps its number only if it is asked again unchanged, so a reply fits no other."""
        (answered, _), (asked, what) = self._noted(".answered"), self._noted(".asked")
        mark = fingerprint(request)
        number = max(answered + 1, asked if what == mark else asked + 1)
        write_whole(self._path / ".asked", f"{number} {mark}\n".encode())
        return number

    def _noted(self, name: str) -> tuple[int, str]:
        # A reply written while the run was stopped has not been read, so the replies alone cannot tell.
        try:
            number, _, rest = (self._path / name).read_text().strip().partition(" ")
            return int(number), rest
        except (FileNotFoundError, ValueError):
            return 0, ""

    async def _wait(self, path: Path, on_delta: OnDelta) -> Message:
        report = path.with_name(path.name.replace("reply.json", "error.txt"))
        seen, unchanged = "", 0
        while True:
            text = decode(path.read_bytes()).replace("\r\n", "\n") if path.exists() else ""
            seen, unchanged = text, unchanged + 1 if text == seen else 0
            # JSON shows when it is whole. Anything else may be half-written, so it must stand still first.
            settled = unchanged == _POLLS_TO_SETTLE
            if text.strip() and (settled or text.lstrip().startswith("{")):
                try:
                    message = read_reply(text)
                except ValueError as error:
                    if settled:
                        report.write_text(f"{error}\n", encoding="utf-8")
                        on_delta(
                            Delta(kind="status", text=coded("manual.bad_reply", name=path.name, cause=error))
                        )
                else:
                    report.unlink(missing_ok=True)
                    return message
            await asyncio.sleep(POLL_EVERY)


class Recording:
    """Plays a JSON Lines file of replies in order. A request with one tool takes only a call of that tool."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._replies = self._load()
        self._played = 0

    def _load(self) -> Sequence[Message]:
        try:
            lines = self._path.read_text(encoding="utf-8-sig").split("\n")
        except (OSError, ValueError):
            raise UsageError(coded("manual.unreadable", path=self._path)) from None
        replies = []
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    replies.append(read_reply(line))
            except ValueError as error:
                raise UsageError(
                    coded("manual.bad_line", path=self._path, number=number, cause=error)
                ) from None
        return replies

    async def answer(self, request: Request, on_delta: OnDelta) -> Message:
        played = max(self._played, request.replies_so_far)
        if played >= len(self._replies):
            raise ModelError("request", coded("manual.no_more", path=self._path))
        reply, offered = self._replies[played], [tool.name for tool in request.tools]
        if len(offered) == 1 and [call.name for call in reply.calls] != offered:
            raise ModelError("request", coded("manual.other_call", path=self._path, offered=offered[0]))
        self._played = played + 1
        return reply
