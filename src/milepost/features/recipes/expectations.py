"""What a recipe expects of an input or a fetched page: the shape and look-up columns that its script relies on."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from statistics import median

from milepost.features.recipes import named_values, regrouping, spreads, usual
from milepost.features.recipes.criteria import Criterion, criteria_of
from milepost.features.recipes.drift import follows, title_words
from milepost.features.recipes.fit import Fit
from milepost.features.recipes.format import Recipe
from milepost.features.recipes.input_months import titled_month
from milepost.features.recipes.shapes import Column, Shape, Table
from milepost.features.recipes.value_drift import wording_of
from milepost.guest.text.numbers import numerals
from milepost.proof.wording import listed

_MOST_KNOWN = 30
_OTHER_READERS = r"read_(?:csv|excel|json|parquet)|load_workbook|\bcsv\.|duckdb|calamine|\b(?:sh|tool)\("
_TABLE = re.compile(r"^\|.*\|? *\n *\|?[-:| ]*---[-:| ]*(?:\n\|.*)*", re.M)


def expectation(
    found: Shape, code: str, unused: Collection[str] = (), criteria: Sequence[Criterion] = ()
) -> Shape:
    """`code` is all of the recipe's text, and `unused` the columns that a trial has shown it can do without."""

    def marked(table: Table) -> Table:
        table = table.model_copy(update={"grain": table.grain if usual.is_a_grain(table) else ()})
        columns = (marked_column(c.but(optional=c.name in unused), criteria) for c in table.columns)
        measures = spreads.worth_holding(table, unused)
        warnings = tuple(map(wording_of, table.warnings))
        return table.model_copy(
            update={"columns": tuple(columns), "warnings": warnings, "measures": measures}
        )

    if found.kind == "folder":
        together = tuple(c.but(cover=usual.cover_of(c)) for c in usual.together(found.files.values()))
        fields = found.fields and found.fields.but(columns=together)
        files = _one_of_each_suffix(found, code, unused, criteria)
        return found.model_copy(update={"files": files, "fields": fields})
    if found.kind == "text":
        pattern = _common_pattern(found)
        strays = sum(count for line, count in found.patterns.items() if not follows(line, pattern))
        return found.model_copy(update={"pattern": pattern, "strays": strays})
    if found.fields:
        unused = [
            c.name for c in found.fields.columns if c.name.rstrip("[].*").rpartition(".")[2] not in code
        ]
        return found.model_copy(update={"fields": marked(found.fields)})
    by_content = "read_table(" in code and not re.search(_OTHER_READERS, code)
    tables = tuple(map(marked, _used(found, code, unused)))
    titled = {"month": titled_month(found), "wording": title_words(found)}
    return found.model_copy(update={"tables": tables, "by_content": by_content, **titled})


def marked_column(column: Column, criteria: Sequence[Criterion]) -> Column:
    few = column.type == "text" and not column.unique and len(column.keys) <= _MOST_KNOWN
    closed = usual.is_closed(column) or (
        few and not column.optional and bool(named_values.spelt_out(criteria, column.keys))
    )
    counts = column.counts if not column.prose and (closed or not column.optional) else {}
    return column.model_copy(
        update={
            "known": tuple(column.keys) if closed else (),
            "counts": counts,
            "cover": usual.cover_of(column),
        }
    )


def with_unused(table: Table, unused: Collection[str]) -> Table:
    return table.model_copy(
        update={"columns": tuple(c.but(optional=c.name in unused) for c in table.columns)}
    )


def _used(found: Shape, code: str, unused: Collection[str]) -> list[Table]:
    """Where the trial could not tell, those whose sheet or columns the code names, or else the main one."""
    used = [table for table in found.tables if any(column.name not in unused for column in table.columns)]
    named = [t for t in used if (t.sheet and t.sheet in code) or any(c.name in code for c in t.columns)]
    return (used if unused else named) or [table for table in found.tables if table.default]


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


def _one_of_each_suffix(
    found: Shape, code: str, unused: Collection[str], criteria: Sequence[Criterion]
) -> dict[str, Shape]:
    """Where a suffix's files differ among themselves, nothing is expected of them."""
    groups: dict[str, list[Shape]] = {}
    for name, shape in found.files.items():
        if (suffix := PurePosixPath(name).suffix.lower()) and suffix in code and not shape.problem:
            groups.setdefault(suffix, []).append(shape)
    return {
        suffix: _of_any_day(expectation(_smallest(shapes), code, unused, criteria), shapes)
        for suffix, shapes in groups.items()
        if len({(s.kind, *(c.name for t in s.tables for c in t.columns)) for s in shapes}) == 1
    }


def _of_any_day(shape: Shape, shapes: list[Shape]) -> Shape:
    """One file of a folder need not have every label or day, and its sizes may be those of any other."""
    for other in shapes:
        names = {c.name: c.name for table in other.tables for c in table.columns}
        tables = (
            usual.widened(old, new, names) for old, new in zip(shape.tables, other.tables, strict=False)
        )
        shape = shape.model_copy(update={"tables": tuple(tables)})
    plain = (
        t.but(
            fewest=1,
            measures=(),
            groupings=(),
            columns=tuple(c.but(counts={}, sometimes=(), cover=None) for c in t.columns),
        )
        for t in shape.tables
    )
    return shape.model_copy(update={"tables": tuple(plain)})


def _smallest(shapes: list[Shape]) -> Shape:
    """With the values of them all, as one day's file need not have every one."""
    keys: dict[str, Counter[str]] = {}
    for column in (c for shape in shapes for table in shape.tables for c in table.columns):
        keys.setdefault(column.name, Counter()).update(column.keys)
    shape = min(shapes, key=lambda s: s.lines + sum(t.rows for t in s.tables))
    tables = (t.but(columns=tuple(c.but(keys=keys[c.name]) for c in t.columns)) for t in shape.tables)
    return shape.model_copy(update={"tables": tuple(tables)})


def of_inputs(
    recipe: Recipe,
    found: Mapping[str, Shape],
    code: str,
    unused: Collection[str],
    grouped_by: Collection[str] = (),
) -> dict[str, Shape]:
    """What is expected of each input, with its look-up columns, its groups and the values that the script names."""
    criteria = criteria_of(recipe.work)
    every = [*criteria, *criteria_of(recipe.checks), *criteria_of(recipe.audit)]
    shapes = {key: expectation(shape, code, unused, every) for key, shape in found.items()}
    tables = [table for each in shapes.values() for table in each.tables]

    def marked(table: Table) -> Table:
        lists = [
            column
            for other in tables
            for column in other.columns
            if other is not table and not column.optional and len(column.keys) == other.rows
        ]
        columns = (c.but(listed_in=next(_lists_of(c, lists), c.listed_in)) for c in table.columns)
        return with_names(table.but(columns=tuple(columns)))

    def with_names(table: Table) -> Table:
        columns = tuple(c.but(named=named_values.named(c, criteria)) for c in table.columns)
        return table.model_copy(update={"columns": columns})

    shapes = {
        key: each.but(tables=tuple(map(marked, each.tables)), fields=each.fields and with_names(each.fields))
        for key, each in shapes.items()
    }
    lists = {
        column.listed_in for each in shapes.values() for table in each.tables for column in table.columns
    }

    def with_groups(table: Table, whole: Table | None = None) -> Table:
        held = regrouping.worth_holding(whole or table, grouped_by, lists)
        return table.model_copy(update={"groupings": held})

    def fields_of(shape: Shape, own: Shape) -> Table | None:
        whole = with_unused(regrouping.of_folder(own), unused) if shape.kind == "folder" else None
        return shape.fields and with_groups(shape.fields, whole)

    return {
        key: each.but(tables=tuple(map(with_groups, each.tables)), fields=fields_of(each, found[key]))
        for key, each in shapes.items()
    }


def _lists_of(column: Column, lists: Sequence[Column]) -> Iterator[str]:
    """Small numbers are among any table's ids by chance, so theirs must also have the name."""
    for other in lists if column.keys and not column.optional else ():
        names = sorted((column.name.casefold(), other.name.casefold()), key=len)
        if (column.type == "text" or names[0] in names[1]) and set(column.keys) <= set(other.keys):
            yield other.name


def look_up(fits: Sequence[Fit], carried: Sequence[Shape] = ()) -> None:
    """Says on each fit which of its values are not in their list, or are there twice. `carried` files add to it."""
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
        earlier = (
            c for shape in carried for each in shape.tables for c in each.columns if c.name == was.name
        )
        there = {key for column in (now, *earlier) for key in map(was.padded, column.keys)}
        if absent := [value[:40] for value in map(old.padded, new.keys) if value not in there]:
            fit.say("not_listed", column=new.name, values=listed(absent), other=other.file)
        if len(now.keys) + now.gaps < rows.rows:
            other.say("listed_twice", column=now.name)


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
