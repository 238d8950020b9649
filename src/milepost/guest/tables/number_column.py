"""A column's numbers: the style that fits them all, their units, and the code that converts them."""

from __future__ import annotations

import math
import re
from collections import Counter
from dataclasses import dataclass, field

from ..text.numbers import STYLES, amount_in

_NEEDS_A_LOOK = re.compile(r"[^0-9.eE+\n-]|\n[+-]?0[0-9]|\n[0-9]{16,}\n|\n\+")
_CODE = re.compile(r"0[0-9]+|[0-9]{16,}|\+[0-9]{10,}")
_THOUSANDS_OR_NOT = re.compile(r"-?(?:[1-9][0-9]{0,2}(?:\.[0-9]{3})?|0|[0-9]+)")


@dataclass
class Extent:
    """A column's numbers, read in one style."""

    count: int = 0
    low: float = math.inf
    high: float = -math.inf

    def add(self, count: int, low: float, high: float) -> None:
        self.count, self.low, self.high = self.count + count, min(self.low, low), max(self.high, high)


@dataclass
class Numbers:
    """What has been seen of one column's numbers."""

    styles: dict[str, Extent] = field(default_factory=lambda: {style: Extent() for style in STYLES})
    characters: set[str] = field(default_factory=set)
    units: set[str] = field(default_factory=set)
    misfits: list[str] = field(default_factory=list)
    codes: bool = False
    """Leading zeros, a telephone number, or more digits than a float holds."""
    bare: bool = False
    """Some number other than 0 has no unit."""
    two_ways: str = ""
    """A value such as 1,234, which the styles read differently."""

    def add(self, values: Counter[str]) -> None:
        if values and not self._add_plain(values):
            for text, count in values.items():
                self._add_one(text, count)

    def _add_plain(self, values: Counter[str]) -> bool:
        """The usual case, without a step in Python for each value."""
        joined = "\n" + "\n".join(values) + "\n"
        fractions = [mark for mark in ".eE" if mark in joined]
        if _NEEDS_A_LOOK.search(joined) or (fractions and all(map(_THOUSANDS_OR_NOT.fullmatch, values))):
            return False
        try:
            numbers = list(map(float, values))
        except ValueError:
            return False
        self.characters.update(fractions)
        self.bare = self.bare or any(numbers)
        summary = values.total(), min(numbers), max(numbers)
        for style, reading in self.styles.items():
            if style != "comma" or not fractions:
                reading.add(*summary)
        return True

    def _add_one(self, text: str, count: int) -> None:
        amount = amount_in(text)
        found = amount.readings if amount else {}
        if text.strip().lower().lstrip("+-") in ("inf", "infinity"):
            found, text = {"point": float(text)}, "."
        if not found and len(self.misfits) < 3:
            self.misfits.append(text)
        for style, number in found.items():
            self.styles[style].add(count, number, number)
        if found:
            self.characters.update(text.strip(" \t"))
            self.codes = self.codes or bool(_CODE.fullmatch(text.strip()))
        if amount and amount.unit:
            self.units.add(amount.before or amount.after)
        elif any(found.values()):
            self.bare = True
        if "point" in found and found.get("comma", found["point"]) != found["point"]:
            self.two_ways = text

    @property
    def count(self) -> int:
        return max(reading.count for reading in self.styles.values())

    @property
    def mixed_units(self) -> bool:
        """$5 beside 7 is harmless, but 1.2万 beside 8000, or 5% beside 0.2, is on another scale."""
        return len(self.units) > 1 or (self.bare and any(unit[0] in "%万亿" for unit in self.units))

    @property
    def best_styles(self) -> list[str]:
        return [style for style, reading in self.styles.items() if reading.count == self.count]

    @property
    def extras(self) -> set[str]:
        """The characters that pandas does not expect in a number."""
        return self.characters - set("0123456789.eE+-")

    def conversion(self, series: str, style: str) -> str:
        """Code that turns this column, loaded as text, into numbers."""
        if not all(character.isascii() or character in "€£¥" for character in self.characters):
            series += '.str.normalize("NFKC")'
        if self.characters & set("(（"):
            series += '.str.replace("(", "-")'
        if "\u2212" in self.characters:
            series += '.str.replace("\u2212", "-")'
        exponent = "eE" if self.characters & set("eE") and not self.units else ""
        series += f'.str.replace(r"[^0-9{STYLES[style]}{exponent}-]", "", regex=True)'
        if style != "point":
            series += '.str.replace(",", ".")'
        return f"pd.to_numeric({series})"
