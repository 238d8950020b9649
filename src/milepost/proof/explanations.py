"""What the receipt says of each figure: how it was worked out, from which rows, and what confirms it."""

from __future__ import annotations

from collections.abc import Callable

from milepost.events import Figure, Proof
from milepost.guest.text.prose import Stated
from milepost.messages import LANGUAGES
from milepost.proof.claims import Claim
from milepost.proof.findings import Findings
from milepost.proof.result import flaw_notes
from milepost.proof.sources import is_calculated
from milepost.proof.wording import term
from milepost.record import Calculation

_MOST_KEPT = 3000
_LONGEST_CODE = 4000
_MOST_BEFORE, _MOST_AFTER = 60, 25
_NAMED_OPERATIONS = ("sum", "mean", "count", "median", "min", "max")
_FIRST = ("disputed", "unchecked", "confirmed", "label")


def with_figures(proof: Proof, findings: Findings) -> Proof:
    claims = [claim for claim in findings.claims if claim.status != "label" or claim.origin == "goal"]
    kept = set(sorted(claims, key=lambda claim: _FIRST.index(claim.status))[:_MOST_KEPT])
    calculations: dict[Calculation, int] = {}
    figures, doubted = [], {each.values["id"] for each in flaw_notes(findings)[0]}
    for claim in (claim for claim in claims if claim in kept):
        calculation, flawed = _calculation(claim), bool(claim.flaws & doubted)
        before, after = _around(claim.stated) if claim.file else ("", "")
        figures.append(
            Figure(
                text=claim.text,
                file=claim.file,
                occurrence=claim.occurrence,
                before=before,
                after=after,
                origin=claim.origin,
                where=claim.where,
                excerpt=claim.excerpt,
                code=claim.code,
                status="disputed" if flawed else "confirmed" if claim.status == "label" else claim.status,
                other=claim.other,
                account={language: _account(claim, calculation, flawed, language) for language in LANGUAGES},
                calculation=calculations.setdefault(calculation, len(calculations)) if calculation else None,
            )
        )
    labels = {figure.code for figure in figures}
    calls = findings.case.calls if figures else ()
    return proof.model_copy(
        update={
            "figures": tuple(figures),
            "calculations": tuple(
                c.model_dump(mode="json", exclude={"values", "flaws"}) for c in calculations
            ),
            "code": {call.label: call.text[:_LONGEST_CODE] for call in calls if call.label in labels},
        }
    )


def _around(stated: Stated) -> tuple[str, str]:
    start, end = stated.sentence
    before = stated.line[start : stated.numeral.start - stated.offset]
    after = stated.line[stated.numeral.end - stated.offset : end]
    if before.lstrip().startswith("|"):
        *cells, own = before.split("|")
        row = next(filter(str.strip, cells), "")
        column = "".join(stated.header.split("|")[len(cells) :][:1])
        names = " · ".join(filter(None, map(str.strip, (row, column))))
        before, after = f"{names} {own.lstrip()}", after.partition("|")[0]
    before, after = before.lstrip(), after.rstrip()
    return (
        "…" * (len(before) > _MOST_BEFORE) + before[-_MOST_BEFORE:],
        after[:_MOST_AFTER] + "…" * (len(after) > _MOST_AFTER),
    )


def _calculation(claim: Claim) -> Calculation | None:
    return next((each for each in claim.trail.calculations if each.file), None) if claim.trail else None


def _account(claim: Claim, calculation: Calculation | None, flawed: bool, language: str) -> str:
    def say(name: str, **values: object) -> str:
        return term(name, language).format(**values)

    if claim.origin == "goal":
        return say("from_goal") + say("stop")
    parts = (
        _rows_behind(claim, calculation, say)
        if calculation
        else [say(f"from_{claim.origin}", where=claim.where)]
    )
    if not calculation and claim.trail and not claim.trail.followed:
        parts.append(say("unfollowed"))
    standing = "disputed" if claim.status == "disputed" else "flawed" if flawed else claim.by or claim.status
    return say("semicolon").join([*parts, say(f"is_{standing}", other=claim.other)]) + say("stop")


def _rows_behind(claim: Claim, calculation: Calculation, say: Callable[..., str]) -> list[str]:
    counts = {
        "rows": f"{calculation.rows:,}",
        "of_rows": f"{calculation.of_rows:,}",
        "file": calculation.file,
    }
    rows = say("all_rows" if calculation.rows == calculation.of_rows else "some_rows", **counts)
    direct = is_calculated(claim) and claim.trail and claim.trail.calculations[0] is calculation
    if direct and calculation.column and calculation.operation in _NAMED_OPERATIONS:
        groups = say("for_each", by=say("comma").join(calculation.by)) if calculation.by else ""
        first = say(
            "over",
            what=say(f"the_{calculation.operation}", column=calculation.column),
            groups=groups,
            rows=rows,
        )
    else:
        first = say("worked_from", rows=rows)
    return [
        first,
        *(say(f"left_{each.why}", count=_rows(each.rows, say)) for each in calculation.left_out if each.rows),
    ]


def _rows(count: int, say: Callable[..., str]) -> str:
    return say("one_row") if count == 1 else say("many_rows", count=f"{count:,}")
