"""The planner: makes the plan, and revises what is not yet done."""

from __future__ import annotations

from dataclasses import replace

from milepost.engine import briefing, dead_ends, dispatch, stuck
from milepost.engine import plan as plans
from milepost.engine.context import CallContext, Role
from milepost.engine.inner import converse
from milepost.engine.run import Run
from milepost.engine.thread import Thread
from milepost.events import Brief, Json, Milestone, PlanChanged, ThreadFinished
from milepost.messages import coded
from milepost.tools.base import Ending, ToolContext, ToolError, ToolResult, tool
from milepost.tools.files import inspect_table, read_file, search_files

# Written out flat, since several providers refuse a schema that refers to itself.
_TEXT: Json = {"type": "string"}
_FIELDS: Json = {"title": _TEXT, "goal": _TEXT, "check": _TEXT, "profile": _TEXT}
_PARTS: Json = {
    "type": "array",
    "items": {"type": "object", "properties": _FIELDS, "required": ["title", "goal"]},
}
_MILESTONES: Json = {**_PARTS, "items": {**_PARTS["items"], "properties": {**_FIELDS, "milestones": _PARTS}}}
_ACTION: Json = {"type": "string", "enum": ["split", "add", "edit", "delete"]}
_CHANGE: Json = {"action": _ACTION, "id": _TEXT, **_FIELDS, "milestones": _PARTS}
_CHANGES: Json = {"type": "array", "items": {"type": "object", "properties": _CHANGE, "required": ["action"]}}
_BRIEF: Json = {name: {"type": "array", "items": _TEXT} for name in Brief.model_fields}
_PLAN: Json = {
    "type": "object",
    "properties": {"milestones": _MILESTONES, **_BRIEF},
    "required": ["milestones"],
}
_REVISION: Json = {
    "type": "object",
    "properties": {
        "reason": _TEXT,
        "changes": _CHANGES,
        "give_up": {"type": "boolean"},
        "outputs": _BRIEF["outputs"],
    },
    "required": ["reason"],
}


@tool(name="plan", risk="low", read_only=True, resumable=True, private=False)
async def _plan(
    context: ToolContext,
    milestones: list[plans.Draft],
    requests: tuple[str, ...] | None = None,
    outputs: tuple[str, ...] | None = None,
    may_change: tuple[str, ...] | None = None,
) -> ToolResult:
    """Set the milestones still to do, in order. A milestone may hold its own `milestones`."""
    state = _run(context).state
    plan = plans.replace_open(state.plan, milestones, state.used_ids)
    return await _propose(context, plan, "", requests=requests, outputs=outputs, may_change=may_change)


@tool(name="revise_plan", risk="low", read_only=True, resumable=True, private=False)
async def _revise_plan(
    context: ToolContext,
    reason: str,
    changes: tuple[plans.Change, ...] = (),
    give_up: bool = False,
    outputs: tuple[str, ...] | None = None,
) -> ToolResult:
    """Change unfinished milestones. edit: id and the new fields. split: id and milestones. delete: id.
    add: the fields; it goes before id, or last. Or give_up, with the reason for the user."""
    state = _run(context).state
    if give_up:
        return ToolResult("Given up.", ending=Ending("failed", reason), data={"gave_up": True})
    if not state.plan:
        raise ToolError("There is no plan to revise yet. Call plan.")
    return await _propose(context, plans.revise(state.plan, changes, state.used_ids), reason, outputs=outputs)


PLANNING_TOOLS = (replace(_plan, schema=lambda: _PLAN), replace(_revise_plan, schema=lambda: _REVISION))


async def make_plan(run: Run) -> ThreadFinished | None:
    """Get a plan or a revision and log it. Returns the planner's ending when it gave none."""
    state = run.state
    if not state.current and dead_ends.plans_alone(state, run.settings, run.planner_can_plan):
        skip_planning(run)
        return None
    tools = [*PLANNING_TOOLS, read_file, inspect_table, *([search_files] if state.started.workspace else [])]
    thread = state.current or briefing.open_thread(
        run,
        tools,
        role="planner",
        model=run.settings.roles.planner or "",
        system=briefing.planner_system(run),
        prompt=run.prompt(
            "revise" if state.plan else "plan", **_revision_facts(run), **await briefing.facts(run)
        ),
    )

    async def on_prose(text: str) -> Ending | str:
        if thread.proposal or _only_a_message(run) or list(thread.moves).count(stuck.TALK) > 1:
            return Ending("failed", text)
        return f"Reply by calling {'revise_plan' if state.plan else 'plan'}."

    finished = await converse(
        run, thread, Role(tools, run.sandbox, on_prose, run.settings.plan.planner_steps)
    )
    result = thread.ending or thread.proposal or {}
    if "milestones" in result:
        milestones = tuple(Milestone.model_validate(fields) for fields in result["milestones"])
        run.emit(
            PlanChanged(
                thread=thread.id,
                milestones=milestones,
                reason=result.get("reason", finished.summary),
                brief=result.get("brief"),
            )
        )
    elif not state.plan and not result:
        skip_planning(run, thread, coded("plan.none_given"))
    elif _only_a_message(run) and not result:
        run.emit(PlanChanged(thread=thread.id, milestones=_with_follow_up(run, state.plan)))
    else:
        return finished
    return None


def skip_planning(run: Run, planner: Thread | None = None, reason: str = "") -> None:
    goal = run.state.started.goal
    whole = Milestone(id="1", title=plans.title_of(goal), goal=goal)
    run.emit(
        PlanChanged(thread=planner.id if planner else None, milestones=(whole,), by="engine", reason=reason)
    )


def _only_a_message(run: Run) -> bool:
    """The work was finished, and the planner is back only because the user has said more."""
    return bool(run.state.plan) and not plans.open_leaves(run.state.plan)


def _with_follow_up(run: Run, plan: plans.Plan) -> plans.Plan:
    said = run.state.guidance[-1] if run.state.guidance else "Answer the user's latest message."
    return plans.with_follow_up(plan, run.state.used_ids, said)


def _revision_facts(run: Run) -> Json:
    state = run.state
    return {
        "setback": state.setback or "The user has sent a new message, below. Add milestones for it.",
        "futile": max(state.failures.values(), default=0) > 1,
        "revisions_left": max(0, run.settings.plan.max_revisions - state.revisions - 1),
    }


async def _propose(
    context: ToolContext, plan: plans.Plan, reason: str, **declared: tuple[str, ...] | None
) -> ToolResult:
    """The plan travels in the result, so a crash cannot apply a revision twice."""
    run = _run(context)
    if _only_a_message(run) and not plans.open_leaves(plan):
        plan = _with_follow_up(run, plan)
    plan = plans.validate(
        plans.reopen(run.state.plan, plan), run.settings.plan, dispatch.profiles(run.settings)
    )
    brief = run.state.turns[-1].brief.model_dump() | {k: v for k, v in declared.items() if v is not None}
    data = {"milestones": [m.model_dump() for m in plan], "brief": brief}
    if not run.state.threads[context.thread].proposal and (passing := await _passing_already(context, plan)):
        again = "revise_plan with all your changes" if run.state.plan else "plan"
        complaint = run.prompt("checks_pass_already", milestones=passing, again=again)
        return ToolResult(complaint, ok=False, data={"proposal": data | {"reason": reason}})
    return ToolResult("Accepted.", ending=Ending("done", reason), data=data)


async def _passing_already(context: ToolContext, plan: plans.Plan) -> list[Milestone]:
    """Those whose new check passes on a copy of the files as they were before the unfinished work."""
    run = _run(context)
    known = {*run.state.started.checks, *(milestone.check for milestone in run.state.plan)}
    remaining = plans.open_leaves(plan)
    # A later milestone may be there to remove what an earlier one will make.
    new = [
        m for m in remaining if m.check and m.check not in known and (m is remaining[0] or "!" not in m.check)
    ]
    if not new:
        return []
    from milepost.engine.proof_case import case_of
    from milepost.proof.strength import passing_before

    return await passing_before(await case_of(run, ""), new)


def _run(context: ToolContext) -> Run:
    assert isinstance(context, CallContext)
    return context.run
