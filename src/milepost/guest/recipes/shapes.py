"""Describes an input: what kind of thing it is, how it is laid out, and what its values are like."""

from __future__ import annotations

import csv
import hashlib
import json
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, wraps
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import Any

from ..paths import WORKBOOKS
from ..tables import is_workbook, read_table, tables_in
from ..tables.delimited import rows_in, rows_of
from ..tables.kinds import filled
from ..tables.table import DataTable
from ..tables.workbook import as_saved
from ..text.dates import DAY
from ..text.encoding import Encoding, detect_file
from ..text.numbers import PLAIN
from ..text.total_words import is_label
from .columns import describe_column, unit_in
from .grid import Grid
from .groupings import groupings
from .measures import measures

Json = dict[str, Any]
_MOST_FILES, _MOST_DIGESTED = 1000, 20_000
_DELIMITED = (".csv", ".tsv", ".txt", ".dat", ".tab", ".psv", "")
_DOCUMENTS = (".pdf", ".docx", ".pptx", ".html", ".htm", ".md", ".xml", ".zip", ".odt")
_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|\S+')


class _Unreadable(Exception):
    """With the name of the problem."""


def describe(path: str) -> Json:
    """A file that cannot be read has only a `problem`."""
    try:
        shape = _describe(Path(path))
        return shape | {"digest": _digest(Path(path), shape)}
    except KeyboardInterrupt:
        raise
    except _Unreadable as error:
        return {"kind": "other", "problem": str(error)}
    except BaseException:  # Each parser has errors of its own, and calamine may panic.
        return {"kind": "other", "problem": "damaged"}


def _digest(path: Path, shape: Json) -> str:
    """A table's is of its rows, so that it outlasts a new title."""
    if "tables" in shape:
        held = repr([table.pop("sample") for table in shape["tables"]]).encode()
    elif "files" in shape:
        held = repr(sorted(each.get("digest", "") for each in shape["files"].values())).encode()
    else:
        held = path.read_bytes()
    return hashlib.sha256(held).hexdigest()[:16]


def _describe(path: Path) -> Json:
    suffix = path.suffix.lower()
    if path.is_dir():
        files = sorted(file for file in path.rglob("[!.]*") if file.is_file())
        if len(files) > _MOST_FILES:
            raise _Unreadable("too_many")
        shapes = {str(file.relative_to(path)): describe(str(file)) for file in files}
        return {"kind": "folder", "files": shapes, "fields": _rows_together(path, shapes)}
    if not path.stat().st_size:
        raise _Unreadable("empty")
    if is_workbook(path) and suffix in (*WORKBOOKS, *_DELIMITED):
        return _workbook(path)
    if suffix in (".parquet", ".jsonl", ".ndjson"):
        tables = _tables(path, tables_in(path), {})
        return {"kind": "table", "format": "parquet" if suffix == ".parquet" else "jsonl", "tables": tables}
    if suffix in _DOCUMENTS or (encoding := detect_file(path, 2**20)) is None:
        if suffix in (*WORKBOOKS, ".csv", ".tsv", ".log", ".json"):
            raise _Unreadable("damaged")
        return {"kind": "other", "format": suffix[1:]}
    if suffix == ".json":
        return {"kind": "json", "fields": _json_fields(json.loads(encoding.decode(path.read_bytes())))}
    if suffix in (*_DELIMITED, *WORKBOOKS):
        separator, hint, _, rows = rows_of(path, encoding)
        rest = filter(None, rows)
        raw = list(islice(rest, 1000))
        regular = separator in ",;\t|" and Counter(map(len, raw)).most_common(1)[0][0] > 1 if raw else False
        if regular or suffix in (".csv", ".tsv", *WORKBOOKS):
            tables = _tables(path, tables_in(path), {} if hint else {None: chain(raw, rest)})
            with encoding.open(path) as stream:
                first, second = (stream.readline(100_000).rstrip("\n") for _ in range(2))
            # The rows above were read without the space after each separator, and a script would keep it.
            if tables[0]["plain"] and f"{separator} " in first and '"' not in first:
                tables[0]["header"] = first.split(separator)
            as_it_stands = next(csv.reader([second], delimiter=separator), [])
            spaced = tables[0]["plain"] and any(
                cell.startswith(" ") and not read.startswith(" ")
                for cell, read in zip(as_it_stands, chain(*raw[1:2]), strict=False)
            )
            dialect = {"format": "csv", "separator": separator, "spaced": spaced, "encoding": encoding.label}
            return {
                "kind": "table",
                **dialect,
                "tables": tables,
                "title": _title(raw),
                "unit": _unit(raw, tables),
            }
    return _text(path, encoding)


def _rows_together(folder: Path, shapes: dict[str, Json]) -> Json:
    """Files that overlap have no repeats of their own."""
    rows: list[int] = []
    for name, shape in shapes.items():
        if shape["kind"] == "text" or shape.get("format") == "csv":
            with (folder / name).open("rb") as stream:
                lines = islice(stream, int(shape["kind"] == "table"), None)
                rows += [hash(line.strip()) for line in lines if line.strip()]
    return {"rows": len(rows), "repeats": len(rows) - len(set(rows)), "columns": []}


def _workbook(path: Path) -> Json:
    found, main = tables_in(path)
    book = as_saved(path.read_bytes())[0]
    sheets = {
        name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
        for name in {str(table.sheet) for table in found}
    }
    first_rows = sheets[str(main.sheet)]
    return {
        "kind": "table",
        "format": "workbook",
        "sheets": book.sheet_names,
        "tables": (tables := _tables(path, (found, main), sheets)),
        "unit": _unit(first_rows, tables),
        "title": f"{_title(first_rows)} {main.sheet}",
    }


def _title(raw: Sequence[Sequence[Any]]) -> str:
    lone = ([cell for cell in row if cell != ""] for row in raw[:3])
    return " ".join(str(cells[0]) for cells in lone if len(cells) == 1)[:200]


def _unit(raw: Sequence[Sequence[Any]], tables: list[Json]) -> str:
    width = len(next((table for table in tables if table["default"]), tables[0])["columns"])
    above = takewhile(lambda row: sum(cell != "" for cell in row) < min(width, 4), raw[:6])
    return unit_in(list(above))


def _tables(
    path: Path, found: tuple[list[DataTable], DataTable], sheets: Mapping[Any, Iterable[Any]]
) -> list[Json]:
    tables, main = found
    return [_table(path, each, iter(sheets.get(each.sheet, ())), each is main) for each in tables]


def _table(path: Path, table: DataTable, raw: Iterator[Any], default: bool) -> Json:
    """A `plain` table is a header and its rows, which any reader takes in the same way."""
    names = [str(column.name) for column in table.columns]
    header = [str(cell) for cell in next(raw, ())]
    if plain := list(map(_tidy, header)) == list(map(_tidy, names)):
        grid = Grid(raw, len(names), of_texts=not is_workbook(path))
        whole = not table.estimated and table.examined >= table.rows
        plain = (table.estimated or grid.length == table.rows) and (whole or not _ends_in_a_total(path))
    if not plain:
        frame = read_table(path, table.sheet, table.number)
        grid = Grid(frame.astype(object).where(frame.notna(), "").to_numpy().tolist(), len(names))
    columns = [
        {"name": name, **describe_column(column.type, found, name)}
        for name, column, found in zip(names, table.columns, grid.columns, strict=True)
    ]
    keyed = any(column["unique"] and not column["gaps"] for column in columns)
    grain = [at for at, c in enumerate(columns) if c["type"] in ("date", "text") and not c.get("prose")]
    rest = [at for at, column in enumerate(columns) if not (column["unique"] and column.get("identifies"))]
    has_grain = len(rest) == len(columns) and not grid.ragged and 1 < len(grain) < len(names)
    return {
        "grain": [names[at] for at in grain] if has_grain else [],
        "alike": grid.repeats(grain) if has_grain else 0,
        "sheet": table.sheet,
        "table": table.number,
        "rows": grid.length,
        "default": default,
        "warnings": table.warnings,
        "warning_codes": {each: (each.code, each.values) for each in table.warnings},
        "plain": plain,
        "header": header if plain and header != names else [],
        "columns": columns,
        "repeats": 0 if keyed else grid.repeats(range(len(names))),
        # A batch that was loaded twice repeats its rows in all but their codes.
        "twins": grid.repeats(rest) if keyed and not grid.ragged and 2 < len(rest) < len(columns) else 0,
        "ragged": grid.ragged,
        "measures": list(measures(columns, grid)),
        "groupings": list(groupings(columns, grid.columns)),
        "sample": (grid.length, grid.rows(_MOST_DIGESTED)),
    }


def for_a_script(read: Callable[..., Any], orders: dict[str, list[list[str]]]) -> Callable[..., Any]:
    """A script may take a column by its position, so each table has them where it had when it was saved."""

    @wraps(read)
    def read_in_order(path: Any, sheet: Any = None, table: Any = None) -> Any:
        frame = read(path, sheet, table)
        order = next((o for o in orders.get(os.path.relpath(path), ()) if set(o) <= set(frame.columns)), None)
        return frame[order] if order and order != list(frame.columns) else frame

    return read_in_order


def _tidy(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split())


def _ends_in_a_total(path: Path) -> bool:
    if is_workbook(path):
        return False
    with path.open("rb") as stream:
        stream.seek(max(0, stream.seek(0, os.SEEK_END) - 1000))
        tail = (detect_file(path, 2**20) or Encoding()).decode(stream.read()).splitlines()[-3:]
    rows = map(filled, rows_in("\n".join(tail), path.suffix.lower()))
    return any(is_label(cell) for row in rows for cell in row[:1])


def _json_fields(document: Any) -> Json:
    """Each path of keys is a column, and the longest list gives the rows."""
    cells: dict[str, list[Any]] = {}
    records: Counter[str] = Counter()
    longest: list[Any] = []

    def walk(value: Any, path: str) -> None:
        if isinstance(value, dict):
            records[path] += 1
            for name, inner in value.items():
                # A long mapping is keyed by its data.
                walk(inner, f"{path}.{'*' if len(value) > 30 or name[:1].isdigit() else name}".lstrip("."))
        elif isinstance(value, list):
            if len(value) > len(longest):
                longest[:] = value
            for inner in value:
                walk(inner, f"{path}[]")
        else:
            cells.setdefault(path, []).append("" if value is None else value)

    walk(document, "")
    columns, aligned = [], []
    for path, found in islice(cells.items(), 200):
        kind = "float" if all(type(cell) in (int, float) or cell == "" for cell in found) else "str"
        absent = [""] * (records[path.rpartition(".")[0]] - len(found))
        columns.append({"name": path, **describe_column(kind, found + absent, path.rpartition(".")[2])})
        aligned += [(columns[-1], found)] if len(found) == len(longest) else []
    return {
        "rows": len(longest),
        "repeats": len(longest) - len(set(map(repr, longest))),
        "columns": columns,
        "groupings": list(groupings(*zip(*aligned, strict=True))) if aligned else [],
    }


def _text(path: Path, encoding: Encoding) -> Json:
    """How often each sequence of kinds of word begins a line, and the numbers at each place in a line."""
    with encoding.open(path) as stream:
        lines = [line.strip() for line in stream if line.strip()]
    if not lines:
        raise _Unreadable("empty")
    patterns: Counter[str] = Counter()
    numbers: dict[int, list[str]] = {}
    for line in lines:
        words = [*_TOKEN.findall(line[:2000]), ""][:14]
        patterns[" ".join(kinds := list(map(_kind, words)))] += 1
        for place in (n for n, kind in enumerate(kinds) if kind == "number"):
            numbers.setdefault(place, []).append(words[place])
    columns = [
        {"name": f"word {place + 1}", **describe_column("float", found)}
        for place, found in numbers.items()
        if len(found) > len(lines) / 2
    ]
    fields = {"rows": len(lines), "repeats": len(lines) - len(set(lines)), "columns": columns}
    return {"kind": "text", "encoding": encoding.label, "patterns": dict(patterns), "fields": fields}


@lru_cache(4096)
def _kind(word: str) -> str:
    if not word or word == "-":
        return "any" if word else "end"
    if word[0] in '"[' and len(word) > 1 and word[-1] in '"]':
        return "quoted" if word[0] == '"' else "bracketed"
    if PLAIN.fullmatch(word):
        return "number"
    key, equals, _ = word.partition("=")
    return f"{key}=" if equals and key.isidentifier() else "date" if DAY.match(word) else "word"
