"""Holds the spread of a file's amounts, ratios and durations to that of the earlier files.

A change counts only if it is too large for chance and large enough to matter, so that a clean month raises nothing.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import product
from math import sqrt

from milepost.events import Note
from milepost.features.recipes.shapes import Measure, Table
from milepost.guest.recipes.measures import SHARES
from milepost.proof.wording import note

_CHANCE = 2.2
"""Kolmogorov and Smirnov's bound, which chance passes about once in 10,000 times."""
_MOST_FILES, _MOST_TOLD = 6, 2
_RATES = ("ratio", "product", "sum")
Key = tuple[str, tuple[str, ...], str, str]


def worth_holding(table: Table, unused: Collection[str]) -> tuple[Measure, ...]:
    """Those of the columns that the script uses, and the rates and formulas that tie them to others."""
    running = {column.name for column in table.columns if column.running}

    def holds(measure: Measure) -> bool:
        used = [name not in unused for name in measure.of]
        low, *_, high = measure.points
        if measure.kind in ("product", "sum"):
            return any(used) and 0.995 < low <= high < 1.005
        if measure.kind == "ratio":
            return running.isdisjoint(measure.of) and (all(used) or (any(used) and high < 1.5 * low))
        return all(used)

    return tuple(each.but(running=each.of[0] in running) for each in table.measures if holds(each))


def moved(
    file: str, old: Sequence[Measure], new: Sequence[Measure], names: Mapping[str, str], told: Collection[str]
) -> Iterator[Note]:
    """`names` says what each column is called now. Those in `told` have a doubt already."""
    earlier, explained = _by_key([_renamed(each, names) for each in old]), set(told)
    changes = [(earlier[_key(now)][-1], now) for now in new if _is_unlike(earlier, now)]
    drift = {was.of: now.typical / was.typical for was, now in _wholes(earlier, new)}
    changes = [(was, now) for was, now in changes if not was.running or _stands_out(was, now, drift)]
    # A whole column explains its parts and its ratios. Of the rest, the clearest is told.
    changes.sort(key=lambda pair: (pair[1].kind in _RATES or bool(pair[1].by), -_distance(*pair)))
    count = 0
    for was, now in changes:
        if count < _MOST_TOLD and explained.isdisjoint(now.of):
            explained.update(now.of)
            count += 1
            yield _told(file, was, now)


def widened(old: Sequence[Measure], new: Sequence[Measure], names: Mapping[str, str]) -> tuple[Measure, ...]:
    known, back = _by_key(old), {now: was for was, now in names.items()}
    for now in (_renamed(each, back) for each in new):
        if _is_unlike(known, now):
            known[_key(now)].append(now)
    return tuple(each for files in known.values() for each in files[-_MOST_FILES:])


def _is_unlike(earlier: Mapping[Key, list[Measure]], now: Measure) -> bool:
    return _key(now) in earlier and all(_differs(was, now) for was in earlier[_key(now)])


def _wholes(
    earlier: Mapping[Key, list[Measure]], new: Sequence[Measure]
) -> Iterator[tuple[Measure, Measure]]:
    whole = (now for now in new if now.kind == "amount" and not now.by)
    return ((earlier[_key(now)][-1], now) for now in whole if _key(now) in earlier)


def _stands_out(was: Measure, now: Measure, drift: Mapping[tuple[str, ...], float]) -> bool:
    return not 1 / 3 < now.typical / was.typical / drift.get(was.of, 1) < 3


def _differs(was: Measure, now: Measure) -> bool:
    distance = _distance(was, now)
    if distance < _CHANCE * sqrt(1 / was.rows + 1 / now.rows):
        return False
    low, high = sorted((abs(was.typical), abs(now.typical)))
    # A ratio that hardly varied is a rate, such as a tax, and so a small move of it means something.
    is_a_rate = was.kind in _RATES and distance >= 0.6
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
    values |= dict(zip(("other", "third"), of[1:], strict=False))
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
