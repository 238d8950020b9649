"""What the receipt says of each figure: how it was worked out, from which rows, and what confirms it."""

from __future__ import annotations

from milepost.events import Figure, Proof
from milepost.proof.claims import Claim
from milepost.proof.findings import Findings
from milepost.proof.sources import is_calculated
from milepost.proof.wording import LANGUAGES, term
from milepost.record import Calculation

_MOST_KEPT = 3000
_LONGEST_CODE = 4000
_FIRST = ("disputed", "unchecked", "confirmed", "label")


def with_figures(proof: Proof, findings: Findings) -> Proof:
    claims = [claim for claim in findings.claims if claim.status != "label" or claim.origin == "goal"]
    kept = set(sorted(claims, key=lambda claim: _FIRST.index(claim.status))[:_MOST_KEPT])
    calculations: dict[Calculation, int] = {}
    figures = []
    for claim in (claim for claim in claims if claim in kept):
        calculation = _calculation(claim)
        figures.append(
            Figure(
                text=claim.text,
                file=claim.file,
                occurrence=claim.occurrence,
                origin=claim.origin,
                where=claim.where,
                excerpt=claim.excerpt,
                code=claim.code,
                status="confirmed" if claim.status == "label" else claim.status,
                other=claim.other,
                account={language: _account(claim, calculation, language) for language in LANGUAGES},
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


def _calculation(claim: Claim) -> Calculation | None:
    return next((each for each in claim.trail.calculations if each.file), None) if claim.trail else None


def _account(claim: Claim, calculation: Calculation | None, language: str) -> str:
    def say(name: str, **values: object) -> str:
        return term(name, language).format(**values)

    if claim.origin == "goal":
        return say("from_goal") + say("stop")
    parts = [say(f"from_{claim.origin}", where=claim.where)]
    if calculation:
        rows = say(
            "all_rows" if calculation.rows == calculation.of_rows else "some_rows", **_counts(calculation)
        )
        direct = is_calculated(claim) and claim.trail and claim.trail.calculations[0] is calculation
        if (
            direct
            and calculation.column
            and term(f"the_{calculation.operation}", language) != f"the_{calculation.operation}"
        ):
            what = say(f"the_{calculation.operation}", column=calculation.column)
            groups = say("for_each", by=say("comma").join(calculation.by)) if calculation.by else ""
            parts = [say("over", what=what, groups=groups, rows=rows)]
        else:
            parts = [say("worked_from", rows=rows)]
        parts += [
            say(f"left_{each.why}", count=f"{each.rows:,}") for each in calculation.left_out if each.rows
        ]
    elif claim.trail and not claim.trail.followed:
        parts.append(say("unfollowed"))
    parts.append(
        say(
            f"is_{claim.by or claim.status}" if claim.status != "disputed" else "is_disputed",
            other=claim.other,
        )
    )
    return say("semicolon").join(parts) + say("stop")


def _counts(calculation: Calculation) -> dict[str, str]:
    return {"rows": f"{calculation.rows:,}", "of_rows": f"{calculation.of_rows:,}", "file": calculation.file}
