"""What a calculation works on: its rows, their values and their groups."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .recorder import recorder
from .rows import Array, Rows, floats, label

_OF_ROWS = ("count", "nunique", "table", "first", "last")
"""The size of the values is nothing to these."""


@dataclass
class Key:
    """What rows are grouped by."""

    name: object
    labels: Any
    codes: Callable[[], Array]
    """Each row's place in `labels`."""
    dropped: Array
    """The rows that have no label, and so are in no group."""

    def names(self, places: Array) -> list[str]:
        return [(code >= 0 and label(self.labels[code])) or "-" for code in self.codes()[places]]


class Operands:
    def __init__(
        self, operation: str, rows: Rows, column: Any, keys: Sequence[Key], inputs: set[str] | None
    ) -> None:
        self.rows, self.keys, self.column = rows, keys, column
        self.condition = column is not None and column.dtype.kind == "b"
        self.operation = (
            "count" if operation == "size" or (self.condition and operation == "sum") else operation
        )
        self.name = "" if column is None else label(column.name)
        self.inputs = set() if column is None else inputs or recorder.inputs(column.name)
        self.empty = np.zeros(len(rows), bool) if column is None else np.asarray(pd.isna(column.array))
        self.grouped = (
            ~np.logical_or.reduce([key.dropped for key in keys]) if keys else np.ones(len(rows), bool)
        )
        self.entered = self.grouped & ~self.empty
        measured = column is not None and self.operation not in _OF_ROWS and not self.condition
        self.values = floats(column) if measured and column.dtype.kind not in "mM" else None
        self.lanes = sorted({rows.lane_of[name] for name in self.inputs if name in rows.lane_of})
        self.source = rows.source(self.lanes[0] if self.lanes else 0)

    @cached_property
    def groups(self) -> Array:
        groups = np.zeros(len(self.rows), np.int64)
        for key in self.keys:
            groups = pd.factorize(groups * (len(key.labels) + 1) + key.codes() + 1)[0]
        return groups
