"""Holding a result's table against a second program's. Two that are written alike need no closer look."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from .deliverables import tables_of
from .grids import ALIKE, Grid


def compare(ours: str, sheet: str, points: list[Any] | None, theirs: list[str]) -> dict[str, Any] | None:
    """`theirs` are the places where the second table may be. None if it is at none of them. A chart has `points`."""
    if not (path := next((path for path in map(Path, theirs) if path.is_file()), None)):
        return None
    is_the_same = not points and Path(ours).read_bytes() == path.read_bytes()
    if not (offered := [grid for grid in tables_of(Path(ours) if is_the_same else path) if grid.rows]):
        return None
    own = [Grid(sheet, [["series", "x", "y"], *points])] if points else tables_of(Path(ours))
    mine = next(grid for grid in own if grid.sheet == sheet)
    second = next((grid for grid in offered if grid.sheet == sheet), offered[0])
    if mine.rows == second.rows:
        count = len(mine.rows) - mine.header_at - 1
        return {"rows": count, "their_rows": count, "uncompared": [], "only_theirs": [], **ALIKE}
    from .differences import between

    return between(mine, second)
