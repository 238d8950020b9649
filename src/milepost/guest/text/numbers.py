"""The one reader of numbers: in a cell (`readings`, `number`), in prose (`numerals`), in output (`printed`).

All three read digits alike. Only 1,234 and 1.234 can be read in two ways, and the decimal point is the likelier.
"""

from __future__ import annotations

import math
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

from .dates import DATES

T = TypeVar("T")

STYLES = {"point": ".", "comma": ",", "either": ".,"}
"""With their decimal marks. `either` is a column that was typed with both, and has no groups."""
CURRENCIES = frozenset({"USD", "EUR", "GBP", "CNY", "RMB", "JPY", "CHF", "HKD", "INR", "CAD", "AUD"})
MONEY_SIGNS = frozenset({*"$€£¥₹₩", "US$", "R$", "HK$", *CURRENCIES})
_CELL_UNITS = frozenset(
    {"", *MONEY_SIGNS, "%", "°C", "°F", "g", "kg", "mg", "km", "cm", "mm", "ml", "lb", "lbs", "pcs", "kWh"}
    | {"万元", "亿元", *"元万亿件个台吨人次"}
)
"""Beside these a cell is surely a number. "12C" may be a seat, and "3M" a firm."""
SCALES = {
    **dict.fromkeys(("k", "thousand", "千"), 1e3),
    **dict.fromkeys(("万", "萬"), 1e4),
    **dict.fromkeys(("lakh", "十万"), 1e5),
    **dict.fromkeys(("m", "mn", "mm", "mio", "mln", "million", "百万"), 1e6),
    **dict.fromkeys(("crore", "千万"), 1e7),
    **dict.fromkeys(("亿", "億"), 1e8),
    **dict.fromkeys(("b", "bn", "mrd", "billion", "十亿"), 1e9),
    **dict.fromkeys(("t", "tn", "trillion", "万亿"), 1e12),
}
_PARTS = {"‰": 1e-3, "bp": 1e-4, "bps": 1e-4, "basis points": 1e-4}
_SPACES = " \u00a0\u202f\u2009"
_NARROW = str.maketrans("０１２３４５６７８９．％", "0123456789.%")
_LONGEST = 40
_IN_LAKHS = r"[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}(?![0-9])(?:\.[0-9]+)?"
_DIGITS = (
    rf"{_IN_LAKHS}|[1-9][0-9]{{0,2}}(?P<group>[,.'\u2019{_SPACES}])[0-9]{{3}}(?:(?P=group)[0-9]{{3}})*(?![0-9])"
    r"(?:(?!(?P=group))[.,][0-9]+)?|[0-9]+(?:[.,][0-9]+)?"
)
_UNGROUPED = str.maketrans("", "", f",.'\u2019{_SPACES}")
PLAIN = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
"""What any reader of tables takes for a number."""
_IN_A_CELL = re.compile(
    rf"(\()?([+-])?([^\d\s().+-]{{0,3}}) ?([+-])?({_DIGITS}|\.[0-9]+|[0-9]+\.)([eE][+-]?[0-9]{{1,3}})? ?(\D*?)(?(1)\))"
)
PRINTED_DIGITS = (
    rf"(?<![^\s,],)[1-9][0-9]{{0,2}}(?:\.[0-9]{{3}})+,[0-9]+(?![0-9]|[.,]\S)|{_IN_LAKHS}"
    r"|(?:[1-9][0-9]{0,2}(?:,[0-9]{3})+(?![0-9])|[0-9]+)(?:\.[0-9]+)?|(?<![.)])\.[0-9]+"
)
"""The forms that are one number even where a comma or a space may part two. `plain_digits` reads them."""
_IN_OUTPUT = re.compile(
    rf"(?:(?<![0-9A-Za-z_.])|(?<=\.\.))(-?)({PRINTED_DIGITS})([eE][+-]?[0-9]{{1,3}}(?![0-9]))?"
)
_IN_PROSE = re.compile(
    rf"""(?P<digits>{_DIGITS}|(?<![\w.)])\.[0-9]+)
    (?:e(?P<power>[-+]?[0-9]{{1,2}})(?![0-9a-z]))?
    (?:亿(?P<myriads>[0-9]{{1,4}})万)?
    (?:[{_SPACES}]?(?P<scale>万亿|[十百千][万亿]|[万萬亿億]|千(?![克米瓦卡焦])
        |(?:thousand|million|billion|trillion|lakh|crore|mio|mrd|mln|[mbt]n|(?-i:[kKMB]))(?![a-z0-9]))
      |(?P<letter>mm|[mbt])(?![a-z0-9]))?
    (?:[{_SPACES}]?(?P<part>[%‰]|个百分点|(?:per[ ]?cent(?:age[ ]points?)?|pct|pp|bps?|basis[ ]points)(?![a-z])))?""",
    re.VERBOSE | re.IGNORECASE,
)


def _decimal_marks(digits: str) -> str:
    """The styles that the digits fit, as their decimal marks."""
    at = max(digits.rfind("."), digits.rfind(","))
    if at < 0:
        return ".,"
    last = digits[at]
    if digits.count(last) > 1:
        return "," if last == "." else "."
    return ".," if 0 < at < 4 and len(digits) - at == 4 and digits[0] != "0" else last


def _plain(digits: str, mark: str) -> str:
    """As Python writes them."""
    whole, _, fraction = digits.partition(mark)
    return (whole.translate(_UNGROUPED) or "0") + (f".{fraction}" if fraction else "")


def plain_digits(digits: str) -> str:
    """`PRINTED_DIGITS`, with any minus sign, as Python writes them."""
    return _plain(digits, _decimal_marks(digits.lstrip("-"))[0]) if "," in digits else digits


def _slack(plain: str) -> float:
    return 0.5 * 10.0 ** -len(plain.partition(".")[2])


class Amount(NamedTuple):
    """A cell that holds one number, with what is written round it."""

    sign: str
    """As written, but "-" for brackets."""
    before: str
    digits: str
    power: str
    after: str

    @property
    def unit(self) -> str:
        return self.before + self.after

    @property
    def readings(self) -> dict[str, float]:
        """Its value in each style that it fits, the likeliest first."""
        sign, _, digits, power, _ = self
        found = {
            "point" if mark == "." else "comma": float(sign + _plain(digits, mark) + power)
            for mark in _decimal_marks(digits)
        }
        if not power and (either := digits.replace(",", ".")).replace(".", "", 1).isdigit():
            found["either"] = float(sign + either)
        return found


def amount_in(cell: str, any_unit: bool = False) -> Amount | None:
    """With `any_unit`, it is for the caller to judge the words beside the number."""
    plain = cell if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("\u2212", "-")
    if not (match := _IN_A_CELL.fullmatch(plain.strip())):
        return None
    bracket, sign, before, late_sign, digits, _, power, after = match.groups("")
    if not any_unit and (after not in _CELL_UNITS or (before and before not in MONEY_SIGNS)):
        return None
    return Amount("-" if bracket or late_sign == "-" else sign or late_sign, before, digits, power, after)


def readings(cell: str) -> dict[str, float]:
    """The number that a cell stands for, in each style that it fits. Empty if it is no number."""
    return amount.readings if (amount := amount_in(cell)) else {}


def number(cell: str) -> float | None:
    """The likeliest of those."""
    return next(iter(readings(cell).values()), None)


def style_of(amounts: Iterable[Amount]) -> str | None:
    """The likeliest style that fits them all."""
    found = [amount.readings for amount in amounts]
    return next((style for style in STYLES if all(style in each for each in found)), None)


class Printed(NamedTuple):
    plain: str
    """With its sign and every decimal place, for `float` or `Decimal`."""
    start: int
    end: int

    @property
    def value(self) -> float:
        return float(self.plain)

    @property
    def slack(self) -> float:
        """How far rounding may have moved it. A whole number is taken to be exact."""
        return _slack(self.plain) if "." in self.plain and "e" not in self.plain else 0


def printed(output: str) -> Iterator[Printed]:
    """A program's numbers. It puts a space or a comma between cells, so 12,5 and 100 200 are two each."""
    for match in _IN_OUTPUT.finditer(output):
        sign, digits, power = match.groups("")
        yield Printed(sign + plain_digits(digits) + power.lower(), *match.span())


def numbers_in(output: str) -> list[float]:
    return list(filter(math.isfinite, (each.value for each in printed(output))))


class Reading(NamedTuple):
    value: float
    slack: float
    """How far a number may lie from `value` and still be written so."""


class Numeral(NamedTuple):
    text: str
    start: int
    end: int
    digits: str
    readings: tuple[Reading, ...]
    """The likeliest first. Signs are left out: "fell by 4%" reports -4."""
    percent: bool = False
    scale: float = 1.0
    """What its word, such as "million", multiplies it by, if the later half of `readings` go without that."""

    @property
    def value(self) -> float:
        return self.readings[0].value

    @property
    def precision(self) -> int:
        """Significant digits."""
        return len(self.digits.translate(_UNGROUPED).strip("0"))


def narrow(text: str) -> str:
    """Full-width digits as ASCII, at the same positions."""
    return text if text.isascii() else text.translate(_NARROW)


def numerals(text: str) -> Iterator[Numeral]:
    for match in _IN_PROSE.finditer(narrow(text)):
        digits = match["digits"]
        if len(digits) > _LONGEST:
            continue
        ways = dict.fromkeys(_plain(digits, mark) for mark in _decimal_marks(digits))
        plain = [Reading(float(way), _slack(way)) for way in ways]
        word = (match["scale"] or match["letter"] or "").lower()
        factor = SCALES.get(word, 1.0) * 10.0 ** int(match["power"] or 0)
        readings = [Reading(value * factor, slack * factor) for value, slack in plain]
        scale = 1.0
        if match["myriads"]:
            readings = [Reading(plain[0].value * 1e8 + int(match["myriads"]) * 1e4, 5e3)]
        elif word and len(digits.strip("0.,")) > 1:
            # The source may be a column that is itself in millions, and "5m" may be metres.
            readings, scale = readings + plain, SCALES.get(word, 1.0)
        part = match["part"] or ("%" if text.endswith("百分之", 0, match.start()) else "")
        if part:
            share = _PARTS.get(part.lower(), 0.01)
            readings += [Reading(value * share, slack * share) for value, slack in plain]
        written = text[match.start() : match.end()]
        yield Numeral(written, *match.span(), digits, tuple(readings), bool(part), 1.0 if part else scale)


def values(text: str) -> Iterator[tuple[float, int]]:
    """Every number that a source may hold, with its position. In output, "12,345" may be two cells."""
    text = DATES.sub(lambda date: " " * len(date[0]), narrow(text))
    for numeral in numerals(text):
        if not _in_a_name(text, numeral.start):
            # A per cent sign in the source says which of the two readings is meant, but both are quoted.
            yield from ((reading.value, numeral.start) for reading in numeral.readings)
    for run in re.finditer(r"[0-9.]+(?:[, ][0-9.]+)+", text):
        for cell in re.finditer(r"[0-9]+(?:\.[0-9]+)?", run[0]):
            if len(cell[0]) <= _LONGEST and not _in_a_name(text, run.start() + cell.start()):
                yield float(cell[0]), run.start() + cell.start()


def _in_a_name(text: str, start: int) -> bool:
    before = text[max(0, start - 3) : start]
    return bool(re.search(r"[A-Za-z_]$", before)) and before not in CURRENCIES


def rescaled(numeral: Numeral, factor: float) -> str:
    """Another number in the same form. It always differs, unless it is a zero that was to be multiplied."""
    digits = numeral.digits
    whole, point, fraction = digits.partition(_decimal_marks(digits)[0])
    units = int(digits.translate(_UNGROUPED))
    changed = units * int(factor) if factor == int(factor) else max(units + 1, round(units * factor))
    text = str(changed).zfill(len(fraction) + 1)
    head, tail = text[: len(text) - len(fraction)], text[len(text) - len(fraction) :]
    group = whole.strip("0123456789")[:1]
    head = f"{int(head):,}".replace(",", group) if group else head
    return f"{head}{point}{tail}{numeral.text[len(digits) :]}"


class Index(Generic[T]):
    """Numbers with what each belongs to, looked up by what they round to."""

    def __init__(self, entries: Iterable[tuple[float, T]]) -> None:
        ordered = sorted(entries, key=lambda entry: entry[0])
        self._values = [value for value, _ in ordered]
        self._owners = [owner for _, owner in ordered]

    def near(self, readings: Iterable[Reading], most: int = 200) -> Iterator[T]:
        for value, slack in readings:
            slack += value * 1e-12
            middle = bisect_left(self._values, value)
            low = max(bisect_left(self._values, value - slack), middle - most)
            high = min(bisect_right(self._values, value + slack), middle + most)
            yield from self._owners[middle:high]
            yield from reversed(self._owners[low:middle])

    def holds(self, readings: Iterable[Reading]) -> bool:
        return any(True for _ in self.near(readings, 1))


def index_of(numbers: Iterable[float]) -> Index[None]:
    return Index((number, None) for number in numbers)
