"""The values of an input that a script spells out, to pick or group rows by. Recoding one breaks it in silence."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from math import sqrt

from milepost.features.recipes.months import mentioned
from milepost.features.recipes.shapes import Column

_HARDLY_BY_CHANCE = 3
"""Where so many rows are expected, chance gives none once in twenty times."""


def quoted(code: str, values: Iterable[str]) -> list[str]:
    """In any letter case, as a script may lower a column first."""
    texts = {text.strip().casefold() for text in re.findall(r"""(?=['"]([^'"\n]+)['"])""", code)}
    return [value for value in values if value.strip().casefold() in texts]


def named(column: Column, code: str) -> dict[str, int]:
    """With the rows of each. `code` has its blanks still open, so that no value of the period is among them."""
    rows = {} if column.optional else column.keys or column.counts
    if column.type == "text":
        return {value: rows[value] for value in quoted(code, rows) if not mentioned(value, (2000, 1))}
    # A short number counts only where it is compared with this column, and a long one only among recurring codes.
    compared = rf"{re.escape(column.name)}['\"\] ]*(?:[=!]=|<>|=|\.(?:isin|eq|ne)|(?i:(?:not )?in))([\d\s,'\"\[({{]+)"
    numbers = set(re.findall(r"\d+", " ".join(re.findall(compared, code)))) - (
        set() if column.counts else {"0"}
    )
    if sum(rows.values()) >= 3 * len(rows) or column.counts:
        numbers.update(re.findall(r"(?<![\w.])\d{3,}(?![\w.])", code))
    return {value: count for value, count in rows.items() if value in numbers}


def recoded(
    say: Callable[..., None], old: Column, new: Column, spelt: Mapping[str, str], scale: float
) -> bool:
    """Says which have lost their rows. `scale` is this file's length against the saved one's."""
    now = _rows(old, new, spelt) if old.named else Counter[str]()
    # A rare value may be absent by chance, but not when another has come in its place.
    has_new = not now.keys() <= {*old.known, *old.counts}
    found = False
    for value, rows in old.named.items() if now else ():
        usual = rows * scale
        is_gone = not now[value] and (has_new or old.unique or usual >= _HARDLY_BY_CHANCE)
        if is_gone or (has_new and usual - now[value] > max(usual / 3, 4 * sqrt(usual * (1 + scale)))):
            say("recoded", column=new.name, value=value, new=now[value], old=max(1, round(usual)))
            found = True
    return found


def widened(old: Column, new: Column, scale: float) -> dict[str, int]:
    """Each is held to no more rows than an accepted file had."""
    now = _rows(old, new, {})
    return {value: min(rows, round(now[value] / scale)) for value, rows in old.named.items() if now[value]}


def _rows(old: Column, new: Column, spelt: Mapping[str, str]) -> Counter[str]:
    found: Counter[str] = Counter()
    for value, rows in (new.keys or new.counts).items():
        found[spelt.get(value) or old.padded(value)] += rows
    return found
