"""Who wrote a message and where, and what is remembered of them there."""

from __future__ import annotations

import hashlib
import re
import time
from dataclasses import replace

from milepost.errors import UsageError
from milepost.events import Json
from milepost.interfaces.chat import admission
from milepost.interfaces.chat.channels.base import Channel, Incoming
from milepost.interfaces.chat.waiting_files import WaitingFiles
from milepost.interfaces.chat.wording import say
from milepost.runs.service import Runs

RUNS = "chat-run"
"""For each run: how far its log has been read and, if it came from a chat, whose it is and where."""
THREADS = "chat-thread"
BUTTON = re.compile(r"(yes|keep|no|answer|more|fix):([0-9a-f]{12}):([0-9]{1,9})")
_TAKEN_KEPT = 50
_WHERE = ("place", "group", "threaded")


class Sender:
    """`person` holds the options that they chose. `here` holds the current `run` and a pressed button's `focus`.

    In a private chat the two are one record. A group's thread has its own, which all its members share.
    """

    def __init__(self, runs: Runs, channel: Channel, message: Incoming) -> None:
        self._store, self.channel, self.who = runs.records, channel, admission.address(message)
        if not (person := admission.paired(self._store, self.who)):
            raise UsageError(say(channel.settings.language, "unpaired"))
        self.person, self.message = person, self._placed(message)
        message, self._record = self.message, (admission.PEOPLE, self.who)
        apart = ""
        if message.group or message.threaded:
            apart = f" {message.place}"
            shared = message.group and message.threaded
            self._record = (
                THREADS,
                f"{channel.name}:{message.place}" + ("" if shared else f" {message.sender}"),
            )
        self.here = self._store.record(*self._record) or {}
        self.language: str = person.get("language") or person.get("speaks") or channel.settings.language
        self.new_run = digest(admission.key_of(message))
        """It follows from the message, so that one which comes again makes no second run."""
        self.waiting_files = WaitingFiles(
            runs.home / "chat" / digest(f"{self.who} {person['owner']}{apart}"), self.language
        )

    def _placed(self, message: Incoming) -> Incoming:
        """A press is answered where its run talks, which most platforms do not say."""
        found = BUTTON.fullmatch(message.button)
        run = (self._store.record(RUNS, found[2]) if found else None) or {}
        theirs = run.get("person") == self.who
        if not theirs and not (run.get("group") and run["person"].startswith(f"{message.channel}:")):
            return message
        where: Json = {name: run[name] for name in _WHERE if name in run}
        return replace(message, **where)

    @property
    def quotes_something_new(self) -> bool:
        return self.message.quotes not in ("", self.message.id, *self.here.get("taken", ()))

    def note_taken(self) -> None:
        if self.message.threaded:
            ids = [*self.here.get("taken", ()), self.message.id, self.message.quotes]
            kept = list(dict.fromkeys(filter(None, ids)))
            self.remember(taken=kept[:2] + kept[2:][-_TAKEN_KEPT:])

    def owns(self, run: str) -> bool:
        return (self._store.record(RUNS, run) or {}).get("person") == self.who

    def claim_new_run(self) -> None:
        where = {name: getattr(self.message, name) for name in _WHERE}
        record = {"v": 1, "person": self.who, "language": self.language, **where}
        self._store.update_record(RUNS, self.new_run, lambda old: old or record)

    def remember(self, **fields: object) -> None:
        if self._record[0] != THREADS:
            return self.choose(**fields)
        changes: Json = {"v": 1, "time": time.time(), **fields}
        self._store.update_record(*self._record, lambda old: (old or {}) | changes)

    def choose(self, **options: object) -> None:
        changes: Json = dict(options)
        self._store.update_record(admission.PEOPLE, self.who, lambda old: old and old | changes)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
