"""A file of data as rows of cells, whatever its format."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..paths import WORKBOOKS, version_of
from ..tables.delimited import rows_of
from ..tables.sheet_columns import cell_text
from ..tables.workbook import sheets_of

DATA = (*WORKBOOKS, ".csv", ".tsv", ".json", ".parquet")
MOST_CELLS = 400
"""A table with more is compared whole, and not read cell by cell."""
ALIKE: dict[str, Any] = {"differing": 0, "lacking": 0, "examples": []}
"""What a comparison finds of two tables that agree."""
_TOP_ROWS = 5


@dataclass
class Grid:
    sheet: str
    rows: list[Sequence[Any]]
    """Without the empty ones."""
    span: tuple[int, int] = (0, 0)
    """Where it stands in a document's text."""

    @property
    def cells(self) -> int:
        return sum(map(len, self.rows))

    @property
    def is_small(self) -> bool:
        return self.cells <= MOST_CELLS

    @property
    def header_at(self) -> int:
        """A title may stand above the header, which is the first row to fill most of the width."""
        filled = [sum(cell != "" for cell in row) for row in self.rows[:_TOP_ROWS]]
        return next((n for n, count in enumerate(filled) if 2 * count > max(filled) or count > 1), 0)

    def outline(self) -> dict[str, Any]:
        """Enough to ask for the same table, and to know it again."""
        at = self.header_at
        body = len(self.rows) - at - 1
        return {
            "sheet": self.sheet,
            "above": [self.line(row) for row in self.rows[:at]],
            "header": [cell_text(cell) for cell in self.rows[at]],
            "example": self.line(self.rows[at + 1 + body // 2]) if body else "",
            "last": self.line(self.rows[-1]) if body > 2 else "",
            "rows": body,
            "span": self.span,
            "digest": hashlib.sha256(
                json.dumps(self.rows, default=repr, check_circular=False).encode()
            ).hexdigest(),
        }

    @staticmethod
    def line(row: Sequence[Any]) -> str:
        cells = (f"{cell:.12g}" if isinstance(cell, float) and cell % 1 else cell_text(cell) for cell in row)
        return f"| {' | '.join(' '.join(cell.split()).replace('|', '/') for cell in cells)} |"


def in_text(text: str) -> Iterator[Grid]:
    for number, table in enumerate(re.finditer(r"(?:^\|.*\n?)+", text, re.M), 1):
        lines = (line.strip().strip("|") for line in table[0].splitlines() if line.strip("|-: "))
        rows: list[Sequence[Any]] = [[cell.strip(" *") for cell in line.split("|")] for line in lines]
        yield Grid(f"table {number}", rows, table.span())


def grids(path: Path) -> list[Grid]:
    return _grids(path, version_of(path))


@lru_cache(maxsize=2)
def _grids(path: Path, version: tuple[int, ...]) -> list[Grid]:
    """Cached, so that a large result is opened once to be read and to be compared."""
    return [Grid(sheet, [row for row in rows if any(map(_is_filled, row))]) for sheet, rows in _sheets(path)]


def _is_filled(cell: object) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())


def _sheets(path: Path) -> Iterator[tuple[str, Any]]:
    suffix = path.suffix.lower()
    if suffix in WORKBOOKS:
        yield from sheets_of(path)
    elif suffix == ".parquet":
        from pyarrow import parquet

        table = parquet.read_table(path)
        columns = (["" if cell is None else cell for cell in column.to_pylist()] for column in table.columns)
        yield "", [table.column_names, *zip(*columns, strict=True)]
    elif suffix == ".json":
        yield "", _of_json(json.loads(path.read_bytes()))
    else:
        yield "", rows_of(path).rows


def _of_json(value: Any) -> list[list[Any]]:
    """A list of objects is a table. Anything else is a row for each of its leaves."""
    if isinstance(value, list) and all(isinstance(each, dict) for each in value):
        records = [dict(_leaves(each)) for each in value]
        names = list(dict.fromkeys(name for record in records for name in record))
        return [names, *([record.get(name, "") for name in names] for record in records)]
    return [["key", "value"], *map(list, _leaves(value))]


def _leaves(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for name, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(inner, f"{key}.{name}" if key else str(name))
    else:
        yield key, "" if value is None else value
