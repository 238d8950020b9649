"""What a chart in an Office file shows, as a table."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any


def table(rows: Iterable[Iterable[str]]) -> Iterator[str]:
    for row in rows:
        yield "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in row) + " |"


def lines(root: Any) -> Iterator[str]:
    every = list(root.iter("{*}ser"))
    labels = {at: label for series in every for at, label in _points(series, "cat", "xVal").items()}
    written = [
        (series, found) for series in every if (found := _points(series, "extLst//{*}datalabelsRange"))
    ]
    floating = any(s.find("{*}spPr/{*}noFill") is not None for s in root.iterfind(".//{*}barChart/{*}ser"))
    # A waterfall's series only place its bars. Its reader sees the labels.
    columns = written if written and floating else [(series, _values(root, series)) for series in every]
    yield " ".join(["[Chart]", *(text.text or "" for text in root.iterfind("{*}chart/{*}title//{*}t"))])
    yield from table([["", *(series.findtext("{*}tx//{*}v", "") for series, _ in columns)]])
    places = dict.fromkeys(at for each in (labels, *(values for _, values in columns)) for at in each)
    yield from table([labels.get(at, ""), *(each.get(at, "") for _, each in columns)] for at in places)


def _points(series: Any, *names: str) -> dict[str, str]:
    found = (point for name in names for point in series.iterfind(f"{{*}}{name}//{{*}}pt"))
    return {point.get("idx"): point.findtext("{*}v", "").removesuffix(".0") for point in found}


def _values(root: Any, series: Any) -> dict[str, str]:
    """The unit is only in the format of the series' own axis."""
    own = {axis.get("val") for axis in series.getparent().iterfind("{*}axId")}
    axes = (
        axis for axis in root.iter("{*}valAx") if any(e.get("val") in own for e in axis.iterfind("{*}axId"))
    )
    formats = [each.get("formatCode", "") for axis in axes for each in axis.iterfind("{*}numFmt")]
    unit = next((found[1] for code in formats if (found := re.search(r'0"([^"]+)"$', code))), "")
    return {at: text + unit for at, text in _points(series, "val", "yVal").items()}
