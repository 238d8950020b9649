"""Making room for rows. All that refers to the rows below moves with them."""

from __future__ import annotations

from typing import Any

from ..answers import Refusal
from ..ooxml import local
from .book import Sheet
from .references import LAST_ROW, address, area_of, shifted

_FORMULAS = ("f", "formula", "formula1", "formula2", "definedName", "calculatedColumnFormula", "sqref")


def insert_rows(sheet: Sheet, at: int, count: int) -> None:
    book, package = sheet.book, sheet.book.package
    if not 0 < at <= LAST_ROW - count or max(sheet.rows, default=0) + count > LAST_ROW:
        raise Refusal(f"`before_row` must leave the rows within 1 to {LAST_ROW:,}")
    for formula in sheet.root.iter("{*}f"):
        if formula.get("t") == "dataTable" or (
            formula.get("t") == "array" and (area := area_of(formula.get("ref"))).top < at <= area.bottom
        ):
            raise Refusal(f"new rows would break the array or data table in {formula.get('ref')}")

    def move_formulas(root: Any, home: str, *, grow: bool = True) -> None:
        for node in root.iter(*(f"{{*}}{name}" for name in _FORMULAS)):
            if node.text:
                node.text = shifted(node.text, home, sheet.name, at, count, grow=grow)

    def move_ranges(root: Any) -> None:
        for node in root.iter():
            # A merged label beside a group of rows takes in the group's new rows, but no array does.
            for name in ("ref", "sqref") if isinstance(node.tag, str) else ():
                if node.get(name):
                    node.set(
                        name,
                        shifted(node.get(name), sheet.name, sheet.name, at, count, grow=local(node) != "f"),
                    )

    sheet.spell_out_addresses()
    for other in book.sheets.values():
        for (row, _), cell in other.formulas().items():
            formula = cell[0]
            if other is sheet or sheet.name.replace("'", "''").casefold() in (formula.text or "").casefold():
                other.unshare(formula.get("si"))
            if formula.text:
                # A running total above the new rows must not reach down into them.
                grow = other is not sheet or row >= at
                formula.text = shifted(formula.text, other.name, sheet.name, at, count, grow=grow)
        for part in other.root if other is sheet or b"!" in package.read(other.part) else ():
            if local(part) != "sheetData":
                move_formulas(part, other.name)
    move_formulas(book.root, "")
    move_ranges(sheet.root)
    for name in package.parts:
        if name.startswith("xl/charts/chart") and name.endswith(".xml"):
            move_formulas(package.xml(name), "")
        elif name.startswith("xl/pivotCache/pivotCacheDefinition"):
            for source in package.xml(name).iter("{*}worksheetSource"):
                if source.get("sheet") == sheet.name:
                    move_ranges(source)
    for kind in ("table", "comments", "threadedComment", "pivotTable"):
        for name in package.related(sheet.part, kind).values():
            move_ranges(package.xml(name))
            move_formulas(package.xml(name), sheet.name)
    _move_drawings(sheet, at, count)
    for (row, column), cell in sheet.cells.items():
        cell.set("r", address((row + count * (row >= at), column)))
    for number, element in sheet.rows.items():
        element.set("r", str(number + count * (number >= at)))
    for page_break in sheet.root.iterfind("{*}rowBreaks/{*}brk"):
        page_break.set("id", str((above := int(page_break.get("id", 0))) + count * (above >= at)))
    for stale in ("rows", "cells", "merged"):
        vars(sheet).pop(stale, None)
    book.forget_the_order_of_calculation()


def _move_drawings(sheet: Sheet, at: int, count: int) -> None:
    """Their rows count from 0."""
    package = sheet.book.package
    for name in package.related(sheet.part, "drawing").values():
        for start in package.xml(name).iter("{*}from"):
            if int(start.findtext("{*}row", "0")) >= at - 1:
                for row in start.getparent().iterfind("*/{*}row"):
                    row.text = str(int(row.text) + count)
    for name in package.related(sheet.part, "vmlDrawing").values():
        for row in package.xml(name).iter("{*}Row"):
            row.text = str(int(row.text) + count * (int(row.text) >= at - 1))
