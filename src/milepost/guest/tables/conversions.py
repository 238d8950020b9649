"""Columns of text that hold dates or numbers in several spellings. Nothing is guessed: what is in doubt raises."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any

import pandas as pd

from ..text.dates import Dates
from ..text.numbers import Amount, amount_in, style_of
from ..text.unit_names import unit_of

_SIZES: tuple[dict[str, float], ...] = (
    {"mg": 1e-3, "g": 1, "斤": 500, "kg": 1e3, "t": 1e6, "oz": 28.349523125, "lb": 453.59237},
    {"mm": 1, "cm": 10, "m": 1e3, "km": 1e6, "inch": 25.4, "ft": 304.8, "mi": 1_609_344},
    {"ml": 1, "L": 1e3, "m3": 1e6},
    {"ms": 1e-3, "s": 1, "min": 60, "h": 3600},
    {"Wh": 1, "kWh": 1e3, "MWh": 1e6, "GWh": 1e9},
    {"CNY": 1, "千元": 1e3, "万元": 1e4, "亿元": 1e8},
)


def to_dates(column: Any) -> Any:
    """Day and month are told apart by the other dates that are written in the same way."""
    shapes: dict[str, list[str]] = {}
    for text in column.dropna().unique():
        shapes.setdefault(re.sub(r"[A-Za-z]{4,}|(?<!\d)\d\d?(?!\d)|\d{3}|[A-Za-z]", _mark, text), []).append(
            text
        )
    days: dict[str, datetime] = {}
    for texts in shapes.values():
        dates = Dates()
        dates.add(texts)
        ways = {
            tuple(pd.to_datetime([text.strip() for text in texts], format=form)) for form in dates.formats
        }
        if len(ways) != 1:
            raise ValueError(f"{texts[0]!r} is not a date that can be read in only one way.")
        days.update(zip(texts, ways.pop(), strict=True))
    return pd.Series(pd.to_datetime([days.get(text) for text in column]), column.index, name=column.name)


def _mark(part: re.Match[str]) -> str:
    return "0" if part[0].isdigit() else "a"


def to_numbers(column: Any, unit: str = "") -> Any:
    """In `unit`, where cells have several. A cell with no digit has no value."""
    amounts = {text: measured(text) for text in column.dropna().unique() if any(map(str.isnumeric, text))}
    style = style_of(amount for amount, _ in amounts.values())
    commas = [text for text, (amount, _) in amounts.items() if "point" not in amount.readings]
    # A lone 1,2 may as well be a list or a slip.
    if not style or (len(commas) == 1 and "." not in commas[0]):
        raise ValueError(f"{commas[0]!r} is not written as the other numbers are.")
    units = {its for _, its in amounts.values()}
    by = dict.fromkeys(units, 1.0) if len(units - {""}) < 2 else factors(units, unit_of(unit))
    numbers = {text: float(f"{each.readings[style] * by[its]:.15g}") for text, (each, its) in amounts.items()}
    return pd.Series([numbers.get(text) for text in column], column.index, float, column.name)


def measured(text: str) -> tuple[Amount, str]:
    """Its number, and its unit if it has one."""
    amount = amount_in(text, any_unit=True)
    if not amount or (amount.unit and not unit_of(amount.unit)):
        raise ValueError(f"{text!r} is not a number.")
    return amount, unit_of(amount.unit)


def factors(units: Iterable[str], target: str) -> dict[str, float]:
    """What turns each into the target. Currencies have no fixed rate."""
    units = set(units)
    for sizes in _SIZES:
        if units | {target} <= sizes.keys():
            return {unit: sizes[unit] / sizes[target] for unit in units}
    raise ValueError(f"{', '.join(sorted(units))} cannot all be turned into {target or 'one unit'}.")
