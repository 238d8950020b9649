"""A report as a flat list of blocks. Every format is written from it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..documents.charts import Chart
from ..documents.design import ems
from ..text.numbers import PRINTED_DIGITS

FIGURE = re.compile(rf"([+-]?)([$€£¥]?)(?!0[0-9])({PRINTED_DIGITS})(%?)")
"""Sign, currency, digits and per cent sign. 007 is a code, and does not match."""
_WORDS = {
    "contents": ("Contents", "目录"),
    "figure": ("Figure", "图"),
    "table": ("Table", "表"),
    "page": ("Page {}", "第 {} 页"),
    "continued": (" (continued)", "（续）"),
    "notes": ("Sources and notes", "来源与注释"),
    "fetched": ("fetched {}", "获取于 {}"),
    "sources": ("Sources fetched", "已获取的来源"),
    "other sources": ("Other sources fetched", "其他已获取的来源"),
}


@dataclass(frozen=True)
class Image:
    data: bytes
    media_type: str
    width: int
    height: int


@dataclass(frozen=True)
class Span:
    """A piece of text with one look, or a footnote's mark."""

    text: str = ""
    marks: frozenset[str] = frozenset()
    """Among strong, em, s, code, math, good, bad and big."""
    link: str = ""
    """An address, or # and a heading's anchor."""
    passage: str = ""
    """What the writer quotes from the linked page."""
    note: int = 0
    image: Image | None = None
    """Only in a table's cell."""


Text = list[Span]


@dataclass
class Heading:
    level: int
    text: Text
    anchor: str = ""


@dataclass
class Paragraph:
    text: Text
    depth: int = 0
    """How many lists it is in."""
    bullet: bool = False
    number: int | None = None
    quoted: bool = False
    leads: bool = False
    """It introduces the next block, and stays on its page."""

    @property
    def starts_item(self) -> bool:
        return self.bullet or self.number is not None


@dataclass
class Table:
    rows: list[list[Text]]
    sides: list[str]
    caption: Text = field(default_factory=list)
    number: int = 0

    def shares(self, room: float) -> list[float]:
        """Each column's part of a width of `room` ems. Figures never wrap, so prose gives way first."""
        wanted, least = [], []
        for side, cells in zip(self.sides, zip(*self.rows, strict=True), strict=True):
            texts = [plain(cell) + " " * 16 * any(span.image for span in cell) for cell in cells]
            widths = [max(map(ems, text.split("\n"))) for text in texts]
            words = (ems(word) for text in texts for word in re.findall("[!-~]{1,18}", text))
            wanted.append(min(max(widths), 40) + 1.6)
            whole = max(widths[1:], default=0) if side == "right" else min(max(widths), 4)
            least.append(min(max(whole, *words, 2) + 1.6, wanted[-1]))
        if sum(wanted) <= room:
            widths = [width + (room - sum(wanted)) / len(wanted) for width in wanted]
        else:
            stretch = max(room - sum(least), 0) / (sum(wanted) - sum(least) or 1)
            widths = [low + (high - low) * stretch for low, high in zip(least, wanted, strict=True)]
        return [width / sum(widths) for width in widths]

    def scale(self, room: float) -> float:
        """How far the type must shrink for the figures of a wide table to stay on one line."""
        columns = zip(*self.rows[1:], strict=True)
        needed = sum(min(max(ems(plain(cell)) for cell in cells), 7) + 1.6 for cells in columns)
        return max(min(1, room / (needed or 1)), 0.6)


class Tiles(Table):
    """Key figures: a column for each, with its name, its figure and perhaps a change."""


@dataclass
class Figure:
    content: Image | Chart
    caption: Text
    number: int = 0


@dataclass
class Verbatim:
    kind: str
    """code; math, in LaTeX; notes, for a speaker; dashboard; or rule."""
    source: str = ""


Block = Heading | Paragraph | Table | Figure | Verbatim


@dataclass
class Report:
    chinese: bool
    title: Text = field(default_factory=list)
    subtitle: Text = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    notes: list[Text] = field(default_factory=list)
    """Footnote 1 is the first."""
    warnings: list[str] = field(default_factory=list)

    def word(self, name: str) -> str:
        return _WORDS[name][self.chinese]

    def label(self, block: Table | Figure) -> str:
        return f"{self.word('table' if isinstance(block, Table) else 'figure')} {block.number}"

    @property
    def name(self) -> str:
        first = next((block.text for block in self.blocks if isinstance(block, Heading)), [])
        return plain(self.title or first)[:200]

    @property
    def contents(self) -> list[Heading]:
        """Empty unless the report runs to about five pages."""
        headings = [block for block in self.blocks if isinstance(block, Heading) and block.level <= 2]
        lines = 0.0
        for block in self.blocks:
            if isinstance(block, Paragraph):
                lines += 1.3 + ems(plain(block.text)) // 42
            else:
                lines += (
                    1.2 * len(block.rows)
                    if isinstance(block, Table)
                    else 13
                    if isinstance(block, Figure)
                    else 2
                )
        if len(headings) > 36:
            headings = [heading for heading in headings if heading.level == 1]
        return headings if len(headings) > 3 and lines > 160 else []

    def texts(self) -> Iterator[Text]:
        """All the body's text, in reading order. Each list may be changed in place."""
        yield from (self.title, self.subtitle)
        for block in self.blocks:
            yield from texts_of(block)


def texts_of(block: Block) -> Iterator[Text]:
    if isinstance(block, Heading | Paragraph):
        yield block.text
    elif isinstance(block, Table | Figure):
        yield block.caption
    if isinstance(block, Table):
        yield from (cell for row in block.rows for cell in row)


def plain(text: Text) -> str:
    return "".join(span.text for span in text if not span.image)


def is_chinese(text: str) -> bool:
    text = re.sub(r"https?://[!-~]+", "", text)
    return len(re.findall("[\u4e00-\u9fff]", text)) > len(re.findall("[A-Za-z]+", text)) / 4
