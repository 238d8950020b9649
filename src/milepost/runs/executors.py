"""Where a run is advanced. A feature's machines.py may offer another executor, as the fleet's does."""

from __future__ import annotations

import asyncio
import logging
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from milepost.config.load import merge
from milepost.engine.core import Engine
from milepost.engine.run import Listener, Person
from milepost.engine.state import RunState
from milepost.errors import MilepostError
from milepost.events import Json
from milepost.store.base import RunBusy, Store


class Executor(Protocol):
    def launch(self, run: str, changes: Json) -> None:
        """See that the run is advanced in the background. Safe from any thread."""

    async def attend(self, run: str, changes: Json, listener: Listener, person: Person | None) -> None:
        """See that the run is advanced, and wait until it stops. Cancelling this stops it."""

    def launched_at(self, run: str) -> int | None:
        """The length of the run's log at its last launch, unless that is known to be over."""

    def withdraw(self, run: str) -> bool:
        """Stop a run that nothing drives yet. False if that is left to its driver."""

    def workspace(self, run: str) -> Path:
        """A folder on this machine with the run's latest files."""

    def publish(self, schedule: str) -> None:
        """Take note that a stored schedule has changed."""

    async def close(self) -> None: ...


def has_news(store: Store, state: RunState) -> bool:
    """Whether a stopped run was told something just as it stopped, and so is owed another round."""
    status = state.stopped and state.stopped.status
    answered = status == "waiting" and not state.pending
    unheard = status == "done" and bool(state.unheard)
    unread = any(letter["kind"] != "stop" for _, letter in store.letters(state.id))
    return status != "interrupted" and (answered or unheard or unread)


class LocalExecutor:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._patience = engine, 0.0
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._wanted: dict[str, Json] = {}
        self._launched: dict[str, int] = {}

    def serve(self, listener: Listener, patience: float) -> None:
        """What is launched from now on runs on the calling event loop."""
        self._loop, self._listener, self._patience = asyncio.get_running_loop(), listener, patience

    def launch(self, run: str, changes: Json) -> None:
        seq = self._launched[run] = self._engine.store.summary(run).last_seq
        self._loop.call_soon_threadsafe(self._begin, run, changes, seq)

    async def attend(self, run: str, changes: Json, listener: Listener, person: Person | None) -> None:
        await self._engine.advance(
            run, listener=listener, person=person, changes=changes, patience=self._patience
        )

    def launched_at(self, run: str) -> int | None:
        return self._launched.get(run)

    def withdraw(self, run: str) -> bool:
        return False

    def workspace(self, run: str) -> Path:
        return self._engine.ready_workspace(self._engine.glance(run))

    def publish(self, schedule: str) -> None:
        """The clock reads the stored schedules themselves."""

    async def close(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    def _begin(self, run: str, changes: Json, seq: int) -> None:
        self._wanted[run], self._launched[run] = merge(self._wanted.get(run, {}), changes), seq
        if run not in self._tasks:
            self._tasks[run] = asyncio.create_task(self._advance(run))

    async def _advance(self, run: str) -> None:
        engine = self._engine
        try:
            with suppress(RunBusy):  # Whoever drives it reads the inbox.
                await self.attend(run, self._wanted.pop(run), self._listener, None)
                while run in self._wanted and has_news(engine.store, engine.glance(run)):
                    await self.attend(run, self._wanted.pop(run), self._listener, None)
        except Exception as error:
            expected = isinstance(error, MilepostError)
            logging.getLogger("milepost").warning("Run %s: %s", run, error, exc_info=not expected)
        finally:
            self._wanted.pop(run, None)
            del self._tasks[run], self._launched[run]
