"""A chart's data, and its two forms: one that Office can edit, and a picture."""

from __future__ import annotations

import io
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..answers import Refusal
from . import waterfall
from .design import BAD, GOOD, INK, LATIN_FONT, MUTED, NAVY, RULE, SERIES, ems

_KINDS = {
    "bar": "COLUMN_CLUSTERED",
    "barh": "BAR_CLUSTERED",
    "stacked": "COLUMN_STACKED",
    "line": "LINE_MARKERS",
    "pie": "PIE",
    "combo": "COLUMN_CLUSTERED",
    "waterfall": "COLUMN_STACKED",
    "variance": "COLUMN_CLUSTERED",
}
CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.drawingml.chart+xml"
NAMESPACE = "http://schemas.openxmlformats.org/drawingml/2006/chart"
_MOST_LABELS = 16


class Unit(NamedTuple):
    decimals: int = 0
    prefix: str = ""
    suffix: str = ""

    def code(self, *, signed: bool = False) -> str:
        """As an Office number format."""
        quoted = [f'"{text}"' if text else "" for text in (self.prefix, self.suffix)]
        plain = f"{quoted[0]}#,##0{'.' * bool(self.decimals)}{'0' * self.decimals}{quoted[1]}"
        return f"+{plain};-{plain};{plain}" if signed else plain

    def shown(self, value: float | None, *, signed: bool = False) -> str:
        if value is None:
            return ""
        sign = "" if not round(value, self.decimals) else "-" if value < 0 else "+" * signed
        return f"{sign}{self.prefix}{abs(value):,.{self.decimals}f}{self.suffix}"


@dataclass(frozen=True)
class Chart:
    kind: str
    title: str
    categories: list[str]
    series: list[tuple[str, list[float | None]]]
    unit: Unit = Unit()  # noqa: RUF009
    right_unit: Unit = Unit()  # noqa: RUF009
    right: tuple[int, ...] = ()
    """The series that are lines on a second axis."""
    totals: tuple[int, ...] = ()
    """The rows of a waterfall that stand on the axis, besides the first and the last."""
    start: float | None = None
    """Where the axis is cut, which its title then says. Every other axis includes zero."""
    down_is_good: bool = False

    def __post_init__(self) -> None:
        if self.kind not in _KINDS:
            raise Refusal(f"There is no chart type {self.kind!r}. The types are: {', '.join(_KINDS)}.")
        values = [value for _, values in self.series for value in values if value is not None]
        if not values:
            raise Refusal("A chart needs a column of labels, then at least one column of numbers.")
        if self.kind == "pie" and (len(self.series) > 1 or min(values) < 0 or not any(values)):
            raise Refusal("A pie takes one column of positive numbers. Use a bar chart.")
        if self.kind in ("waterfall", "variance") and len(self.series) > 1:
            raise Refusal(f"A {self.kind} chart takes one column of numbers.")
        if self.right and self.kind not in ("combo", "stacked", "line"):
            raise Refusal("`right:` is for a combo, stacked or line chart.")
        if len(self.lines) == len(self.series):
            raise Refusal("A combo, or a chart with `right:`, needs a column for each of its two parts.")
        if self.start is not None and (
            self.kind not in ("line", "waterfall") or self.start > min(self.on_axis(right=False))
        ):
            raise Refusal(
                "`from:` is for a line or a waterfall, at or below its least value. Bars start at zero."
            )
        if self.kind == "waterfall":
            self._check_totals()

    def _check_totals(self) -> None:
        bars, last = waterfall.bars(self), 0
        for at in (at for at, bar in enumerate(bars) if at and bar.total):
            # Each figure may have been rounded.
            if abs(bars[at - 1].end - bars[at].end) > (at - last + 1) * 0.5001 * 10**-self.unit.decimals:
                raise Refusal(
                    f"The waterfall's steps lead to {self.shown(bars[at - 1].end)}, but {self.categories[at]!r} is "
                    f"{self.shown(bars[at].end)}. Its first and last rows are totals, and so are those that a line "
                    "`totals: A, B` names. The others are changes, with their signs."
                )
            last = at

    @property
    def lines(self) -> tuple[int, ...]:
        """The series that are drawn as lines over the others."""
        return self.right or ((len(self.series) - 1,) if self.kind == "combo" else ())

    def on_axis(self, *, right: bool) -> list[float]:
        if self.kind == "waterfall":
            return [bar.end for bar in waterfall.bars(self)]
        own = (values for at, (_, values) in enumerate(self.series) if (at in self.right) == right)
        return [value for values in own for value in values if value is not None] or [0]

    def axis_title(self, *, right: bool) -> str:
        """What a value axis is called, unless a legend or the title says it, and where it is cut."""
        names = [name for at, (name, _) in enumerate(self.series) if (at in self.right) == right]
        title = ", ".join(names) if self.right else self.measure
        if right or not self.start:
            return title
        chinese = any(ems(letter) == 1 for letter in self.title + "".join(names))
        cut = ("纵轴已截断，起点为 {}" if chinese else "Axis cut: starts at {}").format(
            self.shown(self.start)
        )
        return f"{title} ({cut})" if title else cut

    def dips(self) -> list[int]:
        """The points of a line whose labels go below it, since above they would lie on it."""
        values = self.series[0][1]
        triples = enumerate(zip(values, values[1:], values[2:], strict=False), 1)
        low = (self.start or 0) + 0.12 * (max(self.on_axis(right=False)) - (self.start or 0))
        return [at for at, (a, b, c) in triples if a and b and c and low < b < min(a, c)]

    def tone(self, change: float | None) -> str:
        return GOOD if ((change or 0) < 0) == self.down_is_good else BAD

    @property
    def labelled(self) -> bool:
        """Few enough values to write each one down, which spares the axis."""
        labels = [self.shown(value) for _, values in self.series for value in values]
        few = len(labels) <= _MOST_LABELS and (self.kind in ("barh", "pie") or sum(map(len, labels)) <= 64)
        if self.kind == "waterfall" or self.lines:
            return self.kind == "waterfall"
        return few and self.kind != "stacked" and (self.kind != "line" or len(self.series) == 1)

    @property
    def measure(self) -> str:
        """What the value axis is called, unless a legend or the title says it."""
        name = self.series[0][0]
        return name if len(self.series) == 1 and name.casefold() not in self.title.casefold() else ""

    def shown(self, value: float | None, *, signed: bool = False) -> str:
        return self.unit.shown(value, signed=signed or self.kind == "variance")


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
    return XL_CHART_TYPE[_KINDS[chart.kind]], data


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


def picture(chart: Chart) -> bytes:
    import warnings

    import matplotlib
    from matplotlib.figure import Figure

    with (
        matplotlib.rc_context({"text.parse_math": False, "font.size": 9, "savefig.bbox": "standard"}),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")  # A missing font is reported once, for the whole report.
        tall = 0.8 + 0.26 * len(chart.categories) * len(chart.series) if chart.kind == "barh" else 2.8
        figure = Figure(figsize=(6.3, min(max(tall, 2), 8)), layout="constrained")
        (_pie if chart.kind == "pie" else _plot)(figure.subplots(), chart)
        figure.savefig(buffer := io.BytesIO(), format="png", dpi=220)
    return buffer.getvalue()


def _pie(axes: Any, chart: Chart) -> None:
    values = [value or 0 for value in chart.series[0][1]]
    labels = [f"{name}  {chart.shown(value)}" for name, value in zip(chart.categories, values, strict=True)]
    axes.pie(values, labels=labels, startangle=90, counterclock=False, wedgeprops={"edgecolor": "white"})
    axes.set(xlim=(-3, 3))


def _plot(axes: Any, chart: Chart) -> None:
    import numpy

    places, across = numpy.arange(len(chart.categories)), chart.kind == "barh"
    names, scale = (axes.yaxis, axes.xaxis) if across else (axes.xaxis, axes.yaxis)
    above, below, drawn = numpy.zeros(len(places)), numpy.zeros(len(places)), []
    second: Any = axes.twinx() if chart.right else None
    bars = [number for number in range(len(chart.series)) if number not in chart.lines]
    for number, (_, given) in enumerate(chart.series):
        values, labels = numpy.array(given, dtype=float), list(map(chart.shown, given))
        colour = f"#{SERIES[number % len(SERIES)]}"
        if chart.kind == "waterfall":
            drawn.append(_waterfall(axes, chart))
        elif chart.kind == "line" or number in chart.lines:
            own = second if number in chart.right else axes
            drawn += own.plot(
                places, values, marker="o" if len(places) < 25 else "", markersize=4, color=colour
            )
            for place, value, label in zip(places, values, labels if chart.labelled else (), strict=False):
                shift = 0, -13 if place in chart.dips() else 6
                axes.annotate(label, (place, value), shift, textcoords="offset points", ha="center")
        elif chart.kind == "stacked":
            drawn.append(
                axes.bar(places, values, 0.6, bottom=numpy.where(values < 0, below, above), color=colour)
            )
            above, below = above + numpy.fmax(values, 0), below + numpy.fmin(values, 0)
        else:
            width = (0.6 if len(bars) == 1 else 0.72) / len(bars)
            shifted = places + (bars.index(number) - (len(bars) - 1) / 2) * width
            colours = [f"#{chart.tone(value)}" for value in given] if chart.kind == "variance" else colour
            drawn.append((axes.barh if across else axes.bar)(shifted, values, width, color=colours))
            if chart.labelled:
                axes.bar_label(drawn[-1], labels, padding=2, fontsize=8, color=f"#{INK}")
    every = 1 if across else -(-len(places) // 16)
    crowded = not across and max(map(ems, chart.categories)) * len(places[::every]) > 42
    slant = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    names.set_ticks(places[::every], chart.categories[::every], **slant)
    axes.grid(False)
    scale.grid(not chart.labelled)
    axes.tick_params(length=0, pad=5)
    axes.spines["bottom" if across else "left"].set_visible(False)
    axes.margins(**{"x" if across else "y": 0.12})
    _scale(scale, chart, right=False)
    if second:
        second.grid(False)
        second.tick_params(length=0, pad=5)
        second.spines["left"].set_visible(False)
        second.margins(y=0.12)
        _scale(second.yaxis, chart, right=True)
    if chart.labelled and not chart.start:
        scale.set_ticks([])
    if across:
        axes.invert_yaxis()
    if len(drawn) > 1:
        axes.figure.legend(drawn, [name for name, _ in chart.series], loc="outside lower center", ncols=4)


def _scale(axis: Any, chart: Chart, *, right: bool) -> None:
    unit = chart.right_unit if right else chart.unit
    axis.set_major_formatter(lambda value, _: f"{unit.prefix}{value:,.10g}{unit.suffix}")
    axis.set_label_text(chart.axis_title(right=right))
    if chart.kind != "barh":
        held = chart.on_axis(right=right)
        low, high = (not right and chart.start) or min(*held, 0), max(*held, 0)
        if chart.kind != "stacked" or right:
            room = 0.14 * (high - low) or 1
            axis.axes.set_ylim(low - room * (low < 0 and low != chart.start), high + room)


def _waterfall(axes: Any, chart: Chart) -> Any:
    bars = waterfall.bars(chart)
    colours = [f"#{SERIES[0] if bar.total else chart.tone(bar.end - bar.start)}" for bar in bars]
    for at, (bar, label) in enumerate(zip(bars, waterfall.labels(chart), strict=True)):
        top = at, max(bar.start, bar.end)
        axes.annotate(label, top, (0, 3), textcoords="offset points", ha="center", fontsize=8)
        if at:
            axes.hlines(bars[at - 1].end, at - 0.7, at - 0.3, color=f"#{RULE}", linewidth=0.8)
    heights = [bar.end - bar.start for bar in bars]
    return axes.bar(range(len(bars)), heights, 0.6, [bar.start for bar in bars], color=colours)
