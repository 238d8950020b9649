"""Cells that lie far from all others. A reader makes room for every empty cell between, so they are brought near."""

from __future__ import annotations

import math
import re
import zipfile
from itertools import pairwise

from ..answers import Refusal
from ..ooxml import Package

_LARGEST_PART, _ROOMY, _FAR_ROWS, _FAR_COLUMNS, _NEAR = 16 * 2**20, 10**6, 1000, 100, 5
_MOST_ROWS, _MOST_COLUMNS = 2**20, 2**14
_ADDRESS = re.compile(rb'(<(?:\w+:)?(?:c|row)\s(?:[^<>]*?\s)?r=")([A-Z]*)(\d+)"')
_BEYOND_Z = re.compile(rb'r="[A-Z]{2}')


def brought_near(data: bytes) -> tuple[bytes, dict[str, str]]:
    """A copy to read, and for each sheet that differs in it, the first cell that was moved."""
    moved = {}
    try:
        package = Package(data, math.inf)
        for name, part in package.sheets("worksheet").items():
            entry = package.parts[part]
            is_small = isinstance(entry, zipfile.ZipInfo) and entry.file_size < _LARGEST_PART
            if is_small and _may_be_sparse(xml := package.read(part)) and (closed := _closed_up(xml)):
                package.parts[part], moved[name] = closed
    except (Refusal, KeyError):  # Another format, such as xls.
        return data, {}
    return package.saved(1) if moved else data, moved


def _may_be_sparse(xml: bytes) -> bool:
    """Rows are in order, so the last one tells how many there are."""
    last = xml.rfind(b"row ", 0, xml.rfind(b"sheetData>"))
    found = _ADDRESS.search(xml, max(xml.rfind(b"<", 0, last), 0))
    rows = int(found[3]) if found else _MOST_ROWS
    return rows * (_MOST_COLUMNS if _BEYOND_Z.search(xml) else 26) >= max(_ROOMY, 20 * xml.count(b' r="'))


def _closed_up(xml: bytes) -> tuple[bytes, str] | None:
    from openpyxl.utils import column_index_from_string, get_column_letter

    found = [(letters.decode(), int(row)) for _, letters, row in _ADDRESS.findall(xml)]
    numbers = {letters: column_index_from_string(letters) for letters in {each for each, _ in found} - {""}}
    if not numbers or max(row for _, row in found) * max(numbers.values()) < max(_ROOMY, 20 * len(found)):
        return None
    rows, columns = (
        _closer({row for _, row in found}, _FAR_ROWS),
        _closer(set(numbers.values()), _FAR_COLUMNS),
    )
    letters = {old: get_column_letter(columns[number]) for old, number in numbers.items()} | {"": ""}
    first = next((f"{at}{row}" for at, row in found if at and (letters[at], rows[row]) != (at, row)), "")

    def nearer(each: re.Match[bytes]) -> bytes:
        return each[1] + f'{letters[each[2].decode()]}{rows[int(each[3])]}"'.encode()

    return (
        (re.sub(rb"<(?:\w+:)?dimension [^<>]*/>", b"", _ADDRESS.sub(nearer, xml)), first) if first else None
    )


def _closer(lines: set[int], far: int) -> dict[int, int]:
    after = {0: 0}
    for last, line in pairwise([0, *sorted(lines)]):
        after[line] = after[last] + (line - last if line - last <= far else _NEAR)
    return after
