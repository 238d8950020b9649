"""What the receipt says of each figure: how it was worked out, from which rows, and what confirms it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from milepost.events import Figure, Proof
from milepost.guest.text.prose import Stated
from milepost.messages import LANGUAGES
from milepost.proof.claims import Claim
from milepost.proof.findings import Findings
from milepost.proof.parts import Part
from milepost.proof.result import flaw_notes
from milepost.proof.wording import listed, term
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
        parts, flawed = _parts(claim), bool(claim.flaws & doubted)
        # The rows of one part of several would pass for all that is behind it.
        calculation = parts[0].rows if len(parts) == 1 else None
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
                account={language: _account(claim, parts, flawed, language) for language in LANGUAGES},
                calculation=calculations.setdefault(calculation, len(calculations)) if calculation else None,
            )
        )
    labels = {figure.code for figure in figures}
    calls = findings.case.calls if figures else ()
    return proof.model_copy(
        update={
            "figures": tuple(figures),
            "calculations": tuple(
                c.model_dump(mode="json", exclude={"values", "flaws", "groups", "members"})
                for c in calculations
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


def _parts(claim: Claim) -> tuple[Part, ...]:
    """Where its values do not show them, it can still be of no other rows than those that all its code used."""
    trail = claim.trail
    if not trail or trail.parts:
        return trail.parts if trail else ()
    of_files = [each for each in trail.calculations if each.file]
    same_rows = len({(each.file, each.sheet, each.rows, each.used) for each in of_files}) == 1
    if same_rows and {*trail.files} <= {of_files[0].file, *of_files[0].more_files}:
        return (Part(of_files[0], is_total=True),)
    return ()


def _account(claim: Claim, parts: Sequence[Part], flawed: bool, language: str) -> str:
    def say(name: str, **values: object) -> str:
        return term(name, language).format(**values)

    if claim.origin == "goal":
        return say("from_goal") + say("stop")
    trail = claim.trail
    if parts:
        said = _rows_behind(claim, parts, say)
    elif trail and (files := [each.file for each in trail.calculations if each.file]):
        files = list(dict.fromkeys([*trail.files, *files]))
        said = [say("from_one_file" if len(files) == 1 else "from_some_files", files=listed(files))]
    else:
        said = [say(f"from_{claim.origin}", where=claim.where)]
        said += [say("unfollowed")] if trail and not trail.followed else []
    standing = "disputed" if claim.status == "disputed" else "flawed" if flawed else claim.by or claim.status
    return say("semicolon").join([*said, say(f"is_{standing}", other=claim.other)]) + say("stop")


def _rows_behind(claim: Claim, parts: Sequence[Part], say: Callable[..., str]) -> list[str]:
    every = [part.rows for part in parts]
    calculation, name = every[0], parts[0].name
    rows = say("and_rows").join(dict.fromkeys(_which_rows(each, say) for each in every))
    is_exact = len(parts) == 1 and claim.trail and claim.trail.parts
    by = say("comma").join(calculation.by)
    if is_exact and calculation.column and calculation.operation in _NAMED_OPERATIONS:
        groups = say("for_group" if name else "for_each", by=by, group=name) if by else ""
        what = say(f"the_{calculation.operation}", column=calculation.column)
        said = [say("over", what=what, groups=groups, rows=rows)]
        if calculation.made_from:
            said.append(say("made_from", column=calculation.column, columns=listed(calculation.made_from)))
    else:
        said = [say("worked_for_group" if name else "worked_from", rows=rows, by=by, group=name)]
    if len(parts) > 1:
        return said
    if by and not name and calculation.operation != "nunique":
        said.append(say("all_groups"))
    if calculation.joined and (
        others := [f for f in calculation.more_files if f not in calculation.appended]
    ):
        said.append(say("joined_with", files=listed(others)))
    return said + [
        say(
            "left_condition" if each.condition else f"left_{each.why}",
            count=_rows(each.rows, say),
            condition=each.condition,
        )
        for each in calculation.left_out
        if each.rows
    ]


def _which_rows(calculation: Calculation, say: Callable[..., str]) -> str:
    rows, of_rows = calculation.rows, calculation.of_rows
    # After a join or a melt, there may be more rows than the file has.
    name = "all_rows" if rows == of_rows else "some_rows" if rows < of_rows else "spread_rows"
    return say(
        name, rows=f"{rows:,}", of_rows=f"{of_rows:,}", file=listed([calculation.file, *calculation.appended])
    )


def _rows(count: int, say: Callable[..., str]) -> str:
    return say("one_row") if count == 1 else say("many_rows", count=f"{count:,}")
