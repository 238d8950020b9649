"""A report as a PowerPoint deck, with real tables, charts that can be edited, and speaker notes."""

from __future__ import annotations

import copy
import io
from typing import Any

from pptx.dml.color import RGBColor
from pptx.enum.dml import MSO_THEME_COLOR as Theme
from pptx.enum.shapes import MSO_SHAPE
from pptx.enum.shapes import PP_PLACEHOLDER as Kind
from pptx.enum.text import MSO_ANCHOR, MSO_AUTO_SIZE, PP_ALIGN
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.util import Pt

from ..documents import charts, office_charts
from ..documents.design import CODE_FONT, RULE, TONES, ems
from . import latex, slide_master
from .content import Figure, Image, Paragraph, Report, Span, Table, Text, Tiles, plain, texts_of
from .slide_master import BODIES, TITLES, Box, box_of, holder, place
from .slide_plan import (
    CAPTION,
    INDENT,
    LEADING,
    MOST_NOTES,
    NOTE_LINE,
    PARAGRAPH_GAP,
    Prose,
    Slide,
    height_of,
    lines_of,
    plan,
    row_heights,
    tiles_across,
)

_UNSTYLED_TABLE = "{2D5ABB26-0587-4C30-8999-92F81FD0307C}"
_FORMULA_PPI, _FORMULA_POINTS = 600, 10.5


def render(report: Report, template: bytes | None = None) -> bytes:
    writer = _Writer(report, template)
    writer.write()
    writer.master.deck.save(buffer := io.BytesIO())
    return buffer.getvalue()


def _drawn(xml: str) -> Any:
    tag = xml[1:].split(">")[0].split()[0].rstrip("/")
    return parse_xml(xml.replace(tag, f"{tag} {nsdecls('a')}", 1))


def _cell_look(size: float, *, is_header: bool, is_ruled: bool) -> Any:
    colour = '<a:schemeClr val="tx2"/>' if is_ruled else f'<a:srgbClr val="{RULE}"/>'
    sides = "".join(f'<a:ln{edge} w="0"><a:noFill/></a:ln{edge}>' for edge in "LR")
    under = f'<a:lnB w="{12700 if is_ruled else 6350}"><a:solidFill>{colour}</a:solidFill></a:lnB>'
    fill = '<a:solidFill><a:schemeClr val="bg2"/></a:solidFill>' if is_header else "<a:noFill/>"
    margin = int(Pt(size / 2))
    return _drawn(f'<a:tcPr anchor="ctr" marL="{margin}" marR="{margin}">{sides}{under}{fill}</a:tcPr>')


class _Writer:
    def __init__(self, report: Report, template: bytes | None) -> None:
        self.report, self.master = report, slide_master.start(report.name, template)
        self.scale = self.master.deck.slide_height / Pt(540)
        self.targets: dict[str, Any] = {}

    def write(self) -> None:
        report, master, slides = self.report, self.master, self.master.deck.slides
        opening, planned = plan(report, master.body, self.scale)
        pages = []
        if report.title or not planned:
            pages.append((slides.add_slide(master.cover), Slide(report.title, spoken=opening)))
        pages += [(slides.add_slide(master.content if s.placed else master.section), s) for s in planned]
        self.targets = {anchor: page for page, slide in pages for anchor in slide.anchors}
        if report.subtitle and (subtitle := holder(pages[0][0], (Kind.SUBTITLE, Kind.BODY))):
            self.text(subtitle.text_frame.paragraphs[0], report.subtitle)
        for page, slide in pages:
            self.fill(page, slide)

    def fill(self, page: Any, slide: Slide) -> None:
        title, points = holder(page, TITLES), (28 if slide.placed else 42) * self.scale
        room, size = box_of(title), points
        while (
            size > 14
            and lines_of(plain(slide.title), (room.width - 15) / size) * size * 1.2 > room.height - 7
        ):
            size -= 2
        self.text(title.text_frame.paragraphs[0], slide.title, size if size < points else None)
        for item, box, size in slide.placed:
            if isinstance(item, list):
                self.prose(page, item, box, size)
            elif isinstance(item, Tiles):
                self.tiles(page, item, box)
            elif isinstance(item, Table):
                self.table(page, item, box, size)
            elif isinstance(item, Figure):
                self.figure(page, item, box, size)
            else:
                from .pdf import formula_picture

                image = formula_picture(item.source, _FORMULA_PPI)
                self.picture(page, image, item.source, box, 72 / _FORMULA_PPI * size / _FORMULA_POINTS)
        for unused in [
            shape for shape in page.placeholders if not shape.has_text_frame or not shape.text_frame.text
        ]:
            unused.element.getparent().remove(unused.element)
        if slide.placed:
            self.footnotes(page, slide)
            self.furniture(page)
        if slide.spoken:
            page.notes_slide.notes_text_frame.text = "\n".join(slide.spoken)

    def furniture(self, page: Any) -> None:
        """A slide shows its layout's number and footer only if it has copies of them."""
        for kind in (Kind.FOOTER, Kind.SLIDE_NUMBER):
            if (shape := holder(page.slide_layout, (kind,))) and shape.text_frame.text:
                own = copy.deepcopy(shape.element)
                own.xpath(".//p:cNvPr")[0].set("id", str(page.shapes._next_shape_id))
                page.shapes._spTree.append(own)

    def footnotes(self, page: Any, slide: Slide) -> None:
        """The start of each. If any is cut, the last slides have them whole."""
        blocks = [
            block for item, *_ in slide.placed for block in (item if isinstance(item, list) else [item])
        ]
        numbers = sorted(
            {span.note for block in blocks for text in texts_of(block) for span in text if span.note}
        )
        if numbers := numbers[:MOST_NOTES]:
            body, height = self.master.body, NOTE_LINE * len(numbers) + 4
            frame = self.frame(page, body._replace(top=body.top + body.height - height, height=height))
            for at, number in enumerate(numbers):
                note = self.report.notes[number - 1]
                fits = [end for end in range(len(note) + 1) if ems(plain(note[:end])) < body.width / 10 - 5]
                paragraph = frame.add_paragraph() if at else frame.paragraphs[0]
                self.text(paragraph, [Span(f"[{number}] "), *(note[: fits[-1]] or [Span("…")])], 10)

    def frame(self, page: Any, box: Box) -> Any:
        frame = page.shapes.add_textbox(*box.emus).text_frame
        frame.word_wrap, frame.margin_left, frame.margin_top, frame.margin_bottom = True, 0, 0, 0
        return frame

    def prose(self, page: Any, blocks: Prose, box: Box, size: float) -> None:
        if (body := holder(page, BODIES)) and not body.text_frame.text:
            place(body, box)
            frame = body.text_frame
        else:
            frame = self.frame(page, box)
        frame.auto_size = MSO_AUTO_SIZE.NONE
        # A few lines on a slide of their own are spread out.
        spare = max(box.height - height_of(blocks, box.width, size), 0) / len(blocks)
        gap = size * PARAGRAPH_GAP + min(0.8 * spare, 1.6 * size)
        if spare > size / 2:
            frame.vertical_anchor = MSO_ANCHOR.MIDDLE
        for at, block in enumerate(blocks):
            paragraph = frame.add_paragraph() if at else frame.paragraphs[0]
            points = size if isinstance(block, Paragraph) else 0.75 * size
            paragraph.line_spacing = Pt(points * LEADING)
            paragraph.space_before, paragraph.space_after = Pt(0), Pt(gap * (at < len(blocks) - 1))
            if not isinstance(block, Paragraph):
                block = Paragraph([Span(block.source, frozenset({"code"}))])
            paragraph.level = min(max(block.depth - 1, 0), 4)
            settings, indent = paragraph._p.get_or_add_pPr(), Pt(size * INDENT)
            settings.attrib.update(
                {"marL": str(indent * block.depth), "indent": str(-indent * block.starts_item)}
            )
            if block.number is not None:
                # PowerPoint counts on from the paragraph above only while the start is the same.
                above = [b for b in blocks[:at] if isinstance(b, Paragraph) and b.depth <= block.depth]
                start = block.number
                while above and above[-1].depth == block.depth and above.pop().number == start - 1:
                    start -= 1
                settings.append(_drawn('<a:buFont typeface="+mj-lt"/>'))
                settings.append(
                    _drawn(f'<a:buAutoNum type="arabicPeriod" startAt="{min(max(start, 1), 32767)}"/>')
                )
            elif block.bullet:
                settings.append(_drawn('<a:buFont typeface="Arial"/>'))
                settings.append(_drawn(f'<a:buChar char="{"•–"[block.depth % 2 == 0]}"/>'))
            else:
                settings.append(_drawn("<a:buNone/>"))
            self.text(paragraph, block.text, points, italic=block.quoted and not self.report.chinese)

    def under_caption(self, page: Any, table: Table, box: Box) -> Box:
        if not table.caption:
            return box
        heading = self.frame(page, box._replace(height=CAPTION)).paragraphs[0]
        self.text(heading, table.caption, 14 * self.scale, heading=True)
        return box._replace(top=box.top + CAPTION, height=box.height - CAPTION)

    def tiles(self, page: Any, tiles: Tiles, box: Box) -> None:
        box, across, gap = self.under_caption(page, tiles, box), tiles_across(tiles), 12
        width = (box.width + gap) / across - gap
        height = (box.height + gap) / -(-len(tiles.sides) // across) - gap
        large = 1.2 if height > 140 else 1
        sizes = [
            min(
                size * large * self.scale,
                (width - 20) * lines / max(1, *(1.08 * ems(plain(cell)) for cell in row)),
            )
            for row, size, lines in zip(tiles.rows, (15, 32, 14), (large**3, 1, large**3), strict=False)
        ]
        for number, texts in enumerate(zip(*tiles.rows, strict=True)):
            down, along = divmod(number, across)
            own = Box(box.left + along * (width + gap), box.top + down * (height + gap), width, height)
            shape = page.shapes.add_shape(MSO_SHAPE.RECTANGLE, *own.emus)
            shape.element.remove(shape.element.find("{*}style"))
            shape.fill.solid()
            shape.fill.fore_color.theme_color = Theme.BACKGROUND_2
            frame = shape.text_frame
            frame.word_wrap, frame.vertical_anchor = True, MSO_ANCHOR.MIDDLE
            for at, (text, size) in enumerate(zip(texts, sizes, strict=True)):
                paragraph = frame.add_paragraph() if at else frame.paragraphs[0]
                paragraph.alignment = PP_ALIGN.CENTER
                self.text(paragraph, text, size, heading=at == 1)

    def table(self, page: Any, table: Table, box: Box, size: float) -> None:
        box = self.under_caption(page, table, box)
        drawn = page.shapes.add_table(len(table.rows), len(table.sides), *box.emus).table
        drawn.horz_banding, drawn._tbl.tblPr[0].text = False, _UNSTYLED_TABLE
        for column, share in zip(drawn.columns, table.shares(box.width / size), strict=True):
            column.width = Pt(share * box.width)
        heights = row_heights(table, box.width, size)
        sides = [_drawn(f'<a:pPr algn="{PP_ALIGN[side.upper()].xml_value}"/>') for side in table.sides]
        for number, (row, texts) in enumerate(zip(drawn.rows, table.rows, strict=True)):
            row._tr.h = Pt(heights[number] * box.height / sum(heights))
            look = _cell_look(size, is_header=not number, is_ruled=number in (0, len(heights) - 1))
            for cell, text, side in zip(row.cells, texts, sides, strict=True):
                paragraph = cell.text_frame.paragraphs[0]
                paragraph._p.append(copy.deepcopy(side))
                self.text(paragraph, text, size, heading=not number)
                cell._tc.replace(cell._tc.tcPr, copy.deepcopy(look))

    def figure(self, page: Any, figure: Figure, box: Box, size: float) -> None:
        if isinstance(content := figure.content, charts.Chart):
            kind, data = office_charts.office_data(content)
            shape = page.shapes.add_chart(kind, *box.emus, data)
            shape.element.xpath(".//p:cNvPr")[0].set("descr", content.title)
            office_charts.style(
                shape.chart, content, round(min(size, 14 * self.scale)), titled=True, own_colours=False
            )
            return
        caption = CAPTION * lines_of(plain(figure.caption), box.width / 14) * bool(figure.caption)
        shown = self.picture(
            page, content, plain(figure.caption), box._replace(height=box.height - caption), 1
        )
        if caption:
            line = self.frame(
                page, box._replace(top=shown.top + shown.height + 4, height=caption - 4)
            ).paragraphs[0]
            line.alignment = PP_ALIGN.CENTER
            self.text(line, figure.caption, 13)

    def picture(self, page: Any, image: Image, alt: str, box: Box, largest: float) -> Box:
        scale = min(box.width / image.width, box.height / image.height, largest)
        width, height = image.width * scale, image.height * scale
        shown = Box(box.left + (box.width - width) / 2, box.top + (box.height - height) / 2, width, height)
        page.shapes.add_picture(io.BytesIO(image.data), *shown.emus).element.xpath(".//p:cNvPr")[0].set(
            "descr", alt
        )
        return shown

    def text(
        self,
        paragraph: Any,
        text: Text,
        size: float | None = None,
        *,
        heading: bool = False,
        italic: bool = False,
    ) -> None:
        for span in text:
            pieces = [(f"[{span.note}]", 1)] if span.note else [(span.text, 0)]
            for words, level in latex.linear(span.text) if "math" in span.marks else pieces:
                for at, line in enumerate(words.split("\n")):
                    if at:
                        paragraph.add_line_break()
                    run = paragraph.add_run()
                    run.text, font = line, run.font
                    font.size = size and Pt(round(size * 2) / 2)
                    if heading or "strong" in span.marks:
                        font.bold = True
                    if italic or "em" in span.marks:
                        font.italic = True
                    font._rPr.set("lang", "zh-CN" if self.report.chinese else "en-US")
                    if heading:
                        font.color.theme_color = Theme.TEXT_2
                    if level or span.marks or span.link:
                        self.mark(run, span, level)
        if size and not text:
            paragraph._p.append(_drawn(f'<a:endParaRPr sz="{round(size) * 100}"/>'))

    def mark(self, run: Any, span: Span, level: int) -> None:
        look = run.font._rPr
        if level:
            look.set("baseline", str(level * 30_000))
        if "s" in span.marks:
            look.set("strike", "sngStrike")
        for tone in span.marks & TONES.keys():
            run.font.color.rgb = RGBColor.from_string(TONES[tone])
        if "code" in span.marks:
            run.font.name = CODE_FONT
        if span.link.startswith("#"):
            key = run.part.relate_to(self.targets[span.link[1:]].part, RELATIONSHIP_TYPE.SLIDE)
            look.add_hlinkClick(key).set("action", "ppaction://hlinksldjump")
        elif span.link:
            run.hyperlink.address = span.link
