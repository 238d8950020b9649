"""The tools and the role of whoever does the work: an actor, or a sub-agent that it hands a part to."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import BeforeValidator

from milepost.engine import briefing, checks, dispatch, references
from milepost.engine import plan as plans
from milepost.engine.calls import context_for
from milepost.engine.context import CallContext, Role
from milepost.engine.endings import Halt
from milepost.engine.inner import converse, try_to_converse
from milepost.engine.run import Run
from milepost.engine.thread import Thread
from milepost.events import ThreadFinished
from milepost.messages import message_of
from milepost.models.base import ModelError
from milepost.tools.base import Delegation, Ending, Tool, ToolContext, ToolError, ToolResult, tool

# Asked for a typed result, a model may give the JSON itself in place of its text.
_Summary = Annotated[
    str,
    BeforeValidator(
        lambda given: (
            json.dumps(given, ensure_ascii=False) if isinstance(given, dict | list | int | float) else given
        )
    ),
]


@tool(risk="low", read_only=True, resumable=True, private=False)
async def submit(
    context: ToolContext,
    status: Literal["done", "failed", "replan"],
    summary: _Summary,
    assumptions: tuple[str, ...] | None = None,
    lessons: str = "",
) -> ToolResult:
    """End your work. done runs the check; replan asks for a changed plan. assumptions: plain sentences for the user.
    lessons: tips for later steps."""
    assert isinstance(context, CallContext)
    run = context.run
    verdict = await checks.judge(run, run.state.threads[context.thread], Ending(status, summary, lessons))
    if isinstance(verdict, str):
        return ToolResult(verdict, ok=False)
    accepted = verdict.status == status
    declared = {} if assumptions is None else {"assumptions": [each for each in assumptions if each.strip()]}
    return ToolResult(
        "Accepted." if accepted else verdict.summary, ok=accepted, ending=verdict, data=declared
    )


def tools_of(run: Run, names: Sequence[str] | None = None) -> list[Tool]:
    """Those named, or the usual ones; the user's own, which replace any of their names; and `submit`."""
    own = {tool.name for tool in run.user_tools}
    ours = [name for name in (dispatch.usual_names() if names is None else names) if name not in own]
    return [*dispatch.tools_named(ours, run.settings, run.state.started), *run.user_tools, submit]


def step_limit(run: Run) -> int | None:
    plan = run.settings.plan
    if "milestone_steps" in plan.model_fields_set:
        return plan.milestone_steps
    if run.state.planned_by == "engine" or any(m.follow_up for m in plans.open_leaves(run.state.plan)):
        return None
    return max(plan.milestone_steps, run.settings.limits.max_steps or 0)


def role_of(run: Run, thread: Thread, tools: list[Tool], max_steps: int | None) -> Role:
    async def on_prose(text: str) -> Ending | str:
        try:
            filled = await references.in_arguments(
                run, "submit", {"summary": text}, context_for(run, thread, role, "")
            )
        except ToolError as error:
            return str(error)
        return await checks.judge(run, thread, Ending("done", filled["summary"]))

    role = Role(tools, run.sandbox, on_prose, max_steps, _delegate)
    return role


async def _delegate(context: CallContext, job: Delegation) -> ThreadFinished:
    """Run a nested conversation. Its name comes from the call, which is how a resume finds it again."""
    run, threads = context.run, context.run.state.threads
    parent, name = threads[context.thread], f"{context.call}.{job.key}" if job.key else context.call
    tools = list(context.tools if job.tools is None else job.tools)
    run.models.check()  # An action gets this far with no model.
    if job.writes and not run.strategy(parent.model).writes_programs:
        model = run.models.get(parent.model).info.name
        raise ToolError(f"{model} is too small to write {job.writes}. Choose another with --model.")
    if name not in threads:
        if job.role == "subagent" and _depth(run, parent) >= run.settings.limits.subagent_depth:
            raise ToolError("Sub-agents cannot be nested any deeper. Do this work yourself.")
        if job.copy_of and job.copy_of not in threads:
            raise ToolError("That sub-agent never started, so it cannot be resumed.")
        briefing.open_thread(
            run,
            tools,
            name,
            role=job.role,
            model=parent.model,
            system=job.system or parent.started.system,
            prompt=job.prompt,
            parent=parent.id,
            parent_call=context.call,
            copy_of=job.copy_of,
        )

    async def insist(_text: str) -> str:
        return job.must_call

    role = role_of(run, threads[name], tools, job.max_steps or step_limit(run))
    role = replace(
        role, sandbox=job.sandbox or context.sandbox, on_prose=insist if job.must_call else role.on_prose
    )
    try:
        return await (try_to_converse if job.optional else converse)(run, threads[name], role)
    except ModelError as error:
        # As the call's result this would discard the nested work; a stop keeps it for the resume.
        raise Halt("failed", message_of(error)) from error


def _depth(run: Run, thread: Thread) -> int:
    parent = thread.started.parent
    return 0 if parent is None else 1 + _depth(run, run.state.threads[parent])
