"""Sorting the rows of a range, with their styles, formulas, links and comments."""

from __future__ import annotations

import re
from typing import Any

from ..answers import Refusal
from .book import Sheet
from .references import Area, Place, address, area_of, bounds, moved


def sort(sheet: Sheet, wanted: dict[str, Any]) -> Area:
    """As Excel does: numbers, then texts whatever their case, then truth values and errors, and blanks last."""
    if set(wanted) != {"range", "by"}:
        raise Refusal('`sort` is as {"range": "A2:D20", "by": ["C desc", "A"]}, without the header row')
    area = area_of(wanted["range"])
    area = area._replace(bottom=max(area.top, min(area.bottom, sheet.used.bottom)))
    for other in [*sheet.merged, *sheet.arrays().values()]:
        if other.meets(area) and other.size > 1:
            raise Refusal(f"{other} is merged or is an array, so its rows cannot be sorted")
    for table in sheet.tables:
        if (held := area_of(table.get("ref"))).meets(area) and held.top >= area.top:
            raise Refusal(f"row {held.top} heads a table, so start the sort below it")
    order = list(range(area.top, area.bottom + 1))
    for key in reversed(wanted["by"].split(",") if isinstance(wanted["by"], str) else wanted["by"]):
        found = re.fullmatch(r"\s*([A-Z]{1,3})(?: +(asc|desc))?\s*", str(key), re.I)
        if not found or not area.left <= (column := bounds(found[1]).left) <= area.right:
            raise Refusal(f'{key!r} is no column of {area}. Write one as "C" or "C desc"')
        ranks = {row: _rank(sheet, (row, column)) for row in order}
        filled = [row for row in order if ranks[row]]
        filled.sort(key=ranks.__getitem__, reverse=(found[2] or "").lower() == "desc")
        order = filled + [row for row in order if not ranks[row]]
    _rearrange(sheet, area, {old: new for new, old in enumerate(order, area.top) if old != new})
    return area


def _rank(sheet: Sheet, place: Place) -> tuple[Any, ...]:
    if (value := sheet.value(place)) is None:
        if sheet.formula(place):
            raise Refusal(f"{address(place)} is not calculated, so it cannot be sorted by")
        return ()
    if isinstance(value, str):
        return (3,) if sheet.cells[place].get("t") == "e" else (1, value.casefold())
    return 2 * isinstance(value, bool), value


def _rearrange(sheet: Sheet, area: Area, goes_to: dict[int, int]) -> None:
    sheet.spell_out_addresses()
    sheet.unshare()
    moving = {at: cell for at, cell in sorted(sheet.cells.items()) if at[0] in goes_to and area.holds(at)}
    for place, cell in moving.items():
        cell.getparent().remove(sheet.cells.pop(place))
    for old, cell in sorted(moving.items(), key=lambda each: (goes_to[each[0][0]], each[0][1])):
        new = goes_to[old[0]], old[1]
        (room := sheet.cell(new)).getparent().replace(room, cell)
        cell.set("r", address(new))
        sheet.cells[new] = cell
        for formula in cell.iterfind("{*}f"):
            formula.text = moved(formula.text or "", old, new, "#REF!")
            formula.attrib.update({"ref": address(new)} if formula.get("ref") else {})
    package = sheet.book.package
    attached = sheet.root.findall("{*}hyperlinks/{*}hyperlink")
    for kind in ("comments", "threadedComment"):
        for name in package.related(sheet.part, kind).values():
            attached += package.xml(name).findall(".//*[@ref]")
    for each in attached:
        if (at := bounds(each.get("ref"))).size == 1 and area.meets(at) and at.top in goes_to:
            each.set("ref", address((goes_to[at.top], at.left)))
    for name in package.related(sheet.part, "vmlDrawing").values():
        for row in package.xml(name).iter("{*}Row"):
            place = int(row.text) + 1, int(row.getparent().findtext("{*}Column", "0")) + 1
            row.text = str(goes_to.get(place[0], place[0]) - 1) if area.holds(place) else row.text
    sheet.book.forget_the_order_of_calculation()
