"""Entering values and formulas as someone at the keyboard would."""

from __future__ import annotations

import math
import re
from contextlib import suppress
from datetime import datetime
from typing import Any

import formualizer
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900, to_excel
from openpyxl.utils.formulas import FORMULAE

from ..answers import Refusal
from ..ooxml import append
from .book import Sheet, moved
from .number_formats import Styles
from .references import LAST_ROW, Area, Place, address, area_of

MOST_CELLS = 500_000
_LONGEST_TEXT, _LONGEST_FORMULA = 32_767, 8192
_QUOTED = r"\"(?:[^\"]|\"\")*\"|'(?:[^']|'')*'"
_SPILLING = re.compile(r"=\s*(FILTER|UNIQUE|SORT|SORTBY|SEQUENCE|TEXTSPLIT|[VH]STACK|TRANSPOSE)\(", re.I)
_DATE = re.compile(r"(?:19|2\d)\d\d-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d)?)?")


class Entry:
    def __init__(self, sheet: Sheet) -> None:
        sheet.spell_out_addresses()
        self.sheet, self.styles, self.used = sheet, Styles(sheet.book), sheet.used
        self.entered: dict[Place, None] = {}
        self.replaced = 0
        self.arrays = [
            area_of(f.get("ref")) for f in sheet.root.iter("{*}f") if f.get("t") in ("array", "dataTable")
        ]
        self.tables = sheet.tables

    def fill(self, ranges: str, value: Any) -> None:
        """A formula is written for the first cell, and moves with each of the others."""
        places = self.places(ranges)
        if isinstance(value, list):
            value = [inner for each in value for inner in (each if isinstance(each, list) else [each])]
            if len(value) != len(places):
                raise Refusal(f"{ranges} has {len(places)} cells, and its list has {len(value)} values")
            for place, each in zip(places, value, strict=True):
                self.enter(place, _checked(each, place))
            return
        value = _checked(value, places[0])
        for place in places:
            if len(places) == 1 or not self.covering(place):
                self.enter(place, moved(value, places[0], place) if _is_formula(value) else value)

    def add_rows(self, rows: list[list[Any]], at: int) -> None:
        """They look like the row above. Where they give no value, its formulas are filled down."""
        if at + len(rows) > LAST_ROW + 1 or sum(map(len, rows)) > MOST_CELLS:
            raise Refusal(f"one call sets at most {MOST_CELLS:,} cells, and a sheet has {LAST_ROW:,} rows")
        sheet = self.sheet
        models = {column: cell for (row, column), cell in sheet.cells.items() if row == at - 1 > 1}
        own_row = re.compile(rf"[A-Z]{at - 1}\b|\[")
        formulas = {c: f for c in models if (f := sheet.formula((at - 1, c))) and own_row.search(f)}
        for number, values in enumerate(rows, at):
            for column in range(1, max([len(values), *models]) + 1):
                place, value = (number, column), values[column - 1] if column <= len(values) else None
                if column in models and (style := models[column].get("s")):
                    sheet.cell(place).set("s", style)
                if value is None and column in formulas:
                    self.enter(place, moved(formulas[column], (at - 1, column), place))
                elif value is not None and not (
                    self.covering(place) and value in ("", sheet.value(self.covering(place) or place))
                ):
                    self.enter(place, _checked(value, place))

    def format(self, ranges: str, code: str) -> None:
        for place in self.places(ranges):
            self.styles.set_format(self.sheet.cell(place), code)

    def places(self, ranges: str) -> list[Place]:
        areas = [area_of(each) for each in re.split("[,，]", ranges)]
        if sum(area.size for area in areas) + len(self.entered) > MOST_CELLS:
            raise Refusal(f"one call sets at most {MOST_CELLS:,} cells")
        return [place for area in areas for place in area.places()]

    def covering(self, place: Place) -> Place | None:
        """The first cell of the merged range that hides this one."""
        return next((area[:2] for area in self.sheet.merged if area.holds(place) and area[:2] != place), None)

    def enter(self, place: Place, value: Any) -> None:
        sheet = self.sheet
        if first := self.covering(place):
            raise Refusal(f"{address(place)} is merged into {address(first)}, so set that cell")
        if array := next((area for area in self.arrays if area.holds(place) and area.size > 1), None):
            raise Refusal(f"{address(place)} is part of the array formula in {array}")
        self.rename_column(place, value)
        self.replaced += place not in self.entered and sheet.value(place) not in (None, "")
        if place not in sheet.cells:
            self.take_a_neighbours_look(place, value)
        self.entered[place] = None
        if (
            isinstance(value, str)
            and _DATE.fullmatch(value)
            and self.styles.format_of(sheet.cell(place)) != "@"
        ):
            with suppress(ValueError):
                epoch = CALENDAR_MAC_1904 if sheet.book.from_1904 else CALENDAR_WINDOWS_1900
                value, code = (
                    to_excel(datetime.fromisoformat(value), epoch),
                    "yyyy-mm-dd" + " hh:mm" * (":" in value),
                )
                if not self.styles.is_date(sheet.cell(place)):
                    self.styles.set_format(sheet.cell(place), code)
        if is_formula := _is_formula(value):
            value = self.with_rows_named(value, place)
        sheet.put(place, value.removeprefix("'") if isinstance(value, str) else value, is_formula=is_formula)

    def with_rows_named(self, formula: str, place: Place) -> str:
        """Excel shows [@Price], and saves Sales[[#This Row],[Price]]."""
        own = (
            t.get("displayName")
            for t in self.tables
            if (a := area_of(t.get("ref"))).top < place[0] <= a.bottom
        )
        table = next(own, "")

        def spelled(found: re.Match[str]) -> str:
            return (
                f"{found[1] or table}[[#This Row],[{found[2] or found[3]}]]"
                if found[0][-1] == "]"
                else found[0]
            )

        return re.sub(rf"{_QUOTED}|([\w.]*)\[@(?:\[([^\]]+)\]|([^\]]+))\]", spelled, formula)

    def take_a_neighbours_look(self, place: Place, value: Any) -> None:
        row, column = place
        new_column = column > self.used.right > 0
        model = self.sheet.cells.get(
            (row, column - 1)
            if new_column
            else (row - 1, column)
            if row > max(self.used.bottom, 2)
            else place
        )
        if model is None or not model.get("s"):
            return
        (cell := self.sheet.cell(place)).set("s", model.get("s"))
        # The column to the left may hold another kind of thing.
        code, is_a_sum = self.styles.format_of(cell), _is_formula(value) and "/" not in value
        if new_column and (self.styles.is_date(cell) or re.search("[%@]", code) or not is_a_sum):
            self.styles.set_format(cell, "General")

    def rename_column(self, place: Place, value: Any) -> None:
        """Excel takes a table whose header differs from its list of columns for damage."""
        for table in self.tables:
            area = area_of(table.get("ref"))
            if table.get("headerRowCount") == "0" or place[0] != area.top or not area.holds(place):
                continue
            columns = table.findall("{*}tableColumns/{*}tableColumn")
            column = columns.pop(place[1] - area.left)
            if not isinstance(value, str) or value[:1] in "='" or value in (c.get("name") for c in columns):
                raise Refusal(
                    f"{address(place)} heads a table's column, so it takes a name that no other has"
                )
            old = re.compile(rf"(?<=[\[@]){re.escape(column.get('name'))}(?=\])")
            sheets = self.sheet.book.sheets.values()
            for formula in [
                *(c[0] for s in sheets for c in s.formulas().values()),
                *table.iterfind(".//{*}tableColumn/*"),
            ]:
                if formula.text:
                    formula.text = old.sub(lambda _: re.sub(r"([\[\]#'])", r"'\1", value), formula.text)
            column.set("name", value)

    def finish(self) -> None:
        """Tables take in what was entered just below or beside them, and the sheet's size is brought up to date."""
        for table in self.tables:
            area = before = area_of(table.get("ref"))
            columns = table.find("{*}tableColumns")
            while not int(table.get("totalsRowCount", 0)) and (area.bottom + 1, area.left) in self.entered:
                area = area._replace(bottom=area.bottom + 1)
            while (head := (area.top, area.right + 1)) in self.entered and not table.get("tableType"):
                name, taken = (
                    self.sheet.value(head),
                    [str(column.get("name")).casefold() for column in columns],
                )
                if not isinstance(name, str) or not name.isprintable() or name.casefold() in ("", *taken):
                    break
                append(
                    columns,
                    "tableColumn",
                    id=str(1 + max(int(each.get("id")) for each in columns)),
                    name=name,
                )
                columns.set("count", str(len(columns)))
                area = area._replace(right=area.right + 1)
            if area != before:
                table.set("ref", str(area))
                for filtered in table.iterfind("{*}autoFilter"):
                    filtered.set(
                        "ref", str(area._replace(bottom=area.bottom - int(table.get("totalsRowCount", 0))))
                    )
        # A new column's gaps, as under a header of two rows, look like their rows too.
        for column in {column for _, column in self.entered if column > self.used.right > 0}:
            filled = [row for row, each in self.entered if each == column]
            for row in range(min(filled), min(max(filled), self.used.bottom)):
                if (row, column) not in self.sheet.cells:
                    self.take_a_neighbours_look((row, column), None)
        if self.entered and (size := self.sheet.root.find("{*}dimension")) is not None:
            rows, columns = zip(*self.sheet.cells, strict=True)
            size.set("ref", str(Area(min(rows), min(columns), max(rows), max(columns))))


def _is_formula(value: Any) -> bool:
    return isinstance(value, str) and value.startswith("=") and len(value) > 1


def _checked(value: Any, place: Place) -> Any:
    at = address(place)
    if not isinstance(value, str | int | float | None) or (
        isinstance(value, float) and not math.isfinite(value)
    ):
        raise Refusal(f"{at} takes a text, a number, true, false or null")
    if isinstance(value, int) and abs(value) >= 10**15:
        return str(value)  # Excel keeps 15 digits, and a longer number is a code.
    if isinstance(value, str) and len(value) > (
        most := _LONGEST_FORMULA if _is_formula(value) else _LONGEST_TEXT
    ):
        raise Refusal(f"{at} holds at most {most:,} characters")
    if not (isinstance(value, str) and _is_formula(value)):
        return value
    if spilling := _SPILLING.match(value):
        raise Refusal(
            f"{spilling[1]} in {at} would spill over many cells. Fill a range with an ordinary formula"
        )
    try:
        formualizer.parse(value)
    except (formualizer.ParserError, formualizer.TokenizerError) as error:
        raise Refusal(
            f"the formula for {at} is not valid ({error}). Start with ' to enter it as text"
        ) from None
    if odd := re.search("[，（）；：“”\x00-\x08]", re.sub(rf"{_QUOTED}|\[[^\]]*\]", "", value)):
        raise Refusal(f"the formula for {at} has {odd[0]!r} where it needs plain punctuation")
    return re.sub(rf"{_QUOTED}|\[[^\]]*\]|(?<![\w.])([A-Za-z][A-Za-z0-9.]*)(?=\()", _as_saved, value)


def _as_saved(token: re.Match[str]) -> str:
    """Files name the functions that are newer than Excel 2007 with a prefix."""
    if not token[1]:
        return token[0]
    name = token[1].upper()
    return (
        name if name in FORMULAE else f"_xlfn._xlws.{name}" if name in ("FILTER", "SORT") else f"_xlfn.{name}"
    )
