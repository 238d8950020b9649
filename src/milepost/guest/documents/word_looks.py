"""A Word document's styles and lists: what a paragraph or a run inherits, and the number that Word prints."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from ..ooxml import Package

_ROMAN = tuple(
    zip(
        (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1),
        ("m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i"),
        strict=True,
    )
)
_COUNTED = ("零一二三四五六七八九", "十百千")
_CHINESE = {
    **dict.fromkeys(("chineseCounting", "chineseCountingThousand", "japaneseCounting"), _COUNTED),
    **dict.fromkeys(("taiwaneseCounting", "taiwaneseCountingThousand"), _COUNTED),
    "chineseLegalSimplified": ("零壹贰叁肆伍陆柒捌玖", "拾佰仟"),
    "ideographLegalTraditional": ("零壹貳參肆伍陸柒捌玖", "拾佰仟"),
}
_SIGNS = {
    "ideographTraditional": "甲乙丙丁戊己庚辛壬癸",
    "ideographZodiac": "子丑寅卯辰巳午未申酉戌亥",
    "chicago": "*†‡§",
    **{
        form: "".join(chr(first + n) for n in range(count))
        for form, first, count in (
            ("decimalEnclosedCircle", 0x2460, 20),
            ("decimalEnclosedCircleChinese", 0x2460, 10),
            ("decimalEnclosedParen", 0x2474, 20),
            ("decimalEnclosedFullstop", 0x2488, 20),
            ("ideographEnclosedCircle", 0x3220, 10),
        )
    },
}
_WORDS = {
    "cardinalText": "One Two Three Four Five Six Seven Eight Nine Ten Eleven Twelve Thirteen Fourteen Fifteen "
    "Sixteen Seventeen Eighteen Nineteen Twenty",
    "ordinalText": "First Second Third Fourth Fifth Sixth Seventh Eighth Ninth Tenth Eleventh Twelfth Thirteenth "
    "Fourteenth Fifteenth Sixteenth Seventeenth Eighteenth Nineteenth Twentieth",
}
_SYMBOLS = {
    "Wingdings": {0xFE: "☒", 0xFD: "☒", 0x78: "☒", 0xFC: "✓", 0xFB: "✗"} | dict.fromkeys(b"\xa8opqr", "☐"),
    "Wingdings 2": {0x50: "✓", 0x4F: "✗", 0xA3: "☐", 0x2A: "☐"} | dict.fromkeys(b"QRST", "☒"),
    "Symbol": dict(zip(b"\xa3\xb3\xb1\xb4\xb8\xb9\xbb\xb0\xae-mDabps", "≤≥±×÷≠≈°→-μΔαβπσ", strict=True)),
}


def attribute(element: Any, name: str = "val", default: str = "") -> str:
    """In any namespace, since Strict Open XML has its own."""
    pairs = () if element is None else element.items()
    return next((value for key, value in pairs if key.rpartition("}")[2] == name), default)


def value(parent: Any, path: str, default: str = "") -> str:
    return attribute(child(parent, path), "val", default)


def child(parent: Any, path: str) -> Any:
    return None if parent is None else parent.find("{*}" + path.replace("/", "/{*}"))


def whole(text: str, default: int = 0) -> int:
    return int(text) if re.fullmatch(r"-?[0-9]{1,9}", text) else default


def is_on(switch: Any) -> bool:
    return switch is not None and attribute(switch) not in ("0", "false", "off", "none")


def symbol(font: str, code: int) -> str:
    """Symbol fonts draw ticks and signs in the places of letters."""
    return _SYMBOLS.get(font, {}).get(code & 0xFF, "")


def part_of(package: Package, kind: str) -> Any:
    names = (name for name in package.related(package.main, kind).values() if name in package.parts)
    return next(map(package.xml, names), None)


def written(number: int, form: str) -> str:
    if form == "none":
        return ""
    if form == "decimalZero":
        return f"{number:02}"
    if not 0 < number < 4000:
        return str(number)
    if form.endswith(("Letter", "Roman")):
        text = chr(97 + (number - 1) % 26) * ((number + 25) // 26) if form.endswith("Letter") else ""
        for worth, letters in _ROMAN if not text else ():
            text, number = text + letters * (number // worth), number % worth
        return text.upper() if form.startswith("upper") else text
    if form in _CHINESE:
        digits, units = _CHINESE[form]
        places = zip(reversed(str(number)), ["", *units], strict=False)
        text = "".join(reversed([digits[int(d)] + unit * (d != "0") for d, unit in places]))
        return re.sub("^一十", "十", re.sub("零+", "零", text).rstrip("零"))
    if form == "ideographDigital":
        return "".join("〇一二三四五六七八九"[int(digit)] for digit in str(number))
    if form == "ordinal":
        ending = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
        return f"{number}{ending}"
    signs = _SIGNS.get(form) or _WORDS.get(form, "").split()
    return signs[number - 1] if number <= len(signs) else str(number)


class Styles:
    def __init__(self, package: Package) -> None:
        root = part_of(package, "styles")
        found = () if root is None else root.iterfind("{*}style")
        self.by_id = {attribute(style, "styleId"): style for style in found}
        self._inherited: dict[tuple[str, str], dict[str, Any]] = {}

    def chain(self, key: str) -> Iterator[Any]:
        """A style, then those that it is based on."""
        seen = set()
        while key in self.by_id and key not in seen:
            seen.add(key)
            yield self.by_id[key]
            key = value(self.by_id[key], "basedOn")

    def inherited(self, key: str, kind: str) -> dict[str, Any]:
        if (key, kind) not in self._inherited:
            styles = reversed(list(self.chain(key)))
            self._inherited[key, kind] = {k: v for s in styles for k, v in _by_name(child(s, kind)).items()}
        return self._inherited[key, kind]

    def of_run(self, run: Any, paragraph_style: str) -> dict[str, Any]:
        own = _by_name(run.find("{*}rPr"))
        named = self.inherited(attribute(own.get("rStyle")), "rPr")
        return self.inherited(paragraph_style, "rPr") | named | own


def _by_name(settings: Any) -> dict[str, Any]:
    return {} if settings is None else {str(each.tag).rpartition("}")[2]: each for each in settings}


class Lists:
    """Counts paragraphs as Word does. Lists with one definition share their count, unless one restarts it."""

    def __init__(self, package: Package, styles: Styles) -> None:
        root, self.styles = part_of(package, "numbering"), styles
        self.uses, self.definitions = (
            {attribute(each, key): each for each in (() if root is None else root.iterfind(f"{{*}}{tag}"))}
            for tag, key in (("num", "numId"), ("abstractNum", "abstractNumId"))
        )
        self.counts: dict[str, dict[int, int]] = {}
        self.restarted: set[tuple[str, int]] = set()
        self._known: dict[str, tuple[str, dict[int, Any], dict[int, int]]] = {}

    def _levels(self, key: str) -> tuple[str, dict[int, Any], dict[int, int]]:
        """The definition's id, its levels, and where this use of it restarts them."""
        if key not in self._known:
            name = value(self.uses[key], "abstractNumId")
            if linked := value(self.definitions.get(name), "numStyleLink"):
                use = self.uses.get(value(self.styles.by_id.get(linked), "pPr/numPr/numId"))
                name = value(use, "abstractNumId", name)
            owners = [each for each in (self.definitions.get(name), self.uses[key]) if each is not None]
            levels = {whole(attribute(each, "ilvl")): each for o in owners for each in o.iter("{*}lvl")}
            starts = {
                whole(attribute(start.getparent(), "ilvl")): whole(attribute(start))
                for start in self.uses[key].iter("{*}startOverride")
            }
            self._known[key] = name, levels, starts
        return self._known[key]

    def label(self, paragraph: Any) -> str:
        """Counts it. A bullet is a dash, indented by its level."""
        style = value(paragraph, "pPr/pStyle")
        settings = [child(owner, "pPr/numPr") for owner in (paragraph, *self.styles.chain(style))]
        key, level = (
            next(filter(None, (value(s, name) for s in settings)), "") for name in ("numId", "ilvl")
        )
        if key not in self.uses:
            return ""
        name, levels, starts = self._levels(key)
        tied = (at for at, each in levels.items() if style and value(each, "pStyle") == style)
        if (depth := whole(level) if level else next(tied, 0)) not in levels or not 0 <= depth < 9:
            return ""
        counts, own = self.counts.setdefault(name, {}), levels[depth]
        if depth in starts and (key, depth) not in self.restarted:
            self.restarted.add((key, depth))
            counts.pop(depth, None)
        for at in range(depth + 1):
            first = starts.get(at, whole(value(levels.get(at), "start")))
            counts[at] = counts[at] + (at == depth) if at in counts else first
        for at in [at for at in counts if at > depth]:
            if depth < whole(value(levels.get(at), "lvlRestart"), at):
                del counts[at]
        pattern = value(own, "lvlText")
        if _form(own) == "bullet":
            box = symbol(attribute(child(own, "rPr/rFonts"), "ascii"), ord(pattern[:1] or " "))
            return "  " * depth + "-" + f" {box or pattern}" * ((box or pattern) in ("☐", "☒", "☑"))

        def number(found: re.Match[str]) -> str:
            at = int(found[1]) - 1
            form = _form(levels.get(at))
            legal = is_on(child(own, "isLgl")) and form != "decimalZero"
            return written(counts.get(at, 0), "decimal" if legal else form)

        return re.sub("%([1-9])", number, pattern).strip()


def _form(level: Any) -> str:
    # The last, since a custom format is followed by one that older programs know.
    forms = [] if level is None else list(level.iter("{*}numFmt"))
    return attribute(forms[-1]) if forms else "decimal"
