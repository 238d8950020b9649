"""In a fleet, each schedule is a Temporal schedule, whose workflow has a worker fire what is due.

Names here are kept in Temporal: never rename one.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

from temporalio import activity, workflow
from temporalio import client as temporal
from temporalio.common import RetryPolicy
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.service import RPCError, RPCStatusCode

from milepost.disk import remove_tree
from milepost.engine.core import Engine
from milepost.events import Json
from milepost.features.fleet.calendars import spec_of
from milepost.features.fleet.connection import temporal_errors
from milepost.features.fleet.memory_exchange import share
from milepost.features.schedules.book import Schedule, Schedules, UnknownSchedule
from milepost.features.schedules.firing import fire

_FIRE = "milepost.fire"


def temporal_id(name: str) -> str:
    return f"milepost-schedule-{name}"


@workflow.defn(name="milepost.schedule")
class ScheduleWorkflow:
    @workflow.run
    async def run(self, name: str) -> None:
        await workflow.execute_activity(
            _FIRE,
            name,
            start_to_close_timeout=timedelta(minutes=2),
            retry_policy=RetryPolicy(maximum_interval=timedelta(seconds=10)),
        )


def firing(
    engine: Engine, client: temporal.Client, submit: Callable[[str, Json], None]
) -> Callable[..., Any]:
    def launch(run: str) -> None:
        submit(run, {})
        remove_tree(engine.folders.of(run), ignore_errors=True)  # Workers start from the snapshot.

    @activity.defn(name=_FIRE)
    async def fire_due(name: str) -> None:
        # By Temporal's clock: a worker whose own is behind would find nothing due.
        now = activity.info().started_time.timestamp()
        with suppress(UnknownSchedule):
            if (schedule := await asyncio.to_thread(Schedules(engine).get, name)).recipe:
                await asyncio.to_thread(share, engine, schedule.owner)
            if not await asyncio.to_thread(fire, engine, launch, name, now):
                raise ApplicationError(
                    "The run before is still going.", category=ApplicationErrorCategory.BENIGN
                )
        if await _live(engine, name) is None:
            await match(engine, client, name)

    return fire_due


async def match(engine: Engine, client: temporal.Client, name: str) -> None:
    """Make, pause, resume or delete Temporal's schedule, as the stored one asks."""
    fleet, handle = engine.settings.fleet, client.get_schedule_handle(temporal_id(name))
    schedule = await _live(engine, name)
    with temporal_errors(fleet), _gone_is_fine():
        if schedule is None:
            return await handle.delete()
        wanted = temporal.Schedule(
            action=temporal.ScheduleActionStartWorkflow(
                ScheduleWorkflow.run, name, id=handle.id, task_queue=fleet.queue
            ),
            spec=spec_of(schedule.timing, time.time()),
            policy=temporal.SchedulePolicy(
                overlap=temporal.ScheduleOverlapPolicy.BUFFER_ONE, catchup_window=timedelta(days=365)
            ),
            state=temporal.ScheduleState(paused=schedule.paused),
        )
        try:
            await client.create_schedule(handle.id, wanted)
        except temporal.ScheduleAlreadyRunningError:
            await handle.update(lambda old: temporal.ScheduleUpdate(wanted))
        if (due := schedule.next) is not None and due <= time.time() + 1:
            await handle.trigger()


async def _live(engine: Engine, name: str) -> Schedule | None:
    with suppress(UnknownSchedule):
        if (schedule := await asyncio.to_thread(Schedules(engine).get, name)).status != "ended":
            return schedule
    return None


@contextmanager
def _gone_is_fine() -> Iterator[None]:
    try:
        yield
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND or "namespace" in error.message.lower():
            raise
