"""The text of documents and the contents of archives. Each reader imports its parser when it is called."""

from __future__ import annotations

import io
import json
import re
import time
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from importlib import import_module
from pathlib import Path
from typing import Any

from .. import engines
from ..answers import Refusal
from ..documents import chart_text, ocr, pdf_text, word_text
from ..documents.chart_text import table as _table
from ..listing import human_size, printable
from ..ooxml import Package, contents_of
from ..paths import WORKBOOKS, signature, version_of
from ..text.encoding import detect, detect_file

MAX_TEXT = 4 * 2**20
_MOST_KEPT = 8 * MAX_TEXT
MAX_SECONDS = 40


def _addresses(links: Iterable[str | None], shown: str) -> str:
    """Where the links in a text lead, unless it says so itself."""
    return "".join(
        f" ({link})" for link in dict.fromkeys(links) if link and "://" in link and link not in shown
    )


def _reader(pieces: Callable[[Path], Iterator[str]]) -> Callable[[Path], str]:
    """Join a document's lines, up to a limit of size and time."""

    @wraps(pieces)
    def read(path: Path) -> str:
        kept, room, deadline = [], MAX_TEXT, time.monotonic() + MAX_SECONDS
        for piece in pieces(path):
            kept.append(piece[:room])
            room -= len(piece) + 1
            if room < 0 or time.monotonic() > deadline:
                kept.append("[The file goes on. Read the rest with python.]")
                break
        return re.sub(r"\r\n?|\v", "\n", "\n".join(kept)).encode(errors="replace").decode()

    return read


@_reader
def pdf(path: Path) -> Iterator[str]:
    return pdf_text.pages(path, scans=True)


@_reader
def pdf_without_scans(path: Path) -> Iterator[str]:
    return pdf_text.pages(path, scans=False)


def _modern(path: Path) -> io.BytesIO:
    """The document in today's format, whichever its name claims."""
    data = contents_of(path)
    if path.suffix.lower() in (".doc", ".rtf", ".ppt") and not data.startswith(b"PK"):
        from ..documents.office import converted

        if not data.startswith((b"\xd0\xcf\x11\xe0", b"{\\rtf")):
            raise Refusal("it is no Office document")
        data = converted(data, path.suffix, "pptx" if path.suffix.lower() == ".ppt" else "docx")
    Package(data)  # It refuses what is damaged, locked or too large.
    return io.BytesIO(data)


@_reader
def word(path: Path) -> Iterator[str]:
    return word_text.lines(Package(_modern(path).getvalue()))


@_reader
def word_without_numbers(path: Path) -> Iterator[str]:
    return word_text.lines(Package(_modern(path).getvalue()), numbered=False)


@_reader
def slides(path: Path) -> Iterator[str]:
    from pptx import Presentation

    for number, slide in enumerate(Presentation(_modern(path)).slides, 1):
        yield f"[Slide {number}]"
        yield from _shapes(slide.shapes)
        notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
        if notes is not None and notes.text.strip():
            yield f"Notes: {notes.text}"


def _shapes(shapes: Any) -> Iterator[str]:
    for shape in shapes:
        if hasattr(shape, "shapes"):
            yield from _shapes(shape.shapes)
        elif getattr(shape, "has_table", False):
            yield from _table((cell.text for cell in row.cells) for row in shape.table.rows)
        elif getattr(shape, "has_chart", False):
            yield from chart_text.lines(shape.chart.element)
        elif shape.has_text_frame and shape.text_frame.text.strip():
            if shape.element.xpath("p:nvSpPr//p:ph[@type='sldNum']"):
                continue
            for paragraph in shape.text_frame.paragraphs:
                links = (run.hyperlink.address for run in paragraph.runs)
                yield paragraph.text + _addresses(links, paragraph.text)
        elif hasattr(type(shape), "image"):
            yield "[image]"


@_reader
def open_document(path: Path) -> Iterator[str]:
    from odf import opendocument, teletype

    def paragraphs(node: Any) -> Iterator[str]:
        for child in node.childNodes:
            if child.tagName in ("text:p", "text:h"):
                yield teletype.extractText(child)
            elif child.tagName == "table:table-row":
                yield from _table([map(teletype.extractText, child.childNodes)])
            else:
                yield from paragraphs(child)

    yield from paragraphs(opendocument.load(str(path)).body)


@_reader
def workbook(path: Path) -> Iterator[str]:
    from ..tables.sheet_columns import cell_text
    from ..tables.workbook import sheets_of
    from ..workbooks import view
    from ..workbooks.references import column_letter

    if data := view.in_full(path):
        yield "[inspect_table gives the line that loads a sheet.]"
        yield from view.lines(data)
        return
    sheets = sheets_of(path, from_a1=True)
    yield "[inspect_table gives the line that loads a sheet. Only values are shown, and errors as empty cells.]"
    for name, rows in sheets:
        yield f"[Sheet {name}]"
        if rows:
            yield f"| | {' | '.join(map(column_letter, range(1, len(rows[0]) + 1)))} |"
        for number, row in enumerate(rows, 1):
            if any(cell != "" for cell in row):
                cells = (" ".join(cell_text(cell).split()).replace("|", "\\|") for cell in row)
                yield f"| {number} | {' | '.join(cells)} |"


@_reader
def notebook(path: Path) -> Iterator[str]:
    for number, cell in enumerate(json.loads(path.read_bytes())["cells"], 1):
        yield f"[Cell {number}: {cell['cell_type']}]"
        yield "".join(cell["source"])
        for output in cell.get("outputs", ()):
            data = output.get("data", {})
            text = "".join(output.get("text") or data.get("text/plain") or "")
            if "ename" in output:
                text = f"{output['ename']}: {output.get('evalue', '')}"
            yield "[Output: image]" if any(kind.startswith("image/") for kind in data) else "[Output]"
            yield text.rstrip() if len(text) <= 2000 else f"{text[:1000]}\n[...]\n{text[-1000:]}"


@_reader
def zip_listing(path: Path) -> Iterator[str]:
    import zipfile

    with zipfile.ZipFile(path) as archive:
        entries = archive.infolist()
    # Windows writes names in its own code page, which zipfile takes for cp437.
    legacy = {
        entry.filename: entry.filename.encode("cp437", "replace")
        for entry in entries
        if not entry.flag_bits & 0x800
    }
    encoding = detect(b"\n".join(legacy.values()), western="cp437")
    option = (
        f", metadata_encoding={encoding.name!r}" if encoding and not all(map(str.isascii, legacy)) else ""
    )
    yield f"[A zip archive of {len(entries):,} entries. Unpack: zipfile.ZipFile({str(path)!r}{option}).extractall()]"
    for entry in entries:
        name = (
            encoding.decode(legacy[entry.filename])
            if encoding and entry.filename in legacy
            else entry.filename
        )
        yield f"{printable(name)} ({human_size(entry.file_size)}{', needs a password' * (entry.flag_bits & 1)})"


@_reader
def tar_or_compressed(path: Path) -> Iterator[str]:
    import tarfile

    module = {".bz2": "bz2", ".xz": "lzma"}.get(path.suffix.lower(), "gzip")
    if tarfile.is_tarfile(path):
        yield "[A tar archive. Unpack it with tar -xf.]"
        with tarfile.open(path) as archive:
            yield from (f"{printable(entry.name)} ({human_size(entry.size)})" for entry in archive)
        return
    with import_module(module).open(path) as stream:
        data = stream.read(MAX_TEXT + 1)
    encoding = detect(data)
    yield encoding.decode(data) if encoding else "[Compressed binary data. Unpack it with shell.]"
    if encoding and len(data) > MAX_TEXT > len(encoding.decode(data)):
        yield "[The file goes on. Read the rest with python.]"


_READERS: dict[str, Callable[[Path], str]] = {
    ".pdf": pdf,
    **dict.fromkeys((".docx", ".doc", ".rtf"), word),
    **dict.fromkeys((".pptx", ".ppt"), slides),
    ".ipynb": notebook,
    **dict.fromkeys((".odt", ".odp"), open_document),
    **dict.fromkeys(WORKBOOKS, workbook),
    **dict.fromkeys((".zip", ".whl", ".jar"), zip_listing),
    **dict.fromkeys((".tar", ".tgz", ".gz", ".bz2", ".xz"), tar_or_compressed),
}
"""Turns a document into text, by lower-case suffix."""


def document_text(target: Path, *, scans: bool = True, numbered: bool = True) -> str | None:
    """None when the file is no document, or is plain text under a document's name. `scans` allows OCR."""
    if (reader := _READERS.get(target.suffix.lower())) is None:
        return None
    reader = pdf_without_scans if reader is pdf and not (scans and ocr.is_present()) else reader
    reader = word_without_numbers if reader is word and not numbered else reader
    key = reader, version_of(target)
    try:
        text = _kept[key] if key in _kept else reader(target)
    except Exception as error:  # Each parser has many error types of its own.
        if "office" in engines.wanted:
            raise
        if not signature(target) and detect_file(target):
            return None
        cause = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
        fix = (
            "Ask for another copy" if isinstance(error, Refusal) else "If it is damaged, ask for another copy"
        )
        raise Refusal(f"Cannot read {printable(target)} ({cause}). {fix}.") from None
    if scans and pdf_text.NOT_READ in text:
        engines.wanted.add("ocr")
    if key not in _kept and pdf_text.NOT_YET not in text and "office" not in engines.wanted:
        _kept.add(key, text)
    return text


class _Kept(dict[object, str]):
    """The latest texts, so that paging through a document, or searching a folder again, converts nothing twice."""

    size = 0

    def add(self, key: object, text: str) -> None:
        self[key] = text
        self.size += len(text)
        while self.size > _MOST_KEPT:
            self.size -= len(self.pop(next(iter(self))))


_kept = _Kept()
