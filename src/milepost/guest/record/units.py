"""Units and currencies: in a column of their own, or written in the cells beside the numbers."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pandas as pd

from ..text.numbers import STYLES, Amount, amount_in, style_of
from ..text.unit_names import MONEY, unit_of
from .rows import Array, Units


def find_units(
    columns: list[tuple[str, Any]], numbers: dict[str, Array], texts: dict[str, list[str]]
) -> list[Units]:
    found = []
    for at, (name, column) in enumerate(columns):
        if not (sample := texts.get(name)):
            continue
        if len(sample) <= 30 and _are_units(sample, name):
            names, codes = _coded(column)
            money = set(names) <= MONEY
            if measures := _measures(columns, at, numbers, money):
                found.append(Units(name, names, codes, measures, money))
        elif amounts := _in_several_units(sample[:50] + sample[-50:]):
            text = column.astype(str).str.normalize("NFKC")
            names, codes = _coded(text.str.replace(r"[-+]?[0-9][0-9.,' ]*", "", regex=True))
            kept = STYLES[style_of(amounts) or "point"]
            digits = text.str.replace(f"[^0-9{kept}-]", "", regex=True).str.replace(",", ".")
            values = pd.to_numeric(digits, errors="coerce").to_numpy(float, na_value=np.nan)
            found.append(Units(name, names, codes, {name: values}, set(names) <= MONEY))
    return found


def _are_units(sample: list[str], name: str) -> bool:
    if sum(map(bool, map(unit_of, sample))) < len(sample) * 0.7:
        return False
    # Letters alone may as well be sizes, grades or sexes, and spans of time a plan's term.
    plain = [text for text in sample if unit_of(text) not in ("", "day", "week", "month", "box", "bar")]
    return any(len(text.strip()) > 1 or not text.isascii() for text in plain) or (
        {text.strip() for text in sample} == {"C", "F"} or "unit" in name.casefold() or "单位" in name
    )


def _in_several_units(sample: list[str]) -> list[Amount]:
    """The cells as amounts, if most are, and they do not all have the same unit."""
    if not any(amount_in(text, any_unit=True) for text in sample[:3]):
        return []
    amounts = [amount for text in sample if (amount := amount_in(text, any_unit=True))]
    units = [unit_of(amount.unit) for amount in amounts if amount.unit]
    several = len(set(units) - {""}) > 1 and units.count("") < len(units) / 3
    return amounts if several and len(amounts) > len(sample) * 0.7 else []


def _coded(column: Any) -> tuple[tuple[str, ...], Array]:
    codes, spellings = pd.factorize(column)
    units = [unit_of(each) for each in spellings]
    names = tuple(dict.fromkeys(filter(None, units)))
    return names, np.array([*(names.index(unit) if unit else -1 for unit in units), -1], np.int8)[codes]


def _measures(
    columns: list[tuple[str, Any]], at: int, numbers: dict[str, Array], money: bool
) -> dict[str, Array]:
    """A unit belongs to the number beside it. A currency belongs to every column that is not a small count."""
    nearest = sorted(range(len(columns)), key=lambda other: (abs(other - at), other > at))
    names = [name for other in nearest if (name := columns[other][0]) in numbers and not _names_a_unit(name)]
    if money:
        names = [
            name
            for name in names
            if (numbers[name][:500] % 1 > 0).any() or np.fmax.reduce(numbers[name]) > 100
        ] or names
    return {name: numbers[name].copy() for name in names[: 6 if money else 1]}


def _names_a_unit(name: str) -> bool:
    parts = re.split(r"[\s_()（）\[\]]+", name)
    return len(parts) > 1 and any(len(part) > 1 and unit_of(part) for part in parts[1:])
