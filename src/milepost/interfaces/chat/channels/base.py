"""What a channel does, and the messages that cross it."""

from __future__ import annotations

import asyncio
import hashlib
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Coroutine, MutableMapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from milepost import secrets
from milepost.config import keys
from milepost.config.host import ChannelSettings
from milepost.errors import MilepostError, UsageError
from milepost.messages import coded, edited
from milepost.runs.outbox import Button

if TYPE_CHECKING:
    from milepost.interfaces.chat.channels.markup import Dialect

DUPLICATE, ECHO, BOT = "duplicate", "our own echo", "sent by a bot"
_PICTURES = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif"}
_LARGEST_PICTURE = 10_000_000
Notes = MutableMapping[str, Any]
"""A channel's own JSON values. They outlast the process, until 90 days after they were last set."""


@dataclass(frozen=True)
class Attachment:
    name: str
    fetch: Callable[[], Awaitable[bytes]]
    """Called only once the message has been admitted."""
    size: int = 0
    """If the platform says."""

    @classmethod
    def holding(cls, name: str, content: bytes) -> Attachment:
        async def fetch() -> bytes:
            return content

        return cls(name, fetch, len(content))


@dataclass(frozen=True)
class Incoming:
    channel: str
    id: str
    """The same each time that the message is delivered."""
    sender: str = ""
    name: str = ""
    text: str = ""
    files: tuple[Attachment, ...] = ()
    button: str = ""
    """The `data` of the button that was pressed."""
    fault: str = ""
    """A reason to drop it that only the channel can see, such as a wrong signature or an echo."""
    place: str = ""
    """Where `send` is to reply, if not to `sender`."""
    group: str = ""
    """As the config names it. Empty in a private chat."""
    threaded: bool = False
    """`place` is a thread, and so holds one run."""
    mentioned: bool = False
    quotes: str = ""
    """The id of the message that this one answers."""
    quoted: Callable[[], Awaitable[Incoming]] | None = None
    """Fetches that message, whose text and files are handed in as data."""
    time: float = 0
    """When it was written, in seconds since 1970, if the platform says."""


@dataclass(frozen=True)
class File:
    name: str
    content: bytes
    path: str = ""
    """In the run's folder."""

    @property
    def picture(self) -> str:
        """Its media type, if every platform can show it inline."""
        kinds = (kind for start, kind in _PICTURES.items() if self.content.startswith(start))
        return next(kinds, "") if len(self.content) <= _LARGEST_PICTURE else ""


@dataclass(frozen=True)
class Post:
    """Text or else one file, unless the channel `bundles` them."""

    key: str
    """The same on every attempt, for platforms that drop repeats."""
    text: str = ""
    """In the channel's dialect."""
    plain: str = ""
    """The same with no markup."""
    buttons: Sequence[Button] = ()
    files: Sequence[File] = ()
    progress: bool = False
    """It may be edited later."""
    replaces: str = ""
    """What `send` returned for the message to edit."""
    run: str = ""
    again: bool = False
    """An earlier attempt may have arrived."""

    @property
    def digest(self) -> str:
        """The key in hexadecimal, which fits any platform's id once it is cut to length."""
        return hashlib.sha256(self.key.encode()).hexdigest()


class Undelivered(MilepostError):
    def __init__(self, reason: str, *, final: bool = False, wait: float | None = None) -> None:
        """`final` means that trying again cannot help; `wait` is a pause that the other side asked for."""
        super().__init__(edited(reason, secrets.redact))
        self.final, self.wait = final, wait


Receive = Callable[[Incoming], Awaitable[str]]
"""Returns why the message was dropped, or nothing. If it raises, the message should be offered again."""


class Channel(ABC):
    name: ClassVar[str]
    Settings: ClassVar[type[ChannelSettings]] = ChannelSettings
    longest_text = 4000
    """In UTF-16 code units, with the markup."""
    largest_file = 20 << 20
    largest_download = 100 << 20
    dialect: Dialect | None = None
    """Without one, text is sent as it was written."""
    has_buttons = False
    edits = False
    bundles = False
    """A result and all its files go in one message, and `largest_file` bounds their sum."""
    signed_off = False
    """People end a message with their name, so a numbered reply need only be its first paragraph."""

    def __init__(self, settings: Any, notes: Notes) -> None:
        self.settings, self.notes = settings, notes

    async def open(self) -> None:  # noqa: B027
        """Takes what only one process can have, such as a port."""

    @abstractmethod
    async def listen(self, receive: Receive) -> None:
        """Hands over messages until it is cancelled. When it ends or raises, it is called again."""

    @abstractmethod
    async def send(self, to: str, post: Post) -> str:
        """Returns the message's id, or raises Undelivered."""

    @abstractmethod
    async def check(self) -> str:
        """Says who the bot is, without sending anything, or raises Undelivered."""

    async def close(self) -> None:  # noqa: B027
        pass


def with_address(label: str, address: str) -> str:
    """A link as text. Platforms make one of whatever looks like a host, such as report.md."""
    if not label or not address or address.rpartition("://")[2].rstrip("/") == label.rstrip("/"):
        return label or address
    return label if label == address else f"{label} ( {address} )"


async def until_one_ends(*works: Coroutine[Any, Any, None]) -> None:
    tasks = [asyncio.create_task(work) for work in works]
    try:
        (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0].pop().result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def credential(variable: str, setting: str) -> str:
    if not (value := keys.read(variable)):
        raise UsageError(coded("chat.no_secret.variable", setting=setting, variable=variable))
    secrets.protect(value)
    return value
