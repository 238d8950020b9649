"""Which formulas a change can reach. Where that cannot be told from a formula's text, it is taken to."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property

from .book import Book
from .references import LAST_COLUMN, LAST_ROW, TOKEN, Area, Place, area_of, bounds, sheet_of

Cell = tuple[str, Place]
Source = tuple[str, Area]
_WHOLE = Area(1, 1, LAST_ROW, LAST_COLUMN)
_MOST_ROUNDS = 30


class Dependencies:
    def __init__(self, book: Book) -> None:
        self.book = book
        self.formulas = {
            (name, place): sheet.formula(place) or "="
            for name, sheet in book.sheets.items()
            for place in sheet.formulas()
        }
        self.arrays = {(name, at): area for name, s in book.sheets.items() for at, area in s.arrays().items()}
        self._sheets = {name.casefold(): name for name in book.sheets}
        self._names: dict[str, list[str]] = {}
        for each in book.names:
            self._names.setdefault(each.get("name").casefold(), []).append(each.text or "")
        self._tables = {name: (s.name, area_of(t.get("ref"))) for name, (s, t) in book.tables.items()}

    def sources(self, formula: str, home: str, seen: frozenset[str] = frozenset()) -> Iterator[Source]:
        own: list[Source] = []
        reaches_further = False
        for token in TOKEN.finditer(formula):
            word, named = (token["word"] or "").casefold(), sheet_of(token, home).casefold()
            if token["area"] and named in self._sheets:
                # A name's relative references move with the cell that uses it.
                floats = bool(seen) and token["area"].count("$") < 2 * len(token["area"].split(":"))
                own.append((self._sheets[named], _WHOLE if floats else bounds(token["area"])))
                reaches_further |= ":" in (formula[token.end() :][:1], formula[token.start() - 1])
            elif (token["area"] and ":" in named) or word == "indirect(":
                own += [(name, _WHOLE) for name in self.book.sheets]
            elif (table := word.partition("[")[0]) in self._tables:
                own.append(self._tables[table])
            elif (name := word.removesuffix("(")) in self._names and name not in seen:
                for meaning in self._names[name]:
                    own += self.sources(meaning, home, seen | {name})
            # These read cells beyond the ranges that they name. A spill is reached through its first cell.
            reaches_further |= word in ("offset(", "getpivotdata(")
            reaches_further |= word in ("sumif(", "averageif(") and _sizes_differ(formula)
        return ((sheet, _WHOLE if reaches_further else area) for sheet, area in own)

    def uses(self, formula: str, seen: frozenset[str] = frozenset()) -> set[str]:
        """The functions that it calls, also through names, as the file spells them."""
        found: set[str] = set()
        for token in TOKEN.finditer(formula):
            word = token["word"] or ""
            if (name := word.casefold().removesuffix("(")) in self._names and name not in seen:
                found.update(*(self.uses(meaning, seen | {name}) for meaning in self._names[name]))
            elif word.endswith("(") and not word.startswith("_xlpm."):
                found.add(word[:-1])
        return found

    def filled_by(self, cell: Cell) -> Iterator[Cell]:
        area = self.arrays.get(cell)
        return ((cell[0], place) for place in (area.places() if area else [cell[1]]))

    @cached_property
    def _readers(self) -> dict[Source, list[Cell]]:
        readers: dict[Source, list[Cell]] = {}
        for cell, formula in self.formulas.items():
            # A data table has no text, and may read anything on its sheet.
            for source in set(self.sources(formula, cell[0])) if formula != "=" else [(cell[0], _WHOLE)]:
                readers.setdefault(source, []).append(cell)
        return readers

    def reached(self, changed: Iterable[Cell], whole_sheets: Iterable[str] = ()) -> set[Cell]:
        """The formulas among those cells, and all that follow from them."""
        queue, whole = list(changed), set(whole_sheets)
        if not queue and not whole:
            return set()
        queue += [cell for (sheet, _), cells in self._readers.items() if sheet in whole for cell in cells]
        queue += [cell for cell in self.formulas if cell[0] in whole]
        ranges, seen, rounds = {source for source in self._readers if source[1].size > 1}, set(), 0
        while queue:
            rows: dict[str, dict[int, list[int]]] = {}
            while queue:
                if (cell := queue.pop()) not in seen:
                    seen.add(cell)
                    sheet, place = cell
                    rows.setdefault(sheet, {}).setdefault(place[1], []).append(place[0])
                    queue += [*self._readers.get((sheet, Area(*place, *place)), ()), *self.filled_by(cell)]
            for each in (each for columns in rows.values() for each in columns.values()):
                each.sort()
            # A long chain through ranges would cost a round for each link.
            rounds += 1
            met = {s for s in ranges if s[0] in rows and (rounds > _MOST_ROUNDS or _holds(s[1], rows[s[0]]))}
            ranges -= met
            queue = [cell for source in met for cell in self._readers[source]]
        return seen & self.formulas.keys()


def _holds(area: Area, rows_by_column: dict[int, list[int]]) -> bool:
    return any(
        (at := bisect_left(rows, area.top)) < len(rows) and rows[at] <= area.bottom
        for column, rows in rows_by_column.items()
        if area.left <= column <= area.right
    )


def _sizes_differ(formula: str) -> bool:
    """SUMIF stretches its last range to the size of its first."""
    sizes = {bounds(token["area"]).size for token in TOKEN.finditer(formula) if token["area"]}
    return len(sizes - {1}) > 1 or formula.count(":") < 2
