"""Which ties between the two programs hold in other months, as trials on altered inputs show.

A tie is made where both gave the same number once. The auditor may have got there by typing that month's leader, or
by counting something that was equal only then.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from milepost.features.recipes.fixed import spells
from milepost.features.recipes.format import Place
from milepost.features.recipes.judging import Judgement
from milepost.features.recipes.shapes import Table
from milepost.proof.audit import agrees


def renaming(tables: Iterable[Table], script: str) -> dict[str, str]:
    """Each label gets the name of the next in its column, and the last a new one.

    A column is left alone if the script spells out any of its labels. So the script's figures only change their
    names, and one that the auditor no longer gives was tied to a name.
    """
    columns = [
        list(column.counts)
        for table in tables
        for column in table.columns
        if column.type == "text" and all(any(map(str.isalpha, label)) for label in column.counts)
    ]
    kept = {label for labels in columns if any(spells(script, each) for each in labels) for label in labels}
    names: dict[str, str] = {}
    for labels in columns:
        if free := [label for label in labels if label not in kept and label not in names]:
            names |= zip(free, [*free[1:], f"{free[0]}x"], strict=True)
    return names


def after_trial(
    places: Sequence[Place], first: Judgement, other: Judgement, *, renamed: bool
) -> tuple[Place, ...]:
    """`first` is of the saved inputs. A tie that has no value in the `other` shows nothing either way."""

    def findings(place: Place) -> dict[str, object]:
        old, new = (
            {claim: each.topics[claim].name for claim, key in each.keys.items() if key == place.key}
            for each in (first, other)
        )
        own = {(name, at) for c, name in old.items() for at, v in first.values.of(place, c) if agrees(c, v)}
        held, broken = set[str](), set[str]()
        for claim, name in new.items():
            theirs = other.values.of(place, claim)
            # Another row's value may be equal by chance, as small counts often are.
            is_given = any(
                (name, at) in own or not any(agrees(row, v) for row in new if row is not claim)
                for at, v in theirs
                if agrees(claim, v)
            )
            if theirs:
                (held if is_given else broken).add(name)
        known = set(old.values())
        return {
            "unlike": tuple(sorted({*place.unlike, *(broken & known)})),
            "follows": bool(held - known) and not broken if renamed else place.follows,
        }

    return tuple(place.but(**findings(place)) for place in places)
