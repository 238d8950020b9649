"""From a `dashboard` block to its specification, which is plain data."""

from __future__ import annotations

import csv
import re
from typing import Any

from ..answers import Refusal
from ..paths import existing
from ..text.encoding import detect_file
from . import chart_block
from .variances import DIRECTION

_CHARTS = ("bar", "barh", "stacked", "line", "pie", "combo", "waterfall", "variance")
_MOST_CELLS = 100_000
_HELP = """A dashboard block has lines like these, then a table of data (or `data: rows.csv`):
filter: Region, Product
kpi: Revenue = Sales vs Target
kpi: Unit cost [-] = Cost / Units
bar: Title = Sales, Target by Region
stacked: Title = Sales by Region, Product
combo: Title = Sales, Profit / Sales % as Margin by Month
waterfall: Title = Sales vs Target by Region
Also barh, line, pie and variance. A column is summed; mean(Column) and count() work too. [-]: lower is better."""


def specification(source: str, *, chinese: bool) -> dict[str, Any]:
    settings, rows = chart_block.split(source, "|".join(("filter", "kpi", "data", *_CHARTS)))
    if file := dict(settings).get("data"):
        if rows or not (encoding := (path := existing(file)).is_file() and detect_file(path)):
            raise Refusal(f"`data:` names a CSV file, in place of the table. {_HELP}")
        with encoding.open(path) as stream:
            rows = [[" ".join(cell.split()) for cell in row] for row in csv.reader(stream) if row]
    if len(rows) < 2 or any(len(row) != len(rows[0]) for row in rows) or len(set(rows[0])) < len(rows[0]):
        raise Refusal(f"The table needs equally long rows, under headings that differ. {_HELP}")
    if len(rows) * len(rows[0]) > _MOST_CELLS:
        raise Refusal(
            f"A dashboard holds {_MOST_CELLS:,} cells. Sum the rows by what it filters and groups by."
        )
    reader = _Reader(rows[0])
    views = [reader.view(kind, text) for kind, text in settings if kind not in ("filter", "data")]
    if not views:
        raise Refusal(_HELP)
    filters = [at for kind, text in settings if kind == "filter" for at in reader.columns(text)]
    return {"chinese": chinese, "columns": rows[0], "rows": rows[1:], "filters": filters, "views": views}


class _Reader:
    """Columns are found by their own names, so a name may hold any word or sign."""

    def __init__(self, names: list[str]) -> None:
        self.names = names
        self.name = "|".join(re.escape(name) for name in sorted(filter(None, names), key=len, reverse=True))

    def refusal(self, text: str) -> Refusal:
        return Refusal(f"Cannot read {text!r}. The columns are: {', '.join(self.names)}. {_HELP}")

    def columns(self, text: str) -> list[int]:
        if not re.fullmatch(rf"(?:(?:{self.name})\s*(?:[,，、]\s*|$))+", text):
            raise self.refusal(text)
        return [self.names.index(name) for name in re.findall(rf"({self.name})\s*(?:[,，、]|$)", text)]

    def term(self, text: str) -> dict[str, Any]:
        if text in self.names:
            return {"how": "sum", "column": self.names.index(text)}
        how, _, name = text[:-1].partition("(")
        return {"how": how, "column": None if how == "count" else self.names.index(name)}

    def view(self, kind: str, text: str) -> dict[str, Any]:
        title, _, rest = (part.strip() for part in text.partition("="))
        term = rf"(?:sum|mean)\((?:{self.name})\)|count\(\)|{self.name}"
        measure = re.compile(rf"({term})(?:\s*/\s*({term}))?(\s*%)?(?: as (.+?))?(\s*[,，]\s*| vs | by |$)")
        measures, links = list[dict[str, Any]](), list[str]()
        while not links or links[-1] not in ("by", ""):
            if not (found := measure.match(rest)):
                raise self.refusal(text)
            terms = [self.term(each) for each in found.group(1, 2) if each]
            name = found[4] or " / ".join(filter(None, found.group(1, 2)))
            measures.append({"name": name, "terms": terms, "percent": bool(found[3])})
            links.append(found[5].strip())
            rest = rest[found.end() :]
        by = self.columns(rest) if links[-1] else []
        compares, alone = links[:-1] == ["vs"], len(measures) == 1
        adds_up = all(len(m["terms"]) == 1 and m["terms"][0]["how"] != "mean" for m in measures)
        if kind in ("waterfall", "stacked", "pie") and not adds_up:
            raise Refusal(
                f"Ratios and means do not add up, so {title!r} cannot be a {kind}. Use bar or line."
            )
        suits = {
            "kpi": not by and (alone or compares),
            "waterfall": len(by) == 1 and compares,
            "variance": len(by) == 1 and (alone or compares),
            "pie": len(by) == 1 and alone,
            "combo": len(by) == 1 and not alone and "vs" not in links,
        }
        if not suits.get(kind, "vs" not in links and (len(by) == 1 or (len(by) == 2 and alone))):
            raise self.refusal(text)
        way = DIRECTION.search(title)
        down = bool(way and way[1] == "-")
        return {"kind": kind, "title": DIRECTION.sub("", title), "measures": measures, "by": by, "down": down}
