"""Deleting runs with all that came from them, and finding what else holds a copy."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from datetime import datetime
from typing import Literal

from milepost import plugins
from milepost.engine.core import Engine
from milepost.errors import MilepostError
from milepost.events import Event, InputAnswered, RunStarted, UserMessage, Value
from milepost.reports.leaving import departure
from milepost.reports.leaving.withholding import source_run
from milepost.runs import gc, outbox, typed_history
from milepost.runs.accounts import Accounts
from milepost.store.base import Store
from milepost.store.sql import busy
from milepost.store.trees import blobs_of
from milepost.text import brief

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


class Keeper:
    """Whatever keeps something of an account's runs. A feature gives a subclass, of this name, in its erasing.py."""

    def __init__(self, engine: Engine, owner: str) -> None:
        self.store, self.owner = engine.store, owner

    def notes(self, run: str) -> Iterable[str]:
        """What goes with the run, for the person to read first."""
        return ()

    def holders(self, runs: set[str]) -> Iterable[str]:
        """Other runs that have read something of these."""
        return ()

    def copies(self, runs: Collection[str]) -> Iterable[Copy]:
        return ()

    def erasing(self, runs: Sequence[str], copies: Sequence[Copy]) -> AbstractContextManager[None]:
        """Around the deletion of the runs. What may need room on a full disk belongs after it."""
        return nullcontext()

    def logs_holding(self, pieces: list[str]) -> dict[str, list[Event]]:
        """The account's events that have one of these texts, by run."""
        found: defaultdict[str, list[Event]] = defaultdict(list)
        for event in self.store.holding(pieces):
            found[event.run].append(event)
        return {run: events for run, events in found.items() if self.store.summary(run).owner == self.owner}


class Eraser:
    def __init__(self, engine: Engine, owner: str) -> None:
        self._engine, self._store, self._owner = engine, engine.store, owner
        self._keepers: list[Keeper] = [each.Keeper(engine, owner) for each in plugins.modules("erasing")]

    def traces(self, run: str) -> Traces:
        found: dict[str, Literal["fork", "run"]] = {run: "run"}
        latest = {run}
        while latest:
            holders = {name: kind for name, kind in self._holders(latest).items() if name not in found}
            found |= holders
            latest = set(holders)
        copies = [
            Copy(kind=kind, id=name, title=brief(self._store.summary(name).goal, 200))
            for name, kind in found.items()
            if name != run
        ]
        return Traces(
            notes=[note for keeper in self._keepers for note in keeper.notes(run)],
            copies=[*copies, *(copy for keeper in self._keepers for copy in keeper.copies(found))],
        )

    def delete(self, run: str, copies: Sequence[Copy] = ()) -> None:
        """The runs go last, so that a delete which is cut short can be done again."""
        runs = [*(copy.id for copy in copies if copy.kind in ("fork", "run")), run]
        summaries = [self._store.summary(name) for name in runs]
        for summary in summaries:
            if summary.status == "running":
                raise busy(summary.id)
        named = blobs_of(self._engine.blobs, self._logs(runs))
        in_transit = self._in_transit(runs)
        if not self._owner:
            typed_history.forget(runs, [text for event in self._logs(runs) for text in _said(event)])
        with ExitStack() as kept:
            for keeper in self._keepers:
                kept.enter_context(keeper.erasing(runs, copies))
            for name in runs:
                gc.delete(self._engine, name)
                self._drop_records(name)
        self.share()
        ended = max(datetime.fromisoformat(summary.updated).timestamp() for summary in summaries)
        gc.collect_after(self._engine, named, ended)
        gc.discard(self._engine, in_transit)
        departure.forget_all()
        self._store.scrub()

    def share(self) -> None:
        """Have the other machines lose what was erased here."""
        for each in plugins.modules("machines"):
            each.share(self._engine, self._owner, erased=True)

    def _holders(self, runs: set[str]) -> dict[str, Literal["fork", "run"]]:
        found: dict[str, Literal["fork", "run"]] = {}
        for run, (start, *_) in Keeper(self._engine, self._owner).logs_holding([*runs]).items():
            if isinstance(start, RunStarted) and runs & {start.forked_from, source_run(start)}:
                found[run] = "fork" if start.forked_from in runs else "run"
        for keeper in self._keepers:
            found |= {run: found.get(run, "run") for run in keeper.holders(runs)}
        return found

    def _logs(self, runs: Collection[str]) -> Iterator[Event]:
        return (event for run in runs for event in readable_log(self._store, run))

    def _in_transit(self, runs: Collection[str]) -> set[str]:
        """The blobs that carried messages' files in or out. No snapshot has them, and they may be quite new."""
        read = [event.parcel for event in self._logs(runs) if isinstance(event, UserMessage)]
        unread = [
            each["files"]["blob"] for run in runs for _, each in self._store.letters(run) if "files" in each
        ]
        unsent = [each.message for each in outbox.undelivered(self._store) if each.message.run in runs]
        return {*filter(None, read), *unread, *(blob for each in unsent for blob in each.files.values())}

    def _drop_records(self, run: str) -> None:
        accounts = Accounts(self._store)
        for share in accounts.shares(run):
            accounts.revoke(share)
        waiting = self._store.records(outbox.WAITING).items()
        unsent = [
            (outbox.WAITING, key)
            for key, each in waiting
            if run in (each["message"].get("run"), each["message"].get("progress_of"))
        ]
        for kind, key in [*unsent, *((kind, run) for kind in _KEYED_BY_RUN)]:
            self._store.update_record(kind, key, lambda old: None)


def readable_log(store: Store, run: str) -> Iterator[Event]:
    """As far as it can be read, since a damaged run must be deletable too."""
    with suppress(MilepostError):
        yield from store.events(run)


def _said(event: Event) -> list[str]:
    if isinstance(event, RunStarted):
        return [event.goal]
    return [event.text] if isinstance(event, UserMessage | InputAnswered) else []
