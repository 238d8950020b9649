"""Gives each column the one type that holds all its values, in every batch, without loss."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from milepost.features.sources.drivers.base import Column, Reading

_EMPTY: dict[Reading, Any] = {
    "": pa.string(),
    "integer": pa.int64(),
    "float": pa.float64(),
    "decimal": pa.decimal128(38, 0),
    "boolean": pa.bool_(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
    "instant": pa.timestamp("us", "UTC"),
    "hex": pa.binary(),
}
_EXACT_IN_A_FLOAT = 2**53


def arrays_of(batch: Any, columns: Sequence[Column]) -> list[Any]:
    if isinstance(batch, pa.RecordBatch):
        return list(batch.columns)
    return [
        _array(values, each.read_as) for values, each in zip(zip(*batch, strict=True), columns, strict=True)
    ]


def common_type(seen: set[Any], column: Column, *, has_large_integers: bool) -> Any:
    seen = seen - {pa.null()}
    if not seen:
        return _EMPTY[column.read_as]
    if decimals := list(filter(pa.types.is_decimal, seen)):
        scale = max(each.scale for each in decimals)
        digits = scale + max(each.precision - each.scale for each in decimals)
        if seen <= {*decimals, pa.int64()} and digits <= 76:
            return pa.decimal128(38, scale) if digits <= 38 else pa.decimal256(76, scale)
    if seen == {pa.int64(), pa.float64()} and not has_large_integers:
        return pa.float64()
    return next(iter(seen)) if len(seen) == 1 else pa.string()


def has_large_integers(array: Any) -> bool:
    if array.type != pa.int64() or array.null_count == len(array):
        return False
    return any(abs(each) > _EXACT_IN_A_FLOAT for each in pc.min_max(array).as_py().values())


def converted(array: Any, kind: Any) -> Any:
    if array.type == kind:
        return array
    if kind == pa.string() and needs_spelling_out(array.type):
        return _as_text(array.to_pylist())
    return array.cast(kind)


def needs_spelling_out(kind: Any) -> bool:
    """Arrow cannot write it in a CSV file."""
    types = pa.types
    return bool(types.is_nested(kind) or types.is_binary(kind) or types.is_interval(kind))


def _array(values: Sequence[Any], reading: Reading) -> Any:
    try:
        array = pa.array(values)
    except (pa.ArrowException, OverflowError):
        return _as_text(values)
    if not reading or array.type != pa.string():
        return array
    try:
        return _read(array, reading)
    except pa.ArrowInvalid:
        # Such as 'infinity' or '0000-00-00'. As text it is neither lost nor taken for a blank.
        return array


def _read(text: Any, reading: Reading) -> Any:
    if reading == "boolean":
        return pc.equal(text, "t")
    if reading == "hex":
        return pa.array([each and bytes.fromhex(each[2:]) for each in text.to_pylist()], pa.binary())
    if reading == "decimal" or (reading == "integer" and pc.max(pc.binary_length(text)).as_py() > 18):
        return _exactly(text, reading)
    return text.cast(_EMPTY[reading])


def _exactly(text: Any, reading: Reading) -> Any:
    if reading == "integer":
        try:
            return text.cast(pa.int64())
        except pa.ArrowInvalid:
            return text.cast(pa.decimal128(20, 0))
    length, point = pc.binary_length(text), pc.find_substring(text, ".")
    whole = pc.if_else(pc.less(point, 0), length, point)
    scale = max(0, pc.max(pc.subtract(length, whole)).as_py() - 1)
    digits = pc.max(whole).as_py() + scale
    if digits > 76:
        return text
    return text.cast((pa.decimal128 if digits <= 38 else pa.decimal256)(digits, scale))


def _as_text(values: Sequence[Any]) -> Any:
    return pa.array([None if each is None else _text(each) for each in values], pa.string())


def _text(value: Any) -> str:
    if isinstance(value, bytes):
        return f"\\x{value.hex()}"
    return json.dumps(value, ensure_ascii=False, default=str) if type(value) in (list, dict) else str(value)
