"""Which days a piece of prose may name. 03/04/2026 is two of them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date

from .dates import MONTHS
from .numbers import narrow

_WORD = r"[^\W\d_]{3,12}"
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th|er|º)?"
_IN_DIGITS = re.compile(
    r"(?<!\d)(\d{1,4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d{4}|\d\d?)(?!\d)|(?<!\d)(\d{4})(\d\d)(\d\d)(?!\d)"
)
_WITH_A_WORD = (
    re.compile(
        rf"(?<!\d){_DAY}[-.\s/]*(?:(?:day )?of |de )?(?P<month>{_WORD})[-.,\s/]*(?:de )?(?P<year>\d{{4}}|\d\d)(?!\d)",
        re.I,
    ),
    re.compile(rf"(?P<month>{_WORD})\.?\s*{_DAY}(?:,\s*|\s+)(?P<year>\d{{4}})(?!\d)", re.I),
)


def days_in(text: str) -> Iterator[tuple[date, int, int]]:
    """Each with its bounds. A month whose name is not English may be any."""
    text = narrow(text)
    for match in _IN_DIGITS.finditer(text):
        first, second, third = filter(None, match.groups())
        orders = [(first, second, third), (third, second, first), (third, first, second)]
        yield from _days(orders, match)
    for match in (match for pattern in _WITH_A_WORD for match in pattern.finditer(text)):
        word = match["month"].title()
        named = [number for number, name in enumerate(MONTHS, 1) if name.startswith(word)]
        months = named or range(1, 13) if len(match["year"]) == 4 else named
        yield from _days([(match["year"], str(month), match["day"]) for month in months], match)


def _days(orders: list[tuple[str, str, str]], match: re.Match[str]) -> Iterator[tuple[date, int, int]]:
    for year, month, day in orders:
        for century in {4: (0,), 2: (2000, 1900)}.get(len(year), ()):
            with suppress(ValueError):
                yield date(century + int(year), int(month), int(day)), *match.span()
