"""SpreadsheetBench's rule for a right answer: the same values in the same cells, with numbers to two decimals."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import datetime, time, timedelta
from pathlib import Path

from ..answers import Answer, Refusal, answering
from .book import Book, Sheet
from .recalculation import with_values
from .references import Place, address, bounds
from .styles import Styles


@answering
def score(path: str, golden: str, ranges: list[str]) -> Answer:
    """Its text names the first cell that differs. A range whose sheet is not in the golden workbook is on its first."""
    ours, theirs = (Book(with_values(Path(each).read_bytes())[0]) for each in (path, golden))
    styles = Styles(ours), Styles(theirs)
    for each in ranges:
        name, _, cells = each.rpartition("!")
        name = next((n for n in theirs.sheets if n.strip() == name.strip()), next(iter(theirs.sheets)))
        if name not in ours.sheets:
            raise Refusal(f"it has no sheet {name!r}")
        # One published range has a column only at its start.
        area, sheets = (
            bounds(re.sub(r"^([A-Z]+)(\d+):(\d+)$", r"\1\2:\1\3", cells)),
            (ours.sheets[name], theirs.sheets[name]),
        )
        for place in sorted(filter(area.holds, {*sheets[0].cells, *sheets[1].cells})):
            got, wanted = (_plain(sheet, style, place) for sheet, style in zip(sheets, styles, strict=True))
            if got != wanted:
                raise Refusal(f"expected {wanted!r:.80} in {name}!{address(place)}, and found {got!r:.80}")
    return {"text": ""}


def _plain(sheet: Sheet, styles: Styles, place: Place) -> object:
    value = sheet.value(place)
    typed = None if value is None else styles.typed(sheet.cells[place], value)
    if isinstance(typed, time):
        return str(typed)[:5]
    if isinstance(typed, datetime):
        return float(round((typed - datetime(1899, 12, 30)) / timedelta(1)))
    with suppress(ValueError, TypeError):
        return round(float(value), 2)  # type: ignore[arg-type]
    return value or ""
