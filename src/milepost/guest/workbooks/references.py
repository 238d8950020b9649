"""Cell addresses, and how the references in a formula move."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from openpyxl.utils import column_index_from_string, get_column_letter

from ..answers import Refusal

LAST_ROW, LAST_COLUMN = 1_048_576, 16_384
Place = tuple[int, int]
"""Row and column, from 1."""

_CELL, _COLUMN, _ROW = r"\$?[A-Za-z]{1,3}\$?[0-9]+", r"\$?[A-Za-z]{1,3}", r"\$?[0-9]+"
AREA = rf"{_CELL}(?::{_CELL})?|{_COLUMN}:{_COLUMN}|{_ROW}:{_ROW}"
SHEET = r"(?:'(?:[^']|'')+'|\[\d+\][\w.]*|[\w.]+(?::[\w.]+)?)!"
BRACKETS = r"\[(?:'.|[^\[\]']|\[(?:'.|[^\]'])*\])*\]"
TOKEN = re.compile(
    rf'"(?:[^"]|"")*"|(?P<sheet>(?!{_CELL}:){SHEET})?'
    rf"(?:(?<![\w.$])(?P<area>{AREA})(?![\w.(\[!])|(?P<word>[\w.\\]*{BRACKETS}|[\w.\\]+\(?|#REF!))"
)
"""Finds what a formula refers to, without parsing it."""
_END = re.compile(r"(\$?)([A-Za-z]*)(\$?)([0-9]*)")


class Area(NamedTuple):
    top: int
    left: int
    bottom: int
    right: int

    def __str__(self) -> str:
        first, last = address((self.top, self.left)), address((self.bottom, self.right))
        return first if first == last else f"{first}:{last}"

    @property
    def fixed(self) -> str:
        return re.sub("([A-Z]+)", r"$\1$", str(self))

    @property
    def size(self) -> int:
        return (self.bottom - self.top + 1) * (self.right - self.left + 1)

    def holds(self, place: Place) -> bool:
        return self.top <= place[0] <= self.bottom and self.left <= place[1] <= self.right

    def meets(self, other: Area) -> bool:
        rows = self.top <= other.bottom and other.top <= self.bottom
        return rows and self.left <= other.right and other.left <= self.right

    def places(self) -> Iterator[Place]:
        rows, columns = range(self.top, self.bottom + 1), range(self.left, self.right + 1)
        return ((row, column) for row in rows for column in columns)


def address(place: Place) -> str:
    return f"{get_column_letter(place[1])}{place[0]}"


_PLACE = re.compile(r"\s*\$?([A-Za-z]{1,3})\$?([0-9]{1,7})\s*")


def place_of(text: str) -> Place:
    if found := _PLACE.fullmatch(text):
        row, column = int(found[2]), column_index_from_string(found[1])
        if 0 < row <= LAST_ROW and column <= LAST_COLUMN:
            return row, column
    raise Refusal(f"{text[:40]!r} is no cell. Write one as C2, and a range as C2:C20")


def column_letter(column: int) -> str:
    return str(get_column_letter(column))


def area_of(text: str) -> Area:
    first, _, last = text.partition(":")
    (top, left), (bottom, right) = place_of(first), place_of(last or first)
    return Area(min(top, bottom), min(left, right), max(top, bottom), max(left, right))


def quoted(sheet: str) -> str:
    return "'" + sheet.replace("'", "''") + "'"


def bounds(text: str) -> Area:
    """Of any reference, so also of whole rows or columns."""
    ends = [_end(each) for each in text.split(":")]
    rows = [row for _, _, _, row in ends if row] or [1, LAST_ROW]
    columns = [column for _, column, _, _ in ends if column] or [1, LAST_COLUMN]
    return Area(min(rows), min(columns), max(rows), max(columns))


def _end(text: str) -> tuple[str, int, str, int]:
    """A corner's column and row, each after its dollar sign. What it lacks is 0."""
    if not (found := _END.fullmatch(text)):
        raise Refusal(f"{text[:40]!r} is no cell")
    first, letters, second, digits = found.groups()
    if not letters:
        return "", 0, first or second, int(digits or 0)
    return first, column_index_from_string(letters), second, int(digits or 0)


def _spelled(first: str, column: int, second: str, row: int) -> str:
    return (first + get_column_letter(column) if column else "") + (f"{second}{row}" if row else "")


def sheet_of(token: re.Match[str], home: str) -> str:
    return token["sheet"][:-1].strip("'").replace("''", "'") if token["sheet"] else home


def moved(formula: str, origin: Place, place: Place, off_sheet: str | None = None) -> str:
    """As if it were copied from one cell to another."""
    down, across = place[0] - origin[0], place[1] - origin[1]

    def copied(token: re.Match[str]) -> str:
        ends = []
        for first, column, second, row in map(_end, token["area"].split(":")) if token["area"] else ():
            to_column = column + across if column and not first else column
            to_row = row + down if row and not second else row
            if (column and not 0 < to_column <= LAST_COLUMN) or (row and not 0 < to_row <= LAST_ROW):
                if off_sheet is None:
                    raise Refusal(f"at {address(place)}, {formula[:80]} would refer to a cell off the sheet")
                return off_sheet
            ends.append(_spelled(first, to_column, second, to_row))
        return (token["sheet"] or "") + ":".join(ends) if ends else token[0]

    return TOKEN.sub(copied, formula) if down or across else formula


def lines_of(given: object, *, columns: bool) -> list[int]:
    """The rows "5:7,9" or the columns "C,E:F", or a list of such, by number."""
    found: set[int] = set()
    listed = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for piece in re.split("[,，]", ",".join(map(str, listed))):
        pattern = r"[A-Za-z]{1,3}" if columns else r"[1-9][0-9]{0,6}"
        if not re.fullmatch(f"{pattern}(:{pattern})?", piece := piece.strip().replace("$", "")):
            form = "columns as C or C:E,H" if columns else "rows as 5 or 5:7,12"
            raise Refusal(f"{piece[:40]!r} is not understood. Write {form}")
        area = bounds(piece)
        if area.bottom > LAST_ROW or area.right > LAST_COLUMN:
            raise Refusal(f"{piece} is off the sheet")
        found.update(range(area.left, area.right + 1) if columns else range(area.top, area.bottom + 1))
    return sorted(found)


def runs(numbers: Iterable[int]) -> list[tuple[int, int]]:
    """The first and last of each unbroken stretch."""
    found: list[tuple[int, int]] = []
    for number in sorted(numbers):
        found.append((found.pop()[0] if found and found[-1][1] == number - 1 else number, number))
    return found


def areas_of(places: Iterable[Place]) -> list[Area]:
    """Rectangles that hold just these cells."""
    by_column: dict[int, list[int]] = {}
    for row, column in places:
        by_column.setdefault(column, []).append(row)
    by_rows: dict[tuple[int, int], list[int]] = {}
    for column, rows in by_column.items():
        for stretch in runs(rows):
            by_rows.setdefault(stretch, []).append(column)
    return sorted(Area(top, a, bottom, b) for (top, bottom), each in by_rows.items() for a, b in runs(each))


def some(things: Iterable[object], most: int = 5) -> str:
    listed = list(map(str, things))
    return ", ".join(listed[:most]) + f" and {len(listed) - most} more" * (len(listed) > most)


@dataclass
class Shift:
    """Rows or columns go out of a sheet, or come in. Each new one comes before the line that is named for it."""

    sheet: str
    lines: list[int]
    """In order. Two new lines in one place name it twice."""
    columns: bool = False
    deleting: bool = False
    growing: bool = False
    """A range that ends just above new rows takes them in, as a total below them should."""

    def span(self, first: int, last: int, *, grow: bool = False) -> tuple[int, int] | None:
        """None if it is all deleted."""
        end = LAST_COLUMN if self.columns else LAST_ROW
        if self.deleting:
            after = first - bisect_left(self.lines, first), last - bisect_right(self.lines, last)
            return None if after[0] > after[1] else (after[0], end if first < last == end else after[1])
        reach = last + (grow and self.growing and first < last)
        moved_to = first + bisect_right(self.lines, first), last + bisect_right(self.lines, reach)
        return min(moved_to[0], end), min(moved_to[1], end)

    def area(self, area: Area, *, grow: bool = False) -> Area | None:
        top, left, bottom, right = area
        if self.columns:
            return (span := self.span(left, right)) and Area(top, span[0], bottom, span[1])
        return (span := self.span(top, bottom, grow=grow)) and Area(span[0], left, span[1], right)

    def place(self, place: Place) -> Place | None:
        return (area := self.area(Area(*place, *place))) and (area.top, area.left)

    def formula(self, formula: str, home: str, *, grow: bool = False) -> str:
        """`home` is the sheet that the formula is on."""

        def followed(token: re.Match[str]) -> str:
            if not token["area"] or sheet_of(token, home).casefold() != self.sheet.casefold():
                return token[0]
            ends = [_end(each) for each in token["area"].split(":")]
            lines = [column if self.columns else row for _, column, _, row in ends]
            if not lines[0]:
                return token[0]
            if not (span := self.span(min(lines), max(lines), grow=grow)):
                return f"{token['sheet'] or ''}#REF!"
            spelled = (
                _spelled(first, line, second, row) if self.columns else _spelled(first, column, second, line)
                for (first, column, second, row), line in zip(
                    ends, span if lines[0] <= lines[-1] else span[::-1], strict=False
                )
            )
            return (token["sheet"] or "") + ":".join(spelled)

        return TOKEN.sub(followed, formula)
