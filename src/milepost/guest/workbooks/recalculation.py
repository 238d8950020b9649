"""Bringing formulas' saved values up to date. A value is Excel's, or it is left out and named as not calculated.

Only formulas that a change can reach are calculated. Where one of them changes, LibreOffice must also get Excel's
own value from the workbook as it was, or else it is not trusted with that formula.
"""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from .. import engines
from ..answers import Refusal
from . import spills
from .book import Book, drop_value, save_value
from .dependencies import Cell, Dependencies
from .evaluation import Error, Value, Values, evaluate
from .references import Area, address, areas_of, some

VOLATILE = re.compile(r"\b(?:TODAY|NOW|RAND\w*|CELL)\(", re.I)
_DATE_AS_TEXT = re.compile(r"(?<![\d/.-])(\d\d?)[/.-](\d\d?)[/.-]\d\d(?:\d\d)?(?![\d/.-])")
_NAMES_A_DATE = re.compile(r'\bTEXT\(.*"[^"\[]*(?:mmm|ddd)', re.I)
_MOST_PASSES = 5


@dataclass
class Outcome:
    updated: int = 0
    errors: dict[Cell, str] = field(default_factory=dict)
    """Those that the calculation brought."""
    unsure: dict[Cell, str] = field(default_factory=dict)
    """The formulas that are left with no value, and why."""
    spilt: list[tuple[str, Area]] = field(default_factory=list)
    regional: dict[Cell, str] = field(default_factory=dict)
    """Those whose value depends on the regional settings of whoever opens the file."""
    changed: set[Cell] = field(default_factory=set)


class Recalculation:
    """Made before an edit. Cells are known by their elements, which stay the same when rows move."""

    def __init__(self, book: Book, data: bytes) -> None:
        self.book, self.data = book, data
        self.was = {c: (name, at) for name, s in book.sheets.items() for at, c in s.formulas().items()}
        saved = {book.package.value(cell) for cell in self.was}
        # XlsxWriter saves 0 for every formula, and asks to be calculated on opening.
        self.never_calculated = saved == {0} and book.root.find("{*}calcPr[@fullCalcOnLoad='1']") is not None

    def update(self, entered: Collection[Cell] = (), moved: Iterable[str] = ()) -> Outcome:
        """`moved` names the sheets whose rows or columns have moved, or been hidden."""
        book, outcome, graph = self.book, Outcome(), Dependencies(self.book)
        fresh = {c for c in graph.formulas if c in entered or self.never_calculated or self._saved(c) is None}
        live = graph.reached({*entered, *fresh}, moved) if graph.formulas else set()
        if not live:
            return outcome
        try:
            graph, live, found = self._calculate(graph, live, fresh, outcome)
            gaps = found.gaps | self._not_reproduced(graph, live - fresh, found)
        except _EngineFailed as failure:
            found, gaps = Values(), dict.fromkeys(live, str(failure))
        following = graph.reached(gaps) & live
        outcome.unsure = dict.fromkeys(following, "it follows from such a cell") | gaps
        for cell in live:
            self._save(graph, cell, found, outcome, is_fresh=cell in fresh)
        if outcome.unsure or outcome.regional or found.circular:
            book.calculate_on_opening()
        return outcome

    def _element(self, cell: Cell) -> Any:
        return self.book.sheets[cell[0]].cell(cell[1])

    def _saved(self, cell: Cell) -> Value:
        return self.book.sheets[cell[0]].value(cell[1])

    def _calculate(
        self, graph: Dependencies, live: set[Cell], fresh: set[Cell], outcome: Outcome
    ) -> tuple[Dependencies, set[Cell], Values]:
        """Again for as long as spills change their size, since other formulas may read them."""
        for _ in range(_MOST_PASSES):
            data = self.book.package.saved(1)
            found = self._by_region(graph, data, live, fresh, outcome)
            resized = [
                (cell, area)
                for cell, size in sorted(found.sizes.items())
                if cell not in found.gaps
                and (area := spills.resize(self.book.sheets[cell[0]], cell[1], *size))
            ]
            if not resized:
                return graph, live, found
            outcome.spilt += [(cell[0], area) for cell, area in resized]
            graph = Dependencies(self.book)
            live |= graph.reached(cell for cell, _ in resized)
        found.gaps |= {cell: "its size does not settle" for cell, _ in resized}
        return graph, live, found

    def _by_region(
        self, graph: Dependencies, data: bytes, live: set[Cell], fresh: set[Cell], outcome: Outcome
    ) -> Values:
        """Excel reads 03/04/2026 in a text, and names a month, by the settings of the machine that it runs on."""
        found = _evaluated(data, live)
        for cell in fresh:
            if _NAMES_A_DATE.search(graph.formulas[cell]):
                outcome.regional[cell] = "months and days are named in English here"
        dates = self._dates_as_text(graph, fresh)
        if not dates:
            return found
        other = _evaluated(data, live, "en-GB")
        day_first = any(a > 12 for a, _ in dates) and not any(b > 12 for _, b in dates)
        for cell in fresh:
            if not same(found.values[cell], other.values[cell]) and not VOLATILE.search(graph.formulas[cell]):
                order = "day" if day_first else "month"
                outcome.regional[cell] = f"dates in text are read with the {order} first here"
        return other if day_first else found

    def _dates_as_text(self, graph: Dependencies, cells: set[Cell]) -> list[tuple[int, int]]:
        """The first two numbers of each that those formulas hold or read."""
        texts = [graph.formulas[cell] for cell in cells]
        dated = {
            (name, place): value
            for name, sheet in self.book.sheets.items()
            for place in (sheet.cells if cells else ())
            if isinstance(value := sheet.value(place), str) and _DATE_AS_TEXT.search(value)
        }
        if dated and cells & graph.reached(dated):
            texts += dated.values()
        return [(int(a), int(b)) for text in texts for a, b in _DATE_AS_TEXT.findall(text)]

    def _not_reproduced(self, graph: Dependencies, old: set[Cell], found: Values) -> dict[Cell, str]:
        changing = {
            self.was[element]: cell
            for cell in old - found.gaps.keys()
            if (element := self._element(cell)) in self.was
            and not same(found.values.get(cell), self._saved(cell))
            and not VOLATILE.search(graph.formulas[cell])
        }
        before = _evaluated(self.data, set(changing)).values if changing else {}
        return {
            cell: "LibreOffice does not get the value that was saved for it"
            for was, cell in changing.items()
            if not same(before[was], self._saved(cell))
        }

    def _save(
        self, graph: Dependencies, cell: Cell, found: Values, outcome: Outcome, *, is_fresh: bool
    ) -> None:
        for each in graph.filled_by(cell):
            value, saved = found.values.get(each), self._saved(each)
            if cell in outcome.unsure or cell in found.circular:
                drop_value(self._element(each))
                outcome.errors |= {cell: "is circular"} if cell in found.circular else {}
                continue
            if is_new := self.never_calculated or saved is None or not same(value, saved):
                drop_value(element := self._element(each))
                # A file has no code for the error of an empty array.
                shown = "#VALUE!" if value == Error("#CALC!") else 0.0 if value is None else value
                save_value(element, shown, is_error=isinstance(value, Error))
                outcome.updated += each == cell
                outcome.changed.add(each)
            if isinstance(value, Error) and (is_new or is_fresh):
                outcome.errors[each] = f"gives {value}"


class _EngineFailed(Exception):
    pass


def _evaluated(data: bytes, live: set[Cell], region: str = "en-US") -> Values:
    try:
        return evaluate(data, live, region)
    except Refusal as refusal:
        raise _EngineFailed(str(refusal).rstrip(".")) from None


def same(one: object, other: object) -> bool:
    if isinstance(one, int | float) and isinstance(other, int | float):
        return math.isclose(one, other, rel_tol=1e-11, abs_tol=1e-9)
    return bool(one == other)


def grouped(cells: dict[Cell, str]) -> list[tuple[str, str]]:
    """The cells of which each thing is said, as ranges."""
    groups: dict[tuple[str, str], list[tuple[int, int]]] = {}
    for (sheet, place), said in sorted(cells.items()):
        groups.setdefault((sheet, said), []).append(place)
    return [(f"{sheet}!{some(areas_of(places))}", said) for (sheet, said), places in groups.items()]


def named(cell: Cell) -> str:
    return f"{cell[0]}!{address(cell[1])}"


def with_values(data: bytes) -> tuple[bytes, Outcome]:
    """A copy in which each formula that was saved without a value has one, if it can be calculated."""
    done = _with_values(data)
    if "office" in engines.wanted:
        _with_values.cache_clear()
    return done


@lru_cache(maxsize=2)
def _with_values(data: bytes) -> tuple[bytes, Outcome]:
    book = Book(data)
    for sheet in book.sheets.values():
        if sheet.formulas():
            sheet.spell_out_addresses()
    outcome = Recalculation(book, data).update()
    return book.package.saved(1) if outcome.changed or outcome.unsure else data, outcome
