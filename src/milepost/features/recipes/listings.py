"""An auditor that answers by position lists its values in the order of the result's figures.

A place in such a list means nothing once a table has gained a row. The order still holds, so that is what is kept.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence

from milepost.features.recipes.format import Listing
from milepost.features.recipes.second_program import Key, Values
from milepost.proof.audit import agrees
from milepost.proof.claims import Claim


def found_in(keys: Mapping[Claim, Key], values: Values, labels: Collection[Claim]) -> Iterator[Listing]:
    """`labels` are the numbers that are no results."""
    mixed = {keys[claim] for claim in labels}
    by_place: dict[Key, list[Claim]] = {}
    for claim, key in keys.items():
        by_place.setdefault(key, []).extend([] if key in mixed else [claim])
    tables = [key for key, own in by_place.items() if own[1:] or (own and own[0].stated.header)]
    for variable, listed in values.in_order.items():
        columns = [
            key for key in tables if 1 < len(listed) <= 2 * len(keys) and _lists(listed, by_place[key])
        ]
        every = [key for key, own in by_place.items() if columns and own and _lists(listed, own)]
        # A figure that the result repeats may be listed once, and then only a part of the result is in order.
        files = dict.fromkeys(key[0] for key in every)
        parts = ([key for key in each if key[0] == file] for each in (every, columns) for file in files)
        covered: set[Key] = set()
        for places in (every, columns, *parts, *([key] for key in columns)):
            claims = _claims(keys, places)
            if not covered.issuperset(places) and 2 * len(claims) >= len(listed) and _lists(listed, claims):
                covered.update(places)
                yield Listing(variable=variable, places=tuple(places), spare=len(listed) - len(claims))


def confirm(keys: Mapping[Claim, Key], listings: Sequence[Listing], values: Values) -> None:
    """All of a listing's figures, or none. One that differs is then found by its place."""
    for listing in listings:
        listed, claims = values.in_order.get(listing.variable, []), _claims(keys, listing.places)
        if len(listed) == len(claims) + listing.spare and _lists(listed, claims):
            for claim in (claim for claim in claims if claim.is_open):
                claim.confirm("audit")


def _claims(keys: Mapping[Claim, Key], places: Collection[Key]) -> list[Claim]:
    return [claim for claim, key in keys.items() if key in places]


def _lists(listed: Sequence[float], claims: Sequence[Claim]) -> bool:
    rest = iter(listed)
    return len(claims) <= len(listed) and all(any(agrees(claim, value) for value in rest) for claim in claims)
