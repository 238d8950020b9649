"""The outer loop: plan, work on the next milestone, revise after a failure.

Like the inner loop, each pass does the one thing that the state calls for.
"""

from __future__ import annotations

from milepost.engine import actions, actor, dead_ends, follow_up, people
from milepost.engine import plan as plans
from milepost.engine.checks import failing_gate, failure_report
from milepost.engine.endings import Conclusion, Halt
from milepost.engine.run import Run
from milepost.events import InputRequested, MilestoneStarted
from milepost.messages import coded


async def pursue(run: Run) -> Conclusion:
    state = run.state
    if state.started.action:
        return await actions.perform(run, state.started.action)
    while True:
        await people.read_inbox(run)
        remaining = plans.open_leaves(state.plan)
        active = next((milestone for milestone in remaining if milestone.status == "active"), None)
        if state.started.results and not state.last_actor:
            await actor.verify(run)
        elif active:
            await actor.work_on(run, active)
        elif follow_up.is_due(run):
            follow_up.begin(run)
        elif state.current or state.setback or not state.plan:
            if conclusion := await _plan(run):
                return conclusion
        elif _needs_review(run):
            await _review(run)
        elif remaining:
            run.emit(MilestoneStarted(milestone=remaining[0].id))
        else:
            return await _conclude(run)


async def _plan(run: Run) -> Conclusion | None:
    """Get a plan to go on with, or say why there will be none."""
    state, strategy = run.state, run.strategy(run.settings.roles.planner)
    if ending := dead_ends.no_more_plans(state, run.settings, strategy.plans):
        return Conclusion(ending[0], reason=ending[1])
    refusal = await strategy.plan(run)
    if refusal is None or state.current is None:
        return None
    return Conclusion(
        "stuck" if state.times_stuck else "failed", reason=coded("run.gave_up", rest=refusal.said)
    )


def _needs_review(run: Run) -> bool:
    state = run.state
    wanted = run.settings.plan.review and state.planned_by == "planner" and not state.last_actor
    return bool(state.review) or (wanted and f"plan{state.plan_seq}" not in state.answers)


async def _review(run: Run) -> None:
    name = run.state.review or f"plan{run.state.plan_seq}"
    shown = {"milestones": plans.as_drafts(run.state.plan)}
    people.request(
        run, InputRequested(request=name, kind="plan", text=coded("approval.plan"), arguments=shown)
    )
    answer = await people.answer_to(run, name)
    if answer.approved and answer.arguments is not None:
        people.edit_plan(run, answer.arguments.get("milestones", []))


async def _conclude(run: Run) -> Conclusion:
    """Checks and proof normally ran at the last submit; an edit of the plan can leave them to here."""
    from milepost.engine import proving

    if failed := await failing_gate(run):
        return Conclusion("failed", run.state.answer, failure_report(failed))
    proved = await proving.conclusion(run)
    answer = run.strategy_of(run.state.last_actor or "").answer(run, proved.proof)
    return Conclusion("done", answer, verdict=proved.verdict, proof=proved.proof)


def halted(run: Run, halt: Halt) -> Conclusion:
    """A limit that is reached while finished work is being proved costs the proof, not the work."""
    state, ledger = run.state, run.state.ledger
    remaining = plans.open_leaves(state.plan)
    gates = [ledger.result_of(command) for command in state.started.checks]
    in_proof = ledger.claim is not None and len(remaining) == 1 and not state.unheard
    if halt.status != "limit" or not in_proof or not all(gate and gate.passed for gate in gates):
        return Conclusion(halt.status, reason=halt.reason)
    from milepost.engine import proving

    assert ledger.claim
    actor.finish(run, remaining[0], ledger.claim, "unverified")
    return Conclusion("done", state.answer, proof=proving.cut_short(run, halt.reason))
