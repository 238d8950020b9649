"""A table's cells by column, which is how they are examined."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain, islice, repeat, zip_longest
from typing import Any

_AT_ONCE = 500


class Grid:
    def __init__(self, rows: Iterable[Sequence[Any]], width: int, *, of_texts: bool = False) -> None:
        """Equal texts become one object as they are read, so that a long file stays in the processor's cache."""
        self.columns: list[list[Any]] = [[] for _ in range(width)]
        self.length, self.ragged, self._of_texts = 0, 0, of_texts
        pools, rows = [dict[str, str]() for _ in range(width)], iter(rows)
        while some := list(islice(rows, _AT_ONCE)):
            self.length += len(some)
            self.ragged += len(some) - list(map(len, some)).count(width)
            parts = chain(zip_longest(*some, fillvalue=""), repeat(("",) * len(some)))
            for column, pool, cells in zip(self.columns, pools, parts, strict=False):
                is_shared = of_texts and (len(pool) < 0.9 * len(column) or len(column) < 20 * _AT_ONCE)
                column += map(pool.setdefault, cells, cells) if is_shared else cells

    def rows(self, most: int) -> list[list[Any]]:
        """Evenly spaced."""
        step = self.length // most + 1
        return list(map(list, zip(*(column[::step] for column in self.columns), strict=True)))

    def repeats(self, places: Iterable[int]) -> int:
        """How many rows have the cells of another in these columns."""
        columns = [self.columns[at] for at in places]
        if self._of_texts:  # Unlike those of numbers, their hashes do not collide.
            return self.length - len(set(map(hash, zip(*columns, strict=True))))
        try:
            return self.length - len(set(zip(*columns, strict=True)))
        except TypeError:  # A cell holds a list.
            return self.length - len(set(map(repr, zip(*columns, strict=True))))
