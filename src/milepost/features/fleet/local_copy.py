"""The files of a fleet's run on the machine of the person who follows it."""

from __future__ import annotations

import json
from contextlib import suppress

from milepost.disk import numbered
from milepost.engine.core import Engine
from milepost.engine.state import RunState
from milepost.events import SnapshotTaken
from milepost.features.fleet.idle_log import append
from milepost.store.base import RunBusy
from milepost.store.placing import restore
from milepost.store.snapshots import Snapshots
from milepost.store.trees import changes


class LocalCopy:
    def __init__(self, engine: Engine, state: RunState) -> None:
        self._engine, self._run = engine, state.id
        self.folder = engine.folders.workspace(state.started)
        self._marker = engine.folders.of(state.id) / "fetched.json"

    def send_edits(self, state: RunState) -> None:
        """Log what the person has changed here since the stop, as a resume on one machine would."""
        if not self.folder.is_dir():
            return
        now, marker = self._take(), self._read_marker()
        if now == state.tree:
            self._mark(now, now)
        elif marker.get("run") == state.tree and marker.get("here") != now:
            changed = tuple(change.path for change in changes(self._engine.blobs, state.tree, now)[:100])
            with suppress(RunBusy):
                append(self._engine.store, self._run, SnapshotTaken(tree=now, changed=changed, outside=True))
                self._mark(now, now)

    def fetch(self, tree: str) -> str:
        """Make the folder equal to the tree. Returns a note if edits had to be set aside for that."""
        note = ""
        if self.folder.is_dir() and not self._is_known(self._take()):
            aside = next(
                path for name in numbered("edited") if not (path := self.folder.with_name(name)).exists()
            )
            self.folder.rename(aside)
            note = f"The run did not see your latest edits. They are kept in {aside}."
        restore(self._engine.blobs, tree, self.folder)
        self._mark(tree, self._take())
        return note

    def refresh(self, tree: str) -> None:
        """Fetch only if the run's files have changed, so that edits made here since the last time stay."""
        if self._read_marker().get("run") != tree:
            self.fetch(tree)

    def _is_known(self, tree: str) -> bool:
        return tree == self._read_marker().get("here") or any(
            isinstance(event, SnapshotTaken) and event.tree == tree
            for event in self._engine.store.events(self._run)
        )

    def _take(self) -> str:
        return Snapshots(self._engine.blobs, self.folder).take()

    def _read_marker(self) -> dict[str, str]:
        try:
            return dict(json.loads(self._marker.read_text()))
        except (OSError, ValueError, TypeError):
            return {}

    def _mark(self, run_tree: str, local_tree: str) -> None:
        self._marker.write_text(json.dumps({"v": 1, "run": run_tree, "here": local_tree}))
