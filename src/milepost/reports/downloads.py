"""The files that an HTML export carries within it, as they are after the filter for what leaves."""

from __future__ import annotations

from milepost.engine.changes import net_changes
from milepost.engine.state import RunState
from milepost.messages import Coded, coded
from milepost.reports.leaving.whole import WholeRun, named
from milepost.store.trees import Entry, list_tree

_LARGEST_MB, _MOST_MB, _MOST_FILES = 20, 50, 200


class Downloads:
    """What the run made has the first claim on the room. The rest are inputs that were let in."""

    def __init__(self, whole: WholeRun) -> None:
        state = RunState.of(whole.log)
        self.changes = net_changes(whole.blobs, state)
        self.held: dict[str, Entry] = {}
        self._beyond: set[str] = set()
        made = {change.path for change in self.changes}
        entries = list_tree(whole.blobs, state.tree) if state.tree else {}
        room = _MOST_MB << 20
        for path, entry in sorted(entries.items(), key=lambda each: each[0] not in made):
            if entry.kind != "file" or not entry.stored:
                continue
            if entry.size > min(room, _LARGEST_MB << 20) or len(self.held) == _MOST_FILES:
                self._beyond.add(path)
            else:
                self.held[path] = entry
                room -= entry.size

    def sentences(self) -> list[Coded]:
        limits = {"each": _LARGEST_MB, "all": _MOST_MB, "files": _MOST_FILES}
        return [coded("bundle.beyond_page", names=named(self._beyond), **limits)] if self._beyond else []
