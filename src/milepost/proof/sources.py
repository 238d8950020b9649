"""Where each figure came from: the goal, code, a fetched page or an input. A source confirms nothing."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import cache

from milepost.guest.text.dates import DATES
from milepost.guest.text.numbers import Index, Reading, index_of, values
from milepost.guest.text.prose import is_a_year, words
from milepost.proof.blind import said_by_the_user
from milepost.proof.calls import Call
from milepost.proof.case import Case
from milepost.proof.claims import Claim
from milepost.proof.ledger import BY_A_CHECK
from milepost.proof.trail import Origin

_STRING = re.compile(r"(?s:(\"{3}|'{3}).*?\1)|\"[^\"\n]*\"|'[^'\n]*'")
_EXCERPT = 240
_MOST_FOLLOWED = 500
_BY_CHANCE = 2
"""A number of no more significant digits may match another by chance."""


def passage(text: str, position: int) -> str:
    """The line, or as much of it as fits, around a position."""
    start = max(text.rfind("\n", 0, position) + 1, position - _EXCERPT // 2)
    return text[start : start + _EXCERPT].partition("\n")[0].strip()


def trace(case: Case, claims: list[Claim]) -> list[Claim]:
    """Fills in their sources, and returns them without the years that are plainly dates."""
    years = _years(case)
    claims = [c for c in claims if not (c.stated.named and is_a_year(c.stated.numeral) and c.text in years)]
    outputs = _Outputs(case.calls)
    outputs.trace(claims, "code")
    outputs.trace_to_writers(_unsourced(claims))
    _follow(case, [claim for claim in claims if claim.origin == "code"])
    ran = (call for call in case.calls if call.kind == "code" and call.label != BY_A_CHECK)
    code = (_STRING.sub(" ", call.text) if call.name == "python" else call.text for call in ran)
    in_code = index_of(value for text in code for value, _ in values(text.replace(",", ", ")))
    _trace_to_the_user(case, [claim for claim in claims if not _is_worked_out(claim, in_code.holds)])
    for kind in ("page", "shown"):
        outputs.trace(_unsourced(claims), kind)
    _trace_to_other_claims(claims)
    errors = {
        word
        for call in case.calls
        if not call.ok and call.kind != "code"
        for word in re.findall(r"\d+", call.output[:500])
    }
    for claim in claims:
        claim.steers_code = claim.origin != "code" and in_code.holds(_exactly(claim))
        claim.may_be_a_label = _may_be_a_label(claim) or (claim.stated.is_bare and claim.text in errors)
        if claim.origin == "page" and _is_in_a_cited_quotation(claim):
            claim.status = "label"
    return claims


def is_calculated(claim: Claim) -> bool:
    """An aggregation of the data gave this very value."""
    nearest = claim.trail.calculations[:1] if claim.trail else ()
    return any(index_of(map(abs, each.values)).holds(claim.readings) for each in nearest)


def _may_be_a_label(claim: Claim) -> bool:
    stated, numeral = claim.stated, claim.stated.numeral
    before = stated.line[: numeral.start - stated.offset]
    if stated.header and before.rstrip(" *").endswith("|"):
        return False
    if is_calculated(claim):
        # Some calculation or other gives any single digit.
        return stated.is_bare and len(numeral.text) == 1
    if claim.steers_code and numeral.precision <= _BY_CHANCE:
        return True
    if is_a_year(numeral):
        return stated.is_bare and (claim.origin != "none" or claim.steers_code)
    # The first word of a sentence has a capital whatever it is.
    in_a_name = stated.named and bool(re.search(r"[a-z,] +(?:[A-Z]\w* )+$|^\|", before[-60:]))
    return stated.is_bare and (len(numeral.text) <= _BY_CHANCE or in_a_name)


def _is_in_a_cited_quotation(claim: Claim) -> bool:
    """The quotation as a whole is held to its page."""
    line = claim.stated.line
    return "://" in line and line.rfind(
        "\u201c", 0, at := claim.stated.numeral.start - claim.stated.offset
    ) > line.rfind("\u201d", 0, at)


def _years(case: Case) -> set[str]:
    now = datetime.fromisoformat(case.started.time).year
    dates = (date[0] for call in case.calls for date in DATES.finditer(call.output[:20_000]))
    known = " ".join([*case.said, *list(case.handed_in)[:1000], *dates, f"{now - 1} {now} {now + 1}"])
    return set(re.findall(r"(?<!\d)(?:19|20)\d\d(?!\d)", known))


def _unsourced(claims: Iterable[Claim]) -> list[Claim]:
    return [claim for claim in claims if claim.origin == "none"]


def _exactly(claim: Claim) -> list[Reading]:
    return [Reading(value, value * 1e-9) for value, _ in claim.readings]


def _follow(case: Case, claims: Sequence[Claim]) -> None:
    @cache
    def of_value(readings: tuple[Reading, ...], negative: bool) -> Origin | None:
        signs = (-1, 1) if negative else (1, -1)
        found = (case.trail.of_value(sign * value, slack) for sign in signs for value, slack in readings)
        return next(filter(None, found), None)

    of_file = cache(case.trail.of_file)
    for place, claim in enumerate(claims):
        own = of_value(claim.readings, claim.stated.value < 0) if place < _MOST_FOLLOWED else None
        claim.trail = own or (of_file(claim.file) if claim.file else None)


def _is_worked_out(claim: Claim, is_in_code: Callable[[list[Reading]], bool]) -> bool:
    """Code gave it without being given it, so it is a claim even where the user has written the same."""
    stated = claim.stated
    if is_calculated(claim):
        return True
    if claim.origin != "code":
        return False
    if stated.numeral.precision <= _BY_CHANCE:
        return bool(stated.header)
    return not stated.is_bare and not is_in_code(_exactly(claim))


def _trace_to_the_user(case: Case, claims: Sequence[Claim]) -> None:
    """What the user gave is no claim."""
    said = [*said_by_the_user(case), *(call.output for call in case.calls if call.kind == "user")]
    index = Index((value, (text, position)) for text in said for value, position in values(text))
    for claim in claims:
        if found := next(index.near(_exactly(claim)), None):
            claim.origin, claim.where, claim.code, claim.trail = "goal", "", "", None
            claim.excerpt, claim.status = passage(*found), "label"


def _trace_to_other_claims(claims: list[Claim]) -> None:
    """An answer may repeat a figure that code wrote into a file and never printed."""
    index = Index((r.value, c) for c in claims if c.file and c.origin == "code" for r in c.readings)
    for claim in _unsourced(claims):
        if twin := next(index.near(claim.readings), None):
            claim.origin, claim.where, claim.code = twin.origin, twin.where, twin.code
            claim.excerpt, claim.trail = twin.excerpt, twin.trail


class _Outputs:
    def __init__(self, calls: list[Call]) -> None:
        self._calls = calls
        self._typed = [index_of(call.typed) for call in calls]

    def trace(self, claims: list[Claim], kind: str) -> None:
        chosen = [
            n for n, call in enumerate(self._calls) if call.kind == kind and (call.ok or kind != "shown")
        ]
        index = Index(
            (value, (n, position))
            for n in chosen
            if claims
            for value, position in values(self._calls[n].output)
        )
        for claim in claims:
            places = [
                place for place in index.near(claim.readings, 30) if not self._was_typed(claim, place[0])
            ]
            if not places:
                continue
            excerpts = {place: passage(self._calls[place[0]].output, place[1]) for place in places}
            best = max(
                places, key=lambda p: (claim.text in excerpts[p], len(claim.words & words(excerpts[p])), p)
            )
            call, claim.excerpt = self._calls[best[0]], excerpts[best]
            if kind == "code":
                claim.origin, claim.where, claim.code = "code", call.label, call.label
            else:
                claim.origin = "page" if kind == "page" else "input"
                claim.where = next(iter(call.sources), call.text.partition("\n")[0][:200] or call.name)

    def trace_to_writers(self, claims: list[Claim]) -> None:
        """What code wrote into a file, and nobody typed, is that code's output."""
        writers: dict[str, list[int]] = {}
        for number, call in enumerate(self._calls):
            for path in call.wrote:
                writers.setdefault(path, []).append(number)
        for claim in claims:
            numbers = writers.get(claim.file, [])
            by_code = [n for n in numbers if self._calls[n].kind == "code" or self._converts(n, writers)]
            if by_code and not any(self._was_typed(claim, n) for n in numbers if n >= by_code[-1]):
                claim.origin, claim.where = "code", self._calls[by_code[-1]].label
                claim.code = claim.where
                claim.excerpt = passage(claim.stated.line, claim.stated.numeral.start - claim.stated.offset)

    def _converts(self, number: int, writers: dict[str, list[int]]) -> bool:
        call = self._calls[number]
        return call.name == "write_report" and any(line in writers for line in call.text.split("\n")[:3])

    def _was_typed(self, claim: Claim, call: int) -> bool:
        return self._typed[call].holds(claim.readings)
