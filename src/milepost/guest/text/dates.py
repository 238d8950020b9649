"""The one reader of dates: where they stand in a text, and which formats a column fits."""

from __future__ import annotations

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

ISO = "ISO8601"
_DAYS = (
    *("%Y/%m/%d", "%Y-%m-%d", "%Y.%m.%d", "%Y年%m月%d日", "%Y年%m月", "%d.%m.%Y"),
    *(
        f"{order}{mark}{year}".replace("|", mark)
        for year in ("%Y", "%y")
        for mark in "/-"
        for order in ("%d|%m", "%m|%d")
    ),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
)
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_ISO_SHAPE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:|$)")
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_SHORT_MONTHS = [name[:3] for name in MONTHS]
MONTH = f"(?:{'|'.join([*MONTHS, 'Sept', *_SHORT_MONTHS])})"
_SHAPE = re.compile(
    r"\d{1,4}([/.-])\d\d?\1\d{1,4}\b|\d{4}年\d\d?月|\d\d?[ -][A-Za-z]{3,9}[ -]\d\d|[A-Za-z]{3,9} +\d\d?,? +\d{4}"
)
DAY = re.compile(r"(?:\d{4}[-/.年]\d\d?[-/.月]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d)(?!\d)")
"""A whole date in three numbers, at the start of a cell."""
DATES = re.compile(
    r"(?<![0-9.])(?:(?:19|20)\d\d([-/.])[01]?\d\1[0-3]?\d|[0-3]?\d([-/.])[0-3]?\d\2(?:19|20)\d\d"
    r"|(?:19|20)\d\d[-/][01]\d|[0-2]?\d:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?)(?![0-9])"
)
"""Dates and times in digits, among other numbers."""


class DateCell(str):
    """The ISO text of a workbook cell that holds a real date."""

    __slots__ = ()


def looks_like_date(text: str) -> bool:
    return bool(_SHAPE.match(text.strip()))


def moment(text: str) -> datetime | None:
    """A log's time as written, without its zone. Syslog's has no year, so it stays text."""
    with suppress(ValueError):
        if day := re.match(r"(\d\d)/(\w{3})/(\d{4}):(\S+)", text):
            text = f"{day[3]}-{_SHORT_MONTHS.index(day[2]) + 1:02}-{day[1]} {day[4]}"
        return datetime.fromisoformat(text.replace("/", "-")).replace(tzinfo=None)
    return None


@lru_cache(maxsize=2**14)
def _parse(text: str, form: str) -> datetime:
    if form != ISO:
        return datetime.strptime(text, form)
    if not _ISO_SHAPE.match(text):
        raise ValueError(text)
    return datetime.fromisoformat(text).replace(tzinfo=None)


class Dates:
    def __init__(self) -> None:
        self.formats: dict[str, tuple[datetime, datetime]] = {}
        """Those that fit every value so far, with the earliest and latest date."""
        self.example = ""
        """The first value, if it looks like a date."""
        self.real = True
        """Whether all are date cells, and none is text."""
        self._started = False

    def add(self, values: Collection[str]) -> None:
        if values and not self._started:
            self._started = True
            if looks_like_date(first := next(iter(values))):
                self.example = first
                forms = [day + time for day in _DAYS for time in _TIMES if bool(time) == (":" in first)]
                forms = [ISO] if _ISO_SHAPE.match(first.strip()) else forms
                self.formats = dict.fromkeys(forms, (datetime.max, datetime.min))
        if not self.formats:
            return
        self.real = self.real and all(isinstance(value, DateCell) for value in values)
        for form, (low, high) in list(self.formats.items()):
            try:
                found = [_parse(value.strip(), form) for value in values]
            except ValueError:
                del self.formats[form]
            else:
                self.formats[form] = min([low, *found]), max([high, *found])

    @property
    def ambiguous(self) -> bool:
        return {"%d", "%m"} <= {form[:2] for form in self.formats}
