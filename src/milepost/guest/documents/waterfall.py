"""A waterfall as stacked bars on an unseen base, which every version of Office can draw and edit."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from .charts import Chart

PARTS = ("Base", "Total", "Rise", "Rise below zero", "Fall", "Fall below zero")


class Bar(NamedTuple):
    start: float
    end: float
    total: bool


def bars(chart: Chart) -> list[Bar]:
    found, level, values = [], 0.0, chart.series[0][1]
    for at, value in enumerate(values):
        total = at in (0, len(values) - 1) or at in chart.totals
        start = 0 if total else level
        found.append(Bar(start, level := start + (value or 0), total))
    return found


def cut(chart: Chart) -> float | None:
    """Where the axis must start for the steps to be seen, if they are slivers beside the totals."""
    levels = [bar.end for bar in bars(chart)]
    span = max(levels) - min(levels)
    if not 0 < 4 * span < min(levels):
        return None
    step = 10.0 ** max(math.floor(math.log10(span)), -chart.unit.decimals)
    return math.floor((min(levels) - span) / step) * step


def labels(chart: Chart) -> list[str]:
    pairs = zip(chart.series[0][1], bars(chart), strict=True)
    return [chart.shown(value, signed=not bar.total) for value, bar in pairs]


def parts(chart: Chart) -> list[tuple[str, list[float | None]]]:
    """A step that crosses zero has a part on each side. The last series carries the labels."""
    rows: list[list[float | None]] = []
    for start, end, total in bars(chart):
        low, high = sorted((start, end))
        sides = [max(high, 0) - max(low, 0), min(low, 0) - min(high, 0)]
        steps = [0, 0, 0, 0] if total else [*sides, 0, 0] if end >= start else [0, 0, *sides]
        rows.append([0 if total else max(low, 0) + min(high, 0), end * total, *steps, high])
    return [(name, [row[at] for row in rows]) for at, name in enumerate((*PARTS, chart.series[0][0]))]


def sheet(chart: Chart) -> list[list[Any]]:
    """Cells, or pairs of a formula and its value. Only column I is typed, and the bars follow it."""
    values, rows = (
        parts(chart),
        list[list[Any]]([["", *PARTS, chart.series[0][0], "Value", "Level", "Label"]]),
    )
    for at, (bar, label) in enumerate(zip(bars(chart), labels(chart), strict=True)):
        n, form = at + 2, chart.unit.code(signed=not bar.total).replace('"', '""')
        low, high = f"MIN(J{n - 1},J{n})", f"MAX(J{n - 1},J{n})"
        sides = f"MAX({high},0)-MAX({low},0)", f"MIN({low},0)-MIN({high},0)"
        steps = [f"IF(I{n}{test}0,{side},0)" for test in (">=", "<") for side in sides]
        formulas = (
            ["0", f"I{n}", "0", "0", "0", "0", f"MAX(I{n},0)"]
            if bar.total
            else [f"MAX({low},0)+MIN({high},0)", "0", *steps, high]
        )
        cells = [(f"={formula}", part[at]) for formula, (_, part) in zip(formulas, values, strict=True)]
        level = f"=I{n}" if bar.total else f"=J{n - 1}+I{n}"
        ends = (level, bar.end), (f'=TEXT(I{n},"{form}")', label)
        rows.append([chart.categories[at], *cells, chart.series[0][1][at], *ends])
    return rows
