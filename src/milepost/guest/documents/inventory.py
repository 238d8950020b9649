"""What an Office file holds, as counts and as lines to compare. It needs only the standard library, for the host."""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from typing import Any

from ..answers import Refusal
from ..ooxml import DAMAGED, Package

SUFFIXES = (".xlsx", ".xlsm", ".docx", ".docm", ".pptx", ".pptm")
UNREADABLE = (Refusal, LookupError, *DAMAGED)
_PARTS = {
    "charts": r"/charts/chart(?:Ex)?\w*\.xml",
    "pivot tables": r"/pivotTables/[^/]+\.xml",
    "slicers": r"/(?:slicers|timelines)/[^/]+\.xml",
    "macros": r"/vbaProject\.bin",
    "links to other files": r"/externalLinks/[^/]+\.xml",
    "data connections": r"/connections\.xml|/model/item\.data",
    "tables": r"xl/tables/[^/]+\.xml",
    "controls": r"/(?:ctrlProps|activeX)/[^/]+\.xml",
    "speaker notes": r"/notesSlides/[^/]+\.xml",
}
_SHEETS, _DRAWINGS, _SLIDES = r"xl/worksheets/", r"xl/drawings/", r"ppt/slides/"
_WORD = r"word/(?:document|header|footer)"
_WORD_TEXT = re.compile(r"word/(?:document|header|footer|\w+notes|comments)\d*\.xml")
_TAGS = {
    "sheets": (r"xl/workbook", "sheet"),
    "named ranges": (r"xl/workbook", 'definedName(?![^>]*"_xl)'),
    "sparklines": (_SHEETS, "sparkline"),
    "data bars": (_SHEETS, "dataBar"),
    "conditional formats": (_SHEETS, 'cfRule(?![^>]*"dataBar")'),
    "validation rules": (_SHEETS, "dataValidation"),
    "merged cells": (_SHEETS, "mergeCell"),
    "formulas": (_SHEETS, "f"),
    "text boxes and shapes": (f"{_DRAWINGS}|{_WORD}", "(?:sp|cxnSp|wsp)"),
    "pictures": (f"{_DRAWINGS}|{_WORD}|{_SLIDES}", "blip"),
    "comments": (r"(?:xl|word|ppt)/comments", "(?:comment|cm)"),
    "hyperlinks": (f"{_SHEETS}|{_WORD}|{_SLIDES}", "(?:hyperlink|hlinkClick)"),
    "tables": (f"{_WORD}|{_SLIDES}", "tbl"),
    "footnotes": (_WORD, "(?:footnote|endnote)Reference"),
    "headers and footers": (_WORD, "(?:header|footer)Reference"),
    "fields": (_WORD, '(?:fldSimple|sdt|fldChar(?=[^>]*"begin"))'),
    "tracked changes": (_WORD, "(?:ins|del)"),
    "equations": (f"{_WORD}|{_SLIDES}", "oMath"),
    "slides": (r"ppt/presentation", "sldId(?=[^>]*:id=)"),
    "animations": (_SLIDES, "(?:animEffect|anim|set)"),
}
_WITH_A_VALUE = re.compile(rb"(?:</(?:\w+:)?f>|<(?:\w+:)?f\s[^<>]*/>)\s*<(?:\w+:)?v>[^<]")
VALUES = "saved formula values"


def counts(data: bytes) -> Counter[str]:
    found, package = Counter[str](), Package(data)
    for name in package.parts:
        found.update(kind for kind, pattern in _PARTS.items() if re.search(f"(?:{pattern})$", name))
        tags = {kind: tag for kind, (part, tag) in _TAGS.items() if re.match(part, name)}
        xml = package.read(name) if tags and name.endswith(".xml") else b""
        for kind, tag in tags.items():
            found[kind] += len(re.findall(rf"<(?:\w+:)?{tag}[\s/>]".encode(), xml))
        found[VALUES] += len(_WITH_A_VALUE.findall(xml)) if "formulas" in tags else 0
    return found


def lost(old: bytes, new: bytes) -> dict[str, int]:
    before, after = counts(old), counts(new)
    gone = before - after
    # Typing over a formula, or deleting its row, is an edit. Losing them all is not.
    if after["formulas"]:
        del gone["formulas"]
    if not after["formulas"] or after["formulas"] - after[VALUES] <= before["formulas"] - before[VALUES]:
        del gone[VALUES]
    if before["formulas"] < 3:
        del gone["formulas"]
    return dict(gone)


def loss_id(kind: str) -> str:
    """By which an assumption says that such parts were meant to go."""
    return f"lost-{kind.replace(' ', '-')}"


def cells(data: bytes) -> dict[str, str] | None:
    """By address, each cell's formula and value. None if it is no workbook."""
    package = Package(data)
    if "xl/workbook.xml" not in package.parts:
        return None
    return {
        f"{sheet}!{cell.get('r', number)}": shown
        for sheet, part in package.sheets().items()
        for number, cell in enumerate(package.each(part, "c"), 1)
        if (shown := _cell(cell, package.value(cell)))
    }


def _cell(cell: Any, saved: str | float | bool | None) -> str:
    if isinstance(saved, str):
        value = saved and (saved if cell.get("t") in ("e", "d") else repr(saved))
    else:
        value = "" if saved is None else str(saved).upper() if isinstance(saved, bool) else f"{saved:.15g}"
    formula = cell.find("{*}f")
    return value if formula is None else f"={formula.text or '…'} → {value or '(no value)'}"


def paragraphs(data: bytes) -> list[str]:
    """The text of a document or a deck, a paragraph to a line."""
    package, lines = Package(data), []
    is_deck = "ppt/presentation.xml" in package.parts
    names = package.slides() if is_deck else sorted(filter(_WORD_TEXT.fullmatch, package.parts))
    for number, name in enumerate(names, 1):
        lines.append(f"[Slide {number}]" if is_deck else f"[{posixpath.basename(name)[:-4]}]")
        for part in (name, *package.related(name, "notesSlide").values()):
            for paragraph in package.each(part, "p"):
                lines.append(" ".join("".join(t.text or "" for t in paragraph.iterfind(".//{*}t")).split()))
    return list(filter(None, lines))
