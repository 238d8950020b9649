"""The values of an input that a script spells out, to pick or group rows by. Recoding one breaks it in silence."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from math import sqrt

from milepost.features.recipes.criteria import Criterion
from milepost.features.recipes.months import mentioned
from milepost.features.recipes.shapes import Column

_HARDLY_BY_CHANCE = 3
"""Where so many rows are expected, chance gives none once in twenty times."""


def plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def spelt_out(criteria: Iterable[Criterion], values: Iterable[str]) -> list[str]:
    """In any case and spacing, as a script may tidy a column first."""
    texts = {plain(each.text) for each in criteria if not (each.pattern or each.is_a_number)} - {""}
    return [value for value in values if plain(value) in texts]


def named(column: Column, criteria: Sequence[Criterion]) -> dict[str, int]:
    """With the rows of each."""
    rows = {} if column.optional else column.keys or column.counts
    if column.type == "text":
        found = [value for value in spelt_out(criteria, rows) if not mentioned(value, (2000, 1))]
        return {value: rows[value] for value in found}
    # A short number counts only where it is compared with this column, and a long one only among recurring codes.
    whole = [each for each in criteria if not each.pattern]
    numbers = {each.text for each in whole if column.name.casefold() in each.about}
    numbers -= set() if column.counts else {"0"}
    if sum(rows.values()) >= 3 * len(rows) or column.counts:
        numbers.update(each.text for each in whole if len(each.text) >= 3)
    return {value: count for value, count in rows.items() if value in numbers}


def has_dwindled(usual: float, now: int, scale: float) -> bool:
    """A third of the rows are gone, and more than chance takes."""
    return usual - now > max(usual / 3, 4 * sqrt(usual * (1 + scale)))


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
        is_gone = rows and not now[value] and (has_new or old.unique or usual >= _HARDLY_BY_CHANCE)
        if is_gone or (has_new and has_dwindled(usual, now[value], scale)):
            say("recoded", column=new.name, value=value, new=now[value], old=max(1, round(usual)))
            found = True
    return found


def widened(old: Column, new: Column, scale: float) -> dict[str, int]:
    """Each is held to no more rows than an accepted file had. One with none is still known by its spelling."""
    now = _rows(old, new, {})
    return {value: min(rows, -int(-now[value] // scale)) for value, rows in old.named.items()}


def _rows(old: Column, new: Column, spelt: Mapping[str, str]) -> Counter[str]:
    found: Counter[str] = Counter()
    for value, rows in (new.keys or new.counts).items():
        found[spelt.get(value) or old.padded(value)] += rows
    return found
