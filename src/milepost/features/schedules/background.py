"""The clock, which runs beside a server."""

import asyncio
import time
from contextlib import AbstractAsyncContextManager

from milepost.features.schedules.book import Schedules
from milepost.features.schedules.firing import fire_due
from milepost.runs.background import repeating
from milepost.runs.service import Runs


def beside(runs: Runs) -> AbstractAsyncContextManager[None]:
    """The wall clock is read each time, so a machine's sleep does not mislead it."""
    published = False

    def tick() -> None:
        nonlocal published
        if not runs.settings().fleet.temporal:
            fire_due(runs.engine, runs.go_on, time.time())
        elif not published:
            publish_all(runs)
            published = True

    return repeating(lambda: asyncio.to_thread(tick), 0.5, "Schedules")


def publish_all(runs: Runs) -> None:
    """Temporal keeps a fleet's time, and has not heard of schedules that came from an embedded store."""
    for schedule in Schedules(runs.engine).all():
        runs.executor.publish(schedule.id)
