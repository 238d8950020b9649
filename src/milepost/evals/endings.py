"""Tells a run that can be scored from one that was cut short."""

from milepost.engine.budget import is_daily_limit
from milepost.engine.state import RunState


def had_its_chance(state: RunState) -> bool:
    """Whether the run ended by the agent's doing, and not by an outage, a person or the day's cap."""
    if state.stopped is None or state.stopped.status in ("waiting", "interrupted"):
        return False
    if state.stopped.status == "limit":
        return not is_daily_limit(state.stopped)
    if state.stopped.status == "failed":
        # A fault cuts a conversation off, or comes before the first; giving up finishes one.
        return bool(state.current.finished if state.current else state.setback)
    return True
