"""The rows behind a figure, loaded again as the run loaded them."""

from __future__ import annotations

import datetime
from collections.abc import Iterator
from typing import Any

from .answers import Answer, Refusal, answering

_MOST_IN_A_SHEET = 1_048_575
_MOST_COLUMNS, _LONGEST_CELL = 60, 200


@answering
def show(load: str, used: list[list[int]], sizes: list[int], most: int) -> Answer:
    table = _used(load, used, sizes)
    part = table.iloc[:most, :_MOST_COLUMNS]
    header, *rows = ([_text(cell) for cell in row] for row in _cells(part))
    return {"columns": header, "rows": rows, "total": len(table)}


@answering
def save(load: str, used: list[list[int]], sizes: list[int], path: str) -> Answer:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    if len(table := _used(load, used, sizes)) > _MOST_IN_A_SHEET:
        raise Refusal("there are more than a sheet can hold")
    book = Workbook(write_only=True)
    sheet = book.create_sheet()

    def as_text(text: str) -> Any:
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("", text))
        cell.data_type = "s"  # Or text that starts with = would be a formula.
        return cell

    for row in _cells(table):
        sheet.append([as_text(cell) if isinstance(cell, str) else cell for cell in row])
    book.save(path)
    return {}


def _used(load: str, used: list[list[int]], sizes: list[int]) -> Any:
    """`sizes` bound the table's length when the figure was worked out."""
    import numpy as np
    import pandas as pd

    from .tables import read_table

    try:
        table = pd.DataFrame(eval(load, {"pd": pd, "read_table": read_table}))
    except OSError:
        raise Refusal("the run loaded them from other files too") from None
    if not sizes[0] <= len(table) <= sizes[1] or any(end > len(table) for _, end in used):
        raise Refusal("the file no longer gives the table that was used")
    chosen = table.iloc[np.concatenate([np.arange(start, end) for start, end in used])]
    return chosen if isinstance(table.index, pd.RangeIndex) else chosen.reset_index(allow_duplicates=True)


def _cells(table: Any) -> Iterator[list[Any]]:
    yield [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in table.columns]
    for row in table.astype(object).where(table.notna(), None).itertuples(index=False, name=None):
        yield [_plain(cell) for cell in row]


def _plain(cell: Any) -> Any:
    if isinstance(cell, datetime.datetime):
        return str(cell) if cell.tzinfo else cell if cell.time() != datetime.time() else cell.date()
    if isinstance(cell, int) and abs(cell) >= 10**15:
        return str(cell)  # A sheet would round it.
    return cell if cell is None or isinstance(cell, int | float | datetime.date) else str(cell)


def _text(cell: Any) -> str:
    return "" if cell is None else f"{cell:.15g}" if isinstance(cell, float) else str(cell)[:_LONGEST_CELL]
