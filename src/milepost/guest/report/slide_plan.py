"""Which blocks go on which slide, and where. Heights are estimated, on the generous side."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ..documents.design import ems
from .content import (
    Block,
    Figure,
    Heading,
    Paragraph,
    Report,
    Span,
    Table,
    Text,
    Tiles,
    Verbatim,
    plain,
    texts_of,
)
from .slide_master import Box

LEADING, PARAGRAPH_GAP, INDENT = 1.3, 0.5, 1.2
"""In units of the type size."""
CAPTION, CELL_PADDING, NOTE_LINE, FORMULA = 26, 14, 13, 80
MOST_NOTES = 4
_ROWS_MEASURED = 41
"""A header and some slides' worth. Measuring all the rest for each slide would take the square of the time."""
_MANY_SLIDES = 20
_GAP = 14
_LEAST_FIGURE = 230
_TILE, _TILES_IN_A_ROW = 104, 5

Prose = list[Paragraph | Verbatim]
Item = Prose | Table | Figure | Verbatim


@dataclass
class Slide:
    title: Text
    anchors: list[str] = field(default_factory=list)
    placed: list[tuple[Item, Box, float]] = field(default_factory=list)
    """With its place and its type size."""
    spoken: list[str] = field(default_factory=list)


def plan(report: Report, body: Box, scale: float) -> tuple[list[str], list[Slide]]:
    """What is said over the title, and the slides. `scale` suits the type to a template's page."""
    sections: list[tuple[Slide, list[Block]]] = [(Slide(report.title), [])]
    for block in report.blocks:
        if isinstance(block, Heading) and block.level <= 2:
            if not sections[-1][1] and not sections[-1][0].anchors and len(sections) > 1:
                sections.pop()
            sections.append((Slide(block.text, [block.anchor]), []))
        elif isinstance(block, Verbatim) and block.kind == "rule":
            sections.append((Slide(sections[-1][0].title), []))
        elif isinstance(block, Verbatim) and block.kind == "notes":
            sections[-1][0].spoken.append(block.source)
        elif isinstance(block, Heading):
            sections[-1][1].append(Paragraph([replace(s, marks=s.marks | {"strong"}) for s in block.text]))
            sections[-1][0].anchors.append(block.anchor)
        else:
            sections[-1][1].append(block)
    opening, sections[0][0].spoken = sections[0][0].spoken, []
    slides, crowded = [], False
    for first, blocks in sections:
        cited = {span.note for block in blocks for text in texts_of(block) for span in text if span.note}
        room = body._replace(height=body.height - (NOTE_LINE * min(len(cited), MOST_NOTES) + 6) * bool(cited))
        crowded |= len(cited) > MOST_NOTES or any(span.note for span in first.title)
        if blocks or first.anchors:
            slides += [
                _filled(s, room, report) for s in _laid_out(report, first, _items(blocks), room, scale)
            ]
    if crowded or any(ems(plain(note)) >= body.width / 10 - 5 for note in report.notes):
        entries: Prose = [Paragraph([Span(f"[{n}] "), *note]) for n, note in enumerate(report.notes, 1)]
        slides += _flow(report, Slide([Span(report.word("notes"))]), [entries], body, 13 * scale, 0)
    return opening, slides


def _filled(slide: Slide, room: Box, report: Report) -> Slide:
    """Shares out the height that is left over: tiles and rows grow, and the rest goes between and round them."""
    if not slide.placed or any(box.width < room.width for _, box, _ in slide.placed):
        return slide
    heights = [
        height_of(item, box.width, size) if isinstance(item, list) else box.height
        for item, box, size in slide.placed
    ]
    spare = room.height - sum(heights) - _GAP * (len(heights) - 1)
    if spare < _GAP:
        return slide
    growth = [0.9 * height for height in heights]
    share = min(spare / sum(growth), 1)
    left = spare - share * sum(growth)
    if left > 0.45 * room.height:
        report.warnings.append(
            f"the slide {plain(slide.title)!r} is half empty. Join it to another, or add a chart or kpi block."
        )
    top, placed = room.top + left / 3, []
    for (item, box, size), height, more in zip(slide.placed, heights, growth, strict=True):
        placed.append((item, box._replace(top=top, height=height + share * more), size))
        top += height + share * more + _GAP
    return replace(slide, placed=placed)


def tiles_across(tiles: Tiles) -> int:
    return math.ceil(len(tiles.sides) / math.ceil(len(tiles.sides) / _TILES_IN_A_ROW))


def _items(blocks: list[Block]) -> list[Item]:
    items: list[Item] = []
    for block in blocks:
        if isinstance(block, Paragraph) or (isinstance(block, Verbatim) and block.kind == "code"):
            if items and isinstance(items[-1], list):
                items[-1].append(block)
            else:
                items.append([block])
        elif not isinstance(block, Heading):
            items.append(block)
    return items


def _laid_out(report: Report, first: Slide, items: list[Item], room: Box, scale: float) -> list[Slide]:
    if len(items) > 2 and isinstance(tiles := items[0], Tiles):
        band = room._replace(height=height_of(tiles, room.width, 0))
        below = room._replace(top=room.top + band.height + _GAP, height=room.height - band.height - _GAP)
        if below.height >= _LEAST_FIGURE and (beside := _side_by_side(items[1:], below, scale)):
            return [replace(first, placed=[(tiles, band, 15 * scale), *beside])]
    if beside := _side_by_side(items, room, scale):
        return [replace(first, placed=beside)]
    if (
        len(items) == 1
        and isinstance(items[0], list)
        and height_of(items[0], room.width, 24 * scale) < 0.7 * room.height
    ):
        return [replace(first, placed=[(items[0], room, 24 * scale)])]
    if any(isinstance(item, Table) for item in items) and not any(isinstance(i, Figure) for i in items):
        large = _flow(report, first, items, room, 22 * scale, 20 * scale, most=1)
        if len(large) == 1:
            return large
    # Smaller type is worth it only if it saves a slide, as over many slides it will.
    small = _flow(report, first, items, room, 18 * scale, 15 * scale)
    usual = _flow(report, first, items, room, 20 * scale, 17 * scale, most=min(len(small), _MANY_SLIDES))
    least = _flow(report, first, items, room, 16 * scale, 13 * scale, most=1)
    if len(least) == 1 < len(small):
        return least
    return usual if len(usual) <= min(len(small), _MANY_SLIDES) else small


def _side_by_side(items: list[Item], room: Box, scale: float) -> list[tuple[Item, Box, float]]:
    """One chart or picture, with the words or the narrow table that go with it."""
    figures = [item for item in items if isinstance(item, Figure)]
    others = [item for item in items if not isinstance(item, Figure)]
    if len(figures) == 2 and not others:
        half = room._replace(width=room.width / 2 - _GAP)
        right = half._replace(left=room.left + room.width / 2 + _GAP)
        return [(figures[0], half, 13 * scale), (figures[1], right, 13 * scale)]
    tables = [item for item in others if isinstance(item, Table)]
    brief = not tables and sum(height_of(item, room.width, 20 * scale) for item in others) < 100 * scale
    if len(figures) != 1 or brief or any(isinstance(table, Tiles) for table in tables):
        return []
    share, size = (0.48, 16 * scale) if tables else (0.36, 18 * scale)
    column = room._replace(width=room.width * share, top=room.top + _GAP)
    placed: list[tuple[Item, Box, float]] = []
    for item in others:
        points = 14 * scale if isinstance(item, Table) else size
        box = column._replace(height=height_of(item, column.width, points))
        placed.append((item, box, points))
        column = column._replace(top=box.top + box.height + _GAP)
    if column.top - _GAP > room.top + room.height or any(
        t.scale(column.width / 14 / scale) < 1 for t in tables
    ):
        return []
    if len(others) == len(tables) == 1:
        table, box, points = placed[0]
        placed = [(table, box._replace(height=min(1.6 * box.height, room.height - 2 * _GAP)), points)]
    else:
        spare = max(room.top + room.height - column.top, 0) / len(placed)
        placed = [
            (
                item,
                box._replace(top=box.top + at * spare, height=box.height + spare * isinstance(item, list)),
                points,
            )
            for at, (item, box, points) in enumerate(placed)
        ]
    left = column.width + 2 * _GAP
    return [*placed, (figures[0], room._replace(left=room.left + left, width=room.width - left), 14 * scale)]


def _flow(
    report: Report,
    first: Slide,
    items: list[Item],
    room: Box,
    size: float,
    small: float,
    most: float = math.inf,
) -> list[Slide]:
    """Gives up once it has more than `most` slides."""
    slides, waiting, top = [replace(first, placed=[])], list(items), 0.0
    while waiting and len(slides) <= most:
        item, left = waiting.pop(0), room.height - top
        if isinstance(item, Table) and len(item.rows) > _ROWS_MEASURED:
            item, unmeasured = replace(item, rows=item.rows[:_ROWS_MEASURED]), item.rows[_ROWS_MEASURED:]
        else:
            unmeasured = []
        points = size if isinstance(item, list | Verbatim) else small
        points *= item.scale(room.width / points) if isinstance(item, Table) else 1
        shown, rest = _split(item, room, points, left, evenly=not unmeasured)
        if shown is not None:
            height = height_of(shown, room.width, points)
            if isinstance(shown, Figure):
                after = height_of(waiting[0], room.width, size) + _GAP if waiting else 0
                height = left - after if left - after >= _LEAST_FIGURE else left
            slides[-1].placed.append((shown, Box(room.left, room.top + top, room.width, height), points))
            top += height + _GAP
        if unmeasured and isinstance(item, Table):
            rest = replace(
                item, rows=[*(rest.rows if isinstance(rest, Table) else item.rows[:1]), *unmeasured]
            )
        if rest is not None:
            waiting.insert(0, rest)
            slides.append(Slide([*(s for s in first.title if not s.note), Span(report.word("continued"))]))
            top = 0
    return slides


def _split(
    item: Item, room: Box, size: float, left: float, *, evenly: bool
) -> tuple[Item | None, Item | None]:
    """What fits in the height that is left, and the rest. An empty slide always takes something."""
    heights = row_heights(item, room.width, size) if type(item) is Table else []
    caption = CAPTION * bool(isinstance(item, Table) and item.caption)
    height, empty = (
        sum(heights) + caption if heights else height_of(item, room.width, size),
        left >= room.height,
    )
    if height <= left:
        return item, None
    if isinstance(item, list):
        lines = [piece for block in item for piece in _pieces(block, room, size)]
        fit = _fitting([height_of([line], room.width, size) - size for line in lines], left - size)
        if (
            fit > 1
            and isinstance(last := lines[fit - 1], Paragraph)
            and all("strong" in s.marks for s in last.text)
        ):
            fit -= 1
        fit = max(fit, empty)
        return lines[:fit] or None, lines[fit:] or None
    if isinstance(item, Table) and heights and (empty or height > room.height):
        head, *rows = heights
        fit = max(_fitting(rows, left - head - caption), empty)
        if fit >= len(rows):
            return item, None
        if empty or fit > 3:
            fit = math.ceil(len(rows) / math.ceil(len(rows) / fit)) if empty and evenly else fit
            return replace(item, rows=item.rows[: fit + 1]), replace(
                item, rows=[item.rows[0], *item.rows[fit + 1 :]]
            )
    return (item, None) if empty else (None, item)


def _fitting(heights: list[float], left: float) -> int:
    return next((count for count, height in enumerate(heights) if (left := left - height) < 0), len(heights))


def _pieces(block: Paragraph | Verbatim, room: Box, size: float) -> Iterator[Paragraph | Verbatim]:
    """What is taller than a slide is cut, between sentences if it has any."""
    if height_of([block], room.width, size) <= room.height:
        yield block
    elif isinstance(block, Verbatim):
        lines = block.source.split("\n")
        yield from (replace(block, source="\n".join(lines[at : at + 6])) for at in range(0, len(lines), 6))
    else:
        piece = replace(block, text=[])
        for span in block.text:
            cuts = (
                re.findall(r"(?s).{1,200}?(?:[。！？\n]|[.!?] |$)|.{1,200}", span.text)
                if "math" not in span.marks
                else []
            )
            for text in cuts or [span.text]:
                if text and height_of([piece], room.width, size) > room.height / 3:
                    yield piece
                    piece = Paragraph([], block.depth, quoted=block.quoted)
                piece.text.append(replace(span, text=text))
        yield piece


def lines_of(text: str, room: float) -> int:
    """`room` is in ems. A wrapped line is seldom full."""
    return sum(
        1 if ems(line) <= room else math.ceil(ems(line) / max(room * 0.94, 1)) for line in text.split("\n")
    )


def row_heights(table: Table, width: float, size: float) -> list[float]:
    rooms = [share * width / size - 1.2 for share in table.shares(width / size)]
    lines = (max(lines_of(plain(c), room) for c, room in zip(row, rooms, strict=True)) for row in table.rows)
    return [count * size * LEADING + CELL_PADDING for count in lines]


def height_of(item: Item, width: float, size: float) -> float:
    if isinstance(item, Tiles):
        return _TILE * math.ceil(len(item.sides) / tiles_across(item)) + CAPTION * bool(item.caption)
    if isinstance(item, Table):
        return sum(row_heights(item, width, size)) + CAPTION * bool(item.caption)
    if not isinstance(item, list):
        return _LEAST_FIGURE if isinstance(item, Figure) else FORMULA
    lines = (
        lines_of(
            plain(block.text) + "[0]" * sum(bool(s.note) for s in block.text),
            width / size - 0.8 - INDENT * block.depth,
        )
        if isinstance(block, Paragraph)
        else 0.75 * lines_of(block.source, width / size * 1.15)
        for block in item
    )
    return size * (1 + sum(count * LEADING + PARAGRAPH_GAP for count in lines))
