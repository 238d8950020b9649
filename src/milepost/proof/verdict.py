"""What the findings add up to."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import groupby

from milepost.events import Note, Proof, Verdict
from milepost.guest.text.numbers import Reading, index_of, numerals, values
from milepost.proof import arithmetic, result, workbooks
from milepost.proof.case import Case
from milepost.proof.claims import Claim, Table
from milepost.proof.examination import standing_doubts
from milepost.proof.findings import Findings
from milepost.proof.wording import disputes, listed, note
from milepost.text import brief

_MOST_DOUBTS = 12


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    proved: set[str]
    """The ids of the milestones."""
    notes: list[Note]
    assumptions: list[Note] = field(default_factory=list)
    headline: str = ""
    """A term, in place of the verdict's own."""


@dataclass(frozen=True)
class Proved:
    verdict: Verdict
    proof: Proof
    milestones: frozenset[str] = frozenset()


def carry_over(findings: Findings) -> None:
    """From confirmed figures to those that follow from them, and to the same text in another format."""
    known = [c for c in findings.claims if c.status == "confirmed" or c.origin == "goal"]
    in_the_head = [claim for claim in findings.open_claims if claim.origin != "code"]
    for claim in list(arithmetic.derived(in_the_head, [c for c in known if c.file not in findings.copies])):
        claim.confirm("arithmetic")
    for copy, original in findings.copies.items():
        twins = {claim.text: claim for claim in findings.claims if claim.file == original}
        figures = index_of(claim.stated.numeral.value for claim in twins.values())
        for claim in findings.claims:
            if claim.file == copy and (twin := twins.get(claim.text)):
                claim.status, claim.by, claim.other = twin.status, twin.by, twin.other
            elif claim.file == copy and claim.is_open:
                # A format adds numbers of its own, on pages and axes.
                same = figures.holds(claim.readings)
                claim.status = (
                    "label" if not same or not any(c.is_open for c in twins.values()) else "unchecked"
                )


def doubts(findings: Findings) -> list[Note]:
    """All that speaks against the result so far. What is merely unconfirmed comes at the end."""
    notes = [*findings.notes, *findings.unproved.values(), *result.flaw_notes(findings)[0]]
    disputed = [c for c in findings.claims if c.status == "disputed" and c.file not in findings.copies]
    for claim in list({(c.file, c.signed, c.other): c for c in reversed(disputed)}.values())[::-1][
        :_MOST_DOUBTS
    ]:
        line = claim.stated.line[slice(*claim.stated.sentence)]
        about = {
            "ours": claim.signed,
            "theirs": claim.other,
            "line": brief(line.replace("**", "").strip("|#*- "), 240),
        }
        notes.append(note("audit_differs", file=claim.file, **about))
    notes += [_about(table) for table in findings.tables if table.status == "disputed"]
    return [each for each in notes if each.doubt]


def unsourced(findings: Findings) -> list[Note]:
    """Figures that no code gave and nothing confirms."""
    typed = [c for c in findings.open_claims if c.origin == "none" and not c.may_be_a_label]
    sourced = [claim for claim in findings.claims if claim.origin != "none"]
    in_the_head = set(arithmetic.derived(typed, sourced))
    places = dict.fromkeys((claim.signed, claim.file) for claim in typed if claim not in in_the_head)
    return [note("no_source", figure=text, file=file) for text, file in list(places)[:_MOST_DOUBTS]]


def method_for_the_actor(findings: Findings) -> str:
    """Without the auditor's values, which the actor could only copy."""
    theirs = index_of(value for claim in findings.claims for value, _ in values(claim.other))
    text = findings.method
    for numeral in reversed(list(numerals(text))):
        if theirs.holds(Reading(value, max(slack, 0.005)) for value, slack in numeral.readings):
            text = f"{text[: numeral.start]}…{text[numeral.end :]}"
    return text


def _about(table: Table) -> Note:
    if table.is_an_edit:
        return workbooks.finding(table)
    found = table.comparison
    about = {
        "file": table.file,
        "table": table.name,
        "rows": found["rows"],
        "their_rows": found["their_rows"],
    }
    example = next(iter(found.get("examples", ())), None)
    if example and example["ours"] and example["theirs"]:
        return note("table_differs", **about, count=found["differing"], **example)
    if example:
        return note("table_has_more" if example["ours"] else "table_lacks", **about, **example)
    return note("table_rows_differ", **about)


def conclude(findings: Findings, *, planned: bool) -> Outcome:
    case, gates = findings.case, findings.case.started.checks
    gates_hold = case.users_checks_decide and not findings.broken.intersection(gates)
    established = [*_confirmed(findings), *(each for each in findings.notes if not each.doubt)]
    # With no audit to confirm it, or no code to have given it, that a figure was typed says nothing.
    unaudited = any(each.values.get("part") == "audit" for each in findings.notes)
    against = [*doubts(findings), *([] if unaudited or case.started.results else unsourced(findings))]
    against += _unconfirmed(
        findings, {(n.values["figure"], n.values["file"]) for n in against if "figure" in n.values}
    )
    # Code is read again only when some of it has changed.
    against += [
        note("stands" if doubt.disputes else "stands_unchecked", file=doubt.file)
        for doubt in standing_doubts(case)
        if not findings.files.reopened
        or (case.is_about_code and case.only_talks and doubt.file not in findings.texts)
    ]
    if case.only_talks:
        against, established = _after_a_reply(findings, against), [*established, *_left_alone(case)]
    if gates_hold:
        # The user's check says when the work is done, so the planner's need prove nothing.
        against = [each for each in against if each not in findings.unproved.values() or disputes(each)]
    missing = [each for each in against if each.code == "no_check"]
    if missing and (not planned or len(missing) == len(case.milestones) or len(missing) < len(against)):
        against = [each for each in against if each not in missing] or [note("nothing_checked")]
    if findings.method and any(each.code.startswith(("audit_differs", "table_")) for each in against):
        established.append(note("audit_method", method=brief(findings.method, 600)))
    verdict: Verdict = "disputed" if any(map(disputes, against)) else "unchecked" if against else "verified"
    ended = {m.id: m for m in case.milestones if not case.ledger.is_of_turn(m.id, case.begins)}
    proved = {
        m.id
        for m in case.milestones
        if m.check not in findings.broken
        and (m.status == "verified" if m.id in ended else verdict == "verified" or _is_tested(findings, m.id))
    }
    chosen = result.flaw_notes(findings)[1]
    told = [case.assumption_about(each.values["id"]) for each in chosen]
    others = [result.without_ids(findings, text) for text in case.assumptions if text not in told]
    assumed = [*chosen, *findings.assumed, *(note("assumed", text=text) for text in others)]
    is_kept = verdict == "verified" and case.only_talks and case.is_about_code and not findings.has_confirmed
    return Outcome(verdict, proved, [*against, *established], assumed, "verified_earlier" * is_kept)


def _left_alone(case: Case) -> list[Note]:
    return [note("left_alone")] if case.made and not case.changed_by_others else []


def _after_a_reply(findings: Findings, against: list[Note]) -> list[Note]:
    """Words alone need no check of their own, and prove nothing of work that was left unproved."""
    case, last = findings.case, findings.case.earlier_answers[-1]
    if not findings.worked_in_turn or case.made:
        against = [each for each in against if each.code != "no_check"]
    if case.made and any(
        doubt.kind in ("unproved", "weak_check", "unfinished") for doubt in last.proof.doubts
    ):
        return [*against, note("still_unproved")]
    tested_again = case.is_about_code and case.started.checks
    if (
        (last.verified or case.made)
        and case.changed_by_others
        and not (tested_again or findings.has_confirmed)
    ):
        return [*against, note("changed_since", files=listed(case.changed_by_others))]
    borne_out = findings.has_confirmed or last.verified or bool(case.made and last.proof.doubts)
    return against if against or borne_out else [note("nothing_checked")]


def _is_tested(findings: Findings, milestone: str) -> bool:
    sound = ("sound", "failed_before", "behaviour_kept")
    return any(each.code in sound and each.values["milestone"] == milestone for each in findings.notes)


def _confirmed(findings: Findings) -> list[Note]:
    notes = []
    claims = [c for c in findings.claims if c.status == "confirmed" and c.file not in findings.copies]
    # That two calculations share a flaw establishes nothing.
    doubted = {each.values["id"] for each in result.flaw_notes(findings)[0]}
    claims = [claim for claim in claims if not claim.flaws & doubted]
    for by, group in groupby(sorted(claims, key=lambda claim: claim.by), lambda claim: claim.by):
        spellings = {claim.stated.value: claim.signed for claim in reversed(list(group))}
        firsts = dict.fromkeys(spellings[claim.stated.value] for claim in claims if claim.by == by)
        notes.append(note(f"by_{by}", figures=listed(firsts)))
    for table in findings.tables:
        if table.status == "confirmed" and table.is_an_edit:
            notes.append(workbooks.finding(table))
        elif table.status == "confirmed":
            notes.append(note(f"table_by_{table.by}", table=table.name, rows=f"{table.outline['rows']:,}"))
    return notes + (
        [note("audit_finds_the_same", theirs=findings.found)] if findings.answer_confirmed else []
    )


def _unconfirmed(findings: Findings, said: set[tuple[str, str]]) -> list[Note]:
    notes = []
    unchecked = [table for table in findings.tables if table.status == "unchecked"]
    by_file: dict[str, list[Claim]] = {}
    for claim in findings.open_claims:
        if (claim.signed, claim.file) not in said and not any(table.holds(claim) for table in unchecked):
            by_file.setdefault(claim.file, []).append(claim)
    notes += [workbooks.finding(table) for table in unchecked if table.is_an_edit]
    for table in (table for table in unchecked if not table.is_an_edit):
        columns = listed(table.comparison.get("uncompared", ()))
        code = "columns_unchecked" if columns else "table_unchecked"
        notes.append(note(code, file=table.file, table=table.name, columns=columns))
    return notes + [
        note("unconfirmed", file=file, figures=listed(claim.signed for claim in claims))
        for file, claims in by_file.items()
    ]
