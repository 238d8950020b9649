"""Naming a sheet's tables in ways that hold next month, and finding the one that is meant."""

from __future__ import annotations

import re
from pathlib import Path

from ..answers import Refusal
from .table import DataTable, clipped, doubt, literal, quoted


def with_lines(tables: list[DataTable], path: Path, sheet: str | None) -> list[DataTable]:
    """Numbers the tables, and gives a line with `read_table` to each that plain pandas cannot load."""
    for number, table in enumerate(tables, 1):
        table.number = number
    for table in tables:
        if table.load:
            continue
        arguments = [literal(str(path))] + [f"sheet={literal(sheet)}"] * (sheet is not None)
        if len(tables) > 1:
            arguments.append(f"table={literal(_lasting_name(table, tables))}")
        table.load = f"from milepost_guest import read_table; df = read_table({', '.join(arguments)})"
    return tables


def _lasting_name(table: DataTable, tables: list[DataTable]) -> str | int:
    """A title with a digit is likely to hold the month."""
    names = [table.title, *(column.name for column in table.columns[:10])] if len(tables) < 50 else []
    steady = (name for name in names if 0 < len(name) <= 40 and not re.search(r"\d", name))
    return next(
        (name for name in steady if [t.number for t in matching(tables, name)] == [table.number]),
        table.number,
    )


def matching(tables: list[DataTable], wanted: str | int) -> list[DataTable]:
    """By title, by number, by the name of a column, or by part of the title."""
    if isinstance(wanted, int):
        return [table for table in tables if table.number == wanted]
    key = _plain(wanted)
    return (
        [table for table in tables if _plain(table.title) == key]
        or [table for table in tables if str(table.number) == key]
        or [table for table in tables if any(_plain(column.name) == key for column in table.columns)]
        or [table for table in tables if not key.isdigit() and key in _plain(table.title)]
    )


def choose(tables: list[DataTable], wanted: str | int | None) -> DataTable:
    if not tables:
        raise Refusal("it is empty.")
    if wanted is None or wanted == "":
        sizes = [table.rows * len(table.columns) for table in tables]
        found = [next(table for table, size in zip(tables, sizes, strict=True) if size * 2 >= max(sizes))]
        if len(tables) > 1:
            found[0].warnings.append(
                doubt(
                    "table.one_of_several",
                    f"This is table {found[0].number} of {len(tables)} here; `table` names another: {_listed(tables)}.",
                    number=found[0].number,
                    count=len(tables),
                    tables=_listed(tables),
                )
            )
    elif len(found := matching(tables, wanted)) != 1:
        count = "more than one table" if found else "no table"
        raise Refusal(f"{count} is known as {literal(wanted)}. The tables are: {_listed(tables)}.")
    found[0].others = [table for table in tables if table is not found[0]]
    return found[0]


def _listed(tables: list[DataTable]) -> str:
    names = (table.title or ", ".join(column.name for column in table.columns) for table in tables)
    return clipped("; ".join(f"{number} {quoted(name)}" for number, name in enumerate(names, 1)), 300)


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
