"""Number formats. A cell that needs another gets a copy of its style; no existing style changes."""

from __future__ import annotations

import copy
from typing import Any

from openpyxl.styles.numbers import BUILTIN_FORMATS, BUILTIN_FORMATS_REVERSE, is_date_format

from ..answers import Refusal
from ..ooxml import append
from .book import Book

_FIRST_OWN_FORMAT = 164
_EAST_ASIAN_DATES = (*range(27, 37), *range(50, 59))


class Styles:
    def __init__(self, book: Book) -> None:
        parts = book.package.related(book.package.main, "styles").values()
        self.root = next(map(book.package.xml, parts), None)
        self.all = [] if self.root is None else self.root.findall("{*}cellXfs/{*}xf")
        own = () if self.root is None else self.root.iterfind("{*}numFmts/{*}numFmt")
        self.own = {int(entry.get("numFmtId")): str(entry.get("formatCode")) for entry in own}
        self.made: dict[tuple[int, str], int] = {}

    def format_of(self, cell: Any) -> str:
        style = int(cell.get("s", 0))
        key = int(self.all[style].get("numFmtId", 0)) if style < len(self.all) else 0
        return self.own.get(key) or (
            "yyyy-mm-dd" if key in _EAST_ASIAN_DATES else BUILTIN_FORMATS.get(key, "General")
        )

    def is_date(self, cell: Any) -> bool:
        return bool(is_date_format(self.format_of(cell)))

    def set_format(self, cell: Any, code: str) -> None:
        style = int(cell.get("s", 0))
        if code == self.format_of(cell):
            return
        if self.root is None or style >= len(self.all):
            raise Refusal("it has no styles, so no number format can be set")
        if (style, code) not in self.made:
            new = copy.deepcopy(self.all[style])
            new.attrib.update({"numFmtId": str(self._key(code)), "applyNumberFormat": "1"})
            self.all[-1].addnext(new)
            self.made[style, code] = len(self.all)
            self.all.append(new)
            new.getparent().set("count", str(len(self.all)))
        cell.set("s", str(self.made[style, code]))

    def _key(self, code: str) -> int:
        known = BUILTIN_FORMATS_REVERSE | {text: key for key, text in self.own.items()}
        if code in known:
            return int(known[code])
        if not 0 < len(code) < 256 or not code.isprintable() or code.count('"') % 2 or code.count(";") > 3:
            raise Refusal(f"{code[:40]!r} is no number format. Write one as #,##0.00 or 0.0%")
        assert self.root is not None
        listed = self.root.find("{*}numFmts")
        listed = append(self.root, "numFmts", 0) if listed is None else listed
        taken = [int(entry.get("numFmtId")) for entry in self.root.iter("{*}numFmt")]
        self.own[key := max([_FIRST_OWN_FORMAT - 1, *taken]) + 1] = code
        append(listed, "numFmt", numFmtId=str(key), formatCode=code)
        listed.set("count", str(len(listed)))
        return key
