"""The activity "advance this run until it stops". Each attempt has a thread and an event loop of its own."""

from __future__ import annotations

import asyncio
import logging
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import reduce
from pathlib import Path
from typing import Any

from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from milepost.config.load import merge
from milepost.disk import remove_tree
from milepost.engine.core import Engine
from milepost.engine.state import RunState
from milepost.errors import MilepostError
from milepost.events import Delta, Event, Notice, ThreadStarted, ToolFinished, ToolStarted
from milepost.features.fleet.idle_log import append, log_stop
from milepost.features.fleet.memory_exchange import share
from milepost.features.fleet.metrics import Metrics
from milepost.features.fleet.workflow import ADVANCE, Order
from milepost.messages import coded
from milepost.runs.executors import has_news
from milepost.store.base import OwnershipLost, RunBusy, Store, StoreUnavailable, UnknownRun
from milepost.store.postgres import AttemptStore, PostgresStore
from milepost.store.trees import list_tree

_log = logging.getLogger("milepost")


class HandedOver(OwnershipLost):
    """The worker is leaving. No stop is logged, because the run goes on elsewhere."""


def advancing(
    engine: Engine, scratch: Path, draining: threading.Event, metrics: Metrics
) -> Callable[..., Any]:
    @activity.defn(name=ADVANCE)
    async def advance(order: Order) -> None:
        info = activity.info()
        metrics.queued.observe((info.started_time - info.current_attempt_scheduled_time).total_seconds())
        metrics.takeovers.inc(order.retry)
        attempt, thread = Attempt(engine, order, scratch, draining, metrics), ThreadPoolExecutor(1)
        # The ticket is from Temporal's clock, so it orders attempts whatever the workers' clocks say.
        work = asyncio.wrap_future(thread.submit(attempt.make, info.started_time.timestamp()))
        thread.shutdown(wait=False)
        with metrics.active.track_inprogress():
            while not work.done():
                activity.heartbeat()
                try:
                    await asyncio.wait([work], timeout=order.takeover_seconds / 8)
                except asyncio.CancelledError:  # Temporal has given up on it, or the drain's time is over.
                    attempt.abandon()
        try:
            work.result()
        except OwnershipLost as error:
            why = {HandedOver: "handed_over", StoreUnavailable: "database"}.get(type(error), "taken_over")
            metrics.let_go.labels(why).inc()
            _log.info("%s", error)
            raise ApplicationError(
                str(error), type=type(error).__name__, category=ApplicationErrorCategory.BENIGN
            ) from None

    return advance


class Attempt:
    def __init__(
        self, engine: Engine, order: Order, scratch: Path, draining: threading.Event, metrics: Metrics
    ) -> None:
        self._engine, self._order, self._draining, self._metrics = engine, order, draining, metrics
        self._run = order.run
        # Nothing on disk is shared with another attempt, so a stale one can harm only its own copy.
        self._folder = scratch / uuid.uuid4().hex[:12]
        self._store: AttemptStore | None = None
        self._abandoned = False
        self._open_calls: set[str] = set()

    def make(self, ticket: float) -> None:
        """Raises OwnershipLost when the run still needs advancing, by some other attempt."""
        store = self._engine.store
        assert isinstance(store, PostgresStore)
        # A deleted run needs nothing, and a driver outside the fleet reads the inbox itself.
        with suppress(UnknownRun, RunBusy):
            if not self._is_wanted(self._engine.state(self._run)):
                return
            try:
                with closing(store.take_over(self._run, ticket)) as self._store:
                    if self._abandoned:
                        self.abandon()
                    self._advance(self._store)
            finally:
                remove_tree(self._folder, ignore_errors=True)

    def abandon(self) -> None:
        """End the attempt at its next look at the store, without logging anything. Safe from any thread."""
        self._abandoned = True
        if self._store:
            self._store.abandon(HandedOver(coded("fleet.let_go", run=self._run)))

    def _is_wanted(self, state: RunState) -> bool:
        """False when the run has stopped since it was last woken, and has nothing new to read."""
        seen = max(wake.seen for wake in self._order.wakes)
        return not state.stopped or state.stopped.seq <= seen or has_news(self._engine.store, state)

    def _advance(self, store: AttemptStore) -> None:
        shared = self._engine
        engine = Engine(
            shared.settings, store=store, blobs=shared.blobs, tools=shared.tools, home=self._folder
        )
        state = engine.state(self._run)
        if not self._is_wanted(state):
            return
        if self._order.retry and any(content["kind"] == "stop" for _, content in store.letters(self._run)):
            # The engine would drop this letter as stale, but it was meant for the attempt that was lost.
            log_stop(store, state, "interrupted", coded("run.stopped"))
            return
        changes = reduce(merge, (wake.changes for wake in self._order.wakes))
        try:
            self._warn_of_missing_files(store, state)
            share(self._engine, state.started.owner)
            asyncio.run(
                engine.advance(
                    self._run,
                    listener=self._hear,
                    changes=changes,
                    patience=engine.settings.fleet.patience,
                    fresh_workspace=True,
                )
            )
        except OwnershipLost:
            raise
        except Exception as error:
            if not isinstance(error, MilepostError | OSError):
                _log.exception("Run %s broke off.", self._run)
            # Another try would fail in the same way, and whoever follows the log must learn why.
            latest = engine.state(self._run)
            if not latest.stopped or latest.stopped.seq <= state.seq:
                self._metrics.count(log_stop(store, latest, "failed", coded("fleet.on_worker", cause=error)))
        finally:
            share(self._engine, state.started.owner)

    def _warn_of_missing_files(self, store: Store, state: RunState) -> None:
        entries = list_tree(self._engine.blobs, state.tree) if state.tree else {}
        if missing := [path for path, entry in entries.items() if not entry.stored]:
            text = coded("fleet.files_missing", names=", ".join(missing[:20]))
            append(store, self._run, Notice(text=text, level="warning"))

    def _hear(self, event: Event | Delta) -> None:
        self._metrics.count(event)
        if isinstance(event, ToolStarted):
            self._open_calls.add(event.call)
        elif isinstance(event, ThreadStarted):
            self._open_calls.discard(event.parent_call or "")  # A sub-agent resumes from the log.
        elif isinstance(event, ToolFinished):
            self._open_calls.discard(event.call)
            if self._draining.is_set() and not self._open_calls and "ending" not in event.data:
                self.abandon()
                raise HandedOver(coded("fleet.other_worker", run=self._run))
