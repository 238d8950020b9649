"""What is wrong with a page, in words, for a model that cannot see it."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

from ..answers import Refusal
from ..documents import fonts
from ..files.readers import document_text
from ..text.html_text import Shown
from .as_pdf import DECKS, WORKBOOKS

_SLACK = 4
"""Points by which a thing may stick out unnoticed."""
_MOST_PIECES = 3000


class Bounds(NamedTuple):
    """In points, from the bottom left."""

    left: float
    bottom: float
    right: float
    top: float
    name: str = ""

    @property
    def area(self) -> float:
        return max(self.right - self.left, 0) * max(self.top - self.bottom, 0)

    def shared(self, other: Bounds) -> float:
        """Of the smaller one, the part that both cover."""
        lows, highs = map(max, self[:2], other[:2]), map(min, self[2:4], other[2:4])
        return Bounds(*lows, *highs).area / (min(self.area, other.area) or 1)  # type: ignore[arg-type]

    def within(self, other: Bounds) -> bool:
        beyond = (
            other.left - self.left,
            other.bottom - self.bottom,
            self.right - other.right,
            self.top - other.top,
        )
        return max(beyond) <= _SLACK


def find(path: Path, document: Any, numbers: list[int]) -> Iterator[str]:
    suffix = path.suffix.lower()
    slides = _slides(path) if suffix in DECKS else []
    for number in numbers:
        page = document[number - 1]
        pieces = _pieces(page)
        found = list(_on_a_page(page, pieces, suffix))
        if len(slides) == len(document):
            found += _on_a_slide(slides[number - 1], page, pieces)
        yield from (f"Page {number}: {fault}" for fault in list(dict.fromkeys(found))[:4])
    with suppress(Refusal):
        text = (
            Shown.of(path.read_text(errors="ignore")).text
            if suffix.startswith(".htm")
            else document_text(path, scans=False)
        )
        if suffix != ".pdf" and (missing := fonts.missing(text or "")):
            yield f"Missing glyphs: {fonts.complaint(missing)}"


def _pieces(page: Any) -> list[Bounds]:
    """Each run of text, named by its words."""
    layer = page.get_textpage()
    boxes = [layer.get_rect(at) for at in range(min(layer.count_rects(), _MOST_PIECES))]
    found = (Bounds(*box)._replace(name=" ".join(layer.get_text_bounded(*box).split())) for box in boxes)
    return [box for box in found if box.name]


def _on_a_page(page: Any, pieces: list[Bounds], suffix: str) -> Iterator[str]:
    from pypdfium2 import raw

    whole, is_a_sheet = Bounds(*page.get_bbox()), suffix in (*WORKBOOKS, ".xls", ".ods")
    inner = page.render(0.4).to_pil().convert("L")
    inner = inner.crop((0, int(inner.height * 0.075), inner.width, int(inner.height * 0.925)))
    darkest, lightest = inner.getextrema()
    if lightest - darkest < 8 and not any(
        0.08 < (piece.top - whole.bottom) / (whole.top - whole.bottom) < 0.92 for piece in pieces
    ):
        yield "it is empty."
    for piece in pieces:
        if not piece.within(whole) and not is_a_sheet:
            yield f"overflow: {_quote(piece)} runs off the page."
        if is_a_sheet and piece.name.startswith("###"):
            yield "overflow: a column is too narrow for its numbers, which show as ###."
    for picture in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE], max_depth=1):
        if suffix not in DECKS and not is_a_sheet and not Bounds(*picture.get_bounds()).within(whole):
            yield "overflow: a picture runs off the page."
    layer, tall = page.get_textpage(), sorted((p for p in pieces if len(p.name) > 1), key=lambda p: p.bottom)
    for at, one in enumerate(tall):
        for other in tall[at + 1 : at + 60]:
            # Slanted labels have boxes that meet while their letters do not.
            if (
                other.bottom < one.top
                and one.shared(other) > 0.3
                and _is_level(layer, one)
                and _is_level(layer, other)
            ):
                what = "text is cut off by the next cell" if is_a_sheet else "text is drawn over text"
                yield f"overlap: {what}, at {_quote(one)}."
                break
    if any(raw.FPDFText_GetUnicode(layer, at) in (0, 0xFFFD) for at in range(layer.count_chars())):
        yield "missing glyphs: some characters may show as empty boxes."


def _is_level(layer: Any, piece: Bounds) -> bool:
    from pypdfium2 import raw

    at = layer.get_index((piece.left + piece.right) / 2, (piece.bottom + piece.top) / 2, 20, 20)
    return at is not None and raw.FPDFText_GetCharAngle(layer, at) < 0.05


def _slides(path: Path) -> list[Any]:
    from pptx import Presentation

    try:
        return list(Presentation(io.BytesIO(path.read_bytes())).slides)
    except Exception:  # LibreOffice drew it, so the faults of its pages can still be told.
        return []


def _on_a_slide(slide: Any, page: Any, pieces: list[Bounds]) -> Iterator[str]:
    whole = Bounds(*page.get_bbox())

    def box_of(shape: Any) -> Bounds:
        left, top, width, height = (
            (side or 0) / 12_700 for side in (shape.left, shape.top, shape.width, shape.height)
        )
        words = " ".join(shape.text_frame.text.split()) if shape.has_text_frame else ""
        return Bounds(left, whole.top - top - height, left + width, whole.top - top, words or shape.name)

    own = [(shape, box_of(shape)) for shape in slide.shapes]
    inherited = [
        shape for owner in (slide.slide_layout, slide.slide_layout.slide_master) for shape in owner.shapes
    ]
    frames = [box for _, box in own] + [box_of(shape) for shape in inherited if not shape.is_placeholder]
    frames = [box for box in frames if box.area < 0.95 * whole.area]
    for shape, box in own:
        if not box.within(whole):
            yield f"overflow: {_quote(box)} lies partly off the slide."
        elif getattr(shape, "has_table", False) or (shape.has_text_frame and shape.text_frame.text.strip()):
            words = "".join("".join(shape.element.xpath(".//a:t/text()")).split())
            mine = [p for p in pieces if len(p.name) > 3 and "".join(p.name.split()) in words]
            if not shape.rotation:
                stray = next((p for p in mine if not any(p.within(frame) for frame in frames)), None)
                yield from [f"overflow: {_quote(stray)} does not fit its box."] if stray else []
    solid = [
        box
        for shape, box in own
        if hasattr(type(shape), "image") or shape.has_chart or getattr(shape, "has_table", False)
    ]
    solid = [box for box in solid if box.area < 0.8 * whole.area]
    for one, other in combinations(solid, 2):
        if one.shared(other) > 0.1:
            yield f"overlap: {_quote(one)} and {_quote(other)} cover each other."
    for shape, box in own:
        mine = [
            p
            for p in pieces
            if shape.has_text_frame and len(p.name) > 3 and p.name in box.name and p.within(box)
        ]
        if covered := next((other for other in solid for piece in mine if piece.shared(other) > 0.3), None):
            yield f"overlap: {_quote(box)} and {_quote(covered)} cover each other."


def _quote(box: Bounds) -> str:
    return f'"{box.name[:40]}{"…" * (len(box.name) > 40)}"'
