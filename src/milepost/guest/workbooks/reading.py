"""The text of a workbook in any format. Only an xlsx of an ordinary size is shown with all that it holds."""

from __future__ import annotations

import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..answers import Refusal
from ..ooxml import Package, contents_of
from ..paths import signature

_MOST_XML = 30 * 2**20


def in_full(path: Path, most: int = _MOST_XML) -> bytes | None:
    """Its bytes, if it is an xlsx whose sheets unpack to no more than that."""
    if path.suffix.lower() not in (".xlsx", ".xlsm") or signature(path) != "zip container":
        return None
    package = Package(data := contents_of(path))
    with suppress(Refusal, KeyError):
        entries = (package.parts[part] for part in package.sheets("worksheet").values())
        is_ordinary = b"purl.oclc.org" not in package.read(package.main)
        if (
            is_ordinary
            and sum(each.file_size for each in entries if isinstance(each, zipfile.ZipInfo)) <= most
        ):
            return data
    return None


def lines(path: Path) -> Iterator[str]:
    from ..tables.workbook import cell_text, sheets_of
    from . import view
    from .references import column_letter

    if data := in_full(path):
        yield "[inspect_table gives the line that loads a sheet.]"
        yield from view.lines(data)
        return
    sheets = sheets_of(path, from_a1=True)
    yield "[inspect_table gives the line that loads a sheet. Only values are shown, and errors as empty cells.]"
    for name, rows in sheets:
        yield f"[Sheet {name}]"
        if rows:
            yield f"| | {' | '.join(map(column_letter, range(1, len(rows[0]) + 1)))} |"
        for number, row in enumerate(rows, 1):
            if any(cell != "" for cell in row):
                cells = (" ".join(cell_text(cell).split()).replace("|", "\\|") for cell in row)
                yield f"| {number} | {' | '.join(cells)} |"
