"""When a run has no way forward, and what would give it one."""

from __future__ import annotations

from collections.abc import Callable

from milepost.config import Settings
from milepost.engine import budget
from milepost.engine import plan as plans
from milepost.engine.state import RunState
from milepost.events import RunStatus
from milepost.messages import coded
from milepost.store.base import Store

_FUTILE_FAILURES = 3


def plans_alone(state: RunState, settings: Settings, can_plan: bool) -> bool:
    """There is no planner to turn to, and no actor has asked for one."""
    asked = (state.plan or state.asked_for_plan) and not plans.open_leaves(state.plan)
    waits_to_be_asked = settings.plan.on_request and not settings.plan.review and not state.planned_by
    alone = state.planned_by == "engine" or not can_plan or not settings.plan.enabled or waits_to_be_asked
    return not asked and alone


def no_more_plans(state: RunState, settings: Settings, can_plan: bool) -> tuple[RunStatus, str] | None:
    """For a run that needs a plan: how it ends instead, if it does."""
    failure: RunStatus = "stuck" if state.times_stuck else "failed"
    if state.current or not state.plan:
        return None
    if state.at_rest:
        return failure, state.answer
    if not plans.open_leaves(state.plan):
        return None
    if plans_alone(state, settings, can_plan):
        return None if state.unheard else (failure, state.answer)
    if state.times_stuck > 1:
        return "stuck", state.answer
    if max(state.failures.values(), default=0) >= _FUTILE_FAILURES:
        return "stuck", coded("run.futile", rest=state.answer)
    if not state.unheard and state.revisions >= settings.plan.max_revisions:
        return failure, coded("run.no_revisions", rest=state.answer)
    return None


def obstacle(
    state: RunState, before: Settings, now: Settings, store: Store, can_plan: Callable[[], bool]
) -> str:
    """Why a resume with the settings `now` could only repeat the last stop. Empty when it may get further."""
    stop = state.stopped
    if stop is None or any(content["kind"] != "stop" for _, content in store.letters(state.id)):
        return ""
    if stop.status == "limit":
        # A fork's bill starts at zero, and another model has another price.
        if stop.seq <= (state.started.forked_at or 0) or before.model != now.model:
            return ""
        owner = state.started.owner
        today = store.record("spend", budget.day_of(owner, budget.zone_of(store, owner))) or {}
        limits = budget.allowed(now.limits, store, state.started.owner)
        return (
            coded("limit.still", run=state.id, cause=stop.said)
            if budget.still_reached(stop, before.limits, limits, today)
            else ""
        )
    if stop.status not in ("failed", "stuck") or state.unheard:
        return ""
    if state.started.action:
        return coded("run.step_failed", run=state.id) if state.action_is_over else ""
    thread = state.current
    gave_up = thread and thread.started.role == "planner" and thread.finished
    if gave_up or (state.setback and no_more_plans(state, now, can_plan())):
        return coded("run.no_ideas", run=state.id)
    return ""
