"""What a recipe expects of an input or a fetched page: the shape and look-up columns that its script relies on."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from statistics import median

from milepost.features.recipes.drift import Fit, follows, wording_of
from milepost.features.recipes.format import Column, Input, Shape, Table
from milepost.guest.text.numbers import numerals
from milepost.proof.wording import listed

_MOST_KNOWN = 30
_BY_POSITION = (
    r"\b(?:sh|tool)\(|\.iloc\[[^\]]*,|\.iat\b|\.columns\b|\.values\b(?!\()|to_numpy|csv\.reader|\.split\(|iter_?rows"
    r"|itertuples|set_axis|numeric_only|select_dtypes|\.describe\(|\.dropna\(\)|\.melt\(|\.merge\((?![^\n]*\bon=)"
    r"|select +\*"
)
_EVERY_COLUMN = (
    r"\.columns\b|numeric_only|select_dtypes|\.melt\(|\.stack\(|sum\(axis ?= ?1|\.iloc\[[^\]]*, ?\d+:\]"
)
_OTHER_READERS = r"read_(?:csv|excel|json|parquet)|load_workbook|\bcsv\.|duckdb|calamine|\b(?:sh|tool)\("
_EVERY_SHEET = r"sheet_name ?= ?(?:None|[1-9])|sheetnames|sheet_names|worksheets|\b(?:sh|tool)\("
_TABLE = re.compile(r"^\|.*\|? *\n *\|?[-:| ]*---[-:| ]*(?:\n\|.*)*", re.M)


def expectation(found: Shape, code: str, written: str) -> Shape:
    """`code` is all of the recipe's text, and `written` what it wrote."""
    if found.kind == "folder":
        return found.model_copy(update={"files": _one_of_each_suffix(found, code, written)})
    if found.kind == "text":
        pattern = _common_pattern(found)
        strays = sum(count for line, count in found.patterns.items() if not follows(line, pattern))
        return found.model_copy(update={"pattern": pattern, "strays": strays})
    if found.fields:
        used = (c for c in found.fields.columns if c.name.rstrip("[].*").rpartition(".")[2] in code)
        return found.model_copy(update={"fields": found.fields.but(columns=tuple(used))})
    by_position = bool(re.search(_BY_POSITION, code, re.I))

    def marked(table: Table) -> Table:
        columns = (
            c.but(
                optional=not by_position and c.name not in code and c.name not in written,
                known=_known(c, code),
            )
            for c in table.columns
        )
        return table.model_copy(
            update={"columns": tuple(columns), "warnings": tuple(map(wording_of, table.warnings))}
        )

    tables = tuple(map(marked, _used(found, code)))
    by_content = "read_table(" in code and not re.search(_OTHER_READERS, code)
    return found.model_copy(
        update={
            "tables": tables,
            "by_content": by_content,
            "every_column": bool(re.search(_EVERY_COLUMN, code)),
        }
    )


def _known(column: Column, code: str) -> tuple[str, ...]:
    few = column.type == "text" and not column.unique and len(column.keys) <= _MOST_KNOWN
    return column.keys if few and column.name in code and names_one(code, column.keys) else ()


def names_one(code: str, values: Iterable[str]) -> bool:
    """In any letter case, as a script may lower a column first."""
    texts = {text.strip().casefold() for text in re.findall(r"""(?=['"]([^'"\n]+)['"])""", code)}
    return any(value.strip().casefold() in texts for value in values)


def _used(found: Shape, code: str) -> list[Table]:
    def is_named(table: Table) -> bool:
        return bool(table.sheet and re.search(rf"['\"]{re.escape(table.sheet)}['\"]", code))

    def is_read(table: Table) -> bool:
        first = table.default or (table.table == 1 and found.sheets[:1] == (table.sheet,))
        return is_named(table) or first or not table.sheet or bool(re.search(_EVERY_SHEET, code))

    read = list(filter(is_read, found.tables))
    used = [table for table in read if any(column.name in code for column in table.columns)]
    return used or [table for table in read if is_named(table)] or read[:1]


def _common_pattern(found: Shape) -> str:
    """The longest start that nine lines in ten share. Prose has none."""
    best = ""
    for length in range(1, 15):
        starts: Counter[str] = Counter()
        for line, count in found.patterns.items():
            starts[" ".join(line.split()[:length])] += count
        start = starts.most_common(1)[0][0]
        if sum(count for line, count in found.patterns.items() if follows(line, start)) < 0.9 * found.lines:
            break
        best = start
    if set(best.split()) <= {"word", "any", "end"}:
        return ""
    # A message in words may go on in any way, and its length is no part of the format.
    return re.sub(r"(?<=word)(?: (?:word|any))*(?: end)?$", "", best)


def _one_of_each_suffix(found: Shape, code: str, written: str) -> dict[str, Shape]:
    """Where a suffix's files differ among themselves, nothing is expected of them."""
    groups: dict[str, list[Shape]] = {}
    for name, shape in found.files.items():
        if (suffix := PurePosixPath(name).suffix.lower()) and suffix in code and not shape.problem:
            groups.setdefault(suffix, []).append(shape)
    return {
        suffix: expectation(_smallest(shapes), code, written)
        for suffix, shapes in groups.items()
        if len({(s.kind, *(c.name for t in s.tables for c in t.columns)) for s in shapes}) == 1
    }


def _smallest(shapes: list[Shape]) -> Shape:
    """With the values of them all, as one day's file need not have every one."""
    keys: dict[str, dict[str, None]] = {}
    for column in (c for shape in shapes for table in shape.tables for c in table.columns):
        keys.setdefault(column.name, {}).update(dict.fromkeys(column.keys))
    shape = min(shapes, key=lambda s: s.lines + sum(t.rows for t in s.tables))
    tables = (t.but(columns=tuple(c.but(keys=tuple(keys[c.name])) for c in t.columns)) for t in shape.tables)
    return shape.model_copy(update={"tables": tuple(tables)})


def with_lookups(inputs: Mapping[str, Input]) -> dict[str, Input]:
    """Marks the shapes that were just described, as only they have their values."""
    tables = [table for each in inputs.values() for table in each.shapes[-1].tables]

    def marked(table: Table) -> Table:
        lists = [
            column
            for other in tables
            for column in other.columns
            if other is not table and not column.optional and len(column.keys) == other.rows
        ]
        columns = (c.but(listed_in=next(_lists_of(c, lists), c.listed_in)) for c in table.columns)
        return table.model_copy(update={"columns": tuple(columns)})

    return {
        key: each.but(
            shapes=(*each.shapes[:-1], each.shapes[-1].but(tables=tuple(map(marked, each.shapes[-1].tables))))
        )
        for key, each in inputs.items()
    }


def _lists_of(column: Column, lists: Sequence[Column]) -> Iterator[str]:
    """Small numbers are among any table's ids by chance, so theirs must also have the name."""
    for other in lists if column.keys and not column.optional else ():
        names = sorted((column.name.casefold(), other.name.casefold()), key=len)
        if (column.type == "text" or names[0] in names[1]) and set(column.keys) <= set(other.keys):
            yield other.name


def look_up(fits: Sequence[Fit]) -> None:
    """Says on each fit which of its values are not in their list, or are there twice."""
    columns = [
        (fit, pair.found, old, new)
        for fit in fits
        for pair in fit.pairs
        for old in pair.expected.columns
        for new in pair.found.columns
        if pair.names.get(old.name) == new.name and new.keys
    ]
    for fit, table, old, new in columns:
        lists = [each for each in columns if each[1] is not table and each[2].name == old.listed_in]
        if not lists:
            continue
        # Of several tables with that column, the list is the one that repeats itself least.
        other, rows, was, now = min(lists, key=lambda each: each[1].rows / len(each[3].keys))
        there = set(_padded(was, now))
        if absent := [value[:40] for value in _padded(old, new) if value not in there]:
            fit.say("not_listed", column=new.name, values=listed(absent), other=other.file)
        if len(now.keys) + now.gaps < rows.rows:
            other.say("listed_twice", column=now.name)


def _padded(old: Column, new: Column) -> list[str]:
    width = len(old.style) if old.type == "text" else 0
    return [value.zfill(width) if value.isdecimal() else value for value in new.keys]


def shape_of_page(text: str) -> Shape:
    tables = []
    for number, (_, (header, *rows)) in enumerate(_tables(text), 1):
        columns = (
            _column(name, [row[n] if n < len(row) else "" for row in rows]) for n, name in enumerate(header)
        )
        faults = {
            "repeats": len(rows) - len(set(map(tuple, rows))),
            "ragged": sum(len(r) != len(header) for r in rows),
        }
        tables.append(Table(table=number, rows=len(rows), columns=tuple(columns)).but(**faults))
    return Shape(kind="table", format="page", tables=tuple(tables))


def expected_pages(answers: Mapping[str, str], code: str) -> dict[str, Shape]:
    """The tables of each fetched page that the code names a column of, or else all of them."""
    pages = {}
    for (name, arguments), text in ((json.loads(call), text) for call, text in answers.items()):
        if name == "fetch" and (tables := shape_of_page(text).tables):
            named = tuple(t for t in tables if any(c.name and c.name in code for c in t.columns))
            pages[arguments["url"]] = Shape(kind="table", format="page", tables=named or tables)
    return pages


def conformed(text: str, fit: Fit) -> str:
    """The page with each table's columns named and ordered as expected."""
    pairs = {pair.found.table: pair for pair in fit.pairs}
    for number, (match, (header, *rows)) in reversed(list(enumerate(_tables(text), 1))):
        names = [column.name for column in pairs[number].expected.columns] if number in pairs else header
        if names != header:
            cells = [dict(zip(header, row, strict=False)) for row in rows]
            body = [[row.get(pairs[number].names.get(name, ""), "") for name in names] for row in cells]
            lines = (f"| {' | '.join(row)} |" for row in [names, ["---"] * len(names), *body])
            text = text[: match.start()] + "\n".join(lines) + text[match.end() :]
    return text


def _tables(text: str) -> Iterator[tuple[re.Match[str], list[list[str]]]]:
    for match in _TABLE.finditer(text):
        header, _, *rows = (line.strip().removeprefix("|").removesuffix("|") for line in match[0].split("\n"))
        yield match, [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)] for line in (header, *rows)]


def _column(name: str, cells: list[str]) -> Column:
    filled = [cell for cell in cells if cell]
    odd = [cell for cell in filled if not re.fullmatch(r"[^\w]{0,3}\d[\d.,' ]*[^\d]{0,12}", cell)]
    gaps = len(cells) - len(filled)
    unique = len(set(filled)) == len(filled) >= 8
    if odd or not filled:
        return Column(
            name=name,
            type="text" if odd else "empty",
            gaps=gaps,
            unique=unique,
            odd=odd[0][:40] if odd else "",
        )
    sizes = [found.value for cell in filled if (found := next(numerals(cell), None))] or [0]
    return Column(
        name=name, type="number", gaps=gaps, unique=unique, typical=median(sizes), largest=max(sizes)
    )
