"""When each proof runs, and who hears of a finding: the actor once, the planner once, then the user.

Every result is logged under what it examined, so going through all of it again repeats nothing.
"""

from __future__ import annotations

import asyncio
from datetime import datetime

from milepost.engine import (
    auditor,
    check_review,
    checks,
    extension,
    follow_up,
    meant_tests,
    own_check,
    project,
)
from milepost.engine import plan as plans
from milepost.engine.proof_case import case_of
from milepost.engine.run import Run
from milepost.events import Milestone, MilestoneStatus, Note, Proof, ProofRan, ThreadFinished
from milepost.proof import alteration, explanations, file_roles, judges, receipt, strength, verdict
from milepost.proof.examination import examine, weigh_checks
from milepost.proof.findings import Findings
from milepost.proof.verdict import Proved
from milepost.proof.wording import advice, kind_of, note

_MOST_ROUNDS = 4
_TESTED_FIRST = 4
"""So few figures are tried on the user's own checks before an auditor is paid."""


async def status_of(
    run: Run, milestone: Milestone, claim: ThreadFinished, *, may_mend: bool
) -> MilestoneStatus | None:
    """For a milestone that the actor has done. None when findings have been logged for it to mend first."""
    if plans.open_leaves(run.state.plan) != [milestone]:
        return "verified" if await _is_sound(run, milestone, claim.summary) else "unverified"
    proved = await _prove(run, claim.summary, claim.thread or "", may_mend=may_mend)
    if proved is None:
        return None
    _bring_plan_up_to_date(run, proved)
    run.proved = (run.state.plan_seq, run.state.ledger.version, claim.summary), proved
    return "verified" if milestone.id in proved.milestones else "unverified"


async def conclusion(run: Run) -> Proved:
    """For a run with nothing left to do. A proof that was not finished is taken up again."""
    state, ledger = run.state, run.state.ledger
    if run.proved and run.proved[0] == (state.plan_seq, ledger.version, state.answer):
        return run.proved[1]
    last = ledger.answers[-1] if ledger.answers else None
    worked_at = ledger.steps[-1].event.seq if ledger.steps else 0
    unchanged = last and last.seq > max(state.plan_seq, worked_at, state.terms_at)
    if last and unchanged and not any(doubt.kind == "unfinished" for doubt in last.proof.doubts):
        return Proved(last.verdict, last.proof)
    proved = await _prove(run, state.answer, state.last_actor or "", may_mend=False)
    assert proved
    _bring_plan_up_to_date(run, proved)
    return proved


def cut_short(run: Run, cause: str) -> Proof:
    language = receipt.language_of(run.state.started.goal)
    return receipt.write([note("unfinished", part="all", cause=cause)], language, "unchecked")


async def _is_sound(run: Run, milestone: Milestone, answer: str) -> bool:
    if not milestone.check or not run.state.ledger.result_of(milestone.check):
        return False
    case = await case_of(run, answer)
    own = [] if milestone.check in case.started.checks else [await strength.prove(case, milestone)]
    return not any(each.doubt for each in [*own, *await judges.prove(case, milestone.check)])


async def _prove(run: Run, answer: str, actor: str, *, may_mend: bool) -> Proved | None:
    """What costs no model call comes first, so that nobody is paid to examine work that is about to change."""
    await checks.bring_up_to_date(run)
    findings = await examine(await case_of(run, answer))
    for each in extension.installed():
        each.examine(findings)
    run.strategy_of(actor).examine(run, findings, actor)
    if await meant_tests.allow(run, findings, actor):
        return await _prove(run, answer, actor, may_mend=may_mend)
    # The planner comes first only if it may want to retire a check that the actor would have to satisfy.
    if any(each.code == "fails_at_end" for each in findings.unproved.values()) and await _review(
        run, findings, actor
    ):
        return await _prove(run, answer, actor, may_mend=may_mend)
    if may_mend and _send_back(run, verdict.doubts(findings)):
        return None
    await _confirm(run, findings, actor)
    beyond = any(claim.beyond_the_auditor for claim in findings.claims) or run.settings.proof.audit == "never"
    typed = verdict.unsourced(findings) if beyond or findings.case.is_about_code else []
    if may_mend and _send_back(
        run, [*verdict.doubts(findings), *typed], verdict.method_for_the_actor(findings)
    ):
        return None
    await weigh_checks(findings)
    if may_mend and _send_back(run, _for_want_of_a_check(run, findings)):
        return None
    if await _review(run, findings, actor):
        return await _prove(run, answer, actor, may_mend=may_mend)
    if run.settings.proof.audit != "never":
        await run.strategy(run.settings.roles.auditor).read(run, findings, actor)
        if may_mend and _send_back(run, verdict.doubts(findings)):
            return None
    if findings.case.is_about_code and not findings.case.only_talks:
        earlier = findings.case.earlier_answers
        since = datetime.fromisoformat(earlier[-1].time).timestamp() if earlier else 0
        findings.assumed += [note("own_installs", name=name) for name in project.own_installs(run, since)]
    return await asyncio.to_thread(_written_up, findings, run.has_full_planner, _hosts(run))


async def _confirm(run: Run, findings: Findings, actor: str) -> None:
    """A planner's check may share the actor's misreading, so it counts only where the auditor gave nothing."""
    gates, case = findings.case.started.checks, findings.case
    if run.settings.proof.audit == "auto" and len(findings.open_claims) <= 2 * _TESTED_FIRST:
        await alteration.confirm(findings, gates, _TESTED_FIRST)
    failure = None
    if run.settings.proof.audit != "never" and auditor.is_due(run, findings):
        failure = await run.strategy(run.settings.roles.auditor).audit(run, findings, actor)
    verdict.carry_over(findings)
    for commands in dict.fromkeys([gates, tuple(case.commands)]):
        await alteration.confirm(findings, commands)
    verdict.carry_over(findings)
    needed = [claim for claim in findings.open_claims if not claim.may_be_a_label]
    unchecked = any(table.status == "unchecked" for table in findings.tables)
    if failure and (needed or unchecked or not (findings.has_confirmed or case.commands)):
        findings.notes.append(failure)


def _for_want_of_a_check(run: Run, findings: Findings) -> list[Note]:
    """For a change to code that the actor could still prove."""
    milestone = findings.case.milestones[-1]
    fault = findings.unproved.get(milestone.id)
    is_weak = fault and fault.code in ("no_check", "passes_before", "survives_junk")
    may_name_one = follow_up.is_unplanned(run, milestone) and own_check.is_wanted(run, milestone)
    changed_code = any(map(file_roles.is_source, findings.case.turn_changes))
    return [note("wants_check")] if is_weak and may_name_one and changed_code else []


def _hosts(run: Run) -> list[Note]:
    reached = sorted(run.state.exposure.reached)
    return [note("hosts_reached", hosts=", ".join(reached))] if reached else []


def _written_up(findings: Findings, planned: bool, hosts: list[Note]) -> Proved:
    outcome = verdict.conclude(findings, planned=planned)
    language = receipt.language_of(findings.case.started.goal)
    proof = receipt.write(
        [*outcome.notes, *hosts], language, outcome.verdict, outcome.assumptions, outcome.headline
    )
    return Proved(outcome.verdict, explanations.with_figures(proof, findings), frozenset(outcome.proved))


async def _review(run: Run, findings: Findings, actor: str) -> bool:
    done = ("review", str(run.state.turns[-1].begins)) in run.state.ledger.results
    if done or not findings.unproved or not run.has_full_planner:
        return False
    return await check_review.review(run, findings, actor)


def _send_back(run: Run, notes: list[Note], method: str = "") -> bool:
    """Log the findings that the actor has not had and could mend. False if there are none."""
    rounds, turns = run.state.ledger.sent, run.state.turns
    if turns[1:] and turns[-1].tree == run.state.tree:
        # The user has seen it, and decides. A question is no reason to take the change back.
        notes = [each for each in notes if kind_of(each) != "judge_changed"]
    heard = {_identity(each) for sent in rounds for each in sent}
    new = tuple({n.text: n for n in notes if n.doubt and advice(n) and _identity(n) not in heard}.values())
    if not new or len(rounds) >= _MOST_ROUNDS:
        return False
    run.emit(ProofRan(kind="mend", key=str(run.state.seq), notes=new, data={"method": method}))
    return True


def _identity(finding: Note) -> tuple[str, ...]:
    """What stays the same when a finding comes back. The auditor and the reader are heard once on each file."""
    if finding.code in ("audit_differs", "reader_fault") or finding.code.startswith("table_"):
        return finding.code, finding.values["file"]
    if "id" in finding.values:
        return finding.code, finding.values["id"]
    passing = ("output", "theirs", "cause", "count")
    return (finding.code, *(value for name, value in finding.values.items() if name not in passing))


def _bring_plan_up_to_date(run: Run, proved: Proved) -> None:
    """The end may prove an earlier milestone, or undo its proof."""
    plan = run.state.plan
    for milestone in plans.leaves(plan):
        if milestone.status in plans.FINISHED:
            status = "verified" if milestone.id in proved.milestones else "unverified"
            plan = plans.update(plan, milestone.id, status=status)
    if plan != run.state.plan:
        run.emit(ProofRan(kind="plan", milestones=plan))
