"""Holds a query's rows on disk until all have come, since only then are the columns' types known."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import IO, Any

import pyarrow as pa

from milepost.features.sources import column_types
from milepost.features.sources.drivers.base import Column

_ROW_GROUP_BYTES = 16 << 20


class Spool:
    def __init__(self, columns: Sequence[Column], file: IO[bytes]) -> None:
        self.rows = 0
        self._columns, self._file = columns, file
        self._names = [each.name for each in columns]
        self._sizes: list[int] = []
        self._seen: list[set[Any]] = [set() for _ in columns]
        self._large = [False] * len(columns)

    def add(self, rows: Any) -> None:
        arrays = column_types.arrays_of(rows, self._columns)
        for place, array in enumerate(arrays):
            self._seen[place].add(array.type)
            self._large[place] |= column_types.has_large_integers(array)
        batch, sink = pa.record_batch(arrays, self._names), pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, batch.schema) as writer:
            writer.write_batch(batch)
        self._sizes.append(self._file.write(sink.getvalue()))
        self.rows += len(batch)

    def types(self, *, flat: bool = False) -> list[Any]:
        kinds = [
            column_types.common_type(seen, column, has_large_integers=large)
            for seen, column, large in zip(self._seen, self._columns, self._large, strict=True)
        ]
        unfit = column_types.needs_spelling_out if flat else pa.types.is_interval
        return [pa.string() if unfit(kind) else kind for kind in kinds]

    def head(self, count: int) -> list[list[str | None]]:
        first = next(self._batches(self._schema(flat=True), count), None)
        texts = [] if first is None else [each.cast(pa.string()).to_pylist() for each in first.columns]
        return [list(row) for row in zip(*texts, strict=True)]

    def write_csv(self, target: IO[bytes]) -> None:
        from pyarrow import csv

        with csv.CSVWriter(target, schema := self._schema(flat=True)) as writer:
            for batch in self._batches(schema):
                writer.write_batch(batch)

    def write_parquet(self, target: IO[bytes]) -> None:
        from pyarrow import parquet

        schema, group, size = self._schema(flat=False), [], 0
        texts = [each.name for each in schema if each.type == pa.string()]
        with parquet.ParquetWriter(target, schema, use_dictionary=texts) as writer:
            for batch in self._batches(schema):
                group.append(batch)
                if (size := size + batch.nbytes) >= _ROW_GROUP_BYTES:
                    writer.write_table(pa.Table.from_batches(group))
                    group, size = [], 0
            if group:
                writer.write_table(pa.Table.from_batches(group))

    def _schema(self, *, flat: bool) -> Any:
        return pa.schema(zip(self._names, self.types(flat=flat), strict=True))

    def _batches(self, schema: Any, most_rows: int | None = None) -> Iterator[Any]:
        self._file.seek(0)
        for size in self._sizes:
            batch = pa.ipc.open_stream(self._file.read(size)).read_next_batch()[:most_rows]
            yield pa.record_batch(
                list(map(column_types.converted, batch.columns, schema.types)), schema=schema
            )
