"""A chart in the form that Office can edit."""

from __future__ import annotations

import io
from typing import Any

from . import waterfall
from .charts import KINDS, Chart
from .design import LATIN_FONT, MUTED, NAVY, RULE, SERIES

CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.drawingml.chart+xml"
NAMESPACE = "http://schemas.openxmlformats.org/drawingml/2006/chart"


def sheet_rows(chart: Chart) -> list[list[Any]]:
    """The cells that an Office chart follows. A pair is a formula and its value."""
    if chart.kind == "waterfall":
        return waterfall.sheet(chart)
    columns = [["", *chart.categories], *([name, *values] for name, values in chart.series)]
    return [list(row) for row in zip(*columns, strict=True)]


def office_data(chart: Chart) -> tuple[Any, Any]:
    """The type and data that python-pptx takes."""
    from pptx.chart.data import CategoryChartData
    from pptx.enum.chart import XL_CHART_TYPE

    class Data(CategoryChartData):  # type: ignore[misc]
        @property
        def xlsx_blob(self) -> bytes:
            """Laid out as python-pptx expects, but a label such as =A1 stays text."""
            from xlsxwriter import Workbook

            buffer = io.BytesIO()
            options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
            with Workbook(buffer, options) as book:
                sheet = book.add_worksheet()
                for y, row in enumerate(sheet_rows(chart)):
                    for x, cell in enumerate(row):
                        if isinstance(cell, tuple):
                            sheet.write_formula(y, x, cell[0], None, cell[1])
                        elif cell is not None:
                            (sheet.write_string if isinstance(cell, str) else sheet.write_number)(y, x, cell)
            return buffer.getvalue()

    data = Data()
    data.categories = chart.categories
    for name, values in waterfall.parts(chart) if chart.kind == "waterfall" else chart.series:
        data.add_series(name, values)
    return XL_CHART_TYPE[KINDS[chart.kind]], data


def office_xml(chart: Chart, *, titled: bool) -> Any:
    """A chart part for Word or Excel, which share PowerPoint's format."""
    from pptx.chart.chart import Chart as Drawn
    from pptx.oxml import parse_xml
    from pptx.oxml.ns import nsdecls

    kind, data = office_data(chart)
    root = parse_xml(data.xml_bytes(kind))
    style(Drawn(root, None), chart, 9, titled=titled, own_colours=True)
    for look in root.iter("{*}defRPr", "{*}rPr"):
        look.get_or_add_latin().typeface = LATIN_FONT
    if not titled:
        bare = "<a:noFill/><a:ln><a:noFill/></a:ln>"
        root.chart.addnext(parse_xml(f"<c:spPr {nsdecls('c', 'a')}>{bare}</c:spPr>"))
    return root


def style(drawn: Any, chart: Chart, points: int, *, titled: bool, own_colours: bool) -> None:
    """Without `own_colours`, the document's theme colours it."""
    from pptx.chart.axis import ValueAxis
    from pptx.dml.color import RGBColor
    from pptx.enum.chart import XL_LEGEND_POSITION, XL_MARKER_STYLE, XL_TICK_LABEL_POSITION, XL_TICK_MARK
    from pptx.enum.dml import MSO_THEME_COLOR
    from pptx.oxml import parse_xml
    from pptx.util import Pt

    from . import chart_plots

    def tint(fill: Any, change: float | None) -> None:
        fill.solid()
        fill.fore_color.rgb = RGBColor.from_string(chart.tone(change))

    def paint(fill: Any, number: int) -> None:
        fill.solid()
        if own_colours:
            fill.fore_color.rgb = RGBColor.from_string(SERIES[number % len(SERIES)])
        else:
            fill.fore_color.theme_color = MSO_THEME_COLOR[f"ACCENT_{number % 6 + 1}"]
            fill.fore_color.brightness = min(0.4 * (number // 6), 0.8)

    def write(frame: Any, text: str, colour: str, size: int) -> None:
        frame.text = text
        font = frame.paragraphs[0].runs[0].font
        font.size, font.bold = Pt(size), size > points
        if own_colours:
            font.color.rgb = RGBColor.from_string(colour)

    # Office takes a missing element for rounded corners.
    root = drawn._chartSpace
    if root.find("{*}roundedCorners") is None:
        corners = parse_xml(f'<c:roundedCorners xmlns:c="{NAMESPACE}" val="0"/>')
        root.insert(len(root.findall("{*}date1904")), corners)
    plot, pie = drawn.plots[0], chart.kind == "pie"
    drawn.font.size, drawn.has_title, plot.vary_by_categories = Pt(points), False, pie
    if titled and chart.title:
        write(drawn.chart_title.text_frame, chart.title, NAVY, points + 2)
    drawn.has_legend = pie or len(chart.series) > 1
    if drawn.has_legend:
        drawn.legend.position = XL_LEGEND_POSITION.RIGHT if pie else XL_LEGEND_POSITION.BOTTOM
        drawn.legend.include_in_layout = False
    falls = chart.kind == "waterfall"
    if lines := [len(waterfall.PARTS)] if falls else list(chart.lines):
        chart_plots.as_lines(root, lines, second_axis=bool(chart.right))
    for series in (series for each in drawn.plots for series in each.series):
        number = series.index
        if pie:
            for at in range(len(chart.categories)):
                paint(series.points[at].format.fill, at)
        elif falls and number in lines:
            series.smooth, series.marker.style = False, XL_MARKER_STYLE.NONE
            series.format.line.fill.background()
            cells = f"Sheet1!$K$2:$K${len(chart.categories) + 1}"
            chart_plots.label_from_cells(series._element, cells, waterfall.labels(chart), points)
        elif falls and not number:
            series.format.fill.background()
        elif falls and number > 1:
            tint(series.format.fill, 1 if waterfall.PARTS[number].startswith("Rise") else -1)
        elif chart.kind == "line" or number in lines:
            series.smooth, series.format.line.width = False, Pt(2)
            series.marker.style = (
                XL_MARKER_STYLE.CIRCLE if len(chart.categories) < 25 else XL_MARKER_STYLE.NONE
            )
            paint(series.format.line.fill, number)
            paint(series.marker.format.fill, number)
        else:
            paint(series.format.fill, 0 if falls else number)
        for at, value in enumerate(chart.series[0][1] if chart.kind == "variance" else ()):
            tint(series.points[at].format.fill, value)
            # Or Office draws a negative bar white.
            series._element.findall("{*}dPt")[-1].insert(
                1, chart_plots.element('<c:invertIfNegative val="0"/>')
            )
        if chart.labelled and not falls:
            labels, form = series.data_labels, chart.unit.code(signed=chart.kind == "variance")
            labels.show_value, labels.number_format, labels.font.size = True, form, Pt(points)
            labels.position = 0 if chart.kind == "line" else 2  # Above the point, or outside the end.
            if chart.kind == "line":
                chart_plots.label_below(labels._element, chart.dips())
    if pie:
        return
    names = drawn.category_axis
    if chart.kind != "line":
        plot.gap_width = 45 if falls else 70
    names.reverse_order, names.tick_label_position = chart.kind == "barh", XL_TICK_LABEL_POSITION.LOW
    names.major_tick_mark = XL_TICK_MARK.NONE
    names.format.line.color.rgb = RGBColor.from_string(RULE)
    for right, values in zip((False, True), map(ValueAxis, root.iter("{*}valAx")), strict=False):
        held = chart.on_axis(right=right)
        values.minimum_scale = (not right and chart.start) or (0 if min(held) >= 0 else None)
        values.maximum_scale = 0 if max(held) < 0 else None
        values.major_tick_mark, values.has_major_gridlines = XL_TICK_MARK.NONE, not (chart.labelled or right)
        values.format.line.fill.background()
        values.tick_labels.number_format = (chart.right_unit if right else chart.unit).code()
        if chart.labelled and not chart.start:
            values.tick_label_position = XL_TICK_LABEL_POSITION.NONE
        if values.has_major_gridlines:
            values.major_gridlines.format.line.color.rgb = RGBColor.from_string("E6EAF0")
        if title := chart.axis_title(right=right):
            write(values.axis_title.text_frame, title, MUTED, points)
        if values._element.find("{*}crossBetween") is None:
            values._element.find("{*}crosses").addnext(chart_plots.element('<c:crossBetween val="between"/>'))
