"""Bringing formulas' saved values up to date.

The workbook is calculated as it was and as it is. Only a value that the edit changes is replaced, so the engine's
gaps cannot spoil what Excel saved.
"""

from __future__ import annotations

import math
import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import formualizer
from openpyxl.utils import get_column_letter

from .book import Book, Sheet, save_value
from .references import Place, address, area_of, quoted

_ERRORS = {
    "Div": "#DIV/0!",
    "Ref": "#REF!",
    "Name": "#NAME?",
    "Na": "#N/A",
    "Num": "#NUM!",
    "Null": "#NULL!",
    "Value": "#VALUE!",
}
_VOLATILE = re.compile(r"\b(?:TODAY|NOW|RAND\w*)\(")
_THIS_ROW = re.compile(r"([\w.]+\[\[#This Row\],\[[^\]]+\]\])")
Cell = tuple[str, Place]


@dataclass
class Outcome:
    updated: int = 0
    errors: list[str] = field(default_factory=list)
    """Those that the edit brought."""
    old_errors: list[str] = field(default_factory=list)
    unsure: list[str] = field(default_factory=list)
    """Formulas that the engine cannot work out as Excel did."""


def results(book: Book, data: bytes, now: datetime) -> dict[Cell, Any]:
    """Empty if the engine cannot take the workbook."""
    cells = [(name, place) for name, sheet in book.sheets.items() for place in sheet.formulas()]
    if not cells:
        return {}
    try:
        engine = formualizer.load_workbook_bytes(data)
        _declare_tables(engine, book, cells)
        engine.set_temporal_egress("serial")
        engine.set_deterministic_clock(now)
        engine.evaluate_all()
        return {(name, place): engine.get_value(name, *place) for name, place in cells}
    except Exception:  # The engine has no one class for what it does not support.
        return {}


def _declare_tables(engine: Any, book: Book, cells: list[Cell]) -> None:
    """The engine loads no tables, and finds a table's "this row" only from inside the table."""
    columns = {}
    for sheet, table in [(each, table) for each in book.sheets.values() for table in each.tables]:
        title, area = table.get("displayName"), area_of(table.get("ref"))
        names = [column.get("name") for column in table.iterfind("{*}tableColumns/{*}tableColumn")]
        for column, name in enumerate(names, area.left):
            columns[f"{title}[[#This Row],[{name}]]".lower()] = (
                f"{quoted(sheet.name)}!{get_column_letter(column)}"
            )
        rows = {
            "header_row": table.get("headerRowCount") != "0",
            "totals_row": table.get("totalsRowCount") == "1",
        }
        with suppress(Exception):
            engine.add_table(title, sheet.name, tuple(area), names, **rows)
    for name, place in cells if columns else ():
        if "[" in (formula := book.sheets[name].cells[place][0].text or ""):
            pieces = _THIS_ROW.split(formula)
            pieces[1::2] = (
                f"{columns[p.lower()]}{place[0]}" if p.lower() in columns else p for p in pieces[1::2]
            )
            with suppress(Exception):
                engine.set_formula(name, *place, f"={''.join(pieces)}")


class Recalculation:
    """Made before the edit. Cells are known by their elements, which stay the same when rows move."""

    def __init__(self, book: Book, data: bytes) -> None:
        self.book, self.now = book, datetime.now(UTC)
        found = results(book, data, self.now)
        self.before = {book.sheets[name].cells[place]: value for (name, place), value in found.items()}
        saved = {sheet.value(place) for sheet in book.sheets.values() for place in sheet.formulas()}
        # XlsxWriter saves 0 for every formula, and asks to be calculated on opening.
        self.never_calculated = saved == {0} and book.root.find("{*}calcPr[@fullCalcOnLoad='1']") is not None

    def update(self, edited: Sheet | None, entered: dict[Place, None]) -> Outcome:
        book, outcome = self.book, Outcome()
        if not any(sheet.formulas() for sheet in book.sheets.values()):
            return outcome
        after = results(book, book.package.saved(1), self.now) if edited else {}
        for sheet in book.sheets.values():
            for place, cell in sheet.formulas().items():
                where, saved = f"{sheet.name}!{address(place)}", sheet.value(place)
                old = self.before.get(cell)
                new = after.get((sheet.name, place)) if edited else old
                fresh = saved is None or self.never_calculated or (sheet is edited and place in entered)
                # The clock and chance give another value each time, which is no gap in the engine.
                trusted = _same(_plain(old), saved) or bool(_VOLATILE.search(cell[0].text or ""))
                if fresh or (trusted and new != old):
                    _save(cell, where, saved, new, outcome)
                elif cell.get("t") == "e":
                    outcome.old_errors.append(f"{where} {saved}")
                elif not trusted and (new != old or new is None or isinstance(new, dict)):
                    outcome.unsure.append(where)
        if edited and (outcome.unsure or outcome.errors):
            edited.child("sheetCalcPr").set("fullCalcOnLoad", "1")
        return outcome


def _save(cell: Any, where: str, saved: Any, result: Any, outcome: Outcome) -> None:
    if (value := _plain(result)) is None:
        circular = isinstance(result, dict) and result.get("kind") == "Circ"
        (outcome.errors if circular else outcome.unsure).append(where + " is circular" * circular)
        for stale in cell.findall("{*}v"):
            cell.remove(stale)
        return
    if not _same(value, saved):
        save_value(cell, value, is_error=isinstance(result, dict))
        outcome.updated += 1
    outcome.errors += [f"{where} gives {value}"] * isinstance(result, dict)


def _plain(result: Any) -> Any:
    if isinstance(result, dict):
        return _ERRORS.get(result.get("kind", ""))
    return result if isinstance(result, str | int | float) else None


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, int | float) and isinstance(other, int | float):
        return math.isclose(one, other, rel_tol=1e-12, abs_tol=1e-9)
    return bool(one == other)


def with_values(data: bytes) -> bytes:
    """A copy in which each formula that was saved without a value has one."""
    book = Book(data)
    Recalculation(book, data).update(None, {})
    return book.package.saved(1)
