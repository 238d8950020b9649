"""What the `edit_workbook` tool does."""

from __future__ import annotations

import io
from pathlib import Path
from typing import Any

from ..answers import Answer, Refusal, answering
from ..documents.design import ems
from ..ooxml import append, contents_of
from ..paths import existing, locate, replace_file
from .book import Book, Sheet
from .cell_entry import Entry
from .new_rows import insert_rows
from .recalculation import Outcome, Recalculation
from .references import address

_MOST_SHOWN = 12


@answering
def edit(
    path: str,
    sheet: str | None = None,
    cells: dict[str, Any] | None = None,
    rows: list[list[Any]] | None = None,
    before_row: int | None = None,
    formats: dict[str, str] | None = None,
    chart: dict[str, Any] | None = None,
    new_sheet: bool = False,
) -> Answer:
    target = locate(path) if new_sheet else existing(path)
    try:
        if target.suffix.lower() not in (".xlsx", ".xlsm", ".xltx")[: 3 if target.exists() else 1]:
            raise Refusal("only xlsx and xlsm are edited in place. Ask for it to be saved as xlsx")
        if not (cells or rows or formats or chart or new_sheet) or (before_row is not None and not rows):
            raise Refusal(
                "give `cells`, `rows`, `formats`, `chart` or `new_sheet`; `before_row` goes with `rows`"
            )
        data = contents_of(target) if target.exists() else _empty()
        book = Book(data)
        if not target.exists():
            book.package.remove(book.package.main, "worksheet")
            del book.root.find("{*}sheets")[:]
            book.sheets.clear()
        calculation = Recalculation(book, data)
        chosen = book.add_sheet(sheet or "") if new_sheet else book.named(sheet)
        said = [f"Added the sheet {chosen.name}."] * new_sheet
        if rows and before_row is not None:
            insert_rows(chosen, before_row, len(rows))
        entry = Entry(chosen)
        if rows:
            entry.add_rows(rows, first := before_row or entry.used.bottom + 1)
            moved = " The rows below moved down, and ranges that ended just above take them in." * bool(
                before_row
            )
            said.append(f"Added rows {first} to {first + len(rows) - 1}.{moved}")
        for ranges, value in (cells or {}).items():
            entry.fill(ranges, value)
        for ranges, code in (formats or {}).items():
            entry.format(ranges, code)
        entry.finish()
        outcome = calculation.update(chosen, entry.entered)
        if not entry.used.size:
            _fit_columns(chosen)
        if chart:
            from .new_charts import add_chart

            said.append(f"Added a chart at {add_chart(chosen, chart)}.")
    except Refusal as refusal:
        raise Refusal(f"Cannot edit {path}: {str(refusal).rstrip('.')}. Nothing changed.") from None
    except (ValueError, TypeError, IndexError, AttributeError) as error:
        raise Refusal(f"Cannot edit {path}: it is damaged ({str(error)[:100]}). Nothing changed.") from None
    target.parent.mkdir(parents=True, exist_ok=True)
    replace_file(target, book.package.saved())
    return {"text": "\n".join([*_summary(target, entry, outcome), *said, *_warnings(chosen, outcome)])}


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


def _summary(target: Path, entry: Entry, outcome: Outcome) -> list[str]:
    sheet = entry.sheet
    counts = {
        "cells set": len(entry.entered),
        "of which held a value": entry.replaced,
        "formulas calculated": outcome.updated,
    }
    formulas = [place for place in entry.entered if sheet.formula(place) and sheet.value(place) is not None]
    shown = formulas if len(formulas) <= _MOST_SHOWN else [*formulas[:4], *formulas[4 - _MOST_SHOWN :]]
    values = ((address(place), sheet.value(place)) for place in shown)
    listed = ", ".join(f"{at} = {f'{v:.12g}' if isinstance(v, float) else str(v)[:60]}" for at, v in values)
    head = f"Edited {target}, sheet {sheet.name}" + "".join(
        f"; {what}: {n}" for what, n in counts.items() if n
    )
    return [f"{head}.", *[listed] * bool(listed)]


def _warnings(sheet: Sheet, outcome: Outcome) -> list[str]:
    def some(cells: list[str]) -> str:
        return ", ".join(cells[:5]) + f" and {len(cells) - 5} more" * (len(cells) > 5)

    found = {
        "Error: {}.": outcome.errors,
        "Errors that were there before: {}.": outcome.old_errors,
        "Warning: {} cannot be calculated here, and may be out of date until Excel opens the file.": outcome.unsure,
    }
    protected = sheet.root.find("{*}sheetProtection[@sheet='1']") is not None
    warnings = [text.format(some(cells)) for text, cells in found.items() if cells]
    return (
        warnings
        + ["Warning: this sheet is protected in Excel. Tell the user that it was changed."] * protected
    )
