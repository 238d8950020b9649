"""How a column's dates, amounts or codes are written: telling it, and writing other values in that way."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import islice
from typing import Any

_MONEY = r"[$£€¥￥₹₩元]|[A-Z]{3}|[A-Z]{1,2}\$"
_AMOUNT = re.compile(rf"-?((?:{_MONEY})? ?)-?\d[\d.,]*( ?(?:{_MONEY})?)")
_UNIT = re.compile(
    r"单位 ?[:：] ?(?:人民币)?(\w{0,4}[元币])|\b(?i:(thousand|million|billion)s?)\b"
    r"|\b(USD|EUR|GBP|JPY|CNY|RMB|CHF|CAD|AUD|HKD|INR)\b|([$£€¥] ?'?(?:000|[km]\b))"
)


def of_dates(texts: Collection[str]) -> str:
    """Nothing if they are in ISO's form, in several, or can be read in two ways."""
    from ..text.dates import ISO, Dates

    dates = Dates()
    dates.add(list(islice(texts, 0, None, len(texts) // 300 + 1)))
    return "" if dates.ambiguous or ISO in dates.formats else next(iter(dates.formats), "")


def of_amounts(texts: Sequence[str], decimal: str) -> str:
    """Nothing unless all are a number with the same currency, or with none."""
    found = [_AMOUNT.fullmatch(text.strip()) for text in texts if re.search(r"\d", text)]
    if not found or not all(found) or len(ends := {each.groups() for each in found if each}) > 1:
        return ""
    (before, after), group = ends.pop(), "." if decimal == "," else ","
    return f"{before}{{{',' * any(group in text for text in texts)}}}{after}"


def of_codes(texts: Collection[str]) -> str:
    """Digits of one length, whose leading zeros a spreadsheet drops."""
    padded = all(map(str.isdecimal, texts)) and any(text[0] == "0" for text in texts)
    return "0" * widths.pop() if padded and len(widths := set(map(len, texts))) == 1 else ""


def unit_in(rows: Sequence[Sequence[Any]]) -> str:
    found = _UNIT.findall(" ".join(str(cell) for row in rows for cell in row))
    return " ".join(dict.fromkeys("".join(parts).upper() for parts in found))


def written(values: Any, column: dict[str, Any]) -> Any:
    """A Series in the column's style. None if its values are not of the column's type."""
    style, kind = column["style"], values.dtype.kind
    if values.isna().all():
        return values
    if column["type"] == "date":
        return values.dt.strftime(style) if kind == "M" else _rewritten_dates(values, style)
    if column["type"] == "text":
        return (
            values.convert_dtypes()
            .astype("string")
            .str.replace(r"^\d+$", lambda digits: digits[0].zfill(len(style)), regex=True)
        )
    before, group, after = re.split("[{}]", style)
    marks = str.maketrans(",.", ".,") if column["form"].endswith(",") else {}

    def amount(value: float) -> str:
        digits = format(Decimal(f"{abs(value):.15g}"), f"{group}f").translate(marks)
        return f"{'-' * int(value < 0)}{before}{digits}{after}"

    return values.map(amount, na_action="ignore") if kind in "iuf" else None


def _rewritten_dates(texts: Any, style: str) -> Any:
    """`read_table` leaves dates as text if they are in ISO's form, or can be read in two ways."""
    import pandas

    for form in (style, "ISO8601"):
        with suppress(ValueError):
            return pandas.to_datetime(texts, format=form).dt.strftime(style)
    return None
