"""Makes a run on a worker look like one in this process: its events, its questions and its files."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import aclosing, contextmanager, suppress

from milepost.engine.core import Engine
from milepost.engine.run import Listener, Person
from milepost.errors import UsageError
from milepost.events import CANCELLED, Delta, Event, InputAnswered, Json, RunStopped
from milepost.features.fleet.idle_log import log_stop
from milepost.features.fleet.local_copy import LocalCopy
from milepost.messages import coded, message_of
from milepost.runs.following import Followers
from milepost.runs.status import Standing, Statuses
from milepost.store.base import RunBusy, StoreUnavailable

_QUIET_SECONDS = 5
_STOP_SECONDS = 15


class Attendance:
    def __init__(
        self,
        engine: Engine,
        run: str,
        listener: Listener,
        launched_at: Callable[[str], int | None],
        submit: Callable[[str, Json], None],
    ) -> None:
        self._engine, self._run, self._listener, self._submit = engine, run, listener, submit
        self._followers = Followers(engine.store, Statuses(engine.store, launched_at))
        self._state = engine.state(run)
        self._copy = LocalCopy(engine, self._state)
        self._seq = self._state.seq if self._state.begun else 0
        self._delayed_stop: RunStopped | None = None
        self._person: Person | None = None
        self._asking: tuple[str, asyncio.Future[InputAnswered | None]] | None = None

    async def follow(self, changes: Json, person: Person | None) -> None:
        self._copy.send_edits(self._state)
        self._person, quiet_until = person, time.monotonic() + _QUIET_SECONDS

        def is_over(standing: Standing) -> bool:
            nonlocal quiet_until
            if standing.status == "queued" and time.monotonic() > quiet_until:
                quiet_until = float("inf")
                self.say("Waiting for a free worker. Start one with: milepost worker")
            return not self._ask(standing) and not standing.going

        try:
            await asyncio.to_thread(self._submit, self._run, changes)
            await self._relay(is_over)
        except asyncio.CancelledError:
            await self._interrupt()
            raise
        finally:
            if self._asking:
                self._asking[1].cancel()
            if self._delayed_stop:
                try:
                    self._fetch()
                finally:
                    self._listener(self._delayed_stop)

    @contextmanager
    def files_here(self) -> Iterator[None]:
        """Around a stretch in this process, which must start from the files that a worker left."""
        travels = not self._state.started.workspace
        if travels and self._state.begun and self._engine.store.summary(self._run).status != "running":
            self._copy.send_edits(self._state)
            self._fetch()
        yield
        if travels:
            self._copy.send_edits(self._engine.state(self._run))

    def say(self, text: str) -> None:
        self._listener(Delta(kind="status", text=text, run=self._run))

    async def _relay(self, is_over: Callable[[Standing], bool]) -> None:
        while True:
            try:
                async with aclosing(self._followers.follow(self._run, self._seq)) as following:
                    async for news in following:
                        for event in news.events:
                            self._pass_on(event)
                        if news.standing and is_over(news.standing):
                            return
            except StoreUnavailable as error:
                self.say(coded("fleet.still_trying", cause=error))

    def _pass_on(self, event: Event) -> None:
        """A stop is held back until it is known to be the last event, and the files are here."""
        if self._delayed_stop:
            self._listener(self._delayed_stop)
        self._seq, self._delayed_stop = event.seq, None
        if isinstance(event, RunStopped):
            self._delayed_stop = event.model_copy(update={"workspace": str(self._copy.folder)})
        else:
            self._listener(event)

    def _ask(self, standing: Standing) -> bool:
        """Put the first open request to the person. False when nothing is being asked or has just been."""
        if self._asking:
            name, reply = self._asking
            if not reply.done() and any(request.request == name for request in standing.pending):
                return True
            self._asking = None
            if reply.cancel():  # It was answered elsewhere.
                return True
            if not (given := reply.result()):
                self._person = None
                return False
            try:
                self._engine.inbox.answer(self._run, given.model_copy(update={"request": name}))
                self._submit(self._run, {})
            except UsageError as error:
                self.say(message_of(error))
            return True
        if self._person and standing.status == "waiting" and standing.pending:
            first = standing.pending[0]
            self._asking = first.request, asyncio.ensure_future(self._person(first))
        return bool(self._asking)

    async def _interrupt(self) -> None:
        store, deadline = self._engine.store, time.monotonic() + _STOP_SECONDS
        letter = store.post(self._run, {"kind": "stop"})
        await self._relay(lambda now: now.status == "queued" or not now.going or time.monotonic() > deadline)
        if not self._delayed_stop or self._delayed_stop.status == "waiting":
            with suppress(RunBusy):
                log_stop(store, self._engine.state(self._run), "interrupted", coded(CANCELLED))
                store.discard(self._run, letter)
            await self._relay(lambda now: True)

    def _fetch(self) -> None:
        if (tree := self._engine.state(self._run).tree) and (note := self._copy.fetch(tree)):
            self.say(note)
