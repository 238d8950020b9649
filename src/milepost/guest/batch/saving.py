"""Saves the table whole or not at all. Its rows come in slices."""

from __future__ import annotations

import csv
import io
import re
from datetime import date
from pathlib import Path
from typing import Any

from ..answers import Answer, answering
from ..paths import replace_file

Columns = list[dict[str, str]]
_FORMULA = re.compile(r"[=@\t\r]|[+-](?![\d\s.,()%-]*$)")
_rows: list[tuple[list[Any], dict[str, str]]] = []


def add(rows: list[tuple[list[Any], dict[str, str]]], start: int) -> None:
    """Each has its cells, and why some are in doubt, by position."""
    _rows[start:] = rows


@answering
def save(path: str, columns: Columns) -> Answer:
    target = Path(path)
    data = {".csv": _csv, ".xlsx": _xlsx, ".parquet": _parquet}[target.suffix.lower()](columns)
    target.parent.mkdir(parents=True, exist_ok=True)
    replace_file(target, data)
    _rows.clear()
    return {"text": ""}


def _csv(columns: Columns) -> bytes:
    """A spreadsheet must not take an item's text for a formula."""
    text = io.StringIO()
    for cells in ([column["name"] for column in columns], *(cells for cells, _ in _rows)):
        csv.writer(text).writerow(f"'{c}" if isinstance(c, str) and _FORMULA.match(c) else c for c in cells)
    return text.getvalue().encode()


def _typed(value: Any, column: dict[str, str]) -> Any:
    return date.fromisoformat(value) if value and column["type"] == "date" else value


def _parquet(columns: Columns) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    types = {"number": pa.float64(), "integer": pa.int64(), "boolean": pa.bool_(), "date": pa.date32()}
    arrays = {
        column["name"]: pa.array(
            [_typed(cells[at], column) for cells, _ in _rows], types.get(column["type"], pa.string())
        )
        for at, column in enumerate(columns)
    }
    pq.write_table(pa.table(arrays), stream := io.BytesIO())
    return stream.getvalue()


def _xlsx(columns: Columns) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.comments import Comment
    from openpyxl.styles import Font, PatternFill
    from openpyxl.utils import get_column_letter

    book, amber = Workbook(write_only=True), PatternFill("solid", fgColor="FFE9B8")
    sheet = book.create_sheet("Items")
    sheet.freeze_panes = "A2"
    for at, column in enumerate(columns):
        longest = max([len(column["name"]), *(len(str(cells[at] or "")) for cells, _ in _rows[:200])])
        sheet.column_dimensions[get_column_letter(at + 1)].width = min(longest, 50) + 3

    def cell(value: Any, doubt: str = "", *, bold: bool = False) -> Any:
        is_text = isinstance(value, str)
        made = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("", value) if is_text else value)
        if is_text:
            made.data_type = "s"
        if bold:
            made.font = Font(bold=True)
        if doubt:
            made.fill, made.comment = amber, Comment(doubt, "Milepost")
        return made

    sheet.append([cell(column["name"], bold=True) for column in columns])
    for cells, doubts in _rows:
        sheet.append(
            [
                cell(_typed(v, c), doubts.get(str(at), ""))
                for at, (v, c) in enumerate(zip(cells, columns, strict=True))
            ]
        )
    book.save(stream := io.BytesIO())
    return stream.getvalue()
