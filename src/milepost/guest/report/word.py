"""A report as a Word document, with Word's own headings, lists, footnotes, formulas and charts."""

from __future__ import annotations

import io
import re
from html import escape
from itertools import count
from typing import Any

from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part, XmlPart
from docx.oxml import parse_xml
from docx.oxml.ns import qn
from lxml import etree

from ..documents import charts, office_charts
from ..documents.design import NAVY, RULE, TINT, TONES, ems
from ..ooxml import local
from . import latex, word_styles
from .content import Block, Figure, Heading, Image, Paragraph, Report, Span, Table, Text, Verbatim, plain
from .word_styles import element

_EMUS_IN_A_TWIP, _EMUS_IN_A_MM = 635, 36_000
_INDENT = 380
_PLACE = re.compile(r"\s*\{\{\s*(?:content|正文)\s*\}\}\s*")
_AFTER_UPDATING = (
    "hdrShapeDefaults",
    "footnotePr",
    "endnotePr",
    "compat",
    "docVars",
    "rsids",
    "mathPr",
    "themeFontLang",
)


def render(report: Report, template: bytes | None = None) -> bytes:
    writer = _Writer(report, template)
    writer.write()
    writer.document.save(buffer := io.BytesIO())
    return buffer.getvalue()


def _run(text: str, look: str = "") -> str:
    shown = re.sub(
        "[\n\t]",
        lambda m: f'</w:t><w:{"tab" if m[0] == chr(9) else "br"}/><w:t xml:space="preserve">',
        escape(text),
    )
    return f'<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{shown}</w:t></w:r>'


def _mark(kind: str, look: str = "") -> str:
    return f'<w:r><w:rPr>{look}</w:rPr><w:fldChar w:fldCharType="{kind}"/></w:r>'


def _opening(code: str, look: str = "") -> str:
    instruction = f'<w:r><w:rPr>{look}</w:rPr><w:instrText xml:space="preserve"> {code} </w:instrText></w:r>'
    return _mark("begin", look) + instruction + _mark("separate", look)


def _field(code: str, value: object, look: str = "") -> str:
    return _opening(code, look) + _run(str(value), look) + _mark("end", look)


class _Writer:
    def __init__(self, report: Report, template: bytes | None) -> None:
        self.report, self.own_design = report, not template
        self.document, self.styles = word_styles.start(report, template)
        section = self.document.sections[-1]
        margins = (section.left_margin or 0) + (section.right_margin or 0)
        self.width = (section.page_width - margins) // _EMUS_IN_A_TWIP if section.page_width else 9000
        self.ids = count(10_000)
        self.noted: dict[int, int] = {}
        self.counters: dict[int, tuple[int | None, int]] = {}
        """For each depth of list: the number that would come next, and the numbering's id."""

    def write(self) -> None:
        report, body = self.report, self.document.element.body
        texts = {p: "".join(t.text or "" for t in p.iter(qn("w:t"))) for p in body.findall(qn("w:p"))}
        place = next((p for p, text in texts.items() if _PLACE.fullmatch(text)), None)
        covers = [
            p
            for p, text in texts.items()
            if place is not None and re.fullmatch(r"\s*\{\{(title|标题)\}\}\s*", text)
        ]
        for cover in covers:
            for at, piece in enumerate(cover.iter(qn("w:t"))):
                piece.text = "" if at else plain(report.title)
        if place is None:
            self.clear(body)
            body.insert(0, place := element("<w:p/>"))
        titles = (("title", [] if covers else report.title), ("subtitle", report.subtitle))
        pieces = [self.paragraph(style, self.text(text)) for style, text in titles if text]
        pieces += [self.contents(), *map(self.block, report.blocks)]
        for block in list(element(f"<w:body>{''.join(pieces)}</w:body>")):
            if local(block) == "tbl":
                # lxml moves a tree in a time that grows with the square of its size.
                place.addprevious(table := block.makeelement(block.tag))
                table.extend(list(block))
            else:
                place.addprevious(block)
        if len(body) > 2:
            body.remove(place)
        if self.own_design:
            before, after = report.word("page").split("{}")
            name = _run(f"{report.name if ems(report.name) < 42 else ''}\t{before}")
            footer = self.document.sections[0].footer._element
            footer[:] = [
                element(self.paragraph("footer", name + _field("PAGE", 1) + _run(after), self.tab("none")))
            ]

    def clear(self, body: Any) -> None:
        """Only the template's page, headers and styles are wanted, so its text leaves no trace."""
        last = self.document.sections[-1]._sectPr
        for section in reversed(self.document.sections[:-1]):
            for link in section._sectPr.xpath("w:headerReference|w:footerReference"):
                if not last.xpath(f"w:{local(link)}[@w:type='{link.get(qn('w:type'))}']"):
                    last.insert(0, link)
        keys = set(body.xpath("*[not(self::w:sectPr)]//@r:*")) - set(last.xpath(".//@r:*"))
        body.clear_content()
        for key, relation in list(self.document.part.rels.items()):
            if key in keys or re.search(r"/(?:comments\w*|footnotes|endnotes)$", relation.reltype):
                del self.document.part.rels[key]
        for setting in list(self.document.settings.element):
            if local(setting) in ("footnotePr", "endnotePr"):
                self.document.settings.element.remove(setting)

    def paragraph(self, style: str, runs: str, settings: str = "") -> str:
        named = f'<w:pStyle w:val="{self.styles[style]}"/>' if style else ""
        return f"<w:p><w:pPr>{named}{settings}</w:pPr>{runs}</w:p>"

    def styled(self, style: str) -> str:
        return f'<w:rStyle w:val="{self.styles[style]}"/>'

    def tab(self, leader: str) -> str:
        return f'<w:tabs><w:tab w:val="right" w:leader="{leader}" w:pos="{self.width}"/></w:tabs>'

    def bookmarked(self, name: str, runs: str) -> str:
        key = next(self.ids)
        return f'<w:bookmarkStart w:id="{key}" w:name="{name}"/>{runs}<w:bookmarkEnd w:id="{key}"/>'

    def contents(self) -> str:
        if not (headings := self.report.contents):
            return ""
        entries = [
            f'<w:hyperlink w:anchor="{h.anchor}">{_run(plain(h.text) + chr(9))}'
            f"{_field(f'PAGEREF {h.anchor}', '')}</w:hyperlink>"
            for h in headings
        ]
        entries[0] = _opening(rf'TOC \o "1-{max(h.level for h in headings)}" \h \z') + entries[0]
        # Only the program that lays out the pages knows their numbers.
        settings = self.document.settings.element
        if settings.find(qn("w:updateFields")) is None:
            at = next((n for n, each in enumerate(settings) if local(each) in _AFTER_UPDATING), len(settings))
            settings.insert(at, element('<w:updateFields w:val="true"/>'))
        entries[-1] += _mark("end")
        lines = (
            self.paragraph(f"toc {h.level}", e, self.tab("dot"))
            for h, e in zip(headings, entries, strict=True)
        )
        title = self.paragraph("toc heading", _run(self.report.word("contents")))
        return title + "".join(lines) + '<w:p><w:r><w:br w:type="page"/></w:r></w:p>'

    def block(self, block: Block) -> str:
        match block:
            case Heading(level, text, anchor):
                return self.paragraph(
                    f"heading {level}", self.bookmarked(anchor, self.text(text)), "<w:keepNext/>"
                )
            case Paragraph(text, depth, quoted=quoted):
                settings = "<w:keepNext/>" * block.leads
                settings += (
                    self.numbering(block)
                    if block.starts_item
                    else f'<w:ind w:left="{_INDENT * depth}"/>' * bool(depth)
                )
                return self.paragraph(
                    "quote" if quoted else "list paragraph" * bool(depth), self.text(text), settings
                )
            case Table():
                return self.caption(block, "<w:keepNext/>") + self.table(block)
            case Figure(content, caption):
                centred = '<w:jc w:val="center"/>'
                drawing = (
                    self.picture(content, plain(caption), self.width)
                    if isinstance(content, Image)
                    else self.chart(content)
                )
                kept = (
                    "<w:keepNext/>" * bool(caption)
                    + '<w:spacing w:before="120" w:after="40" w:line="240" w:lineRule="auto"/>'
                )
                return self.paragraph("", drawing, f'{kept}<w:ind w:firstLine="0"/>{centred}') + self.caption(
                    block, f'<w:spacing w:after="240"/>{centred}'
                )
            case Verbatim("math", source):
                return self.paragraph(
                    "", f"<m:oMathPara>{latex.office(source)}</m:oMathPara>", '<w:jc w:val="center"/>'
                )
            case Verbatim("code", source):
                return self.paragraph("code", _run(source))
            case Verbatim("rule"):
                return self.paragraph(
                    "", "", f'<w:pBdr><w:bottom w:val="single" w:sz="4" w:color="{RULE}"/></w:pBdr>'
                )
        return ""

    def caption(self, block: Table | Figure, settings: str) -> str:
        if not block.number:
            return ""
        word, look = self.report.label(block).split()[0], f'<w:b/><w:color w:val="{NAVY}"/>' * self.own_design
        label = _run(f"{word} ", look) + _field(rf"SEQ {word} \* ARABIC", block.number, look)
        return self.paragraph("caption", label + _run("\u2002") + self.text(block.caption), settings)

    def numbering(self, item: Paragraph) -> str:
        expected, key = self.counters.get(item.depth, (None, 0))
        if not key or item.number != expected:
            root = self.part("numbering", RELATIONSHIP_TYPE.NUMBERING, CONTENT_TYPE.WML_NUMBERING, "").element
            key = max(map(int, ["0", *root.xpath("*/@w:numId|*/@w:abstractNumId")])) + 1
            form, sign = ("bullet", "•\u2013"[item.depth % 2 == 0]) if item.bullet else ("decimal", "%1.")
            definition = element(
                f'<w:abstractNum w:abstractNumId="{key}"><w:lvl w:ilvl="0"><w:start w:val="{item.number or 0}"/>'
                f'<w:numFmt w:val="{form}"/><w:lvlText w:val="{sign}"/><w:pPr><w:ind w:left="{_INDENT * item.depth}" '
                f'w:hanging="{_INDENT}"/></w:pPr></w:lvl></w:abstractNum>'
            )
            root.insert(len(root.xpath("w:numPicBullet|w:abstractNum")), definition)
            use = element(f'<w:num w:numId="{key}"><w:abstractNumId w:val="{key}"/></w:num>')
            root.insert(len(root.xpath("w:numPicBullet|w:abstractNum|w:num")), use)
        self.counters[item.depth] = None if item.number is None else item.number + 1, key
        return f'<w:numPr><w:ilvl w:val="0"/><w:numId w:val="{key}"/></w:numPr>'

    def part(self, name: str, relation: str, content_type: str, content: str) -> Any:
        """One of the document's parts, made if need be, with a tree that can be changed."""
        main = self.document.part
        key, old = next(
            ((k, r.target_part) for k, r in main.rels.items() if r.reltype == relation), ("", None)
        )
        if isinstance(old, XmlPart):
            return old
        root = parse_xml(old.blob) if old else element(f"<w:{name}>{content}</w:{name}>")
        new = XmlPart(PackURI(f"/word/{name}.xml"), content_type, root, main.package)
        if old:
            new.rels.update(old.rels)
            del main.rels[key]
        main.relate_to(new, relation)
        return new

    def table(self, table: Table) -> str:
        scale = table.scale(self.width / 190)
        widths = [round(share * self.width) for share in table.shares(self.width / 190 / scale)]
        size = f'<w:sz w:val="{round(19 * scale)}"/>' * (scale < 1)
        rows = []
        for number, row in enumerate(table.rows):
            # A short table stays on one page, and a long one leaves no row alone at either end.
            left = len(table.rows) - 1 - number
            kept = "<w:keepNext/>" * bool(left and (len(table.rows) < 14 or number < 2 or left < 2))
            head = not number
            look = f'<w:b/><w:color w:val="{NAVY}"/>' * (head and self.own_design) + size
            shade = f'<w:shd w:val="clear" w:fill="{TINT}"/>' * (head and self.own_design)
            cells = "".join(
                f'<w:tc><w:tcPr><w:tcW w:w="{width}" w:type="dxa"/>{shade}<w:vAlign w:val="center"/></w:tcPr>'
                + self.paragraph(
                    "table text", self.text(cell, look, room=width - 240), f'{kept}<w:jc w:val="{side}"/>'
                )
                + "</w:tc>"
                for cell, side, width in zip(row, table.sides, widths, strict=True)
            )
            whole = "<w:cantSplit/>" * all(len(plain(cell)) < 200 for cell in row)
            rows.append(f"<w:tr><w:trPr>{whole}{'<w:tblHeader/>' * head}</w:trPr>{cells}</w:tr>")
        grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in widths)
        settings = (
            f'<w:tblStyle w:val="{self.styles["report table"]}"/><w:tblW w:w="{sum(widths)}" w:type="dxa"/>'
            '<w:tblLayout w:type="fixed"/><w:tblLook w:val="0020" w:firstRow="1"/>'
        )
        # Word joins tables that touch.
        gap = self.paragraph("", "", '<w:spacing w:after="0" w:line="180" w:lineRule="exact"/>')
        return (
            f"<w:tbl><w:tblPr>{settings}</w:tblPr><w:tblGrid>{grid}</w:tblGrid>{''.join(rows)}</w:tbl>{gap}"
        )

    def text(self, text: Text, look: str = "", owner: Any = None, room: int = 0) -> str:
        return "".join(self.span(span, look, owner or self.document.part, room) for span in text)

    def span(self, span: Span, look: str, owner: Any, room: int) -> str:
        if span.note:
            return self.note(span.note)
        if span.image:
            return self.picture(span.image, span.text, room or self.width)
        if "math" in span.marks:
            return latex.office(span.text)
        style = self.styled("hyperlink") if span.link else self.styled("inline code") * ("code" in span.marks)
        bold = "<w:b/>" * (bool({"strong", "big"} & span.marks) or "<w:b/>" in look)
        marks = bold + "<w:i/>" * ("em" in span.marks) + "<w:strike/>" * ("s" in span.marks)
        if "big" in span.marks:
            look = f'<w:color w:val="{NAVY}"/>' * self.own_design + '<w:sz w:val="36"/>'
        elif tone := next((TONES[mark] for mark in span.marks if mark in TONES), ""):
            look = f'<w:color w:val="{tone}"/>{look}'
        run = _run(span.text, style + marks + look.replace("<w:b/>", ""))
        if span.link.startswith("#"):
            return f'<w:hyperlink w:anchor="{span.link[1:]}">{run}</w:hyperlink>'
        if span.link:
            key = owner.relate_to(span.link, RELATIONSHIP_TYPE.HYPERLINK, is_external=True)
            return f'<w:hyperlink r:id="{key}">{run}</w:hyperlink>'
        return run

    def note(self, number: int) -> str:
        look = self.styled("footnote reference")
        if number in self.noted:
            return _field(rf"NOTEREF _Note{self.noted[number]} \f \h", number, look)
        separators = "".join(
            f'<w:footnote w:type="{kind}" w:id="{key}"><w:p><w:r><w:{kind}/></w:r></w:p></w:footnote>'
            for key, kind in ((-1, "separator"), (0, "continuationSeparator"))
        )
        part = self.part("footnotes", RELATIONSHIP_TYPE.FOOTNOTES, CONTENT_TYPE.WML_FOOTNOTES, separators)
        self.noted[number] = key = max(int(note.get(qn("w:id"))) for note in part.element) + 1
        runs = f"<w:r><w:rPr>{look}</w:rPr><w:footnoteRef/></w:r>{_run(' ')}"
        runs += self.text(self.report.notes[number - 1], owner=part)
        part.element.append(
            element(f'<w:footnote w:id="{key}">{self.paragraph("footnote text", runs)}</w:footnote>')
        )
        return self.bookmarked(
            f"_Note{key}", f'<w:r><w:rPr>{look}</w:rPr><w:footnoteReference w:id="{key}"/></w:r>'
        )

    def picture(self, image: Image, alt: str, room: int) -> str:
        tallest = 190 * _EMUS_IN_A_MM * image.width // image.height
        width = min(room * _EMUS_IN_A_TWIP, image.width * 914_400 // 110, tallest)
        inline = self.document.part.new_pic_inline(io.BytesIO(image.data), width, None)
        inline.docPr.attrib.update({"descr": alt, "id": str(next(self.ids))})
        return f"<w:r><w:drawing>{etree.tostring(inline, encoding='unicode')}</w:drawing></w:r>"

    def chart(self, chart: charts.Chart) -> str:
        main, number, root = self.document.part, next(self.ids), office_charts.office_xml(chart, titled=False)
        part = XmlPart(
            PackURI(f"/word/charts/chart{number}.xml"), office_charts.CONTENT_TYPE, root, main.package
        )
        name, values = (
            PackURI(f"/word/embeddings/chart{number}.xlsx"),
            office_charts.office_data(chart)[1].xlsx_blob,
        )
        data = Part(name, CONTENT_TYPE.SML_SHEET, values, main.package)
        root.get_or_add_externalData().rId = part.relate_to(data, RELATIONSHIP_TYPE.PACKAGE)
        tall = 20 + 6.5 * len(chart.categories) * len(chart.series) if chart.kind == "barh" else 68
        return (
            f'<w:r><w:drawing><wp:inline><wp:extent cx="{self.width * _EMUS_IN_A_TWIP}" '
            f'cy="{round(min(max(tall, 50), 190) * _EMUS_IN_A_MM)}"/><wp:docPr id="{number}" name="Chart {number}" '
            f'descr="{escape(chart.title)}"/><a:graphic><a:graphicData uri="{office_charts.NAMESPACE}">'
            f'<c:chart r:id="{main.relate_to(part, RELATIONSHIP_TYPE.CHART)}"/></a:graphicData></a:graphic>'
            "</wp:inline></w:drawing></w:r>"
        )
