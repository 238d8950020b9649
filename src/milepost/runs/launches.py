"""Stored notes of launched runs. They outlast the process, for a restart and for other machines."""

from __future__ import annotations

from milepost.engine.core import Engine
from milepost.events import CANCELLED, Delta, Event, Json, RunResumed, RunStopped

_KIND = "served"


class Launches:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._store = engine, engine.store
        self.shutting_down = False

    def add(self, run: str) -> None:
        # A run that is already going may be the command line's, which is not ours to resume.
        if (summary := self._store.summary(run)).status != "running":
            self._note(run, {"v": 1, "launched_at": summary.last_seq})

    def remove(self, run: str) -> None:
        self._note(run, None)

    def launched_at(self, run: str) -> int | None:
        return (self._store.record(_KIND, run) or {}).get("launched_at")

    def hear(self, event: Event | Delta) -> None:
        if isinstance(event, RunResumed):
            self._note(event.run, {"v": 1})
        elif isinstance(event, RunStopped):
            ours = self.shutting_down and event.code == CANCELLED
            self._note(event.run, {"v": 1, "shut_down_at": event.seq} if ours else None)

    def all(self) -> list[str]:
        return list(self._store.records(_KIND))

    def is_owed_a_resume(self, run: str) -> bool:
        """Whether a kill or a shut-down cut the run short. A note that is no longer needed is removed."""
        if self._engine.exists(run):
            if self._store.summary(run).status == "running":
                return False
            note, stopped = self._store.record(_KIND, run) or {}, self._engine.state(run).stopped
            letters = {letter["kind"] for _, letter in self._store.letters(run)}
            unfinished = stopped is None or stopped.seq <= note.get("launched_at", 0)
            shut_down = stopped and stopped.seq == note.get("shut_down_at")
            if "stop" not in letters and (unfinished or shut_down or letters):
                return True
        self.remove(run)
        return False

    def _note(self, run: str, note: Json | None) -> None:
        self._store.update_record(_KIND, run, lambda old: note)
