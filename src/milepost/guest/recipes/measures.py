"""How a table's amounts are spread: alone, under each label, against each other, and as the time between dates."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import combinations
from typing import Any

from ..text.prose import is_key_column
from .columns import Json, amount_in
from .grid import Grid

SHARES = (0.05, 0.2, 0.35, 0.5, 0.65, 0.8, 0.95)
_FEWEST_ROWS, _FOR_A_FORMULA, _SAMPLE = 20, 60, 3000
_MOST_AMOUNTS, _MOST_DATES, _MOST_GROUPINGS, _MOST_LABELS = 8, 3, 6, 30
Values = list[float | None]


def measures(columns: Sequence[Json], grid: Grid) -> Iterator[Json]:
    """From evenly spaced rows, since more would not change the picture."""
    sample = grid.rows(_SAMPLE)
    if len(sample) < _FEWEST_ROWS:
        return
    named = list(zip(columns, zip(*sample, strict=True), strict=True))

    def first(most: int, chosen: list[tuple[Json, Any]]) -> list[tuple[Json, Any]]:
        return sorted(chosen, key=lambda each: str(each[0]["name"]))[:most]

    amounts = {
        column["name"]: [abs(amount_in(str(cell), column.get("form", "")) or 0) or None for cell in cells]
        for column, cells in first(_MOST_AMOUNTS, [each for each in named if _is_an_amount(each[0])])
    }
    dated = first(_MOST_DATES, [each for each in named if each[0]["type"] == "date"])
    hours = {c["name"]: [_hours(cell, c["style"]) for cell in cells] for c, cells in dated if dated[1:]}
    labelled = [
        e for e in named if e[0]["type"] == "text" and 1 < len(e[0].get("counts", ())) <= _MOST_LABELS
    ]

    yield from _formulas(amounts)
    for one, other in combinations(amounts, 2):
        ratios = [a / b if a and b else None for a, b in zip(amounts[one], amounts[other], strict=True)]
        yield from _spread("ratio", (one, other), ratios)
    series: list[tuple[str, tuple[str, ...], Values]] = [
        ("amount", (n,), each) for n, each in amounts.items()
    ]
    for one, other in combinations(hours, 2):
        pairs = zip(hours[one], hours[other], strict=True)
        series.append(("hours", (one, other), [b - a if a and b else None for a, b in pairs]))
    for kind, of, values in series:
        yield from _spread(kind, of, values)
        for column, labels in first(_MOST_GROUPINGS, labelled):
            groups: defaultdict[str, Values] = defaultdict(list)
            for label, value in zip(labels, values, strict=True):
                groups[str(label)].append(value)
            for label, own in groups.items():
                yield from _spread(kind, of, own, by=column["name"], label=label[:60])


def _formulas(amounts: dict[str, Values]) -> Iterator[Json]:
    """Each amount over the product and the sum of two others. A few rows show whether that is steady."""
    few = {name: values[:: len(values) // _FOR_A_FORMULA + 1] for name, values in amounts.items()}
    for name, values in few.items():
        for one, other in combinations([each for each in few if each != name], 2):
            rows = [(a, b, c) for a, b, c in zip(values, few[one], few[other], strict=True) if a and b and c]
            yield from _spread("product", (name, one, other), [a / (b * c) for a, b, c in rows])
            yield from _spread("sum", (name, one, other), [a / (b + c) for a, b, c in rows])


def _is_an_amount(column: Json) -> bool:
    is_a_code = column.get("identifies") or is_key_column(column["name"])
    return column["type"] == "number" and not is_a_code


def _hours(cell: Any, style: str) -> float | None:
    text = str(cell).strip()
    with suppress(ValueError):
        time = datetime.fromisoformat(text) if text[4:5] == "-" else datetime.strptime(text, style)
        return time.replace(tzinfo=time.tzinfo or UTC).timestamp() / 3600
    return None


def _spread(kind: str, of: tuple[str, ...], values: Values, **within: str) -> Iterator[Json]:
    known = sorted(value for value in values if value is not None)
    if len(known) >= _FEWEST_ROWS:
        points = [float(f"{known[round(share * (len(known) - 1))]:.4g}") for share in SHARES]
        yield {"kind": kind, "of": of, "rows": len(known), "points": points, **within}
