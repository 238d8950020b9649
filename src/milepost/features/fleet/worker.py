"""A worker process: takes work from Temporal until it is told to drain."""

from __future__ import annotations

import asyncio
import logging
import signal
import threading
import time
import uuid
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.service import RPCError
from temporalio.worker import PollerBehaviorSimpleMaximum, UnsandboxedWorkflowRunner, Worker

from milepost import plugins
from milepost.config import Settings
from milepost.config.host import FleetSettings
from milepost.disk import private_folder, remove_tree
from milepost.engine.core import Engine
from milepost.errors import MilepostError
from milepost.features.fleet.attempt import advancing
from milepost.features.fleet.connection import connect, temporal_errors
from milepost.features.fleet.executor import TemporalExecutor
from milepost.features.fleet.metrics import Metrics, serving
from milepost.features.fleet.workflow import RunWorkflow
from milepost.locks import file_lock, is_locked
from milepost.runs.executors import LocalExecutor
from milepost.store.base import Store

_log = logging.getLogger("milepost")
_CHECK_SECONDS = 2


@contextmanager
def scratch_folder(home: Path) -> Iterator[Path]:
    """Also clears what dead workers left. A frozen one still holds its lock, and keeps its folder."""
    root = home / "workers"
    folder = root / uuid.uuid4().hex[:12]
    private_folder(root)
    with file_lock(folder.with_suffix(".lock")):
        for other in root.iterdir():
            if other.is_dir() and not is_locked(other.with_suffix(".lock")):
                remove_tree(other, ignore_errors=True)
        private_folder(folder)
        try:
            yield folder
        finally:
            remove_tree(folder, ignore_errors=True)


async def work(settings: Settings, address: str, port: int) -> None:
    fleet = settings.fleet
    client = await connect(fleet)
    with temporal_errors(fleet):
        await _ping(client)
    with ExitStack() as cleanup:
        engine = Engine(settings)
        cleanup.callback(engine.store.close)
        engine.blobs.put(b"")  # Storage that cannot be written should stop the worker, not fail its runs.
        metrics, draining, leave = Metrics(), threading.Event(), asyncio.Event()
        metrics.slots.set(fleet.slots)
        scratch = cleanup.enter_context(scratch_folder(engine.home))
        workflows: list[type] = [RunWorkflow]
        activities: list[Callable[..., Any]] = [advancing(engine, scratch, draining, metrics)]
        if plugins.has("schedules"):
            from milepost.features.fleet.schedules import ScheduleWorkflow, firing

            workflows.append(ScheduleWorkflow)
            activities.append(firing(engine, client, TemporalExecutor(engine, LocalExecutor(engine)).submit))
        health = _Health(client, engine.store, draining)
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, leave.set)
        url = cleanup.enter_context(serving(address, port, metrics, health.problem))
        cleanup.callback(asyncio.create_task(health.watch()).cancel)
        async with _worker(client, fleet, workflows, activities):
            _log.info("Working on queue %s with %d slots. Health: %s/health", fleet.queue, fleet.slots, url)
            await leave.wait()
            draining.set()
            _log.info("Draining: each run moves on after its tool call, or in %g s.", fleet.drain_seconds)
    _log.info("Drained.")


def _worker(
    client: Client, fleet: FleetSettings, workflows: list[type], activities: list[Callable[..., Any]]
) -> Worker:
    return Worker(
        client,
        task_queue=fleet.queue,
        workflows=workflows,
        activities=activities,
        max_concurrent_activities=fleet.slots,
        graceful_shutdown_timeout=timedelta(seconds=fleet.drain_seconds),
        max_heartbeat_throttle_interval=timedelta(seconds=fleet.takeover_seconds / 4),
        # Histories are a dozen events, and a cache would tie each to a worker that may die.
        max_cached_workflows=0,
        # Each open poll of a frozen worker swallows a task, which then waits out another timeout.
        activity_task_poller_behavior=PollerBehaviorSimpleMaximum(1),
        workflow_task_poller_behavior=PollerBehaviorSimpleMaximum(2),
        disable_eager_activity_execution=True,
        workflow_runner=UnsandboxedWorkflowRunner(),
    )


async def _ping(client: Client) -> None:
    request = DescribeNamespaceRequest(namespace=client.namespace)
    await client.workflow_service.describe_namespace(request, timeout=timedelta(seconds=10))


class _Health:
    """Checks in the background, so that a probe is answered at once even while a server hangs."""

    def __init__(self, client: Client, store: Store, draining: threading.Event) -> None:
        self._client, self._store, self._draining = client, store, draining
        self._answered = dict.fromkeys(("Temporal", "PostgreSQL"), time.monotonic())

    def problem(self) -> str:
        if self._draining.is_set():
            return "draining"
        silent = [
            name for name, when in self._answered.items() if time.monotonic() - when > 5 * _CHECK_SECONDS
        ]
        return f"no answer from {' or '.join(silent)}" if silent else ""

    async def watch(self) -> None:
        await asyncio.gather(
            self._watch("Temporal", lambda: _ping(self._client)),
            self._watch("PostgreSQL", lambda: asyncio.to_thread(self._store.record, "health", "")),
        )

    async def _watch(self, name: str, check: Callable[[], Awaitable[object]]) -> None:
        while True:
            with suppress(RPCError, MilepostError):
                await check()
                self._answered[name] = time.monotonic()
            await asyncio.sleep(_CHECK_SECONDS)
