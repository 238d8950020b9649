"""A run's files, read from its snapshots: the run may have been on another machine."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import lru_cache, partial
from zoneinfo import ZoneInfo

from milepost.engine.changes import net_changes, spans_since
from milepost.engine.core import Engine
from milepost.events import SnapshotTaken
from milepost.reports.diffs import file_diff
from milepost.reports.leaving.departure import Departure
from milepost.reports.previews import Previews
from milepost.store.base import Blobs
from milepost.store.merging import without
from milepost.store.trees import Change, Entry, changes, list_tree
from milepost.store.workspace import add_inputs, open_inside

__all__ = ["Change", "Contents", "Entry", "Files", "add_inputs", "open_inside"]
_STRIDE = 200


class Contents:
    """Stored files, by digest."""

    def __init__(self, blobs: Blobs, previews: Previews) -> None:
        self.open, self.read, self.diff = blobs.open, blobs.get, partial(file_diff, blobs)
        self.previews = previews


class Files(Contents):
    def __init__(self, engine: Engine) -> None:
        super().__init__(engine.blobs, Previews(engine.blobs, engine.settings.sandbox))
        self._engine = engine
        self.departure = partial(Departure, engine)
        """What an audience may have of a run. All that leaves the account is read through this."""
        self.in_tree: Callable[[str | None], dict[str, Entry]] = lru_cache(4)(
            lambda tree: list_tree(engine.blobs, tree) if tree else {}
        )

    def contents_of(self, departure: Departure) -> Contents:
        return Contents(departure.blobs, self.previews)

    def keep(self, departure: Departure, digest: str) -> str:
        """Store a file as it leaves, for a delivery that may be made much later."""
        return (
            digest if self._engine.blobs.has(digest) else self._engine.blobs.put(departure.blobs.get(digest))
        )

    def tree(self, run: str, at: int | None = None) -> str | None:
        """The last snapshot up to an event. The log is read backwards, because that is usually near."""
        last = self._engine.store.summary(run).last_seq
        for upto in range(last if at is None else min(at, last), 0, -_STRIDE):
            for event in reversed(list(self._engine.store.events(run, after=upto - _STRIDE, upto=upto))):
                if isinstance(event, SnapshotTaken):
                    return event.tree
        return None

    def listing(self, run: str, at: int | None = None) -> dict[str, Entry]:
        return self.in_tree(self.tree(run, at))

    def dates(self, run: str, at: int | None = None) -> dict[str, datetime]:
        """When each file last changed. Snapshots keep no times, so this is that of the first to hold it so."""
        found, before = dict[str, datetime](), None
        for event in self._engine.store.events(run, upto=at):
            if isinstance(event, SnapshotTaken):
                time = datetime.fromisoformat(event.time)
                found |= {change.path: time for change in changes(self._engine.blobs, before, event.tree)}
                before = event.tree
        zone = self._engine.state(run, upto=1).settings.get("timezone")
        return {path: time.astimezone(ZoneInfo(zone) if zone else None) for path, time in found.items()}

    def changed_in(self, run: str, turns: Sequence[tuple[int, int | None]]) -> list[Change]:
        """What the run changed between each pair of events."""
        state = partial(self._engine.state, run)
        spans = [span for first, last in turns for span in spans_since(state(first), state(last)).values()]
        return net_changes(self._engine.blobs, state(1), spans, without)

    def changed_by(self, run: str, seq: int | None = None) -> list[Change]:
        """What one event changed, or the whole run."""
        if seq is None:
            return net_changes(self._engine.blobs, self._engine.state(run))
        new = self.tree(run, seq)
        return changes(self._engine.blobs, self.tree(run, seq - 1), new) if new else []
