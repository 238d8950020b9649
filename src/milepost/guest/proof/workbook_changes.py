"""A workbook beside the one that it came from: what was changed, what looks wrong, and an auditor's version."""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from ..answers import Answer, Refusal, answering
from ..workbooks import functions, view
from ..workbooks.book import Book
from ..workbooks.dependencies import Cell, Dependencies
from ..workbooks.evaluation import Error, evaluate
from ..workbooks.recalculation import VOLATILE, named, same, with_values
from ..workbooks.references import areas_of, some
from ..workbooks.styles import Styles

_MACRO_START = re.compile(r"^\s*(?:(?:Private|Public) )?(?:Sub|Function) \w+\(.*\)", re.M)
_MACRO_END = re.compile(r"^\s*End (?:Sub|Function)\s*$", re.M)
_NUMERAL = re.compile(r"-?(?:0|[1-9]\d{0,13})(?:\.\d+)?")
_MOST_SHOWN, _MOST_LABELS, _SENTENCE, _MOST_EXAMPLES = 3000, 40, 8, 10


class Version:
    def __init__(self, data: bytes) -> None:
        self.data, outcome = with_values(data)
        self.book, self.unsure, self.calculated = Book(self.data), outcome.unsure, outcome.changed
        self.circular = {cell for cell, what in outcome.errors.items() if what == "is circular"}
        self.styles, self.graph = Styles(self.book), Dependencies(self.book)
        self.formulas = self.graph.formulas
        self.values: dict[Cell, Any] = {
            (name, place): Error(value) if cell.get("t") == "e" else value
            for name, sheet in self.book.sheets.items()
            for place, cell in sheet.cells.items()
            if (value := sheet.value(place)) not in (None, "")
        }

    @cached_property
    def texts(self) -> set[str]:
        return {value.strip().casefold() for value in self.values.values() if isinstance(value, str)}

    def shown(self, cell: Cell) -> str:
        is_there = cell in self.values
        return view.shown(self.book.sheets[cell[0]], self.styles, cell[1])[:80] if is_there else "(empty)"


class Change:
    def __init__(self, old: Version, new: Version) -> None:
        self.old, self.new = old, new
        self.cells = {
            cell
            for cell in {*old.values, *old.formulas, *new.values, *new.formulas}
            if cell[0] in new.book.sheets and not self._is_kept(cell)
        }
        self.formulas = self.cells & new.formulas.keys()
        spilt = {each for cell in self.formulas for each in new.graph.filled_by(cell)}
        self.typed = {cell: new.values[cell] for cell in sorted(self.cells - spilt) if cell in new.values}

    def _is_kept(self, cell: Cell) -> bool:
        old, new = self.old, self.new
        if cell in old.formulas or cell in new.formulas:
            return old.formulas.get(cell) == new.formulas.get(cell)
        return same(old.values.get(cell), new.values.get(cell))

    @cached_property
    def labels(self) -> dict[Cell, str]:
        """New words that head a column or name a figure. Each author words them differently."""
        values, old = self.new.values, self.old

        def is_worked_out(cell: Cell) -> bool:
            return cell in self.formulas or (cell in self.cells and isinstance(values.get(cell), float))

        def is_a_label(sheet: str, row: int, column: int) -> bool:
            below, left = (sheet, (row + 1, column)), (sheet, (row, column - 1))
            heads = (sheet, (row - 1, column)) not in values and below in self.cells
            in_the_header = left in old.values and (sheet, (row - 1, column - 1)) not in old.values
            return (heads and (is_worked_out(below) or in_the_header)) or is_worked_out(
                (sheet, (row, column + 1))
            )

        found = {
            cell: value
            for cell, value in self.typed.items()
            if isinstance(value, str) and cell not in old.values and value.strip().casefold() not in old.texts
            if is_a_label(cell[0], *cell[1])
        }
        return dict(list(found.items())[:_MOST_LABELS])

    def faults(self) -> Iterator[tuple[str, Iterable[Cell], str]]:
        """Each kind, with its cells and a detail."""
        old, new = self.old, self.new
        if errors := self._new_errors():
            yield (
                "errors",
                errors,
                some(dict.fromkeys(str(new.values.get(cell, "#REF!")) for cell in errors), 3),
            )
        # Formulas that only moved are not new.
        had = Counter(sheet for sheet, _ in old.formulas)
        for name, sheet in new.book.sheets.items():
            own = [cell for cell in self.formulas if cell[0] == name and cell not in new.unsure]
            filled = [each for cell in own for each in new.graph.filled_by(cell)]
            was_moved = len(sheet.formulas()) <= had[name] and any(cell[0] == name for cell in self.typed)
            if (
                own
                and not was_moved
                and all(new.values.get(cell, 0) is not False and not new.values.get(cell) for cell in filled)
            ):
                yield "blank", own, ""
        texts = {cell: value for cell, value in self.typed.items() if type(value) is str}
        texts = {cell: text for cell, text in texts.items() if text.strip().casefold() not in old.texts}
        written = "\n".join(texts.values())
        if _MACRO_START.search(written) and _MACRO_END.search(written):
            columns = {(cell[0], cell[1][1]) for cell, text in texts.items() if _MACRO_END.search(text)}
            pasted = {cell for cell in texts if (cell[0], cell[1][1]) in columns}
            if pasted & old.values.keys() or (texts.keys() == self.typed.keys() and not self.formulas):
                yield "macro", pasted & old.values.keys() or pasted, ""
        elif self._only_explains(texts):
            yield "prose", texts, ""
        if cells := [
            cell for cell, text in texts.items() if _NUMERAL.fullmatch(text) and self._among_numbers(cell)
        ]:
            yield "text_numbers", cells, ""
        if cells := self._against_examples() or self._against_typed_examples():
            yield "examples", cells, f"{old.shown(cells[0])} → {new.shown(cells[0])}"
        bare = {cell: names for cell in sorted(self.formulas) if (names := self._without_prefix(cell))}
        if bare:
            yield "prefix", bare, some(sorted(set().union(*bare.values())))
        if cells := self._stale():
            yield "stale", cells, ""
        if cells := [cell for cell in new.unsure if cell in self.formulas or cell not in old.unsure]:
            yield "uncalculated", cells, ""

    def _only_explains(self, texts: dict[Cell, str]) -> bool:
        """All that it adds is new text, with sentences that are not made of the workbook's own words."""
        if self.formulas or not texts or len(texts) < 0.9 * len(self.typed):
            return False
        known = {word for text in self.old.texts for word in text.split()}
        foreign = (sum(word not in known for word in text.casefold().split()) for text in texts.values())
        return max(foreign) >= _SENTENCE

    @property
    def flattens(self) -> bool:
        """Formulas became their values in a column where no value changed, so no edit took their place."""
        old, new = self.old, self.new
        edited = {(c[0], c[1][1]) for c in self.cells if not same(old.values.get(c), new.values.get(c))}
        return any((cell[0], cell[1][1]) not in edited for cell in old.formulas.keys() - new.formulas.keys())

    def _new_errors(self) -> list[Cell]:
        """On a sheet with no more errors than it had, they have only moved."""
        had, has = (
            Counter((cell[0], value) for cell, value in each.values.items() if isinstance(value, Error))
            for each in (self.old, self.new)
        )
        more = has - had
        errors = [
            c for c, value in self.new.values.items() if isinstance(value, Error) and (c[0], value) in more
        ]
        errors = [cell for cell in errors if self.old.values.get(cell) != self.new.values[cell]]
        return sorted({*errors, *(self.new.circular - self.old.circular)})

    def _among_numbers(self, cell: Cell) -> bool:
        """It took a number's place, or stands in a column of numbers."""
        return isinstance(self.old.values.get(cell), float) or (cell[0], cell[1][1]) in self._numeric_columns

    @cached_property
    def _numeric_columns(self) -> set[tuple[str, int]]:
        counts = Counter[tuple[str, int]]()
        for (sheet, (_, column)), value in self.old.values.items():
            counts[sheet, column] += (
                1 if isinstance(value, float) else -3 * bool(_NUMERAL.fullmatch(str(value)))
            )
        return set(+counts)

    def _against_examples(self) -> list[Cell]:
        """Typed values that a new formula has replaced, and does not give."""
        old, new = self.old, self.new
        kept = {cell[0] for cell in self.formulas} - {cell[0] for cell in self.typed if cell in old.values}
        return [
            cell
            for cell in sorted(self.formulas - old.formulas.keys() - new.unsure.keys())
            if cell[0] in kept and cell in old.values and not _agree(old.values[cell], new.values.get(cell))
            if isinstance(old.values[cell], float)
            or (
                type(new.values.get(cell, "")) is str
                and any(_agree(old.values[cell], new.values.get(other)) for other in self._beside(cell))
            )
        ]

    def _against_typed_examples(self) -> list[Cell]:
        """A column's first values, typed over with others, where the rest of it was empty and is now filled in."""
        old, columns = self.old.values, dict[tuple[str, int], list[Cell]]()
        if any(cell not in self.new.values and cell not in self.formulas for cell in self.cells):
            return []  # Cells were emptied, so rows may have moved.
        for cell in self.typed:
            columns.setdefault((cell[0], cell[1][1]), []).append(cell)
        found: list[Cell] = []
        for cells in columns.values():
            replaced = [cell for cell in cells if cell in old and not _agree(old[cell], self.typed[cell])]
            if (
                not 0 < len(replaced) <= min(len(cells) / 2, _MOST_EXAMPLES)
                or replaced != cells[: len(replaced)]
            ):
                continue
            found += [cell for cell in replaced if type(old[cell]) is type(self.typed[cell])]
        return found

    def _beside(self, cell: Cell) -> Iterator[Cell]:
        """Other new formulas of its column. A text that none of them gives was a remark, and no example."""
        near = ((cell[0], (row, cell[1][1])) for row in range(cell[1][0] - 50, cell[1][0] + 50))
        return (other for other in near if other in self.formulas)

    def _without_prefix(self, cell: Cell) -> set[str]:
        return {name.upper() for name in self.new.graph.uses(self.new.formulas[cell])} & functions.NEW

    def _stale(self) -> list[Cell]:
        """Saved values that the change should have altered, or that a new formula does not give."""
        old, new = self.old, self.new
        saved = new.graph.reached(self.cells) - new.calculated - new.unsure.keys()
        saved = {cell for cell in saved if not VOLATILE.search(new.formulas[cell])}
        if not saved:
            return []
        found = evaluate(new.data, saved)
        off = {
            c for c in saved - new.graph.reached(found.gaps) if not _agree(new.values.get(c), found.values[c])
        }
        before = evaluate(old.data, off - self.formulas).values if off - self.formulas else {}
        off -= {cell for cell in off - self.formulas if not _agree(old.values.get(cell), before[cell])}
        # Those that read a date from text may have been calculated with the day first.
        other = evaluate(new.data, off, "en-GB").values if off else {}
        return sorted(cell for cell in off if not _agree(new.values.get(cell), other[cell]))

    def account(self) -> str:
        """For the reader."""
        said = [
            f"The sheet {name} is gone." for name in self.old.book.sheets if name not in self.new.book.sheets
        ]
        # What is cut for length must not be a changed value.
        looks: list[str] = []
        for name, sheet in self.new.book.sheets.items():
            was = self.old.book.sheets.get(name)
            before = set(view.notes(was, self.old.styles)) if was else set()
            notes = [each[:600] for each in view.notes(sheet, self.new.styles) if each not in before]
            if (places := sorted(place for each, place in self.cells if each == name)) or notes:
                rows = sorted({row for row, _ in places})
                wanted = {*rows[:25], *rows[-3:]}
                said += [f"[Sheet {name}] Changed: {some(areas_of(places), 8) or 'no value'}."]
                said += [
                    line[:300]
                    for line in view.grid(
                        sheet, self.new.styles, (p for p in places if p[0] in wanted), "(cleared)"
                    )
                ]
                said += ["(Other changed rows are not shown.)"] * (len(rows) > len(wanted))
                looks += [f"{name}: {each}" for each in notes]
        return "\n".join(["\n".join(said)[:_MOST_SHOWN], *looks])[: _MOST_SHOWN + _MOST_SHOWN // 2]

    def places(self) -> list[str]:
        """Where an auditor must write. Rectangles round the changes do not give away which cells have a value."""
        spans: dict[tuple[str, int], list[int]] = {}
        for sheet, (row, column) in self.cells - self.labels.keys():
            spans.setdefault((sheet, column), []).append(row)
        filled = ((s, (row, c)) for (s, c), rows in spans.items() for row in range(min(rows), max(rows) + 1))
        return (
            _ranges(filled, 12)
            if sum(max(r) - min(r) for r in spans.values()) < 10**6
            else _ranges(self.cells)
        )


def _ranges(cells: Iterable[Cell], most: int = 4) -> list[str]:
    by_sheet: dict[str, list[tuple[int, int]]] = {}
    for sheet, place in cells:
        by_sheet.setdefault(sheet, []).append(place)
    return [f"{sheet}!{some(areas_of(places), most)}" for sheet, places in by_sheet.items()]


def _agree(one: Any, other: Any) -> bool:
    """A number may be rounded to two places or more, or be written as text. Spaces round a text do not count."""
    one, other = (
        "" if each is None else each.strip() if isinstance(each, str) else each for each in (one, other)
    )
    one, other = (float(e) if isinstance(e, str) and _NUMERAL.fullmatch(e) else e for e in (one, other))
    if isinstance(one, float) and isinstance(other, float):
        rounded = any(
            round(a, places) == b for a, b in ((one, other), (other, one)) for places in range(2, 8)
        )
        return same(one, other) or (rounded and bool(one) == bool(other))
    return bool(one == other)


def _opened(path: str) -> Version | None:
    try:
        return Version(data) if (data := view.in_full(Path(path))) else None
    except (Refusal, ValueError, LookupError):
        return None


def _created(version: Version) -> str:
    """Most programs carry it over from the file that they opened."""
    package = version.book.package
    parts = package.related("", "core-properties").values()
    return next((each.text or "" for part in parts for each in package.each(part, "created")), "")


def _likeness(old: Version, new: Version) -> float:
    """The share of its sheets and its values that live on."""
    if (born := _created(old)) and born == _created(new):
        return 1
    sheets = old.book.sheets.keys() & new.book.sheets.keys()
    had, has = set(old.values.values()), set(new.values.values())
    in_place = sum(new.values.get(cell) == value for cell, value in old.values.items()) / (
        len(old.values) or 1
    )
    same_styles = old.book.package.parts.keys() == new.book.package.parts.keys() or len(sheets) > 1
    lives_on = len(had & has) / (len(had) or 1)
    return max(
        in_place,
        lives_on * bool(sheets),
        0.5 * (same_styles and bool(sheets) and len(has & had) > len(has) / 2),
    )


@answering
def examine(path: str, origins: dict[str, str], in_place: bool) -> Answer:
    """`origins` are the workbooks that it may have come from, by name. The answer is empty if it came from none."""
    if not (new := _opened(path)):
        return {}
    olds = {name: old for name, each in origins.items() if (old := _opened(each))}
    likeness = {name: 1 if in_place else _likeness(old, new) for name, old in olds.items()}
    origin = max(likeness, key=likeness.__getitem__, default="")
    if likeness.get(origin, 0) < 0.3:
        errors = [cell for cell, value in new.values.items() if isinstance(value, Error)]
        detail = some(dict.fromkeys(new.values[cell] for cell in errors), 3)
        found = [("errors", errors, detail), ("uncalculated", list(new.unsure), "")]
        return {
            "faults": [[kind, "; ".join(_ranges(cells)), detail] for kind, cells, detail in found if cells]
        }
    change = Change(olds[origin], new)
    faults = [[kind, "; ".join(_ranges(cells)), detail] for kind, cells, detail in change.faults()]
    return {
        "origin": origin,
        "faults": faults,
        "account": change.account(),
        "flattens": change.flattens,
        "count": len(change.cells),
        "places": change.places(),
        "labels": {named(cell): text[:80] for cell, text in change.labels.items()},
        "digest": hashlib.sha256(
            repr((sorted(new.values.items()), sorted(change.cells))).encode()
        ).hexdigest(),
    }


@answering
def compare(path: str, origin: str, theirs: list[str]) -> Answer:
    """With the first of `theirs` that is there. Only values count, so a formula agrees with its typed result."""
    other = next(filter(None, (_opened(each) for each in theirs if Path(each).is_file())), None)
    old, new = _opened(origin), _opened(path)
    if not (other and old and new):
        return {}
    ours, second = Change(old, new), Change(old, other)
    touched = {(sheet, column) for sheet, (_, column) in second.cells}
    extents = {name: sheet.used for name, sheet in new.book.sheets.items()}
    differing, uncompared, agreeing = [], [], 0
    for cell in sorted((ours.cells | second.cells) - ours.labels.keys()):
        sheet, (_, column) = cell
        if cell in new.unsure or cell in other.unsure:
            uncompared.append(cell)
        elif _agree(new.values.get(cell), other.values.get(cell)):
            agreeing += 1
        elif (
            cell not in ours.cells
            and cell not in old.values
            and (cell in second.labels or sheet not in extents or column > extents[sheet].right)
        ):
            continue  # The auditor's own heading, or a step on its way.
        elif (sheet, column) in touched or cell in old.values:
            differing.append(cell)
        elif not isinstance(ours.typed.get(cell), str) or len(ours.typed[cell]) < 20:
            uncompared.append(cell)
    first = differing[0] if differing else None
    return {
        "differing": len(differing),
        "agreeing": agreeing,
        "cells": "; ".join(_ranges(differing)),
        "uncompared": _ranges(uncompared if agreeing or differing else ours.cells),
        "example": first and {"cell": named(first), "ours": new.shown(first), "theirs": other.shown(first)},
    }
