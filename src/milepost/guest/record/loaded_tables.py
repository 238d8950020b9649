"""A table that has just been loaded, and the flaws that lie in it."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from .recorder import recorder
from .repeats import find_batch
from .rows import Array, Rows, Source, attach, columns_of, floats, is_number
from .total_rows import find_totals
from .units import find_units

_WIDEST = 200
NINES = re.compile(r"-?99+(?:\.9+)?")


def loaded(table: Any, file: str, sheet: str = "", load: str = "", unloaded: int = 0) -> None:
    source = Source(len(table), file, sheet, load)
    source.unloaded = unloaded
    rows = Rows.of(source)
    attach(table, rows)
    step = recorder.step()
    if file:
        step.read.add(file)
        step.loaded.add(file)
    if table.ndim == 2 and table.shape[1] > _WIDEST:
        step.unfollowed.add("too_large")
        return
    columns = columns_of(table)
    recorder.load([name for name, _ in columns])
    if file:
        recorder.own_columns.update(name for name, _ in columns)
    if len(table) < 2:
        return
    numbers = {name: floats(column) for name, column in columns if is_number(column)}
    texts = {name: _sample(column) for name, column in columns if column.dtype.kind in "OUT"}
    places, source.total_labels = find_totals(table, numbers, texts)
    source.totals = places + source.start
    source.units = find_units(columns, numbers, texts)
    for name, values in numbers.items():
        if found := placeholders_in(values):
            source.placeholders[name] = {each: rows.lanes[0][values == each] for each in found}
    rows.batches = find_batch(columns, rows)


def _sample(column: Any) -> list[str]:
    """The different texts at both ends and in a few stretches between."""
    cells = column.array
    parts = (
        [cells]
        if len(cells) <= 600
        else [cells[:200], *(cells[: len(cells) * at // 5][-40:] for at in range(1, 6))]
    )
    return list({cell: None for part in parts for cell in part.to_numpy(object) if isinstance(cell, str)})


def placeholders_in(values: Array) -> list[float]:
    """Values that stand for "unknown", told by how far they lie from the rest."""
    if len(values) < 5:
        return []
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    if not low < high:
        return []
    # Most columns are cleared by a few of their values, which come near to both ends.
    few = values[:: max(1, len(values) // 500)]
    few = few[(few > low) & (few < high)]
    reach = 10 * float(few.max() - few.min()) if len(few) else 0
    suspects = [
        end
        for end in (low, high)
        if end == -1 or _is_nines(end) or (len(few) and np.abs(few - end).min() > reach)
    ]
    if not suspects:
        return []
    found = [end for end in suspects if _stands_apart(end, values, suspects)]
    return found + (placeholders_in(values[~np.isin(values, found)]) if found else [])


def _is_nines(value: float) -> bool:
    return bool(NINES.fullmatch(f"{value:.12g}"))


def _stands_apart(value: float, values: Array, suspects: list[float]) -> bool:
    count = int((values == value).sum())
    rest = values[np.isfinite(values) & (values != value)]
    # Such as -999 beside 9999, or -9999 beside -999.
    for other in (*suspects, *([rest.min(), rest.max()] if len(rest) else [])):
        if _is_nines(other) and abs(other) >= 999 and _is_nines(value):
            rest = rest[rest != other]
    kinds = len(np.unique(rest[:: max(1, len(rest) // 500)]))
    if kinds < 3 or len(rest) < 4:
        return False
    low, high = float(rest.min()), float(rest.max())
    gap, spread = max(low - value, value - high), high - low
    if _is_nines(value):
        if value < 0 <= low:
            return value <= -999 or count > 1 or gap > spread
        return gap > spread * (1 if count > 1 or value < 0 else 3) and (count > 1 or abs(value) > 100)
    if value == -1 and low >= 0 and count > 1 and kinds >= 10 and gap > spread / 5:
        return True
    # Any other value has to recur. A zero, or a value that most rows have, is more likely meant.
    return bool(value) and 1 < count < len(rest) and kinds >= 8 and gap > 10 * spread
