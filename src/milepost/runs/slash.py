"""The commands that start with /: one table and one parser for the terminal, an editor and a chat.

A feature adds its own as `commands` in its slash.py.
"""

from __future__ import annotations

import difflib
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from milepost import plugins
from milepost.errors import UsageError
from milepost.events import Json
from milepost.messages import Coded, coded, say

if TYPE_CHECKING:
    from milepost.runs.service import Runs

Where = Literal["local", "chat"]
"""Someone `local` sits at the machine, so may name its files and set caps and approval."""


class Job(NamedTuple):
    """What a place gives to a run that a command starts."""

    changes: Json
    id: str | None
    files: Sequence[str | Path] = ()


class Place(Protocol):
    """What a feature's command may ask of the conversation that it was typed in. Each verb returns the reply."""

    @property
    def runs(self) -> Runs: ...
    @property
    def where(self) -> Where: ...
    @property
    def owner(self) -> str: ...
    @property
    def language(self) -> str: ...
    @property
    def is_public(self) -> bool:
        """Others read the reply."""

    def begin(self, start: Callable[[Job], str], paths: Sequence[str] = ()) -> str:
        """Start a run on the files that wait and, for someone local, on those that they named."""

    def begin_from_run(self, start: Callable[[str, Job], str]) -> str:
        """Start a run that works on the conversation's own, which must be this person's and stays current."""


@dataclass(frozen=True)
class Command:
    name: str
    arguments: str = ""
    """Its purpose is the catalogue's `slash.NAME`."""
    only: Where | None = None
    means: str = ""
    """It is another spelling of this, which its own arguments follow. It is listed only if it has `arguments`."""
    obey: Callable[[Place, str], str] | None = None
    """A feature's command. Each place carries out the others itself."""
    any_time: bool = False
    """Someone `local` need not wait for the run to stop."""


REQUESTS = {"init": "talk.init", "plan": "talk.plan", "review": "talk.review", "commit": "talk.commit"}
"""Each sends the model that entry of the catalogue."""
_OURS = (
    Command("diff", "[PATH]...", only="local", any_time=True),
    Command("undo", only="local"),
    Command("redo", only="local"),
    *(Command(name, "[WISHES]", only="local") for name in REQUESTS),
    Command("context", only="local", any_time=True),
    Command("compact", only="local"),
    Command("fix", "NUMBER"),
    Command("model", "[NAME]"),
    Command("resume", "[RUN]"),
    Command("attach", "PATH...", only="local", any_time=True),
    Command("fork", "[@EVENT] MESSAGE"),
    Command("set", "NAME VALUE"),
    Command("status", any_time=True),
    Command("new", "[TASK]"),
    Command("more", "MESSAGE", any_time=True),
    Command("stop", any_time=True),
    Command("help", any_time=True),
    Command("language", "en|zh", only="chat"),
    Command("audit", means="set audit"),
    Command("zone", means="set timezone"),
    Command("maychange", "GLOB...", means="set may_change"),
    Command("check", "[COMMAND|off]", only="local", means="set check"),
    # The names that other coding agents give these.
    *(Command(name, only="local", means="new") for name in ("clear", "reset")),
    *(Command(name, only="local", means="status") for name in ("cost", "usage")),
    *(Command(name, only="local", means="set approve") for name in ("permissions", "approvals")),
    Command("config", only="local", means="set"),
    Command("rewind", only="local", means="undo"),
    Command("continue", only="local", means="resume"),
    Command("mention", only="local", means="attach"),
)
_FOR_ANYONE = ("audit", "model", "timezone", "may_change")
SETTABLE: dict[Where, tuple[str, ...]] = {
    "local": ("max_cost", "max_steps", "max_time", "max_tokens", "approve", "check", *_FOR_ANYONE),
    "chat": _FOR_ANYONE,
}
# In a group, Telegram adds the bot's name.
_TYPED = re.compile(r"/([a-z][a-z-]*)(?:@\w+)?(?:\s+(.*))?", re.DOTALL)


class Typed(NamedTuple):
    name: str
    rest: str
    command: Command | None
    """None if the place has none of this name."""


@cache
def table(where: Where) -> dict[str, Command]:
    added = [command for module in plugins.modules("slash") for command in module.commands]
    return {command.name: command for command in (*_OURS, *added) if command.only in (None, where)}


def offered(where: Where, language: str = "en") -> dict[str, tuple[str, str]]:
    """Each command's arguments and purpose, without its other spellings."""
    return {
        name: (command.arguments, say(f"slash.{name}", language))
        for name, command in table(where).items()
        if command.arguments or not command.means
    }


def parse(text: str, where: Where) -> Typed | None:
    """None for a message that is no command."""
    if not (found := _TYPED.fullmatch(text.strip())):
        return None
    command, rest = table(where).get(found[1]), found[2] or ""
    if command and command.means:
        return parse(f"/{command.means} {rest}", where)
    return Typed(found[1], rest, command)


def nearest(name: str, where: Where) -> str:
    """The command that this may be a slip for, or nothing."""
    return "".join(difflib.get_close_matches(name, table(where), n=1, cutoff=0.7))


def unknown(name: str, where: Where) -> Coded:
    if near := nearest(name, where):
        return coded("slash.unknown.near", name=name, near=near)
    return coded("slash.unknown", name=name, names=", ".join(f"/{each}" for each in offered(where)))


def setting(rest: str, where: Where) -> tuple[str, str]:
    """The name and value of /set, also written `--max-cost=2`. The value may be empty."""
    name, *value = re.split(r"[\s=]+", rest, maxsplit=1)
    if (name := name.lstrip("-").replace("-", "_")) not in SETTABLE[where]:
        raise UsageError(coded("slash.bad_setting", names=", ".join(SETTABLE[where])))
    return name, "".join(value)


def fork_point(rest: str) -> tuple[int | None, str]:
    """The event and the message of /fork."""
    found = re.match(r"@([0-9]{1,9})(?![0-9])\s*", rest)
    return (int(found[1]), rest[found.end() :]) if found else (None, rest)


def doubt_number(rest: str) -> int:
    if not rest.isdecimal() or len(rest) > 4:
        raise UsageError(coded("slash.bad_doubt"))
    return int(rest)


def words(rest: str) -> list[str]:
    try:
        return shlex.split(rest)
    except ValueError as error:
        raise UsageError(coded("slash.bad_quotes", cause=error)) from None
