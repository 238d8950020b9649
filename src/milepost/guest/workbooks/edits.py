"""What the `edit_workbook` tool does."""

from __future__ import annotations

import io
from dataclasses import dataclass, fields
from typing import Any

from .. import engines
from ..answers import Answer, Refusal, answering
from ..documents import inventory
from ..documents.design import ems
from ..ooxml import append, contents_of
from ..paths import existing, locate, replace_file
from . import looks, shifting, sorting, whole_sheets
from .book import Book, Sheet
from .cell_entry import Entry
from .dependencies import Cell, Dependencies
from .frames import Rows, plain
from .recalculation import Outcome, Recalculation, grouped
from .references import Area, Shift, address, area_of, lines_of, runs, some
from .view import shown

_MOST_SHOWN = 30


@dataclass
class Changes:
    """In the order in which they are made."""

    new_sheet: bool = False
    delete_rows: Any = None
    delete_columns: Any = None
    insert_rows: Any = None
    insert_columns: Any = None
    rows: Any = None
    before_row: int | None = None
    cells: dict[str, Any] | None = None
    formats: dict[str, str] | None = None
    styles: dict[str, Any] | None = None
    conditional_formats: dict[str, Any] | None = None
    sort: dict[str, Any] | None = None
    chart: dict[str, Any] | None = None
    rename: str | None = None
    delete_sheet: bool = False


@answering
def edit(path: str, sheet: str | None = None, save_as: str | None = None, **given: Any) -> Answer:
    names = [each.name for each in fields(Changes)]
    if unknown := given.keys() - names:
        raise Refusal(f"There is no argument {min(unknown)}. There are sheet, save_as, {', '.join(names)}.")
    changes = Changes(**given)
    source = locate(path) if changes.new_sheet else existing(path)
    target = locate(save_as) if save_as else source
    try:
        if source.suffix.lower() not in (".xlsx", ".xlsm", ".xltx")[: 3 if source.exists() else 1]:
            raise Refusal("only xlsx and xlsm are edited in place. Ask for it to be saved as xlsx")
        if target.suffix.lower() != source.suffix.lower():
            raise Refusal(f"`save_as` must end in {source.suffix}")
        if not save_as and all(each is None or each is False for each in given.values()):
            raise Refusal("give a change, such as `cells`, `rows` or `delete_rows`")
        if changes.before_row is not None and changes.rows is None:
            raise Refusal("`before_row` goes with `rows`")
        data = contents_of(source) if source.exists() else _empty()
        book = Book(data)
        if not source.exists():
            book.package.remove(book.package.main, "worksheet")
            del book.root.find("{*}sheets")[:]
            book.sheets.clear()
        said = _Edit(book, data, sheet, changes).make()
        saved = book.package.saved()
    except Refusal as refusal:
        raise Refusal(f"Cannot edit {path}: {str(refusal).rstrip('.')}. Nothing changed.") from None
    except (ValueError, TypeError, IndexError, AttributeError) as error:
        cause = f"it is damaged, or an argument has the wrong form ({str(error)[:100]})"
        raise Refusal(f"Cannot edit {path}: {cause}. Nothing changed.") from None
    if "office" in engines.wanted:
        # The host fetches it and calls again, so the edit must not have been made.
        raise Refusal(f"Cannot edit {path}: its formulas need LibreOffice. Nothing changed.")
    lost = inventory.lost(data, saved) if source.exists() else {}
    if gone := [kind for kind in lost if kind != inventory.VALUES]:
        said.append(
            f"The edit removed some {some(gone, 20)}. If the user wants that, say so under assumptions, "
            f"with {some(map(inventory.loss_id, gone), 20)}."
        )
    target.parent.mkdir(parents=True, exist_ok=True)
    replace_file(target, saved)
    return {"text": f"Edited {target}, " + "\n".join(said)}


class _Edit:
    def __init__(self, book: Book, data: bytes, name: str | None, changes: Changes) -> None:
        self.book, self.changes, self.calculation = book, changes, Recalculation(book, data)
        self.sheet = book.add_sheet(name or "") if changes.new_sheet else book.named(name)
        self.said = [f"Added the sheet {self.sheet.name}."] * changes.new_sheet
        self.has_moved = False

    def make(self) -> list[str]:
        sheet, changes = self.sheet, self.changes
        if changes.delete_sheet:
            whole_sheets.delete(sheet)
            return [f"deleted the sheet {sheet.name}.", *_warnings(sheet, self.calculation.update())]
        self._move_lines()
        entry = self._enter()
        entered = {(sheet.name, place) for place in entry.entered}
        hides = any("hidden" in each for each in (changes.styles or {}).values())
        outcome = self.calculation.update(entered, [sheet.name] * (self.has_moved or hides))
        if changes.sort:
            calculation = Recalculation(self.book, self.book.package.saved(1))
            area = sorting.sort(sheet, changes.sort)
            later = calculation.update(moved=[sheet.name])
            outcome.errors |= later.errors
            outcome.unsure |= later.unsure
            self.has_moved = True
            self.said.append(f"Sorted {area}.")
        self._refresh_pivots(entered | outcome.changed)
        if not entry.used.size:
            _fit_columns(sheet)
        if changes.chart:
            from .new_charts import add_chart

            self.said.append(f"Added a chart at {add_chart(sheet, {'type': 'bar'} | changes.chart)}.")
        said = [*_summary(entry, outcome), *self.said, *_warnings(sheet, outcome)]
        if changes.rename:
            whole_sheets.rename(sheet, changes.rename)
        return said

    def _move_lines(self) -> None:
        for argument in ("delete_rows", "delete_columns", "insert_rows", "insert_columns"):
            given, columns = getattr(self.changes, argument), argument.endswith("columns")
            if given is None or (hasattr(given, "__len__") and not len(given)):
                continue
            lines, deleting = lines_of(given, columns=columns), argument.startswith("delete")
            # New lines that follow each other go in together, before the line that the first one names.
            before = (
                lines if deleting else [first for first, last in runs(lines) for _ in range(first, last + 1)]
            )
            self._shift(Shift(self.sheet.name, before, columns, deleting))
            self.said.append(f"{'Deleted' if deleting else 'Inserted'} {argument[7:]}: {len(lines)}.")

    def _shift(self, shift: Shift) -> None:
        shifting.apply(self.sheet, shift)
        self.has_moved = True

    def _enter(self) -> Entry:
        sheet, changes = self.sheet, self.changes
        rows = plain(changes.rows) or []
        rows, at = rows[1:] if isinstance(rows, Rows) and sheet.used.size else rows, changes.before_row
        for table in sheet.tables if rows and int(at or 1) > 0 else ():
            bottom = area_of(table.get("ref")).bottom
            if int(table.get("totalsRowCount", 0)) and bottom + 1 == (at or sheet.used.bottom + 1):
                at = bottom
        if rows and at is not None:
            self._shift(Shift(sheet.name, [at] * len(rows), growing=True))
        entry = Entry(sheet)
        if rows:
            entry.add_rows(rows, first := at or entry.used.bottom + 1)
            moved = " The rows below moved down, and ranges that ended just above take them in." * bool(at)
            self.said.append(f"Added rows {first} to {first + len(rows) - 1}.{moved}")
        for ranges, value in (changes.cells or {}).items():
            entry.fill(ranges, plain(value))
        for ranges, code in (changes.formats or {}).items():
            entry.format(ranges, code)
        entry.finish()
        for ranges, wanted in (changes.styles or {}).items():
            looks.set_styles(entry, ranges, wanted)
        for ranges, wanted in (changes.conditional_formats or {}).items():
            looks.set_rules(entry, ranges, wanted)
        return entry

    def _refresh_pivots(self, changed: set[Cell]) -> None:
        for cache, source in shifting.pivot_sources(self.book):
            if source.get("ref") and source.get("sheet") == self.sheet.name:
                area = area_of(source.get("ref"))
                while (below := (area.bottom + 1, area.left)) and (self.sheet.name, below) in changed:
                    if self.sheet.value(below) is None:
                        break
                    source.set("ref", str(area := area._replace(bottom=below[0])))
            named = source.get("ref") or source.get("name", "")
            for name, area in Dependencies(self.book).sources(named, source.get("sheet", "")):
                is_moved = self.has_moved and name == self.sheet.name
                if is_moved or any(sheet == name and area.holds(place) for sheet, place in changed):
                    cache.set("refreshOnLoad", "1")
                    self.said.append(
                        "A pivot table reads these cells. It shows its old figures until Excel opens it."
                    )
                    break


def _empty() -> bytes:
    from openpyxl import Workbook

    Workbook().save(buffer := io.BytesIO())
    return buffer.getvalue()


def _fit_columns(sheet: Sheet) -> None:
    if sheet.root.find("{*}cols") is not None:
        return
    widths: dict[int, float] = {}
    for place in sheet.cells:
        value = sheet.value(place)
        shown = f"{value:,.2f}" if isinstance(value, float) else str(value or "")
        widths[place[1]] = max(widths.get(place[1], 11), min(2 * ems(shown) + 2, 50))
    for column, width in sorted(widths.items()):
        append(
            sheet.child("cols"),
            "col",
            min=str(column),
            max=str(column),
            width=f"{width:.0f}",
            customWidth="1",
        )


def _summary(entry: Entry, outcome: Outcome) -> list[str]:
    sheet = entry.sheet
    counts = {
        "cells set": len(entry.entered),
        "old values overwritten": entry.replaced,
        "formulas calculated": outcome.updated,
    }
    spilt: dict[tuple[int, int], Area] = {
        area[:2]: area for name, area in outcome.spilt if name == sheet.name
    }
    formulas = [place for place in entry.entered if sheet.formula(place)]
    formulas = [each for place in formulas for each in (spilt[place].places() if place in spilt else [place])]
    formulas = [place for place in formulas if sheet.value(place) is not None]
    chosen = formulas if len(formulas) <= _MOST_SHOWN else [*formulas[:10], *formulas[-4:]]
    listed = ", ".join(f"{address(place)} = {shown(sheet, entry.styles, place)[:60]}" for place in chosen)
    if len(chosen) < len(formulas):
        values = [sheet.value(place) for place in formulas]
        listed += f". Of all {len(values)}, {values.count('')} are blank and {values.count(0)} are zero."
    head = f"sheet {sheet.name}" + "".join(f"; {what}: {n}" for what, n in counts.items() if n)
    spills = [f"Spilt over {some(spilt.values())}."] * bool(spilt)
    return [f"{head}.", *[listed] * bool(listed), *spills]


def _warnings(sheet: Sheet, outcome: Outcome) -> list[str]:
    errors = [f"{cells} {what}" for cells, what in grouped(outcome.errors)]
    protected = sheet.root.find("{*}sheetProtection[@sheet='1']") is not None
    return [
        *[f"Error: {some(errors)}."] * bool(errors),
        *(
            f"Warning: {cells} is not calculated, and has no value until Excel opens the file: {cause}."
            for cells, cause in grouped(outcome.unsure)[:5]
        ),
        *(
            f"Warning: {cells} depends on Excel's regional settings: {cause}."
            for cells, cause in grouped(outcome.regional)[:5]
        ),
        *["Warning: this sheet is protected in Excel. Tell the user that it was changed."] * protected,
    ]
