"""Knows an input's content again: in another format, order or letter case, with columns added, or in part.

Content is compared as pairs of neighbouring words, so a result that only names some of the values is no copy.
"""

from __future__ import annotations

from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain

from milepost.reports.leaving.records import Records
from milepost.reports.leaving.words import WORD, Span, covered, plain, stands_out, words_of, years_in

MOST_READ = 2 << 20
"""Characters of one text. A longer one is sampled, and the rest of its lines are known only as they stand."""
_SLICES, _BLOCK, _MOST_ASKED, _SHORTEST_LINE = 32, 4 << 20, 2000, 12
_MANY_ROWS, _QUOTATION = 20, 5
_REACH = 3
"""How many words apart the two of a pair may have moved, as the keys of JSON move them."""


class Likeness:
    def __init__(self) -> None:
        self._pairs: dict[int, int] = {}
        """The number of the first text that has each."""
        self._sizes: list[int] = []
        self._words: set[int] = set()
        self._headers: set[int] = set()
        """Of the tables that were read only in part."""
        self._lines: list[array[int]] = []
        """Of the texts that were read only in part, in sorted blocks."""
        self._records = Records()
        self.is_blind = False
        """An input may be a table that cannot be read here, so any long table may be its copy."""

    def add(self, text: str, room: int) -> None:
        rows = []
        for line in _sample(text, room).splitlines():
            if words := words_of(line):
                rows.append(words)
                self._records.add(line, words)
        if len(text) > room and rows and len(rows[0]) > 1:
            self._headers.add(hash(tuple(rows[0])))
        if len(text) > room:
            self._add_lines(text)
        self._words.update(map(hash, chain.from_iterable(rows)))
        before = len(self._pairs)
        for row in rows:
            for pair in _pairs(row):
                self._pairs.setdefault(pair, len(self._sizes))
        self._sizes.append(len(self._pairs) - before)

    def holds_a_copy(self, text: str) -> bool:
        """Whether most of the text is rows of inputs, or many of its rows are, or it has most of an input."""
        if not (rows := _rows(text)):
            return False
        if len(rows) > 1 and hash(tuple(rows[0])) in self._headers:
            return True
        if self._has_lines_of(text) or (self.is_blind and _is_a_long_table(text)):
            return True
        # A result may well have its input's header. One value alone, such as the largest, is a result too.
        body = {tuple(row) for row in rows[1:] or rows}
        taken = [row for row in body if self._is_taken(row, alone=len(body) < 3)]
        # Prose in the same language shares most of its pairs by chance.
        whole = (row for row in taken if all(pair in self._pairs for pair in _pairs(row)))
        if sum(any(map(stands_out, row)) or len(row) >= _QUOTATION for row in whole) >= _MANY_ROWS:
            return True
        if 3 * len(taken) >= 2 * len(body) or self._records.count_in(body) >= _MANY_ROWS:
            return True
        stream = list(chain.from_iterable(rows))
        near = {pair for gap in range(1, _REACH + 1) for pair in _pairs(stream, gap) if pair in self._pairs}
        shares = Counter(map(self._pairs.__getitem__, near))
        return any(count >= 2 and 3 * count >= 2 * self._sizes[number] for number, count in shares.items())

    def masked(self, text: str, public: set[str], is_in_sight: Callable[[str], bool], mask: str) -> str:
        """Without the inputs' telling words and passages, save for words that are `public` anyway.

        A word that is in sight in a file may stay too, but no passage: a file has words enough to spell out a row.
        """
        return covered(text, self._quotations(text, public, is_in_sight), mask)

    def _add_lines(self, text: str) -> None:
        start = 0
        while start < len(text):
            end = text.find("\n", start + _BLOCK) + 1 or len(text)
            hashes = map(hash, text[start:end].splitlines())
            is_short = bool(self._lines) and len(self._lines[-1]) < _MOST_ASKED * 10
            self._lines.append(array("q", sorted(chain(self._lines.pop() if is_short else (), hashes))))
            start = end

    def _has_lines_of(self, text: str) -> bool:
        def is_known(key: int) -> bool:
            return any(key in block[(at := bisect_left(block, key)) : at + 1] for block in self._lines)

        if not self._lines:
            return False
        lines = _sample(text, MOST_READ).splitlines()
        asked = {line for line in lines[:: len(lines) // _MOST_ASKED + 1] if line.strip()}
        known = [line for line in asked if len(line) >= _SHORTEST_LINE and is_known(hash(line))]
        telling = sum(any(map(stands_out, words_of(line))) for line in known)
        return telling >= _MANY_ROWS or (bool(known) and 3 * len(known) >= 2 * len(asked))

    def _quotations(self, text: str, public: set[str], is_in_sight: Callable[[str], bool]) -> Iterator[Span]:
        found, years = list(WORD.finditer(text)), years_in(text)
        words, length = [plain(match[0]) for match in found], 0
        for at, (match, word) in enumerate(zip(found, words, strict=True)):
            is_telling = hash(word) in self._words and stands_out(match[0]) and match.span() not in years
            if is_telling and word not in public and not is_in_sight(word):
                yield match.span()
            length = length + 1 if at and _pair(words[at - 1], word) in self._pairs else 1
            if length >= _QUOTATION and not public.issuperset(words[at - _QUOTATION + 1 : at + 1]):
                yield found[at - _QUOTATION + 1].start(), match.end()

    def _is_taken(self, row: tuple[str, ...], alone: bool) -> bool:
        if len(row) == 1:
            return hash(row[0]) in self._words and (not alone or len(row[0]) >= 12)
        return 3 * sum(pair in self._pairs for pair in _pairs(row)) >= 2 * (len(row) - 1)


def vocabulary(text: str) -> frozenset[str]:
    """Of its start, if it is long. Slices would cut words into others that it does not have."""
    return frozenset(words_of(text if len(text) <= MOST_READ else text[:MOST_READ].rpartition("\n")[0]))


def _rows(text: str) -> list[list[str]]:
    return list(filter(None, map(words_of, _sample(text, MOST_READ).splitlines())))


def _sample(text: str, room: int) -> str:
    """The start, and slices from all through the rest."""
    if len(text) <= room:
        return text
    starts = range(room // 2, len(text), len(text) // _SLICES + 1)
    return "\n".join([text[: room // 2], *(text[at : at + room // (2 * _SLICES)] for at in starts)])


def _is_a_long_table(text: str) -> bool:
    lines = text[:MOST_READ].splitlines()[:_MOST_ASKED]
    widths = Counter((mark, count) for line in lines for mark in ",;|\t" if (count := line.count(mark)))
    return any(rows >= max(_MANY_ROWS, len(lines) * 2 / 3) for rows in widths.values())


def _pairs(words: list[str] | tuple[str, ...], gap: int = 1) -> Iterator[int]:
    return map(_pair, words, words[gap:])


def _pair(one: str, other: str) -> int:
    return hash((one, other) if one < other else (other, one))
