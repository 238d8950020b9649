"""What a report's Markdown has beyond the usual: charts, formulas and key figures, read as its writer reads them."""

from __future__ import annotations

import csv
import html
from collections.abc import Callable, Sequence
from contextlib import suppress
from xml.etree import ElementTree

from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from milepost.guest.answers import Refusal
from milepost.guest.report import chart_block, syntax, variances
from milepost.guest.report.content import plain
from milepost.reports.figure_marks import unmarked

Drawing = tuple[str, str]
"""`chart`, or a formula's `inline` or `block`, and its source."""
Draw = Callable[[tuple[Drawing, ...]], Sequence[str]]
_LONGEST_FORMULA = 1000
_MOST_CHARTS = 30
_LAYOUTS = "mrow msqrt mroot mstyle mpadded mphantom mtable mtr mtd msub msup msubsup munder mover munderover"
MATHML: dict[str, set[str]] = {
    **{tag: set() for tag in (*_LAYOUTS.split(), "mn", "ms", "mtext")},
    "math": {"display"},
    "mi": {"mathvariant"},
    "mo": {"stretchy", "fence", "accent"},
    "mfrac": {"linethickness"},
    "mspace": {"width"},
}
"""The elements that a formula may have, with their attributes."""


def formula(state: StateInline, silent: bool) -> bool:
    where = state.src, state.pos, min(state.posMax, state.pos + _LONGEST_FORMULA)
    if not (found := (displayed := syntax.DISPLAYED.match(*where)) or syntax.formula_at(*where)):
        return False
    if not silent:
        token = state.push("code_inline", "code", 0)
        token.content = found[0]
        token.meta["drawing"] = "block" if displayed else "inline", unmarked(found[found.lastindex or 0])
    state.pos = found.end()
    return True


def draw_in(tokens: list[Token], draw: Draw) -> None:
    """Each token that can be drawn becomes HTML, and any other stays code."""
    charts, formulas = (
        [],
        [each for token in tokens for each in token.children or () if "drawing" in each.meta],
    )
    for token in (token for token in tokens if token.type == "fence"):
        kind, _, rest = token.info.strip().partition(" ")
        if kind == "chart":
            token.meta["drawing"] = kind, unmarked(f"type: {rest.strip() or 'bar'}\n{token.content}")
            charts.append(token)
        elif kind == "math":
            token.meta["drawing"] = "block", unmarked(token.content)
            formulas.append(token)
        elif kind == "kpi":
            with suppress(Refusal, csv.Error):
                token.type, token.content = "html_block", _tiles(token.content)
    wanted = charts[:_MOST_CHARTS] + formulas
    drawings = draw(tuple(token.meta["drawing"] for token in wanted)) if wanted else ()
    for token, drawn in zip(wanted, drawings, strict=False):
        if drawn and token.meta["drawing"][0] == "chart":
            token.type, token.content = "html_block", _chart(drawn, token.content)
        elif drawn:
            with suppress(ElementTree.ParseError, RecursionError):
                token.type, token.content = "html_block", _inert(ElementTree.fromstring(drawn))


def _inert(node: ElementTree.Element) -> str:
    """Written anew, since a formula can give an element any attribute, and an export has no other filter."""
    tag = name if (name := node.tag.rpartition("}")[2]) in MATHML else "mrow"
    kept = "".join(f' {key}="{html.escape(node.attrib[key])}"' for key in node.attrib if key in MATHML[tag])
    return f"<{tag}{kept}>{html.escape(node.text or '')}{''.join(map(_inert, node))}</{tag}>"


def _chart(picture: str, source: str) -> str:
    """Its data stay, since the receipt's figures are marked there."""
    titles = (title for _, title in chart_block.split(unmarked(source), "title")[0])
    caption = "".join(f"<figcaption>{html.escape(title)}</figcaption>" for title in titles)
    image = f'<img alt="{html.escape(unmarked(source))}" src="data:image/png;base64,{html.escape(picture)}">'
    return f"<figure>{caption}{image}<pre>{html.escape(source)}</pre></figure>"


def _tiles(source: str) -> str:
    def row(tag: str, cells: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    names, *figures = ([plain(cell) for cell in cells] for cells in variances.tiles(source).rows)
    return f"<table>{row('th', names)}{''.join(row('td', cells) for cells in figures)}</table>"
