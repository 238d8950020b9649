"""Finds a figure again in an auditor's list, after a table before it has gained or lost rows.

Its position means nothing then, but it still follows the figure that it followed when it was saved. Only the confirmed
figures round it say where to look, so a wrong one cannot find a value that suits it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby, pairwise, takewhile

from milepost.features.recipes.format import Place
from milepost.features.recipes.second_program import ANY_ROW, Key, Values
from milepost.proof.audit import agrees
from milepost.proof.claims import Claim

_MOST_TRIED, _MOST_BESIDE = 200, 8
_FEWEST_DIGITS = 6
"""Neighbours with fewer may be found by chance."""


def slid(keys: Mapping[Claim, Key], places: Sequence[Place]) -> dict[Claim, list[str]]:
    """The open figures that are tied by position to a list which holds a resized table, with those lists."""
    known, rows = {place.key: place for place in places}, Counter(keys.values())
    moved = {name for place in places if 0 < place.rows != rows[place.key] > 0 for name in _lists_of(place)}
    tied = ((claim, known[key]) for claim, key in keys.items() if claim.is_open and key in known)
    return {claim: own for claim, place in tied if (own := sorted(_lists_of(place) & moved))}


def confirm(keys: Mapping[Claim, Key], places: Sequence[Place], values: Values) -> None:
    known, wanted = (
        {place.key: place for place in places},
        dict(list(slid(keys, places).items())[:_MOST_TRIED]),
    )
    for _, group in groupby((claim for claim in keys if claim.status != "label"), lambda claim: claim.file):
        claims = list(group)
        for at, claim in enumerate(claims):
            previous = known.get(keys[claims[at - 1]]) if at else None
            for variable in wanted.get(claim, ()):
                listed = values.numbers.get(variable, {})
                if previous and _followed(previous, known[keys[claim]], [f"{variable}|{n}" for n in listed]):
                    theirs = _expected(claims, at, list(listed.values()))
                    if theirs and all(agrees(claim, value) for value in theirs):
                        claim.confirm("audit")


def _lists_of(place: Place) -> set[str]:
    return {address.rpartition("|")[0] for address in place.audit if not address.endswith(ANY_ROW)}


def _followed(previous: Place, place: Place, addresses: Sequence[str]) -> bool:
    """The auditor had the two side by side when they were saved."""
    return any(a in previous.audit and b in place.audit for a, b in pairwise(addresses))


def _expected(claims: Sequence[Claim], at: int, listed: Sequence[float]) -> list[float]:
    """The values that follow the longest run of the figures before this one. Those after it break a tie."""
    before, after = claims[max(0, at - _MOST_BESIDE) : at][::-1], claims[at + 1 : at + 1 + _MOST_BESIDE]
    fits = [
        (left, _digits_alike(after, listed[n + 1 : n + 1 + _MOST_BESIDE]), value)
        for n, value in enumerate(listed)
        if (left := _digits_alike(before, reversed(listed[max(0, n - _MOST_BESIDE) : n]))) >= _FEWEST_DIGITS
    ]
    best = max((each[:2] for each in fits), default=None)
    return [each[2] for each in fits if each[:2] == best]


def _digits_alike(claims: Iterable[Claim], listed: Iterable[float]) -> int:
    pairs = zip(claims, listed, strict=False)
    alike = takewhile(lambda pair: pair[0].status == "confirmed" and agrees(*pair), pairs)
    return sum(claim.stated.numeral.precision for claim, _ in alike)
