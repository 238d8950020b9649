"""A table that has just been loaded, and the flaws that lie in it."""

from __future__ import annotations

from typing import Any

from .placeholders import placeholders_in
from .recorder import recorder
from .repeats import find_batch
from .rows import Rows, Source, attach, columns_of, floats, is_number
from .totals import find_totals
from .units import find_units

_WIDEST = 200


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
