"""Where one table ends and another begins, below it or beside it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from .footnotes import is_marked
from .header import names_columns
from .kinds import cell_at, column_kinds, extent, filled, has_values, kind_of
from .table import Row
from .totals import total_label

_NO_ANSWER = re.compile(
    r"absent|refused|declined|pending|unknown|withheld|closed|cancell?ed|void|tb[acd]|not? .*|[<>].*|待定|缺考|未\w+",
    re.IGNORECASE,
)


def breaks(rows: list[Row], places: list[int], stop: int) -> Iterator[tuple[int, int]]:
    """Where another table's title may begin, and where its header is, for headers before `stop`."""
    for at in range(1, min(stop, len(rows))):
        before = rows[at - 1]
        lone = len(before) - before.count("") == 1
        if (lone or places[at] - places[at - 1] > 1) and _is_wordy(rows[at]):
            start = _title_start(rows, places, at)
            if start and _begins_a_table(rows, places, start, at):
                yield start, at


def is_table(rows: list[Row]) -> bool:
    """Whether these first rows are a table, and not a title or a block of "Account: 123" above one."""
    wide = [row for row in rows if len(filled(row)) > 1]
    wide = [row for row in wide if not (filled(row)[0].endswith((":", "：")) or is_marked(row))]
    headers = [at for at, row in enumerate(wide[:-1]) if _is_wordy(row)]
    if not headers or len(wide) > 8:
        return len(wide) > 8 or (
            len(wide) > 2 and len({tuple(map(kind_of, filled(row))) for row in wide}) == 1
        )
    return any(_has_rows(wide[at], wide[at + 1 :], at == headers[0]) for at in headers)


def _has_rows(header: Row, below: list[Row], first: bool) -> bool:
    if len(filled(header)) == 2:
        # Settings in pairs mix words, dates and numbers in their second column.
        kinds = {kind_of(filled(row)[-1]) for row in below if not total_label(row)} - {""}
        return len(kinds) == 1 and len(below) > (kinds == {"text"} or not first)
    return any(map(has_values, below)) or (len(below) > 1 and len(set(map(extent, [header, *below]))) == 1)


def _is_wordy(row: Row) -> bool:
    cells = filled(row)
    numbers = [cell for cell in cells if kind_of(cell) in ("number", "date")]
    if len(cells) < 2 or not numbers:
        return len(cells) > 1
    if not all(re.fullmatch(r"(19|20)\d\d", cell) for cell in numbers):
        return False
    return {int(b) - int(a) for a, b in pairwise(numbers)} in ({1}, {-1})


def _title_start(rows: list[Row], places: list[int], at: int) -> int:
    """Titles reach up to an empty row. Lines right below the table above are its own."""
    start = reach = at
    most, parted = max(1, len(filled(rows[at])) // 4), False
    while reach and at - reach < 6:
        row = rows[reach - 1]
        parted = parted or places[reach] - places[reach - 1] > 1
        if len(filled(row)) > (1 if has_values(row) else most) or (parted and is_marked(row)):
            break
        reach -= 1
        if not reach or places[reach] - places[reach - 1] > 1:
            start = reach
    touching = places[at] - places[at - 1] == 1
    return at - 1 if start == at and reach < at and touching else start


def _begins_a_table(rows: list[Row], places: list[int], start: int, at: int) -> bool:
    row, gap = rows[at], places[start] - places[start - 1] - 1
    above = [each for each in reversed(rows[max(start - 40, 0) : start]) if len(filled(each)) > 1]
    stop = at + 2
    while stop < min(at + 17, len(rows)):
        # Empty rows may part a header from its data, but those after the data end the table.
        if places[stop] - places[stop - 1] > 1 and (stop > at + 3 or has_values(rows[stop - 1])):
            break
        stop += 1
    below = rows[at + 1 : stop]
    if not above or total_label(row[:1]) or sum(bool(_NO_ANSWER.fullmatch(cell)) for cell in filled(row)[1:]):
        return False
    old, new = column_kinds(above), column_kinds(below)
    typed = [column for column, kind in new.items() if kind != "text"]
    if typed:
        named = [cell_at(row, column) for column in typed if kind_of(cell_at(row, column))]
        if len(named) * 3 < len(typed) or not names_columns(row, below):
            return False
        if old != new:
            return gap > 0 or len(named) > 1
        # The same columns go on, so this may be a row with words for figures.
        usual = any(cell_at(other, c) == cell_at(row, c) != "" for other in below for c in typed)
        distinct = len(set(named)) > 1 or len(typed) == 1
        return (
            distinct
            and not usual
            and (gap > 0 or len(named) > 1)
            and (start < at or len(named) == len(typed))
        )
    if not below:
        # A table that has no rows this time.
        worded = [kind_of(cell_at(row, column)) == "text" for column, kind in old.items() if kind != "text"]
        return bool(gap and start < at and worded) and (all(worded) or len(row) != len(above[0]))
    if not gap or not all(extent(each)[1] <= extent(row)[1] and len(filled(each)) > 1 for each in below[:2]):
        return False
    among_numbers = any(
        all(kind_of(cell_at(each, column)) == "text" for each in [row, *below[:2]])
        for column, kind in old.items()
        if kind != "text" and not _NO_ANSWER.fullmatch(cell_at(below[0], column))
    )
    widest = max(extent(each)[1] for each in above)
    narrower = extent(row)[1] < min(extent(each)[1] for each in above) and start < at and len(below) > 1
    return (among_numbers and (len(below) > 1 or start < at)) or extent(row)[1] > widest or narrower


def side_by_side(rows: list[Row]) -> list[range]:
    """The columns of each table. An empty column within one table, whose rows all go on, parts nothing."""
    width = max(map(len, rows), default=0)
    unused = set(range(width))
    for row in rows:
        if not (unused := {at for at in unused if not cell_at(row, at)}):
            return [range(width)]
    used = [at for at in range(width) if at not in unused]
    edges = [after for before, after in pairwise(used) if after - before > 1]
    cuts = [0]
    for edge, end in pairwise([*edges, width]):
        if _stand_apart([row[cuts[-1] : edge] for row in rows], [row[edge:end] for row in rows]):
            cuts.append(edge)
    return [range(start, stop) for start, stop in pairwise([*cuts, width])]


def _stand_apart(left: list[Row], right: list[Row]) -> bool:
    ours, theirs = ([at for at, row in enumerate(side) if len(filled(row)) > 1] for side in (left, right))
    if len(ours) < 2 or len(theirs) < 2 or theirs[1] - theirs[0] > 1:
        return False
    header, body = right[theirs[0]], [right[at] for at in theirs[1:17]]
    if not _is_wordy(header) or not cell_at(header, 0) or not _is_wordy(left[ours[0]]):
        return False
    same = filled(header)[0] == filled(left[ours[0]])[0]
    labelled = bool({"text", "date"} & set(column_kinds(body).values()))
    titled = all(any(map(filled, side[: first[0]])) for side, first in ((left, ours), (right, theirs)))
    dense = len(theirs) >= 0.7 * (theirs[-1] - theirs[0] + 1) and any(map(has_values, body))
    uneven = dense and (ours[0], ours[-1]) != (theirs[0], theirs[-1])
    return same or (labelled and (titled or uneven))
