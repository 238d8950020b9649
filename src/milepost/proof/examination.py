"""All the proof that needs no model, on this turn's result."""

from __future__ import annotations

import asyncio

from milepost.errors import MilepostError
from milepost.events import Doubt, Milestone, Note
from milepost.proof import deliverables, file_roles, queries, result, workbooks
from milepost.proof.case import Case
from milepost.proof.deliverables import Deliverables
from milepost.proof.findings import Findings
from milepost.proof.wording import listed, note, unfinished
from milepost.text import brief


async def examine(case: Case) -> Findings:
    """The checks themselves have been run on these files."""
    findings = Findings(case, Deliverables(case))
    if case.ledger.last_call:
        await asyncio.to_thread(lambda: case.trail)
        findings.notes += queries.cite(call.query for call in case.calls if call.query)
    if findings.worked_in_turn or case.ledger.declared(case.begins):
        findings.files = Deliverables(case, frozenset(doubt.file for doubt in standing_doubts(case)))
    await _run_the_judges(findings)
    findings.notes += await deliverables.prove(findings.files)
    await workbooks.prove(findings)
    if findings.edited or any(change.old for change in case.changes.values()):
        from milepost.proof import damage

        findings.notes += await damage.prove(case, findings.edited)
    if (
        findings.files.results
        or case.ledger.last_call
        or any(map(str.isdigit, case.answer))
        or "://" in case.answer
    ):
        try:
            await result.read(findings)
        except MilepostError as error:
            findings.notes.append(unfinished("figures", error))
    return findings


def standing_doubts(case: Case) -> list[Doubt]:
    """The last turn's doubts about files that are still as they were."""
    last = case.earlier_answers[-1].proof.doubts if case.earlier_answers else ()
    return [d for d in last if d.file in case.changes and d.file not in case.turn_changes]


async def _run_the_judges(findings: Findings) -> None:
    case = findings.case
    findings.notes += [
        note("gate_passes", command=gate) for gate in case.started.checks if _passes(case, gate)
    ]
    for command in case.commands:
        from milepost.proof import judges

        notes = await judges.prove(case, command) if _passes(case, command) else ()
        findings.notes += notes
        if not _passes(case, command) or any(each.doubt for each in notes):
            findings.broken.add(command)
    findings.notes += case.ledger.reviews
    if case.commands and (meant := [path for path in case.meant_tests if path in case.turn_changes]):
        findings.assumed.append(note("tests_meant", files=listed(meant)))
    for milestone in case.milestones:
        if fault := _fault_of(case, milestone):
            findings.unproved[milestone.id] = fault


def _fault_of(case: Case, milestone: Milestone) -> Note | None:
    about = {"milestone": milestone.id, "title": milestone.title}
    if not milestone.check:
        dropped = milestone.status == "unverified" and milestone.id not in case.ledger.stretches
        return note("dropped", **about) if dropped else None
    outcome = case.ledger.result_of(milestone.check)
    if outcome and not outcome.passed:
        return note("fails_at_end", **about, command=milestone.check, output=brief(outcome.output, 400))
    return None


async def weigh_checks(findings: Findings) -> None:
    """Where no confirmed claim speaks for a milestone of this turn, its check must be shown able to fail."""
    case, ledger = findings.case, findings.case.ledger
    for milestone in case.milestones:
        if milestone.id in findings.unproved or not ledger.is_of_turn(milestone.id, case.begins):
            continue
        if findings.has_confirmed and not _changes_a_program(case, milestone):
            continue
        outcome = await _weigh(case, milestone)
        if outcome and outcome.doubt:
            findings.unproved[milestone.id] = outcome
        elif outcome and milestone.check not in findings.broken:
            findings.notes.append(outcome)
    if _rests_on_the_users_checks(findings):
        from milepost.proof import strength

        findings.notes += await strength.of_the_users_checks(case)


def _rests_on_the_users_checks(findings: Findings) -> bool:
    """A change to code, which the reader is spared only if they test it."""
    case = findings.case
    if not case.users_checks_decide or case.settings.audit == "never" or findings.broken:
        return False
    return case.is_about_code and any(map(file_roles.is_source, case.turn_changes))


async def _weigh(case: Case, milestone: Milestone) -> Note | None:
    ledger, command = case.ledger, milestone.check
    about = {"milestone": milestone.id, "title": milestone.title}
    if not command and case.started.checks and not case.users_checks_decide:
        from milepost.proof import strength

        for check in case.started.checks:
            if not (
                outcome := await strength.prove(case, milestone.model_copy(update={"check": check}))
            ).doubt:
                break
        return outcome
    if not command:
        retired = any(n.code == "retired" and n.values["milestone"] == milestone.id for n in ledger.reviews)
        return None if retired and milestone.status == "verified" else note("no_check", **about)
    if not ledger.result_of(command):
        return note("check_refused", **about)
    if command in case.started.checks and case.users_checks_decide:
        return None
    from milepost.proof import strength

    return await strength.prove(case, milestone)


def _changes_a_program(case: Case, milestone: Milestone) -> bool:
    """An audit looks at results, so it says nothing about a program that the user will keep."""
    changes = case.changes_in(case.ledger.stretch(milestone.id))
    kept = {*case.handed_in, *(() if case.turn_changes.keys() & _data_outputs(case) else case.asked.outputs)}
    return any(file_roles.is_source(path) and path in kept for path in changes)


def _data_outputs(case: Case) -> set[str]:
    """A new script is borne out by the results that it was asked to give."""
    return {path for path in case.asked.outputs if not file_roles.is_source(path)}


def _passes(case: Case, command: str) -> bool:
    outcome = case.ledger.result_of(command)
    return bool(outcome and outcome.passed)
