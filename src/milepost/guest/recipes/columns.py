"""What a column's values are like and how they are written, and writing other values in that way."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from itertools import chain, filterfalse, groupby, islice, pairwise, repeat, starmap
from operator import itemgetter
from statistics import median
from typing import Any

from ..text.dates import DAY, ISO, Dates, looks_like_date
from ..text.numbers import CURRENCIES, PLAIN, numerals, readings
from ..text.prose import is_key_column

Json = dict[str, Any]
_TYPES = {"int": "number", "float": "number", "datetime": "date", "date": "date", "empty": "empty"}
_MOST_KEYS, _MOST_LABELS = 20_000, 200
_STEPS = (10, 25, 50, 100, 500, 1000, 10_000)
"""In hundredths."""
_MONEY = r"[$£€¥￥₹₩元]|[A-Z]{3}|[A-Z]{1,2}\$"
_AMOUNT = re.compile(rf"-?((?:{_MONEY})? ?)-?\d[\d.,]*( ?(?:{_MONEY})?)")
_UNIT = re.compile(
    r"单位 ?[:：] ?(?:人民币)?(\w{0,4}[元币])|\b(?i:(thousand|million|billion)s?)\b"
    rf"|\b({'|'.join(CURRENCIES)})\b|([$£€¥] ?'?(?:000|[km]\b))"
)


def describe_column(kind: str, cells: Sequence[Any], name: str = "") -> Json:
    texts: Counter[str] = Counter()
    if (distinct := Counter(cells)) and all(map(isinstance, distinct, repeat(str))):
        texts = distinct
    else:
        for cell, count in distinct.items():
            texts[str(cell)] += count
    gaps = sum(texts.pop(blank) for blank in list(filter(str.isspace, texts))) + texts.pop("", 0)
    found: Json = {
        "type": _TYPES.get(kind, "text"),
        "gaps": gaps,
        "unique": len(texts) == len(cells) - gaps >= 8,
        "doubles": len(cells) - gaps - len(texts),
    }
    if not texts:
        return found | {"type": "empty"}
    found["commonest"], found["pile"] = max(texts.items(), key=itemgetter(1))
    first = [text.removesuffix(".0") for text in islice(texts, 2000)]
    if len(texts) <= _MOST_KEYS and kind in ("int", "str"):
        found["keys"] = {text.removesuffix(".0"): rows for text, rows in texts.items()}
    if found["type"] == "date" or sum(map(bool, map(DAY.match, first))) > 0.9 * len(first):
        in_cells = all(isinstance(cell, date) for cell in distinct if cell != "")
        return found | _dates(texts, is_read=found["type"] == "date") | ({"form": "cell"} if in_cells else {})
    found |= _width_of_codes(texts) if kind in ("int", "str") else {}
    found["identifies"] = len(texts) > 0.6 * texts.total() and _are_codes(kind, name, first)
    is_a_label = found["type"] == "text" or is_key_column(name) or (kind == "int" and len(texts) <= 6)
    if is_a_label and len(texts) <= _MOST_LABELS:
        found["counts"] = {text.removesuffix(".0"): n for text, n in texts.items() if len(text) <= 60}
    if found["type"] == "number":
        return found | _numbers(texts, gaps) | {"running": _is_running(cells[:500])}
    found["odd"] = next(filterfalse(PLAIN.fullmatch, map(str.strip, texts)), "")[:40]
    found["style"] = _style_of_codes(texts)
    wordy = sum(text.count(" ") >= 2 or len(text.encode()) > 24 for text in first)
    found["prose"] = wordy > len(first) / 2
    if (found["prose"] and len(texts) > _MOST_LABELS) or _are_spelt_alike(texts):
        return found
    spellings: dict[str, str] = {}
    for text in texts:
        if (other := spellings.setdefault(_folded(text), text)) != text:
            return found | {"spellings": f'"{other[:40]}", "{text[:40]}"'}
    return found


def _folded(text: str) -> str:
    return text.strip().casefold().removesuffix(".0").lstrip("0")


def _are_spelt_alike(texts: Collection[str]) -> bool:
    """A quick answer for a long column of codes: no two can differ only in what `_folded` drops."""
    every = "".join(texts)
    is_of_one_case = every.isascii() and every in (every.upper(), every.lower())
    return (
        is_of_one_case
        and every.isprintable()
        and " " not in every
        and "." not in every
        and len(set(map(len, texts))) == 1
    )


def _width_of_codes(texts: Collection[str]) -> Json:
    codes = list(filter(str.isdecimal, map(str.removesuffix, texts, repeat(".0"))))
    shortest = min(codes, key=len, default="")
    return {"shortest": shortest, "width": len(shortest) * any(code[0] == "0" != code for code in codes)}


def _are_codes(kind: str, name: str, texts: Sequence[str]) -> bool:
    """Amounts and names may all differ by chance. Codes do so on purpose."""
    if kind == "int" and len(texts) >= 8 and all(map(str.isdecimal, texts)):
        return is_key_column(name) or max(map(int, texts)) - min(map(int, texts)) < 1.5 * len(texts)
    coded = all(" " not in text and any(map(str.isdigit, text)) for text in texts)
    return kind in ("int", "str") and (is_key_column(name) or (kind == "str" and coded))


def _is_running(cells: Sequence[Any]) -> bool:
    """Each value lies near the one before, as a balance or a meter's reading does, so its size may wander."""
    numbers = [each.value for cell in cells if (each := next(numerals(str(cell)), None))]
    # A rate that repeats down each person's rows only stands still.
    numbers = [number for number, _ in groupby(numbers)]
    if len(numbers) < 8:
        return False
    middle = median(numbers)
    return median(abs(a - b) for a, b in pairwise(numbers)) < 0.6 * median(abs(n - middle) for n in numbers)


def amount_in(text: str, form: str) -> float | None:
    """`form` is its column's, which ends in the decimal mark."""
    if not form:
        return float(text) if PLAIN.fullmatch(text.strip()) else None
    if read := readings(text):
        return read.get({".": "point", ",": "comma"}.get(form[-1], ""), next(iter(read.values())))
    return numeral.value if (numeral := next(numerals(text), None)) else None


def _roundness(sizes: Sequence[float]) -> Json:
    """The share of the amounts that are multiples of each step, and the largest step that nearly all are."""
    cents = Counter(round(size * 100, 4) for size in sizes[:: len(sizes) // 5000 + 1])
    shares = {
        step / 100: sum(count for each, count in cents.items() if not each % step) / cents.total()
        for step in _STEPS
    }
    # A few amounts may be round by chance.
    usual = [step for step, share in shares.items() if share >= 0.99 and len(cents) >= 6]
    return {"step": max(usual, default=0), "on_steps": list(shares.items())}


def _numbers(texts: Counter[str], gaps: int) -> Json:
    found: Json = {}
    if all(map(PLAIN.fullmatch, map(str.strip, texts))):
        numbers = list(
            chain.from_iterable(starmap(repeat, sorted(zip(map(float, texts), texts.values(), strict=True))))
        )
    else:
        mark, numbers = _decimal_mark(texts), []
        for text, count in texts.items():
            if (amount := amount_in(text, f"written{mark}")) is not None:
                numbers += [amount] * count
        found = {"form": f"written{mark}", "gaps": gaps + texts.total() - len(numbers)}
        found["style"] = _style_of_amounts(list(texts), mark)
        found["units"] = sorted({re.sub(r"[\d\s.,()+'\u2212-]+", "", text) for text in texts} - {""})[:20]
    numbers.sort()
    below, above = bisect_left(numbers, 0), bisect_right(numbers, 0)
    found |= {"negatives": below, "zeros": above - below}
    if sizes := sorted([*map(abs, numbers[:below]), *numbers[above:]]):
        places = {"smallest": 0, "low": 0.04, "typical": 0.5, "high": 0.84, "largest": 1}
        found |= {name: float(f"{sizes[round(at * (len(sizes) - 1))]:.3g}") for name, at in places.items()}
        found |= _roundness(sizes)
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
    found |= {"month": common[0] if len(common) == 1 else "", "other_months": outside}
    return found | {"days": _days(days, texts, style)}


def _days(days: Counter[str], texts: Counter[str], style: str) -> dict[str, int]:
    """The rows of each day. Of two ways to read the dates, the one that keeps them closest together."""
    written = texts if "?" in days else days
    dates = Dates()
    dates.add([text for text in written if looks_like_date(text)])
    closest = min(
        dates.formats, key=lambda form: dates.formats[form][1] - dates.formats[form][0], default=style
    )
    found: Counter[str] = Counter()
    for text, count in written.items():
        with suppress(ValueError):
            day = (
                date.fromisoformat(text[:10])
                if closest in (ISO, "")
                else datetime.strptime(text.strip(), closest)
            )
            found[day.isoformat()[:10]] += count
    return dict(sorted(found.items()))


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
