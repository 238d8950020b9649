"""Knows a table's rows again by their values, when columns were dropped, moved, looked up or written anew."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator

from milepost.reports.leaving.words import stands_out

_RARE = 3
"""How many rows may share a key, as an order, its payment and its refund do. More make it a group's name."""
_WORDS_IN_A_CELL = 5


class Records:
    def __init__(self) -> None:
        self._rows: defaultdict[int, list[array[int]]] = defaultdict(list)
        """By key, the words of each row that has it."""

    def add(self, line: str, words: list[str]) -> None:
        if not _is_of_a_table(line, words):
            return
        row = array("q", sorted(set(map(hash, words))))
        for key in _keys(words):
            if len(rows := self._rows[key]) <= _RARE and row not in rows:
                rows.append(row)

    def count_in(self, rows: Iterable[tuple[str, ...]]) -> int:
        """How many of the inputs' rows these give away."""
        return len({id(source) for row in rows if (source := next(self._sources(row), None))})

    def _sources(self, row: tuple[str, ...]) -> Iterator[array[int]]:
        """A key alone may be a group's largest value, so more of its row must have come along."""
        keys = {key for key in _keys(row) if 0 < len(self._rows.get(key, ())) <= _RARE}
        words = set(map(hash, row))
        for source in (source for key in keys for source in self._rows[key]):
            shared = words.intersection(source)
            is_much = 2 * len(shared) > len(words) or (len(shared) > 2 and 2 * len(shared) >= len(source))
            if len(shared & keys) > 1 or (len(shared) > 1 and is_much):
                yield source


def _keys(words: Iterable[str]) -> set[int]:
    """Ids, amounts and addresses. A name is none, since a summary takes its groups' names from a list."""
    return {hash(word) for word in words if not word.isalpha() and stands_out(word)}


def _is_of_a_table(line: str, words: list[str]) -> bool:
    """A sentence shares a figure and half its words with any fair summary of it."""
    cells = 1 + sum(map(line.count, ",;|"))
    return "\t" in line or (cells > 1 and len(words) <= _WORDS_IN_A_CELL * cells)
