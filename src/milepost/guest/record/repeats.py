"""A batch of rows that is there twice: a run that repeats an earlier one, or repeated rows that have an id."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from .rows import Array, Batch, Rows, floats, is_number

_MIX = np.uint64(0x9E3779B97F4A7C15)
_CHANCE = 0.01
"""A run counts when it is less likely than this to turn up anywhere in the table by chance."""


def find_batch(columns: list[tuple[str, Any]], rows: Rows) -> tuple[Batch, ...]:
    data = [column for _, column in columns]
    return _exact(data, rows) or _restated(data, rows)


def _restated(data: list[Any], rows: Rows) -> tuple[Batch, ...]:
    """A few rows are there again under their id, and a stamp such as a version or the export's date marks them."""
    for at, column in enumerate(data[:2] if len(data) >= 4 else ()):
        start = column.iloc[:200]
        if column.dtype.kind in "bcfmM" or start.nunique() < 0.75 * len(start) or column.is_unique:
            continue
        codes = pd.factorize(column)[0]
        places = np.flatnonzero(pd.Series(codes).duplicated(keep=False).to_numpy() & (codes >= 0))
        _, firsts, groups = np.unique(codes[places], return_index=True, return_inverse=True)
        again = places != places[firsts][groups]
        if not 2 <= again.sum() <= len(column) / 4:
            continue
        sides = [(other.iloc[places[firsts][groups][again]], other.iloc[places[again]]) for other in data]
        texts = [
            (a.astype(str).to_numpy(), b.astype(str).to_numpy()) for a, b in sides[:at] + sides[at + 1 :]
        ]
        equal = sum((a == b).all() for a, b in texts)
        stamped = any(
            (len({*a}) == 1 and {*a}.isdisjoint(b)) or (len({*b}) == 1 and {*b}.isdisjoint(a))
            for a, b in texts
        )
        if stamped and 2 * equal > len(texts):
            return (Batch(rows.source(0, places[again]), rows.lanes[0][places], groups),)
    return ()


def _exact(data: list[Any], rows: Rows) -> tuple[Batch, ...]:
    # An export may number its lines afresh.
    uncounted = [column for column in data if not _is_counter(column)]
    if len(uncounted) < len(data) and len(uncounted) < 3:
        return ()
    places, groups = _equal_rows(uncounted, len(rows))
    if not len(places):
        return ()
    first = places[np.unique(groups, return_index=True)[1]][groups]
    repeats = first != places
    distinct = np.delete(np.arange(len(rows)), places[repeats])
    if len(uncounted) < len(data) or not _has_id(data, distinct):
        repeats[repeats] = _in_runs(places[repeats], first[repeats], len(rows))
    chosen = np.isin(groups, groups[repeats]) & (repeats | (first == places))
    if not chosen.any():
        return ()
    return (Batch(rows.source(0, places[repeats]), rows.lanes[0][places[chosen]], groups[chosen]),)


def _is_counter(column: Any) -> bool:
    if column.dtype.kind not in "iu":
        return False
    values = floats(column)
    return bool(values[-1] - values[0] == len(values) - 1 and (np.diff(values) == 1).all())


def _equal_rows(columns: list[Any], size: int) -> tuple[Array, Array]:
    """The places of the rows that have an equal, and a number for each set. Numbers sift out most, and quickly."""
    places, key = np.arange(size), np.zeros(size, np.uint64)
    numeric = [column for column in columns if is_number(column)]
    for column in numeric:
        values = column.to_numpy() if column.dtype == np.int64 else floats(column)
        _mix(key, values.view(np.uint64))
    others = [column.array for column in columns if not is_number(column)]
    if size > 2000:
        others.sort(key=lambda cells: -len(set(cells[:100].astype(str))))
    for cells in [None, *others]:
        if cells is not None:
            part = cells if len(places) == size else cells.take(places)
            try:
                codes = pd.factorize(part)[0]
            except TypeError:  # Lists, from JSON.
                codes = pd.factorize(part.astype(str))[0]
            _mix(key, codes.astype(np.uint64))
        ordered = np.sort(key)
        twice = ordered[1:][ordered[1:] == ordered[:-1]]
        if not len(twice):
            return twice, twice
        if len(twice) < len(key) / 2 or cells is (others[-1] if others else None):
            # A table of the keys' first bits clears most rows, at a fraction of the cost of a look-up.
            marked = np.zeros(2**18, bool)
            marked[twice >> np.uint64(46)] = True
            kept = np.flatnonzero(marked.take((key >> np.uint64(46)).view(np.int64)))
            kept = kept[pd.Index(key[kept]).isin(twice)]
            places, key = places[kept], key[kept]
    filled = sum(column.array.take(places).isna() == 0 for column in columns)
    # Blank lines, and lines with only a label, are no batch.
    real = filled >= min(2, len(columns))
    return places[real], pd.factorize(key[real])[0]


def _mix(key: Array, more: Array) -> None:
    key ^= more
    key *= _MIX
    halves = key.view(np.uint32)
    halves[::2] ^= halves[1::2]


def _has_id(columns: list[Any], distinct: Array) -> bool:
    """Whether one column tells apart all the rows that differ, as a name, a time or a serial number does."""
    if len(distinct) < 4 or len(columns) < 2:
        return False
    for column in columns:
        if column.dtype.kind in "bc" or not column.iloc[distinct[:200]].dropna().astype(str).is_unique:
            continue
        values = column.iloc[distinct].dropna()
        if len(values) < len(distinct) * 0.9:
            continue
        if is_number(column):
            numbers = floats(values)
            dense = numbers.max() - numbers.min() < 3 * len(numbers)
            long = numbers.min() >= 1e5 and numbers.max() < 1.5 * numbers.min()
            if (numbers % 1).any() or not (dense or long):
                continue
        # A list of a few products with their prices has a unique column too, and each row many times.
        if values.astype(str).is_unique and len(distinct) * 3 >= len(column):
            return True
    return False


def _in_runs(places: Array, first: Array, size: int) -> Array:
    """Which repeats stand in a run that follows an earlier run, row for row."""
    if len(places) < 3 or len(places) > size * 0.7:
        return np.zeros(len(places), bool)
    # Rows that are equal by chance may interrupt `first`, so the two halves of a run can count apart.
    runs = np.cumsum(np.r_[True, (np.diff(places) != 1) | (np.diff(first) != 1)]) - 1
    lengths = np.bincount(runs)[runs]
    by_chance = ((lengths < 3).sum() + 1) / size
    following = by_chance / max(size - len(places), 1) ** 0.5
    # Where rows often repeat by chance, their values are few, and short runs of them come by chance too.
    shortest = 3 if (lengths < 3).sum() < 0.05 * size else 6
    return (lengths >= shortest) & (size * by_chance * following ** (lengths - 1.0) < _CHANCE)
