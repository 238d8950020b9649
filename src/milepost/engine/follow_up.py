"""A message to a finished run: one more milestone, in the last actor's conversation and with no planner."""

from __future__ import annotations

from dataclasses import replace

from milepost.engine import own_check
from milepost.engine import plan as plans
from milepost.engine.run import Run
from milepost.engine.state import spoken
from milepost.engine.thread import Thread
from milepost.events import Json, Milestone, PlanChanged
from milepost.tools.base import Tool, ToolContext, ToolResult

_GO_ON = "There is no planner to turn to. Do the work yourself, then submit done or failed."


def is_due(run: Run) -> bool:
    state = run.state
    return bool(state.unheard and state.last_actor and not state.current and state.at_rest)


def is_unplanned(run: Run, milestone: Milestone) -> bool:
    """No planner has seen it, and the actor may pass it on to one."""
    return milestone.follow_up or (run.settings.plan.on_request and run.state.planned_by == "engine")


def begin(run: Run) -> None:
    state = run.state
    finished = own_check.lapsed(run, tuple(m for m in state.plan if m.status in plans.FINISHED))
    text = "\n\n".join(map(spoken, state.unheard))
    run.emit(PlanChanged(milestones=plans.with_follow_up(finished, state.used_ids, text), by="engine"))


def guarded(run: Run, submit: Tool) -> Tool:
    """`submit`, which does not end the conversation for a plan that cannot be had."""

    async def submit_or_go_on(arguments: Json, context: ToolContext) -> ToolResult:
        own = run.state.threads[context.thread].started.parent is None
        if own and arguments.get("status") == "replan" and not run.may_ask_for_plan:
            return ToolResult(_GO_ON)
        return await submit.run(arguments, context)

    return replace(submit, run=submit_or_go_on)


def ask_for_plan(run: Run, thread: Thread, reason: str) -> None:
    """Nothing has failed, so the follow-up leaves the plan, and the planner's milestones take its place."""
    rest = tuple(m for m in run.state.plan if m.id != thread.started.milestone)
    run.emit(PlanChanged(thread=thread.id, milestones=rest, by="engine", reason=reason))
