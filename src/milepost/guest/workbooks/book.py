"""A workbook's sheets and cells, over the XML that holds them."""

from __future__ import annotations

import re
from bisect import bisect_left
from functools import cache, cached_property
from string import digits
from typing import Any

from ..answers import Refusal
from ..ooxml import ANY_FORMULA, RELATIONS, Package, append, local
from .references import Area, Place, address, area_of, moved, place_of

_ORDER = (
    "sheetPr dimension sheetViews sheetFormatPr cols sheetData sheetCalcPr sheetProtection protectedRanges scenarios "
    "autoFilter sortState dataConsolidate customSheetViews mergeCells phoneticPr conditionalFormatting "
    "dataValidations hyperlinks printOptions pageMargins pageSetup headerFooter rowBreaks colBreaks customProperties "
    "cellWatches ignoredErrors smartTags drawing legacyDrawing legacyDrawingHF drawingHF picture oleObjects "
    "AlternateContent controls webPublishItems tableParts extLst"
)
_SHEET_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.worksheet+xml"
_MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
_MAY_BE_EMPTY = ("sheetData", "row", "commentList", "autoFilter", "sheetView")
_SPACE = "{http://www.w3.org/XML/1998/namespace}space"


class Book:
    def __init__(self, data: bytes) -> None:
        self.package, self._order_is_gone = Package(data), False
        self.root = self.package.xml(self.package.main)
        if self.root.tag != f"{{{_MAIN}}}workbook":
            raise Refusal("it is no ordinary xlsx workbook. If it is Strict Open XML, save it as xlsx")
        self.sheets = {
            name: Sheet(self, name, part) for name, part in self.package.sheets("worksheet").items()
        }

    @property
    def from_1904(self) -> bool:
        return any(each.get("date1904") in ("1", "true") for each in self.root.iterfind("{*}workbookPr"))

    def named(self, name: str | None) -> Sheet:
        if name is None and len(self.sheets) == 1:
            return next(iter(self.sheets.values()))
        found = [
            s
            for known, s in self.sheets.items()
            if known.strip().casefold() == (name or "").strip().casefold()
        ]
        if not found:
            names = ", ".join(map(repr, self.sheets))
            raise Refusal(f"`sheet` must be one of {names}. To add one, pass new_sheet=true")
        return self.sheets.get(name or "", found[0])

    def check_name(self, name: str) -> None:
        if not re.fullmatch(r"(?!'|history$)[^\[\]:*?/\\\x00-\x1f]{1,31}(?<!')", name, re.I):
            raise Refusal("a sheet's name has 1 to 31 characters, and none of [ ] : * ? / \\")
        if name.casefold() in (entry.get("name").casefold() for entry in self.root.find("{*}sheets")):
            raise Refusal(f"it already has a sheet {name!r}")

    def add_sheet(self, name: str) -> Sheet:
        listed = self.root.find("{*}sheets")
        self.check_name(name)
        empty = (
            f'<worksheet xmlns="{_MAIN}" xmlns:r="{RELATIONS}"><dimension ref="A1"/><sheetData/></worksheet>'
        )
        part, key = self.package.add(
            "xl/worksheets/sheet{}.xml", _SHEET_TYPE, empty.encode(), self.package.main, "worksheet"
        )
        number = 1 + max((int(entry.get("sheetId")) for entry in listed), default=0)
        append(listed, "sheet", name=name, sheetId=str(number)).set(f"{{{RELATIONS}}}id", key)
        self.sheets[name] = Sheet(self, name, part)
        return self.sheets[name]

    def forget_the_order_of_calculation(self) -> None:
        """Excel makes it anew, but takes one that names a cell with no formula for damage."""
        if not self._order_is_gone:
            self.package.remove(self.package.main, "calcChain")
        self._order_is_gone = True

    @property
    def names(self) -> list[Any]:
        return list(self.root.iterfind("{*}definedNames/{*}definedName"))

    def meanings(self, name: str) -> list[str]:
        """What a defined name stands for, on any sheet."""
        name = name.rpartition("!")[2].casefold()
        return [each.text or "" for each in self.names if each.get("name").casefold() == name]

    @property
    def tables(self) -> dict[str, tuple[Sheet, Any]]:
        """By their names in lower case."""
        return {t.get("displayName", "").casefold(): (s, t) for s in self.sheets.values() for t in s.tables}

    def calculate_on_opening(self) -> None:
        if (settings := self.root.find("{*}calcPr")) is None:
            before = ("sheets", "functionGroups", "externalReferences", "definedNames")
            at = max(at for at, each in enumerate(self.root) if local(each) in before)
            settings = append(self.root, "calcPr", at + 1)
        settings.set("fullCalcOnLoad", "1")


class Sheet:
    def __init__(self, book: Book, name: str, part: str) -> None:
        self.book, self.name, self.part = book, name, part

    @property
    def root(self) -> Any:
        return self.book.package.xml(self.part)

    def child(self, tag: str) -> Any:
        """Made if need be, where the format wants it."""
        if (found := self.root.find(f"{{*}}{tag}")) is not None:
            return found
        later = _ORDER.split()[_ORDER.split().index(tag) + 1 :]
        return append(
            self.root, tag, next((at for at, each in enumerate(self.root) if local(each) in later), None)
        )

    @cached_property
    def rows(self) -> dict[int, Any]:
        found, number = {}, 0
        for row in self.child("sheetData").iterfind("{*}row"):
            number = int(row.get("r", number + 1))
            found[number] = row
        return found

    @cached_property
    def cells(self) -> dict[Place, Any]:
        found, column_of = {}, cache(lambda letters: place_of(f"{letters}1")[1])
        for number, row in self.rows.items():
            column = 0
            for cell in row.iterchildren("{*}c"):
                column = column_of(at.rstrip(digits)) if (at := cell.get("r")) else column + 1
                found[number, column] = cell
        return found

    def spell_out_addresses(self) -> None:
        """A file may leave them to be counted, which a new cell would upset."""
        for number, row in self.rows.items():
            row.set("r", str(number))
        for place, cell in self.cells.items():
            if not cell.get("r"):
                cell.set("r", address(place))

    def formulas(self) -> dict[Place, Any]:
        if "cells" in vars(self):
            has_any = next(self.root.iter("{*}f"), None) is not None
        else:
            has_any = bool(ANY_FORMULA.search(self.book.package.read(self.part)))
        cells = self.cells.items() if has_any else ()
        return {place: cell for place, cell in cells if len(cell) and local(cell[0]) == "f"}

    @cached_property
    def merged(self) -> list[Area]:
        return [area_of(entry.get("ref")) for entry in self.root.iterfind("{*}mergeCells/{*}mergeCell")]

    @property
    def tables(self) -> list[Any]:
        return list(map(self.book.package.xml, self.book.package.related(self.part, "table").values()))

    @property
    def used(self) -> Area:
        filled = [place for place, cell in self.cells.items() if len(cell)]
        return Area(1, 1, max((row for row, _ in filled), default=0), max((c for _, c in filled), default=0))

    def cell(self, place: Place) -> Any:
        number, column = place
        if number not in self.rows:
            nearest = (
                number - 1
                if number - 1 in self.rows
                else max((n for n in self.rows if n < number), default=0)
            )
            above = self.rows.get(nearest)
            self.rows[number] = row = append(self.child("sheetData"), "row", 0, r=str(number))
            if above is not None:
                above.addnext(row)
        if place not in self.cells:
            row = self.rows[number]
            row.attrib.pop("spans", None)
            self.cells[place] = cell = append(row, "c", 0, r=address(place))
            if (left := self.cells.get((number, column - 1))) is None:
                others = row.findall("{*}c")[1:]
                at = bisect_left(others, column, key=lambda other: place_of(other.get("r"))[1])
                left = others[at - 1] if at else None
            if left is not None:
                left.addnext(cell)
            # An empty cell shows the style of its row, or else of its column.
            shown = row.get("s") if row.get("customFormat") in ("1", "true") else self._column_style(column)
            cell.attrib.update({"s": shown} if shown else {})
        return self.cells[place]

    def _column_style(self, column: int) -> str | None:
        listed = self.root.iterfind("{*}cols/{*}col")
        return next(
            (c.get("style") for c in listed if int(c.get("min")) <= column <= int(c.get("max"))), None
        )

    def column(self, number: int) -> Any:
        """Its own entry among the widths, split from any that it shares."""
        listed = self.child("cols")
        at = sum(int(each.get("max")) < number for each in listed)
        if at == len(listed) or int(listed[at].get("min")) > number:
            usual = next(
                (each.get("defaultColWidth") for each in self.root.iterfind("{*}sheetFormatPr")), None
            )
            return append(listed, "col", at, min=str(number), max=str(number), width=usual or "9.14")
        entry = listed[at]
        if int(entry.get("max")) > number:
            append(listed, "col", at + 1, **dict(entry.attrib, min=str(number + 1)))
        if int(entry.get("min")) < number:
            append(listed, "col", at, **dict(entry.attrib, max=str(number - 1)))
        entry.attrib.update({"min": str(number), "max": str(number)})
        return entry

    def value(self, place: Place) -> str | float | bool | None:
        return None if (cell := self.cells.get(place)) is None else self.book.package.value(cell)

    def formula(self, place: Place) -> str | None:
        if (cell := self.cells.get(place)) is None or (formula := cell.find("{*}f")) is None:
            return None
        if not formula.text and formula.get("si") in self._shared:
            origin, text = self._shared[formula.get("si")]
            return moved(f"={text}", origin, place, "#REF!")
        return f"={formula.text}" if formula.text else None

    @cached_property
    def _shared(self) -> dict[str, tuple[Place, str]]:
        written = ((place, cell[0]) for place, cell in self.formulas().items() if cell[0].text)
        return {each.get("si"): (place, each.text) for place, each in written if each.get("t") == "shared"}

    def unshare(self) -> None:
        """Give its own formula to each cell that borrows another's."""
        for place, cell in self.formulas().items() if self._shared else ():
            if cell[0].get("t") == "shared":
                cell[0].text = (self.formula(place) or "=#REF!")[1:]
                for name in ("t", "si", "ref"):
                    cell[0].attrib.pop(name, None)
        self._shared.clear()

    def arrays(self) -> dict[Place, Area]:
        """Each array formula or data table, with the cells that it fills."""
        return {
            place: area_of(cell[0].get("ref", address(place)))
            for place, cell in self.formulas().items()
            if cell[0].get("t") in ("array", "dataTable")
        }

    def forget(self) -> None:
        """After its cells have moved."""
        for stale in ("rows", "cells", "merged", "_shared"):
            vars(self).pop(stale, None)

    def put(self, place: Place, value: str | float | bool | None, *, is_formula: bool = False) -> None:
        cell = self.cell(place)
        if (old := cell.find("{*}f")) is not None:
            if old.get("t") == "shared":
                self.unshare()
            self.book.forget_the_order_of_calculation()
        del cell[:]
        for name in ("t", "cm", "vm"):
            cell.attrib.pop(name, None)
        if is_formula:
            append(cell, "f").text = str(value)[1:]
        elif isinstance(value, str):
            cell.set("t", "inlineStr")
            text = append(append(cell, "is"), "t")
            text.text = _escaped(value)
            text.set(_SPACE, "preserve")
        elif value is not None:
            save_value(cell, value)


def save_value(cell: Any, value: str | float | bool, *, is_error: bool = False) -> None:
    kind = "e" if is_error else "b" if isinstance(value, bool) else "str" if isinstance(value, str) else None
    cell.attrib.pop("t", None)
    cell.attrib.update({"t": kind} if kind else {})
    saved = cell.find("{*}v")
    saved = append(cell, "v", len(cell.findall("{*}f"))) if saved is None else saved
    saved.text = _escaped(value) if isinstance(value, str) else repr(float(value)).removesuffix(".0")


def drop_value(cell: Any) -> None:
    for saved in cell.findall("{*}v") + cell.findall("{*}is"):
        cell.remove(saved)
    cell.attrib.pop("t", None)


def remove(element: Any) -> None:
    """With its list, if that is left empty, which Excel would take for damage."""
    parent = element.getparent()
    parent.remove(element)
    if parent.get("count"):
        parent.set("count", str(len(parent)))
    if not len(parent) and parent.getparent() is not None and local(parent) not in _MAY_BE_EMPTY:
        remove(parent)


def _escaped(text: str) -> str:
    unwritable = "_(?=x[0-9A-Fa-f]{4}_)|[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]"
    return re.sub(unwritable, lambda found: f"_x{ord(found[0]):04X}_", text)
