"""A Word file's chart as the `chart` block that draws it, or as a table if no block has its form."""

from __future__ import annotations

import re
from datetime import date, timedelta
from typing import Any

from milepost.guest.documents.chart_text import table
from milepost.guest.ooxml import local

_DAY_ZERO = date(1899, 12, 30)
_KINDS = {
    "barChart col clustered": "bar",
    "barChart bar clustered": "barh",
    "barChart col stacked": "stacked",
    "lineChart standard": "line",
    "pieChart": "pie",
    "doughnutChart": "pie",
}


def block(chart: Any) -> str:
    plots = [each for each in chart.iterfind("{*}plotArea/*") if each.find("{*}ser") is not None]
    every = [(plot, series) for plot in plots for series in plot.iterfind("{*}ser")]
    labels = {at: label for _, series in every for at, label in _labels(series).items()}
    title = _words(chart, "{*}title")
    if steps := _steps(chart):
        measure = _words(chart, ".//{*}valAx/{*}title")
        start = float(next(iter(_set(chart, "plotArea/{*}valAx/{*}scaling/{*}min")), 0))
        # The title of a cut axis ends by saying so, which the picture does again.
        columns = [((measure.rpartition(" (")[0] if start else measure) or title or "1", steps)]
        totals = [labels.get(at, "") for at, text in steps.items() if not text.startswith(("+", "-"))]
        settings = ["waterfall", f"totals: {' '.join(', '.join(totals[1:-1]).split())}"]
        settings += [f"from: {start:f}"] * bool(start)
    else:
        columns = [
            (series.findtext("{*}tx//{*}v") or str(number), _values(chart, plot, series))
            for number, (plot, series) in enumerate(every, 1)
        ]
        settings = _settings(plots, [name for name, _ in columns])
    places = sorted({at for _, values in columns for at in values})
    rows = ([labels.get(at, str(at + 1)), *(values.get(at, "") for _, values in columns)] for at in places)
    data = "\n".join(table([["", *(name for name, _ in columns)], *rows]))
    if not settings:
        return f"{title}\n{data}\n"
    return "\n".join(["```chart " + "\n".join(settings), *[f"title: {title}"] * bool(title), data, "```"])


def _settings(plots: list[Any], names: list[str]) -> list[str]:
    """The type first. Empty for a form that would be drawn as something that it is not."""
    kinds = [
        _KINDS.get(" ".join([local(plot), *_set(plot, "barDir"), *_set(plot, "grouping")])) for plot in plots
    ]
    if len(kinds) == 1 and kinds[0]:
        return [kinds[0]]
    if kinds[1:] != ["line"] or kinds[0] not in ("bar", "stacked", "line"):
        return []
    lines = names[len(plots[0].findall("{*}ser")) :]
    if _set(plots[0], "axId") != _set(plots[1], "axId"):
        return [kinds[0], f"right: {' '.join(', '.join(lines).split())}"]
    return ["combo"] if kinds[0] == "bar" and len(lines) == 1 else []


def _steps(chart: Any) -> dict[int, str]:
    """A waterfall's series only place its bars. Its figures are its labels."""
    floats = chart.find(".//{*}barChart/{*}ser/{*}spPr/{*}noFill") is not None
    return _points(chart, ".//{*}datalabelsRange") if floats else {}


def _labels(series: Any) -> dict[int, str]:
    labels = _points(series, "{*}cat") or _points(series, "{*}xVal")
    if re.search("yy|mm|dd", series.findtext("{*}cat//{*}formatCode", "")):
        return {at: str(_DAY_ZERO + timedelta(float(text))) for at, text in labels.items()}
    return labels


def _values(chart: Any, plot: Any, series: Any) -> dict[int, str]:
    """As its labels or its axis write them, since only their format has the unit."""
    axes = (
        axis for axis in chart.iterfind(".//{*}valAx") if set(_set(axis, "axId")) <= set(_set(plot, "axId"))
    )
    formats = [
        *series.iterfind("{*}dLbls/{*}numFmt"),
        *(e for axis in axes for e in axis.iterfind("{*}numFmt")),
    ]
    codes = [*(each.get("formatCode", "") for each in formats), series.findtext("{*}val//{*}formatCode", "")]
    code = next((each.partition(";")[0] for each in codes if "0" in each), "")
    sign = found[0] if (found := re.search(r"[$€£¥](?!-)", code)) else ""
    # A per cent sign in quotes is only written, and a bare one also multiplies.
    scale = 100 if "%" in re.sub(r'"[^"]*"', "", code) else 1
    decimals = len(found[1]) if (found := re.search(r"\.(0+)", code)) else 0

    def written(value: float) -> str:
        digits = f"{abs(value):,.{decimals}f}" if code else f"{abs(value):,.12g}"
        return f"{'-' * (value < 0)}{sign}{digits}{'%' * ('%' in code)}"

    points = _points(series, "{*}val") or _points(series, "{*}yVal")
    return {at: written(float(text) * scale) for at, text in points.items() if text and text[0] != "#"}


def _points(element: Any, path: str) -> dict[int, str]:
    return {
        int(each.get("idx", "")): each.findtext("{*}v", "") for each in element.iterfind(path + "//{*}pt")
    }


def _words(element: Any, path: str) -> str:
    return " ".join("".join(each.text or "" for each in element.iterfind(path + "//{*}t")).split())


def _set(element: Any, name: str) -> list[str]:
    return [each.get("val", "") for each in element.iterfind("{*}" + name)]
