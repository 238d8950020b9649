"""The deck that slides start from, ours or the user's, and where its layouts leave room."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

from lxml import etree
from pptx import Presentation
from pptx.enum.shapes import PP_PLACEHOLDER as Kind
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls, qn
from pptx.util import Pt

from ..answers import Refusal
from ..documents.design import CHINESE_FONT, INK, LATIN_FONT, LINK, NAVY, SERIES, TINT
from ..ooxml import from_template

TITLES, BODIES = (Kind.TITLE, Kind.CENTER_TITLE), (Kind.OBJECT, Kind.BODY)
FURNITURE = (Kind.DATE, Kind.FOOTER, Kind.SLIDE_NUMBER)


class Box(NamedTuple):
    """In points."""

    left: float
    top: float
    width: float
    height: float

    @property
    def emus(self) -> list[int]:
        return [Pt(value) for value in self]


def box_of(shape: Any) -> Box:
    return Box(*((value or 0) / Pt(1) for value in (shape.left, shape.top, shape.width, shape.height)))


def place(shape: Any, box: Box) -> None:
    shape.left, shape.top, shape.width, shape.height = box.emus


def holder(slide: Any, kinds: tuple[Any, ...]) -> Any:
    found = [shape for shape in slide.placeholders if shape.placeholder_format.type in kinds]
    if len(found) == 1:  # An inherited size is slow to look up.
        return found[0]
    return max(found, key=lambda shape: (shape.width or 0) * (shape.height or 0), default=None)


@dataclass
class Master:
    deck: Any
    cover: Any
    content: Any
    section: Any

    @property
    def body(self) -> Box:
        return box_of(holder(self.content, BODIES))


def start(name: str, template: bytes | None) -> Master:
    deck = from_template(template, Presentation) if template else _blank()
    deck.core_properties.title, deck.core_properties.modified = name, datetime.now(UTC)
    for slide in list(listed := deck.slides._sldIdLst):
        listed.remove(slide)
        deck.part.drop_rel(slide.rId)
    for stale in deck.element.xpath("p:custShowLst|p:extLst/p:ext[*[local-name()='sectionLst']]"):
        stale.getparent().remove(stale)
    layouts = [layout for master in deck.slide_masters for layout in master.slide_layouts]
    fitting = [layout for layout in layouts if holder(layout, TITLES) and holder(layout, BODIES)]
    if not fitting:
        raise Refusal("Cannot use the template: it has no layout with a title and a text placeholder.")

    def of_type(kind: str, other: Any) -> Any:
        return next(
            (each for each in layouts if each.element.get("type") == kind and holder(each, TITLES)), other
        )

    def room(layout: Any) -> tuple[bool, float]:
        others = [shape for shape in layout.placeholders if shape.placeholder_format.type not in FURNITURE]
        body = box_of(holder(layout, BODIES))
        return len(others) == 2, body.width * body.height

    roomiest = max(fitting, key=room)
    content = of_type("obj", roomiest) if of_type("obj", None) in fitting else roomiest
    cover = of_type("title", next(layout for layout in layouts if holder(layout, TITLES)))
    return Master(deck, cover, content, of_type("secHead", cover))


def _blank() -> Any:
    deck = Presentation()
    deck.slide_width, deck.slide_height = Pt(960), Pt(540)
    deck.element.sldSz.attrib.pop("type", None)
    properties, master = deck.core_properties, deck.slide_master
    properties.author, properties.last_modified_by, properties.comments = "", "", ""
    properties.created = datetime.now(UTC)
    for owner in (deck.part, deck.part.package):
        for key, relation in list(owner._rels.items()):
            if relation.reltype.endswith(("thumbnail", "printerSettings")):
                owner._rels.pop(key)
    for layout in list(deck.slide_layouts):
        if layout.element.get("type") not in ("title", "obj", "secHead", "titleOnly", "blank"):
            deck.slide_layouts.remove(layout)
    _theme(next(r.target_part for r in master.part.rels.values() if r.reltype.endswith("theme")))
    for kinds, box in {
        TITLES: Box(48, 26, 864, 68),
        BODIES: Box(48, 108, 864, 386),
        (Kind.FOOTER,): Box(48, 504, 620, 22),
        (Kind.DATE,): Box(680, 504, 130, 22),
        (Kind.SLIDE_NUMBER,): Box(822, 504, 90, 22),
    }.items():
        place(shape := holder(master, kinds), box)
        shape.text_frame.margin_left = shape.text_frame.margin_right = 0
        for level in shape.element.xpath(".//a:lvl1pPr") if kinds[0] in FURNITURE else ():
            level.set("algn", "l" if Kind.FOOTER in kinds else "r")
            level.find(qn("a:defRPr")).set("sz", "1000")
    title = master.element.xpath("p:txStyles/p:titleStyle/a:lvl1pPr")[0]
    title.set("algn", "l")
    title.find(qn("a:defRPr")).attrib.update({"sz": "2800", "b": "1"})
    title.find(f".//{qn('a:schemeClr')}").set("val", "tx2")
    for depth, look in enumerate(master.element.xpath("p:txStyles/p:bodyStyle/*/a:defRPr")):
        look.set("sz", "1800" if depth else "2000")
    _bar(master, Box(0, 44, 10, 32), "accent1")
    cover, _, section, *_ = deck.slide_layouts
    for layout, size in ((cover, 42), (section, 34)):
        layout.element.set("showMasterSp", "0")
        layout.background.fill.solid()
        layout.background.fill.fore_color.theme_color = 15  # The theme's second dark colour.
        _set_light(holder(layout, TITLES), Box(80, 130, 800, 150), size, "b")
        _set_light(holder(layout, (Kind.SUBTITLE, Kind.BODY)), Box(80, 316, 800, 90), 20, "t")
        _bar(layout, Box(80, 294, 72, 4), "accent2")
    return deck


def _theme(part: Any) -> None:
    root = etree.fromstring(part.blob)
    colours = {"dk1": INK, "dk2": NAVY, "lt2": TINT, "hlink": LINK, "folHlink": LINK}
    for name, value in (colours | {f"accent{n}": value for n, value in enumerate(SERIES[:6], 1)}).items():
        root.find(f".//{qn(f'a:{name}')}")[:] = [etree.Element(qn("a:srgbClr"), val=value)]
    for fonts in root.find(f".//{qn('a:fontScheme')}"):
        del fonts[3:]
        fonts[0].set("typeface", LATIN_FONT)
        fonts[1].set("typeface", CHINESE_FONT)
    # The stock theme draws shapes and bars with gradients and shadows.
    fills = root.find(f".//{qn('a:fillStyleLst')}")
    fills[:] = [etree.fromstring(etree.tostring(fills[0])) for _ in fills]
    for effect in root.iter(qn("a:effectStyle")):
        effect[:] = [etree.Element(qn("a:effectLst"))]
    part._blob = etree.tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True)


def _set_light(shape: Any, box: Box, points: int, anchor: str) -> None:
    place(shape, box)
    body = shape.element.txBody
    body.find(qn("a:bodyPr")).attrib.update({"anchor": anchor, "lIns": "0"})
    look = f'<a:defRPr sz="{points}00"><a:solidFill><a:schemeClr val="bg1"/></a:solidFill></a:defRPr>'
    level = f'<a:lvl1pPr {nsdecls("a")} marL="0" indent="0" algn="l"><a:buNone/>{look}</a:lvl1pPr>'
    body.find(qn("a:lstStyle"))[:] = [parse_xml(level)]


def _bar(layout: Any, box: Box, colour: str) -> None:
    left, top, width, height = box.emus
    shape = parse_xml(
        f'<p:sp {nsdecls("p", "a")}><p:nvSpPr><p:cNvPr id="99" name="Accent"/><p:cNvSpPr/><p:nvPr userDrawn="1"/>'
        f'</p:nvSpPr><p:spPr><a:xfrm><a:off x="{left}" y="{top}"/><a:ext cx="{width}" cy="{height}"/></a:xfrm>'
        f'<a:prstGeom prst="rect"><a:avLst/></a:prstGeom><a:solidFill><a:schemeClr val="{colour}"/></a:solidFill>'
        "<a:ln><a:noFill/></a:ln></p:spPr></p:sp>"
    )
    layout.shapes._spTree.insert(2, shape)
