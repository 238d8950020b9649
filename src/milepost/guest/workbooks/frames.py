"""Python's values as a workbook's, and a workbook's cells as a DataFrame."""

from __future__ import annotations

import math
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from .references import Area, bounds, column_letter


def plain(value: Any, *, as_text: bool = False) -> Any:
    """Lists, texts, numbers, truth values, dates and None. A table's texts stay text, whatever they look like."""
    kind = type(value).__name__
    if kind == "DataFrame":
        is_labelled = any(value.index.names) or value.index.dtype.kind != "i"
        table = value.reset_index() if is_labelled else value
        header = [
            " ".join(map(str, each)).strip() if isinstance(each, tuple) else each for each in table.columns
        ]
        return Rows(plain([header, *table.itertuples(index=False, name=None)], as_text=True))
    if kind == "Series":
        return [[each] for each in plain(value.tolist(), as_text=True)]
    if kind in ("NaTType", "NAType") or (isinstance(value, float) and math.isnan(value)):
        return None
    if kind == "datetime64":
        return value.astype("datetime64[us]").item()
    if type(value).__module__ == "numpy":
        return plain(value.tolist(), as_text=as_text)
    if isinstance(value, list | tuple | range):
        return [plain(each, as_text=as_text) for each in value]
    if isinstance(value, str):
        return f"'{value}" if as_text else value
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, datetime):
        return value.replace(tzinfo=None)
    is_plain = isinstance(value, int | float | date | time | timedelta | None)
    return value if is_plain or not as_text else f"'{value}"


class Rows(list[list[Any]]):
    """A DataFrame's, of which the first is its header."""


def read_cells(path: str, sheet: str | None = None, cells: str | None = None) -> Any:
    """A sheet's values as they stand, by row number and column letter. An empty cell is None."""
    from pathlib import Path

    import pandas

    from ..answers import Refusal
    from ..ooxml import contents_of
    from .book import Book
    from .recalculation import with_values
    from .styles import Styles

    try:
        book = Book(with_values(contents_of(Path(path)))[0])
        chosen, styles = book.named(sheet or next(iter(book.sheets))), Styles(book)
        used, area = chosen.used, bounds(cells) if cells else chosen.used
    except Refusal as refusal:
        raise ValueError(f"Cannot read {path}: {refusal}.") from None
    area = Area(area.top, area.left, min(area.bottom, used.bottom), min(area.right, used.right))
    frame = pandas.DataFrame(
        None,
        index=range(area.top, area.bottom + 1),
        columns=[column_letter(column) for column in range(area.left, area.right + 1)],
        dtype=object,
    )
    grid = frame.to_numpy(copy=True)
    grid[:] = None
    for place, cell in chosen.cells.items():
        if area.holds(place):
            value = styles.typed(cell, chosen.value(place))
            grid[place[0] - area.top, place[1] - area.left] = (
                "#NOT CALCULATED" if value is None and chosen.formula(place) else value
            )
    return pandas.DataFrame(grid, index=frame.index, columns=frame.columns, dtype=object)
