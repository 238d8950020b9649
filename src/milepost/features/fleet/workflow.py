"""One workflow a run. It holds no state of the run, only the wish that it be advanced.

Names and fields here are kept in Temporal's histories: add fields with defaults, and never rename one.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import Priority, RetryPolicy
from temporalio.exceptions import ActivityError, CancelledError

ADVANCE = "milepost.advance"
_RETRIES = RetryPolicy(
    initial_interval=timedelta(seconds=0.5), backoff_coefficient=1.5, maximum_interval=timedelta(seconds=10)
)


@dataclass
class Wake:
    seen: int
    """The log's length when this was sent. A stop after that point has answered it."""
    changes: dict[str, Any] = field(default_factory=dict)


@dataclass
class Order:
    run: str
    takeover_seconds: float
    wakes: list[Wake] = field(default_factory=list)
    retry: bool = False
    """An earlier attempt was lost."""


def workflow_id(run: str) -> str:
    return f"milepost-run-{run}"


@workflow.defn(name="milepost.run")
class RunWorkflow:
    def __init__(self) -> None:
        self._wakes: list[Wake] = []

    @workflow.signal
    def wake(self, wake: Wake) -> None:
        self._wakes.append(wake)

    @workflow.run
    async def run(self, order: Order) -> None:
        # Temporal does not let a workflow end past a signal that it has not seen, so no wake is lost.
        while self._wakes:
            wakes, self._wakes = self._wakes, []
            first = replace(order, wakes=wakes)
            try:
                await _advance(first, RetryPolicy(maximum_attempts=1), Priority.default)
            except ActivityError as error:
                if isinstance(error.cause, CancelledError):
                    raise
                # A plain retry would wait behind every run that has not begun.
                await _advance(replace(first, retry=True), _RETRIES, Priority(priority_key=1))


async def _advance(order: Order, retries: RetryPolicy, priority: Priority) -> None:
    await workflow.execute_activity(
        ADVANCE,
        order,
        start_to_close_timeout=timedelta(days=365),  # The run's own time limit is what ends it.
        heartbeat_timeout=timedelta(seconds=order.takeover_seconds),
        retry_policy=retries,
        priority=priority,
    )
