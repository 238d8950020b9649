"""Opening a deliverable as its reader would."""

from __future__ import annotations

import json
import math
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..answers import Refusal
from ..files.readers import MAX_TEXT, document_text
from ..images import SUFFIXES as PICTURES
from ..ooxml import Package
from ..paths import WORKBOOKS, signature
from ..text.encoding import detect_file
from ..text.html_text import Shown
from .grids import DATA, MOST_CELLS, Grid, grids, in_text

_PACKED = frozenset(
    {".pdf", ".docx", ".pptx", ".xlsx", ".xlsm", ".xls", ".odt", ".ods", ".odp", ".zip", ".gz"}
)
_TEXT = frozenset(
    {".md", ".markdown", ".html", ".htm", ".txt", ".csv", ".tsv", ".json", ".py", ".svg", ".xml"}
)
_MARKERS = re.compile(r"^\[(?:Page|Slide|Sheet|inspect_table|No text|A zip archive of 0 ).*\]$|[\s|#]", re.M)
_PAGE_NUMBER = re.compile(r"(\[Page (\d+)\](?:(?!\[Page \d).)*?)(?<![\d.,])\2(?=\s*(?:\[Page \d|\Z))", re.S)
_FOOTER_NUMBER = re.compile(r"(?m)(^\[Footer\]\n.*?)(?<![\d.,])\d$")
_GOES_ON = "[The file goes on."


def read(root: str, names: list[str]) -> dict[str, dict[str, Any]]:
    """For each file an `error`, or its `text`, its `tables`, and whether it is `empty`, `cut` or `scripted`."""
    found: dict[str, dict[str, Any]] = {}
    for name in names:
        try:
            opened = found[name] = _open(Path(root, name))
            opened.setdefault(
                "tables", [grid.outline() | {"small": False} for grid in _long_tables(opened["text"])]
            )
        except Exception as error:  # Each parser has many error types of its own.
            cause = str(error.__context__ or error) if isinstance(error, Refusal) else str(error)
            found[name] = {"error": cause.replace(f"{root}/", "")[:200] or type(error).__name__}
    return found


def tables_of(path: Path) -> list[Grid]:
    """The sheets of a file of data, or the long tables of a document."""
    return grids(path) if path.suffix.lower() in DATA else _long_tables(_open(path)["text"])


def _long_tables(text: str) -> list[Grid]:
    return [grid for grid in in_text(text) if not grid.is_small]


def _open(path: Path) -> dict[str, Any]:
    if path.is_dir():
        return {"text": "", "empty": not any(path.iterdir())}
    if not path.stat().st_size:
        return {"text": "", "empty": True}
    suffix = path.suffix.lower()
    if suffix in PICTURES:
        return {"text": "", "empty": _is_blank(path)}
    if suffix in _PACKED and not signature(path):
        raise ValueError(f"it is plain text, not {suffix[1:]}")
    if suffix in (*WORKBOOKS, ".parquet"):
        return _tabular(path, grids(path))
    if suffix in _PACKED or suffix == ".ipynb":
        # A clause's automatic number is no figure, and it moves when a clause is added above.
        text = document_text(path, scans=False, numbered=False)
        if text is None:
            raise ValueError(f"it is plain text, not {suffix[1:]}")
        empty = not _MARKERS.sub("", text) and not _has_more_than_text(path)
        return {
            "text": _FOOTER_NUMBER.sub(r"\1", _PAGE_NUMBER.sub(r"\1", text)),
            "empty": empty,
            "cut": _GOES_ON in text[-80:],
        }
    encoding = None if signature(path) else detect_file(path)
    if encoding is None:
        if suffix in _TEXT:
            raise ValueError("it is not text")
        return {"text": ""}
    if suffix in (".csv", ".tsv"):
        return _tabular(path, grids(path))
    with encoding.open(path) as stream:
        text, cut = stream.read(8 * MAX_TEXT), bool(stream.read(1))
    if not cut and text.strip():
        _parse(text, suffix, path.name)
    if suffix in (".html", ".htm"):
        page = Shown.of(text)
        empty = not page.text.strip() and not page.drawn
        scripted = page.scripted and not _is_a_dashboard(text)
        return {"text": page.text[:MAX_TEXT], "empty": empty, "cut": cut, "scripted": scripted}
    if suffix == ".json" and not cut:
        with suppress(ValueError):
            text = json.dumps(json.loads(text), ensure_ascii=False, indent=1)
            if text.count("\n") > MOST_CELLS:
                return _tabular(path, grids(path))
    return {"text": text[:MAX_TEXT], "empty": not text.strip(), "cut": len(text) > MAX_TEXT}


def _is_a_dashboard(page: str) -> bool:
    from ..report.dashboard import is_ours

    return is_ours(page)


def _tabular(path: Path, found: list[Grid]) -> dict[str, Any]:
    lines, tables = [], []
    for grid in found:
        if grid.rows:
            tables.append(grid.outline() | {"small": grid.is_small})
        lines += [f"[Sheet {grid.sheet}]"] if grid.sheet else []
        lines += map(grid.line, grid.rows) if grid.is_small else ()
    more = path.suffix.lower() in (".xlsx", ".xlsm") and not tables and _has_more_than_text(path)
    return {"text": "\n".join(lines), "tables": tables, "empty": not tables and not more}


def _parse(text: str, suffix: str, name: str) -> None:
    # Many tools' settings are JSON with comments.
    if suffix == ".json" and not re.search(r"^\s*(//|/\*)", text, re.M):
        json.loads(text)
    elif suffix == ".py":
        compile(text, name, "exec", dont_inherit=True)
    elif suffix in (".svg", ".xml"):
        from xml.parsers import expat

        expat.ParserCreate().Parse(text, True)


def _is_blank(path: Path) -> bool:
    from PIL import Image

    with Image.open(path) as picture:
        return picture.convert("RGBA").getcolors(1) is not None


def _has_more_than_text(path: Path) -> bool:
    """Pictures, drawings and formulas that were never calculated leave no text."""
    if path.suffix.lower() == ".pdf":
        from pypdf import PdfReader

        pages = (page.get_contents() for page in PdfReader(path).pages)
        return any(page and re.search(rb"\s(?:Do|re|l|c)\s", page.get_data()) for page in pages)
    package = Package(path.read_bytes(), math.inf)
    return any(
        "/media/" in name or "/charts/" in name or ("/worksheets/" in name and b"<f>" in package.read(name))
        for name in package.parts
    )
