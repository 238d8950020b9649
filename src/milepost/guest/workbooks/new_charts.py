"""Adding a chart that follows the cells it was made from."""

from __future__ import annotations

from typing import Any

from lxml import etree

from ..answers import Refusal
from ..documents import charts, office_charts
from ..ooxml import RELATIONS
from .book import Sheet
from .references import Area, area_of, place_of, quoted
from .styles import Styles

_DRAWING = "http://schemas.openxmlformats.org/drawingml/2006/spreadsheetDrawing"
_DRAWING_TYPE = "application/vnd.openxmlformats-officedocument.drawing+xml"
_MOST_VALUES = 20_000


def add_chart(sheet: Sheet, wanted: dict[str, Any]) -> str:
    """Returns the cell at its corner."""
    name, _, _ = wanted["data"].split(",")[0].rpartition("!")
    source = sheet.book.named(name.strip("'").replace("''", "'")) if name else sheet
    areas = [area_of(each.rpartition("!")[2]) for each in wanted["data"].split(",")]
    if (
        sum(area.size for area in areas) > _MOST_VALUES
        or len({(area.top, area.bottom) for area in areas}) > 1
    ):
        raise Refusal(f"a chart's ranges must have the same rows, and at most {_MOST_VALUES:,} cells")
    top, bottom = areas[0].top, areas[0].bottom
    labels, *columns = [column for area in areas for column in range(area.left, area.right + 1)]
    if not columns or top == bottom:
        raise Refusal(
            "a chart's `data` has a header row, a column of labels, then numbers, as in A1:C9 or A1:A9,D1:D9"
        )
    rows = range(top + 1, bottom + 1)

    def numbers(column: int) -> list[float | None]:
        return [v if isinstance(v := source.value((row, column)), float) else None for row in rows]

    def text(row: int, column: int) -> str:
        value = source.value((row, column))
        return "" if value is None else str(value).removesuffix(".0" if isinstance(value, float) else "")

    series = [(text(top, column), numbers(column)) for column in columns]
    chart = charts.Chart(
        wanted["type"], wanted.get("title") or "", [text(row, labels) for row in rows], series
    )
    root = office_charts.office_xml(chart, titled=True)
    first = source.cells.get((top + 1, columns[0]))
    code = "General" if first is None else Styles(sheet.book).format_of(first)
    whole = all(value is None or value.is_integer() for _, values in series for value in values)
    for shown in root.xpath("//c:dLbls/c:numFmt|//c:valAx/c:numFmt"):
        shown.set("formatCode", code if code != "General" else "#,##0" if whole else "#,##0.00")
    for drawn, column in zip(root.iter("{*}ser"), columns, strict=True):
        for tag, area in {
            "tx": Area(top, column, top, column),
            "cat": Area(top + 1, labels, bottom, labels),
            "val": Area(top + 1, column, bottom, column),
        }.items():
            drawn.find(f"{{*}}{tag}//{{*}}f").text = f"{quoted(source.name)}!{area.fixed}"
    return _place(sheet, etree.tostring(root, xml_declaration=True, encoding="UTF-8"), wanted.get("at"))


def _place(sheet: Sheet, chart: bytes, at: str | None) -> str:
    package = sheet.book.package
    if not (part := next(iter(package.related(sheet.part, "drawing").values()), "")):
        empty = f'<xdr:wsDr xmlns:xdr="{_DRAWING}"/>'.encode()
        part, key = package.add("xl/drawings/drawing{}.xml", _DRAWING_TYPE, empty, sheet.part, "drawing")
        sheet.child("drawing").set(f"{{{RELATIONS}}}id", key)
    drawing = package.xml(part)
    lowest = max(
        (int(row.text) + 18 * (row.getparent().tag.endswith("from")) for row in drawing.iter("{*}row")),
        default=0,
    )
    row, column = place_of(at) if at else (lowest + 2, sheet.used.right + 2)
    _, key = package.add("xl/charts/chart{}.xml", office_charts.CONTENT_TYPE, chart, part, "chart")
    number = 1 + max((int(shape.get("id")) for shape in drawing.iter("{*}cNvPr")), default=1)
    anchor = (
        f'<x:oneCellAnchor xmlns:x="{_DRAWING}" xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main">'
        f"<x:from><x:col>{column - 1}</x:col><x:colOff>0</x:colOff><x:row>{row - 1}</x:row><x:rowOff>0</x:rowOff>"
        '</x:from><x:ext cx="5400000" cy="3060000"/><x:graphicFrame macro=""><x:nvGraphicFramePr>'
        f'<x:cNvPr id="{number}" name="Chart {number}"/><x:cNvGraphicFramePr/></x:nvGraphicFramePr>'
        '<x:xfrm><a:off x="0" y="0"/><a:ext cx="0" cy="0"/></x:xfrm><a:graphic>'
        f'<a:graphicData uri="{office_charts.NAMESPACE}">'
        f'<c:chart xmlns:c="{office_charts.NAMESPACE}" xmlns:r="{RELATIONS}" '
        f'r:id="{key}"/></a:graphicData></a:graphic></x:graphicFrame><x:clientData/></x:oneCellAnchor>'
    )
    drawing.append(etree.fromstring(anchor))
    return str(Area(row, column, row, column))
