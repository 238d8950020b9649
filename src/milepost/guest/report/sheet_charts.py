"""Charts in a workbook that follow a sheet of their own data."""

from __future__ import annotations

from typing import Any

from lxml import etree
from openpyxl.chart import BarChart

from ..documents import charts, office_charts
from ..ooxml import Package


def reserve(sheet: Any, at: str) -> int:
    """Makes the parts that hold a chart. Returns its height in pixels."""
    frame = BarChart()
    frame.width, frame.height = 18, 9
    sheet.add_chart(frame, at)
    return 340


def drawn(data: bytes, reserved: list[tuple[charts.Chart, str]]) -> bytes:
    """Each chart comes with the name of its sheet, in the order in which they were reserved."""
    package = Package(data)
    for number, (chart, sheet) in enumerate(reserved, 1):
        root = office_charts.office_xml(chart, titled=True)
        for cells in root.iter("{*}f"):
            cells.text = f"'{sheet}'!{cells.text.rpartition('!')[2]}"
        package.parts[f"xl/charts/chart{number}.xml"] = etree.tostring(root, encoding="UTF-8")
    return package.saved()
