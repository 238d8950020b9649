"""A dashboard's markup, which its specification alone decides, and the test that a page holds nothing else."""

from __future__ import annotations

import base64
import hashlib
import json
import math
import re
from decimal import ROUND_HALF_UP, Decimal
from html import escape, unescape
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from .. import engines
from ..answers import Refusal, without
from ..documents import design
from ..documents.charts import Unit
from ..text.html_text import Shown
from . import chart_block

LIBRARY_DIGEST = "3b6e15d45dbb7fca5bd2094291e961ddc5472cd887009e6009a56dab668d721f"
"""Of plotly.min.js in the version that locks/plotly.lock names."""
_SECTION = re.compile(r'<section data-dashboard="([^"]*)">.*?</section>', re.S)
_WORDS = {
    "all": ("All", "全部"),
    "reset": ("Clear filters", "清除筛选"),
    "data": ("Data", "数据"),
    "against": ("vs", "对比"),
    "points": (" pp", " 个百分点"),
    "blank": ("(blank)", "（空白）"),
    "cut": ("Axis cut: starts at ", "纵轴已截断，起点为 "),
    "none": ("No rows match these filters.", "没有符合筛选条件的数据。"),
    "negative": ("A pie cannot show negative values, so these are bars.", "饼图无法显示负值，已改用柱形图。"),
}


def _digest(script: str) -> bytes:
    return hashlib.sha256(script.encode()).digest()


def _own_script() -> str:
    return Path(__file__).with_name("dashboard.js").read_text(encoding="utf-8")


def scripts() -> list[str]:
    by_hand = find_spec("plotly")
    folders = [fetched / "plotly"] if (fetched := engines.folder("plotly")) else []
    for folder in [*folders, *((by_hand and by_hand.submodule_search_locations) or ())]:
        file = Path(folder, "package_data/plotly.min.js")
        if file.is_file() and _digest(library := file.read_text(encoding="utf-8")).hex() == LIBRARY_DIGEST:
            return [library, _own_script()]
    raise without("plotly")


def policy(allowed: list[str]) -> str:
    return "; script-src " + " ".join(f"'sha256-{base64.b64encode(_digest(s)).decode()}'" for s in allowed)


def is_ours(page: str) -> bool:
    """Whether it runs only our two scripts, and all that they draw from is in the text that proof reads."""
    start, *found = page.split("<script>")
    ends = [piece.partition("</script>") for piece in found]
    if [_digest(script).hex() for script, *_ in ends] != [LIBRARY_DIGEST, _digest(_own_script()).hex()]:
        return False
    rest = Shown.of(markup := start + "".join(after for *_, after in ends))
    # What stands between the scripts could make the second mean something else.
    if rest.scripted or ends[0][2].strip() or "data-dashboard" in _SECTION.sub("", markup).lower():
        return False
    try:
        return Shown.of(page).text == rest.text and all(
            each[0] == section(json.loads(unescape(each[1]))["given"]) and Shown.of(each[0]).text in rest.text
            for each in _SECTION.finditer(markup)
        )
    except (Refusal, ValueError, LookupError, TypeError, AttributeError, ArithmeticError):
        return False


def section(given: dict[str, Any]) -> str:
    """The tiles and the data are plain markup, so they can be read, and proved, with no script."""
    words = {name: both[given["chinese"]] for name, both in _WORDS.items()}
    names, rows = given["columns"], given["rows"]
    measures = [measure for view in given["views"] for measure in view["measures"]]
    used = sorted({term["column"] for m in measures for term in m["terms"] if term["column"] is not None})
    read = {at: chart_block.numbers(names[at], [row[at] for row in rows]) for at in used}
    values, units = {at: pair[0] for at, pair in read.items()}, {at: pair[1] for at, pair in read.items()}
    shown = [[_unit(measure, units) for measure in view["measures"]] for view in given["views"]]
    tiles, panels = [], []
    for view, own in zip(given["views"], shown, strict=True):
        if view["kind"] == "kpi":
            figures = [_value(measure, values, len(rows)) for measure in view["measures"]]
            tiles.append(_tile(view, figures, own[0], words))
        else:
            panels.append(f'<figure><h3>{escape(view["title"])}</h3><div class="plot"></div></figure>')
    colours = {name.lower(): getattr(design, name) for name in ("SERIES", "GOOD", "BAD", "INK", "RULE")}
    data = {"given": given, "values": values, "units": shown, "words": words, "colours": colours}
    head, *body = (
        "<tr>"
        + "".join(f"<{tag}{' class=n' * (at in used)}>{escape(cell)}</{tag}>" for at, cell in enumerate(row))
        + "</tr>\n"
        for tag, row in [("th", names), *(("td", row) for row in rows)]
    )
    return (
        f'<section data-dashboard="{escape(json.dumps(data, ensure_ascii=False, separators=(",", ":")))}">\n'
        f'<div class="filters"></div><div class="tiles">{"".join(tiles)}</div>\n'
        f'<div class="panels">{"".join(panels)}</div>\n<details><summary>{words["data"]}</summary>'
        f"<figure><table><thead>{head}</thead><tbody>{''.join(body)}</tbody></table></figure></details></section>"
    )


def tile(name: str, figure: str, change: str, tone: str) -> str:
    return (
        f'<p class="tile"><span>{escape(name)}</span> <b>{escape(figure)}</b> '
        f'<span class="{tone}">{escape(change)}</span></p>'
    )


def _unit(measure: dict[str, Any], units: dict[int, Unit]) -> Unit:
    first, *others = (units.get(term["column"], Unit()) for term in measure["terms"])
    if measure["percent"]:
        return Unit(1, "", "%")
    if others:
        return Unit(2, first.prefix * (first.prefix != others[0].prefix))
    return first._replace(decimals=max(first.decimals, 2 * (measure["terms"][0]["how"] == "mean")))


def _value(measure: dict[str, Any], values: dict[int, list[float | None]], count: int) -> float | None:
    """As `value` in dashboard.js, which does the same for the rows that a filter leaves."""
    terms: list[float] = []
    for term in measure["terms"]:
        found = [count] if term["how"] == "count" else [v for v in values[term["column"]] if v is not None]
        if not found:
            return None
        terms.append(math.fsum(found) / (len(found) if term["how"] == "mean" else 1))
    top, bottom, *_ = *terms, 1
    return top / bottom * (100 if measure["percent"] else 1) if bottom else None


def _written(value: float, unit: Unit, *, signed: bool = False) -> str:
    """A half is rounded up, as a browser and a spreadsheet do."""
    places = Decimal(1).scaleb(-unit.decimals)
    return unit.shown(float(Decimal(f"{value:.15g}").quantize(places, ROUND_HALF_UP)), signed=signed)


def _tile(view: dict[str, Any], figures: list[float | None], unit: Unit, words: dict[str, str]) -> str:
    now, before, *_ = *figures, None
    change = tone = ""
    if now is not None and before is not None:
        if unit.suffix == "%":
            change = _written(now - before, Unit(1, "", words["points"]), signed=True)
        elif before > 0:
            change = _written((now - before) / before * 100, Unit(1, "", "%"), signed=True)
        else:
            change = _written(now - before, unit, signed=True)
        tone = {"+": ("good", "bad"), "-": ("bad", "good")}.get(change[0], ("", ""))[view["down"]]
        change += f" {words['against']} {view['measures'][1]['name']}"
    return tile(view["title"], "\u2013" if now is None else _written(now, unit), change, tone)
