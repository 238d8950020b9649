"""The Word document that a report starts from: ours, or the user's with the styles that it lacks."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Any

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Mm

from ..documents.design import CHINESE_FONT, CODE_FONT, INK, LATIN_FONT, LINK, MUTED, NAVY, RULE, TINT
from ..ooxml import from_template
from .content import Report

NAMESPACES = nsdecls("w", "r", "m", "wp", "a", "c")


def element(xml: str) -> Any:
    tag = xml[1:].split(">")[0].split()[0].rstrip("/")
    return parse_xml(xml.replace(tag, f"{tag} {NAMESPACES}", 1))


def _look(colour: str, points: float, bold: bool = False) -> str:
    return f'<w:rPr>{"<w:b/>" * bold}<w:color w:val="{colour}"/><w:sz w:val="{points * 2:.0f}"/></w:rPr>'


def _spacing(before: int, after: int, line: int = 240) -> str:
    return f'<w:spacing w:before="{before * 20}" w:after="{after * 20}" w:line="{line}" w:lineRule="auto"/>'


def _line(side: str, colour: str, eighths: int, gap: int = 0) -> str:
    return f'<w:{side} w:val="single" w:sz="{eighths}" w:space="{gap}" w:color="{colour}"/>'


_CODE = f'<w:rFonts w:ascii="{CODE_FONT}" w:hAnsi="{CODE_FONT}"/><w:sz w:val="18"/>'
_RULED = f"<w:pBdr>{_line('bottom', NAVY, 10, 8)}</w:pBdr>"
_PARAGRAPHS = {
    "Title": f"<w:pPr><w:keepNext/>{_RULED}{_spacing(0, 12)}</w:pPr>{_look(NAVY, 23, True)}",
    "Subtitle": f"<w:pPr>{_spacing(0, 10)}</w:pPr>{_look(MUTED, 11.5)}",
    **{
        f"heading {level + 1}": f"<w:pPr><w:keepNext/><w:keepLines/>{_spacing(12 if level else 16, 5)}"
        f'<w:outlineLvl w:val="{level}"/></w:pPr>{_look(NAVY, points, True)}'
        for level, points in enumerate((15, 12, 10.5, 10.5, 10.5, 10.5))
    },
    "TOC Heading": f"<w:pPr><w:keepNext/>{_spacing(16, 8)}</w:pPr>{_look(NAVY, 15, True)}",
    "toc 1": f"<w:pPr>{_spacing(4, 0)}</w:pPr>",
    "toc 2": f'<w:pPr>{_spacing(0, 0)}<w:ind w:left="320"/></w:pPr>',
    "List Paragraph": '<w:pPr><w:spacing w:after="60"/></w:pPr>',
    "Quote": f'<w:pPr><w:pBdr>{_line("left", RULE, 18, 8)}</w:pBdr><w:ind w:left="200"/></w:pPr>{_look(MUTED, 10.5)}',
    "caption": f"<w:pPr>{_spacing(4, 6)}</w:pPr>{_look(MUTED, 9)}",
    "Table Text": f'<w:pPr>{_spacing(2, 2)}<w:ind w:firstLine="0"/></w:pPr><w:rPr><w:sz w:val="19"/></w:rPr>',
    "Code": f'<w:pPr><w:shd w:val="clear" w:fill="{TINT}"/>{_spacing(4, 8)}</w:pPr><w:rPr>{_CODE}</w:rPr>',
    "footnote text": f"<w:pPr>{_spacing(0, 2)}</w:pPr>{_look(MUTED, 8)}",
    "footer": f"<w:pPr>{_spacing(0, 0)}</w:pPr>{_look(MUTED, 8.5)}",
}
_CHARACTERS = {
    "Hyperlink": f'<w:rPr><w:color w:val="{LINK}"/></w:rPr>',
    "footnote reference": '<w:rPr><w:vertAlign w:val="superscript"/></w:rPr>',
    "Inline Code": f"<w:rPr>{_CODE}</w:rPr>",
}
_TABLES = {
    "Report Table": f"<w:tblPr><w:tblBorders>{_line('bottom', NAVY, 6)}{_line('insideH', RULE, 4)}</w:tblBorders>"
    '<w:tblCellMar><w:left w:w="110" w:type="dxa"/><w:right w:w="110" w:type="dxa"/></w:tblCellMar></w:tblPr>'
    f'<w:tblStylePr w:type="firstRow"><w:rPr><w:b/><w:color w:val="{NAVY}"/></w:rPr><w:tcPr><w:tcBorders>'
    f'{_line("bottom", NAVY, 6)}</w:tcBorders><w:shd w:val="clear" w:fill="{TINT}"/></w:tcPr></w:tblStylePr>'
}


def start(report: Report, template: bytes | None) -> tuple[Any, dict[str, str]]:
    """The document, and its styles' ids by name. Word in another language has other ids."""
    document = from_template(template, docx.Document) if template else _blank(report)
    properties = document.core_properties
    properties.title, properties.modified = report.name, datetime.now(UTC)
    root = document.styles.element
    known = {(style.name_val or "").lower(): style.styleId for style in root.style_lst}
    for kind, styles in (("paragraph", _PARAGRAPHS), ("character", _CHARACTERS), ("table", _TABLES)):
        based = f'<w:basedOn w:val="{known["normal"]}"/>' if kind == "paragraph" and "normal" in known else ""
        for name, look in styles.items():
            if name.lower() not in known:
                known[name.lower()] = key = name.title().replace(" ", "")
                head = f'<w:style w:type="{kind}" w:styleId="{key}"><w:name w:val="{name}"/>'
                root.append(element(f"{head}{based}<w:qFormat/>{look}</w:style>"))
    return document, known


def _blank(report: Report) -> Any:
    document = docx.Document()
    section, properties, styles = document.sections[0], document.core_properties, document.styles.element
    section.page_width, section.page_height = Mm(210), Mm(297)
    section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = Mm(25)
    properties.author, properties.comments, properties.created = "", "", datetime.now(UTC)
    for style in styles.style_lst:
        if not style.default:
            styles.remove(style)
    fonts = f'w:ascii="{LATIN_FONT}" w:hAnsi="{LATIN_FONT}" w:eastAsia="{CHINESE_FONT}"'
    defaults = (
        f'<w:docDefaults><w:rPrDefault><w:rPr><w:rFonts {fonts}/><w:color w:val="{INK}"/>'
        f'<w:sz w:val="{21 if report.chinese else 22}"/><w:lang w:val="en-US" w:eastAsia="zh-CN"/></w:rPr>'
        f"</w:rPrDefault><w:pPrDefault><w:pPr><w:widowControl/>{_spacing(0, 7, 252 if report.chinese else 271)}"
        "</w:pPr></w:pPrDefault></w:docDefaults>"
    )
    styles.replace(styles.find(qn("w:docDefaults")), element(defaults))
    document.part.numbering_part.element.clear()
    for setting in document.settings.element.iter(qn("w:compatSetting")):
        if setting.get(qn("w:name")) == "compatibilityMode":
            setting.set(qn("w:val"), "15")
    for language in document.settings.element.iter(qn("w:themeFontLang")):
        language.set(qn("w:eastAsia"), "zh-CN")
    for key, relation in list(document.part.rels.items()):
        if relation.reltype.endswith("stylesWithEffects"):
            del document.part.rels[key]
    for key, relation in list(document.part.package.rels.items()):
        if relation.reltype.endswith("thumbnail"):
            del document.part.package.rels[key]
    return document
