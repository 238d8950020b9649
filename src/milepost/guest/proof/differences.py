"""Comparing two whole tables, cell by cell. The order of rows and columns, case and rounding do not count."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import cache
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..tables.sheet_columns import cell_text
from ..text.numbers import numerals
from .grids import ALIKE, Grid

_MOST_PLACES = 9
_EXAMPLES = 3
_Reader = Callable[[Any], tuple[float, str]]


class _Column(NamedTuple):
    name: str
    cells: Any
    """As they are written."""
    numbers: Any
    """NaN where a cell is no number."""
    texts: Any
    """Empty where it is one."""

    @property
    def is_numeric(self) -> bool:
        return bool(np.isfinite(self.numbers).sum() > (self.texts != "").sum())


def between(mine: Grid, second: Grid) -> dict[str, Any]:
    read = cache(_read)  # Most cells are in both tables.
    one, other = _columns(mine, read), _columns(second, read)
    pairs = _paired(one, other)
    paired = {id(column) for pair in pairs for column in pair}
    found: dict[str, Any] = {
        "rows": len(one[0].cells),
        "their_rows": len(other[0].cells),
        "uncompared": [c.name for c in one if id(c) not in paired and not _only_numbers_its_rows(c)],
        "only_theirs": [c.name for c in other if id(c) not in paired and not _only_numbers_its_rows(c)],
    }
    return found | (_differences(pairs) if pairs else ALIKE)


def _columns(grid: Grid, read: _Reader) -> list[_Column]:
    columns = zip_longest(*grid.rows[grid.header_at :], fillvalue="")
    return [_column(cell_text(each[0]).strip(), np.fromiter(each[1:], object), read) for each in columns]


def _column(name: str, cells: Any, read: _Reader) -> _Column:
    try:
        return _Column(name, cells, cells.astype(float), np.full(len(cells), "", dtype=object))
    except (ValueError, TypeError):
        codes, distinct = pd.factorize(cells)
    numbers, texts = zip(*map(read, distinct), strict=True)
    return _Column(name, cells, np.array(numbers, dtype=float)[codes], np.array(texts, dtype=object)[codes])


def _read(cell: object) -> tuple[float, str]:
    if isinstance(cell, int | float):
        return float(cell), ""
    text = cell_text(cell).strip().removesuffix(" 00:00:00").casefold()
    if text in ("true", "false"):
        return float(text == "true"), ""
    plain = text.lstrip("-$€£¥ ")
    if plain[:1].isdigit() and (numeral := next(numerals(plain), None)) and numeral.text == plain:
        return -numeral.value if "-" in text[:2] else numeral.value, ""
    return np.nan, text


def _paired(one: list[_Column], other: list[_Column]) -> list[tuple[_Column, _Column]]:
    """By name, and then what is left by its order, if as many are left on both sides."""
    free, pairs, unnamed = list(other), [], []
    for column in one:
        at = next((n for n, each in enumerate(free) if each.name.casefold() == column.name.casefold()), None)
        if at is not None:
            pairs.append((column, free.pop(at)))
        elif column.name or not _only_numbers_its_rows(column):
            unnamed.append(column)
    if len(unnamed) == len(free):
        pairs += [(a, b) for a, b in zip(unnamed, free, strict=True) if a.is_numeric == b.is_numeric]
    return [(a, b) for a, b in pairs if a.name or not _only_numbers_its_rows(a)]


def _only_numbers_its_rows(column: _Column) -> bool:
    """The index that pandas writes unless told not to, or a column with nothing in it."""
    return not column.name and bool((column.texts == "").all() and not np.nansum(column.numbers % 1))


def _places(numbers: Any) -> int:
    finite = numbers[np.isfinite(numbers)]
    fitting = (n for n in range(_MOST_PLACES) if np.allclose(finite, finite.round(n), rtol=1e-13, atol=0))
    return next(fitting, _MOST_PLACES)


def _slack(ours: _Column, theirs: _Column) -> float:
    """Half of the last place that the result shows. The second table may be rounded too, but not to units."""
    return float(0.5 * 10.0 ** -min(_places(ours.numbers), max(2, _places(theirs.numbers))) * (1 + 1e-6))


def _differences(pairs: list[tuple[_Column, _Column]]) -> dict[str, Any]:
    slacks = [_slack(*pair) for pair in pairs]
    sides = [[pair[side] for pair in pairs] for side in (0, 1)]
    if len(sides[0][0].cells) == len(sides[1][0].cells):
        as_written = np.arange(len(sides[0][0].cells))
        if _same(pairs, slacks, as_written, as_written).all():
            return ALIKE
    ours, theirs = _unmatched(*(_keys(side, slacks) for side in sides))
    # What rounding alone has parted is matched by its order.
    ours, theirs = _in_order(sides[0], ours), _in_order(sides[1], theirs)
    if len(ours) == len(theirs):
        apart = ~_same(pairs, slacks, ours, theirs)
        ours, theirs = ours[apart], theirs[apart]
    examples = [_example(pairs, slacks, row, theirs) for row in np.sort(ours)[:_EXAMPLES]]
    examples += [
        {"ours": "", "theirs": _line(sides[1], row)} for row in theirs[: 0 if examples else _EXAMPLES]
    ]
    return {"differing": len(ours), "lacking": len(theirs), "examples": examples, "in_order": False}


def _agreeing(pair: tuple[_Column, _Column], slack: float, ours: Any, theirs: Any) -> Any:
    a, b = pair
    close = np.isclose(a.numbers[ours], b.numbers[theirs], rtol=1e-9, atol=slack, equal_nan=True)
    return close & (a.texts[ours] == b.texts[theirs])


def _same(pairs: list[tuple[_Column, _Column]], slacks: list[float], ours: Any, theirs: Any) -> Any:
    return np.logical_and.reduce([_agreeing(p, s, ours, theirs) for p, s in zip(pairs, slacks, strict=True)])


def _keys(columns: list[_Column], slacks: list[float]) -> list[int]:
    parts = {}
    for place, (column, slack) in enumerate(zip(columns, slacks, strict=True)):
        steps = np.round(column.numbers / (2 * slack / (1 + 1e-6))) + 0.0
        parts[f"n{place}"], parts[f"t{place}"] = np.nan_to_num(steps, nan=0.5), column.texts
    return list(pd.util.hash_pandas_object(pd.DataFrame(parts), index=False).tolist())


def _unmatched(ours: list[int], theirs: list[int]) -> tuple[list[int], list[int]]:
    def beyond(keys: list[int], others: list[int]) -> list[int]:
        spare, rows = Counter(others), []
        for row, key in enumerate(keys):
            spare[key] -= 1
            if spare[key] < 0:
                rows.append(row)
        return rows

    return beyond(ours, theirs), beyond(theirs, ours)


def _in_order(columns: list[_Column], rows: list[int]) -> Any:
    chosen = np.array(rows, dtype=int)
    keys = [column.texts[chosen].astype(str) for column in columns]
    keys += [np.nan_to_num(column.numbers[chosen]) for column in columns]
    return chosen[np.lexsort(keys[::-1])]


def _example(
    pairs: list[tuple[_Column, _Column]], slacks: list[float], row: int, theirs: Any
) -> dict[str, str]:
    """A row of the result, beside the second table's row of the same first cell."""
    namesakes = theirs[_agreeing(pairs[0], slacks[0], np.full(len(theirs), row), theirs)]
    other = _line([b for _, b in pairs], namesakes[0]) if len(namesakes) else ""
    return {"ours": _line([a for a, _ in pairs], row), "theirs": other}


def _line(columns: list[_Column], row: int) -> str:
    return Grid.line([column.cells[row] for column in columns]).strip("| ")[:160]
