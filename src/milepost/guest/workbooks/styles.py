"""Number formats, fonts, fills and borders. A cell gets a changed copy of its style, and no style changes."""

from __future__ import annotations

import copy
import re
from contextlib import suppress
from functools import cache, cached_property
from typing import Any

from openpyxl.styles.numbers import (
    BUILTIN_FORMATS,
    BUILTIN_FORMATS_REVERSE,
    is_date_format,
    is_timedelta_format,
)
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900, from_excel

from ..answers import Refusal
from ..ooxml import append, local
from .book import Book

_FIRST_OWN_FORMAT = 164
_EAST_ASIAN_DATES = (*range(27, 37), *range(50, 59))
FONT = {
    "bold": "b",
    "italic": "i",
    "strike": "strike",
    "underline": "u",
    "size": "sz",
    "color": "color",
    "font": "name",
}
OF_CELLS = (*FONT, "fill", "border", "align", "valign", "wrap")
_FONT_ORDER = "b i strike condense extend outline shadow u vertAlign sz color name family charset scheme"
_SIDES = ("left", "right", "top", "bottom")
_CHOICES = {
    "align": ("left", "center", "right", "justify", "general"),
    "valign": ("top", "center", "bottom"),
    "border": (True, False, None, "thin", "medium", "thick", "double", *_SIDES),
}


@cache
def _is_date(code: str) -> bool:
    return bool(is_date_format(code))


def colour(given: object) -> str:
    from PIL import ImageColor

    text = str(given)
    try:
        red, green, blue = ImageColor.getrgb(
            f"#{text[-6:]}" if re.fullmatch(r"(?i)(ff)?[0-9a-f]{6}", text) else text
        )[:3]
    except ValueError:
        raise Refusal(f"{text[:30]!r} is no colour. Write one as FFC7CE or yellow") from None
    return f"FF{red:02X}{green:02X}{blue:02X}"


def _set_font(font: Any, wanted: dict[str, Any]) -> None:
    for key in wanted.keys() & FONT.keys():
        value = wanted[key]
        if key == "size" and not (isinstance(value, int | float) and 1 <= value <= 409):
            raise Refusal("a font's size is a number from 1 to 409")
        for old in font.findall(f"{{*}}{FONT[key]}") + (font.findall("{*}scheme") if key == "font" else []):
            font.remove(old)
        if value:
            given = (
                {"rgb": colour(value)}
                if key == "color"
                else {"val": str(value)}
                if key in ("size", "font")
                else {}
            )
            append(font, FONT[key], **given)
    font[:] = sorted(font, key=lambda each: f" {_FONT_ORDER} ".find(f" {local(each)} "))


class Styles:
    def __init__(self, book: Book) -> None:
        parts = book.package.related(book.package.main, "styles").values()
        self.root = next(map(book.package.xml, parts), None)
        self.all = [] if self.root is None else self.root.findall("{*}cellXfs/{*}xf")
        own = () if self.root is None else self.root.iterfind("{*}numFmts/{*}numFmt")
        self.own = {int(entry.get("numFmtId")): str(entry.get("formatCode")) for entry in own}
        self.epoch = CALENDAR_MAC_1904 if book.from_1904 else CALENDAR_WINDOWS_1900
        self.made: dict[tuple[int, str], int] = {}

    def format_of(self, cell: Any) -> str:
        style = int(cell.get("s", 0))
        key = int(self.all[style].get("numFmtId", 0)) if style < len(self.all) else 0
        return self.own.get(key) or (
            "yyyy-mm-dd" if key in _EAST_ASIAN_DATES else BUILTIN_FORMATS.get(key, "General")
        )

    def is_date(self, cell: Any) -> bool:
        return _is_date(self.format_of(cell))

    def typed(self, cell: Any, value: Any) -> Any:
        """A date as a date, and a whole number as one."""
        if not isinstance(value, float):
            return value
        if value >= 0 and cell.get("s") and self.is_date(cell):
            with suppress(ValueError, OverflowError):
                return from_excel(value, self.epoch, timedelta=is_timedelta_format(self.format_of(cell)))
        return int(value) if value.is_integer() and abs(value) < 1e15 else value

    def set_format(self, cell: Any, code: str) -> None:
        if code != self.format_of(cell) and (new := self._restyle(cell, code)) is not None:
            new.attrib.update({"numFmtId": str(self._key(code)), "applyNumberFormat": "1"})

    def set_look(self, cell: Any, wanted: dict[str, Any]) -> None:
        if (new := self._restyle(cell, repr(wanted))) is None:
            return
        for key, choices in _CHOICES.items():
            if key in wanted and wanted[key] not in choices:
                raise Refusal(
                    f"`{key}` is one of {', '.join(each for each in choices if isinstance(each, str))}"
                )
        if wanted.keys() & FONT.keys():
            _set_font(self._own(new, "font"), wanted)
        if "fill" in wanted:
            del (fill := self._own(new, "fill"))[:]
            pattern = append(fill, "patternFill", patternType="solid" if wanted["fill"] else "none")
            if wanted["fill"]:
                append(pattern, "fgColor", rgb=colour(wanted["fill"]))
        if "border" in wanted:
            border, line = self._own(new, "border"), wanted["border"]
            old = {local(each): each for each in border}
            border[:] = [old[side] if side in old else append(border, side) for side in _SIDES]
            for side in (each for each in border if line not in _SIDES or local(each) == line):
                side.clear()
                side.attrib.update({"style": "thin" if line in (True, *_SIDES) else line} if line else {})
        for key, name in {"align": "horizontal", "valign": "vertical", "wrap": "wrapText"}.items():
            if key in wanted:
                found = new.find("{*}alignment")
                value = str(int(bool(wanted[key]))) if key == "wrap" else wanted[key]
                (append(new, "alignment", 0) if found is None else found).set(name, value)
                new.set("applyAlignment", "1")

    def difference(self, wanted: dict[str, Any]) -> str:
        """The number of a new style for a conditional format."""
        if self.root is None:
            raise Refusal("it has no styles, so none can be set")
        if (listed := self.root.find("{*}dxfs")) is None:
            later = (
                at for at, each in enumerate(self.root) if local(each) in ("tableStyles", "colors", "extLst")
            )
            listed = append(self.root, "dxfs", next(later, None))
        new = append(listed, "dxf")
        if wanted.keys() & FONT.keys():
            _set_font(append(new, "font"), wanted)
        if wanted.get("fill"):
            append(append(append(new, "fill"), "patternFill"), "bgColor", rgb=colour(wanted["fill"]))
        listed.set("count", str(len(listed)))
        return str(len(listed) - 1)

    @cached_property
    def marks(self) -> list[str]:
        """For each style, what may carry a meaning: its fill, the colour of its text, and striking out."""

        def named(found: Any) -> str:
            if found is None or found.get("auto") or found.get("indexed") in ("8", "9", "64", "65"):
                return ""
            kind = next((kind for kind in ("theme", "indexed") if found.get(kind)), "")
            name = f"{kind} {found.get(kind)}" if kind else found.get("rgb", "")[-6:]
            return (
                "" if name in ("000000", "FFFFFF", "theme 0", "theme 1") and not found.get("tint") else name
            )

        if self.root is None:
            return []
        fills = [
            named(each.find("*[@patternType='solid']/{*}fgColor"))
            for each in self.root.iterfind("{*}fills/*")
        ]
        fonts = [
            [f"text {name}" for name in [named(each.find("{*}color"))] if name]
            + ["struck out"]
            * any(mark.get("val") not in ("0", "false") for mark in each.iterfind("{*}strike"))
            for each in self.root.iterfind("{*}fonts/*")
        ]
        return [
            ", ".join(
                [f"fill {name}" for name in fills[int(each.get("fillId", 0)) :][:1] if name]
                + [mark for marks in fonts[int(each.get("fontId", 0)) :][:1] for mark in marks]
            )
            for each in self.all
        ]

    def _restyle(self, cell: Any, change: str) -> Any:
        """The cell's new style, or None if it now shares one that has the change already."""
        style, new = int(cell.get("s", 0)), None
        if self.root is None or style >= len(self.all):
            raise Refusal("it has no styles, so none can be set")
        if (style, change) not in self.made:
            self.all[-1].addnext(new := copy.deepcopy(self.all[style]))
            self.made[style, change] = len(self.all)
            self.all.append(new)
            new.getparent().set("count", str(len(self.all)))
        cell.set("s", str(self.made[style, change]))
        return new

    def _own(self, style: Any, kind: str) -> Any:
        """A copy of the style's font, fill or border, for it alone."""
        assert self.root is not None
        listed = self.root.find(f"{{*}}{kind}s")
        listed.append(new := copy.deepcopy(listed[int(style.get(f"{kind}Id", 0))]))
        listed.set("count", str(len(listed)))
        style.attrib.update({f"{kind}Id": str(len(listed) - 1), f"apply{kind.title()}": "1"})
        return new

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
