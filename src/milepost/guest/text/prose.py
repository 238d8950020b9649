"""The numbers in a text. Only syntax rules one out: a date, an address, code, a list's mark, part of a name."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from .dates import DATES, MONTH
from .numbers import CURRENCIES, Numeral, narrow, numerals

URL = re.compile(r"https?://(?:[^\s<>\"'`()\[\]|\u2018-\u201f\u3000-\u303f\uff00-\uffef]|\([^\s()]*\))+")
_MONTH = rf"{MONTH}(?![a-z])\.?"
_END = r"(?![0-9]|[.,][0-9]| ?[%万亿])"
_DAYS = rf"[0-3]?\d(?: ?(?:[-\u2013]|to|and) ?[0-3]?\d)?{_END}"
_NOT_NUMBERS = re.compile(
    "|".join(
        (
            r"`[^`\n]*[A-Za-z(\[=][^`\n]*`",
            r"\]\([^)\n]*\)|</?[a-z][^<>\n]*>|&#?\w+;|\[\^?\d{1,3}(?: ?[-,\u2013] ?\d{1,3})*\]",
            r"(?-i:(?<![A-Za-z])[A-Z]{2,}(?:-\d+){2,})",
            # A spreadsheet's formula, and an absolute address of a cell.
            r"(?-i:\b[A-Z][A-Z.]+\((?=[^\s()]*[,;:(])(?:[^()\n]|\((?:[^()\n]|\([^()\n]*\))*\))*\)|[A-Z]\$\d+)",
            r"(?-i:^\[(?:Page|Slide|Sheet|Cell) .*\]$)",
            r"(?<![a-z0-9_.+/-])[a-z0-9_.+/-]+(?:@[a-z0-9.-]+|\.(?!million|billion)[a-z][a-z0-9]{0,6}(?::\d+)?(?![a-z]))",
            rf"(?<![a-z]){_MONTH} ?{_DAYS}(?:st|nd|rd|th)?(?:,? (?:19|20)\d\d{_END})?",
            rf"(?<![\d.,]){_DAYS}(?:st|nd|rd|th|\.)?(?: of)?[ -]{_MONTH}(?:-\d\d\b)?(?: (?:19|20)\d\d{_END})?",
            rf"(?<![a-z])(?:{_MONTH}|q[1-4]|h[12]|fy) (?:19|20)\d\d{_END}",
            r"(?:19|20)\d\d ?[-\u2013/~至到] ?(?:19|20)?\d\d(?![\d.,%]\d)|(?:19|20)\d\d ?(?:年|财年)",
            r"(?<![\d.,])(?:\d{1,2} ?[-\u2013~至到、] ?)?\d{1,2} ?(?:月|日(?!元)|号|季度|点(?![\d击])|时)",
            r"(?<![\d.,/])\d{1,2}/\d{1,2}/\d{2,4}(?![\d/])|(?<![\d.,])\d{1,2} ?(?:am|pm|a\.m|p\.m)\b",
            r"(?<![\d.,])(?!\d{1,3}(?:\.\d{3})+(?![\d.]\d|\d))\d+(?:\.\d+){2,}|(?<![\d.,])\+?\d+(?:-\d+){2,}",
            r"^[\s>#*_]*(?:[-+] )?[*_]*"
            r"(?:\d{1,3}(?:[.)](?=[\s*]+\S)|[、\uff09]|\.(?=[^\x00-\x7f]))|[(\uff08]\d{1,2}[)\uff09])",
            r"^#+ +\d{1,2}(?:\.\d{1,2})*(?= )(?! (?-i:[a-z]))|^[*\s]*\d{1,2}\.\d{1,2}(?= (?-i:[A-Z][a-z])[^.\d]*$)",
            r"^[*\s]*\d\.\d(?= [\u4e00-\u9fff]{2,12}\**$)(?! [万亿元个倍])",
            r"(?<=[\s:\uff1a\uff1b。])[(\uff08]\d[)\uff09](?= ?\w)",
            rf"[#§№第] ?\d+(?:[.-]\d+)?{_END}|^[图表] ?\d+(?=[\s:\uff1a.])",
        )
    ),
    re.IGNORECASE,
)
_UNITS = re.compile(
    r"(?:x|kg|g|mg|km|cm|ms|s|h|hrs?|min|[kmgt]i?b|[kmgt]wh?|ml|l|lbs?|ft|mph|usd|eur|rmb|cny)(?![a-z0-9])",
    re.I,
)
_MINUS = re.compile(r"(?<![\w%)])[-\u2212\u2013](?=(?:[$€£¥\uffe5] ?)?$)")
_KEY_COLUMN = re.compile(
    r"(?:^|[\s_])(?:id|no\.?|nr|code|sku|zip|phone|rank|year|month|week|day|date|quarter|index|step|line|version)$"
    r"|^#$|(?-i:[a-z]I[dD])$|^(?:年|月|周|日)$|序号|编号|编码|代码|排名|名次|年份|年度|月份|日期|季度|电话|邮编|单号|工号",
    re.I,
)
_MEASURED = re.compile(
    r"\b(?:per|an?|each|every|by|this|last|next|previous|prior|first|of the)[ _]|/|[$€£¥%]"
    r"|(?:price|cost|revenue|spend|amount)\b.* (?!date)",
    re.I,
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z*\u4e00-\u9fff])|(?<=[。\uff01\uff1f])(?![\[(\uff08\u201d])")
_SOFT_BREAK = re.compile(
    r"^(?![\s>]*[|#]).{50,}(?:[a-z,](?=\n *(?!\d+[.)] )[\w$€£¥*]\S)|\S(?=\n *(?:[a-z(]|\[[^\]\n]*\]\()))\n",
    re.M,
)


class Stated(NamedTuple):
    """A figure. Its positions count from the start of the whole text."""

    numeral: Numeral
    line: str
    offset: int
    """Where the line starts."""
    header: str = ""
    """The first row of its table."""
    named: bool = False
    """It is written as a label is: "Office 365", a year, or the number that heads a table's row."""

    @property
    def is_bare(self) -> bool:
        """Digits alone, with no separator, currency or scale to show that it is a quantity."""
        money = re.search(r"[$€£¥\uffe5] ?$", self.line[: self.numeral.start - self.offset][-2:])
        return self.numeral.text.isdigit() and not money

    @property
    def minus(self) -> int | None:
        """Where its sign stands in the line, if it is negative."""
        at = self.numeral.start - self.offset
        sign = _MINUS.search(self.line, max(0, at - 3), at)
        return sign.start() if sign else None

    @property
    def value(self) -> float:
        return self.numeral.value if self.minus is None else -self.numeral.value

    @property
    def sentence(self) -> tuple[int, int]:
        """Its bounds within the line."""
        at = self.numeral.start - self.offset
        return next((start, end) for start, end in sentences(self.line) if at < end)


def sentences(line: str) -> list[tuple[int, int]]:
    starts = (
        [0] if line.lstrip().startswith("|") else [0, *(end.end() for end in _SENTENCE_END.finditer(line))]
    )
    return list(zip(starts, [*starts[1:], len(line)], strict=True))


def unwrapped(text: str) -> str:
    """With a space for each line break that falls inside a sentence, so that positions stay as they were."""
    return _SOFT_BREAK.sub(lambda line: line[0][:-1] + " ", text)


def lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line with its position, but not those of a block of code. A block with no language is text."""
    offset, fence = 0, None
    for line in unwrapped(text).split("\n"):
        if mark := re.match(r"\s*(?:```+|~~~+)\s*([\w+-]*)\s*$", line):
            fence = mark[1].lower() if fence is None else None
        elif fence in (None, "text", "txt", "markdown", "md", "csv", "chart", "kpi", "notes") or (
            fence == "" and not re.search(r"[=;{}]|\w\(|^\s*[$>] |--\w", line)
        ):
            yield offset, line
        offset += len(line) + 1


def numbers(text: str) -> Iterator[Stated]:
    header, row = "", 0
    for offset, line in lines(text):
        if not line.lstrip().startswith("|"):
            header = ""
        elif not header:
            header, row = line, 0
        elif line.strip("|-: "):
            row += 1
        if not any(map(str.isdigit, line)):
            continue
        visible = _visible(line)
        for numeral in numerals(visible):
            if _stands_alone(visible, numeral):
                placed = numeral._replace(start=offset + numeral.start, end=offset + numeral.end)
                stated = Stated(placed, line, offset, header if row else "")
                yield stated._replace(named=stated.is_bare and _is_named(line, numeral, bool(header), row))


def figures(text: str) -> Iterator[Stated]:
    """The numbers that are not written as labels."""
    return (stated for stated in numbers(text) if not stated.named)


def _visible(line: str) -> str:
    """The line with what holds no figure blanked out."""
    line = narrow(line)
    for pattern in (URL, DATES, _NOT_NUMBERS):
        line = pattern.sub(lambda found: "\0" * len(found[0]), line)
    # 1,2,3 is a list, and no locale's number.
    return re.sub(
        r"(?<![\d.,])\d{1,2}(?:,\d{1,2}){2,}(?![\d,]\d|\d)", lambda run: run[0].replace(",", ";"), line
    )


def is_key_column(name: str) -> bool:
    """It names its rows, as "Month" does, and measures nothing, as "Cost a month" does."""
    period = re.search(r"(?:year|month|week|day|date|quarter|index)$", name, re.I)
    return bool(_KEY_COLUMN.search(name)) and not (period and _MEASURED.search(name))


def _stands_alone(line: str, numeral: Numeral) -> bool:
    """It is no part of an identifier."""
    before, after = line[max(0, numeral.start - 40) : numeral.start], line[numeral.end : numeral.end + 40]
    digits = numeral.digits
    if (
        re.search(r"[A-Za-z_][-_]?$", before)
        and before[-3:] not in CURRENCIES
        and not re.search(r"\d\w?-$|\s_$", before)
    ):
        return False
    if re.match(r"[A-Za-z]|_\w", after) and not _UNITS.match(after):
        return False
    return not (numeral.text.isdigit() and ((digits[0] == "0" and len(digits) > 1) or len(digits) > 13))


def _is_named(line: str, numeral: Numeral, in_table: bool, row: int) -> bool:
    before = line[: numeral.start]
    if in_table and (not row or (before.count("|") == 1 and line.count("|") > 2)):
        return True
    if in_table and before.rstrip(" *").endswith("|"):
        return False
    return is_a_year(numeral) or bool(re.search(r"\b[A-Z][A-Za-z]+\.? $", before[-30:]))


def is_a_year(numeral: Numeral) -> bool:
    return numeral.text.isdigit() and 1900 <= numeral.value <= 2100


def words(text: str) -> set[str]:
    """What a line is about: its words, and its pairs of Chinese characters."""
    return {
        *re.findall(r"[^\W\d_\u4e00-\u9fff]{3,}|[a-z]+\d+", text.lower()),
        *re.findall(r"(?=([\u4e00-\u9fff]{2}))", text),
    }
