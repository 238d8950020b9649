"""Adding up cells before a column's decimal mark is known.

An amount is a complex number, so that both readings add up at once: its real part takes the point for the
decimal mark, and its imaginary part the comma.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice, zip_longest

from ..text.numbers import readings
from .table import Row

WIDEST = 40
"""Only so many columns are added up."""
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")


def amount(cell: str) -> complex:
    """0 for what is no number."""
    return _amount(cell) if 0 < len(cell) < 40 else 0j


@lru_cache(maxsize=2**12)
def _amount(cell: str) -> complex:
    found = {style: number for style, number in readings(cell).items() if math.isfinite(number)}
    only = next(iter(found.values()), 0)
    return complex(found.get("point", only), found.get("comma", only))


def add_up(cells: Sequence[str]) -> complex:
    values = list(filter(None, cells))
    if not any(len(cell) < 40 and readings(cell) for cell in values[:20] + values[-20:]):
        return 0j
    try:
        total = sum(map(float, values))
    except ValueError:
        total = math.nan
    if math.isfinite(total) and not any(map(_THOUSANDS.fullmatch, values)):
        return complex(total, total)
    return sum((amount(cell) * count for cell, count in Counter(values).items()), 0j)


@dataclass(frozen=True)
class Sums:
    """Of some rows, by column."""

    rows: int = 0
    columns: tuple[complex, ...] = ()

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Sums:
        if len(rows) == 1:
            return cls(1, tuple(map(amount, rows[0][:WIDEST])))
        return cls(len(rows), tuple(map(add_up, islice(zip_longest(*rows, fillvalue=""), WIDEST))))

    def __add__(self, other: Sums) -> Sums:
        pairs = zip_longest(self.columns, other.columns, fillvalue=0j)
        return Sums(self.rows + other.rows, tuple(a + b for a, b in pairs))

    def __sub__(self, other: Sums) -> Sums:
        pairs = zip_longest(self.columns, other.columns, fillvalue=0j)
        return Sums(self.rows - other.rows, tuple(a - b for a, b in pairs))


@dataclass
class Match:
    """How a row's numbers compare with the sums of other rows. Rates and averages neither fit nor are off."""

    parts: int
    numbers: int = 0
    fitting: dict[int, float] = field(default_factory=dict)
    off: dict[int, float] = field(default_factory=dict)
    """Where the number is nearer to the sum than to the mean, but is not the sum: that sum."""
    exact: bool = True
    zero: bool = False
    """Its only numbers are zeros, and so are those sums."""

    @property
    def digits(self) -> int:
        """The more digits agree, the less likely it is chance."""
        return sum(
            len(f"{abs(number):.12g}".replace(".", "").lstrip("0")) for number in set(self.fitting.values())
        )

    @property
    def most(self) -> bool:
        return len(self.fitting) * 2 >= self.numbers


def compare(row: Row, sums: Sums, *, mean: bool = False) -> Match:
    match = Match(sums.rows)
    for at, (cell, total) in enumerate(zip(row, sums.columns, strict=False)):
        if not (written := amount(cell)):
            continue
        match.numbers += 1
        total /= sums.rows if mean else 1
        pairs = (written.real, total.real), (written.imag, total.imag)
        number, added = min(pairs, key=lambda pair: abs(1 - pair[1] / pair[0]) if pair[0] else math.inf)
        error = abs(number - added)
        if error <= abs(number) * 1e-11 + 1e-9:
            match.fitting[at] = number
        elif error <= _rounding(number, 1 if mean else sums.rows):
            match.fitting[at], match.exact = number, False
        elif sums.rows > 1 and error < min(abs(number - added / sums.rows), abs(added) / 2):
            match.off[at] = added
    if not match.numbers:
        totals = [total for cell, total in zip(row, sums.columns, strict=False) if readings(cell)]
        match.zero = bool(totals) and all(abs(total) < 1e-9 for total in totals)
    return match


def _rounding(number: float, parts: int) -> float:
    """How far rounded figures may be from their rounded total."""
    unit = 10.0 ** -len(f"{number:.12g}".partition(".")[2])
    return max(min(unit * 0.75 * math.sqrt(parts), abs(number) / 1000), unit * 0.51 if unit < 0.1 else 0)
