"""A sheet's cells, taken a column at a time so that each distinct value is looked at once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from datetime import date
from typing import Any

from ..text.dates import DateCell
from ..text.total_words import is_label, may_hold_a_label
from .profile import Profile
from .sums import WIDEST, Sums, add_up
from .table import Row

_AT_ONCE = 20_000


def cell_text(cell: object) -> str:
    if isinstance(cell, date):
        return DateCell(str(cell).removesuffix(" 00:00:00"))
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def converted(columns: Iterable[Sequence[Any]], convert: Callable[[Any], Any]) -> list[list[Any]]:
    """The rows of those columns. `convert` must leave a text alone."""

    def each(column: Sequence[Any]) -> Iterable[Any]:
        kinds = set(map(type, column))
        if kinds == {str}:
            return column
        if bool in kinds:  # As a key, True is 1.
            return map(convert, column)
        return map({cell: convert(cell) for cell in set(column)}.__getitem__, column)

    return list(map(list, zip(*map(each, columns), strict=True)))


def texts(cells: Sequence[Sequence[Any]]) -> list[Row]:
    return converted(zip(*cells, strict=True), cell_text)


class SheetBlock:
    """The middle of a long sheet."""

    def __init__(self, cells: Sequence[Sequence[Any]]) -> None:
        self._columns = list(zip(*cells, strict=True))
        self._kinds = [set(map(type, column)) for column in self._columns]
        self._words = [
            {cell for cell in set(column) if type(cell) is str} if str in kinds else set()
            for column, kinds in zip(self._columns, self._kinds, strict=True)
        ]
        self.width = len(self._columns)

    def __len__(self) -> int:
        return len(self._columns[0])

    @property
    def is_regular(self) -> bool:
        """No row can be a title or a total without a label, and no empty column parts two tables."""
        full = [all(map(str.strip, words)) for words in self._words]
        used = (
            kinds != {str} or any(map(str.strip, words))
            for kinds, words in zip(self._kinds, self._words, strict=True)
        )
        return self.width > 1 and full[0] and sum(full) > 1 and all(used)

    def rows(self) -> list[Row]:
        return converted(self._columns, cell_text)

    def holds(self, row: Row) -> bool:
        pairs = zip(self._columns, self._kinds, self._words, row, strict=False)
        return all(
            cell in (words if kinds == {str} else map(cell_text, set(column)))
            for column, kinds, words, cell in pairs
        )

    def labels(self) -> set[str]:
        hinted = filter(may_hold_a_label, self._words)
        return {word for words in hinted for word in map(str.strip, words) if is_label(word)}

    def sums(self) -> Sums:
        def total(column: Sequence[Any], kinds: set[type]) -> complex:
            if kinds <= {float, int}:
                return complex(sum(column) * (1 + 1j))
            if not kinds & {str, float, int}:
                return 0j
            return add_up(column if kinds == {str} else list(map(cell_text, column)))

        return Sums(len(self), tuple(map(total, self._columns[:WIDEST], self._kinds)))

    def examine(self, profiles: list[Profile]) -> None:
        for profile, column, kinds in zip(profiles, self._columns, self._kinds, strict=True):
            for start in range(0, len(column), _AT_ONCE):
                part = column[start : start + _AT_ONCE]
                if len(kinds) > 1:
                    profile.add(map(cell_text, part))
                else:
                    counts = Counter(part)
                    profile.add(
                        counts
                        if str in kinds
                        else Counter(dict(zip(map(cell_text, counts), counts.values(), strict=True)))
                    )
