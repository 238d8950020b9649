"""Columns whose values are looked up in another table. A join drops or doubles rows without a word."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from milepost.features.recipes.drift import Fit
from milepost.features.recipes.format import Column, Input, Table
from milepost.proof.wording import listed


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
