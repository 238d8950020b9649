"""KPI tiles, and the colours of changes. The writer says which way is good: [+] after a name for up, [-] for down."""

from __future__ import annotations

import re
from dataclasses import replace

from ..answers import Refusal
from . import chart_block
from .content import Span, Text, Tiles, plain

DIRECTION = re.compile(r"\s*\[([-+])\]\s*$")
_CHANGE = re.compile(r"\s*[$€£¥]?([-+\u2212(▲▼]?)\s*[$€£¥]?(\d[\d.,]*)")
_MOST_TILES = 8


def tone(change: str, *, down_is_good: bool) -> frozenset[str]:
    found = _CHANGE.match(change)
    if not found or not found[2].strip("0.,"):
        return frozenset()
    return frozenset({"good" if (found[1] not in ("", "+", "▲")) == down_is_good else "bad"})


def colour(rows: list[list[Text]]) -> None:
    """Colours the columns whose heading has a direction. A row's own direction, as a cost has, comes first."""
    columns = {at: way for at, cell in enumerate(rows[0]) if (way := _direction(cell))}
    for row in rows[1:] if columns else ():
        own = _direction(row[0])
        for at, way in columns.items():
            marks = tone(plain(row[at]), down_is_good=(own or way) == "-")
            row[at] = [replace(span, marks=span.marks | marks) for span in row[at]]


def _direction(cell: Text) -> str:
    """Takes it out of the cell."""
    if not cell or not (found := DIRECTION.search(cell[-1].text)):
        return ""
    cell[-1] = replace(cell[-1], text=cell[-1].text[: found.start()])
    return found[1]


def tiles(source: str) -> Tiles:
    """A row for each tile: its name, its figure and perhaps a change."""
    _, rows = chart_block.split(source, "(?!)")
    if re.match(r"\s*.*\n *\|? *:?---", source):
        del rows[0]
    if not 0 < len(rows) <= _MOST_TILES or any(len(row) not in (2, 3) for row in rows):
        raise Refusal(f"A kpi block has up to {_MOST_TILES} lines such as: Costs [-] | 1,200 | +4% on May")
    columns = []
    for name, figure, change, *_ in ([*row, ""] for row in rows):
        way = _direction(label := [Span(name)])
        # With no sign it is a remark, such as "12 shops".
        marks = tone(change, down_is_good=way == "-") if not change[:1].isdigit() else frozenset()
        columns.append([label, [Span(figure, frozenset({"big"}))], [Span(change, marks)] * bool(change)])
    return Tiles([list(row) for row in zip(*columns, strict=True) if any(row)], ["center"] * len(columns))
