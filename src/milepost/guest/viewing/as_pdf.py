"""Any document as a PDF, by the engine that suits it."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ..answers import Refusal
from ..documents import office
from ..ooxml import Package, append, contents_of
from ..paths import version_of

WORKBOOKS, DECKS = (".xlsx", ".xlsm"), (".pptx", ".pptm")
_PACKAGES = (".docx", ".docm", *DECKS, *WORKBOOKS)
_PAGES = (".html", ".htm", ".svg")
SUFFIXES = (".pdf", *_PACKAGES, *_PAGES, ".doc", ".ppt", ".xls", ".odt", ".odp", ".ods", ".rtf")
_MOST_ROWS, _MOST_COLUMNS = 300, 40
_SLIDES_AS_PDF = 'pdf:impress_pdf_Export:{"ExportHiddenSlides":{"type":"boolean","value":"true"}}'
_PAGE_FAULTS = """() => {
  const named = e => e.tagName.toLowerCase() + ' "' + (e.innerText || e.alt || '').trim().slice(0, 30) + '"';
  const all = [...document.querySelectorAll('body *')];
  const wide = document.documentElement.scrollWidth > innerWidth + 1
    && all.findLast(e => e.getBoundingClientRect().right > innerWidth + 1);
  const cut = all.filter(e => e.innerText && e.clientHeight > 4 && getComputedStyle(e).overflow === 'hidden'
    && (e.scrollHeight > e.clientHeight + 4 || e.scrollWidth > e.clientWidth + 4));
  const broken = [...document.images].filter(e => e.complete && !e.naturalWidth);
  return [
    ...(wide ? [`Overflow: ${named(wide)} is wider than a window of ${innerWidth} pixels.`] : []),
    ...cut.map(e => `Overflow: the text of ${named(e)} is cut off.`),
    ...broken.map(e => `The picture ${(e.getAttribute('src') || '').slice(0, 60)} does not load.`),
  ];
}"""


@dataclass
class Rendering:
    pdf: bytes
    notes: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    """Those that only the engine could see."""
    read: dict[Path, tuple[int, ...]] = field(default_factory=dict)
    """The files that a web page was drawn from, with the version of each."""


_last_page: dict[Path, Rendering] = {}


def _versions(files: Iterable[Path]) -> dict[Path, tuple[int, ...]]:
    return {file: version_of(file) if file.exists() else () for file in files}


def rendered(path: Path, chromium: str | None) -> Rendering:
    data, suffix = contents_of(path), path.suffix.lower()
    if suffix in _PAGES:
        kept = _last_page.get(path.resolve())
        if not kept or kept.read != _versions(kept.read):
            _last_page.clear()
            kept = _last_page[path.resolve()] = _web_page(path, chromium)
        return kept
    return Rendering(data) if suffix == ".pdf" else _office_document(data, suffix)


@lru_cache(maxsize=4)
def _office_document(data: bytes, suffix: str) -> Rendering:
    notes: list[str] = []
    if suffix in _PACKAGES:
        # LibreOffice would draw any bytes at all, as text.
        package = Package(data)
        package.xml(package.main)
    elif not data.startswith((b"\xd0\xcf\x11\xe0", b"PK", b"{\\rtf", b"<")):
        raise Refusal("it is damaged, or is no Office document")
    if suffix in WORKBOOKS:
        data, notes = _as_on_screen(data)
    return Rendering(office.converted(data, suffix, _SLIDES_AS_PDF if suffix in DECKS else "pdf"), notes)


def _as_on_screen(data: bytes) -> tuple[bytes, list[str]]:
    """A copy that prints each sheet one page wide, under its name, with row numbers and column letters."""
    from ..workbooks.book import Book
    from ..workbooks.recalculation import with_values
    from ..workbooks.references import Area, quoted

    book, notes = Book(with_values(data)[0]), []
    for name in book.root.findall("{*}definedNames/{*}definedName[@name='_xlnm.Print_Area']"):
        name.getparent().remove(name)
    order = [entry.get("name") for entry in book.root.find("{*}sheets")]
    for sheet in book.sheets.values():
        for tag in (
            "printOptions",
            "pageMargins",
            "pageSetup",
            "headerFooter",
            "rowBreaks",
            "colBreaks",
            "sheetPr",
        ):
            sheet.root.remove(sheet.child(tag))
        append(sheet.child("sheetPr"), "pageSetUpPr", fitToPage="1")
        sheet.child("printOptions").set("headings", "1")
        margins = dict.fromkeys(("left", "right", "bottom", "header", "footer"), "0.3") | {"top": "0.9"}
        sheet.child("pageMargins").attrib.update(margins)
        sheet.child("pageSetup").attrib.update(
            {"paperSize": "9", "orientation": "landscape", "fitToHeight": "0"}
        )
        append(sheet.child("headerFooter"), "oddHeader").text = "&L&14&B&A"
        used = sheet.used
        if used.bottom > _MOST_ROWS or used.right > _MOST_COLUMNS:
            part = Area(1, 1, min(used.bottom, _MOST_ROWS), min(used.right, _MOST_COLUMNS))
            notes.append(f"Of the sheet {sheet.name}, which fills {used}, only {part} is drawn.")
            sheet.root.find("{*}headerFooter/{*}oddHeader").text += f"&B  ({part} / {used})"
            if (names := book.root.find("{*}definedNames")) is None:
                names = append(book.root, "definedNames", book.root.index(book.root.find("{*}sheets")) + 1)
            area = append(
                names, "definedName", name="_xlnm.Print_Area", localSheetId=str(order.index(sheet.name))
            )
            area.text = f"{quoted(sheet.name)}!{part.fixed}"
    return book.package.saved(1), notes


def _web_page(path: Path, chromium: str | None) -> Rendering:
    from playwright.sync_api import Error, sync_playwright

    from ..web.browser import PROGRAMS

    if not (program := next(filter(None, map(shutil.which, [chromium] if chromium else PROGRAMS)), None)):
        raise Refusal(
            "Chromium is not installed. The user can install it (Debian: sudo apt install chromium)"
        )
    asked: list[str] = []
    try:
        with sync_playwright() as driver:
            browser = driver.chromium.launch(
                executable_path=os.path.realpath(program), args=["--disable-gpu"]
            )
            page = browser.new_page(viewport={"width": 1100, "height": 1500}, offline=True)
            page.on("request", lambda request: asked.append(request.url))
            page.goto(path.resolve().as_uri())
            page.emulate_media(media="screen")
            found = page.evaluate(_PAGE_FAULTS)
            page.add_style_tag(content="@page { size: 1100px 1500px !important; margin: 0 !important }")
            pdf = page.pdf(width="1100px", height="1500px", print_background=True)
    except Error as error:
        raise Refusal(f"Chromium failed: {str(error).splitlines()[0][:200]}") from None
    remote = [address[:80] for address in asked if address.startswith("http")]
    files = [Path(unquote(urlsplit(address).path)) for address in asked if address.startswith("file:")]
    notes = [f"It is drawn offline, without {', '.join(remote[:3])}."] * bool(remote)
    return Rendering(pdf, notes, found, _versions([path, *files]))
