"""The regular middle of a large CSV, looked at a column at a time with Arrow and never a row at a time."""

from __future__ import annotations

import re
from collections import Counter
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..text.dates import ISO
from ..text.total_words import HINT, is_label
from .profile import GAPS, MAX_DISTINCT, Profile
from .sums import WIDEST, Sums, add_up, amount
from .table import Row

_END = "\ue000"
_DIGITS_ALIKE = bytes.maketrans(b"023456789", b"111111111")


def parse(text: str, separator: str, width: int) -> ArrowBlock | None:
    """None unless the text is whole rows of that width, none of them empty."""
    names = list(map(str, range(width)))
    try:
        # A quote that is still open swallows the added line.
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data := f"{text}{separator.join(_END * width)}\n".encode()),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except (pa.ArrowInvalid, ValueError):
        return None
    columns = [column.combine_chunks() for column in table.columns]
    if columns[-1][-1].as_py() != _END:
        return None
    blank = None
    for column in columns:
        empty = pc.equal(pc.utf8_trim_whitespace(column), "")
        blank = empty if blank is None else pc.and_(blank, empty)
        if not blank.true_count:
            return ArrowBlock([column[:-1] for column in columns])
    return None


class ArrowBlock:
    def __init__(self, columns: list[Any]) -> None:
        self._columns, self.width = columns, len(columns)
        self._layouts: dict[int, Any] = {}

    def __len__(self) -> int:
        return len(self._columns[0])

    def __getitem__(self, rows: slice) -> ArrowBlock:
        return ArrowBlock([column[rows] for column in self._columns])

    def rows(self) -> list[Row]:
        return list(map(list, zip(*(column.to_pylist() for column in self._columns), strict=True)))

    def holds(self, row: Row) -> bool:
        pairs = zip(self._columns, row, strict=False)
        return all(pc.equal(column, cell).true_count for column, cell in pairs)

    def labels(self) -> set[str]:
        found: set[str] = set()
        for at, column in enumerate(self._columns[:WIDEST]):
            if pc.match_substring_regex(self._layout(at).dictionary, HINT, ignore_case=True).true_count:
                hinted = column.filter(pc.match_substring_regex(column, HINT, ignore_case=True))
                found.update(filter(is_label, map(str.strip, hinted.unique().to_pylist())))
        return found

    def sums(self) -> Sums:
        return Sums(len(self), tuple(map(self._sum, range(min(self.width, WIDEST)))))

    def examine(self, profiles: list[Profile]) -> None:
        for at, profile in enumerate(profiles):
            profile.add(self._witnesses(at, profile))

    def _layout(self, at: int) -> Any:
        """The column with every digit as 1, so that "$1,204.50" and "$9,310.00" are one value."""
        if at not in self._layouts:
            column = self._columns[at]
            _, offsets, data = column.buffers()
            alike = pa.py_buffer(data.to_pybytes().translate(_DIGITS_ALIKE))
            layouts = pa.Array.from_buffers(
                pa.string(), len(column), [None, offsets, alike], offset=column.offset
            )
            self._layouts[at] = layouts.dictionary_encode()
        return self._layouts[at]

    def _by_layout(self, at: int) -> list[tuple[str, Any]]:
        """Each layout, with its cells."""
        layouts = self._layout(at)
        ordered, start, groups = self._columns[at].take(pc.sort_indices(layouts.indices)), 0, []
        counts = layouts.indices.value_counts().field("counts").to_pylist()
        for layout, count in zip(layouts.dictionary.to_pylist(), counts, strict=True):
            groups.append((layout, ordered[start : start + count]))
            start += count
        return groups

    def _sum(self, at: int) -> complex:
        layouts = self._layout(at).dictionary
        if not any(map(amount, layouts[:50].to_pylist())):
            return 0j
        if len(layouts) > 200:
            return add_up(self._columns[at].to_pylist())
        total = 0j
        for layout, cells in self._by_layout(at):
            if ones := amount(layout):
                total += _sum_alike(layout, ones, cells)
        return total

    def _witnesses(self, at: int, profile: Profile) -> Counter[str]:
        """Few values, counted as often as all the cells, that tell the profile what all of them would."""
        column = self._columns[at]
        layouts = self._layout(at).dictionary
        if len(profile.values) <= MAX_DISTINCT or set(profile.dates.formats) - {ISO}:
            return _counted(column)
        if len(layouts) > 200:
            if profile.numbers.count >= profile.filled / 2 or profile.dates.formats:
                return _counted(column)
            trimmed = pc.utf8_trim_whitespace(column)
            gap = pc.is_in(trimmed, value_set=pa.array(sorted(GAPS)))
            padded = column.filter(pc.and_not(pc.not_equal(trimmed, column), gap))[:1].to_pylist()
            found = _counted(column.filter(gap))
            found[padded[0] if padded else "text"] += gap.false_count
            return +found
        found = Counter[str]()
        for layout, cells in self._by_layout(at):
            if re.search("1[eE][+-]?1", layout):
                found += _counted(cells)
                continue
            # Among cells of one layout, the first and last in the alphabet are the least and the greatest.
            low, high = pc.min_max(cells).as_py().values()
            found[low] += 1
            found[high] += len(cells) - 1
        return found


def _counted(column: Any) -> Counter[str]:
    values, counts = column.value_counts().flatten()
    return Counter(dict(zip(values.to_pylist(), counts.to_pylist(), strict=True)))


def _sum_alike(layout: str, ones: complex, cells: Any) -> complex:
    """Cells of one layout differ only in their digits, which `ones`, the layout's own amount, scales."""
    count = layout.count("1")
    if 0 < count < 18 and not re.search("1[eE][+-]?1", layout) and not re.search(r"[^\D1]", layout):
        for mark in set(layout) - {"1"}:
            cells = pc.replace_substring(cells, mark, "")
        with suppress(pa.ArrowInvalid):
            return complex(pc.sum(cells.cast(pa.float64())).as_py() * ones / int("1" * count))
    return add_up(cells.to_pylist())
