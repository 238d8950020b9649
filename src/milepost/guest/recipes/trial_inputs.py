"""Other inputs of the same kind, for finding out what in a script's result follows from them."""

from __future__ import annotations

import random
import re
import zipfile
from calendar import monthrange
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any

from ..proof import spoilt_files
from ..tables import read_table
from ..tables.delimited import rows_of
from ..tables.workbook import as_saved
from ..text.dates import DATES, Dates
from ..text.encoding import encoding_of
from ..text.numbers import numerals, rescaled
from ..text.prose import is_key_column
from ..text.total_words import is_label
from .expected_layout import spaced, write_frames
from .groupings import as_label

Json = dict[str, Any]
Rows = list[list[Any]]
_FEW, _FEW_LABELS, _LARGE_BOOK = 300, 30, 100_000
_WITH_FIGURES = ("pdf", "docx", "pptx", "html", "htm", "md", "xml")


def alter(shapes: dict[str, Json], how: str, by: Any = None) -> bool:
    """Change the files that `shapes` describe, and say whether any did change.

    `few` keeps some hundred rows. `dates` moves each date `by` so many months, `values` changes the numbers and
    drops rows, and `text` gives each row another's words under its own key. `blank` empties the columns in `by`.
    `without` drops the rows that have one of `by`'s values in its column or, with no values, repeat that column.
    `regrouped` gives each value of `by`'s `member` the group in its column that `back` has for it.
    `renamed` gives each label the name that `by` has for it, and `doubled` repeats a row of each label where some
    rows repeat. Both drop the rows of totals, which two programs would misread in two ways once they do not add up.
    """
    changed = False
    for name, shape in shapes.items():
        if shape["kind"] == "folder":
            changed |= alter({f"{name}/{inner}": each for inner, each in shape["files"].items()}, how, by)
        elif shape["kind"] == "table":
            changed |= _alter_tables(Path(name), shape, how, by)
        elif how == "values" and (shape["kind"] != "other" or shape["format"] in _WITH_FIGURES):
            _drop_lines(Path(name), shape)
            changed |= bool(spoilt_files.alter([name], 3))
        elif how == "dates" and shape["kind"] != "other":
            encoding = encoding_of(path := Path(name))
            old = encoding.decode(path.read_bytes())
            path.write_text(
                new := DATES.sub(lambda day: _moved(day[0], "", by), old), encoding.label, newline=""
            )
            changed |= new != old
    return changed


def spoil(names: list[str]) -> bool:
    """Alter the figures of deliverables, to see whether a check notices."""
    return bool(spoilt_files.alter(names, 2))


def _drop_lines(path: Path, shape: Json) -> None:
    if shape["kind"] == "text":
        lines = path.read_bytes().splitlines(keepends=True)
        path.write_bytes(b"".join(line for n, line in enumerate(lines) if n % 3 != 1))


def _alter_tables(path: Path, shape: Json, how: str, by: Any) -> bool:
    if how == "few" and all(table["rows"] <= 2 * _FEW for table in shape["tables"]):
        return False
    if how == "few" and _few_lines(path, shape):
        return True
    sheets, save = _opened(path, shape)
    changed = False
    for table in shape["tables"]:
        rows = sheets.get(table["sheet"], [])
        places, body = _located(rows, table)
        old = [rows[at] for at in body]
        columns = dict(zip(places, table["columns"], strict=False))
        new = _CHANGES[how]([list(row) for row in old], columns, by)
        if not table["plain"] and how == "values":
            # Its titles, totals and merged cells stay where they are.
            new = [after or before for before, after in zip(old, new, strict=True)]
        if not table["plain"] and how in ("renamed", "doubled"):
            new = [[] if any(is_label(c) for c in row if isinstance(c, str)) else row for row in new]
        twice = _one_of_each(new, columns) if how == "doubled" and table["repeats"] else set()
        changed |= new != old or bool(twice)
        for at, row in zip(body, new, strict=True):
            rows[at] = row
        for number in sorted(twice, reverse=True):
            rows.insert(body[number], new[number])
    if changed:
        save(sheets)
    return changed


def _few_lines(path: Path, shape: Json) -> bool:
    """Where each line is a row, none needs parsing."""
    table = shape["tables"][0]
    if shape["format"] != "csv" or not table["plain"] or b"\0" in (data := path.read_bytes()):
        return False
    header, *lines = data.splitlines(keepends=True)
    if len(lines) != table["rows"]:
        return False
    path.write_bytes(b"".join([header, *(lines[at] for at in _some(len(lines)))]))
    return True


def _opened(path: Path, shape: Json) -> tuple[dict[Any, Rows], Callable[[dict[Any, Rows]], object]]:
    """Each sheet's cells, and how to write them back. A row with no cells at all has been dropped."""
    if shape["format"] == "csv":
        file = rows_of(path)
        rows = [row or [""] for row in file.rows]

        def write(sheets: dict[Any, Rows]) -> None:
            kept = [row if row != [""] else [] for row in sheets[None] if row]
            if shape["spaced"]:
                kept = [shape["tables"][0]["header"] or kept[0], *map(spaced, kept[1:])]
            file._replace(rows=kept).write(path)

        return {None: rows}, write
    if shape["format"] == "workbook" and path.suffix.lower() == ".xlsx" and zipfile.is_zipfile(path):
        book = as_saved(path.read_bytes())[0]
        cells = {
            name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in book.sheet_names
        }
        merged = {} if all(table["plain"] for table in shape["tables"]) else _merged(path)
        return cells, lambda sheets: _write_workbook(path, sheets, merged)
    import pandas

    frames = {table["sheet"]: read_table(path, table["sheet"], table["table"]) for table in shape["tables"]}

    def save(sheets: dict[Any, Rows]) -> None:
        tables = {
            name: pandas.DataFrame(filter(None, rows[1:]), columns=rows[0]) for name, rows in sheets.items()
        }
        write_frames(path, shape, tables)

    return {
        name: [list(frame.columns), *frame.astype(object).where(frame.notna(), None).to_numpy().tolist()]
        for name, frame in frames.items()
    }, save


def _merged(path: Path) -> dict[str, list[str]]:
    from openpyxl import load_workbook

    sheets = load_workbook(path).worksheets if path.stat().st_size < _LARGE_BOOK else []
    return {sheet.title: list(map(str, sheet.merged_cells.ranges)) for sheet in sheets}


def _write_workbook(path: Path, sheets: dict[Any, Rows], merged: dict[str, list[str]]) -> None:
    from openpyxl import Workbook

    book = Workbook()
    book.remove(book.worksheets[0])
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in filter(None, rows):
            sheet.append([None if cell == "" else cell for cell in row])
        for cells in merged.get(name, ()) if all(rows) else ():
            sheet.merge_cells(cells)
    book.save(path)


def _located(rows: Rows, table: Json) -> tuple[range, list[int]]:
    """The places of its columns and rows. A name that was joined from two rows of headers ends in its own cell."""
    names = [column["name"] for column in table["columns"]]
    if table["plain"]:
        return range(len(names)), [at for at in range(1, len(rows)) if rows[at] != [""]]

    def likeness(place: tuple[int, int]) -> int:
        cells = (" ".join(str(cell).split()) for cell in rows[place[0]][place[1] :])
        return sum(bool(cell) and name.endswith(cell) for name, cell in zip(names, cells, strict=False))

    starts = [
        (at, left) for at, row in enumerate(rows[:200]) for left in range(max(1, len(row) - len(names) + 1))
    ]
    top, left = max(starts, key=likeness, default=(0, 0))
    filled = (at for at in range(top + 1, len(rows)) if sum(c not in ("", None) for c in rows[at]) > 1)
    return range(left, left + len(names)), list(filled)


def _cells(rows: Rows, columns: dict[int, Json], kind: str) -> Iterator[tuple[list[Any], int, Json]]:
    for place, column in columns.items():
        if column["type"] == kind:
            yield from (
                (row, place, column) for row in rows if len(row) > place and row[place] not in ("", None)
            )


def _few(rows: Rows, _columns: dict[int, Json], _by: None) -> Rows:
    kept = set(_some(len(rows)))
    return [row if at in kept else [] for at, row in enumerate(rows)]


def _some(count: int) -> list[int]:
    return [*range(0, count - 1, max(1, count // _FEW) | 1), count - 1]


def _dates(rows: Rows, columns: dict[int, Json], months: int) -> Rows:
    for row, place, column in _cells(rows, columns, "date"):
        row[place] = _moved(row[place], column["style"], months)
    return rows


@cache
def _moved(cell: Any, style: str, months: int) -> Any:
    if isinstance(cell, date):
        year, index = divmod(cell.year * 12 + cell.month - 1 + months, 12)
        return cell + timedelta(
            date(year, index + 1, min(cell.day, monthrange(year, index + 1)[1])).toordinal()
            - cell.toordinal()
        )
    text = str(cell).strip()
    if re.match(r"\d{4}-\d\d-\d\d", text):
        with suppress(ValueError):
            return f"{_moved(date.fromisoformat(text[:10]), '', months)}{text[10:]}"
    (dates := Dates()).add([text])
    for form in filter(None, (style, *dates.formats)):
        with suppress(ValueError):
            return _moved(datetime.strptime(text, form), "", months).strftime(form)
    return cell


def _values(rows: Rows, columns: dict[int, Json], may_drop: bool) -> Rows:
    chance = random.Random(1)
    amounts = {
        at: each for at, each in columns.items() if not each["identifies"] and not is_key_column(each["name"])
    }
    factors = {id(row): chance.choice((2, 3, 5)) for row in rows}
    for row, place, _ in _cells(rows, amounts, "number"):
        cell, factor = row[place], factors[id(row)]
        if not isinstance(cell, str):
            row[place] = cell * factor if isinstance(cell, int | float) else cell
        elif numeral := next(numerals(cell), None):
            row[place] = cell[: numeral.start] + rescaled(numeral, factor) + cell[numeral.end :]
    return [[] if may_drop and len(rows) > 3 and at % 4 == 1 else row for at, row in enumerate(rows)]


def _text(rows: Rows, columns: dict[int, Json], _by: None) -> Rows:
    """Each label gives way to the next of its column, and all free text to the first row's."""
    for place, column in columns.items():
        if column["type"] == "text" and not column["identifies"]:
            cells = [row for row, _, _ in _cells(rows, {place: column}, "text")]
            labels = list(dict.fromkeys(row[place] for row in cells))
            following = dict(zip(labels, [*labels[1:], *labels[:1]], strict=True))
            for row in cells:
                row[place] = labels[0] if column["prose"] else following[row[place]]
    return rows


def _renamed(rows: Rows, columns: dict[int, Json], names: dict[str, str]) -> Rows:
    for row, place, _ in _cells(rows, columns, "text"):
        row[place] = names.get(row[place]) or names.get(str(row[place]).strip(), row[place])
    return rows


def _one_of_each(rows: Rows, columns: dict[int, Json]) -> set[int]:
    """The first row with each label. Many more would make a list of the repeats too long for a result."""
    places = [place for place, column in columns.items() if 0 < len(column["counts"]) <= _FEW_LABELS]
    labels = (
        (place, str(row[place]), at) for at, row in enumerate(rows) for place in places if place < len(row)
    )
    return set({(place, label): at for place, label, at in reversed(list(labels))}.values())


def _blank(rows: Rows, columns: dict[int, Json], names: list[str]) -> Rows:
    places = {place for place, column in columns.items() if column["name"] in names}
    return [["" if place in places else cell for place, cell in enumerate(row)] for row in rows]


def _without(rows: Rows, columns: dict[int, Json], by: Json) -> Rows:
    place = next((place for place, column in columns.items() if column["name"] == by["column"]), None)
    if place is None and by["column"]:
        return rows
    keys = [repr(row) if place is None else str(row[place : place + 1] and row[place]) for row in rows]
    first = {key: at for at, key in reversed(list(enumerate(keys)))}
    dropped = (
        key.removesuffix(".0") in by["values"] if by["values"] else first[key] < at
        for at, key in enumerate(keys)
    )
    return [[] if drop else row for row, drop in zip(rows, dropped, strict=True)]


def _regrouped(rows: Rows, columns: dict[int, Json], by: Json) -> Rows:
    places = {column["name"]: place for place, column in columns.items()}
    if (member := places.get(by["member"])) is None or (group := places.get(by["column"])) is None:
        return rows
    whole = [row for row in rows if len(row) > max(member, group)]
    cells = {as_label(row[group]): row[group] for row in whole}
    for row in whole:
        if old := by["back"].get(as_label(row[member])):
            row[group] = cells.get(old, old)
    return rows


_CHANGES: dict[str, Callable[[Rows, dict[int, Json], Any], Rows]] = {
    "few": _few,
    "dates": _dates,
    "values": _values,
    "text": _text,
    "renamed": _renamed,
    "doubled": lambda rows, _columns, _by: rows,
    "blank": _blank,
    "without": _without,
    "regrouped": _regrouped,
}
