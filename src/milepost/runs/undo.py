"""Takes back what a run did to its workspace, and brings it back again."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from milepost.disk import disk_errors, write_whole
from milepost.engine.changes import spans_since
from milepost.engine.core import Engine
from milepost.errors import UsageError
from milepost.events import SnapshotTaken
from milepost.messages import coded
from milepost.store.merging import plan_merges
from milepost.store.reverting import UndoReport
from milepost.store.snapshots import Snapshots
from milepost.store.trees import changes
from milepost.store.undo_journal import Intent


class Undone(NamedTuple):
    spans: list[tuple[str, str]]
    untouched: list[str]
    """Paths that it kept or found as before the run, and so are not the undo's to bring back."""


def undo(
    engine: Engine, run: str, *, force: bool = False, turn: tuple[int, int | None] = (1, None)
) -> tuple[UndoReport, list[str]]:
    """Put the workspace back as it was, except where someone else has changed it since.

    Also returns the paths left because their change may have been the user's; `force` undoes those too.
    `turn` is the first and last event of the part to take back.
    """
    writer = engine.store.claim(run)
    try:
        engine.undos.finish(run, writer)
        state = engine.state(run)
        folder, unseen, started = engine.ready_workspace(state), state.unseen, state.started
        in_place = bool(started.workspace)
        snapshots = Snapshots(engine.blobs, folder, withheld=started.sealed, in_place=in_place)
        if unseen and (now := snapshots.take()) != state.tree:
            state.apply(writer.append(SnapshotTaken(tree=now, uncertain=in_place)))
        last = engine.state(run, turn[1]) if turn[1] else state
        wanted = spans_since(engine.state(run, turn[0]), last, foreign=True)
        spared = set() if force else state.uncertain & wanted.keys()
        spans = [span for at, span in wanted.items() if at not in spared and span[0] != span[1]]
        doubtful = {
            change.path
            for at in spared
            for change in changes(engine.blobs, *state.spans[at])
            if _is_worth_naming(change.path, certain=at in state.foreign)
        }
        earlier, aside = _undone(engine, run), str(engine.folders.of(run) / "taken-away")
        _remember(engine, run, [*earlier, Undone(spans, [])])
        intent = Intent(str(folder), list(spans), unseen, started.sealed, in_place, force, aside)
        intent.merges = plan_merges(engine.blobs, folder, spans)
        report = engine.undos.carry_out(run, writer, intent)
        touched = {*report.restored, *report.removed}
        around = {str(parent) for path in touched for parent in Path(path).parents}
        untouched = sorted({*report.already, *report.kept} - touched - around)
        _remember(engine, run, earlier + [Undone(spans, untouched)] * bool(touched))
        return report, sorted(doubtful)
    finally:
        writer.release()


def redo(engine: Engine, run: str) -> UndoReport:
    """Bring back what the run's last undo took away, except where the folder has changed since."""
    writer = engine.store.claim(run)
    try:
        engine.undos.finish(run, writer)
        state, undone = engine.state(run), _undone(engine, run)
        if not undone:
            raise UsageError(coded("run.nothing_undone", run=run))
        last = undone.pop()
        spans = [(after, before) for before, after in reversed(last.spans)]
        started, aside = state.started, str(engine.folders.of(run) / "taken-away")
        folder, in_place = str(engine.ready_workspace(state)), bool(started.workspace)
        intent = Intent(
            folder, spans, state.unseen, started.sealed, in_place, True, aside, spared=last.untouched
        )
        intent.merges = plan_merges(engine.blobs, Path(folder), spans)
        report = engine.undos.carry_out(run, writer, intent)
        # Where something was in the way, the user may clear it and ask once more.
        if not (report.kept or report.built_on) or (undone and not (report.restored or report.removed)):
            _remember(engine, run, undone)
        return report
    finally:
        writer.release()


def is_undone(engine: Engine, run: str, turn: tuple[int, int | None]) -> bool:
    if not (taken := {span for each in _undone(engine, run) for span in each.spans}):
        return False
    return not taken.isdisjoint(spans_since(engine.state(run, turn[0]), engine.state(run, turn[1])).values())


def _is_worth_naming(path: str, *, certain: bool) -> bool:
    """Of a repository only the refs are, and not when they are plainly the user's."""
    _, git, inner = f"/{path}/".partition("/.git/")
    return not git or (not certain and inner.startswith(("refs/", "HEAD/")))


def _record(engine: Engine, run: str) -> Path:
    return engine.folders.of(run) / "undone.json"


def _undone(engine: Engine, run: str) -> list[Undone]:
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
        undos = json.loads(_record(engine, run).read_bytes())["undos"]
        return [Undone([(before, after) for before, after in spans], paths) for spans, paths in undos]
    return []


def _remember(engine: Engine, run: str, undos: list[Undone]) -> None:
    with disk_errors(f"note an undo in {engine.folders.of(run)}"):
        write_whole(_record(engine, run), json.dumps({"v": 1, "undos": undos}).encode())
