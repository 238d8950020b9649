"""Which of the calculations before a figure it is made of, as their values show.

The record follows whole tables, so a total of one column seems to rest on all that went into the other columns too.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from milepost.record import Calculation, LeftOut

_TELLING = 2000
"""A figure that is so many times its tolerance has four digits, and is not hit by chance."""
_MOST_TRIED = 30


@dataclass(frozen=True)
class Part:
    calculation: Calculation
    group: int | None = None
    """Its place in the calculation's groups, if it is known to be one of them."""
    is_total: bool = False
    """It is all the groups added up."""

    @property
    def name(self) -> str:
        return "" if self.group is None else self.calculation.groups[self.group].name

    @property
    def rows(self) -> Calculation:
        """The calculation, with the rows of this part alone."""
        whole = self.calculation
        if self.group is None:
            return whole.model_copy(update={"by": ()}) if self.is_total else whole
        mark = chr(ord("0") + self.group)
        used = tuple(run.span() for run in re.finditer(f"{re.escape(mark)}+", whole.members))
        rows = whole.members.count(mark)
        others = LeftOut(why="other_groups", rows=whole.rows - rows)
        return whole.model_copy(update={"rows": rows, "used": used, "left_out": (*whole.left_out, others)})


def result_of(calculation: Calculation, value: float, tolerance: float) -> Part:
    """For a value that the calculation itself gave. Two groups with that value cannot be told apart."""
    places = [at for at, group in enumerate(calculation.groups) if abs(group.value - value) <= tolerance]
    return Part(calculation, places[0] if len(places) == 1 else None)


def parts_of(calculations: Sequence[Calculation], value: float, tolerance: float) -> tuple[Part, ...]:
    """One total, or two totals or results of one group that are added or subtracted. Empty if not known."""
    if abs(value) < _TELLING * tolerance:
        return ()
    alike: dict[str, list[tuple[Part, float]]] = {"": []}
    for calculation in [each for each in calculations if each.file][:_MOST_TRIED]:
        for part, amount in _amounts(calculation):
            alike.setdefault(part.name, []).append((part, amount))
    for part, amount in alike[""]:
        if abs(amount - value) <= tolerance:
            return (part,)
    pairs = {
        name: (one, other)
        for name, amounts in alike.items()
        for (one, a), (other, b) in combinations(amounts[::-1], 2)
        if min(abs(abs(a + b) - abs(value)), abs(abs(a - b) - abs(value))) <= tolerance
    }
    return next(iter(pairs.values())) if len(pairs) == 1 else ()


def _amounts(calculation: Calculation) -> Iterator[tuple[Part, float]]:
    if calculation.operation in ("sum", "count") and calculation.values:
        yield Part(calculation, is_total=True), sum(calculation.values)
        yield from ((Part(calculation, at), group.value) for at, group in enumerate(calculation.groups))
