"""Follows rows through pandas. This is the one file that knows how pandas moves them about inside."""

from __future__ import annotations

import operator
import sys
from datetime import date
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np
import pandas as pd

from .. import tables
from . import aggregates, hooks, selections
from .hooks import examining, quietly
from .joins import Side, appended, joined
from .loaded_tables import loaded
from .recorder import recorder
from .rows import Identity, attach, label, rows_of

after = partial(hooks.after, pd)
_READERS = (
    "csv",
    "table",
    "fwf",
    "excel",
    "parquet",
    "json",
    "feather",
    "html",
    "xml",
    "stata",
    "sas",
    "pickle",
)
_WHY = {"dropna": "missing", "drop_duplicates": "duplicates"}
_MOST_FILES = 500


def install() -> None:
    def new_identity(index: Any) -> None:
        index._id = Identity()

    pd.Index._reset_identity = new_identity
    kinds = {
        base
        for kind in (pd.RangeIndex, pd.MultiIndex, pd.DatetimeIndex, pd.IntervalIndex)
        for base in kind.__mro__
    }
    for kind in kinds:
        for name, hook in _MOVES.items():
            if name in vars(kind) and issubclass(kind, pd.Index):
                after(kind, name, hook)
    generic = pd.core.generic.NDFrame
    generic._set_axis = _keeping_rows(generic._set_axis)
    after(generic, "take", _taken)
    after(pd.Series, "_get_rows_with_mask", _taken)
    after(pd.Series, "_cmp_method", _compared)
    after(pd.Series, "isin", _compared)
    after(pd.Series, "_logical_method", _combined)
    for name in ("isna", "isnull", "notna", "notnull"):
        after(pd.Series, name, examining(lambda outcome, column: selections.tested(column, outcome, [])))
    for name in ("to_numeric", "to_datetime", "to_timedelta"):
        after(pd, name, examining(partial(_emptied, "failed_conversion"), inner=True, rounds=_MOST_FILES))
    after(pd, "cut", examining(partial(_emptied, "missing_key")))
    after(pd.Series, "map", examining(partial(_emptied, "missing_key")))
    after(pd.core.reshape.merge._MergeOperation, "_reindex_and_concat", examining(_merged, inner=True))
    after(sys.modules["pandas.core.reshape.concat"], "_get_result", examining(_appended, depth=1))
    for owner in (pd, pd.DataFrame):
        after(owner, "melt", examining(_melted))
    for name in _READERS:
        after(pd, f"read_{name}", examining(partial(_read, f"read_{name}"), rounds=_MOST_FILES))
    after(pd.ExcelFile, "parse", examining(partial(_read, "read_excel"), rounds=_MOST_FILES))
    after(pd.ExcelFile, "__init__", examining(_opened, rounds=_MOST_FILES))
    tables.watchers.append(partial(quietly, _table_read))
    aggregates.install()


def _picked(result: Any, index: Any, key: Any = None, *_: Any, **options: Any) -> None:
    rows = index._id.rows
    if rows is not None and isinstance(result, pd.Index) and result._id.rows is None:
        key = options.get("indices", key)
        if not isinstance(key, slice):
            key = np.asarray(key)
            key = key if key.dtype.kind in "biu" else key.astype(bool if len(key) == len(rows) else np.intp)
        result._id.rows = rows.pick(key, *(_why() if len(result) < len(rows) else ("", "")))


def _deleted(result: Any, index: Any, loc: Any) -> None:
    if index._id.rows is not None:
        _picked(result, index, np.delete(np.arange(len(index)), loc))


def _copied(result: Any, index: Any, *_: Any, **__: Any) -> None:
    if result._id.rows is None:
        result._id.rows = index._id.rows


_MOVES: dict[str, hooks.Hook] = {
    "take": _picked,
    "__getitem__": _picked,
    "_getitem_slice": _picked,
    "delete": _deleted,
    "copy": _copied,
}


def _why() -> tuple[str, str]:
    """By the method of pandas that is at work, and the program's condition."""
    frame: FrameType | None = sys._getframe(3)
    while frame and frame.f_globals is not recorder.variables:
        if why := _WHY.get(frame.f_code.co_name):
            return why, ""
        frame = frame.f_back
    return "filter", recorder.condition(frame) if frame else ""


def _keeping_rows(set_axis: Any) -> Any:
    """New labels, as from `reset_index`, leave the rows what they were."""

    def relabel(table: Any, axis: int, labels: Any) -> None:
        rows = rows_of(table)
        try:
            set_axis(table, axis, labels)
        except BaseException as error:
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            raise
        if rows is not None and rows_of(table) is None:
            table.index._id.rows = rows

    return relabel


def _taken(result: Any, table: Any, indices: Any, *_: Any, **__: Any) -> None:
    rows = rows_of(table)
    if rows is not None and (rows.doubts or rows.losses or rows.gaps()) and len(result.index) < len(rows):
        quietly(_selected, result, table, indices, _why()[0])


def _selected(result: Any, table: Any, indices: Any, why: str) -> None:
    rows, kept = rows_of(table), rows_of(result)
    if rows is not None and kept is not None:
        mask = np.zeros(len(rows), bool)
        mask[indices] = True
        kept.losses = selections.losses(table, rows, mask, why)


def _test(outcome: Any, column: Any, other: Any, test: Any = None) -> None:
    if test is None or np.isscalar(other) or isinstance(other, date):
        selections.narrowed(column, outcome, lambda lost: test(lost, other) if test else lost.isin(other))
    if test in (operator.lt, operator.le, operator.gt, operator.ge):
        selections.thresholded(column, outcome)
    wanted = [other] if test in (operator.eq, operator.ne) else []
    selections.tested(
        column, outcome, list(other) if isinstance(other, list | tuple | set) and not test else wanted
    )


_examine_test = examining(_test, inner=True, depth=1)


def _compared(outcome: Any, column: Any, other: Any = None, op: Any = None, values: Any = None) -> None:
    rows = rows_of(column)
    if rows is not None and (
        rows.losses
        or rows.gaps()
        or any(column.name in source.placeholders for source in rows.sources)
        or (column.dtype.kind == "O" and column.name not in rows.sources[0].well_spelt)
    ):
        _examine_test(outcome, column, other if values is None else values, op)


def _combined(result: Any, left: Any, right: Any, op: Any) -> None:
    rows = rows_of(left)
    if rows is not None and rows.doubts and rows_of(right) is rows and result.dtype.kind == "b":
        quietly(lambda: selections.combined(rows, selections.truth(left), selections.truth(right), op))


def _emptied(kind: str, result: Any, *args: Any, **options: Any) -> None:
    before = args[0] if args else options.get("arg", options.get("x"))
    if isinstance(before, pd.Series) and isinstance(result, pd.Series):
        selections.emptied(kind, before, result)
        if result.dtype.kind in "mM" and kind == "failed_conversion":
            selections.dated(before, result, has_unit=bool(options.get("unit") or options.get("format")))


def _merged(result: Any, merge: Any, index: Any, left_places: Any, right_places: Any) -> None:
    sides, on = [], [name for name in merge.left_on if isinstance(name, str | int)]
    for at, (name, places) in enumerate((("left", left_places), ("right", right_places))):
        table, keys = getattr(merge, f"orig_{name}"), getattr(merge, f"{name}_join_keys")
        if any(label(name).startswith("_cross_") for name in on):
            keys = []
        elif getattr(merge, f"{name}_index"):
            keys = [table.index.get_level_values(level).array for level in range(table.index.nlevels)]
        places = np.arange(len(table)) if places is None else places
        sides.append(Side(table, places, keys, merge.suffixes[at] or ""))
    names = map(label, on or merge.orig_left.index.names)
    rows = joined(sides[0], sides[1], ", ".join(names), merge.how)
    # A join on the index may hand back the very index of one side, which must go on standing for that side.
    if any(result.index.is_(side.table.index) for side in sides):
        result.index = result.index._view()
    attach(result, rows)


def _appended(result: Any, objs: list[Any], is_series: bool, axis: int, *_: Any, **__: Any) -> None:
    downwards = result.ndim == 1 or (axis == 1 and not is_series)
    if downwards and len(objs) > 1 and any(rows_of(part) is not None for part in objs):
        attach(result, appended(objs, result))


def _melted(result: Any, frame: Any, *_: Any, **options: Any) -> None:
    if (rows := rows_of(frame)) is not None and len(rows):
        attach(result, rows.pick(np.tile(np.arange(len(rows)), len(result) // len(rows))))
        melted = set(map(label, frame.columns)) - set(map(label, result.columns))
        recorder.derive(label(result.columns[-1]), melted)


def _opened(_: None, book: Any, path_or_buffer: Any, *__: Any, **___: Any) -> None:
    recorder.step().loaded.add(recorder.relative(path_or_buffer))


def _read(reader: str, result: Any, *args: Any, **options: Any) -> None:
    path = args[0] if args else next(iter(options.values()))
    path = path._io if isinstance(path, pd.ExcelFile) else path
    file = recorder.relative(path) or recorder.relative(
        getattr(path, "name", None) if hasattr(path, "read") else None
    )
    file = file if Path(recorder.workspace, file).is_file() else ""
    sheet = options.get("sheet_name", args[1] if len(args) > 1 else "") if reader == "read_excel" else ""
    several = isinstance(result, dict | list)
    tables = (
        (result.items() if isinstance(result, dict) else enumerate(result)) if several else [(sheet, result)]
    )
    written = [*map(repr, args[1:]), *(f"{name}={_source(value)}" for name, value in options.items())]
    load = f"pd.{reader}({', '.join([repr(file), *written])})"
    for name, table in tables:
        if isinstance(table, pd.DataFrame | pd.Series):
            usable = file and args and "<" not in load and len(load) < 400
            expression = (f"{load}[{name!r}]" if several else load) if usable else ""
            loaded(table, file, name if isinstance(name, str) else "", expression)


def _table_read(frame: Any, path: Any, sheet: str | None, table: str | int | None, found: Any) -> None:
    file = recorder.relative(path)
    load = f"read_table({file!r}, {sheet!r}, {table!r})" if file else ""
    loaded(frame, file, found.sheet or "", load, found.totals)


def _source(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_source(item)}" for key, item in value.items()) + "}"
    return value.__name__ if isinstance(value, type) else repr(value)
