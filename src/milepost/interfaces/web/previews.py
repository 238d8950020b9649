"""What the page shows for a file. Only text is read here; documents are drawn in a sandbox or by the browser."""

from __future__ import annotations

import base64
import csv
import html
import itertools
import json
import posixpath
from contextlib import suppress
from functools import partial
from typing import Any

from milepost.errors import MilepostError
from milepost.events import Json
from milepost.guest.tables.delimited import rows_in
from milepost.guest.text.encoding import LOOKAHEAD, detect
from milepost.interfaces.web import files, markup
from milepost.interfaces.web.entries import plain
from milepost.interfaces.web.receipts import NOTHING, Traced
from milepost.messages import in_each_language, say
from milepost.reports.figure_marks import PAGES
from milepost.reports.pictures import IMAGES
from milepost.runs.files import Change, Contents, Entry

_BY_BROWSER = dict.fromkeys(IMAGES, "image") | dict.fromkeys(PAGES, "page")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
OFFICE = (".docx", ".pptx", ".doc", ".ppt", ".odt", ".odp", *_WORKBOOKS)
DRAWN = (".pdf", *OFFICE)
_MOST_TEXT = 200_000
_MOST_DOCUMENT = 20 << 20
_MOST_ROWS, _MOST_COLUMNS = 500, 100
_MOST_DIFF_LINES = 2000
_WORST_FIRST = ("disputed", "unchecked", "confirmed", "traced")


def suffix(path: str) -> str:
    return posixpath.splitext(path)[1].lower()


def preview(stored: Contents, path: str, entry: Entry, traced: Traced, *, as_pages: bool = False) -> Json:
    ending = suffix(path)
    if ending in DRAWN and entry.size <= _MOST_DOCUMENT:
        try:
            if ending in _WORKBOOKS and not as_pages:
                return {"kind": "workbook"} | _marked(stored.previews.sheets(entry.digest, ending), traced)
            return {"kind": "pages"} | stored.previews.pages(entry.digest, ending)
        except MilepostError as error:
            return {"kind": "binary", "reason": in_each_language(error)}
    if ending in DRAWN:
        return {"kind": "pdf" if ending == ".pdf" else "binary"}
    if ending in _BY_BROWSER:
        return {"kind": _BY_BROWSER[ending], "cut": ending in PAGES and entry.size > _MOST_DOCUMENT}
    if ending == ".ipynb":
        with suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):
            cells = json.loads(files.head(stored, entry.digest, _MOST_DOCUMENT))["cells"]
            shown = "".join(_cell(cell, posixpath.dirname(path)) for cell in cells)
            return {"kind": "document", "html": shown.encode(errors="replace").decode()}
    text, cut = _text(stored, entry), entry.size > _MOST_TEXT
    if text is None:
        return {"kind": "binary"}
    if ending in (".md", ".markdown"):
        render = partial(markup.markdown, folder=posixpath.dirname(path), draw=stored.previews.drawings)
        shown = traced.marked(text, render)
        return {"kind": "document", "html": shown, "cut": cut}
    if ending in (".csv", ".tsv"):
        with suppress(csv.Error):
            rows = list(itertools.islice(rows_in(text, ending), _MOST_ROWS + 1))
            cut |= len(rows) > _MOST_ROWS or any(len(row) > _MOST_COLUMNS for row in rows)
            return {"kind": "table", "rows": [row[:_MOST_COLUMNS] for row in rows[:_MOST_ROWS]], "cut": cut}
    shown = (traced if ending == ".txt" else NOTHING).marked(
        text, partial(markup.code, language=markup.language_of(path))
    )
    return {"kind": "code", "html": shown, "cut": cut}


def _marked(workbook: Json, traced: Traced) -> Json:
    """A cell's numbers give way to the receipt's figure, or to the least trusted of several."""
    figures = {(figure.text, figure.occurrence): number for number, figure in traced.figures.items()}

    def marked(cell: Json) -> Json:
        own = [traced.listed(figures[key]) for key in map(tuple, cell["figures"]) if key in figures]
        worst = min(own, key=lambda each: _WORST_FIRST.index(each["standing"]), default=None)
        return cell | {"figures": None, "figure": worst}

    sheets = [
        sheet | {"cells": [marked(cell) if "figures" in cell else cell for cell in sheet["cells"]]}
        for sheet in workbook["sheets"]
    ]
    return {"sheets": sheets, "total": workbook["total"]}


def page(stored: Contents, entry: Entry, traced: Traced) -> str:
    return traced.marked_page(_text(stored, entry, _MOST_DOCUMENT) or "")


def diff(stored: Contents, change: Change, language: str) -> str:
    """The change as highlighted HTML, or nothing when it is not one of text or of a document."""
    lines = stored.diff(change, language).splitlines()
    hunks = lines[2:] if lines[0].startswith("--- ") else [line[2:] for line in lines[1:]]
    text = "\n".join(hunks[:_MOST_DIFF_LINES])[:_MOST_TEXT]
    if len(hunks) > _MOST_DIFF_LINES or len(text) == _MOST_TEXT:
        text += "\n" + say("diff.rest", language)
    return markup.code(text.encode(errors="replace").decode(), "diff") if hunks else ""


def _text(stored: Contents, entry: Entry, most: int = _MOST_TEXT) -> str | None:
    data = files.head(stored, entry.digest, most + LOOKAHEAD)
    encoding = detect(data)
    return encoding.decode(data[:most]) if encoding else None


def _cell(cell: Any, folder: str) -> str:
    source = "".join(cell["source"])
    if cell["cell_type"] == "markdown":
        return markup.markdown(source, folder)
    return markup.code(source, "python") + "".join(_output(each, folder) for each in cell.get("outputs", ()))


def _output(output: Any, folder: str) -> str:
    data = {
        media_type: "".join(value)
        for media_type, value in output.get("data", {}).items()
        if "json" not in media_type
    }
    if "image/svg+xml" in data:  # As a picture, it runs no script.
        data["image/svg+xml"] = base64.b64encode(data["image/svg+xml"].encode(errors="replace")).decode()
    for media_type in ("image/png", "image/jpeg", "image/gif", "image/svg+xml"):
        if media_type in data:
            return f'<img alt="" src="data:{media_type};base64,{html.escape(data[media_type])}">'
    if "text/markdown" in data:
        return markup.markdown(data["text/markdown"], folder)
    if shown := markup.cleaned(data.get("text/html", "")):
        return f"<div>{shown}</div>"
    text = "".join(output.get("text") or data.get("text/plain") or "\n".join(output.get("traceback", ())))
    more = "\n…" * (len(text) > _MOST_TEXT)
    return f'<pre class="output">{html.escape(plain(text[:_MOST_TEXT]))}{more}</pre>' if text else ""
