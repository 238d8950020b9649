"""The words of a PDF's page with their places, and the tables that those places make."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from operator import attrgetter
from typing import Any

from .chart_text import table

_GAP = 0.7
"""Between two cells, in heights of a line. A space has about a fifth."""
_KERNING = 0.1
_TALLEST_CELL = 6
_MOST_ROWS = 80
_FIGURES = re.compile(r"[-+\u2212($€£¥]*\d[\d.,]*[%)]*")
_FIELDS = attrgetter("text", "left", "bottom", "right", "top")
_MARKER = re.compile(r"[^\w\s]|\(?\w{1,3}[.)]|\[\d+\]")


@dataclass(slots=True)
class Word:
    text: str
    left: float
    bottom: float
    right: float
    top: float

    @property
    def height(self) -> float:
        return max(self.top - self.bottom, 1)

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    def joined(self, *others: Word) -> Word:
        texts, lefts, bottoms, rights, tops = zip(*map(_FIELDS, (self, *others)), strict=True)
        return Word(" ".join(texts), min(lefts), min(bottoms), max(rights), max(tops))


Line = list[Word]


def lines_of(page: Any) -> list[Line]:
    """In the order in which they are drawn, which keeps the columns of an article apart."""
    from pypdfium2 import raw

    layer, box = page.get_textpage(), raw.FS_RECTF()
    text, size, handle = layer.get_text_range(), layer.count_chars(), layer.raw
    if len(text) != size:
        text = "".join(chr(min(raw.FPDFText_GetUnicode(handle, at), 0x10FFFF)) for at in range(size))

    def placed(at: int) -> Word:
        raw.FPDFText_GetLooseCharBox(handle, at, box)
        return Word("", box.left, box.bottom, box.right, box.top)

    lines: list[Line] = []
    for found in re.finditer(r"([ \t\r\n\0]*)([^ \t\r\n\0]+)", text):
        (start, end), letters = found.span(2), found[2]
        first = placed(start)
        raw.FPDFText_GetLooseCharBox(handle, end - 1, box)
        left, right = min(first.left, box.left), max(first.right, box.right)
        if not letters.isascii():
            # PDFium marks a hyphen that it takes to end a line.
            hyphen = start + letters.find("\ufffe")
            if start <= hyphen < end - 1 and _runs_on(placed(hyphen), placed(hyphen + 1)):
                letters = letters.replace("\ufffe", "-")
            letters = letters.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        word = Word(letters, left, first.bottom, right, first.top)
        # It also breaks lines that go on, and misses breaks, where each letter is drawn by itself.
        before = lines[-1][-1] if lines else None
        if before and "\n" in found[1] and _runs_on(before, first):
            if " " not in found[1] and first.left - before.right < _KERNING * first.height:
                word = replace(lines[-1].pop().joined(word), text=before.text + word.text)
        elif (
            not before
            or "\n" in found[1]
            or (_is_under(before, first) and not raw.FPDFText_GetCharAngle(handle, start))
        ):
            lines.append([])
        lines[-1].append(word)
    layer.close()
    return lines


def _runs_on(before: Word, word: Word) -> bool:
    is_level = abs(word.middle - before.middle) < word.height / 4
    return is_level and -word.height / 4 < word.left - before.right < _GAP * word.height


def _is_under(before: Word, word: Word) -> bool:
    return word.top < before.middle and word.left < before.left


def text_of(lines: list[Line]) -> str:
    return "\n".join(_written(lines))


@dataclass
class _Row:
    lines: list[Line]
    cells: list[Word]

    @property
    def bottom(self) -> float:
        return min(cell.bottom for cell in self.cells)


def _written(lines: list[Line]) -> Iterator[str]:
    rows, at = _rows(_by_level(lines)), 0
    while at < len(rows):
        end = at + 1
        while len(rows[at].cells) > 1 and end < len(rows) and _goes_on(rows, end):
            end += 1
        if grid := _grid(rows[at:end]):
            yield from table(grid)
        else:
            yield from (" ".join(word.text for word in line) for row in rows[at:end] for line in row.lines)
        at = end


def _goes_on(rows: list[_Row], at: int) -> bool:
    """A row with one cell, such as a subheading, belongs to a table that goes on under it."""
    above, row = rows[at - 1], rows[at]
    first = row.cells[0]
    if not -first.height < above.bottom - max(cell.top for cell in row.cells) < 2.5 * first.height:
        return False
    below = rows[at + 1].cells if at + 1 < len(rows) else []
    return len(row.cells) > 1 or (
        len(below) == len(above.cells) > 1
        and first.right < min(below[1].left, above.cells[1].left)
        and all(a.left < b.right and b.left < a.right for a, b in zip(above.cells, below, strict=True))
    )


def _cells(line: Line) -> list[Word]:
    cells = [line[:1]]
    for before, word in pairwise(line):
        gap, cell = word.left - before.right, cells[-1]
        apart = gap > _GAP * min(word.height, before.height) or word.right < before.left
        if apart and not (len(cell) == 1 and _leads(cell[0].text, is_first=len(cells) == 1)):
            cells.append([word])
        else:
            cell.append(word)
    return [first.joined(*others) for first, *others in cells]


def _leads(text: str, *, is_first: bool) -> bool:
    """A list's marker, or a currency sign at the edge of its cell, goes with what follows."""
    return text in tuple("$€£¥") or (is_first and bool(_MARKER.fullmatch(text)))


def _rows(lines: list[Line]) -> list[_Row]:
    """A cell of several lines is drawn whole before the next, so its row goes down and comes up again."""
    rows: list[_Row] = []
    for line in lines:
        row = _Row([line], _cells(line))
        first, top = row.cells[0], max(cell.top for cell in row.cells)
        last = rows[-1].cells[-1] if rows else None
        if (
            last
            and first.left > last.right
            and last.bottom < first.middle < last.top + _TALLEST_CELL * first.height
        ):
            while rows and rows[-1].bottom < top - first.height / 3 and rows[-1].cells[0].left < first.left:
                row = _merged(rows.pop(), row)
        elif last and _continues(rows[-1], first):
            row = _merged(rows.pop(), row)
        rows.append(row)
    return rows


def _continues(row: _Row, cell: Word) -> bool:
    last = row.cells[-1]
    under = len(row.cells) > 1 and row.cells[-2].right < cell.left < last.right and last.left < cell.right
    # Two amounts, one under the other, are two rows.
    wordy = re.search(r"[^\W\d]", last.text) and re.search(r"[^\W\d]", cell.text)
    return bool(under and wordy and abs(last.bottom - cell.top) < 0.3 * cell.height)


def _merged(above: _Row, below: _Row) -> _Row:
    return _Row(above.lines + below.lines, _stacked([*above.cells, *below.cells]))


def _stacked(pieces: list[Word]) -> list[Word]:
    """What stands in one column becomes one cell."""
    cells: list[Word] = []
    for piece in pieces:
        at = next((n for n, c in enumerate(cells) if c.left < piece.right and piece.left < c.right), None)
        if at is None:
            cells.append(piece)
        else:
            cells[at] = cells[at].joined(piece)
    return sorted(cells, key=lambda cell: cell.left)


def _by_level(lines: list[Line]) -> list[Line]:
    """Some programs draw a table column by column. A column of figures is joined to the lines beside it."""
    kept: list[Line] = []
    for figures, group in groupby(
        lines, lambda line: bool(_FIGURES.fullmatch("".join(w.text for w in line)))
    ):
        own = list(group)
        # Its heading was drawn just before it.
        for line in own if figures else ():
            if not _put_beside(kept, line):
                kept.append(line)
            elif (
                len(kept[-1]) < 6 and kept[-1][0].bottom > line[0].middle and _put_beside(kept[:-1], kept[-1])
            ):
                kept.pop()
        kept += [] if figures else own
    return kept


def _put_beside(lines: list[Line], line: Line) -> bool:
    first = line[0]
    for other in reversed(lines[-_MOST_ROWS:]):
        if abs(other[-1].middle - first.middle) < first.height / 4 and other[-1].right < first.left:
            other += line
            return True
    return False


def _grid(rows: list[_Row]) -> list[list[str]]:
    """Nothing unless the gaps line up. The fullest rows set the columns, so a heading over two joins none."""
    if len(rows) < 2:
        return []
    columns: list[list[float]] = []
    for row in sorted(rows, key=lambda row: -len(row.cells)):
        for cell in row.cells:
            met = [column for column in columns if column[0] < cell.right and cell.left < column[1]]
            if not met:
                columns.append([cell.left, cell.right])
            elif len(met) == 1:
                met[0][:] = min(met[0][0], cell.left), max(met[0][1], cell.right)
    columns.sort()
    grid, astride = [], 0
    for row in rows:
        texts = [""] * len(columns)
        for cell in row.cells:
            over = [
                n for n, (left, right) in enumerate(columns) if left < cell.right and cell.left < right
            ] or [0]
            astride += len(over) > 1
            texts[over[0]] = f"{texts[over[0]]} {cell.text}".strip()
        grid.append(texts)
    # A heading that is set to the left of its figures overlaps none of them.
    for at in reversed(range(len(columns) - 1)):
        lone = grid[0][at] and not any(texts[at] for texts in grid[1:])
        if lone and not grid[0][at + 1]:
            for texts in grid:
                texts[at : at + 2] = [texts[at] or texts[at + 1]]
    return grid if len(grid[0]) > 1 and 4 * astride <= sum(len(row.cells) for row in rows) else []
