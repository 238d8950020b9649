"""Finding a quotation in an item, and a value in a passage."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from datetime import date
from functools import cached_property, lru_cache

from milepost.guest.text.dates import DATES
from milepost.guest.text.days import days_in
from milepost.guest.text.numbers import CURRENCIES, numerals

Span = tuple[int, int]
_DOLLARS = ("USD", "CAD", "AUD", "HKD", "NZD", "SGD")
_WRITTEN_AS = {
    **dict.fromkeys(_DOLLARS, ("$", "dollar")),
    **dict.fromkeys(("CNY", "RMB"), ("¥", "元", "人民币", "RMB", "CNY", "yuan")),
    "USD": ("$", "dollar", "美元"),
    "HKD": ("$", "dollar", "港元", "港币"),
    "EUR": ("€", "euro", "欧元"),
    "GBP": ("£", "pound", "英镑"),
    "JPY": ("¥", "円", "日元", "yen"),
    "INR": ("₹", "Rs", "rupee"),
    "CHF": ("Fr", "franc"),
}
_ANY_CURRENCY = re.compile(
    "|".join(
        rf"(?<![a-z]){sign}s?(?![a-z])" if sign.isascii() and sign.isalpha() else re.escape(sign)
        for sign in sorted({*_WRITTEN_AS, *(sign for signs in _WRITTEN_AS.values() for sign in signs)})
    ),
    re.I,
)
_REACH = 100
_MINUS = re.compile(r"(?:(?<![\w-])[-\u2212\u2013]|\()(?:[^\w\s]|[A-Z]{3} ?)?$")


@lru_cache(maxsize=2**14)
def _fold(character: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", character).casefold()))


def letters(text: str) -> str:
    """What stays the same however it is spaced, hyphenated or capitalised."""
    return "".join(map(_fold, text))


def is_currency(value: object) -> bool:
    return isinstance(value, str) and value in CURRENCIES | _WRITTEN_AS.keys()


class Source:
    """The text of an item, or of the part of it that a request showed."""

    def __init__(self, text: str) -> None:
        self.text = text

    def places_of(self, quote: str) -> list[Span]:
        """None cuts a number in two."""
        found = [(at, at + len(quote)) for at in _finds(self.text, quote)]
        if not found and (wanted := letters(quote)):
            folded, origins = self._folded
            found = [(origins[at], origins[at + len(wanted) - 1] + 1) for at in _finds(folded, wanted)]
        return [span for span in found if not any(map(self._is_within_digits, span))]

    def places_of_value(self, value: object, kind: str) -> list[Span]:
        if kind in ("number", "integer"):
            assert isinstance(value, int | float)
            return [span for amount, span in self._numbers if abs(amount - abs(value)) <= 1e-9 * amount]
        if is_currency(value):
            return self._places_of_currency(str(value))
        if kind == "date" or re.fullmatch(r"\d{4}-\d\d-\d\d", str(value)):
            days = [(start, end) for day, start, end in self._days if day.isoformat() == value]
            return days or self.places_of(str(value))
        return self.places_of(str(value))

    def names_a_currency(self, span: Span) -> bool:
        return bool(_ANY_CURRENCY.search(self.text, *span))

    def is_negative(self, span: Span) -> bool | None:
        """None where the writing leaves it open, as brackets do."""
        before, after = self.text[max(0, span[0] - 6) : span[0]], self.text[span[1] : span[1] + 3]
        if mark := _MINUS.search(before):
            return None if mark[0][0] == "(" else True
        return None if re.match(r"-| ?CR", after) or re.search(r"[-\u2212\u2013] ?\W?$", before) else False

    def line_round(self, span: Span) -> Span:
        end = self.text.find("\n", span[1])
        return (
            max(self.text.rfind("\n", 0, span[0]) + 1, span[0] - _REACH),
            min(len(self.text) if end < 0 else end, span[1] + _REACH),
        )

    def _places_of_currency(self, code: str) -> list[Span]:
        """A sign that several currencies share does not stand for this one where the item names another."""
        text = self.text.replace("￥", "¥")
        written = [(match[0].casefold(), match.span()) for match in _ANY_CURRENCY.finditer(text)]
        own = {code, *_WRITTEN_AS.get(code, ())}
        rivals = {word.upper() for word, _ in written} & _WRITTEN_AS.keys() - own
        signs = {sign.casefold() for sign in own.difference(*map(_WRITTEN_AS.__getitem__, rivals))}
        return [span for word, span in written if word in signs or word.removesuffix("s") in signs]

    def _is_within_digits(self, at: int) -> bool:
        return 0 < at < len(self.text) and self.text[at - 1 : at + 1].isdigit()

    @cached_property
    def _folded(self) -> tuple[str, list[int]]:
        pieces = list(map(_fold, self.text))
        return "".join(pieces), [at for at, piece in enumerate(pieces) for _ in piece]

    @cached_property
    def _days(self) -> list[tuple[date, int, int]]:
        return list(days_in(self.text))

    @cached_property
    def _numbers(self) -> list[tuple[float, Span]]:
        """A space may part two cells or group thousands, so "2 150.00" is read in both ways."""
        text = DATES.sub(
            lambda day: day[0][:4].ljust(len(day[0])) if day[0][:4].isdigit() else day[0], self.text
        )
        found = []
        for numeral in numerals(text):
            found += [(each.value, (numeral.start, numeral.end)) for each in numeral.readings]
            for gap in re.finditer(" ", numeral.digits):
                cut = numeral.start + gap.end()
                for start, end in ((numeral.start, cut - 1), (cut, numeral.end)):
                    found += [(r.value, (start, end)) for n in numerals(text[start:end]) for r in n.readings]
        return found


def _finds(text: str, piece: str) -> Iterator[int]:
    at = -1
    while piece and (at := text.find(piece, at + 1)) >= 0:
        yield at
