"""Deleting runs with all that came from them, and finding what else holds a copy."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Literal

from milepost.engine import housekeeping
from milepost.engine.core import Engine
from milepost.errors import MilepostError
from milepost.events import (
    Event,
    InputAnswered,
    Json,
    RunStarted,
    ThreadStarted,
    ToolFinished,
    ToolStarted,
    UserMessage,
    Value,
)
from milepost.memory import Entry, Memory, Skills
from milepost.memory.entries import TURN
from milepost.memory.standing import as_listed
from milepost.recipes import last_run
from milepost.recipes.shelf import Shelf
from milepost.reports.leaving import departure
from milepost.reports.leaving.withholding import source_run, unwrapped
from milepost.runs import outbox, typed
from milepost.runs.accounts import Accounts
from milepost.store.base import RunBusy, UnknownRun
from milepost.store.sql import busy
from milepost.text import brief

_SHORTEST_QUOTE = 8
_KEYED_BY_RUN = ("served", "chat-run")


class Copy(Value):
    kind: Literal["fork", "run", "skill", "recipe"]
    """A `run` recalled or quoted something of it, or was made from it."""
    id: str
    title: str


class Traces(Value):
    notes: list[str]
    """The facts and procedures that go with the run."""
    copies: list[Copy]
    """These stay unless they are deleted too."""


class Eraser:
    def __init__(self, engine: Engine, owner: str) -> None:
        self._engine, self._store, self._owner = engine, engine.store, owner
        self._memory = Memory(owner, None, engine.settings)
        self._skills, self._shelf = Skills(owner, None, engine.settings), Shelf(owner)

    def traces(self, run: str) -> Traces:
        notes = [entry.text for entry in self._memory.from_runs({run}) if entry.layer != "archive"]
        found: dict[str, Literal["fork", "run"]] = {run: "run"}
        latest = {run}
        while latest:
            holders = {name: kind for name, kind in self._holders(latest) if name not in found}
            found |= holders
            latest = set(holders)
        copies = [
            Copy(kind=kind, id=name, title=brief(self._store.summary(name).goal, 200))
            for name, kind in found.items()
            if name != run
        ]
        copies += [Copy(kind="skill", id=name, title=name) for name in self._skills.distilled_from(found)]
        copies += [
            Copy(kind="recipe", id=name, title=name)
            for name, recipe in self._shelf.list().items()
            if any(each.manifest.run in found for each in (recipe, *self._shelf.versions(name).values()))
        ]
        return Traces(notes=notes, copies=copies)

    def delete(self, run: str, copies: Sequence[Copy] = ()) -> None:
        """The runs go last, so that a delete which is cut short can be done again."""
        runs = [*(copy.id for copy in copies if copy.kind in ("fork", "run")), run]
        summaries = [self._store.summary(name) for name in runs]
        for summary in summaries:
            if summary.status == "running":
                raise busy(summary.id)
        blobs, notes = self._engine.blobs, self._notes(runs)
        named = housekeeping.blobs_of(blobs, (e for name in runs for e in self._log(name)))
        in_transit = self._in_transit(runs)
        if not self._owner:
            typed.forget(runs, [text for name in runs for event in self._log(name) for text in _said(event)])
        for copy in copies:
            if copy.kind == "skill":
                self._skills.erase(copy.id)
            elif copy.kind == "recipe":
                self._shelf.remove(copy.id)
                last_run.forget(self._store, self._owner, copy.id)
        self._memory.erase(runs)
        for name in runs:
            housekeeping.delete(self._engine, name)
            self._drop_records(name)
        self._unlist(notes.values())
        self._exchange()
        ended = max(datetime.fromisoformat(summary.updated).timestamp() for summary in summaries)
        housekeeping.collect_after(self._engine, named, ended)
        housekeeping.discard(self._engine, in_transit)
        departure.forget_all()
        self._store.scrub()

    def retract(self, entry: Entry) -> None:
        """After an entry was forgotten or corrected: a follow-up to an older run must not read it either."""
        if entry.layer != "archive":
            self._unlist([entry.text])
        self._exchange()
        self._store.scrub()

    def _in_transit(self, runs: Collection[str]) -> set[str]:
        """The blobs that carried messages' files in or out. No snapshot has them, and they may be quite new."""
        read = [event.parcel for run in runs for event in self._log(run) if isinstance(event, UserMessage)]
        unread = [
            each["files"]["blob"] for run in runs for _, each in self._store.letters(run) if "files" in each
        ]
        unsent = [each.message for each in outbox.undelivered(self._store) if each.message.run in runs]
        return {*filter(None, read), *unread, *(blob for each in unsent for blob in each.files.values())}

    def _log(self, run: str) -> Iterator[Event]:
        """As far as it can be read, since a damaged run must be deletable too."""
        with suppress(MilepostError):
            yield from self._store.events(run)

    def _notes(self, runs: Collection[str]) -> dict[str, str]:
        """What the runs had remembered, by id. Their logs also know what has been forgotten since."""
        notes = {}
        for run in runs:
            asked: dict[str, Json] = {}
            for event in self._log(run):
                if isinstance(event, ToolStarted) and (call := unwrapped(event))[0] == "remember":
                    asked[event.call] = call[1]
                elif isinstance(event, ToolFinished) and event.call in asked and event.outcome == "ok":
                    name = event.output.removeprefix("Remembered as ").partition(".")[0]
                    notes[name] = str(asked[event.call].get("text", "")).strip()
        stored = self._memory.list(everywhere=True)
        others = {entry.id for entry in stored if entry.run not in runs}
        own = {entry.id: entry.text for entry in stored if entry.run in runs}
        return {name: text for name, text in notes.items() if text and name not in others} | own

    def _holders(self, runs: set[str]) -> Iterator[tuple[str, Literal["fork", "run"]]]:
        notes = self._notes(runs)
        quotes = [_stored(text) for text in notes.values() if len(text) >= _SHORTEST_QUOTE]
        for run, events in self._holding([*runs, *notes, *quotes]).items():
            start = events[0] if isinstance(events[0], RunStarted) else None
            if start and start.forked_from in runs:
                yield run, "fork"
            elif start and source_run(start) in runs:
                yield run, "run"
            else:
                recalled = {name.partition(TURN)[0] for event in events for name in _recalled(event)}
                # A line in the opening prompt is simply erased, except from a run that is going.
                going = self._store.summary(run).status == "running"
                said = [e for e in events if going or not isinstance(e, RunStarted | ThreadStarted)]
                quoted = any(quote in e.model_dump_json() for e in said for quote in quotes)
                if quoted or recalled & (runs | notes.keys()):
                    yield run, "run"

    def _holding(self, pieces: list[str]) -> dict[str, list[Event]]:
        found: defaultdict[str, list[Event]] = defaultdict(list)
        for event in self._store.holding(pieces):
            found[event.run].append(event)
        return {run: events for run, events in found.items() if self._store.summary(run).owner == self._owner}

    def _unlist(self, texts: Collection[str]) -> None:
        """Take notes out of the prompts that later runs started with."""
        lines = [f"- {layer}: {as_listed(text)}" for text in texts for layer in ("fact", "procedure")]

        def without(text: str) -> str:
            return "\n".join(line for line in text.split("\n") if line not in lines)

        for run, events in self._holding([_stored(line) for line in lines]).items():
            changed = [
                event.model_copy(update={field: without(getattr(event, field)) for field in fields})
                for event in events
                if (fields := {"context", "system", "prompt"} & type(event).model_fields.keys())
            ]
            with suppress(RunBusy, UnknownRun):
                self._store.rewrite(run, changed)

    def _drop_records(self, run: str) -> None:
        accounts = Accounts(self._store)
        for share in accounts.shares(run):
            accounts.revoke(share)
        last_run.forget_run(self._store, run)
        waiting = self._store.records(outbox.WAITING).items()
        unsent = [
            (outbox.WAITING, key)
            for key, each in waiting
            if run in (each["message"].get("run"), each["message"].get("progress_of"))
        ]
        for kind, key in [*unsent, *((kind, run) for kind in _KEYED_BY_RUN)]:
            self._store.update_record(kind, key, lambda old: None)

    def _exchange(self) -> None:
        if self._engine.settings.fleet.has_database:
            from milepost.runs.fleet.memory_exchange import share, shared_blobs

            # These were stored when they were last exchanged, which can be long after their run.
            before = shared_blobs(self._engine, self._owner)
            share(self._engine, self._owner)
            housekeeping.discard(self._engine, before - shared_blobs(self._engine, self._owner))


def _said(event: Event) -> list[str]:
    if isinstance(event, RunStarted):
        return [event.goal]
    return [event.text] if isinstance(event, UserMessage | InputAnswered) else []


def _recalled(event: Event) -> list[str]:
    names = event.data.get("entries") if isinstance(event, ToolFinished) else None
    return [str(name) for name in names] if isinstance(names, list) else []


def _stored(text: str) -> str:
    """The start of a text, as it stands in an event's JSON."""
    return json.dumps(text.strip().partition("\n")[0][:100], ensure_ascii=False)[1:-1]
