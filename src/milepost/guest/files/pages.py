"""A file's text page by page, for what must say where a passage stands."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from .. import engines, images
from ..answers import Refusal
from ..documents import ocr, pdf_text
from ..paths import signature
from ..text.encoding import detect_file
from ..text.html_text import Shown
from .readers import MAX_TEXT, document_text

_GOES_ON = "[The file goes on. Read the rest with python.]"
_NO_TEXT = ("[No text.]", "[No text: a picture.]")
_UNSURE = re.compile(r"\n\[OCR is unsure of: (.*)\]\Z")


def read(path: Path) -> dict[str, Any]:
    """Its `pages`, what OCR is `unsure` of, and any `problem`: empty, encrypted, damaged, unread or cut."""
    try:
        pages = _pages(path) if path.stat().st_size else []
    except Exception as error:  # Each parser has many error types of its own.
        cause = error.__context__ if isinstance(error.__context__, Refusal) else error
        problem = "unread" if engines.wanted else "encrypted" if "password" in str(cause) else "damaged"
        return {"pages": [], "unsure": [], "problem": problem}
    unread = any(page.endswith(pdf_text.NOT_READ) for page in pages)
    cut = bool(pages and pages[-1].endswith(_GOES_ON)) or sum(map(len, pages)) > MAX_TEXT
    unsure = [piece for page in pages if (found := _UNSURE.search(page)) for piece in found[1].split(" · ")]
    pages = [_without_remarks(page)[:MAX_TEXT] for page in pages]
    if unread:
        engines.wanted.add("ocr")
    problem = "unread" if unread else "cut" if cut else "" if any(pages) else "empty"
    return {"pages": pages, "unsure": unsure, "problem": problem}


def _without_remarks(page: str) -> str:
    text = _UNSURE.sub("", page).removeprefix(ocr.MARK).removesuffix(pdf_text.NOT_READ).removesuffix(_GOES_ON)
    return "" if text in _NO_TEXT else re.sub(r"\r\n?", "\n", text).strip().encode(errors="replace").decode()


def _pages(path: Path) -> list[str]:
    suffix = path.suffix.lower()
    if suffix == ".pdf" or signature(path) == "PDF document":
        return _of_pdf(path)
    if suffix in images.SUFFIXES:
        return _of_picture(path)
    if (text := document_text(path)) is not None:
        return re.split(r"(?m)^\[Slide \d+\]$", text)[1:] if suffix in (".pptx", ".ppt") else [text]
    if signature(path) or not (encoding := detect_file(path)):
        raise Refusal("it is no document")
    with encoding.open(path) as stream:
        text = stream.read(MAX_TEXT + 1)
    return [Shown.of(text).text] if suffix in (".html", ".htm") else text.split("\f")


def _of_pdf(path: Path) -> list[str]:
    """Each pass takes OCR further, since it keeps the pages that it has read."""
    while True:
        pages: list[list[str]] = []
        for piece in pdf_text.pages(path, scans=True):
            if re.fullmatch(rf"\[Page {len(pages) + 1} of \d+\]", piece):
                pages.append([])
            else:
                pages[-1].append(piece)
        if not any(pdf_text.NOT_YET in page for page in pages):
            return ["\n".join(page) for page in pages]


def _of_picture(path: Path) -> list[str]:
    from PIL import Image, ImageOps, ImageSequence

    with Image.open(path) as picture:
        if not ocr.is_present():
            return [pdf_text.NOT_READ]
        frames = ImageSequence.Iterator(picture) if picture.format == "TIFF" else [picture]
        layers = ((ImageOps.exif_transpose(frame) or frame).convert("RGBA") for frame in frames)
        return [
            ocr.read(Image.alpha_composite(Image.new("RGBA", each.size, "white"), each)) for each in layers
        ]
