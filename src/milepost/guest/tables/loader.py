"""`read_table`: a table as a DataFrame, found by its content each time that it is loaded."""

from __future__ import annotations

import errno
import math
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..answers import Refusal
from . import examine
from .table import Effort, run

watchers: list[Callable[..., None]] = []
"""Each is told of every table that is read, as the record is."""


class TableWarning(UserWarning):
    """Something about a table that its reader has to decide, such as a total that does not add up."""


def read_table(path: str | os.PathLike[str], sheet: str | None = None, table: str | int | None = None) -> Any:
    """The table's rows, without its titles, totals and footnotes.

    `table` is a title, the name of a column that only that table has, or a number from 1.
    `df.attrs["notes"]` says what was left out, and `df.attrs["warnings"]` what is in doubt.
    """
    if not Path(path).exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), os.fspath(path))
    if not isinstance(sheet, str | None):
        raise TypeError(f"`sheet` is the name of a sheet, not {sheet!r}.")
    try:
        found = examine(Path(path), sheet, Effort(math.inf, math.inf, math.inf), table)
    except Refusal as refusal:
        raise ValueError(f"Cannot read {path}: {refusal}") from None
    frame = found.read() if found.read else run(found.load)
    frame.attrs.update(notes=found.notes, warnings=found.warnings)
    for watcher in watchers:
        watcher(frame, path, sheet, table, found)
    for warning in found.warnings:
        warnings.warn(f"{Path(path).name}: {warning}", TableWarning, stacklevel=2)
    return frame
