"""Copies one store into another. The source is left as it is, and a second copy adds only what is missing."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from milepost.events import Json
from milepost.store.base import Blobs, Damaged, RunBusy, Store, UnknownRun
from milepost.store.sql import SqlStore

_ALL = 2**62


@dataclass
class Moved:
    runs: int = 0
    blobs: int = 0
    records: int = 0
    left: dict[str, str] = field(default_factory=dict)
    """Runs that were not copied, and why."""


def move(source: SqlStore, source_blobs: Blobs, target: Store, target_blobs: Blobs) -> Moved:
    moved = Moved()
    # Blobs go first, so that no copied log ever names a missing file.
    summaries = source.runs(limit=_ALL)
    for blob in source_blobs.listing():
        if not target_blobs.has(blob.digest):
            # A damaged one is missed in the copy wherever it was missed in the source.
            with suppress(Damaged), source_blobs.open(blob.digest) as file:
                moved.blobs += target_blobs.put_file(file) == blob.digest
    for summary in reversed(summaries):
        if summary.status == "running" or source.summary(summary.id) != summary:
            moved.left[summary.id] = "it is running. Let it stop, then migrate again"
        elif (copied := _length(target, summary.id)) is None:
            _copy_run(source, target, summary.id, claimed=summary.status != "queued")
            moved.runs += 1
        elif copied < summary.last_seq:
            moved.left[summary.id] = (
                "it has gone on here since it was copied. Delete the copy, then migrate again"
            )
    for kind in source.record_kinds():
        for key, record in source.records(kind).items():
            moved.records += target.record(kind, key) is None
            target.update_record(kind, key, partial(_unless_there, record))
    return moved


def _length(store: Store, run: str) -> int | None:
    with suppress(UnknownRun):
        return store.summary(run).last_seq
    return None


def _copy_run(source: Store, target: Store, run: str, *, claimed: bool) -> None:
    events = list(source.events(run))
    target.create(run, events)
    logged = {getattr(event, "letter", None) for event in events}
    for letter, content in source.letters(run):
        if letter not in logged:
            target.post(run, content)
    if claimed:
        # Or a run whose driver died would be shown as queued.
        with suppress(RunBusy):
            target.claim(run).release()


def _unless_there(record: Json, there: Json | None) -> Json:
    return record if there is None else there
