"""A run with no actor: the work was made elsewhere, and is only proved."""

from __future__ import annotations

from milepost.engine import actor, planner
from milepost.engine.run import Run
from milepost.events import MilestoneStarted, ThreadFinished


def is_due(run: Run) -> bool:
    return bool(run.state.started.results) and not run.state.last_actor


async def verify(run: Run) -> None:
    """An actor's conversation is opened and never asked, so that a follow-up can have the work mended."""
    from milepost.engine import proving

    state = run.state
    if not state.plan:
        planner.skip_planning(run)
    if state.plan[0].status == "pending":
        run.emit(MilestoneStarted(milestone=state.plan[0].id))
    thread = state.current or await actor.open_for(run, state.plan[0])
    claim = thread.finished or run.emit(ThreadFinished(thread=thread.id, status="done"))
    status = await proving.status_of(run, state.plan[0], claim, may_mend=False)
    actor.finish(run, state.plan[0], claim, status or "unverified")
