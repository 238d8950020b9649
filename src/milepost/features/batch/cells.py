"""Holds what a model gave for an item to the item's text. A value that is not there is left out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from milepost.events import Json
from milepost.features.batch.passages import Source, Span, is_currency, letters
from milepost.features.batch.shape import Field, Shape

SHORT = 600
"""An item of up to so many characters is its own passage."""
REJECTED = ("misfit", "no_passage", "not_in_passage")
"""The doubts that empty a cell."""


@dataclass(slots=True)
class Cell:
    value: Any = None
    span: Span | None = None
    """Of its passage, in the item's text."""
    doubt: str = ""
    other: Any = None
    """What was given and rejected, or what another reading gave."""
    in_own_words: bool = False

    @property
    def given(self) -> Any:
        return self.other if self.doubt in REJECTED else self.value


Row = dict[str, Cell]


@dataclass(slots=True)
class Reading:
    head: Row
    lines: list[Row] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    """About the item as a whole."""

    @property
    def rows(self) -> list[Row]:
        return [self.head, *self.lines]

    def cells(self) -> Iterator[tuple[str, Cell]]:
        return (pair for row in self.rows for pair in row.items())

    @property
    def is_in_doubt(self) -> bool:
        return bool(self.doubts) or any(cell.doubt for _, cell in self.cells())


def same(one: Any, other: Any, *, exactly: bool) -> bool:
    """A name may be copied with or without its "Ltd"."""
    if exactly or not (isinstance(one, str) and isinstance(other, str)):
        return bool(one == other)
    short, long = sorted((letters(one), letters(other)), key=len)
    return short == long or (
        len(short) > 3 and short in long and not any(map(str.isdigit, long.replace(short, "")))
    )


def checked(shape: Shape, given: Json, text: str, offset: int) -> Reading:
    """`text` is the part of the item that was shown, which begins at `offset`."""
    source, values, quotes = Source(text), given["values"], given["quotes"]
    reading = Reading(
        {f.name: _cell(f, _at(values, f.path), _quote(quotes, f.path), source) for f in shape.head}
    )
    lines = _at(values, shape.lines) if shape.lines else None
    for number, line in enumerate(lines if isinstance(lines, list) else ()):
        paths = {f: (*shape.lines, str(number), *f.path) for f in shape.of_lines}
        row = {f.name: _cell(f, _at(line, f.path), _quote(quotes, paths[f]), source) for f in paths}
        reading.lines.append(_kept_together(row, shape.of_lines, source))
    if lines is not None and not isinstance(lines, list):
        reading.doubts.append("misfit")
    for _, cell in reading.cells() if offset else ():
        cell.span = cell.span and (cell.span[0] + offset, cell.span[1] + offset)
    return reading


def joined(shape: Shape, parts: Sequence[Reading]) -> Reading:
    """The parts of a long item. What one part shows, such as a clause, the others need not."""
    if len(parts) == 1:
        return parts[0]
    head = {}
    for each in shape.head:
        cells = [part.head[each.name] for part in parts]
        stated = [
            cell
            for cell in cells
            if cell.value not in (None, False) or (cell.value == 0 and each.type != "boolean")
        ]
        # A choice such as "none" has no passage, and gives way to one that has.
        stated = [cell for cell in stated if cell.span] or stated
        first = next(
            iter(stated or [c for c in cells if c.doubt] or [c for c in cells if c.value is False] or cells)
        )
        rival = next((c for c in stated if not same(c.value, first.value, exactly=each.judged)), None)
        if rival and each.type == "array":
            first = replace(first, value=each.typed(";".join(cell.value for cell in stated)))
        elif rival and not first.in_own_words:
            first = replace(first, doubt="parts_differ", other=rival.value)
        head[each.name] = first
    return Reading(
        head, [line for part in parts for line in part.lines], [d for p in parts for d in p.doubts]
    )


def _at(values: Any, path: Sequence[str]) -> Any:
    for step in path:
        values = values.get(step) if isinstance(values, dict) else None
    return values


def _quote(quotes: Any, path: Sequence[str]) -> str:
    """Quotes may be nested as the values are or named by their path, and a line may have one for all its cells."""
    if isinstance(quotes, str):
        return quotes.strip()
    if isinstance(quotes, list):
        quotes = {str(number): each for number, each in enumerate(quotes)}
    named = (
        {key.replace("[", ".").replace("]", ""): each for key, each in quotes.items()}
        if isinstance(quotes, dict)
        else {}
    )
    for steps in range(len(path), 0, -1) if named else ():
        if (inner := named.get(".".join(path[:steps]))) is not None:
            # One text cannot stand for all the lines.
            return (
                ""
                if isinstance(inner, str) and "".join(path[steps : steps + 1]).isdigit()
                else _quote(inner, path[steps:])
            )
    return _quote(named.get("0"), ()) if named and not path else ""


def _cell(column: Field, given: Any, quote: str, source: Source) -> Cell:
    if given is None or given in ("", []):
        return Cell()
    try:
        value = column.typed(given)
    except ValueError:
        return Cell(doubt="misfit", other=str(given)[:200])
    quoted = _places_of_quote(quote, source) if quote else []
    if quote and not quoted and value is not False:
        return Cell(doubt="no_passage", other=value)
    whole = (0, len(source.text)) if len(source.text) <= SHORT else None
    passage = quoted[0] if quoted else whole
    is_text = column.type in ("string", "array") and not column.choices
    if column.judged:
        lacks_one = value is True and not passage
        return Cell(value, passage, "unquoted" if lacks_one else "", in_own_words=is_text)
    for piece in value.split("; ") if column.type == "array" else [value]:
        written = source.places_of_value(piece, column.type)
        held = [(at, span) for span in quoted for at in written if at[0] < span[1] and span[0] < at[1]]
        if not quoted or (is_currency(piece) and not source.names_a_currency(quoted[0])):
            held = [(at, source.line_round(at)) for at in written]
        if not held:
            # It is for the whole column to show whether this text was meant to be copied.
            may_be_composed = is_text and not is_currency(piece) and any(map(str.isalpha, piece))
            return Cell(
                None, passage if quoted or may_be_composed else None, "not_in_passage", value, may_be_composed
            )
    if column.type in ("number", "integer") and value:
        signed = [pair for pair in held if source.is_negative(pair[0]) in (None, value < 0)]
        return Cell(value, (signed or held)[0][1], "" if signed else "sign")
    return Cell(value, held[0][1])


def _places_of_quote(quote: str, source: Source) -> list[Span]:
    """A quotation may leave words out between its start and its end."""
    pieces = [piece.strip() for piece in quote.replace("...", "…").split("…") if piece.strip()]
    if (found := source.places_of(quote)) or not pieces:
        return found
    found = source.places_of(pieces[0])[:1]
    for piece in pieces[1:]:
        found = [(start, stop) for start, end in found for at, stop in source.places_of(piece) if at >= end][
            :1
        ]
    return found


def _kept_together(row: Row, columns: Sequence[Field], source: Source) -> Row:
    """A quantity such as 1 stands in many places, and its passage is the line that its neighbours are on."""
    anchor = next((row[f.name].span for f in columns if f.type == "string" and row[f.name].value), None)
    for column in columns if anchor else ():
        cell = row[column.name]
        if anchor and cell.value is not None and column.type in ("number", "integer") and not column.judged:
            places = source.places_of_value(cell.value, column.type)
            if any(anchor[0] <= start and end <= anchor[1] for start, end in places):
                cell.span = anchor
    return row
