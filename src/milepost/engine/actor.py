"""The actor: takes one milestone to its end."""

from __future__ import annotations

from milepost.engine import actor_role, briefing, checks, dispatch, follow_up, own_check, planner
from milepost.engine import plan as plans
from milepost.engine.calls import context_for
from milepost.engine.inner import converse, try_to_converse
from milepost.engine.run import Run
from milepost.engine.thread import Thread
from milepost.events import (
    MessageAdded,
    Milestone,
    MilestoneFinished,
    MilestoneStarted,
    MilestoneStatus,
    ThreadFinished,
)
from milepost.proof.wording import advice
from milepost.tools.base import Tool


async def work_on(run: Run, milestone: Milestone) -> None:
    state = run.state
    model, tools = _equipment(run, milestone)
    thread = state.current or await _open(run, milestone)
    role = actor_role.role_of(run, thread, tools, actor_role.step_limit(run))
    role = run.strategy(model).role(run, thread, role)
    await checks.check_before(run, thread, milestone, context_for(run, thread, role, ""))
    mending = state.ledger.claim is not None and state.ledger.claim.thread != thread.id
    finished = await (try_to_converse if mending else converse)(run, thread, role)
    milestone = plans.find(state.plan, milestone.id)  # The actor may have given it a check.
    # Work that was accepted is not lost because mending it failed.
    claim = state.ledger.claim
    if claim is None and follow_up.is_unplanned(run, milestone) and finished.status == "replan":
        follow_up.ask_for_plan(run, thread, finished.summary)
    elif claim is None:
        finish(run, milestone, finished, "failed")
    elif not state.ledger.unsent and (
        status := await _proved(run, milestone, claim, may_mend=claim.thread == thread.id)
    ):
        finish(run, milestone, claim, status)
    else:
        _open_mending(run, thread, model, tools)


async def verify(run: Run) -> None:
    """Prove work that was made elsewhere. The conversation is opened only so that a follow-up can have it mended."""
    state = run.state
    if not state.plan:
        planner.skip_planning(run)
    if state.plan[0].status == "pending":
        run.emit(MilestoneStarted(milestone=state.plan[0].id))
    thread = state.current or await _open(run, state.plan[0])
    claim = thread.finished or run.emit(ThreadFinished(thread=thread.id, status="done"))
    status = await _proved(run, state.plan[0], claim, may_mend=False)
    finish(run, state.plan[0], claim, status or "unverified")


def finish(run: Run, milestone: Milestone, ending: ThreadFinished, status: MilestoneStatus) -> None:
    told = ending.model_dump(include={"thread", "summary", "lessons", "code", "values"})
    run.emit(MilestoneFinished(milestone=milestone.id, status=status, **told))


async def _proved(
    run: Run, milestone: Milestone, claim: ThreadFinished, *, may_mend: bool
) -> MilestoneStatus | None:
    from milepost.engine import (
        proving,  # Proof is slow to import, so it stays off start-up, here and elsewhere.
    )

    return await proving.status_of(run, milestone, claim, may_mend=may_mend)


def _equipment(run: Run, milestone: Milestone) -> tuple[str, list[Tool]]:
    current, profile = run.state.current, dispatch.profiles(run.settings)[milestone.profile]
    model = profile.model or run.settings.roles.actor or ""
    # A conversation keeps the tools that it was told of, whichever model carries it on.
    names = (
        dispatch.names_in(current.started.tools) if current else run.strategy(model).tool_names(profile.tools)
    )
    *tools, submit = actor_role.tools_of(run, names)
    submit = own_check.taken_by(run, submit)
    return model, [
        *tools,
        follow_up.guarded(run, submit) if follow_up.is_unplanned(run, milestone) else submit,
    ]


async def _open(run: Run, milestone: Milestone) -> Thread:
    state, (model, tools) = run.state, _equipment(run, milestone)
    strategy = run.strategy(model)
    fields = {"role": "actor", "model": model, "milestone": milestone.id, "system": strategy.system(run)}
    if (milestone.follow_up or not run.has_full_planner) and state.last_actor:
        earlier = state.threads[state.last_actor]
        prompt = strategy.follow_up_prompt(run) if milestone.follow_up else ""
        fields["prompt"] = "" if any(message.text == prompt for message in earlier.pinned) else prompt
        thread = briefing.open_thread(run, tools, copy_of=earlier.id, **fields)
        if earlier.finished and earlier.finished.seq < state.resumed_at and state.kept_things_alive:
            run.emit(MessageAdded(thread=thread.id, text=briefing.restart_note(run)))
        briefing.tell_edits(run, thread, earlier)
        return thread
    template = dispatch.instructions_template(milestone.profile)
    own = dispatch.profiles(run.settings)[milestone.profile].instructions
    prompt = run.prompt(
        strategy.task_prompt(run),
        milestone=milestone,
        assumed=state.ledger.declared(state.turns[-1].begins),
        assumed_earlier=await _assumed_earlier(run),
        planned=state.planned_by != "engine",
        may_ask_for_plan=follow_up.is_unplanned(run, milestone) and run.may_ask_for_plan,
        last=plans.open_leaves(state.plan) == [milestone],
        instructions=own or (run.prompt(template) if template else ""),
        **await briefing.facts(run),
    )
    return briefing.open_thread(run, tools, prompt=prompt, **fields)


async def _assumed_earlier(run: Run) -> list[str]:
    ledger, begins = run.state.ledger, run.state.turns[-1].begins
    if not ledger.declared(0, begins):
        return []
    from milepost.engine.proof_case import case_of

    case = await case_of(run, "")
    return [text for text in case.assumptions if text not in (ledger.declared(begins) or ())]


def _open_mending(run: Run, earlier: Thread, model: str, tools: list[Tool]) -> None:
    unsent = run.state.ledger.unsent
    assert unsent
    prompt = run.prompt(
        run.strategy(model).mend_prompt,
        findings=[advice(finding) for finding in unsent.notes],
        method=unsent.data.get("method", ""),
        goal=run.state.started.goal,
    )
    briefing.open_thread(
        run,
        tools,
        role="actor",
        model=earlier.model,
        milestone=earlier.started.milestone,
        system=earlier.started.system,
        prompt=prompt,
        copy_of=earlier.id,
    )
