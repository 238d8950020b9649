"""What is remembered of a column while its cells stream past. The memory used is bounded."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable

from ..text.dates import Dates
from .number_column import Numbers
from .table import quoted

PANDAS_GAPS = frozenset(
    {"", "#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN", "<NA>"}
    | {"N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null"}
)
"""What pandas reads as missing unless told otherwise."""
_OTHER_GAPS = frozenset(
    {"-", "--", "—", "——", "–", "?", ".", "..", "...", "/", "\\N", "na", "n.a.", "N.A.", "none", "无", "暂无"}
    | {"#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "missing", "缺失"}
)
"""Gaps in a column of numbers or dates; ordinary values in one of text."""
GAPS = PANDAS_GAPS | _OTHER_GAPS
MAX_DISTINCT = 1000
_PLACE = re.compile(r"country|nation|region|continent|iso|market|国家|地区|区域", re.IGNORECASE)
_EDGE_SPACE = re.compile(r"\0\s|\s\0")
_NUMBER = re.compile(r"\0-?\d+(?:\.\d+)?\0")


def in_brief(values: Counter[str]) -> str:
    shown = ", ".join(quoted(value) for value, _ in values.most_common(8 if len(values) <= 8 else 3))
    many = f"over {MAX_DISTINCT:,}" if len(values) > MAX_DISTINCT else len(values)
    return shown if len(values) <= 8 else f"{many} values, such as {shown}"


class Profile:
    def __init__(self) -> None:
        self.filled = 0
        self.markers: Counter[str] = Counter()
        """Cells that may stand for a gap, exactly as written."""
        self.values: Counter[str] = Counter()
        """The other cells, until there are more than MAX_DISTINCT."""
        self.padded = False
        self.has_a_number = False
        """Known even of a column of words, whose `numbers` are given up early."""
        self.numbers = Numbers()
        self.dates = Dates()

    def add(self, cells: Iterable[str]) -> None:
        """`cells` may be a Counter of them."""
        values = Counter(cells)
        markers = values.keys() & GAPS
        joined = "\0" + "\0".join(values) + "\0"
        self.has_a_number = self.has_a_number or bool(_NUMBER.search(joined))
        if _EDGE_SPACE.search(joined):
            padded = {value for value in values if value != value.strip()}
            markers |= {value for value in padded if value.strip() in GAPS}
            self.padded = self.padded or bool(padded - markers)
        for marker in sorted(markers):
            self.markers[marker] += values.pop(marker)
        if self.numbers.count >= self.filled / 2:
            self.numbers.add(values)
        self.dates.add(values)
        self.filled += values.total()
        if len(self.values) <= MAX_DISTINCT:
            self.values.update(values)

    @property
    def numeric(self) -> bool:
        """All numbers, in one unit at most."""
        numbers = self.numbers
        return 0 < self.filled == numbers.count and not numbers.codes and not numbers.mixed_units

    def na_is_a_value(self, name: str) -> bool:
        """Namibia or North America, judging by the other values or the column's name."""
        if "NA" not in self.markers or self.numbers.count or self.dates.formats:
            return False
        codes = sum(bool(re.fullmatch("[A-Z]{2,5}", value)) for value in self.values)
        return codes >= 0.8 * len(self.values) > 0 or (bool(_PLACE.search(name)) and codes > 0)

    def gap_markers(self, name: str) -> list[str]:
        if self.numeric or self.dates.formats:
            return list(self.markers)
        kept = "NA" if self.na_is_a_value(name) else None
        return [marker for marker in self.markers if marker != kept and marker.strip() in PANDAS_GAPS]
