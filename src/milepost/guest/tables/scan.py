"""One pass over the rows of a delimited file or a sheet, a batch at a time, that finds its tables."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, Protocol

from ..answers import Refusal
from .boundaries import breaks, is_table, side_by_side
from .footnotes import find_footnotes
from .header import Header, Spans, find_header
from .kinds import filled
from .profile import Profile
from .sums import Sums
from .table import Effort, Row
from .totals import Ledger

_HEAD = 80
_AHEAD = 20
"""A header is judged by the rows that follow it..."""
MARGIN = 100
"""...and so many rows wait for the next batch, since they may be the table's last."""
_BATCH_CELLS = 100_000
_BATCH_CHARACTERS = 2**22
MAX_COLUMNS = 20_000
_PAGE = re.compile(r"(?:page|seite) \d+(?: ?(?:of|von|/) ?\d+)?|[第共]\s*\d+\s*页", re.IGNORECASE)


class Block(Protocol):
    """A stretch of rows, none of them empty, that is looked at a column at a time."""

    width: int

    def __len__(self) -> int: ...

    def rows(self) -> list[Row]: ...

    def holds(self, row: Row) -> bool:
        """False only if that row is surely not among them."""

    def labels(self) -> set[str]:
        """The cells that could mark a total."""

    def sums(self) -> Sums: ...

    def examine(self, profiles: list[Profile]) -> None: ...


@dataclass
class Scan:
    """One table. Positions count the file's rows from 0."""

    header: Header
    profiles: list[Profile]
    ledger: Ledger
    top: int
    """Where its title or header is."""
    start: int
    stop: int
    """Its data lies from `start` to just before here."""
    left: int = 0
    rows: int = 0
    examined: int = 0
    complete: bool = True
    first_rows: list[Row] = field(default_factory=list)
    padded: bool = False
    """Some row holds only separators."""
    repeated: list[int] = field(default_factory=list)
    """The header or the title again, as on each page of a printed report."""
    footnotes: list[Row] = field(default_factory=list)
    longer: bool = False
    """Some row has more fields than the header."""
    overflow: int | None = None
    """The first row with a value in such a field."""
    shorter: int | None = None

    @property
    def skipped(self) -> set[int]:
        return {*self.repeated, *(total.place for total in self.ledger.totals)}

    def places(self, rows: Iterable[list[Any]], *, cut: bool) -> Iterator[tuple[int, list[Any]]]:
        """Its data among the file's rows. With `cut`, what stands beside the table is ignored."""
        skipped, width = self.skipped, len(self.header.names)
        for place, row in zip(range(self.stop), rows, strict=False):
            if place >= self.start and place not in skipped:
                own = row[self.left : self.left + width] if cut else row
                if (own and str(own[0]).strip()) or "".join(map(str, own)).strip():
                    yield place, own


class _Feed:
    """The next rows that are not empty, with their positions."""

    def __init__(self, source: Iterable[Row | Block], position: int) -> None:
        self._source, self._position = iter(source), position
        self.rows: list[Row] = []
        self.places: list[int] = []
        self.block: Block | None = None
        """What follows the rows, if that is a block."""
        self.ended = self.padded = False

    def fill(self) -> None:
        cells = characters = 0
        while not (self.block or self.ended):
            if len(self.rows) > 3 * MARGIN and (
                cells >= _BATCH_CELLS or characters >= _BATCH_CHARACTERS or len(self.rows) >= 20_000
            ):
                return
            item = next(self._source, None)
            if item is None:
                self.ended = True
            elif isinstance(item, list):
                text = "".join(item)
                if text.strip():
                    self.rows.append(item)
                    self.places.append(self._position)
                    cells, characters = cells + len(item), characters + len(text)
                else:
                    self.padded = self.padded or bool(item)
                self._position += 1
            else:
                self.block = item

    def take(self, count: int) -> tuple[list[Row], list[int]]:
        taken = self.rows[:count], self.places[:count]
        del self.rows[:count], self.places[:count]
        return taken

    def pass_block(self, *, as_rows: bool) -> None:
        assert self.block
        if as_rows:
            self.rows += self.block.rows()
            self.places += range(self._position, self._position + len(self.block))
        self._position, self.block = self._position + len(self.block), None


def scan(
    source: Iterable[Row | Block], effort: Effort, spans: Spans, *, to_the_end: bool = True, top: int = 0
) -> Iterator[Scan]:
    """Tables that follow one another. `source` has an empty list for a line that pandas passes over."""
    deadline, feed = time.monotonic() + effort.seconds, _Feed(source, top)
    feed.fill()
    while feed.rows:
        found = _begin(feed, spans)
        _read(found, feed, effort.cells, deadline, to_the_end)
        yield found
        if not found.complete:
            return
        feed.fill()


def scan_grid(rows: list[Row], effort: Effort, spans: Spans, top: int = 0, left: int = 0) -> list[Scan]:
    """Tables above, below and beside one another, in reading order."""
    parts, found = side_by_side(rows), []
    for part in parts:
        own = [row[part.start : part.stop] for row in rows] if len(parts) > 1 else rows
        shift = left + part.start
        moved = {place: {a - shift: b - shift for a, b in each.items()} for place, each in spans.items()}
        stacked = list(scan(own, effort, moved, top=top))
        for table, following in zip_longest(stacked, stacked[1:]):
            table.left = shift
            band = own[table.top - top : following.top - top if following else None]
            if len(stacked) > 1 and len(side_by_side(band)) > 1:
                found += scan_grid(band, effort, spans, table.top, shift)
            else:
                found.append(table)
    return sorted(found, key=lambda table: (table.top, table.left))


def _begin(feed: _Feed, spans: Spans) -> Scan:
    rows, places = feed.rows[: _HEAD + _AHEAD], feed.places[: _HEAD + _AHEAD]
    first, end = 0, len(rows)
    for start, _ in breaks(rows, places, _HEAD):
        if is_table(rows[first:start]):
            end = start
            break
        first = start
    header = find_header(rows[:end], places, spans, first)
    if (width := len(header.names)) > MAX_COLUMNS:
        raise Refusal(f"it has {width:,} columns. Read it with python.")
    start = places[header.start - 1] + 1 if header.start else places[0]
    feed.take(header.start)
    return Scan(header, [Profile() for _ in range(width)], Ledger(header.names), places[0], start, start)


def _read(found: Scan, feed: _Feed, cells: float, deadline: float, to_the_end: bool) -> None:
    while True:
        examine = found.examined == found.rows and (
            found.rows < 4 * MARGIN
            or (found.examined * len(found.profiles) < cells and time.monotonic() < deadline)
        )
        if feed.block and not _is_all_data(feed.block, found):
            feed.pass_block(as_rows=True)
        end = _next_table(feed, found.header)
        last = end is not None or feed.ended
        rows, places = feed.take(end or len(feed.rows) - (0 if last or feed.block else MARGIN))
        if last and rows:
            end = find_footnotes(rows, places)
            found.footnotes, rows, places = rows[end:], rows[:end], places[:end]
        found.stop = places[-1] + 1 if places else found.stop
        _count(found, found.ledger.sift(*_without_repeats(found, rows, places), last=last), examine)
        if last:
            break
        if not to_the_end:
            found.complete = False
            break
        if block := feed.block:
            found.ledger.add(block.sums())
            if examine:
                block.examine(found.profiles)
                found.examined += len(block)
            found.rows += len(block)
            feed.pass_block(as_rows=False)
        feed.fill()
    kept = found.ledger.close()
    if kept and kept[0].place == min(each.place for each in kept) <= found.start:
        found.first_rows = [kept[0].row, *found.first_rows[:4]]
    shown = list(found.first_rows)
    _count(found, [each.row for each in kept], found.examined == found.rows)
    found.first_rows, found.padded = shown or found.first_rows, feed.padded


def _is_all_data(block: Block, found: Scan) -> bool:
    names = found.header.names
    repeats = any(block.holds(row) for row in found.header.rows)
    return block.width == len(names) and not repeats and block.labels() <= found.ledger.ordinary


def _next_table(feed: _Feed, header: Header) -> int | None:
    for start, at in breaks(feed.rows, feed.places, len(feed.rows) - (0 if feed.ended else _AHEAD)):
        same_title = all(_is_title_again(row, header) for row in feed.rows[start:at])
        if not (feed.rows[at] in header.rows and same_title):
            return start
    return None


def _is_title_again(row: Row, header: Header) -> bool:
    text = _PAGE.sub("", " ".join(filled(row)))
    return not text or any(text == _PAGE.sub("", " ".join(filled(title))) for title in header.above)


def _without_repeats(found: Scan, rows: list[Row], places: list[int]) -> tuple[list[Row], list[int]]:
    header, width, repeated = found.header, len(found.header.names), set()
    if width > 1 and header.rows and header.rows[0] in rows:
        for at in (at for at, row in enumerate(rows) if row in header.rows):
            repeated.add(at)
            while at and rows[at] not in header.rows[1:] and _is_title_again(rows[at - 1], header):
                repeated.add(at := at - 1)
        found.repeated += [places[at] for at in repeated]
        rows = [row for at, row in enumerate(rows) if at not in repeated]
        places = [place for at, place in enumerate(places) if at not in repeated]
    if set(map(len, rows)) - {width}:
        for place, row in zip(places, rows, strict=True):
            found.longer = found.longer or len(row) > width
            if len(row) < width and found.shorter is None:
                found.shorter = place
            if found.overflow is None and filled(row[width:]):
                found.overflow = place
    return rows, places


def _count(found: Scan, data: list[Row], examine: bool) -> None:
    found.rows += len(data)
    if examine and data:
        found.first_rows += data[: 5 - len(found.first_rows)]
        found.examined += len(data)
        columns = zip_longest(*data, fillvalue="")
        for profile in found.profiles:
            profile.add(next(columns, ()) or [""] * len(data))
