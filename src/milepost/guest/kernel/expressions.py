"""Expressions, evaluated among the kernel's variables, as JSON."""

from __future__ import annotations

import ast
import datetime
import math
import numbers
import sys
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

from ..record.recorder import recorder

MOST_ROWS = 500


def evaluate(expressions: list[str], shell: Any) -> None:
    """Runs in the kernel, and adds an answer for each to its reply."""
    for expression in expressions:
        answer = _answer(expression.strip(), shell.user_ns)
        shell.payload_manager.write_payload({"source": "value", "answer": answer}, single=False)


def _answer(expression: str, variables: dict[str, Any]) -> dict[str, Any]:
    answer: dict[str, Any] = {"value": None, "error": "", "record": {}}
    try:
        source, spec = split(expression)
        code = compile(source, "<expression>", "eval")
        recorder.begin(source)
        try:
            value = eval(code, variables)
            note_table(value)
        finally:
            answer["record"] = recorder.finish()
        answer |= formatted(value, spec)
    except (Exception, SystemExit) as error:
        answer |= {"value": None, "error": f"{type(error).__name__}: {error}"[:500]}
    return answer


def formatted(value: Any, spec: str | None) -> dict[str, Any]:
    answer = {"value": as_json(value)}
    if spec is not None and isinstance(table := answer["value"], dict):
        # A table's format is for its fractions, and leaves counts and keys alone.
        table["rows"] = [
            [format(c, spec) if isinstance(c, float) else c for c in row] for row in table["rows"]
        ]
    elif spec is not None:
        answer["text"] = format(value, spec)
    return answer


def note_table(value: Any) -> None:
    if getattr(type(value), "_typ", "") in ("series", "dataframe"):
        from ..record.aggregates import written
        from ..record.hooks import quietly

        quietly(written, None, value)


def split(expression: str) -> tuple[str, str | None]:
    """The format begins at the first colon that has a whole expression before it."""
    for at in (at for at, mark in enumerate(expression) if mark == ":"):
        try:
            ast.parse(expression[:at], mode="eval")
        except SyntaxError:
            continue
        return expression[:at], expression[at + 1 :]
    return expression, None


def as_json(value: Any) -> Any:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(value, pandas.Series | pandas.DataFrame):
        return _table(value, pandas)
    if isinstance(value, Mapping):
        _limit(len(value))
        return {
            "columns": ["key", "value"],
            "rows": [[_cell(key), _cell(item)] for key, item in value.items()],
        }
    if getattr(value, "ndim", 0) or isinstance(
        value, list | tuple | set | frozenset | range | type({}.keys())
    ):
        _limit(len(value))
        return [as_json(item) for item in value]
    return _cell(value, strict=True)


def _table(table: Any, pandas: Any) -> dict[str, Any]:
    _limit(len(table.index))
    if table.ndim == 1:
        table = table.to_frame("value" if table.name is None else table.name)
    index = table.index
    # Numbers with no name are what is left of the rows' places.
    labelled = any(name is not None for name in index.names) or index.dtype.kind not in "iu"
    levels = [index.get_level_values(at) for at in range(index.nlevels)] if labelled else []
    columns = [*levels, *(table.iloc[:, at] for at in range(table.shape[1]))]
    names = [_name(name) for name in (*(level.name for level in levels), *table.columns)]
    return {"columns": names, "rows": [list(map(_cell, row)) for row in zip(*columns, strict=True)]}


def _name(name: Any) -> str:
    parts: Iterable[Any] = name if isinstance(name, tuple) else [name]
    return " ".join(str(_cell(part)) for part in parts if part is not None).strip()


def _cell(value: Any, strict: bool = False) -> Any:
    pandas = sys.modules.get("pandas")
    if value is None or (pandas and (value is pandas.NA or value is pandas.NaT)):
        return None
    if type(value).__module__ == "numpy":
        value = value.astype("datetime64[us]").item() if value.dtype.kind == "M" else value.item()
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat().removesuffix("T00:00:00")
    if strict and (callable(value) or " at 0x" in str(value)):
        raise TypeError(f"a {type(value).__name__} is not a number, a text, a date, a list or a table")
    return str(value)


def _limit(rows: int) -> None:
    if rows > MOST_ROWS:
        raise ValueError(f"it has {rows:,} rows, and at most {MOST_ROWS} can be shown. Write it to a file")
