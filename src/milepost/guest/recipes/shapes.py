"""Describes an input: what kind of thing it is, how it is laid out, and what its values are like."""

from __future__ import annotations

import gc
import json
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache
from itertools import chain, filterfalse, islice, repeat, takewhile, zip_longest
from pathlib import Path
from typing import Any

from ..answers import Refusal
from ..encoding import Encoding, detect_file
from . import styles
from .loaded import load

Json = dict[str, Any]
_MOST_ROWS = 50_000
_MOST_FILES = 1000
_MOST_KEYS = 5000
_DELIMITED = (".csv", ".tsv", ".txt", ".dat", ".tab", ".psv", "")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".xlsb")
_DOCUMENTS = (".pdf", ".docx", ".pptx", ".html", ".htm", ".md", ".xml", ".zip", ".odt")
_TYPES = {"int": "number", "float": "number", "datetime": "date", "date": "date", "empty": "empty"}
_PLAIN_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_DATE = re.compile(r"(?:\d{4}[-/.年]\d\d?[-/.月]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d)(?!\d)")
_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|\S+')


def describe(path: str) -> Json:
    """A file that cannot be read has only a `problem`."""
    collecting = gc.isenabled()
    gc.disable()  # It would go through the rows again and again while they are read.
    try:
        return _describe(Path(path))
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # Each parser has errors of its own, and calamine may panic.
        cause = str(error).replace(path, Path(path).name)
        return {"kind": "other", "problem": cause[:200] or type(error).__name__}
    finally:
        if collecting:
            gc.enable()


def _describe(path: Path) -> Json:
    suffix = path.suffix.lower()
    if path.is_dir():
        files = sorted(file for file in path.rglob("[!.]*") if file.is_file())
        if len(files) > _MOST_FILES:
            raise Refusal(f"it holds over {_MOST_FILES:,} files")
        shapes = {str(file.relative_to(path)): describe(str(file)) for file in files}
        return {"kind": "folder", "files": shapes, "fields": _rows_together(path, shapes)}
    if not path.stat().st_size:
        raise Refusal("it is empty")
    with path.open("rb") as stream:
        packed = stream.read(4) in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
    if packed and suffix in (*_WORKBOOKS, *_DELIMITED):
        return _workbook(path)
    if suffix in (".parquet", ".jsonl", ".ndjson"):
        tables = _tables(path, _shapes(path), {})
        return {"kind": "table", "format": "parquet" if suffix == ".parquet" else "jsonl", "tables": tables}
    if suffix in _DOCUMENTS or (encoding := detect_file(path, 2**20)) is None:
        if suffix in (*_WORKBOOKS, ".csv", ".tsv", ".log", ".json"):
            raise Refusal(f"it is damaged, or is not {suffix[1:]}")
        return {"kind": "other", "format": suffix[1:]}
    if suffix == ".json":
        return {"kind": "json", "fields": _json_fields(json.loads(encoding.decode(path.read_bytes())))}
    if suffix in (*_DELIMITED, *_WORKBOOKS):
        from ..tables.delimited import rows_of

        separator, rows = rows_of(path, encoding)
        raw = list(islice(filter(None, rows), _MOST_ROWS))
        regular = separator in ",;\t|" and Counter(map(len, raw)).most_common(1)[0][0] > 1 if raw else False
        if regular or suffix in (".csv", ".tsv", *_WORKBOOKS):
            tables = _tables(path, _shapes(path), {None: raw})
            with encoding.open(path) as stream:
                first = stream.readline(100_000).rstrip("\n")
            # The rows above were read without the space after each separator, and a script would keep it.
            if tables[0]["plain"] and f"{separator} " in first and '"' not in first:
                tables[0]["header"] = first.split(separator)
            dialect = {"format": "csv", "separator": separator, "encoding": encoding.label}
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
                lines = islice(stream, int(shape["kind"] == "table"), _MOST_ROWS)
                rows += [hash(line.strip()) for line in lines if line.strip()]
    return {"rows": len(rows), "repeats": len(rows) - len(set(rows)), "columns": []}


def _shapes(path: Path) -> list[Json]:
    from ..tables.shape import shape_of

    return shape_of(path)


def _workbook(path: Path) -> Json:
    from python_calamine import CalamineWorkbook

    shapes = _shapes(path)
    with path.open("rb") as stream:
        book = CalamineWorkbook.from_filelike(stream)
    sheets = {
        name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
            skip_empty_area=False, nrows=_MOST_ROWS
        )
        for name in {shape["sheet"] for shape in shapes}
    }
    main = next((shape for shape in shapes if shape["default"]), shapes[0])["sheet"]
    return {
        "kind": "table",
        "format": "workbook",
        "sheets": book.sheet_names,
        "tables": (tables := _tables(path, shapes, sheets)),
        "unit": _unit(sheets[main], tables),
        "title": f"{_title(sheets[main])} {main}",
    }


def _title(raw: Sequence[Sequence[Any]]) -> str:
    lone = ([cell for cell in row if cell != ""] for row in raw[:3])
    return " ".join(str(cells[0]) for cells in lone if len(cells) == 1)[:200]


def _unit(raw: Sequence[Sequence[Any]], tables: list[Json]) -> str:
    width = len(next((table for table in tables if table["default"]), tables[0])["columns"])
    above = takewhile(lambda row: sum(cell != "" for cell in row) < min(width, 4), raw[:6])
    return styles.unit_in(list(above))


def _tables(path: Path, shapes: list[Json], sheets: dict[Any, list[Any]]) -> list[Json]:
    counts = Counter(shape["sheet"] for shape in shapes)
    return [_table(path, shape, sheets.get(shape["sheet"]), counts[shape["sheet"]] == 1) for shape in shapes]


def _table(path: Path, shape: Json, raw: list[Any] | None, alone: bool) -> Json:
    """A `plain` table is a header and its rows, which any reader takes in the same way."""
    names = [str(column["name"]) for column in shape["columns"]]
    header = [str(cell) for cell in raw[0]] if raw else []
    plain = raw is not None and [_tidy(cell) for cell in header] == list(map(_tidy, names))
    if raw and plain:
        whole = len(raw) < _MOST_ROWS
        plain = len(raw) == shape["rows"] + 1 if whole else not _ends_in_a_total(path)
    if raw and plain:
        rows = raw[1:]
    else:
        frame = load(path, shape, alone).head(_MOST_ROWS)
        rows = frame.astype(object).where(frame.notna(), "").to_numpy().tolist()
    ragged = len(rows) - list(map(len, rows)).count(len(names))
    cells = chain(zip_longest(*rows, fillvalue=""), repeat(("",) * len(rows)))
    columns = [
        {"name": name, **_column(column["type"], found)}
        for name, column, found in zip(names, shape["columns"], cells, strict=False)
    ]
    keyed = any(column["unique"] and not column["gaps"] for column in columns)
    return {
        **{key: shape[key] for key in ("sheet", "table", "rows", "default", "warnings")},
        "plain": plain,
        "header": header if plain and header != names else [],
        "columns": columns,
        "repeats": 0 if keyed else len(rows) - len(set(map(tuple if plain else repr, rows))),
        "ragged": ragged,
    }


def _tidy(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split())


def _ends_in_a_total(path: Path) -> bool:
    with path.open("rb") as stream:
        stream.seek(max(0, stream.seek(0, os.SEEK_END) - 1000))
        tail = (detect_file(path, 2**20) or Encoding()).decode(stream.read()).splitlines()[-3:]
    return any(re.match(r"\W*(?:(?:grand )?total|sum|[合总]计)\W", line, re.I) for line in tail)


def _column(kind: str, cells: Sequence[Any]) -> Json:
    texts = Counter(map(str, cells))
    gaps = sum(texts.pop(blank) for blank in list(filterfalse(str.strip, texts)))
    found: Json = {
        "type": _TYPES.get(kind, "text"),
        "gaps": gaps,
        "unique": len(texts) == len(cells) - gaps >= 8,
    }
    if not texts:
        return found | {"type": "empty"}
    if len(texts) <= _MOST_KEYS and kind in ("int", "str"):
        found["keys"] = [text.removesuffix(".0") for text in texts]
    if found["type"] == "number":
        return found | _numbers(texts, gaps)
    dates = list(islice(texts, 2000))
    if found["type"] == "date" or sum(map(bool, map(_DATE.match, dates))) > 0.9 * len(dates):
        in_cells = all(isinstance(cell, date) for cell in cells if cell != "")
        return found | _dates(texts, is_read=found["type"] == "date") | ({"form": "cell"} if in_cells else {})
    found["odd"] = next(filterfalse(_PLAIN_NUMBER.fullmatch, map(str.strip, texts)), "")[:40]
    found["style"] = styles.of_codes(texts)
    if len(texts) <= 200:
        found["labels"] = [text for text in texts if len(text) <= 40]
    spellings: dict[str, str] = {}
    for text in islice(texts, 2000):
        if (other := spellings.setdefault(text.strip().casefold(), text)) != text:
            return found | {"spellings": f'"{other[:40]}", "{text[:40]}"'}
    return found


def _numbers(texts: Counter[str], gaps: int) -> Json:
    found: Json = {}
    if all(map(_PLAIN_NUMBER.fullmatch, map(str.strip, texts))):
        numbers = list(map(float, texts.elements()))
    else:
        marks = sum(count for text, count in texts.items() if not re.search(r"\d", text))
        found, numbers = (
            {"form": f"written{_decimal_mark(texts)}", "gaps": gaps + marks},
            _written(list(texts)),
        )
        found["style"] = styles.of_amounts(list(islice(texts, 2000)), _decimal_mark(texts))
    if sizes := sorted(filter(None, map(abs, numbers))):
        found |= {"typical": float(f"{sizes[len(sizes) // 2]:.3g}"), "largest": float(f"{sizes[-1]:.3g}")}
    return found


def _decimal_mark(texts: Counter[str]) -> str:
    """As the numbers show it, or as their grouping implies."""
    sample = "\n".join(islice(texts, 2000))
    if decimal := re.search(r"\d([.,])\d\d?(?![\d.,])", sample):
        return decimal[1]
    return {",": ".", ".": ","}[group[1]] if (group := re.search(r"\d([.,])\d{3}", sample)) else ""


def _dates(texts: Counter[str], *, is_read: bool) -> Json:
    days: Counter[str] = Counter()
    for text, count in texts.items():
        days[day[0] if (day := _DATE.match(text)) else "?"] += count
    forms = {re.sub(r"\d+", "9", re.sub(r"\d{4}", "Y", day)) for day in days}
    odd = next(filterfalse(_DATE.match, texts))[:40] if "?" in days else ""
    found = {
        "type": "date",
        "form": " ".join(sorted(forms)),
        "style": (style := styles.of_dates(texts)),
        "odd": odd,
        "unread": not is_read and forms != {"Y-9-9"},
    }
    # Day and month may come in either order, and in a month's rows only the day varies.
    months: Counter[tuple[str, str]] = Counter()
    for text, count in days.items():
        if text != "?":
            first, second, third = re.split(r"\D", text)
            months.update(
                dict.fromkeys(
                    [(first, second)] if len(first) == 4 else [(third, second), (third, first)], count
                )
            )
    for text, count in texts.items() if style and not months else ():
        with suppress(ValueError):
            named = datetime.strptime(text.strip(), style)
            months[str(named.year), str(named.month)] += count
    common = [
        f"{y}-{m:0>2}"
        for (y, m), count in months.items()
        if count >= 0.8 * days.total() and len(y) == 4 and int(m) <= 12
    ]
    dated = days.total() - (0 if style and days["?"] == days.total() else days["?"])
    outside = max(0, dated - max(months.values(), default=dated))
    return found | {"month": common[0] if len(common) == 1 else "", "other_months": outside}


def _written(texts: list[str]) -> list[float]:
    from ..proof.numerals import numerals

    return [found.value for text in texts[:2000] if (found := next(numerals(text), None))]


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
                longest[:] = value[:_MOST_ROWS]
            for inner in value[:_MOST_ROWS]:
                walk(inner, f"{path}[]")
        else:
            cells.setdefault(path, []).append("" if value is None else value)

    walk(document, "")
    columns = []
    for path, found in islice(cells.items(), 200):
        kind = "float" if all(type(cell) in (int, float) or cell == "" for cell in found) else "str"
        absent = [""] * (records[path.rpartition(".")[0]] - len(found))
        columns.append({"name": path, **_column(kind, found + absent)})
    return {"rows": len(longest), "repeats": len(longest) - len(set(map(repr, longest))), "columns": columns}


def _text(path: Path, encoding: Encoding) -> Json:
    """How often each sequence of kinds of word begins a line, and the numbers at each place in a line."""
    with encoding.open(path) as stream:
        lines = [line.strip() for line in islice(stream, _MOST_ROWS) if line.strip()]
    if not lines:
        raise Refusal("it is empty")
    patterns: Counter[str] = Counter()
    numbers: dict[int, list[str]] = {}
    for line in lines:
        words = [*_TOKEN.findall(line[:2000]), ""][:14]
        patterns[" ".join(kinds := list(map(_kind, words)))] += 1
        for place in (n for n, kind in enumerate(kinds) if kind == "number"):
            numbers.setdefault(place, []).append(words[place])
    columns = [
        {"name": f"word {place + 1}", **_column("float", found)}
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
    if _PLAIN_NUMBER.fullmatch(word):
        return "number"
    key, equals, _ = word.partition("=")
    return f"{key}=" if equals and key.isidentifier() else "date" if _DATE.match(word) else "word"
