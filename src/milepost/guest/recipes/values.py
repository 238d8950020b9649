"""What a finished program holds in its variables, so that another program's figures can be held to it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence, ValuesView
from decimal import Decimal
from numbers import Real
from typing import Any

_LONGEST, _LONGEST_OF_NUMBERS, _DEEPEST, _MOST = 500, 3000, 3, 20_000
Found = tuple[str, str, float | str]
"""The variable with the column or key that is the same every time, the row's label, and the value."""


def values_in(variables: Mapping[str, Any]) -> list[Found]:
    """A long table is data, and no result."""
    found: list[Found] = []
    for name, value in list(variables.items()):
        if not name.startswith("__") and len(found) < _MOST:
            found += _within(name, "", value, 0)
    return found


def _within(name: str, label: str, value: Any, depth: int) -> Iterator[Found]:
    kind = getattr(type(value), "_typ", "")
    if isinstance(value, str):
        yield from [(name, label, value)] if len(value) <= 200 else ()
    elif isinstance(value, Real | Decimal):
        yield from [(name, label, float(value))] if math.isfinite(value) else ()
    elif depth > _DEEPEST:
        return
    elif isinstance(value, ValuesView):
        yield from _within(name, label, list(value), depth)
    elif type(value).__name__ == "ndarray" and value.size <= _LONGEST_OF_NUMBERS:
        yield from _within(name, label, value.tolist(), depth)
    elif kind == "dataframe" and len(value) <= _LONGEST:
        yield from _cells(name, value)
    elif (kind == "series" or isinstance(value, Mapping)) and len(value) <= 2 * _LONGEST:
        for key, inner in value.items():
            yield from _within(name, _joined(label, key), inner, depth + 1)
    elif isinstance(value, list | tuple) and _is_short(value):
        words = [each for each in value if isinstance(each, str)]
        # A row of a query's result is named by its texts.
        named = isinstance(value, tuple) and 0 < len(words) < len(value)
        for place, inner in enumerate(value):
            if named:
                yield from _within(f"{name}.{place}", _joined(*words), inner, depth + 1)
            else:
                yield from _within(name, _joined(label, f"#{place}"), inner, depth + 1)


def _is_short(value: Sequence[Any]) -> bool:
    """A list of nothing but numbers may be all the cells of a table."""
    return len(value) <= _LONGEST or (
        len(value) <= _LONGEST_OF_NUMBERS and all(isinstance(n, Real) for n in value)
    )


def _cells(name: str, table: Any) -> Iterator[Found]:
    for key, *row in table.iloc[:, :40].itertuples():
        words = [cell for cell in row if isinstance(cell, str)][:2]
        label = (
            _joined(*words) if isinstance(key, int) and table.index.name is None and words else _joined(key)
        )
        for column, cell in zip(table.columns, row, strict=False):
            if not isinstance(cell, str):
                yield from _within(f"{name}.{column}", label, cell, _DEEPEST)


def _joined(*keys: Any) -> str:
    parts = (part for key in keys for part in (key if isinstance(key, tuple) else [key]))
    return "\t".join(filter(None, (str(part).removesuffix(" 00:00:00") for part in parts)))
