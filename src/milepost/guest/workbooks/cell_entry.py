"""Entering values and formulas as someone at the keyboard would."""

from __future__ import annotations

import math
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from functools import cached_property
from typing import Any

from openpyxl.utils.datetime import to_excel

from ..answers import Refusal
from ..ooxml import append
from . import spills
from .book import Sheet
from .evaluation import shapes_in
from .formulas import Node, as_saved, parse
from .frames import Rows
from .references import (
    AREA,
    LAST_COLUMN,
    LAST_ROW,
    TOKEN,
    Area,
    Place,
    address,
    area_of,
    bounds,
    moved,
    sheet_of,
)
from .shifting import rewrite_formulas
from .spills import MOST_CELLS
from .styles import Styles

_LONGEST_TEXT, _LONGEST_FORMULA = 32_767, 8192
_DATE = re.compile(r"(?:19|2\d)\d\d-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d)?)?")


@dataclass(frozen=True)
class Formula:
    """As the file spells it. An array with no size of its own finds one, and may spill."""

    text: str
    is_array: bool = False
    size: Area | None = None


class Entry:
    def __init__(self, sheet: Sheet) -> None:
        sheet.spell_out_addresses()
        self.sheet, self.styles, self.used = sheet, Styles(sheet.book), sheet.used
        self.entered: dict[Place, None] = {}
        self.replaced = 0
        self.arrays = {place: area for place, area in sheet.arrays().items() if area.size > 1}
        self.tables, self.shapes = sheet.tables, shapes_in(sheet.book)

    def fill(self, ranges: str, value: Any) -> None:
        """A formula is written for the first cell, and moves with each of the others."""
        places = self.places(ranges)
        if isinstance(value, list):
            for place, each in self.laid_out(ranges, places, value):
                if each is not None or (place in self.sheet.cells and not self.covering(place)):
                    self.enter(place, self.checked(each, place))
            return
        value = self.checked(value, places[0], len(places) > 1)
        if isinstance(value, Formula) and value.size and len(places) > 1 and "," not in ranges:
            for place in places:
                self.enter(place, None)
            return self.enter(places[0], replace(value, size=Area(*places[0], *places[-1])))
        for place in places:
            if len(places) == 1 or not self.covering(place):
                self.enter(place, _copied(value, places[0], place))

    def laid_out(self, ranges: str, places: list[Place], values: list[Any]) -> list[tuple[Place, Any]]:
        """From one cell, rows go down and across. A range must fit them, with or without a DataFrame's header."""
        rows = [each if isinstance(each, list) else [each] for each in values]
        if len(places) == 1:
            (top, left), width = places[0], max(map(len, rows), default=0)
            if (
                top + len(rows) > LAST_ROW + 1
                or left + width > LAST_COLUMN + 1
                or len(rows) * width > MOST_CELLS
            ):
                raise Refusal(f"one call sets at most {MOST_CELLS:,} cells, all on the sheet")
            return [((top + r, left + c), each) for r, row in enumerate(rows) for c, each in enumerate(row)]
        flat = [each for row in rows for each in row]
        if isinstance(values, Rows) and len(flat) - len(rows[0]) == len(places):
            flat = flat[len(rows[0]) :]
        width = len({column for _, column in places})
        if len(flat) != len(places) or (len(rows) > 1 and 1 < len(rows[0]) != width > 1):
            given = f"{len(rows)} rows of {len(rows[0])}" if rows else "no"
            raise Refusal(f"{ranges} has {len(places)} cells, for {given} values. Give only its first cell")
        return list(zip(places, flat, strict=True))

    def checked(self, value: Any, place: Place, is_filled: bool = False) -> Any:
        at = address(place)
        if not isinstance(value, str | int | float | date | time | timedelta | None) or (
            isinstance(value, float) and not math.isfinite(value)
        ):
            raise Refusal(f"{at} takes a text, a number, true, false or null")
        if isinstance(value, int) and abs(value) >= 10**15:
            return str(value)  # Excel keeps 15 digits, and a longer number is a code.
        if not isinstance(value, str):
            return value
        in_braces = value.startswith("{=") and value.endswith("}")
        is_formula = in_braces or (value.startswith("=") and len(value) > 1)
        if len(value) > (most := _LONGEST_FORMULA if is_formula else _LONGEST_TEXT):
            raise Refusal(f"{at} holds at most {most:,} characters")
        if not is_formula:
            return value
        node = self.formula(value[2:-1] if in_braces else value[1:], place)
        if in_braces:
            return Formula(str(node), True, Area(*place, *place))
        if not self.shapes.needs_a_flag(node) and not (self.shapes.many(node) and not is_filled):
            # In a formula with no flag, Excel takes one value wherever @ would.
            return Formula(str(node.rewritten(_without_single)))
        return Formula(str(node), True)

    def formula(self, text: str, place: Place) -> Node:
        book = self.sheet.book
        has_macros = any(name.endswith("vbaProject.bin") for name in book.package.parts)
        try:
            node = parse(text).rewritten(lambda each: self.with_table_named(each, place))
            node = as_saved(node, lambda name: has_macros or bool(book.meanings(name)))
            known = {entry.get("name").casefold() for entry in book.root.find("{*}sheets")}
            for token in TOKEN.finditer(str(node)):
                named = sheet_of(token, self.sheet.name)
                if "[" not in named and not set(named.casefold().split(":")) <= known:
                    raise Refusal(f"there is no sheet {named!r}")
                if re.match(r"[^\[]*\[(?!\d+\])", named) or (
                    named.startswith("[") and book.root.find("{*}externalReferences") is None
                ):
                    raise Refusal("a link to another file cannot be made here")
                if token["area"] and (
                    (area := bounds(token["area"])).bottom > LAST_ROW or area.right > LAST_COLUMN
                ):
                    raise Refusal(f"{token['area']} is off the sheet")
        except Refusal as refusal:
            cause = f"the formula for {address(place)} is not valid: {refusal}"
            raise Refusal(f"{cause}. Start with ' to enter it as text") from None
        return node

    def with_table_named(self, node: Node, place: Place) -> Node:
        """Excel shows [@Price], and saves Sales[[#This Row],[Price]]."""
        if node.kind != "table" or "!" in node.text.partition("[")[0] or re.match(r"\[\d+\]", node.text):
            return node
        name, _, inner = node.text[:-1].partition("[")
        beside = [t for t in self.tables if area_of(t.get("ref")).top < place[0]]
        beside.sort(key=lambda t: (not (a := area_of(t.get("ref"))).holds(place), place[0] > a.bottom))
        name = name or next((table.get("displayName") for table in beside), "")
        if name.casefold() not in (tables := self.sheet.book.tables):
            raise Refusal(f"there is no table for {node.text}")
        if inner.startswith("@"):
            columns = inner[1:] if inner.startswith("@[") else f"[{inner[1:]}]"
            inner = "#This Row" if inner == "@" else f"[#This Row],{columns}"
        sheet, table = tables[name.casefold()]
        known = {each.get("name").casefold() for each in table.iterfind("{*}tableColumns/{*}tableColumn")}
        heads = ((area_of(table.get("ref")).top, column) for _, column in self.entered if sheet is self.sheet)
        known |= {str(sheet.value(head)).casefold() for head in set(heads)}
        for column in re.findall(r"\[((?:'.|[^\[\]#'])(?:'.|[^\[\]'])*)\]", f"[{inner}]"):
            if re.sub("'(.)", r"\1", column).casefold().replace("\n", "_x000a_") not in known:
                raise Refusal(f"the table {name} has no column {column!r}")
        return Node("table", f"{name}[{inner}]")

    def add_rows(self, rows: list[list[Any]], at: int) -> None:
        """They look like the row above. Where they give no value, its formulas are filled down."""
        if at + len(rows) > LAST_ROW + 1 or sum(map(len, rows)) > MOST_CELLS:
            raise Refusal(f"one call sets at most {MOST_CELLS:,} cells, and a sheet has {LAST_ROW:,} rows")
        sheet = self.sheet
        models = {column: cell for (row, column), cell in sheet.cells.items() if row == at - 1 > 1}
        own_row = re.compile(rf"[A-Z]{at - 1}\b|\[")
        formulas = {
            column: Formula(text[1:], cell[0].get("t") == "array")
            for column, cell in models.items()
            if (text := sheet.formula((at - 1, column))) and own_row.search(text)
        }
        for number, values in enumerate(rows, at):
            for column in range(1, max([len(values), *models]) + 1):
                place, value = (number, column), values[column - 1] if column <= len(values) else None
                if column in models and (style := models[column].get("s")):
                    sheet.cell(place).set("s", style)
                if value is None and column in formulas:
                    self.enter(place, _copied(formulas[column], (at - 1, column), place))
                elif value is not None and not (
                    self.covering(place) and value in ("", sheet.value(self.covering(place) or place))
                ):
                    self.enter(place, self.checked(value, place))

    def format(self, ranges: str, code: str) -> None:
        for place in self.places(ranges):
            self.styles.set_format(self.sheet.cell(place), code)

    def areas(self, ranges: str, *, whole: bool = False) -> dict[str, Area]:
        """Whole rows and columns end where the sheet's cells do, unless they are wanted `whole`."""
        found = {}
        for text in map(str.strip, re.split("[,，]", ranges)):
            if re.fullmatch(AREA, text) and not re.search(r"[A-Za-z]\$?\d", text):
                area, used = bounds(text), self.sheet.used
                bottom = max(used.bottom, 1) if area.bottom == LAST_ROW and not whole else area.bottom
                right = max(used.right, 1) if area.right == LAST_COLUMN and not whole else area.right
                found[text] = area_of(str(area._replace(bottom=bottom, right=right)))
            else:
                found[text] = area_of(text)
        return found

    def places(self, ranges: str) -> list[Place]:
        areas = self.areas(ranges).values()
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
        if own := self.arrays.pop(place, None):
            for filled in own.places():
                sheet.put(filled, None)
                self.entered[filled] = None
        if array := next((area for area in self.arrays.values() if area.holds(place)), None):
            raise Refusal(
                f"{address(place)} is part of the array formula in {array}, so change its first cell"
            )
        value = self.as_header(place, value)
        self.replaced += place not in self.entered and sheet.value(place) not in (None, "")
        if place not in sheet.cells:
            self.take_a_neighbours_look(place, value)
        self.entered[place] = None
        cell = sheet.cell(place)
        if isinstance(value, str) and _DATE.fullmatch(value) and self.styles.format_of(cell) != "@":
            with suppress(ValueError):
                value = datetime.fromisoformat(value)
        if isinstance(value, date | time | timedelta):
            code = (
                "h:mm:ss" if isinstance(value, time) else "[h]:mm:ss" if isinstance(value, timedelta) else ""
            )
            value = to_excel(value, self.styles.epoch)
            if not self.styles.is_date(cell):
                self.styles.set_format(cell, code or "yyyy-mm-dd" + " hh:mm" * bool(value % 1))
        if not isinstance(value, Formula):
            return sheet.put(place, value.removeprefix("'") if isinstance(value, str) else value)
        # In a cell that is formatted as text, Excel turns a formula into text as soon as it is edited.
        if self.styles.format_of(cell) == "@":
            self.styles.set_format(cell, "General")
        sheet.put(place, f"={value.text}", is_formula=True)
        if value.is_array:
            is_placed = value.size and value.size[:2] == place
            cell[0].attrib.update({"t": "array", "ref": str(value.size) if is_placed else address(place)})
        if value.is_array and not value.size:
            cell.set("cm", self.dynamic_mark)

    @cached_property
    def dynamic_mark(self) -> str:
        return spills.dynamic_mark(self.sheet.book)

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
        code, is_a_sum = self.styles.format_of(cell), isinstance(value, Formula) and "/" not in value.text
        if new_column and (self.styles.is_date(cell) or re.search("[%@]", code) or not is_a_sum):
            self.styles.set_format(cell, "General")

    def as_header(self, place: Place, value: Any) -> Any:
        """Excel takes a table for damage unless its header is text, and the same as its list of columns."""
        for table in self.tables:
            area = area_of(table.get("ref"))
            if table.get("headerRowCount") == "0" or place[0] != area.top or not area.holds(place):
                continue
            columns = table.findall("{*}tableColumns/{*}tableColumn")
            column, name = columns.pop(place[1] - area.left), str(value).removeprefix("'")
            taken = ["", *(each.get("name").casefold() for each in columns)]
            if value is None or isinstance(value, Formula) or name.casefold() in taken or len(name) > 255:
                raise Refusal(
                    f"{address(place)} heads a table's column, so it takes a name that no other has"
                )
            _rename_column(self.sheet, table.get("displayName"), column.get("name"), name)
            column.set("name", name.replace("\n", "_x000a_"))
            return f"'{name}"
        return value

    def finish(self) -> None:
        """Tables take in what was entered just below or beside them, and the sheet's size is brought up to date."""
        for table in self.tables:
            area = before = area_of(table.get("ref"))
            columns = table.find("{*}tableColumns")
            others = [area_of(each.get("ref")) for each in self.tables if each is not table]
            others += [*self.sheet.merged, *(each for each in self.sheet.arrays().values() if each.size > 1)]
            while (
                not int(table.get("totalsRowCount", 0))
                and (below := (area.bottom + 1, area.left)) in self.entered
            ):
                if not len(self.sheet.cells[below]) or any(map(area._replace(bottom=below[0]).meets, others)):
                    break
                area = area._replace(bottom=below[0])
            while (head := (area.top, area.right + 1)) in self.entered and not table.get("tableType"):
                name, taken = (
                    self.sheet.value(head),
                    [str(column.get("name")).casefold() for column in columns],
                )
                if not isinstance(name, str) or not name.isprintable() or name.casefold() in ("", *taken):
                    break
                if self.sheet.formula(head) or any(map(area._replace(right=head[1]).meets, others)):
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


def _copied(value: Any, origin: Place, place: Place) -> Any:
    return replace(value, text=moved(value.text, origin, place)) if isinstance(value, Formula) else value


def _without_single(node: Node) -> Node:
    return node.parts[0] if node.function == "SINGLE" else node


def _rename_column(sheet: Sheet, table: str, old: str, new: str) -> None:
    def escaped(name: str) -> str:
        return "[" + re.sub(r"([\[\]#'])", r"'\1", name) + "]"

    def renamed(token: re.Match[str]) -> str:
        if not (token["word"] or "").casefold().startswith(f"{table.casefold()}["):
            return token[0]
        return re.sub(re.escape(escaped(old)), lambda _: escaped(new), token[0], flags=re.I)

    def in_full(token: re.Match[str]) -> str:
        return table + token[0] if token[0].startswith("[") and not token["sheet"] else token[0]

    if old != new:
        # Within a table, a formula may leave out the table's name.
        area = area_of(sheet.book.tables[table.casefold()][1].get("ref"))
        for place, cell in sheet.formulas().items():
            if area.holds(place) and cell[0].text:
                cell[0].text = TOKEN.sub(in_full, cell[0].text)
        rewrite_formulas(sheet.book, lambda formula: TOKEN.sub(renamed, formula))
