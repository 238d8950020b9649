"""The text of a PDF as it reads, with the pages that are only pictures read by OCR."""

from __future__ import annotations

import re
import time
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..answers import Refusal
from ..paths import version_of
from . import ocr, pdf_layout, pdf_marks

NOT_READ = "[No text: a scan or a picture. read_file reads it by OCR.]"
NOT_YET = "[No text yet: OCR ran out of time. Read the file again to go on.]"
_OCR_SECONDS = 25
_OCR_PIXELS = 2000
# Unicode's normal forms leave these radicals as they are.
_RADICALS = str.maketrans(
    "⺎⺏⺐⺒⺓⺠⻁⻄⻅⻆⻉⻋⻑⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻪⻫⻬⻭⻮⻯⻰⻱⻲",
    "兀尣尢巳幺民虎西见角贝车長长门青韦页风飞食马骨鬼鱼鸟卤麦黄黾斉齐歯齿竜龙龜亀",
)
_LOOK_ALIKE = re.compile("[\u2e80-\u2fdf\uf900-\ufaff\ufb00-\ufb06\xa0]")


def normalised(text: str) -> str:
    """A font may draw a character and a radical with one glyph, and a PDF then often names the radical."""
    if not re.search("[們這為與個來時會國號務據]", text):
        text = text.replace("\u2f3e", "户")
    text = _LOOK_ALIKE.sub(lambda odd: unicodedata.normalize("NFKC", odd[0]).translate(_RADICALS), text)
    return re.sub("[\x02\xad\ufffe]", "", text)


def opened(source: Path | bytes) -> Any:
    import pypdfium2

    try:
        return pypdfium2.PdfDocument(source)
    except pypdfium2.PdfiumError as error:
        raise Refusal("it has a password" if "password" in str(error) else "it is damaged") from None


def pages(path: Path, *, scans: bool) -> Iterator[str]:
    document, deadline = opened(path), time.monotonic() + _OCR_SECONDS
    try:
        document.init_forms()
        for number, page in enumerate(document, 1):
            yield f"[Page {number} of {len(document)}]"
            lines = pdf_layout.lines_of(page)
            scan = _is_a_scan(page, " ".join(word.text for line in lines for word in line))
            pdf_marks.add(page, lines)
            text = _text(lines)
            if not scan:
                yield text or "[No text.]"
            elif not scans or not ocr.is_present():
                yield "\n".join(filter(None, [text, NOT_READ]))
            else:
                late = time.monotonic() > deadline
                pdf_marks.add(page, marks := list[pdf_layout.Line]())
                yield from [_text(marks)] if marks else []
                yield _recognised(path, number, page, late=late)
            page.close()
    finally:
        document.close()


def _recognised(path: Path, number: int, page: Any, *, late: bool) -> str:
    """Kept on disk, so that a long scan is read over several calls."""
    kept = Path.home() / ".cache/milepost-ocr" / "-".join(map(str, (*version_of(path), number)))
    if not kept.exists():
        if late:
            return NOT_YET
        text = ocr.read(page.render(_OCR_PIXELS / max(page.get_size())).to_pil())
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(text or "[No text: a picture.]", encoding="utf-8")
    return kept.read_text(encoding="utf-8")


def _is_a_scan(page: Any, text: str) -> bool:
    """A scanner may stamp a line of real text on the picture, and a printer driver may draw letters as shapes."""
    from pypdfium2 import raw

    if len(text) > 100:
        return False
    width, height = page.get_size()
    covered = shapes = 0
    for drawn in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_PATH]):
        left, bottom, right, top = drawn.get_bounds()
        covered += (right - left) * (top - bottom) * (drawn.type == raw.FPDF_PAGEOBJ_IMAGE)
        shapes += drawn.type == raw.FPDF_PAGEOBJ_PATH
    return bool(covered > 0.6 * width * height or (not text and (covered or shapes > 50)))


def _text(lines: list[pdf_layout.Line]) -> str:
    text = re.sub(r"(?m) ?(?:\. ?){6,}(\d+)$", r" … page \1", pdf_layout.text_of(lines))
    return normalised(text).strip()
