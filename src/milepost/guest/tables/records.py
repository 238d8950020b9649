"""Parquet and JSON Lines, whose values carry their own types."""

from __future__ import annotations

import json
import time
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

from ..answers import Refusal
from ..text.encoding import Encoding
from .number_column import Extent
from .scan import MAX_COLUMNS
from .table import Column, DataTable, Effort, Row, load_call, span


def inspect_parquet(path: Path, effort: Effort) -> DataTable:
    import pyarrow
    import pyarrow.compute
    import pyarrow.parquet

    deadline = time.monotonic() + effort.seconds
    examined, first_rows = 0, list[Row]()
    try:
        with path.open("rb") as stream:
            file = pyarrow.parquet.ParquetFile(stream)
            index = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
            columns = [Column(field.name, str(field.type)) for field in file.schema_arrow]
            ranges: dict[int, Extent] = defaultdict(Extent)
            for batch in file.iter_batches(max(500_000 // max(len(columns), 1), 5)):
                first_rows = first_rows or [list(map(_text, row.values())) for row in batch[:5].to_pylist()]
                for at, values in enumerate(batch.columns):
                    columns[at].gaps += values.null_count
                    numeric = str(values.type).startswith(("int", "uint", "float", "double", "decimal"))
                    if numeric and values.null_count < len(values):
                        ends = pyarrow.compute.min_max(values).as_py()
                        ranges[at].add(0, float(ends["min"]), float(ends["max"]))
                examined += len(batch)
                if examined * len(columns) > effort.cells or time.monotonic() > deadline:
                    break
    except pyarrow.ArrowException as error:
        raise Refusal(f"it is damaged or cut short ({error}).") from None
    for at, reading in ranges.items():
        columns[at].detail = span(reading.low, reading.high)
    load = load_call("read_parquet", str(path), {})
    if stored := [name for name in index if isinstance(name, str)]:
        load += f".reset_index(names={stored!r})"
    return DataTable(load, file.metadata.num_rows, columns, first_rows, examined)


def inspect_json_lines(path: Path, encoding: Encoding, effort: Effort) -> DataTable:
    deadline = time.monotonic() + effort.seconds
    types: dict[str, Counter[str]] = defaultdict(Counter)
    ranges: dict[str, Extent] = defaultdict(Extent)
    first, size = list[dict[str, object]](), path.stat().st_size
    rows = examined = read = 0
    estimated = False
    with encoding.open(path) as stream:
        for number, line in enumerate(iter(partial(stream.readline, 2**26), ""), 1):
            if line.isspace():
                continue
            if rows == examined and rows * len(types) < effort.cells and time.monotonic() < deadline:
                record = _record(line, number)
                examined, read = examined + 1, read + len(line.encode())
                first += [record][: 5 - len(first)]
                for name, value in record.items():
                    types[name][type(value).__name__] += 1
                    if type(value) in (int, float):
                        ranges[name].add(0, value, value)  # type: ignore[arg-type]
                if len(types) > MAX_COLUMNS:
                    raise Refusal(
                        f"its records have over {MAX_COLUMNS:,} different keys. Read it with python."
                    )
            elif size > effort.size:
                rows, estimated = int(float(f"{size * examined / max(read, 1):.2g}")), True
                break
            rows += 1
    columns = []
    for name, seen in types.items():
        del seen["NoneType"]
        gaps = examined - seen.total()
        kind = (
            "float" if set(seen) == {"int", "float"} or (gaps and set(seen) == {"int"}) else " or ".join(seen)
        )
        detail = span(ranges[name].low, ranges[name].high) if name in ranges else ""
        columns.append(Column(name, kind or "empty", gaps, detail))
    # Left to itself, pandas turns "007" into 7 and any number named "..._at" into a date.
    options: dict[str, object] = {"lines": True, "dtype": False}
    if encoding.label != "utf-8":
        options["encoding"] = encoding.label
    first_rows = [[_text(record.get(name)) for name in types] for record in first]
    return DataTable(
        load_call("read_json", str(path), options), rows, columns, first_rows, examined, estimated
    )


def _record(line: str, number: int) -> dict[str, object]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise Refusal(
            f"line {number} is not a JSON object, so it is not JSON Lines. Look at it with read_file."
        )
    return record


def _text(value: object) -> str:
    return "" if value is None else str(value)
