"""Forks a run at one of its events."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from milepost.engine.core import Engine, new_id
from milepost.errors import UsageError
from milepost.events import (
    CheckRan,
    Event,
    ModelReplied,
    RunStarted,
    RunStopped,
    SnapshotTaken,
    ToolFinished,
    Usage,
)
from milepost.messages import coded
from milepost.store.placing import restore


def fork(
    engine: Engine,
    run: str,
    at: int,
    *,
    message: str | None = None,
    workspace: str | Path | None = None,
    files: Sequence[str | Path] = (),
    new: str | None = None,
) -> str:
    """A new run with the conversation and files as they were after event `at`. Its bill starts at zero.

    Given the id of a `new` run that exists, this does nothing, so a caller can safely try again.
    """
    if new and engine.exists(new):
        return new
    last = engine.store.summary(run).last_seq
    if not 1 <= at <= last:
        raise UsageError(coded("run.no_event", run=run, last=last))
    # The second event is the first snapshot, without which there would be no files.
    at = _with_result(engine, run, max(at, 2))
    state, new = engine.state(run, upto=at), new or new_id()
    in_place = None if workspace is None else engine.folders.claim(workspace)
    if in_place and any(in_place.iterdir()):
        raise UsageError(coded("run.fork_folder", in_place=in_place))
    started = state.started.model_copy(
        update={"workspace": str(in_place) if in_place else None, "schedule": None}
        | {"forked_from": run, "forked_at": at}
    )
    letter = engine.inbox.letter(started, message or "", files) if message is not None or files else None
    with engine.folders.new(new, in_place) as folder:
        restore(engine.blobs, state.tree or "", folder)
        if (packages := engine.folders.of(run) / "sandbox" / "private").is_dir():
            shutil.copytree(
                packages, engine.folders.of(new) / "sandbox" / "private", symlinks=True, copy_function=_copy
            )
        engine.store.create(new, list(_copied_events(engine, started, at)))
    if letter:
        engine.store.post(new, letter)
    return new


def _with_result(engine: Engine, run: str, at: int) -> int:
    """A step's snapshot is logged just before its result, and the two belong together."""
    match list(engine.store.events(run, after=at - 1, upto=at + 1)):
        case [SnapshotTaken(outside=False, uncertain=False), ToolFinished() | CheckRan()]:
            return at + 1
    return at


def _copied_events(engine: Engine, started: RunStarted, at: int) -> Iterator[Event]:
    yield started
    for event in engine.store.events(started.run, after=1, upto=at):
        paid = isinstance(event, ModelReplied | RunStopped)
        yield event.model_copy(update={"usage": Usage()}) if paid else event


def _copy(source: str, target: str) -> None:
    """Sockets and pipes of a live sandbox are left behind."""
    if Path(source).is_file():
        shutil.copy2(source, target, follow_symlinks=False)
