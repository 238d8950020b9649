"""Files wait on disk for the text that says what to do with them."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

from milepost.disk import remove_tree
from milepost.errors import UsageError
from milepost.interfaces.chat.channels.base import Attachment, Incoming, Undelivered
from milepost.interfaces.chat.wording import say
from milepost.messages import coded, edited

T = TypeVar("T")
_MOST_WAITING = 50
_PAUSES = (0.5, 2)


class WaitingFiles:
    def __init__(self, folder: Path, language: str) -> None:
        self._folder, self._language = folder, language

    def files(self) -> list[Path]:
        return sorted(self._folder.glob("*/*"), key=lambda file: file.name)

    def forget(self) -> None:
        remove_tree(self._folder)

    async def take(self, message: Incoming, name: str, largest: int, with_quoted: bool) -> None:
        """What a message quotes may be anyone's, so its text becomes a file, and never part of the task."""
        files = list(message.files)
        if with_quoted and message.quoted:
            quoted = await self._fetched(say(self._language, "quotation"), message.quoted)
            if not quoted.fault:
                files += quoted.files
                files += [Attachment.holding("quoted.txt", quoted.text.encode(errors="replace"))] * bool(
                    quoted.text.strip()
                )
        if len(self.files()) + len(files) > _MOST_WAITING:
            raise UsageError(coded("reply.too_many_files", most=_MOST_WAITING))
        for file in files:
            if file.size > largest:
                cause = coded("reply.too_large", most=largest >> 20)
                raise UsageError(coded("reply.not_arrived", name=plain_name(file.name), cause=cause))
        for number, file in enumerate(files):
            content = await self._fetched(plain_name(file.name), file.fetch)
            if await asyncio.to_thread(self._has, plain_name(file.name), content):
                continue
            self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            (folder := self._folder / f"{name}-{number}").mkdir(exist_ok=True)
            await asyncio.to_thread((folder / plain_name(file.name)).write_bytes, content)

    def _has(self, name: str, content: bytes) -> bool:
        """People send a file, and then reply to it."""
        return any(file.name == name and file.read_bytes() == content for file in self.files())

    async def _fetched(self, name: str, fetch: Callable[[], Awaitable[T]]) -> T:
        pauses = iter(_PAUSES)
        while True:
            try:
                return await fetch()
            except Undelivered as error:
                if error.final or (error.wait or 0) > 30 or not (pause := next(pauses, 0)):
                    raise UsageError(coded("reply.not_arrived", name=name, cause=error)) from None
                await asyncio.sleep(error.wait or pause)

    @contextmanager
    def handing_in(self) -> Iterator[list[Path]]:
        """They are kept if the message is refused."""
        try:
            yield (files := self.files())
        except UsageError as error:
            reason = edited(error, partial(re.sub, rf"{re.escape(str(self._folder))}/[^/]+/", ""))
            raise UsageError(coded("reply.forget_files", cause=reason) if files else reason) from None
        self.forget()


def plain_name(name: str) -> str:
    """The last part of a path, with nothing hidden or unprintable, and short enough for any disk."""
    last = "".join(filter(str.isprintable, name.replace("\\", "/").rpartition("/")[2])).replace('"', "_")
    return last.encode()[-200:].decode(errors="ignore").lstrip(". ") or "file"
