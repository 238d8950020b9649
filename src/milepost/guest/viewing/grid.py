"""A workbook for the web app: each cell as Excel shows it, with its formula, its look and the figures in it."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from ..answers import Answer, answering
from ..documents import office
from ..proof.grids import MOST_CELLS, Grid, grids
from ..tables.sheet_columns import cell_text
from ..tables.unsaved_formulas import calculate
from ..tables.workbook import sheets_of
from ..text import prose
from ..workbooks import view
from ..workbooks.book import Book, Sheet
from ..workbooks.references import Place
from ..workbooks.styles import Styles

Json = dict[str, Any]
Values = list[tuple[str, list[list[Any]]]]
_MOST_SHEETS, _MOST_ROWS, _MOST_COLUMNS, _MOST_CELLS = 50, 5000, 100, 100_000
_LONGEST_TEXT, _WIDEST = 500, 256
_ROW = re.compile(rb'<(\w+:|)row\s(?:[^<>]*?\s)?r="(\d+)"')
_CONTENT = re.compile(rb"<(?:\w+:)?(?:v|f|is)[\s>]")
# These follow the reader's region in Excel, and are shown in the order that nobody misreads.
_REGIONAL = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd h:mm"}


@answering
def sheets(path: str) -> Answer:
    data, every = view.in_full(target := Path(path)), list(sheets_of(target, from_a1=True))
    if data and (done := calculate(data)) and done.data:
        data = done.data
    found = _in_full(Book(data)) if data else list(_values_only(every))
    cells = {(sheet["name"], cell["row"], cell["column"]): cell for sheet in found for cell in sheet["cells"]}
    for place, figure in _figures(target, every):
        if place in cells:
            cells[place].setdefault("figures", []).append(figure)
    return {"sheets": found[:_MOST_SHEETS], "total": len(found)}


def _in_full(book: Book) -> list[Json]:
    styles, found, numbers = Styles(book), [], []
    looks = _looks(styles)
    hidden = {
        each.get("name") for each in book.root.find("{*}sheets") if each.get("state", "visible") != "visible"
    }
    for name, sheet in book.sheets.items():
        had_more = _shorten(sheet)
        places, cells = view.filled(sheet), []
        kept = _first(places, len(book.sheets))
        for place in kept:
            value, style = sheet.value(place), int(sheet.cells[place].get("s", 0))
            cell = _cell(place, value) | (looks[style] if style < len(looks) else {})
            if formula := sheet.formula(place):
                cell |= {"formula": formula} | ({"text": formula} if value is None else {})
            if type(value) is float and (code := styles.format_of(sheet.cells[place])) != "General":
                numbers.append((cell, value, _REGIONAL.get(code, code)))
            cells.append(cell)
        about: Json = {"merged": sheet.merged[:2000], "hidden": name in hidden, "drawn": _has_drawings(sheet)}
        about["widths"] = _widths(sheet)
        found.append({"name": name, "cells": cells, "cut": had_more or len(kept) < len(places), **about})
    texts = _formatted({(value, code) for _, value, code in numbers}, book.from_1904)
    for cell, value, code in numbers:
        cell["text"] = texts[value, code]
    return found


def _shorten(sheet: Sheet) -> bool:
    """Drops the rows that are never shown, before they are parsed. True if they held anything."""
    xml = sheet.book.package.read(sheet.part)
    beyond = next((row for row in _ROW.finditer(xml) if int(row[2]) > _MOST_ROWS), None)
    if not beyond or (end := xml.rfind(b"</%bsheetData>" % beyond[1])) < 0:
        return False
    sheet.book.package.parts[sheet.part] = xml[: beyond.start()] + xml[end:]
    return bool(_CONTENT.search(xml, beyond.start(), end))


def _values_only(every: Values) -> Iterator[Json]:
    for name, rows in every:
        values = {
            (row, column): value
            for row, cells in enumerate(rows[: _MOST_ROWS + 1], 1)
            for column, value in enumerate(cells, 1)
            if value != ""
        }
        kept = _first(list(values), len(every))
        cells = [_cell(place, values[place]) for place in kept]
        yield {"name": name, "cells": cells, "cut": len(kept) < len(values), "merged": [], "drawn": True}


def _first(places: list[Place], sheets: int) -> list[Place]:
    """Whole rows only."""
    near = sorted(place for place in places if place[0] <= _MOST_ROWS and place[1] <= _MOST_COLUMNS)
    room = _MOST_CELLS // min(sheets, _MOST_SHEETS)
    return [place for place in near if place[0] < near[room][0]] if len(near) > room else near


def _cell(place: Place, value: Any) -> Json:
    is_number = type(value) in (int, float)
    text = f"{value:.11g}" if is_number and value % 1 else cell_text("" if value is None else value)
    text = text[:_LONGEST_TEXT] + "…" * (len(text) > _LONGEST_TEXT)
    return {"row": place[0], "column": place[1], "text": text} | ({"number": True} if is_number else {})


def _widths(sheet: Sheet) -> dict[int, float]:
    """In characters, of the columns that have one set."""
    return {
        column: width
        for each in sheet.root.iterfind("{*}cols/{*}col")
        if 0 < (width := float(each.get("width", 0))) <= _WIDEST
        for column in range(max(int(each.get("min")), 1), min(int(each.get("max")), _MOST_COLUMNS) + 1)
    }


def _has_drawings(sheet: Sheet) -> bool:
    return bool(sheet.book.package.related(sheet.part, "drawing"))


def _looks(styles: Styles) -> list[Json]:
    """A text's colour goes only with the fill that it was chosen for."""
    if styles.root is None:
        return []
    fonts, fills, found = styles.root.findall("{*}fonts/*"), styles.root.findall("{*}fills/*"), []
    for style in styles.all:
        font, fill = fonts[int(style.get("fontId", 0)) :][:1], fills[int(style.get("fillId", 0)) :][:1]
        solid = [colour for each in fill for colour in each.iterfind("*[@patternType='solid']/{*}fgColor")]
        ink = [colour.get("rgb", "") for each in font for colour in each.iterfind("{*}color")]
        look = {
            "bold": any(b.get("val") not in ("0", "false") for each in font for b in each.iterfind("{*}b")),
            "fill": "".join(colour.get("rgb", "") for colour in solid)[-6:],
            "wraps": any(each.get("wrapText") in ("1", "true") for each in style.iterfind("{*}alignment")),
        }
        look["color"] = "".join(ink)[-6:] if look["fill"] or not solid else ""
        found.append({key: value for key, value in look.items() if value})
    return found


def _formatted(numbers: Collection[tuple[float, str]], from_1904: bool) -> dict[tuple[float, str], str]:
    """LibreOffice writes each number in its format, with no column to be too narrow for it."""
    if not numbers:
        return {}
    from xlsxwriter import Workbook

    with Workbook(buffer := io.BytesIO(), {"in_memory": True, "date_1904": from_1904}) as book:
        sheet = book.add_worksheet()
        formats = {code: book.add_format({"num_format": code}) for code in {code for _, code in numbers}}
        for row, (value, code) in enumerate(numbers):
            sheet.write_number(row, 0, value, formats[code])
            sheet.write_number(row, 1, row)  # A format may show nothing, and its row must stay.
    shown = office.converted(buffer.getvalue(), ".xlsx", "csv:Text - txt - csv (StarCalc):44,34,76")
    rows = csv.reader(io.StringIO(shown.decode()))
    return {number: row[0].strip() for number, row in zip(numbers, rows, strict=True)}


def _figures(path: Path, every: Values) -> Iterator[tuple[tuple[str, int, int], tuple[str, int]]]:
    """The cell of each number, which is told as a receipt tells it: its text, and how many such came before."""
    seen: Counter[str] = Counter()
    for at, (name, rows) in enumerate(every):
        filled = ((n, row) for n, row in enumerate(rows, 1) if any(str(cell).strip() for cell in row))
        numbered = dict(islice(filled, MOST_CELLS + 1))
        if sum(cell != "" for row in numbered.values() for cell in row) > MOST_CELLS:
            continue
        # The proof reads only small sheets, and does not count the empty columns at their left.
        if Grid(name, list(numbered.values())).is_small or grids(path)[at].is_small:
            for number, row in numbered.items():
                for each in prose.numbers(line := Grid.line(row)):
                    text = each.numeral.text
                    yield (name, number, line.count("|", 0, each.numeral.start)), (text, seen[text])
                    seen[text] += 1
