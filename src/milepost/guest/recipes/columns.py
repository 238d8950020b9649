"""What a column's values are like and how they are written, and writing other values in that way."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from itertools import filterfalse, islice
from typing import Any

from ..text.dates import DAY, ISO, Dates
from ..text.numbers import CURRENCIES, PLAIN, numerals

Json = dict[str, Any]
_TYPES = {"int": "number", "float": "number", "datetime": "date", "date": "date", "empty": "empty"}
_MOST_KEYS = 5000
_MONEY = r"[$£€¥￥₹₩元]|[A-Z]{3}|[A-Z]{1,2}\$"
_AMOUNT = re.compile(rf"-?((?:{_MONEY})? ?)-?\d[\d.,]*( ?(?:{_MONEY})?)")
_UNIT = re.compile(
    r"单位 ?[:：] ?(?:人民币)?(\w{0,4}[元币])|\b(?i:(thousand|million|billion)s?)\b"
    rf"|\b({'|'.join(CURRENCIES)})\b|([$£€¥] ?'?(?:000|[km]\b))"
)


def describe_column(kind: str, cells: Sequence[Any]) -> Json:
    texts = Counter(map(str, cells))
    gaps = sum(texts.pop(blank) for blank in list(filterfalse(str.strip, texts)))
    found: Json = {
        "type": _TYPES.get(kind, "text"),
        "gaps": gaps,
        "unique": len(texts) == len(cells) - gaps >= 8,
    }
    if not texts:
        return found | {"type": "empty"}
    if len(texts) <= _MOST_KEYS and kind in ("int", "str"):
        found["keys"] = [text.removesuffix(".0") for text in texts]
    if found["type"] == "number":
        return found | _numbers(texts, gaps)
    dates = list(islice(texts, 2000))
    if found["type"] == "date" or sum(map(bool, map(DAY.match, dates))) > 0.9 * len(dates):
        in_cells = all(isinstance(cell, date) for cell in cells if cell != "")
        return found | _dates(texts, is_read=found["type"] == "date") | ({"form": "cell"} if in_cells else {})
    found["odd"] = next(filterfalse(PLAIN.fullmatch, map(str.strip, texts)), "")[:40]
    found["style"] = _style_of_codes(texts)
    if len(texts) <= 200:
        found["labels"] = [text for text in texts if len(text) <= 40]
    spellings: dict[str, str] = {}
    for text in islice(texts, 2000):
        if (other := spellings.setdefault(text.strip().casefold(), text)) != text:
            return found | {"spellings": f'"{other[:40]}", "{text[:40]}"'}
    return found


def _numbers(texts: Counter[str], gaps: int) -> Json:
    found: Json = {}
    if all(map(PLAIN.fullmatch, map(str.strip, texts))):
        numbers = list(map(float, texts.elements()))
    else:
        marks = sum(count for text, count in texts.items() if not re.search(r"\d", text))
        found = {"form": f"written{_decimal_mark(texts)}", "gaps": gaps + marks}
        numbers = [each.value for text in islice(texts, 2000) if (each := next(numerals(text), None))]
        found["style"] = _style_of_amounts(list(islice(texts, 2000)), _decimal_mark(texts))
    if sizes := sorted(filter(None, map(abs, numbers))):
        found |= {"typical": float(f"{sizes[len(sizes) // 2]:.3g}"), "largest": float(f"{sizes[-1]:.3g}")}
    return found


def _decimal_mark(texts: Counter[str]) -> str:
    """As the numbers show it, or as their grouping implies."""
    sample = "\n".join(islice(texts, 2000))
    if decimal := re.search(r"\d([.,])\d\d?(?![\d.,])", sample):
        return decimal[1]
    return {",": ".", ".": ","}[group[1]] if (group := re.search(r"\d([.,])\d{3}", sample)) else ""


def _dates(texts: Counter[str], *, is_read: bool) -> Json:
    days: Counter[str] = Counter()
    for text, count in texts.items():
        days[day[0] if (day := DAY.match(text)) else "?"] += count
    forms = {re.sub(r"\d+", "9", re.sub(r"\d{4}", "Y", day)) for day in days}
    odd = next(filterfalse(DAY.match, texts))[:40] if "?" in days else ""
    found = {
        "type": "date",
        "form": " ".join(sorted(forms)),
        "style": (style := _style_of_dates(texts)),
        "odd": odd,
        "unread": not is_read and forms != {"Y-9-9"},
    }
    # Day and month may come in either order, and in a month's rows only the day varies.
    months: Counter[tuple[str, str]] = Counter()
    for text, count in days.items():
        if text != "?":
            first, second, third = re.split(r"\D", text)
            months.update(
                dict.fromkeys(
                    [(first, second)] if len(first) == 4 else [(third, second), (third, first)], count
                )
            )
    for text, count in texts.items() if style and not months else ():
        with suppress(ValueError):
            named = datetime.strptime(text.strip(), style)
            months[str(named.year), str(named.month)] += count
    common = [
        f"{y}-{m:0>2}"
        for (y, m), count in months.items()
        if count >= 0.8 * days.total() and len(y) == 4 and int(m) <= 12
    ]
    dated = days.total() - (0 if style and days["?"] == days.total() else days["?"])
    outside = max(0, dated - max(months.values(), default=dated))
    return found | {"month": common[0] if len(common) == 1 else "", "other_months": outside}


def _style_of_dates(texts: Collection[str]) -> str:
    """Nothing if they are in ISO's form, in several, or can be read in two ways."""
    dates = Dates()
    dates.add(list(islice(texts, 0, None, len(texts) // 300 + 1)))
    return "" if dates.ambiguous or ISO in dates.formats else next(iter(dates.formats), "")


def _style_of_amounts(texts: Sequence[str], decimal: str) -> str:
    """Nothing unless all are a number with the same currency, or with none."""
    found = [_AMOUNT.fullmatch(text.strip()) for text in texts if re.search(r"\d", text)]
    if not found or not all(found) or len(ends := {each.groups() for each in found if each}) > 1:
        return ""
    (before, after), group = ends.pop(), "." if decimal == "," else ","
    return f"{before}{{{',' * any(group in text for text in texts)}}}{after}"


def _style_of_codes(texts: Collection[str]) -> str:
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
