"""Launches runs, and remembers which ones this server owes a resume."""

from __future__ import annotations

import asyncio
import logging

from milepost.engine.core import Engine
from milepost.errors import MilepostError
from milepost.events import Delta, Event, Json, RunResumed, RunStopped
from milepost.launch import Launcher
from milepost.store.base import UnknownRun

_RECORD = "served"


class Driver:
    def __init__(self, engine: Engine, launcher: Launcher) -> None:
        self._engine, self._store, self._launcher = engine, engine.store, launcher
        self._closing = False
        launcher.subscribe(self._heard)

    async def launch(self, run: str, changes: Json | None = None) -> None:
        # A run that is already going may be the command line's, which is not ours to resume.
        if (await asyncio.to_thread(self._store.summary, run)).status != "running":
            await asyncio.to_thread(self._note, run, {"v": 1})
        await self._launcher.launch(run, changes)

    async def resume_unfinished(self) -> None:
        for run, note in self._store.records(_RECORD).items():
            try:
                if self._store.summary(run).status == "running":
                    continue
                if self._was_cut_short(run, note):
                    await self.launch(run)
                else:
                    self._note(run, None)
            except UnknownRun:
                self._note(run, None)
            except MilepostError as error:
                logging.getLogger("milepost").warning("Run %s was not resumed: %s", run, error)

    async def close(self) -> None:
        self._closing = True
        await self._launcher.close()

    def _was_cut_short(self, run: str, note: Json) -> bool:
        letters = {letter["kind"] for _, letter in self._store.letters(run)}
        stopped = self._engine.state(run).stopped
        if "stop" in letters:
            return False
        return stopped is None or stopped.seq == note.get("shut_down_at") or bool(letters)

    def _heard(self, event: Event | Delta) -> None:
        if isinstance(event, RunResumed):
            self._note(event.run, {"v": 1})
        elif isinstance(event, RunStopped):
            ours = self._closing and event.reason == "Interrupted."
            self._note(event.run, {"v": 1, "shut_down_at": event.seq} if ours else None)

    def _note(self, run: str, note: Json | None) -> None:
        self._store.update_record(_RECORD, run, lambda old: note)
