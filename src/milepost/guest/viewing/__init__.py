"""Showing a document as its reader will see it: as pictures of its pages, and with its faults in words."""

from __future__ import annotations

import base64
import io
import math
import zipfile
from itertools import islice
from pathlib import Path
from typing import Any

from .. import images
from ..answers import Answer, Refusal, answering
from ..documents.pdf_text import opened
from ..paths import existing
from . import faults
from .as_pdf import SUFFIXES, rendered

_MOST_CHECKED, _MOST_AT_A_GLANCE, _MOST_FAULTS = 60, 12, 15
_MOST_PREVIEWED, _PREVIEW_SIDE = 30, 1600


@answering
def view(path: str, page: int | None, chromium: str | None = None) -> Answer:
    target = existing(path)
    try:
        if target.suffix.lower() in images.SUFFIXES and target.is_file():
            return {"text": f"{path} is a picture.", "images": [_as_it_is(target)]}
        if target.suffix.lower() not in SUFFIXES or not target.is_file():
            raise Refusal("it is no PDF, Office document, web page or picture. Use read_file")
        rendering = rendered(target, chromium)
        document = opened(rendering.pdf)
    except Refusal as refusal:
        raise Refusal(f"Cannot show {path}: {str(refusal).rstrip('.')}.") from None
    count = len(document)
    if page is not None and not 1 <= page <= count:
        raise Refusal(f"{path} has {count} page{'s' * (count != 1)}, so `page` must be from 1 to {count}.")
    checked = [page] if page else list(range(1, min(count, _MOST_CHECKED) + 1))
    shown = checked[:_MOST_AT_A_GLANCE]
    found = [*rendering.faults, *faults.find(target, document, checked)]
    lines = [
        f"{path} has {count} page{'s' * (count != 1)}. The picture shows {_named(shown)}.",
        *rendering.notes,
    ]
    lines += [f"- {fault}" for fault in found[:_MOST_FAULTS]]
    lines += [f"- And {len(found) - _MOST_FAULTS} more."] * (len(found) > _MOST_FAULTS)
    lines += [f"No overflow, overlap, empty page or missing glyph was found on {_named(checked)}."] * (
        not found
    )
    _picture([document[number - 1] for number in shown]).save(buffer := io.BytesIO(), "PNG")
    name = f"{target.name}, {_named(shown)}"
    image = {"name": name, "media_type": "image/png", "data": base64.b64encode(buffer.getvalue()).decode()}
    return {"text": "\n".join(lines), "images": [image]}


@answering
def preview(path: str) -> Answer:
    """For the web app, which reads the PDF and its first pages from a zip beside the file."""
    pdf, pages = rendered(Path(path), None).pdf, []
    document = opened(pdf)
    document.init_forms()
    with zipfile.ZipFile(f"{path}.zip", "w") as archive:
        archive.writestr("pdf", pdf)
        for number, page in enumerate(islice(document, _MOST_PREVIEWED), 1):
            picture = page.render(_PREVIEW_SIDE / max(page.get_size())).to_pil().convert("RGB")
            with archive.open(str(number), "w") as stream:
                picture.save(stream, "JPEG", quality=85, subsampling=0)
            text = " ".join(page.get_textpage().get_text_bounded().split())
            pages.append({"width": picture.width, "height": picture.height, "text": text[:3000]})
    return {"pages": pages, "total": len(document)}


def _as_it_is(target: Path) -> dict[str, Any]:
    try:
        return images.for_model(target, target.name)
    except Exception:  # Pillow's decoders raise many types.
        raise Refusal("it is damaged or too large") from None


def _named(pages: list[int]) -> str:
    return f"page {pages[0]}" if len(pages) == 1 else f"pages {pages[0]} to {pages[-1]}"


def _picture(pages: list[Any]) -> Any:
    from PIL import Image

    width, height = (max(sides) for sides in zip(*(page.get_size() for page in pages), strict=True))
    gap = 8 * (len(pages) > 1)

    def scale(columns: int) -> float:
        rows = math.ceil(len(pages) / columns)
        return float(
            min((images.MAX_SIDE / columns - gap - 1) / width, (images.MAX_SIDE / rows - gap - 1) / height)
        )

    columns = max(range(1, len(pages) + 1), key=scale)
    across, down = (math.ceil(side * scale(columns)) + gap for side in (width, height))
    sheet = Image.new(
        "RGB", (across * columns - gap, down * math.ceil(len(pages) / columns) - gap), "#9aa3af"
    )
    for at, page in enumerate(pages):
        # Small pages are drawn large and shrunk, or each hairline would be a whole pixel.
        fine = 2 if gap else 1
        sheet.paste(
            page.render(fine * scale(columns)).to_pil().reduce(fine),
            (at % columns * across, at // columns * down),
        )
    return sheet
