"""Which items are read again, and what two readings of one item come to."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from milepost.features.batch.cells import REJECTED, Cell, Reading, same
from milepost.features.batch.rules import Rule
from milepost.features.batch.shape import Field, Shape

_SHARE, _MOST = 0.1, 200
_FEWEST, _FEWEST_JUDGED = 10, 20
_Z = 1.96


def sample_size(items: int, *, judged: bool) -> int:
    return min(items, max(_FEWEST_JUDGED if judged else _FEWEST, min(_MOST, math.ceil(items * _SHARE))))


def interval(agreed: int, sample: int) -> tuple[float, float]:
    """Wilson's, at 95%."""
    share, spread = agreed / sample, _Z**2 / sample
    half = _Z * math.sqrt(share * (1 - share) / sample + spread / (4 * sample))
    return max(0, (share + spread / 2 - half) / (1 + spread)), min(
        1, (share + spread / 2 + half) / (1 + spread)
    )


def agree(shape: Shape, first: Reading, second: Reading) -> bool:
    columns = {each.name: each for each in shape.fields}
    return len(first.lines) == len(second.lines) and all(
        _alike(columns[name], one, other)
        for (name, one), (_, other) in zip(first.cells(), second.cells(), strict=True)
    )


def settled(
    shape: Shape, first: Reading, second: Reading, rules: Sequence[Rule], *, trust_second: bool
) -> Reading:
    """The first stands unless it failed where the second holds. Either way, a difference is a doubt."""
    fits_better = not all(rule.holds(first) for rule in rules) and all(rule.holds(second) for rule in rules)
    is_whole = not any(cell.doubt in REJECTED for _, cell in second.cells())
    prefer_second = trust_second or (fits_better and is_whole)
    if len(first.lines) != len(second.lines):
        lines, doubts = (second if prefer_second else first).lines, [*first.doubts, "lines_differ"]
    else:
        pairs = zip(first.lines, second.lines, strict=True)
        lines = [
            {f.name: _settled(f, a[f.name], b[f.name], prefer_second) for f in shape.of_lines}
            for a, b in pairs
        ]
        doubts = first.doubts
    head = {f.name: _settled(f, first.head[f.name], second.head[f.name], prefer_second) for f in shape.head}
    return Reading(head, lines, doubts)


def _alike(column: Field, one: Cell, other: Cell) -> bool:
    """No two summaries have the same words."""
    composed = all(cell.in_own_words and not cell.doubt for cell in (one, other))
    return composed or same(one.given, other.given, exactly=column.type != "string" or bool(column.choices))


def _settled(column: Field, first: Cell, second: Cell, prefer_second: bool) -> Cell:
    if second.doubt in REJECTED:
        return first
    if _alike(column, first, second):
        return second if first.doubt and not second.doubt else first
    if first.doubt in REJECTED and second.value is None:
        return first
    if prefer_second or first.doubt in REJECTED or first.value is None:
        return replace(second, doubt="replaced", other=first.given)
    return replace(first, doubt="differs", other=second.value)
