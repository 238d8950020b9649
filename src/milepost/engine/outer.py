"""The outer loop: plan, work on the next milestone, revise after a failure.

Like the inner loop, each pass does the one thing that the state calls for.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from milepost.engine import actor, dead_ends, follow_up, people, planner, verifying
from milepost.engine import plan as plans
from milepost.engine.checks import failing_gate
from milepost.engine.halt import Halt
from milepost.engine.run import Run
from milepost.events import CheckRan, InputRequested, MilestoneStarted, Proof, RunStatus, Verdict
from milepost.recipes import is_recipe


@dataclass(frozen=True)
class Conclusion:
    status: RunStatus
    answer: str = ""
    reason: str = ""
    verdict: Verdict = "unchecked"
    proof: Proof = field(default_factory=Proof.model_construct)


async def pursue(run: Run) -> Conclusion:
    state = run.state
    if is_recipe(state.started.action):
        return await _recipe(run)
    if state.started.action:
        result = await actor.perform(run, state.started.action)
        return (
            Conclusion("done", result.output)
            if result.outcome == "ok"
            else Conclusion("failed", reason=result.output)
        )
    while True:
        await people.read_inbox(run)
        remaining = plans.open_leaves(state.plan)
        active = next((milestone for milestone in remaining if milestone.status == "active"), None)
        if verifying.is_due(run):
            await verifying.verify(run)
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


async def _recipe(run: Run) -> Conclusion:
    """The call brings its own receipt. The user's checks come on top."""
    from milepost.proof import receipt
    from milepost.proof.wording import note

    result = await actor.perform_recipe(run)
    for check in result.data.get("checks", ()):
        if check["command"] not in run.state.ledger.checks:
            run.emit(CheckRan(phase="after", **check))
    proof = Proof.model_validate(result.data.get("proof", {}))
    if result.outcome != "ok":
        return Conclusion("failed", reason=result.output, proof=proof)
    if failed := await failing_gate(run):
        return Conclusion("failed", result.output, f"The check failed.\n$ {failed.command}\n{failed.output}")
    gates = run.state.started.checks
    verdict: Verdict = (
        "verified" if (gates and not proof.doubts) or result.data.get("verified") else "unchecked"
    )
    verdict = "disputed" if any(doubt.disputes for doubt in proof.doubts) else verdict
    if gates:
        proof = receipt.with_established(
            proof, [note("gate_passes", command=gate) for gate in gates], verdict
        )
    return Conclusion("done", result.output, verdict=verdict, proof=proof)


async def _plan(run: Run) -> Conclusion | None:
    """Get a plan to go on with, or say why there will be none."""
    state = run.state
    small = run.models.get(run.settings.roles.planner).info.small
    if ending := dead_ends.no_more_plans(state, run.settings, small):
        return Conclusion(ending[0], reason=ending[1])
    if await _planned_in_steps(run):
        return None
    if not state.current and dead_ends.plans_alone(state, run.settings, small):
        planner.skip_planning(run)
        return None
    refusal = await planner.make_plan(run)
    if refusal is None or state.current is None:
        return None
    return Conclusion(
        "stuck" if state.times_stuck else "failed", reason=f"The planner gave up: {refusal.summary}"
    )


async def _planned_in_steps(run: Run) -> bool:
    state, settings = run.state, run.settings
    if state.current:
        # Only a small model's planner has no tools.
        due = not state.current.started.tools
    else:
        due = (
            not state.plan
            and settings.plan.enabled
            and run.models.get(settings.roles.planner).info.writes_code
        )
    if not due:
        return False
    from milepost.engine.small import steps

    return await steps.make_plan(run)


def _needs_review(run: Run) -> bool:
    state = run.state
    wanted = run.settings.plan.review and state.planned_by == "planner" and not state.last_actor
    return bool(state.review) or (wanted and f"plan{state.plan_seq}" not in state.answers)


async def _review(run: Run) -> None:
    name = run.state.review or f"plan{run.state.plan_seq}"
    shown = {"milestones": plans.as_drafts(run.state.plan)}
    people.request(
        run, InputRequested(request=name, kind="plan", text="Go ahead with this plan?", arguments=shown)
    )
    answer = await people.answer_to(run, name)
    if answer.approved and answer.arguments is not None:
        people.edit_plan(run, answer.arguments.get("milestones", []))


async def _conclude(run: Run) -> Conclusion:
    """Checks and proof normally ran at the last submit; an edit of the plan can leave them to here."""
    from milepost.engine import proving

    if failed := await failing_gate(run):
        return Conclusion(
            "failed", run.state.answer, f"The check failed.\n$ {failed.command}\n{failed.output}"
        )
    proved = await proving.conclusion(run)
    answer = run.state.answer
    if any(doubt.kind == "audit" for doubt in proved.proof.doubts):
        from milepost.engine.small.coach import hedged

        answer = hedged(run, answer)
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
