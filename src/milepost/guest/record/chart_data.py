"""A matplotlib figure's data, read off what was drawn."""

from __future__ import annotations

import math
import os
import zlib
from collections.abc import Iterator
from itertools import count
from typing import Any
from weakref import WeakKeyDictionary

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.category import StrCategoryFormatter
from matplotlib.collections import PathCollection
from matplotlib.container import BarContainer
from matplotlib.patches import Wedge

from .hooks import after, quietly
from .recorder import recorder

_MOST_POINTS = 400
_Series = tuple[Any, list[str], list[float], int]
"""What was drawn, the labels and values of its first points, and how many it has."""
_names: WeakKeyDictionary[Any, str] = WeakKeyDictionary()
_numbers = count()


def install() -> None:
    after(mpl, Axes, "_set_artist_props", _drawn)
    after(
        mpl, FigureCanvasBase, "print_figure", lambda _, *args, **options: quietly(_saved, *args, **options)
    )


def _variable(figure: Any) -> str:
    """A figure is a variable that each statement changes which draws on it."""
    if figure not in _names:
        _names[figure] = f"<figure {os.getpid()}.{next(_numbers)}>"
    return _names[figure]


def _drawn(_: None, axes: Any, artist: Any) -> None:
    recorder.step().statement.changes.add(_variable(axes.figure.figure))


def _saved(canvas: Any, filename: Any, *_: Any, **options: Any) -> None:
    figure, step = canvas.figure, recorder.step()
    step.statement.uses.add(_variable(figure))
    chart = _read(figure)
    if hasattr(filename, "getvalue") and isinstance(data := filename.getvalue(), bytes):
        # The kernel's client knows by this which file it has kept the picture in.
        step.charts.append(chart | {"file": "", "checksum": zlib.crc32(data)})
    elif name := recorder.relative(
        getattr(filename, "name", None) if hasattr(filename, "write") else filename
    ):
        name = name if "." in name.rpartition("/")[2] or options.get("format") else f"{name}.png"
        step.wrote.add(name)
        step.charts.append(chart | {"file": name})


def _read(figure: Any) -> dict[str, Any]:
    series, complete, room = [], True, _MOST_POINTS
    for axes in figure.axes:
        if axes.get_label() == "<colorbar>":
            continue
        found = [*_bars(axes), *_lines(axes), *_points(axes), *_wedges(axes)]
        bars = sum(len(each) for each in axes.containers if isinstance(each, BarContainer))
        shapes = sum(not isinstance(patch, Wedge) for patch in axes.patches)
        others = [each for each in axes.collections if not isinstance(each, PathCollection)]
        complete &= not (axes.images or axes.tables or others or shapes > bars)
        legend = [text.get_text() for text in axes.get_legend().get_texts()] if axes.get_legend() else []
        for at, (artist, labels, values, size) in enumerate(found):
            name = str(artist.get_label() or "_") if artist is not None else "share"
            if name not in legend and len(legend) == len(found) and artist is not None:
                name = legend[at]
            elif name.startswith("_"):
                name = _title(axes) if len(figure.axes) > 1 else ""
            unit = (
                axes.get_xlabel() if getattr(artist, "orientation", "") == "horizontal" else axes.get_ylabel()
            )
            name = f"{name} ({unit})" if name and unit and name != unit else name or unit
            drawn = [float(f"{value:.12g}") if math.isfinite(value) else None for value in values[:room]]
            complete &= size <= room
            if drawn:
                series.append({"name": name, "labels": labels[:room], "values": drawn})
            room -= len(drawn)
    title = figure.get_suptitle() or next(filter(None, map(_title, figure.axes)), "")
    across = next(filter(None, (axes.get_xlabel() for axes in figure.axes)), "")
    return {"title": title, "across": across, "series": series, "complete": complete}


def _title(axes: Any) -> str:
    return str(axes.get_title() or axes.get_title("left") or axes.get_title("right"))


def _labels(axis: Any, places: Any, reach: float = 1e-6) -> list[str]:
    """The text that stands at each place of an axis: that of a tick within `reach`, or else the axis's own."""
    formatter, ticks = axis.get_major_formatter(), list(axis.get_majorticklocs())
    texts = formatter.format_ticks(ticks)
    named = (
        isinstance(formatter, StrCategoryFormatter)
        or type(axis.get_major_locator()).__name__ == "FixedLocator"
    )
    found = []
    for place in map(float, places):
        nearest = min(range(len(ticks)), key=lambda at: abs(ticks[at] - place), default=None)
        if named and nearest is not None and abs(ticks[nearest] - place) <= reach:
            found.append(str(texts[nearest]))
        elif frequency := getattr(axis.axes, "freq", None):
            import pandas

            found.append(str(pandas.Period(ordinal=round(place), freq=frequency)))
        elif "Date" in type(axis.get_converter()).__name__ and math.isfinite(place):
            found.append(mpl.dates.num2date(place).replace(tzinfo=None).isoformat().removesuffix("T00:00:00"))
        elif isinstance(formatter, StrCategoryFormatter) or type(formatter).__name__ == "FuncFormatter":
            found.append(
                str(formatter(place, None) or f"{place:.12g}")
                if not named or isinstance(formatter, StrCategoryFormatter)
                else f"{place:.12g}"
            )
        else:
            found.append(f"{place:.12g}")
    return found


def _bars(axes: Any) -> Iterator[_Series]:
    for bars in axes.containers:
        if isinstance(bars, BarContainer):
            flat, first = bars.orientation == "horizontal", bars[:_MOST_POINTS]
            places = [bar.get_center()[int(flat)] for bar in first]
            values = [bar.get_width() if flat else bar.get_height() for bar in first]
            yield bars, _labels(axes.yaxis if flat else axes.xaxis, places, 0.5), values, len(bars)


def _lines(axes: Any) -> Iterator[_Series]:
    for line in axes.lines:
        # A rule across the chart marks a level, and is no series.
        if line.get_transform() == axes.transData:
            yield _pairs(axes, line, line.get_xydata())


def _points(axes: Any) -> Iterator[_Series]:
    for points in axes.collections:
        if isinstance(points, PathCollection):
            yield _pairs(axes, points, points.get_offsets())


def _pairs(axes: Any, artist: Any, pairs: Any) -> _Series:
    across = int(isinstance(axes.yaxis.get_major_formatter(), StrCategoryFormatter))
    first = pairs[:_MOST_POINTS]
    first = first.filled(math.nan) if hasattr(first, "filled") else first
    return (
        artist,
        _labels(axes.yaxis if across else axes.xaxis, first[:, across]),
        first[:, 1 - across].tolist(),
        len(pairs),
    )


def _wedges(axes: Any) -> Iterator[_Series]:
    """A pie shows shares, from 0 to 1."""
    if wedges := [patch for patch in axes.patches if isinstance(patch, Wedge)]:
        labels = [str(wedge.get_label()) for wedge in wedges]
        if not any(labels) and (legend := axes.get_legend()) and len(legend.get_texts()) == len(wedges):
            labels = [text.get_text() for text in legend.get_texts()]
        yield None, labels, [(wedge.theta2 - wedge.theta1) / 360 for wedge in wedges], len(wedges)
