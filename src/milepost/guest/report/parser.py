"""From Markdown to a `Report`."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from markdown_it.tree import SyntaxTreeNode as Node

from ..answers import Refusal
from ..documents.design import ems
from ..paths import existing
from ..text.numbers import MONEY_SIGNS, amount_in
from ..text.prose import URL
from . import chart_block, syntax, variances
from .content import (
    Block,
    Figure,
    Heading,
    Image,
    Paragraph,
    Report,
    Span,
    Table,
    Text,
    Verbatim,
    is_chinese,
    plain,
)

_CAPTION = re.compile(r"(?:Table|表) ?\d*[:：] *|(?:Table \d+\.|表 ?\d+) +", re.I)
_OWN_NUMBER = re.compile(r"(?:Figure|Fig\.|图) ?\d+(?:[:：.] *| +)", re.I)


def parse(text: str, folders: list[Path]) -> Report:
    """`folders` are where to look for images, in order."""
    report, root = Report(is_chinese(text)), syntax.tree(text)
    reader = _Reader(folders)
    for node in root.children:
        if node.type != "footnote_block":
            report.blocks += reader.blocks(node, Paragraph([]))
        for note in node.children if node.type == "footnote_block" else ():
            inlines = (each for each in note.walk() if each.type == "inline")
            spans = [span for each in inlines for span in (Span(" "), *reader.spans(each))]
            report.notes.append([span for span in spans[1:] if not span.image and not span.note])
    _take_title(report)
    _number(report)
    _link_headings(report)
    _find_leads(report.blocks)
    return report


class _Reader:
    def __init__(self, folders: list[Path]) -> None:
        self.image = cache(lambda address: _image(address, folders))

    def blocks(self, node: Node, outer: Paragraph) -> Iterator[Block]:
        match node.type:
            case "heading":
                yield Heading(int(node.tag[1]), [span for span in self.spans(node) if not span.image])
            case "paragraph":
                yield from self.paragraph(node, outer)
            case "blockquote":
                for child in node.children:
                    yield from self.blocks(child, replace(outer, quoted=True))
            case "bullet_list" | "ordered_list":
                inner = replace(outer, depth=outer.depth + 1)
                for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
                    found = [block for child in item.children for block in self.blocks(child, inner)]
                    first = found[0] if found else None
                    if not isinstance(first, Paragraph) or first.starts_item:
                        found.insert(0, first := replace(inner, text=[]))
                    first.bullet, first.number = (True, None) if node.type[0] == "b" else (False, number)
                    yield from found
            case "table":
                yield self.table(node)
            case "hr":
                yield Verbatim("rule")
            case "fence" | "code_block":
                kind, _, rest = node.info.strip().partition(" ")
                if kind == "chart":
                    chart = chart_block.chart(f"type: {rest.strip() or 'bar'}\n{node.content}")
                    yield Figure(chart, [Span(chart.title)] if chart.title else [])
                elif kind == "kpi":
                    yield variances.tiles(node.content)
                else:
                    yield Verbatim(
                        kind if kind in ("math", "notes", "dashboard") else "code", node.content.rstrip("\n")
                    )

    def paragraph(self, node: Node, outer: Paragraph) -> Iterator[Block]:
        """Each picture becomes a block of its own."""
        text: Text = []
        for span in [*self.spans(node), None]:
            if span and not span.image:
                text += [span] if text or span.text != "\n" else []
                continue
            if plain(text).strip() or any(each.note for each in text):
                yield replace(outer, text=text[: -1 if text[-1].text == "\n" else None])
            text = []
            if span and span.image:
                yield Figure(span.image, [Span(span.text)] if span.text else [])

    def table(self, node: Node) -> Table:
        cells = [row.children for section in node.children for row in section.children]
        rows = [[list(self.spans(cell)) for cell in row] for row in cells]
        variances.colour(rows)
        sides = []
        for head, (_, *column) in zip(cells[0], zip(*rows, strict=True), strict=True):
            texts = [
                text for text in (plain(cell).strip() for cell in column) if text not in chart_block.NOTHING
            ]
            figures = 4 * sum(map(_is_quantity, texts)) > 3 * len(texts)
            sides.append(
                str(head.attrs.get("style", "")).partition(":")[2] or ("right" if figures else "left")
            )
        return Table(rows, sides)

    def spans(self, node: Node, outer: Span | None = None) -> Iterator[Span]:
        outer = outer or Span()
        for child in node.children:
            match child.type:
                case "image":
                    yield Span(child.content, image=self.image(str(child.attrs["src"])))
                case "softbreak" | "hardbreak":
                    yield Span("\n")
                case "footnote_ref":
                    yield Span(note=child.meta["id"] + 1)
                case "code_inline" | "math":
                    kind = child.type.removesuffix("_inline")
                    yield replace(outer, text=child.content, marks=outer.marks | {kind})
                case "text":
                    yield from _with_links(child.content, outer)
                case "link":
                    link, passage = str(child.attrs["href"]), str(child.attrs.get("title", ""))
                    yield from self.spans(child, replace(outer, link=link, passage=passage))
                case kind:
                    yield from self.spans(child, replace(outer, marks=outer.marks | ({kind} - {"inline"})))


def _with_links(text: str, outer: Span) -> Iterator[Span]:
    at = 0
    for found in () if outer.link else URL.finditer(text):
        address = found[0].rstrip(".,;:!?")
        if "/wiki/" not in address:
            address = re.sub(r"(?<=[A-Za-z0-9])[\u4e00-\u9fff]+$", "", address)
        yield from [replace(outer, text=text[at : found.start()])] if found.start() > at else []
        yield replace(outer, text=address, link=address)
        at = found.start() + len(address)
    yield from [replace(outer, text=text[at:])] if text[at:] else []


def _take_title(report: Report) -> None:
    blocks = report.blocks
    if blocks and isinstance(first := blocks[0], Heading) and first.level == 1:
        report.title = first.text
        del blocks[0]
        if blocks and isinstance(line := blocks[0], Paragraph) and not line.depth and not line.quoted:
            after = next((b for b in blocks[1:] if not (isinstance(b, Verbatim) and b.kind == "notes")), None)
            alone = isinstance(after, Heading | Verbatim) and not plain(line.text).endswith((".", "。"))
            if len(plain(line.text)) <= 120 and (alone or all("em" in span.marks for span in line.text)):
                report.subtitle = [replace(span, marks=span.marks - {"em"}) for span in line.text]
                del blocks[0]
    headings = [block for block in blocks if isinstance(block, Heading)]
    levels = sorted({heading.level for heading in headings})
    for heading in headings:
        heading.level = levels.index(heading.level) + 1


def _number(report: Report) -> None:
    """A line such as "Table: Sales" just above a table is its caption."""
    blocks: list[Block] = []
    counts = {Table: 0, Figure: 0}
    for block in report.blocks:
        above = blocks[-1] if blocks else None
        if isinstance(block, Table) and isinstance(above, Paragraph) and above.text and not above.depth:
            if _CAPTION.match(above.text[0].text):
                block.caption = _without(_CAPTION, above.text)
                blocks.pop()
        elif isinstance(block, Figure) and block.caption:
            block.caption = _without(_OWN_NUMBER, block.caption)
        if isinstance(block, Table | Figure) and block.caption:
            kind = Table if isinstance(block, Table) else Figure
            block.number = counts[kind] = counts[kind] + 1
        blocks.append(block)
    report.blocks = blocks


def _find_leads(blocks: list[Block]) -> None:
    for above, block, below in zip([None, *blocks], blocks, blocks[1:], strict=False):
        if isinstance(block, Paragraph) and ems(text := plain(block.text)) < 130:
            between = isinstance(above, Heading) and isinstance(below, Table | Figure)
            block.leads = between or text.endswith((":", "："))


def _without(label: re.Pattern[str], text: Text) -> Text:
    found = label.match(text[0].text)
    return [replace(text[0], text=text[0].text[found.end() if found else 0 :]), *text[1:]]


def _link_headings(report: Report) -> None:
    def letters(text: str) -> str:
        return re.sub(r"[\W_]", "", text.casefold())

    anchors: dict[str, str] = {}
    for number, heading in enumerate((block for block in report.blocks if isinstance(block, Heading)), 1):
        heading.anchor = f"section{number}"
        anchors.setdefault(letters(plain(heading.text)), heading.anchor)
    for text in [*report.texts(), *report.notes]:
        for at, span in enumerate(text):
            if span.link.startswith("#"):
                anchor = anchors.get(letters(unquote(span.link)))
                text[at] = replace(span, link=f"#{anchor}" if anchor else "")
                if not anchor:
                    report.warnings.append(f"the link to {unquote(span.link)} matches no heading.")


def _is_quantity(text: str) -> bool:
    """007 is a code, and "3 apples" a phrase."""
    amount = amount_in(text.lstrip("±~≈<> "), any_unit=True)
    if not amount or (amount.digits[0] == "0" and amount.digits[1:2].isdigit()):
        return False
    return amount.before in {"", *MONEY_SIGNS} and amount.after.strip("%万亿元kKMB×x€") in ("", "bn", "pp")


def _image(address: str, folders: list[Path]) -> Image:
    if re.match(r"(?i)https?:", address):
        raise Refusal(f"The image {address} is on the web. Download it, then give its path.")
    names = (unquote(address), address)
    found = (folder / name for folder in folders for name in names if (folder / name).is_file())
    file = next(found, None) or existing(names[0])
    try:
        return image_from(file.read_bytes() if file.is_file() else b"")
    except Exception:  # Pillow's decoders raise many types.
        raise Refusal(f"{file} is not a picture that a report can hold. Save it as PNG or JPEG.") from None


def image_from(data: bytes) -> Image:
    from PIL import Image as Pillow
    from PIL import ImageOps

    with Pillow.open(io.BytesIO(data)) as original:
        original.load()
        if original.format == "PNG" and max(original.size) <= 2400:
            return Image(data, "image/png", *original.size)
        kind = "JPEG" if original.format == "JPEG" else "PNG"
        picture = ImageOps.exif_transpose(original).convert("RGB" if kind == "JPEG" else "RGBA")
    picture.thumbnail((2400, 2400))
    picture.save(buffer := io.BytesIO(), kind, quality=90)
    return Image(buffer.getvalue(), f"image/{kind.lower()}", *picture.size)
