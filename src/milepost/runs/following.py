"""Watches the store for news, whichever process drives a run. This process only adds deltas and hints."""

from __future__ import annotations

import asyncio
import time
from collections import deque
from collections.abc import AsyncGenerator, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from milepost.events import Delta, Event, InputRequested, ModelReplied, RunStopped
from milepost.runs.status import Standing, Statuses
from milepost.store.base import RunSummary, Store, UnknownRun

_SHORTEST_WAIT, _LONGEST_WAIT = 0.03, 0.5
_BATCH = 200
_NEWEST, _SWEEP_SECONDS = 50, 60


@dataclass(frozen=True)
class News:
    events: list[Event]
    deltas: list[Delta]
    standing: Standing | None
    """None while more events are already there to be read."""


@dataclass(eq=False)
class _Follower:
    run: str
    woken: asyncio.Event = field(default_factory=asyncio.Event)
    deltas: deque[Delta] = field(default_factory=lambda: deque(maxlen=2000))
    """A slow reader loses deltas, never events."""


class Followers:
    def __init__(self, store: Store, statuses: Statuses) -> None:
        self._store, self._statuses = store, statuses
        self._followers: list[_Follower] = []
        self._next_sweep = 0.0
        self._active: set[str] = set()
        self.stirred = asyncio.Event()

    async def follow(self, run: str, after: int) -> AsyncGenerator[News]:
        """Never ends, and yields at least twice a second, so that the caller can decide when to leave."""
        self._followers.append(follower := _Follower(run))
        wait = _SHORTEST_WAIT
        try:
            while True:
                standing, events = await asyncio.to_thread(self._look, run, after)
                after += len(events)
                if after < standing.summary.last_seq:
                    yield News(events, [], None)
                    continue
                yield News(events, [follower.deltas.popleft() for _ in range(len(follower.deltas))], standing)
                wait = _SHORTEST_WAIT if events else min(2 * wait, _LONGEST_WAIT)
                with suppress(TimeoutError):
                    await asyncio.wait_for(follower.woken.wait(), wait)
                await asyncio.sleep(_SHORTEST_WAIT)
                follower.woken.clear()
        finally:
            self._followers.remove(follower)

    def hear(self, event: Event | Delta) -> None:
        if isinstance(event, Delta) and event.kind == "output":
            return  # The HTTP API's readers would take it for the model's text.
        if isinstance(event, InputRequested | RunStopped):
            self.stirred.set()
        for follower in (each for each in self._followers if each.run == event.run):
            if isinstance(event, Delta):
                follower.deltas.append(event)
            elif isinstance(event, ModelReplied):
                others = (delta for delta in follower.deltas if delta.thread != event.thread)
                follower.deltas = deque(others, follower.deltas.maxlen)
            follower.woken.set()

    def expect(self, run: str) -> None:
        if self._next_sweep:  # Otherwise nobody asks for candidates.
            self._active.add(run)

    def candidates(self) -> Iterator[RunSummary]:
        """The runs that may have news: the newest, those under way, and now and then all of them."""
        if sweeping := time.monotonic() >= self._next_sweep:
            self._next_sweep = time.monotonic() + _SWEEP_SECONDS
        rows = {row.id: row for row in self._store.runs(limit=2**31 if sweeping else _NEWEST)}
        self._active.update(row.id for row in rows.values() if row.status in ("queued", "running"))
        for run in self._active.copy():
            self._active.discard(run)
            with suppress(UnknownRun):
                rows[run] = (standing := self._statuses.of(run)).summary
                self._active.update([run] if standing.going else ())
        yield from rows.values()

    def _look(self, run: str, after: int) -> tuple[Standing, list[Event]]:
        standing = self._statuses.of(run)
        upto = min(standing.summary.last_seq, after + _BATCH)
        return standing, list(self._store.events(run, after=after, upto=upto))
