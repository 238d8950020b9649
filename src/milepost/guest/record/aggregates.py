"""The methods of pandas that work out a figure, or hand rows to something that the record cannot see into."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from . import hooks
from .calculations import calculated
from .hooks import examining
from .operands import Key
from .recorder import recorder
from .rows import columns_of, floats, is_number, is_text, rows_of, some_rows_of
from .selections import gaps_in

after = partial(hooks.after, pd)
_OPERATIONS = (
    *("sum", "mean", "median", "min", "max", "count", "nunique", "std", "var", "quantile", "skew"),
    *("idxmax", "idxmin", "nlargest", "nsmallest", "cumsum", "describe", "agg", "aggregate", "corr"),
)
_OF_GROUPS = (*_OPERATIONS, "size", "first", "last", "apply", "transform", "value_counts")
_WRITERS = ("csv", "excel", "json", "parquet", "html", "markdown", "latex")
_RESHAPING = ("pivot", "stack", "unstack", "explode", "transpose")
_MOST_COLUMNS = 40


def install() -> None:
    typing = pd.api.typing
    for kind in (pd.Series, pd.DataFrame):
        for name in _OPERATIONS:
            after(kind, name, examining(partial(_reduced, name)))
        after(kind, "value_counts", examining(_counted))
        for name in (*(f"to_{name}" for name in _WRITERS), *_RESHAPING):
            if hasattr(kind, name):
                after(kind, name, examining(written))
    for kind in (typing.SeriesGroupBy, typing.DataFrameGroupBy, typing.Resampler):
        for name in _OF_GROUPS:
            if callable(getattr(kind, name, None)):
                after(kind, name, examining(partial(_grouped, name), inner="__internal_pivot_table"))
    after(pd.plotting.PlotAccessor, "__call__", examining(_plotted, inner=True))
    after(pd.DataFrame, "__len__", examining(_sized))
    _after_reading(pd.DataFrame, "shape", examining(lambda shape, table: _sized(shape[0], table)))
    for kind, names in ((pd.DataFrame, ("iterrows", "itertuples")), (pd.Series, ("__iter__", "items"))):
        for name in (*names, "to_dict"):
            after(kind, name, _leaving("row_loop"))
        after(kind, "to_numpy", _leaving("other_library"))
        _after_reading(kind, "values", _leaving("other_library"))


def _after_reading(kind: Any, name: str, hook: hooks.Hook) -> None:
    getter = SimpleNamespace(get=getattr(kind, name).fget)
    after(getter, "get", hook)
    setattr(kind, name, property(getter.get))


def _plotted(_: Any, plot: Any, /, *__: Any, **___: Any) -> None:
    written(None, plot._parent)


def _sized(size: int, table: Any) -> None:
    if (rows := rows_of(table)) is not None:
        calculated("count", rows, results=[size])


def written(_: Any, table: Any, /, *args: Any, **options: Any) -> None:
    path = args[0] if args else options.get("path")
    if isinstance(path, str) and path.endswith(".parquet"):
        recorder.opened(path, True)
    if (rows := rows_of(table)) is None:
        return
    calculated("table", rows)
    if rows.gaps():
        for name, column in columns_of(table):
            if gaps_in(rows, recorder.inputs(name), column.isna().to_numpy):
                calculated("table", rows, column)


def _leaving(why: str) -> hooks.Hook:
    """What the program does with rows that it takes out of pandas is unknown, so no flaw is said to reach it."""

    def note(_: Any, table: Any, /, *__: Any, **___: Any) -> None:
        if (
            sys._getframe(2).f_globals is recorder.variables
            and (rows := rows_of(table))
            and rows.sources[0].file
        ):
            recorder.step().unfollowed.add(why)

    return note


def _reduced(name: str, result: Any, table: Any, /, *args: Any, **options: Any) -> None:
    if table.ndim == 2 and (options.get("axis") in (1, "columns") or args[:1] == (1,)) and name[0] != "n":
        return
    if name in ("nlargest", "nsmallest") and table.ndim == 2:
        by = options.get("columns", args[-1] if args else None)
        table, result = table[by[0] if isinstance(by, list) else by], None
    rows = some_rows_of(table)
    if name == "nunique" and table.ndim == 1 and is_text(table):
        codes, labels = pd.factorize(table)
        key = Key(table.name, labels, lambda: codes, np.zeros(len(codes), bool))
        calculated(name, rows, table, [key], [result])
        return
    if name == "corr" and table.ndim == 1:
        other = args[0] if args else options["other"]
        calculated(name, some_rows_of(other), other)
        # Its figure depends on two columns, and so on the whole statement.
        result = None
    for operation, column, found in _measures(name, table, result, args, options):
        # To count the gaps in every column is to look at a table.
        if table.ndim == 1 or column.dtype.kind != "b":
            calculated(operation, rows, column, results=found)


def _grouped(name: str, result: Any, groups: Any, /, *args: Any, **options: Any) -> None:
    table, keys = groups._obj_with_exclusions, _keys(groups)
    rows = some_rows_of(table)
    if name in ("size", "value_counts") or "__dummy__" in getattr(table, "columns", ()):
        calculated("count", rows, None, keys, _column(result, "size"))
    elif name == "apply" and table.ndim == 2:
        calculated("table", rows, None, keys)
    else:
        for operation, column, found in _measures(name, table, result, args, options):
            calculated(operation, rows, None if operation == "size" else column, keys, found)


def _keys(groups: Any) -> list[Key]:
    if (bins := getattr(groups._grouper, "binlabels", None)) is not None:
        codes = groups._grouper.ids
        return [Key(bins.name, bins, lambda: codes, codes < 0)]
    return [
        Key(each.name, pd.Index(each.uniques), partial(getattr, each, "codes"), each.codes < 0)
        for each in groups._grouper.groupings
    ]


def _counted(result: Any, table: Any, /, *args: Any, **options: Any) -> None:
    if table.ndim == 2:
        subset = (args[0] if args else options.get("subset")) or list(table.columns)
        keys = _keys(table.groupby(subset, dropna=options.get("dropna", True)))
    else:
        codes = cache(lambda: result.index.get_indexer(table))
        keys = [Key(table.name, result.index, codes, table.isna().to_numpy() & options.get("dropna", True))]
    calculated("count", some_rows_of(table), None, keys, result)


def _measures(name: str, table: Any, result: Any, args: Any, options: Any) -> Iterator[tuple[str, Any, Any]]:
    """Each operation with its column, and its results."""
    plan = (args[0] if args else options.get("func")) if name in ("agg", "aggregate", "transform") else name
    if plan is None:
        for target, spec in options.items():
            spec = (spec.column, spec.aggfunc) if isinstance(spec, pd.NamedAgg) else spec
            column, function = (table[spec[0]], spec[1]) if table.ndim == 2 else (table, spec)
            yield _operation(function), column, _column(result, target)
        return
    if table.ndim == 1:
        columns = [table]
    elif isinstance(plan, dict):
        columns = [table[key] for key in plan]
    else:
        counting = plan in ("count", "nunique", "size", "first", "last") or plan is len
        columns = [
            each for _, each in table.items() if is_number(each) or counting or each.dtype in (bool, object)
        ]
    if len(columns) > _MOST_COLUMNS:
        recorder.step().unfollowed.add("too_large")
    for column in columns[:_MOST_COLUMNS]:
        functions = plan.get(column.name, "apply") if isinstance(plan, dict) else plan
        found = result if table.ndim == 1 and not hasattr(result, "columns") else _part(result, column.name)
        if name in ("transform", "cumsum", "corr", "idxmax", "idxmin"):
            found = None
        for at, function in enumerate(functions if isinstance(functions, list) else [functions]):
            operation = _operation(function)
            if operation == "describe" and is_text(column):
                operation = "count"
            if isinstance(functions, list):
                each = result if found is None and table.ndim == 1 else found
                yield (
                    operation,
                    column,
                    _numbers(each.iloc[:, at] if hasattr(each, "columns") else _part(each, function)),
                )
            else:
                yield operation, column, _numbers(found)


def _operation(function: Any) -> str:
    name = function if isinstance(function, str) else getattr(function, "__name__", "")
    return "size" if name == "len" else name if name in _OF_GROUPS else "apply"


def _part(result: Any, name: Any) -> Any:
    return (
        result.get(name)
        if isinstance(result, pd.Series | pd.DataFrame) and isinstance(name, str | int | tuple)
        else None
    )


def _column(result: Any, name: Any) -> Any:
    return _numbers(
        result
        if isinstance(result, pd.Series) and name not in result.index[:50].tolist()
        else _part(result, name)
    )


def _numbers(found: Any) -> Any:
    if isinstance(found, pd.Series):
        return floats(found)
    return [float(found)] if isinstance(found, int | float | np.integer | np.floating) else []
