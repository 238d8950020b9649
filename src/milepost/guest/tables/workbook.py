"""xlsx, xls, xlsb and ods, read with calamine as the load line does."""

from __future__ import annotations

import io
import math
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from datetime import date, datetime
from functools import partial
from pathlib import Path
from typing import Any

from ..answers import Refusal
from ..ooxml import Package
from .header import Spans
from .kinds import filled, kind_of
from .load_line import LoadLine
from .scan import Scan, scan, scan_grid
from .sheet_columns import SheetBlock, cell_text, converted, texts
from .stray_cells import brought_near
from .table import DataTable, Doubt, Effort, doubt, literal
from .unsaved_formulas import calculate

_ABOUT = re.compile(
    r"(?:table of )?contents?|toc|index|cover(?: ?(?:page|sheet))?|title(?: page)?|read ?me|about|info(?:rmation)?"
    r"|(?:explanatory )?notes|instructions|metadata|inhalt\w*|sommaire|目录|封面|\w{0,2}说明",
    re.IGNORECASE,
)
_MOST_CELLS = 10**8
_EDGE = 1000
"""So many rows at each end of a long sheet are always read one by one."""


def sheets_of(path: Path, *, from_a1: bool = False) -> Iterator[tuple[str, list[list[Any]]]]:
    """Each sheet's name and cells. Formulas that were saved without their values are calculated."""
    data = as_saved(path.read_bytes())[1]
    book = as_saved(brought_near(done.data if (done := calculate(data)) and done.data else data)[0])[0]
    sheets = ((name, book.get_sheet_by_name(name, load_merged_cells=False)) for name in book.sheet_names)
    return ((name, sheet.to_python(skip_empty_area=not from_a1)) for name, sheet in sheets)


def as_saved(data: bytes) -> tuple[Any, bytes]:
    """The workbook, and the bytes that it was read from."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        try:
            return CalamineWorkbook.from_filelike(io.BytesIO(data)), data
        except CalamineError:
            if not zipfile.is_zipfile(io.BytesIO(data)):
                raise
            data = _repacked(data)
            return CalamineWorkbook.from_filelike(io.BytesIO(data)), data
    except (CalamineError, Refusal, RuntimeError) as error:
        raise _damaged(error) from None


def _load(book: Any, name: str) -> tuple[Any, list[Any]]:
    """A sheet and its merged ranges, which calamine cannot give for an .ods file."""
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False), []
    return sheet, sheet.merged_cell_ranges


def _damaged(error: Exception) -> Refusal:
    return Refusal(
        f"it is damaged, has a password or is not a workbook ({error}). Ask for it to be saved again."
    )


def _repacked(data: bytes) -> bytes:
    """Some programs write archives whose two lists of files disagree, which Excel overlooks and calamine does not."""
    package = Package(data, math.inf)
    needed = (".xml", ".rels", ".bin", "mimetype")
    package.parts = {name: part for name, part in package.parts.items() if name.endswith(needed)}
    return package.saved(1)


def sheet_names(path: Path) -> str:
    return ", ".join(map(literal, as_saved(path.read_bytes())[0].sheet_names))


class Workbook:
    def __init__(self, path: Path) -> None:
        from python_calamine import CalamineError

        self._path, original = path, path.read_bytes()
        book, data = as_saved(original)
        self._repacked = data is not original
        self._calculation = calculate(data)
        calculated = self._calculation and self._calculation.data
        self._calculated = as_saved(brought_near(calculated)[0])[0] if calculated else None
        near, self._strays = brought_near(data)
        book = as_saved(near)[0] if self._strays else book
        # pandas counts only worksheets too, not charts.
        about = [sheet for sheet in book.sheets_metadata if str(sheet.typ).endswith("WorkSheet")]
        self.hidden = {sheet.name for sheet in about if not str(sheet.visible).endswith(".Visible")}
        try:
            loaded = {sheet.name: _load(book, sheet.name) for sheet in about}
        except CalamineError as error:
            raise _damaged(error) from None
        self._sheets = {name: sheet for name, (sheet, _) in loaded.items()}
        self._merges = {name: merges for name, (_, merges) in loaded.items()}
        self.names: list[str] = list(self._sheets)
        self.listing = ", ".join(
            f"{literal(name)} ({sheet.height}x{sheet.width} cells{', hidden' * (name in self.hidden)})"
            for name, sheet in self._sheets.items()
        )

    def named(self, wanted: str) -> str:
        alike = [name for name in self.names if name.strip().casefold() == wanted.strip().casefold()]
        if alike:
            return wanted if wanted in self.names else alike[0]
        raise Refusal(f"it has no sheet named {literal(wanted)}. The sheets are: {self.listing}.")

    def main_sheet(self) -> str:
        """The first that holds data, and is no cover, list of contents or page of notes."""
        sizes = {name: self._weight(name) for name in self.names if name not in self.hidden}
        if not sizes:
            raise Refusal("it has no visible sheet. Name one with `sheet`.")
        return next(name for name, size in sizes.items() if size >= min(max(sizes.values()) / 4, 40))

    def _weight(self, name: str) -> float:
        rows = [filled(list(map(cell_text, row[:60]))) for row in self._sheets[name].to_python(nrows=100)]
        cells = [cell for row in rows if len(row) > 1 for cell in row]
        size = len(cells) + sum(len(row) == 1 for row in rows) / 10
        figures = sum(kind_of(cell) == "number" for cell in cells)
        others = {other.strip() for other in self.names} - {name.strip()}
        links = len(others & {cell for row in rows for cell in row})
        if _ABOUT.fullmatch(name.strip()) and figures < size / 2:
            return min(size, 40) / 1000
        return min(size, 40) / 1000 if links >= max(2, len(others) / 2) and figures < links else size

    def tables(self, name: str, effort: Effort) -> list[DataTable]:
        sheet = self._sheets[name]
        if sheet.end and (sheet.end[0] + 1) * (sheet.end[1] + 1) > _MOST_CELLS:
            raise Refusal(f"the sheet {literal(name)} spans over {_MOST_CELLS:,} cells. Read it with python.")
        cells, notes, warnings = self._cells(name)
        if name in self._strays:
            notes.append(
                f"Cells from {self._strays[name]} on lie far from the rest, and were read as if just beyond."
            )
        merges = self._merges[name]
        spans: dict[int, dict[int, int]] = {}
        for (top, left), (_, right) in merges:
            if right > left:
                spans.setdefault(top, {})[left] = right
        scans, tables = _scans(cells, effort, spans), []
        for found in scans:
            line = LoadLine(found, _merged_cells(merges, cells, found))
            opening: dict[str, object] = {"sheet_name": name} if len(self.names) > 1 else {}
            # pandas would keep a year or a date as a label that is not a string.
            plain = len(scans) == 1 and found.top == 0 and all(isinstance(cell, str) for cell in cells[0])
            plain = plain and not (self._repacked or notes or warnings)
            table = line.table("read_excel", str(self._path), opening | {"engine": "calamine"}, plain)
            table.read = partial(_frame, cells, line)
            table.sheet, table.sheets = name, self.listing if len(self.names) > 1 else ""
            table.sheet_number = self.names.index(name)
            table.notes += notes
            table.warnings += warnings
            tables.append(table)
        return tables

    def _cells(self, name: str) -> tuple[list[list[Any]], list[str], list[Doubt]]:
        """With notes and warnings about its formulas. A value that was saved is never replaced."""
        cells = self._sheets[name].to_python(skip_empty_area=False)
        if not (calculation := self._calculation):
            return cells, [], []
        if not self._calculated:
            cause = (
                f"The workbook has formulas with no saved values, which stay unknown: {calculation.refusal}"
            )
            return (
                cells,
                [],
                [doubt("table.unsaved_formulas", f"{cause}. Ask for it to be opened and saved again.")],
            )
        calculated = self._calculated.get_sheet_by_name(name, load_merged_cells=False)
        fresh, count = calculated.to_python(skip_empty_area=False), 0
        width = max(map(len, [*cells[:1], *fresh[:1]]), default=0)
        cells += [[] for _ in fresh[len(cells) :]]
        for row in cells:
            row += [""] * (width - len(row))
        for row, values in zip(cells, fresh, strict=False):
            for at, value in enumerate(values):
                if row[at] != value and row[at] in ("", calculation.placeholder):
                    row[at], count = value, count + 1
        notes = [f"Formulas with no saved value were calculated: {count:,}."] if count else []
        failures = calculation.failures.get(name, [])[:3]
        listed = ", ".join(f"{where} ({what})" for where, what in failures)
        gaps = doubt(
            "table.failed_formulas",
            f"Formulas that give an error or no value are gaps: {listed}.",
            cells=", ".join(where for where, _ in failures),
        )
        return cells, notes, [gaps] * bool(failures)


def _scans(cells: list[list[Any]], effort: Effort, spans: Spans) -> list[Scan]:
    if len(cells) > 4 * _EDGE and (middle := SheetBlock(cells[_EDGE:-_EDGE])).is_regular:
        found = list(scan([*texts(cells[:_EDGE]), middle, *texts(cells[-_EDGE:])], effort, spans))
        if len(found) == 1:
            return found
    return scan_grid(texts(cells), effort, spans)


def _frame(cells: list[list[Any]], line: LoadLine) -> Any:
    """What `read_excel` does, with the table's own rows and columns."""
    import pandas

    found = line.scan
    kept = [row for _, row in found.places(cells, cut=True)]
    if not kept:
        return line.finish(pandas.DataFrame(columns=line.keys, dtype=str))
    columns = list(zip(*kept, strict=True))
    data = converted((columns[at] for at in line.used), _as_pandas_has_it)
    parser = pandas.io.parsers.TextParser(
        data, header=None, names=line.keys, skip_blank_lines=False, **line.options
    )
    return line.finish(parser.read())


def _as_pandas_has_it(cell: object) -> object:
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    return datetime(cell.year, cell.month, cell.day) if type(cell) is date else cell


def _merged_cells(merges: Any, rows: list[list[Any]], found: Scan) -> Counter[int]:
    counts = Counter[int]()
    downward = [(top, bottom, left - found.left) for (top, left), (bottom, _) in merges if bottom > top]
    kept = {place for place, _ in found.places(rows, cut=True)} if downward else set()
    for top, bottom, at in downward:
        if top in kept:
            counts[at] += sum(row in kept for row in range(top + 1, bottom + 1))
    return +counts
