"""Where a table's names stand: below its titles, in one row or several."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from ..text.numbers import readings
from .kinds import cell_at, column_kinds, extent, filled, has_values, kind_of
from .profile import GAPS
from .table import Doubt, Row, doubt, quoted

Spans = Mapping[int, Mapping[int, int]]
"""Cells merged across columns: by row, the first column and the last."""

_DEEPEST = 6
_UNIT = re.compile(
    r"[(\[（].*[)\]）]|.{0,12}[%‰°µμ²³$€£¥#].{0,12}|\w{1,8}(?:/[\w^.]{1,8})+|['’]?000s?|in \w+"
    r"|[kmcnd]?[gmlstvwaj]|[kmg](?:wh?|b|hz|pa)|h|hrs?|hours?|min(?:ute)?s?|sec(?:ond)?s?|days?|weeks?|months?"
    r"|y(?:ea)?rs?|pcs|pieces|units?|each|ea|no\.|number|count|persons|people|per ?cent|pct|index|ratio"
    r"|thousands?|millions?|billions?|tonnes|tons|lbs?|oz|ft|in|mi|ha|m[23]|pp[mb]|psi|bar|hpa|hz|pa|rpm|mph"
    r"|bpm|mmhg|m?mol|k?cal|deg ?[cf]?|[cfk]|usd|eur|gbp|cny|rmb|chf|jpy|cad|aud|inr|stk\.?|stück"
    r"|[千万亿]?(?:[美欧]?元|[件个台吨人次户天米克箱岁])|公斤|公里|平方米|小时",
    re.IGNORECASE,
)


@dataclass
class Header:
    names: Row
    start: int
    """How many rows the titles and the header take."""
    above: list[Row] = field(default_factory=list)
    """Titles and comments."""
    rows: list[Row] = field(default_factory=list)
    """The header as it is written."""
    title: str = ""
    notes: list[str] = field(default_factory=list)
    warnings: list[Doubt] = field(default_factory=list)

    @property
    def plain(self) -> bool:
        return not self.above and self.rows == [self.names]


def find_header(rows: list[Row], places: list[int], spans: Spans, first: int) -> Header:
    """`rows` are the first that are not empty, and `places` their positions in the file.

    Those before `first` are known to stand above the table.
    """
    top = first + _header_position(rows[first:])
    if _is_data(rows[top], rows[top + 1 :]):
        if not (top and _is_sparse_header(rows[top - 1], rows[top:])):
            return _numbered(rows, top, places[top])
        top -= 1
    if (
        top
        and not cell_at(rows[top - 1], 0)
        and len(filled(rows[top - 1])) > 1
        and _rows_about_series(rows[top:])
    ):
        top -= 1
    stop, about = top + 1, _rows_about_series(rows[top + 1 :])
    while not about and stop < min(top + _DEEPEST, len(rows) - 1):
        if not _completes(rows[stop], rows[top:stop], rows[stop + 1 :]):
            break
        stop += 1
    while top and stop - top < _DEEPEST:
        gap = places[top] - places[top - 1] - 1
        if gap > _repeats(_joined(rows[top:stop], [{}] * (stop - top))):
            break
        if not _groups(rows[top - 1], rows[top:stop], rows[stop:], spans.get(places[top - 1], {})):
            break
        top -= 1
    header = Header(rows[top], stop, rows[:top], rows[top:stop])
    if top > first:
        header.title = " ".join(" ".join(rows[first]).split())
    if top:
        header.notes.append(f"The header is row {places[top] + 1}. Skipped above it: {_listed(rows[:top])}.")
    if sum(has_values(row) and not filled(row)[0].endswith((":", "：")) for row in header.above) > 2:
        header.warnings.append(
            doubt(
                "table.figures_above",
                "Rows with figures above the header are left out. Look at them with read_file.",
            )
        )
    if stop - top > 1:
        header.names = _joined(header.rows, [spans.get(place, {}) for place in places[top:stop]])
        header.notes.append(f"The names join the header's {stop - top} rows.")
    names, below = header.names, rows[stop:]
    if about:
        header.start, header.rows = stop + about, rows[top : stop + about]
        header.notes.append(f"Skipped {about} rows that describe the columns: {_listed(below[:about])}.")
    elif len(below) > 1 and _numbers_the_columns(below[0], below[1:]):
        header.start, header.rows = stop + 1, rows[top : stop + 1]
        header.notes.append("Skipped a row under the header that numbers the columns.")
    elif len(below) > 1 and _is_units(below[0], names, below[1:]):
        header.start, header.rows = stop + 1, rows[top : stop + 1]
        units = [f"{cell_at(names, n)}: {cell}" for n, cell in enumerate(below[0]) if cell.strip()]
        header.notes.append(f"Skipped a row of units under the header: {', '.join(units[:12])}.")
    elif len(below) > 1 and _is_worded(below[0], names, below[1:]):
        cells = quoted(" | ".join(filled(below[0])))
        header.warnings.append(
            doubt(
                "table.worded_row",
                f"Row {places[stop] + 1}, {cells}, has words where the others have "
                "numbers. It is kept; drop it if it belongs to the header.",
                row=places[stop] + 1,
                cells=cells,
            )
        )
    elif (
        len(below) > 1 and all(len(row) == len(names) + 1 for row in below) and cell_at(below[0], len(names))
    ):
        header.names = ["row_name", *names]
        header.warnings.append(
            doubt(
                "table.row_names", "The header is one name short, so the first column is taken for row names."
            )
        )
    return header


def _numbered(rows: list[Row], top: int, place: int) -> Header:
    header = Header([f"column_{n + 1}" for n in range(max(map(len, rows[top:])))], top, rows[:top])
    header.warnings.append(
        doubt(
            "table.no_header",
            f"Row {place + 1} looks like data, not a header, so the columns are given numbers.",
            row=place + 1,
        )
    )
    if top:
        header.notes.append(f"Skipped above it: {_listed(header.above)}.")
    return header


def _listed(rows: list[Row]) -> str:
    more = f" and {len(rows) - 3} more" if len(rows) > 3 else ""
    return "; ".join(quoted(" ".join(filled(row))) for row in rows[:3]) + more


def names_columns(row: Row, below: list[Row]) -> bool:
    """Whether the row has words, or years, where the rows below have numbers or dates."""
    pairs = [(cell_at(row, at), kind) for at, kind in column_kinds(below).items() if kind != "text"]
    pairs = [(cell, kind) for cell, kind in pairs if kind_of(cell)]
    alike = [cell for cell, kind in pairs if kind_of(cell) == kind]
    return bool(pairs) and (len(alike) <= len(pairs) / 2 or _is_series(alike))


def _is_series(cells: list[str]) -> bool:
    if not all(re.fullmatch("[0-9]{1,6}", cell) for cell in cells):
        return False
    numbers = list(map(int, cells))
    years = all(1900 <= number <= 2100 or 190001 <= number <= 210012 for number in numbers)
    counting = len(numbers) > 2 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    return counting or (years and len(set(numbers)) == len(numbers) > 1)


def _header_position(rows: list[Row]) -> int:
    counts = [len(filled(row)) for row in rows]
    usual = sorted(counts)[len(counts) * 3 // 4]
    best = 0
    for at, row in enumerate(rows[:40]):
        comment = rows[best][0].startswith(("# ", "##", "```")) and cell_at(rows[best], 0) != "#"
        comment = comment and (len(rows[best]) != len(row) or counts[best] == 1 < usual)
        if at and (counts[at] > counts[best] or comment):
            numbers = [cell for cell in filled(row) if readings(cell)]
            wordy = not numbers or (counts[best] <= counts[at] / 2 and _is_series(numbers))
            named = wordy and names_columns(row, rows[at + 1 :])
            # A table saved with its index has no name for the first column.
            index = not cell_at(rows[best], 0) and counts[best] == len(row) - 1 and not named
            if comment or named or (counts[best] <= max(1, usual // 3) and not index):
                best = at
                continue
        if at > best and counts[best] >= usual:
            break
        if at > best and counts[at] >= usual and not names_columns(row, rows[at + 1 :]):
            break
    return best


def _is_data(row: Row, below: list[Row]) -> bool:
    kinds = column_kinds(below)
    typed = [at for at, kind in kinds.items() if kind != "text" and cell_at(row, at)]
    if not typed or any(kind_of(cell_at(row, at)) not in (kinds[at], "") for at in typed):
        return False
    cells = [cell_at(row, at) for at in typed]
    a_year = len(cells) == 1 and re.fullmatch(r"(19|20)\d\d", cells[0])
    if a_year and not re.fullmatch(r"(19|20)\d\d", cell_at(below[0], typed[0])):
        return False
    return any(map(kind_of, cells)) and not _is_series(cells)


def _rows_about_series(rows: list[Row]) -> int:
    """How many rows such as "Unit" and "Frequency" stand between the header and rows that begin with a date."""
    count = next((at for at, row in enumerate(rows[:16]) if kind_of(cell_at(row, 0)) != "text"), 0)
    dated = rows[count : count + 16]
    if count < 2 or len(dated) < 3 or any(kind_of(cell_at(row, 0)) != "date" for row in dated[:-1]):
        return 0
    numeric = [at for at, kind in column_kinds(dated).items() if kind == "number"]
    worded = sum({kind_of(cell_at(row, at)) for at in numeric} - {""} == {"text"} for row in rows[:count])
    return count if worded * 2 >= count else 0


def _numbers_the_columns(row: Row, below: list[Row]) -> bool:
    """1, 2, 3 and so on, even over the columns of text."""
    cells = [cell.strip("()") for cell in filled(row)]
    over_text = any(cell_at(row, at) for at, kind in column_kinds(below).items() if kind != "number")
    return len(cells) > 3 and cells == [str(n + 1) for n in range(len(cells))] and over_text


def _is_sparse_header(row: Row, below: list[Row]) -> bool:
    return len(filled(row)) > 1 and not filled(row)[0].endswith((":", "：")) and names_columns(row, below)


def _is_worded(row: Row, names: Row, below: list[Row]) -> bool:
    """Whether the row has words over the numbers, and no label of its own under a name."""
    kinds = column_kinds(below)
    over_numbers = [cell_at(row, at) for at, kind in kinds.items() if kind != "text" and cell_at(row, at)]
    over_text = [cell_at(row, at) for at, kind in kinds.items() if kind == "text" and cell_at(names, at)]
    years = len(over_numbers) > 1 and all(re.fullmatch(r"(19|20)\d\d", cell) for cell in over_numbers)
    worded = set(map(kind_of, over_numbers)) - {""} == {"text"}
    return (worded or years) and all(
        cell in GAPS or cell[0] in "([（" or cell[-1] in ":：" for cell in over_text
    )


def _is_units(row: Row, names: Row, below: list[Row]) -> bool:
    words = [cell for cell in filled(row) if cell not in GAPS]
    return _is_worded(row, names, below) and sum(bool(_UNIT.fullmatch(w)) for w in words) * 2 >= len(words)


def _completes(row: Row, header: list[Row], below: list[Row]) -> bool:
    """Whether the row names columns that the header so far leaves without a name of their own."""
    names = _joined(header, [{}] * len(header))
    unnamed = any(cell.strip() and not cell_at(names, at) for at, cell in enumerate(row))
    # A lone label is the heading of the first rows.
    return len(filled(row)) > 1 and (unnamed or _repeats(names)) and _is_worded(row, names, below)


def _groups(row: Row, header: list[Row], below: list[Row], spans: Mapping[int, int]) -> bool:
    """Whether the row above the header holds the names of groups of its columns, and is no title."""
    names, cells = _joined(header, [{}] * len(header)), filled(row)
    left = min(extent(each)[0] for each in [*header, *below[:8]])
    if extent(row)[1] <= left or (cell_at(row, left).endswith((":", "：")) and len(cells) == 2):
        return False
    if len(cells) == 1:
        first = extent(row)[0]
        return bool(spans) and (first > left + 1 or spans.get(first, 0) < extent(names)[1])
    unnamed = any(cell.strip() and not cell_at(names, at) for at, cell in enumerate(row))
    merged = bool(spans) and (not cell_at(row, left) or len(spans) > 1)
    return _repeats(names) or merged or (len(names) > 2 and (unnamed or not cell_at(names, left)))


def _repeats(names: Row) -> bool:
    return len(set(filled(names))) < len(filled(names))


def _joined(levels: list[Row], spans: list[Mapping[int, int]]) -> Row:
    """A group reaches as far as it is merged or, in a row with no merges, up to the next name."""
    if len(levels) == 1:
        return levels[0]
    names, groups, ends = [], [""] * len(levels), [0] * len(levels)
    for at in range(max(map(len, levels))):
        cells = [" ".join(cell_at(row, at).split()) for row in levels]
        for depth, cell in enumerate(cells):
            if cell:
                groups[depth], ends[depth] = cell, spans[depth].get(at, at)
            elif at > ends[depth] and (spans[depth] or any(cells[:depth]) or not any(cells[depth:])):
                groups[depth] = ""
        names.append(" ".join(dict.fromkeys(filter(None, groups))) if any(cells) else "")
    return names
