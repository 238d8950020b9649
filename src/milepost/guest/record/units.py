"""Units and currencies: in a column of their own, or written in the cells beside the numbers."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pandas as pd

from ..tables.unit_names import MONEY, unit_of
from .rows import Array, Units

_NUMBER = r"[-+]?[0-9][0-9,]*(?:\.[0-9]+)?"
_DRESSED = re.compile(rf"([^0-9]{{0,4}}?){_NUMBER}([^0-9]{{0,10}})")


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
        elif _are_dressed(sample[:50] + sample[-50:]):
            text = column.astype(str).str.normalize("NFKC")
            names, codes = _coded(text.str.replace(_NUMBER, "", regex=True))
            digits = text.str.replace(r"[^0-9.\-]", "", regex=True)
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


def _are_dressed(sample: list[str]) -> bool:
    if not any(_DRESSED.fullmatch(text) for text in sample[:3]):
        return False
    parts = [match for text in sample if (match := _DRESSED.fullmatch(text))]
    units = [unit_of(match[1] + match[2]) for match in parts if (match[1] + match[2]).strip()]
    return len(parts) > len(sample) * 0.7 and len(set(units) - {""}) > 1 and units.count("") < len(units) / 3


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
