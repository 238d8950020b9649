"""Where the data lies among a file's rows: below titles and headers, above totals and footnotes."""

from __future__ import annotations

import math
import re
from collections import Counter
from dataclasses import dataclass, field

from .dates import looks_like_date
from .numerals import readings
from .profile import GAPS
from .table import Row, quoted

TOTAL = re.compile(
    r"(?:grand |sub-?)?totals?\b.{0,20}|.{1,30} (?:sub)?total|sum|summe|gesamt(?:summe)?|итого"
    r"|.{0,12}(?:[合总總小共累]\s*[计計]|汇总|总和)\s*(?:[:：]|[(（].*)?",
    re.IGNORECASE,
)
_FOOTNOTE = re.compile(
    r"[#*]\s|```|(?:sources?|notes?|generated|exported|备?注|说明|(?:数据)?来源|制表人?)\s*[:：]|\(\d+ rows",
    re.IGNORECASE,
)


@dataclass
class Header:
    start: int
    """The index of the first row after the header."""
    row: int | None
    """The index of the row that holds the names, if a single row does."""
    names: Row
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def filled(row: Row) -> list[str]:
    return [cell.strip() for cell in row if cell.strip()]


def _cell(row: Row, at: int) -> str:
    return row[at].strip() if at < len(row) else ""


def _kind(cell: str) -> str:
    return "" if cell in GAPS else "date" if looks_like_date(cell) else "number" if readings(cell) else "text"


def _kinds(rows: list[Row]) -> dict[int, str]:
    """The usual kind of each column that has values, from a few rows."""
    kinds = {}
    for at in range(min(max(map(len, rows), default=0), 60)):
        if seen := Counter(filter(None, (_kind(_cell(row, at)) for row in rows[:8]))):
            kinds[at] = seen.most_common(1)[0][0]
    return kinds


def _names_columns(row: Row, below: list[Row]) -> bool:
    """Whether the row has words, or years, where the rows below have numbers or dates."""
    pairs = [(_cell(row, at), kind) for at, kind in _kinds(below).items() if kind != "text"]
    pairs = [(cell, kind) for cell, kind in pairs if _kind(cell)]
    alike = [cell for cell, kind in pairs if _kind(cell) == kind]
    return bool(pairs) and (len(alike) <= len(pairs) / 2 or _is_series(alike))


def _is_series(cells: list[str]) -> bool:
    if not all(re.fullmatch("[0-9]{1,6}", cell) for cell in cells):
        return False
    numbers = list(map(int, cells))
    years = all(1900 <= number <= 2100 or 190001 <= number <= 210012 for number in numbers)
    counting = len(numbers) > 2 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    return counting or (years and len(set(numbers)) == len(numbers) > 1)


def find_header(head: list[Row]) -> Header:
    """`head` is the first rows of the file, at least one of them not empty."""
    places = [index for index, row in enumerate(head) if filled(row)]
    rows = [head[index] for index in places]
    at = _header_position(rows)
    names, below = rows[at], rows[at + 1 :]
    header = Header(places[at] + 1, places[at], names)
    if at:
        above = "; ".join(quoted(" ".join(filled(row))) for row in rows[: min(at, 3)])
        header.notes.append(f"The header is row {places[at] + 1}. Skipped above it: {above}.")
    if _is_data(names, below):
        width = max(map(len, rows[at:]))
        warning = f"Row {places[at] + 1} looks like data, not a header, so the columns are given numbers."
        return Header(places[at], None, [f"column_{n + 1}" for n in range(width)], [], [warning])
    if len(below) > 1 and _is_second_header(below[0], names, below[1:]):
        header.start = places[at + 1] + 1
        if any(cell.strip() and not _cell(names, n) for n, cell in enumerate(below[0])):
            header.row, header.names = None, _joined(names, below[0])
            header.notes.append("The names join the header's two rows.")
        else:
            units = [f"{_cell(names, n)}: {cell}" for n, cell in enumerate(below[0]) if cell.strip()]
            header.notes.append(f"Skipped a row of units under the header: {', '.join(units[:12])}.")
    elif at and len(filled(rows[at - 1])) > 1 and places[at - 1] == places[at] - 1 and _needs_groups(names):
        header.row, header.names = None, _joined(rows[at - 1], names)
        header.notes.append("The names join the header's two rows.")
    elif len(below) > 1 and all(len(row) == len(names) + 1 for row in below) and _cell(below[0], len(names)):
        header.row, header.names = None, ["row_name", *names]
        header.warnings.append("The header is one name short, so the first column is taken for row names.")
    return header


def _header_position(rows: list[Row]) -> int:
    counts = [len(filled(row)) for row in rows]
    usual = sorted(counts)[len(counts) * 3 // 4]
    best = 0
    for at, row in enumerate(rows[:40]):
        comment = rows[best][0].startswith(("# ", "##", "```")) and _cell(rows[best], 0) != "#"
        comment = comment and (len(rows[best]) != len(row) or counts[best] == 1 < usual)
        if at and (counts[at] > counts[best] or comment):
            numbers = [cell for cell in filled(row) if readings(cell)]
            wordy = not numbers or (counts[best] <= counts[at] / 2 and _is_series(numbers))
            named = wordy and _names_columns(row, rows[at + 1 :])
            # A table saved with its index has no name for the first column.
            index = not _cell(rows[best], 0) and counts[best] == len(row) - 1 and not named
            if comment or named or (counts[best] <= max(1, usual // 3) and not index):
                best = at
                continue
        if at > best and counts[best] >= usual:
            break
        if at > best and counts[at] >= usual and not _names_columns(row, rows[at + 1 :]):
            break
    return best


def _is_data(row: Row, below: list[Row]) -> bool:
    kinds = _kinds(below)
    typed = [at for at, kind in kinds.items() if kind != "text" and _cell(row, at)]
    if not typed or any(_kind(_cell(row, at)) not in (kinds[at], "") for at in typed):
        return False
    cells = [_cell(row, at) for at in typed]
    a_year = len(cells) == 1 and re.fullmatch(r"(19|20)\d\d", cells[0])
    if a_year and not re.fullmatch(r"(19|20)\d\d", _cell(below[0], typed[0])):
        return False
    return any(map(_kind, cells)) and not _is_series(cells)


def _is_second_header(row: Row, names: Row, below: list[Row]) -> bool:
    kinds = _kinds(below)
    over_numbers = [_kind(_cell(row, at)) for at, kind in kinds.items() if kind != "text"]
    over_text = [_cell(row, at) for at, kind in kinds.items() if kind == "text" and _cell(names, at)]
    return (
        "text" in over_numbers
        and set(over_numbers) <= {"text", ""}
        and all(cell in GAPS or cell[0] in "([（" for cell in over_text)
    )


def _needs_groups(names: Row) -> bool:
    return len(set(filled(names))) < len(filled(names)) or (not _cell(names, 0) and len(names) > 2)


def _joined(upper: Row, lower: Row) -> Row:
    names, group = [], ""
    for at in range(max(len(upper), len(lower))):
        group = _cell(upper, at) or (group if _cell(lower, at) else "")
        names.append(f"{group} {_cell(lower, at)}".strip())
    return names


def total_label(row: Row) -> str:
    return next((cell for cell in filled(row[:4])[:2] if len(cell) < 45 and TOTAL.fullmatch(cell)), "")


def _share_of_sums(row: Row, parts: list[Row]) -> float:
    """How many of the row's numbers are the sum of those above them, from 0 to 1."""

    def is_sum(at: int, style: str, number: float) -> bool:
        total = sum(readings(_cell(part, at)).get(style, 0) for part in parts)
        return math.isclose(total, number, rel_tol=1e-4, abs_tol=0.011)

    numbers = {at: found for at, cell in enumerate(row[:20]) if any((found := readings(cell)).values())}
    sums = sum(any(is_sum(at, *reading) for reading in found.items()) for at, found in numbers.items())
    return sums / max(len(numbers), 1)


def _lacks_labels(row: Row, above: list[Row]) -> bool:
    """Whether the row is empty in a column of text or dates that the rows above all fill."""
    columns = (at for at, kind in _kinds(above[-8:]).items() if kind != "number" and not _cell(row, at))
    return any(all(_cell(other, at) for other in above[-8:]) for at in columns)


def subtotals(rows: list[Row]) -> list[int]:
    """The positions of labelled rows that add up the rows since the last such row."""
    found: list[int] = []
    start = 0
    for at, row in enumerate(rows):
        if total_label(row):
            parts = [part for part in rows[start:at] if filled(part)]
            share = _share_of_sums(row, parts)
            if (share and _lacks_labels(row, parts)) or (share >= 0.5 and (len(parts) > 1 or found)):
                found.append(at)
            start = at + 1
    return found


def find_footer(rows: list[Row], whole: bool) -> int:
    """The position where the data ends. `rows` is the end of the table, or the `whole` of it."""
    places = [at for at, row in enumerate(rows) if "".join(row).strip()]
    counts = sorted(len(filled(rows[at])) for at in places[-50:])
    for _ in range(min(len(places) - 1, 15)):
        row, usual = rows[places[-1]], counts[len(counts) * 3 // 4]
        if len(filled(row)) >= usual and not total_label(row):
            break
        above = [rows[at] for at in places[:-1] if not total_label(rows[at])]
        recent = places[-4:]
        apart = recent[-1] - recent[0] >= len(recent) or any(total_label(rows[at]) for at in recent)
        if not (_is_total(row, above, whole) or _is_footnote(row, above, usual, apart)):
            break
        places.pop()
    return places[-1] + 1 if places else 0


def _is_total(row: Row, above: list[Row], whole: bool) -> bool:
    if label := total_label(row):
        # In a long file the rows to add up are gone, so a plain label has to do.
        summed = _share_of_sums(row, above) >= 0.5 if whole else len(label) <= len("Grand total")
        return summed or _lacks_labels(row, above)
    only_numbers = len(above) > 2 and all(map(readings, filled(row)))
    return only_numbers and _lacks_labels(row, above) and _share_of_sums(row, above) >= 0.5


def _is_footnote(row: Row, above: list[Row], usual: int, apart: bool) -> bool:
    cells = filled(row)
    if total_label(row) or _kind(cells[0]) != "text" or len(cells) > usual / 2 or any(map(readings, cells)):
        return False
    misfit = _cell(row, 0) and _kinds(above[-8:]).get(0, "text") != "text"
    return bool(apart or misfit or _FOOTNOTE.match(cells[0]))
