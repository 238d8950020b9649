"""Which rows of which files a table holds, and what befell the others.

Every row that is loaded gets a number. pandas gives each index an identity, which its views share, and so a table's
columns and all that is worked out row by row from them. `Rows` hangs on that identity: it is never copied or
pickled with the table, and is freed with it.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

Array = Any
_MOST_LOST, _MOST_CONDITIONS = 2000, 4
NONE = np.empty(0, np.int64)


class Identity:
    rows: Rows | None = None


@dataclass(frozen=True)
class Cause:
    """A flaw, apart from what it does to any one calculation."""

    kind: str
    source: Source
    column: str = ""
    examples: tuple[str, ...] = ()
    drops: bool = field(default=True, compare=False)
    """A condition that it misleads drops rows that it should keep."""
    keeps: bool = field(default=False, compare=False)
    """Such a condition keeps rows that it should drop."""


@dataclass(frozen=True)
class Gap:
    """Cells that a conversion, a `map` or a join left empty."""

    cause: Cause
    ids: Array
    columns: frozenset[str]
    worth: dict[int, float] = field(default_factory=dict)
    """The numbers that a person would read in those cells, by row."""
    looks_filled: bool = False
    """The cells hold nonsense, and not nothing."""


@dataclass(frozen=True, eq=False)
class Loss:
    """Rows that were dropped, or kept, by mistake."""

    cause: Cause
    rows: int
    of_rows: int
    sums: dict[str, float]
    lost: Any
    """The rows themselves, if they are few, so that a later condition can be tried on them."""
    spares: frozenset[str] = frozenset()
    """It has no bearing on what is worked out from these columns alone."""
    counts: bool = True
    """It bears on a count of rows."""
    kept: Array = None
    """The numbers of the rows, if they were kept. They count for as long as they stay."""

    @classmethod
    def of(cls, cause: Cause, table: Any, where: Array, **more: Any) -> Loss:
        count = int(where.sum())
        lost = pd.DataFrame(table.take(np.flatnonzero(where))) if count <= _MOST_LOST else None
        return cls(cause, count, len(where), _sums(table, where), lost, **more)

    def within(self, where: Array) -> Loss:
        return replace(self, rows=int(where.sum()), sums=_sums(self.lost, where), lost=self.lost[where])


@dataclass(frozen=True)
class Batch:
    """Rows that repeat one another. Those with the same number in `groups` are equal."""

    source: Source
    ids: Array
    groups: Array


@dataclass(frozen=True)
class Units:
    column: str
    """Where the units are written."""
    names: tuple[str, ...]
    codes: Array
    measures: dict[str, Array]
    """The columns that they belong to, as loaded."""
    money: bool


class Source:
    """One table, as it was loaded."""

    _next = 0

    def __init__(self, size: int, file: str = "", sheet: str = "", load: str = "") -> None:
        self.size, self.file, self.sheet, self.load = size, file, sheet, load
        self.start, Source._next = Source._next, Source._next + size
        self.unloaded = 0
        """Totals that the reader left out."""
        self.totals: Array = NONE
        self.total_labels: tuple[str, ...] = ()
        self.units: list[Units] = []
        self.placeholders: dict[str, dict[float, Array]] = {}
        self.gaps: dict[tuple[str, str], Gap] = {}
        self.well_spelt: set[object] = set()

    def holds(self, ids: Array) -> Array:
        return (ids >= self.start) & (ids < self.start + self.size)


@dataclass(frozen=True)
class Doubt:
    """A condition whose outcome turns on a flaw."""

    cause: Cause
    mask: Array
    otherwise: Array


@dataclass(eq=False)
class Rows:
    lanes: tuple[Array, ...]
    """For each table that was joined, the number of each row's part from it, or -1."""
    sources: tuple[Source, ...]
    left_out: dict[str, int] = field(default_factory=dict)
    lane_of: dict[str, int] = field(default_factory=dict)
    keys: tuple[str, ...] = ()
    """What each lane after the first was joined on."""
    batches: tuple[Batch, ...] = ()
    losses: tuple[Loss, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    narrowings: tuple[tuple[Array, Loss, Array], ...] = ()
    """A condition's outcome here, and for the rows of a loss."""
    conditions: tuple[tuple[str, int], ...] = ()
    """Those that are known, each with how many rows it left out."""

    @classmethod
    def of(cls, source: Source) -> Rows:
        return cls((np.arange(source.start, source.start + source.size),), (source,))

    def __len__(self) -> int:
        return len(self.lanes[0])

    def pick(self, key: Any, why: str = "filter", condition: str = "") -> Rows:
        """Some of the rows, by places, a mask or a slice."""
        lanes = tuple(lane[key] for lane in self.lanes)
        left_out, conditions = self.left_out, self.conditions
        if (gone := len(self) - len(lanes[0])) > 0:
            left_out = dict(left_out)
            for reason, ids in self._marked():
                count = int(np.isin(self.lanes[0], ids).sum() - np.isin(lanes[0], ids).sum())
                if 0 < count <= gone and (reason == "totals" or count == gone):
                    left_out[reason], gone = left_out.get(reason, 0) + count, gone - count
            left_out[why] = left_out.get(why, 0) + gone
            conditions += (
                ((condition, gone),) if condition and gone and len(conditions) < _MOST_CONDITIONS else ()
            )
        return Rows(
            lanes,
            self.sources,
            left_out,
            self.lane_of,
            self.keys,
            self.batches,
            self.losses,
            conditions=conditions,
        )

    def _marked(self) -> list[tuple[str, Array]]:
        marked = []
        for source in self.sources:
            if len(source.totals):
                marked.append(("totals", source.totals))
            if not source.placeholders:
                continue
            marked += [
                ("placeholder", np.concatenate([*each.values()])) for each in source.placeholders.values()
            ]
        return marked

    @cached_property
    def grain(self) -> int | None:
        """A lane that has no row twice, if there is one."""
        return next((at for at, lane in enumerate(self.lanes) if not repeated(lane).any()), None)

    def again(self, **changes: Any) -> Rows:
        return replace(self, doubts=(), narrowings=(), **changes)

    def among(self, ids: Array) -> Array:
        """Which rows have a part with one of these numbers."""
        return np.logical_or.reduce([np.isin(lane, ids) for lane in self.lanes])

    def totals(self) -> Array:
        ids = [source.totals for source in self.sources if len(source.totals)]
        return self.among(np.concatenate(ids)) if ids else np.zeros(len(self), bool)

    def source(self, lane: int = 0, where: Array = slice(None)) -> Source:
        """That of the first row of a lane, or of the first of some rows."""
        if len(self.sources) > 1:
            ids = self.lanes[lane][where]
            first = -1 if not len(ids) else ids[0] if ids[0] >= 0 else ids.max()
            return next((source for source in self.sources if source.holds(first)), self.sources[0])
        return self.sources[0]

    def gaps(self) -> list[Gap]:
        return [gap for source in self.sources for gap in source.gaps.values()]


def rows_of(table: Any) -> Rows | None:
    try:
        return table.index._id.rows  # type: ignore[no-any-return]
    except AttributeError:
        return None


def some_rows_of(table: Any) -> Rows:
    """A table of unknown origin stands for itself."""
    rows = rows_of(table)
    return Rows.of(Source(len(table))) if rows is None else rows


def attach(table: Any, rows: Rows) -> None:
    if len(rows) == len(table.index):
        table.index._id.rows = rows


def repeated(numbers: Array) -> Array:
    """Which have come before. -1 stands for no row."""
    if len(numbers) < 2 or (numbers[1:] > numbers[:-1]).all():
        return np.zeros(len(numbers), bool)
    return pd.Index(numbers).duplicated() & (numbers >= 0)


def is_number(column: Any) -> bool:
    return column.dtype.kind in "iuf"


def is_text(column: Any) -> bool:
    return bool(column.dtype.kind in "OUT")


def floats(column: Any) -> Array:
    """NaN for what is no number."""
    if column.dtype.kind not in "iufb":
        if column.dtype != object:
            return np.full(len(column), np.nan)
        column = pd.to_numeric(column, errors="coerce")
    if isinstance(column.dtype, np.dtype):
        return column.to_numpy().astype(float, copy=False)
    return column.to_numpy(float, na_value=np.nan)


def columns_of(table: Any) -> list[tuple[str, Any]]:
    if table.ndim == 1:
        return [(label(table.name), table)]
    return [(label(name), column) for name, column in table.items()]


def label(name: object) -> str:
    if isinstance(name, tuple):
        return " ".join(map(label, name)).strip()
    return "" if name is None else str(name)


def shown(values: Any) -> tuple[str, ...]:
    """The first few that differ."""
    return tuple(dict.fromkeys(str(value)[:40] for value in values[:200]))[:3]


def figures(values: Any) -> tuple[str, ...]:
    return tuple(f"{value:.12g}" for value in values)


def _sums(table: Any, where: Array) -> dict[str, float]:
    numeric = [(name, column) for name, column in columns_of(table)[:100] if is_number(column)]
    return {name: float(np.nansum(floats(column)[where])) for name, column in numeric}
