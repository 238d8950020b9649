"""What cells and columns hold, at a glance: text, numbers or dates."""

from __future__ import annotations

from collections import Counter
from functools import lru_cache

from ..text.dates import looks_like_date
from ..text.numbers import readings
from .profile import GAPS
from .table import Row


def filled(row: Row) -> list[str]:
    return [cell.strip() for cell in row if cell.strip()]


def cell_at(row: Row, at: int) -> str:
    return row[at].strip() if at < len(row) else ""


def extent(row: Row) -> tuple[int, int]:
    """The first and last position that is filled, in a row that is not empty."""
    places = [at for at, cell in enumerate(row) if cell.strip()]
    return places[0], places[-1]


def kind_of(cell: str) -> str:
    """Empty for a gap."""
    return "text" if len(cell) > 60 else _kind_of(cell)


@lru_cache(maxsize=2**12)
def _kind_of(cell: str) -> str:
    return "" if cell in GAPS else "date" if looks_like_date(cell) else "number" if readings(cell) else "text"


def has_values(row: Row) -> bool:
    return any(kind_of(cell.strip()) in ("number", "date") for cell in row)


def column_kinds(rows: list[Row]) -> dict[int, str]:
    """The usual kind of each column that has values, from the first few rows."""
    kinds, rows = {}, rows[:16]
    for at in range(min(max(map(len, rows), default=0), 60)):
        if seen := Counter(filter(None, (kind_of(cell_at(row, at)) for row in rows))):
            kinds[at] = max(seen, key=lambda kind: (seen[kind], kind != "text"))
    return kinds
