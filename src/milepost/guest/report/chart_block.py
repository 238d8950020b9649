"""The blocks that hold settings and a table of data: `chart`, and the start of `kpi` and `dashboard`."""

from __future__ import annotations

import csv
import re
from dataclasses import replace

from ..answers import Refusal
from ..documents import waterfall
from ..documents.charts import Chart, Unit
from ..text.numbers import plain_digits
from .content import FIGURE

NOTHING = ("", "-", "—", "\u2013", "n/a", "N/A", "/")
_SETTINGS = "type|title|right|totals|from|good"


def split(source: str, keys: str) -> tuple[list[tuple[str, str]], list[list[str]]]:
    """The lines `key: value`, and the rows of the table."""
    settings, rows = [], []
    for line in filter(str.strip, source.splitlines()):
        if setting := re.fullmatch(rf"\s*({keys})\s*[:：]\s*(.*?)\s*", line, re.I):
            settings.append((setting[1].lower(), setting[2]))
        elif line.strip("|-: "):
            cells = (
                re.split(r"(?<!\\)\|", re.sub(r"^\||(?<!\\)\|$", "", line.strip()))
                if "|" in line
                else next(csv.reader([line]))
            )
            rows.append([c.strip().removeprefix("**").removesuffix("**").replace("\\|", "|") for c in cells])
    return settings, rows


def numbers(name: str, cells: list[str]) -> tuple[list[float | None], Unit]:
    figures = [FIGURE.fullmatch(cell.replace("\u2212", "-")) for cell in cells]
    for cell, figure in zip(cells, figures, strict=True):
        if not figure and cell not in NOTHING:
            raise Refusal(f"In a chart, {cell!r} under {name!r} is no number. Put units in the header.")
    found = [figure for figure in figures if figure]
    signs = ({figure[group] for figure in found} for group in (2, 4))
    decimals = max((len(plain_digits(figure[3]).partition(".")[2]) for figure in found), default=0)
    unit = Unit(decimals, *(each.pop() if len(each) == 1 else "" for each in signs))
    return [float(figure[1] + plain_digits(figure[3])) if figure else None for figure in figures], unit


def chart(source: str) -> Chart:
    """Lines of settings, then a table: labels first, then a column for each series."""
    pairs, rows = split(source, _SETTINGS)
    if len(rows) < 2 or any(len(row) != len(rows[0]) for row in rows):
        raise Refusal(
            f"A chart holds lines that start with {_SETTINGS.replace('|', ':, ')}:, "
            "then a table whose rows are equally long."
        )
    settings = dict(pairs)
    (_, *labels), *columns = map(list, zip(*rows, strict=True))
    names, kind = [column[0] for column in columns], settings["type"].lower().replace("column", "bar")
    right = _places(settings.get("right", ""), names, "right")
    series = [(name, numbers(name, cells)[0]) for name, *cells in columns]
    unit, right_unit = (
        numbers(
            "", [cell for at, column in enumerate(columns) if (at in right) == side for cell in column[1:]]
        )[1]
        for side in (False, True)
    )
    if settings.get("good", "up") not in ("up", "down"):
        raise Refusal("`good:` is up or down.")
    made = Chart(
        "combo" if right and kind == "bar" else kind,
        settings.get("title", ""),
        labels,
        series,
        unit,
        right_unit,
        right=right,
        totals=_places(settings.get("totals", ""), labels, "totals"),
        start=numbers("from:", [settings.get("from", "")])[0][0],
        down_is_good=settings.get("good") == "down",
    )
    return replace(made, start=waterfall.cut(made)) if kind == "waterfall" and made.start is None else made


def _places(listed: str, names: list[str], key: str) -> tuple[int, ...]:
    wanted = [listed] if listed in names else [each.strip() for each in re.split("[,，、]", listed)]
    if unknown := [name for name in wanted if name and name not in names]:
        raise Refusal(f"`{key}:` names {unknown[0]!r}, which is not among: {', '.join(names[:30])}.")
    return tuple(at for at, name in enumerate(names) if name and name in wanted)
