"""A report as a PDF, set by Typst from report.typ."""

from __future__ import annotations

import json
import tempfile
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from .. import engines
from ..answers import Refusal, without
from ..documents import chart_pictures, design
from . import latex
from .content import Block, Figure, Heading, Image, Paragraph, Report, Table, Text, Verbatim, plain
from .parser import image_from

_WIDTH_MM, _TALLEST_MM = 160, 190
_TABLE_EMS = 47
_LATIN_FONTS = ("Source Sans Pro", "Noto Sans", "Carlito", "Liberation Sans", "DejaVu Sans")


def render(report: Report) -> bytes:
    return _compiled(report, "pdf")


def formula_picture(source: str, ppi: int) -> Image:
    return image_from(_compiled(Report(False, blocks=[Verbatim("math", source)]), "png", ppi))


@cache
def _fonts() -> Any:
    import typst

    own = find_spec("font_source_sans_pro")
    return typst.Fonts(font_paths=list(own.submodule_search_locations or ()) if own else [])


def _compiled(report: Report, kind: str, ppi: int | None = None) -> bytes:
    if not engines.importable("typst", "typst"):
        raise without("typst")
    import typst

    # A Chinese font has Latin letters to match, but its quotation marks are too wide for English.
    fonts = (
        (*design.CHINESE_FONTS, *_LATIN_FONTS) if report.chinese else (*_LATIN_FONTS, *design.CHINESE_FONTS)
    )
    with tempfile.TemporaryDirectory() as folder:
        writer = _Writer(report, Path(folder))
        data = {
            "name": report.name,
            "footer": report.name if design.ems(report.name) < 42 else "",
            "title": writer.spans(report.title),
            "subtitle": writer.spans(report.subtitle),
            "blocks": list(map(writer.block, report.blocks)),
            "contents": max((heading.level for heading in report.contents), default=0),
            "contents-title": report.word("contents"),
            "page": report.word("page"),
            "language": "zh" if report.chinese else "en",
            "fonts": fonts,
            "colours": {
                n: getattr(design, n.upper())
                for n in ("ink", "navy", "muted", "rule", "tint", "link", "good", "bad")
            },
            "bare": kind == "png",
        }
        Path(folder, "report.json").write_text(json.dumps(data))
        (main := Path(folder, "report.typ")).write_bytes(Path(__file__).with_name("report.typ").read_bytes())
        try:
            return bytes(typst.compile(str(main), root=folder, font_paths=_fonts(), format=kind, ppi=ppi))
        except typst.TypstError as error:
            raise Refusal(f"The PDF cannot be set: {str(error)[:300]}") from None


class _Writer:
    def __init__(self, report: Report, folder: Path) -> None:
        self.report, self.folder = report, folder
        self.noted: set[int] = set()
        self.files: dict[Image, str] = {}

    def block(self, block: Block) -> dict[str, Any]:
        match block:
            case Heading(level, text, anchor):
                return {"kind": "heading", "level": level, "anchor": anchor, "text": self.spans(text)}
            case Paragraph(text, depth, bullet, number, quoted, leads):
                marker = "•\u2013"[depth % 2 == 0] if bullet else "" if number is None else f"{number}."
                layout = {"depth": depth, "marker": marker, "quoted": quoted}
                return {"kind": "paragraph", "text": self.spans(text), "leads": leads, **layout}
            case Table(rows, sides):
                scale = block.scale(_TABLE_EMS)
                return self.captioned("table", block) | {
                    "rows": [list(map(self.spans, row)) for row in rows],
                    "tall": any(len(plain(cell)) > 200 for row in rows for cell in row),
                    **{"sides": sides, "scale": scale, "shares": block.shares(_TABLE_EMS / scale)},
                }
            case Figure(content, caption):
                image = content if isinstance(content, Image) else image_from(chart_pictures.picture(content))
                width = min(_WIDTH_MM, image.width * 25.4 / 110, _TALLEST_MM * image.width / image.height)
                shown = {"image": self.file(image), "width": width, "alt": plain(caption)}
                return self.captioned("figure", block) | shown
            case Verbatim(kind, source):
                math = latex.outline(source, "block") if kind == "math" else None
                return {"kind": kind, "source": source, "math": math}

    def captioned(self, kind: str, block: Table | Figure) -> dict[str, Any]:
        label = self.report.label(block) if block.number else ""
        return {"kind": kind, "label": label, "caption": self.spans(block.caption)}

    def spans(self, text: Text) -> list[object]:
        found: list[object] = []
        for span in text:
            if span.note in self.noted:
                found.append({"again": span.note})
            elif span.note:
                self.noted.add(span.note)
                found.append(
                    {"note": span.note, "text": [" ", *self.spans(self.report.notes[span.note - 1])]}
                )
            elif span.image:
                found.append({"image": self.file(span.image)})
            elif "math" in span.marks:
                found.append({"math": latex.outline(span.text)})
            elif span.marks or span.link:
                found.append({"text": span.text, "marks": sorted(span.marks), "link": span.link})
            else:
                found.append(span.text)
        return found

    def file(self, image: Image) -> str:
        if image not in self.files:
            self.files[image] = f"{len(self.files)}.{image.media_type.partition('/')[2]}"
            (self.folder / self.files[image]).write_bytes(image.data)
        return self.files[image]
