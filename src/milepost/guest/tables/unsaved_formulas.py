"""Formulas that were saved without their values, as programs that write workbooks leave them."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field

from ..answers import Refusal
from ..ooxml import ANY_FORMULA, Package

_FORMULA = re.compile(rb"f(?:>|\s[^<>]*/>)(?<!<f>)\s*(?:</(?:\w+:)?c>|<(?:\w+:)?v\s*/>|<(?:\w+:)?v>([^<]*)<)")
_EMPTY_TEXT = re.compile(
    rb't="str"[^<>]*>\s*<(?:\w+:)?f\b[^<>]*(?:/>|>[^<]*</[\w:]+>)\s*<(?:\w+:)?v\s*(?:/>|></)'
)


@dataclass
class Calculation:
    data: bytes | None = None
    """The workbook with its values."""
    placeholder: object = ""
    """What a cell that awaits its value holds."""
    failures: dict[str, list[tuple[str, str]]] = field(default_factory=dict)
    """By sheet, the cells that gave an error or no value, and what they gave."""
    refusal: str = ""


def calculate(data: bytes) -> Calculation | None:
    """None if every formula has its value."""
    placeholder = _placeholder(data)
    if placeholder is None:
        return None
    from ..workbooks.recalculation import grouped, with_values

    try:
        calculated, outcome = with_values(data)
    except (Refusal, ValueError, LookupError) as error:
        return Calculation(placeholder=placeholder, refusal=" ".join(str(error).split())[:200])
    calculation = Calculation(calculated, placeholder)
    unsure = {cell: f"is not calculated, since {cause}" for cell, cause in outcome.unsure.items()}
    for cells, what in grouped(outcome.errors | unsure):
        sheet, _, where = cells.rpartition("!")
        calculation.failures.setdefault(sheet, []).append((where, what.removeprefix("gives ")))
    return calculation


def _placeholder(data: bytes) -> object:
    values, empty = set(), 0
    try:
        package = Package(data, math.inf)
        for part in package.sheets("worksheet").values():
            if ANY_FORMULA.search(xml := package.read(part)):
                saved = _FORMULA.findall(xml)
                values.update(saved)
                # A formula may well give an empty text.
                empty += saved.count(b"") - len(_EMPTY_TEXT.findall(xml))
        # XlsxWriter saves 0 for every formula, and asks to be calculated on opening.
        if values == {b"0"} and b'fullCalcOnLoad="1"' in package.read(package.main):
            return 0
    except (Refusal, KeyError):  # Another format, such as xls.
        return None
    return "" if empty > 0 else None
