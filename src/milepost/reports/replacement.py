"""Which results no longer stand, because the files that they speak of have changed since."""

from __future__ import annotations

from collections.abc import Iterable

from milepost.events import Event, RunStopped, SnapshotTaken
from milepost.proof import file_roles
from milepost.store.base import Blobs
from milepost.store.trees import changes


def changed_since(blobs: Blobs, stop: RunStopped, then: str | None, now: str | None) -> set[str]:
    """Those of a result's files that differ between its own snapshot and a later one.

    A stop lists what earlier turns made too. So an answer to a question about a report goes with that report.
    """
    if stop.status != "done" or not then or not now or then == now:
        return set()
    read = {figure.file for figure in stop.proof.figures}

    def is_means(path: str) -> bool:
        """Where the result is figures, a program is only how they were got."""
        is_aside = file_roles.is_by_product(path) or file_roles.is_glance(path)
        return is_aside or bool(read and file_roles.is_source(path))

    return (read | {path for path in stop.files if not is_means(path)}) & _rewritten(blobs, then, now)


def replaced_in(blobs: Blobs, log: Iterable[Event]) -> dict[int, set[str]]:
    """By the number of its stop, the files that have changed under each result that has any."""
    tree, stops = None, []
    for event in log:
        if isinstance(event, SnapshotTaken):
            tree = event.tree
        elif isinstance(event, RunStopped):
            stops.append((event, tree))
    return {stop.seq: paths for stop, then in stops if (paths := changed_since(blobs, stop, then, tree))}


def _rewritten(blobs: Blobs, then: str, now: str) -> set[str]:
    """A change of mode alone leaves what a file says as it was."""
    return {
        change.path
        for change in changes(blobs, then, now)
        if change.old and not (change.new and change.new._replace(mode=change.old.mode) == change.old)
    }
