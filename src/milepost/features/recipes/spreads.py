"""Holds the spread of a file's amounts, ratios and durations to that of the earlier files.

A change counts only if it is too large for chance and large enough to matter, so that a clean month raises nothing.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import product
from math import sqrt

from milepost.events import Note
from milepost.features.recipes.format import Measure
from milepost.guest.recipes.measures import SHARES
from milepost.proof.wording import note

_CHANCE = 2.2
"""Kolmogorov and Smirnov's bound, which chance passes about once in 10,000 times."""
_MOST_FILES, _MOST_TOLD = 6, 2
Key = tuple[str, tuple[str, ...], str, str]


def of_columns(measures: Sequence[Measure], used: Collection[str]) -> tuple[Measure, ...]:
    return tuple(each for each in measures if all(name in used for name in each.of))


def moved(
    file: str, old: Sequence[Measure], new: Sequence[Measure], names: Mapping[str, str], told: Collection[str]
) -> Iterator[Note]:
    """`names` says what each column is called now. Those in `told` have a doubt already."""
    earlier, explained = _by_key([_renamed(each, names) for each in old]), set(told)
    changes = [
        (earlier[_key(now)][-1], now)
        for now in new
        if _key(now) in earlier and all(_differs(was, now) for was in earlier[_key(now)])
    ]
    # A whole column explains its parts and its ratios. Of the rest, the clearest is told.
    changes.sort(key=lambda pair: (pair[1].kind == "ratio" or bool(pair[1].by), -_distance(*pair)))
    count = 0
    for was, now in changes:
        if count < _MOST_TOLD and explained.isdisjoint(now.of):
            explained.update(now.of)
            count += 1
            yield _told(file, was, now)


def widened(old: Sequence[Measure], new: Sequence[Measure], names: Mapping[str, str]) -> tuple[Measure, ...]:
    known, back = _by_key(old), {now: was for was, now in names.items()}
    for now in (_renamed(each, back) for each in new):
        if _key(now) in known and all(_differs(was, now) for was in known[_key(now)]):
            known[_key(now)].append(now)
    return tuple(each for files in known.values() for each in files[-_MOST_FILES:])


def _differs(was: Measure, now: Measure) -> bool:
    distance = _distance(was, now)
    if distance < _CHANCE * sqrt(1 / was.rows + 1 / now.rows):
        return False
    low, high = sorted((abs(was.typical), abs(now.typical)))
    # A ratio that hardly varied is a rate, such as a tax, and so a small move of it means something.
    is_a_rate = was.kind == "ratio" and distance >= 0.6
    turned = was.typical * now.typical < 0
    return distance >= 0.3 and (turned or high > low * (1.05 if is_a_rate else 1.4))


def _distance(was: Measure, now: Measure) -> float:
    """At least this share of the rows has crossed some value. Equal values never count as crossing."""
    pairs = product(zip(SHARES, was.points, strict=True), zip(SHARES, now.points, strict=True))
    return round(max(0, *((p - q if a < b else q - p) * (a != b) for (p, a), (q, b) in pairs)), 2)


def _told(file: str, was: Measure, now: Measure) -> Note:
    sign = -1 if now.kind == "hours" and was.typical < 0 else 1
    of = now.of[::sign]
    values = {"old": f"{sign * was.typical + 0:,g}", "new": f"{sign * now.typical + 0:,g}", "column": of[0]}
    values |= {"other": of[1]} if of[1:] else {}
    values |= {"by": now.by, "label": now.label} if now.by else {}
    return note(f"recipe_moved_{now.kind}{'_within' * bool(now.by)}", file=file, **values)


def _renamed(measure: Measure, names: Mapping[str, str]) -> Measure:
    of = tuple(names.get(name, name) for name in measure.of)
    return measure.model_copy(update={"of": of, "by": names.get(measure.by, measure.by)})


def _key(measure: Measure) -> Key:
    return measure.kind, measure.of, measure.by, measure.label


def _by_key(measures: Sequence[Measure]) -> dict[Key, list[Measure]]:
    found: defaultdict[Key, list[Measure]] = defaultdict(list)
    for each in measures:
        found[_key(each)].append(each)
    return dict(found)
