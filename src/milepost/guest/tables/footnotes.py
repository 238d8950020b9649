"""Remarks below a table. A last row that is merely incomplete is data."""

from __future__ import annotations

import re

from ..text.total_words import plain_label
from .kinds import cell_at, column_kinds, extent, filled, has_values, kind_of
from .table import Row
from .totals import total_label

LONGEST = 60
_MARKED = re.compile(
    r"[#*†‡+–]+\s|\*+[^\W\d]+ |```|©|\(\d+ rows|\(\w{1,2}\) +\S+ \S|\d\d?[.)/]? +(?:\S+ +){6}|[-=_]{3,}$"
    r"|(?:(?:data )?sources?|(?:foot)?notes?|quelle|hinweis|fuente"
    r"|备?注\d?|说明|(?:数据|资料)?来源|制表人?|审核人?)\s*[:：]"
    r"|(?:generated|exported|printed|prepared|(?:last )?updated)(?:\s*:| (?:on|by|at) )|end of (?:report|file)"
    r"|page \d+ of \d+",
    re.IGNORECASE,
)


def is_marked(row: Row) -> bool:
    return bool(_MARKED.match(filled(row)[0]))


def find_footnotes(rows: list[Row], places: list[int]) -> int:
    """Where the remarks begin, among the last rows of a table. The first row is never one."""
    counts = sorted(len(filled(row)) for row in rows[-3 * LONGEST :])
    wide = [count for count in counts if count > 1]
    usual = wide[len(wide) * 3 // 4] if wide else 1
    start = len(rows)
    while start > max(1, len(rows) - LONGEST) and _is_thin(rows[start - 1], usual):
        start -= 1
    above = rows[max(start - 16, 0) : start]
    for at in range(start, len(rows)):
        row, apart = rows[at], places[at] - places[at - 1] > 1
        closed = plain_label(total_label(rows[at - 1])) and has_values(rows[at - 1])
        if is_marked(row) or (not has_values(row) and (closed or _is_remark(row, above, apart))):
            return at
    return start if _is_scattered(rows[start:], above, usual) else len(rows)


def _is_thin(row: Row, usual: int) -> bool:
    cells = filled(row)
    if is_marked(row):
        setting = len(cells) == 2 and cells[0].endswith((":", "："))
        return len(cells) < usual and (setting or not has_values(row))
    if len(cells) == 2 and cells[0].endswith((":", "：")):
        return not total_label(row)
    return len(cells) <= usual / 2 and (len(cells) == 1 or not has_values(row))


def _is_remark(row: Row, above: list[Row], apart: bool) -> bool:
    cells, at = filled(row), extent(row)[0]
    if len(cells) > 1:
        return apart and all(re.search("[:：]", cell) for cell in cells[::2])
    text = cells[0]
    misfit = column_kinds(above).get(at) != "text"
    longest = max(len(cell_at(other, at)) for other in above)
    phrase = text.count(" ") > 1 or len(re.findall("[\u4e00-\u9fff]", text)) > 5
    sentence = phrase and (len(text) > max(2 * longest, 40) or text.endswith("。"))
    if apart:
        return misfit or sentence or (phrase and len(text) > longest) or text.endswith((":", "："))
    return sentence or (misfit and phrase) or plain_label(text)


def _is_scattered(rows: list[Row], above: list[Row], usual: int) -> bool:
    """Several rows of words that begin anywhere, even among numbers, below rows that are all complete."""
    kinds = column_kinds(above)
    stray = any(
        kind_of(cell_at(row, at)) == "text"
        for row in rows
        for at, kind in kinds.items()
        if at and kind != "text"
    )
    complete = all(len(filled(row)) >= usual for row in above)
    return stray and complete and len({extent(row)[0] for row in rows}) > 2 and not any(map(has_values, rows))
