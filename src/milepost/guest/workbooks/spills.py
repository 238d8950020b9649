"""Array formulas as today's Excel saves them, and the cells that they spill into."""

from __future__ import annotations

from ..answers import Refusal
from ..ooxml import append
from .book import Book, Sheet
from .references import LAST_COLUMN, LAST_ROW, Area, Place, address, area_of

MOST_CELLS = 500_000
_DYNAMIC = "http://schemas.microsoft.com/office/spreadsheetml/2017/dynamicarray"
_METADATA = (
    f'<metadata xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main" xmlns:xda="{_DYNAMIC}">'
    '<metadataTypes count="1"><metadataType name="XLDAPR" minSupportedVersion="120000" copy="1" pasteAll="1" '
    'pasteValues="1" merge="1" splitFirst="1" rowColShift="1" clearFormats="1" clearComments="1" assign="1" '
    'coerce="1" cellMeta="1"/></metadataTypes><futureMetadata name="XLDAPR" count="1"><bk><extLst>'
    '<ext uri="{bdbb8cdc-fa1e-496e-a857-3c3f30c029c3}"><xda:dynamicArrayProperties fDynamic="1" fCollapsed="0"/>'
    '</ext></extLst></bk></futureMetadata><cellMetadata count="1"><bk><rc t="1" v="0"/></bk></cellMetadata></metadata>'
)
_METADATA_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheetMetadata+xml"


def dynamic_mark(book: Book) -> str:
    """The `cm` of a cell whose array formula finds its own size."""
    from lxml import etree

    package = book.package
    if not (part := next(iter(package.related(package.main, "sheetMetadata").values()), "")):
        package.parts.pop("xl/metadata.xml", None)
        package.add("xl/metadata.xml", _METADATA_TYPE, _METADATA.encode(), package.main, "sheetMetadata")
        return "1"
    root = package.xml(part)
    types = root.find("{*}metadataTypes")
    if "XLDAPR" not in [each.get("name") for each in types]:
        (kind,), future, cells = etree.fromstring(_METADATA)
        types.append(kind)
        types.set("count", str(len(types)))
        [types, *root.findall("{*}futureMetadata")][-1].addnext(future)
        if root.find("{*}cellMetadata") is None:
            del cells[:]
            future.addnext(cells)
    number = str(1 + [each.get("name") for each in types].index("XLDAPR"))
    listed = root.find("{*}cellMetadata")
    marks = [(each[0].get("t"), each[0].get("v")) for each in listed]
    if (number, "0") not in marks:
        append(append(listed, "bk"), "rc", t=number, v="0")
        listed.set("count", str(len(listed)))
        return str(len(listed))
    return str(1 + marks.index((number, "0")))


def resize(sheet: Sheet, place: Place, rows: int, columns: int) -> Area | None:
    """The cells that it now fills, or None if those are as before. It is refused if something is in its way."""
    formula = sheet.cells[place][0]
    old, new = area_of(formula.get("ref")), Area(*place, place[0] + rows - 1, place[1] + columns - 1)
    if new == old:
        return None
    blocked = f"{address(place)} gives {rows} by {columns} values, and would show #SPILL!, since"
    if new.size > MOST_CELLS or new.bottom > LAST_ROW or new.right > LAST_COLUMN:
        raise Refusal(f"{blocked} they are too many. Give its ranges an end")
    fixed = [*sheet.merged, *(area_of(table.get("ref")) for table in sheet.tables)]
    if new.size > 1 and (area := next((area for area in fixed if area.meets(new)), None)):
        raise Refusal(f"{blocked} {area} is merged or is a table")
    for other in new.places():
        if not old.holds(other) and other in sheet.cells and len(sheet.cells[other]):
            raise Refusal(f"{blocked} {address(other)} is in the way. Clear it, or take one value with INDEX")
    for other in old.places():
        if not new.holds(other):
            sheet.put(other, None)
    formula.set("ref", str(new))
    return new
