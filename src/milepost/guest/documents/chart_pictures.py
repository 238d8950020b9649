"""A chart as a picture."""

from __future__ import annotations

import io
from typing import Any

from . import waterfall
from .charts import Chart
from .design import INK, RULE, SERIES, ems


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
