"""The readings as rows in the items' order, with a person's decisions and the last checks applied."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

from milepost.events import Json
from milepost.features.batch.cabinet import Cabinet, key_of
from milepost.features.batch.cells import Cell, Reading, Row
from milepost.features.batch.items import Item
from milepost.features.batch.job import Outcome, Task
from milepost.features.batch.passages import letters
from milepost.proof.wording import term


@dataclass(slots=True)
class TableRow:
    number: int
    item: Item
    line: int
    cells: Row
    doubts: list[str]
    """About the item as a whole."""
    reviewed: bool = False
    copies: str = ""
    """The earlier file that has the same text."""

    @property
    def subject(self) -> str:
        return _subject(self.item, self.copies)

    @property
    def kinds(self) -> list[str]:
        return list(
            dict.fromkeys([*self.doubts, *(cell.doubt for cell in self.cells.values() if cell.doubt)])
        )

    def why(self, language: str) -> str:
        about = {
            kind: [name for name, cell in self.cells.items() if cell.doubt == kind] for kind in self.kinds
        }
        reasons = (
            f"{', '.join(names)}: {reason(kind, language)}" if names else reason(kind, language)
            for kind, names in about.items()
        )
        return f"{reason('duplicate', language)}: {self.copies}" if self.copies else "; ".join(reasons)

    def place(self, cell: Cell) -> tuple[int, int, int] | None:
        """The page of its passage, from 1, and the bounds there."""
        if not cell.span:
            return None
        starts = [0, *accumulate(len(page) + 1 for page in self.item.pages)]
        page = bisect_right(starts, cell.span[0])
        return page, cell.span[0] - starts[page - 1], cell.span[1] - starts[page - 1]


def reason(kind: str, language: str) -> str:
    return term(f"cell_{kind}", language)


def decision_key(task: str, item: str) -> str:
    return f"decision {task}{item}"


def rows_of(task: Task, items: Sequence[Item], outcome: Outcome, cabinet: Cabinet) -> list[TableRow]:
    originals = _originals(items)
    keys = [decision_key(task.key, _subject(*pair)) for pair in zip(items, originals, strict=True)]
    decisions = cabinet.get(keys)
    rows: list[TableRow] = []
    for item, copies, key in zip(items, originals, keys, strict=True):
        # A copy's cells stay empty, so that no sum counts them twice.
        reading = _own_copy(None if copies else outcome.readings.get(item.digest), task)
        if item.problem or item.digest not in outcome.readings:
            reading.doubts.append(item.problem or "failed")
        elif copies:
            reading.doubts.append("duplicate")
        _mark_unsure(reading, item)
        decided = decisions.get(key, {})
        for line, row in enumerate(reading.lines):
            _decide(row, decided.get(str(line)))
        for decision in sorted(decided.values(), key=lambda each: each["time"]):
            _decide(reading.head, decision)
        # A correction may have a slip of its own. To accept a row as it stands is to accept its sums.
        if not decided or any(decision["changed"] for decision in decided.values()):
            for rule in outcome.rules:
                for cell in (c for holds, row in rule.outcomes(reading) if not holds for c in row.values()):
                    cell.doubt = cell.doubt or ("rule" if rule.declared else "pattern")
        for line, row in enumerate(reading.lines or [{each.name: Cell() for each in task.shape.of_lines}]):
            if not reading.lines:
                _decide(row, decided.get("0"))
            doubts = [] if decided else reading.doubts
            rows.append(
                TableRow(len(rows) + 1, item, line, reading.head | row, doubts, str(line) in decided, copies)
            )
    return rows


def _originals(items: Sequence[Item]) -> list[str]:
    """For each item, the earlier file that has the same text, or nothing."""
    first_with = {item.digest: item for item in reversed(items)}
    return [
        first.name
        if (first := first_with[item.digest]) is not item and item.document and not item.problem
        else ""
        for item in items
    ]


def _subject(item: Item, copies: str) -> str:
    """What a person decides of a copy does not hold for its original."""
    return f"{item.digest}{key_of(item.name)}" if copies else item.digest


def _own_copy(reading: Reading | None, task: Task) -> Reading:
    if reading is None:
        return Reading({each.name: Cell() for each in task.shape.head})
    head, *lines = ({name: replace(cell) for name, cell in row.items()} for row in reading.rows)
    return Reading(head, lines, list(reading.doubts))


def _mark_unsure(reading: Reading, item: Item) -> None:
    for _, cell in reading.cells() if item.unsure else ():
        if cell.span and not cell.doubt and cell.value is not None:
            value = letters(f"{cell.value:.15g}" if isinstance(cell.value, float) else str(cell.value))
            passage = item.text[slice(*cell.span)]
            if any(piece in passage and value in letters(piece) for piece in item.unsure):
                cell.doubt = "unsure"


def _decide(row: Row, decision: Json | None) -> None:
    values = decision["values"] if decision else {}
    for name in row.keys() & values.keys():
        row[name] = Cell(values[name], row[name].span)


def saved_rows(
    rows: Iterable[TableRow], language: str, *, numbered: bool
) -> list[tuple[list[Any], dict[int, str]]]:
    """Each row's cells, and by position why some are marked."""
    saved = []
    for row in rows:
        name = int(row.item.name) if numbered else row.item.name
        own, cells = [name, *row.item.carried], row.cells.values()
        marks = {at: reason(cell.doubt, language) for at, cell in enumerate(cells, len(own)) if cell.doubt}
        marks |= {0: reason(row.doubts[0], language)} if row.doubts else {}
        saved.append(([*own, *(cell.value for cell in cells), row.why(language) or None], marks))
    return saved
