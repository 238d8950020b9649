"""The actor: works on one milestone, and may hand parts to sub-agents."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import BeforeValidator

from milepost.engine import briefing, checks, dispatch, follow_up, references
from milepost.engine import plan as plans
from milepost.engine.aside import converse_aside
from milepost.engine.calls import context_for, settle
from milepost.engine.context import CallContext, Role
from milepost.engine.halt import Halt
from milepost.engine.inner import converse
from milepost.engine.run import Run
from milepost.engine.thread import RECIPE_CALL, RECIPE_ROLE, Thread
from milepost.events import (
    Message,
    MessageAdded,
    Milestone,
    MilestoneFinished,
    MilestoneStatus,
    ModelReplied,
    ThreadFinished,
    ToolCall,
    ToolFinished,
    Usage,
)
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
_FOR_RECIPES = ("call_tool", "python", "shell", "read_file", "inspect_table")


@tool(risk="low", read_only=True, resumable=True)
async def submit(
    context: ToolContext,
    status: Literal["done", "failed", "replan"],
    summary: _Summary,
    assumptions: tuple[str, ...] = (),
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
    declared = {"assumptions": [each for each in assumptions if each.strip()]} if assumptions else {}
    return ToolResult(
        "Accepted." if accepted else verdict.summary, ok=accepted, ending=verdict, data=declared
    )


async def work_on(run: Run, milestone: Milestone) -> None:
    """Take the active milestone to its end."""
    state = run.state
    _, small, tools = _equipment(run, milestone)
    thread = state.current or await open_for(run, milestone)
    role = _role(run, thread, tools, _step_limit(run))
    if small:
        from milepost.engine.small.coach import coached

        role = coached(run, thread, role)
    await checks.check_before(run, thread, milestone, context_for(run, thread, role, ""))
    mending = state.ledger.claim is not None and state.ledger.claim.thread != thread.id
    finished = await (converse_aside if mending else converse)(run, thread, role)
    # Work that was accepted is not lost because mending it failed.
    claim = state.ledger.claim
    if claim is None and milestone.follow_up and finished.status == "replan":
        return follow_up.ask_for_plan(run, thread, finished.summary)
    status: MilestoneStatus | None = "failed"
    if claim:
        from milepost.engine import proving

        may_mend = claim.thread == thread.id
        status = (
            None if state.ledger.unsent else await proving.status_of(run, milestone, claim, may_mend=may_mend)
        )
    if status is None:
        return _open_mending(run, thread, tools, small)
    finish(run, milestone, claim or finished, status)


def _equipment(run: Run, milestone: Milestone) -> tuple[str, bool, list[Tool]]:
    """Its model, whether that is small, and its tools."""
    state, profile = run.state, dispatch.profiles(run.settings)[milestone.profile]
    model = profile.model or run.settings.roles.actor or ""
    small = run.models.get(model).info.small
    names = dispatch.SMALL_TOOLS if small else profile.tools
    # A conversation keeps the tools that it was told of, whichever model carries it on.
    tools = _tools(run, dispatch.names_in(state.current.started.tools) if state.current else names)
    if milestone.follow_up:
        tools = [follow_up.guarded(run, tool) if tool is submit else tool for tool in tools]
    return model, small, tools


def finish(run: Run, milestone: Milestone, ending: ThreadFinished, status: MilestoneStatus) -> None:
    run.emit(
        MilestoneFinished(
            thread=ending.thread,
            milestone=milestone.id,
            status=status,
            summary=ending.summary,
            lessons=ending.lessons,
        )
    )


def _open_mending(run: Run, earlier: Thread, tools: list[Tool], small: bool) -> None:
    from milepost.proof.wording import advice

    assert run.state.ledger.unsent
    findings = [advice(finding) for finding in run.state.ledger.unsent.notes]
    method = run.state.ledger.unsent.data.get("method", "")
    briefing.open_thread(
        run,
        tools,
        role="actor",
        model=earlier.model,
        milestone=earlier.started.milestone,
        system=earlier.started.system,
        prompt=run.prompt("mend", findings=findings, method=method, small=small, goal=run.state.started.goal),
        copy_of=earlier.id,
    )


async def perform(run: Run, action: ToolCall) -> ToolFinished:
    """Make the one call that a run was started for, as if an actor had asked for it."""
    tools = _tools(run, None)
    thread = run.state.current or briefing.open_thread(run, tools, role="action", system=run.prompt("actor"))
    if not thread.steps:
        call = action.model_copy(update={"label": "c1"})
        run.emit(
            ModelReplied(thread=thread.id, message=Message(role="assistant", calls=(call,)), usage=Usage())
        )
    role = _role(run, thread, tools, None)
    await settle(run, thread, role)
    result = context_for(run, thread, role, "").past_call("c1")
    assert result is not None
    return result[1]


async def perform_recipe(run: Run) -> ToolFinished:
    """Save or run a recipe. No model is opened, and no reply logged, unless the call asks for one."""
    from milepost.recipes.catalog import run_recipe, save_recipe

    async def delegate(context: CallContext, job: Delegation) -> ThreadFinished:
        run.models.check()
        if job.tools and (info := run.models.get().info).small:
            raise ToolError(f"{info.name} is too small to write a recipe. Choose another with --model.")
        return await _delegate(context, job)

    tools = [*_tools(run, _FOR_RECIPES), run_recipe, save_recipe]
    thread = run.state.current or briefing.open_thread(run, (), role=RECIPE_ROLE)
    role = replace(_role(run, thread, tools, None), delegate=delegate)
    await settle(run, thread, role)
    result = context_for(run, thread, role, "").past_call(RECIPE_CALL)
    assert result is not None
    return result[1]


async def open_for(run: Run, milestone: Milestone) -> Thread:
    state, (model, small, tools) = run.state, _equipment(run, milestone)
    fields = {"role": "actor", "model": model, "milestone": milestone.id}
    system = _system(run, small)
    if (milestone.follow_up or not run.has_full_planner) and state.last_actor:
        earlier = state.threads[state.last_actor]
        fields["prompt"] = follow_up.prompt(run, earlier) if milestone.follow_up and not small else ""
        thread = briefing.open_thread(run, tools, system=system, copy_of=earlier.id, **fields)
        if earlier.finished and earlier.finished.seq < state.resumed_at:
            run.emit(MessageAdded(thread=thread.id, text=briefing.restart_note(run)))
        return thread
    template = dispatch.instructions_template(milestone.profile)
    own = dispatch.profiles(run.settings)[milestone.profile].instructions
    prompt = run.prompt(
        "small_task" if small and not run.has_full_planner else "milestone",
        milestone=milestone,
        assumed=[text for _, texts in state.ledger.assumptions.values() for text in texts],
        planned=state.planned_by != "engine",
        last=plans.open_leaves(state.plan) == [milestone],
        instructions=own or (run.prompt(template) if template else ""),
        **await briefing.facts(run),
    )
    return briefing.open_thread(run, tools, system=system, prompt=prompt, **fields)


def _system(run: Run, small: bool) -> str:
    if not (small and run.user_tools):
        return run.prompt("small" if small else "actor")
    from milepost.proof.receipt import language_of

    return run.prompt("small_tools", chinese=language_of(run.state.started.goal) == "zh")


def _tools(run: Run, names: tuple[str, ...] | None) -> list[Tool]:
    own = {tool.name for tool in run.user_tools}
    built_in = dispatch.built_in_tools(run.settings, names and [name for name in names if name not in own])
    return [*(tool for tool in built_in if tool.name not in own), *run.user_tools, submit]


def _step_limit(run: Run) -> int | None:
    plan = run.settings.plan
    if "milestone_steps" in plan.model_fields_set:
        return plan.milestone_steps
    return (
        None
        if run.state.planned_by == "engine" or any(m.follow_up for m in plans.open_leaves(run.state.plan))
        else max(plan.milestone_steps, run.settings.limits.max_steps or 0)
    )


def _role(run: Run, thread: Thread, tools: list[Tool], max_steps: int | None) -> Role:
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

    role = _role(run, threads[name], tools, job.max_steps or _step_limit(run))
    role = replace(
        role, sandbox=job.sandbox or context.sandbox, on_prose=insist if job.must_call else role.on_prose
    )
    try:
        return await (converse_aside if job.aside else converse)(run, threads[name], role)
    except ModelError as error:
        # As the call's result this would discard the nested work; a stop keeps it for the resume.
        raise Halt("failed", str(error)) from error


def _depth(run: Run, thread: Thread) -> int:
    parent = thread.started.parent
    return 0 if parent is None else 1 + _depth(run, run.state.threads[parent])
