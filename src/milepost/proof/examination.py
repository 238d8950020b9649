"""All the proof that needs no model, on this turn's result."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from milepost.errors import MilepostError
from milepost.events import Doubt, Milestone, Note
from milepost.proof import damage, deliverables, file_roles
from milepost.proof.case import Case
from milepost.proof.deliverables import Deliverables
from milepost.proof.wording import note
from milepost.text import brief

if TYPE_CHECKING:
    from milepost.proof.claims import Claim, Table
    from milepost.record import Flaw


@dataclass
class Findings:
    case: Case
    files: Deliverables
    notes: list[Note] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)
    """What each result says; "" is the answer."""
    claims: list[Claim] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    copies: dict[str, str] = field(default_factory=dict)
    """From a result to the one of which it is another format."""
    flaws: dict[str, Flaw] = field(default_factory=dict)
    """Those that reach a claim."""
    found: str = ""
    """The name, or the yes or no, that the auditor gave as the answer."""
    answer_confirmed: bool = False
    """The answer holds that name."""
    method: str = ""
    """How the auditor says it worked."""
    unproved: dict[str, Note] = field(default_factory=dict)
    """Each milestone that no check has proved, and why."""
    broken: set[str] = field(default_factory=set)
    """The checks that fail at the end, or that pass only with their judge changed."""

    @property
    def open_claims(self) -> list[Claim]:
        return [claim for claim in self.claims if claim.is_open and claim.file not in self.copies]

    @property
    def has_confirmed(self) -> bool:
        statuses = [each.status for each in self.claims] + [each.status for each in self.tables]
        cited = any(each.code in ("citation_holds", "citations_hold") for each in self.notes)
        return "confirmed" in statuses or self.answer_confirmed or cited

    @property
    def worked_in_turn(self) -> bool:
        """Whether any call has computed or read something since the turn began."""
        case = self.case
        return any(c.finished and c.finished.seq > case.begins and c.kind != "other" for c in case.calls)


async def examine(case: Case) -> Findings:
    """The checks themselves have been run on these files."""
    findings = Findings(case, Deliverables(case))
    if case.ledger.last_call:
        await asyncio.to_thread(lambda: case.trail)
    if findings.worked_in_turn or case.assumptions:
        findings.files = Deliverables(case, frozenset(doubt.file for doubt in standing_doubts(case)))
    await _run_the_judges(findings)
    findings.notes += await deliverables.prove(findings.files)
    findings.notes += await damage.prove(case)
    if (
        findings.files.results
        or case.ledger.last_call
        or any(map(str.isdigit, case.answer))
        or "://" in case.answer
    ):
        from milepost.proof import result

        try:
            await result.read(findings)
        except MilepostError as error:
            findings.notes.append(note("unfinished", part="figures", cause=brief(str(error), 300)))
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
    for milestone in case.milestones:
        if fault := _fault_of(case, milestone):
            findings.unproved[milestone.id] = fault


def _fault_of(case: Case, milestone: Milestone) -> Note | None:
    about = {"milestone": milestone.id, "title": milestone.title}
    if not milestone.check:
        dropped = milestone.status == "unverified" and milestone.id not in case.ledger.stretches
        return note("dropped", **about) if dropped else None
    result = case.ledger.result_of(milestone.check)
    if result and not result.passed:
        return note("fails_at_end", **about, command=milestone.check, output=brief(result.output, 400))
    return None


async def weigh_checks(findings: Findings) -> None:
    """Where no confirmed claim speaks for a milestone of this turn, its check must be shown able to fail."""
    case, ledger = findings.case, findings.case.ledger
    for milestone in case.milestones:
        in_turn = ledger.finished_at.get(milestone.id, case.begins) >= case.begins
        if milestone.id in findings.unproved or not in_turn:
            continue
        if findings.has_confirmed and not _changes_a_program(case, milestone):
            continue
        result = await _weigh(case, milestone)
        if result and result.doubt:
            findings.unproved[milestone.id] = result
        elif result and milestone.check not in findings.broken:
            findings.notes.append(result)


async def _weigh(case: Case, milestone: Milestone) -> Note | None:
    ledger, command = case.ledger, milestone.check
    about = {"milestone": milestone.id, "title": milestone.title}
    if not command:
        retired = any(n.code == "retired" and n.values["milestone"] == milestone.id for n in ledger.reviews)
        return None if retired and milestone.status == "verified" else note("no_check", **about)
    if not ledger.result_of(command):
        return note("check_refused", **about)
    if command in case.started.checks:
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
    result = case.ledger.result_of(command)
    return bool(result and result.passed)
