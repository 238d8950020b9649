"""The tables of a fetched page, which a recipe holds to a shape like those of any other input."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from statistics import median

from milepost.features.recipes.drift import Fit
from milepost.features.recipes.format import Column, Shape, Table
from milepost.guest.text.numbers import numerals

_TABLE = re.compile(r"^\|.*\|? *\n *\|?[-:| ]*---[-:| ]*(?:\n\|.*)*", re.M)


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
