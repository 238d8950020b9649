"""HTML as text: what a browser shows, with headings, lists, tables and links as Markdown has them."""

from __future__ import annotations

import re
from html.parser import HTMLParser
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder

_UNSEEN = frozenset({"script", "style", "svg", "template", "title"})
_BLOCKS = frozenset(
    {"p", "div", "section", "article", "main", "header", "footer", "nav", "aside", "form", "blockquote"}
    | {"ul", "ol", "dl", "dt", "dd", "figure", "figcaption", "details", "summary", "table", "tr", "hr"}
    | {"caption", "center", "address", "fieldset", "legend", "option"}
)
_EMPTY = frozenset(
    {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "wbr"}
)
_ENDS = {"td": ("td", "th"), "th": ("td", "th"), "tr": ("tr",), "li": ("li",), "p": ("p",)}
"""The open elements that a tag ends, where their own end was left out."""
_DEEPEST = 200
_SPACE = re.compile(r"[ \t\r\n]+")


class Shown(NamedTuple):
    """A page that a run made. Each figure is in `text` once, and as it is written."""

    text: str
    drawn: bool
    """It has more to show than text."""
    scripted: bool
    """A script may show other figures than the markup holds."""

    @classmethod
    def of(cls, source: str) -> Shown:
        root = _Parser().tree(source)
        tags = {element.tag for element in root.iter()}
        handlers = (name.startswith("on") for element in root.iter() for name in element.attrib)
        scripted = bool(tags & {"script", "iframe"}) or any(handlers)
        drawn = bool(tags & {"img", "svg", "canvas", "script", "iframe", "input"})
        return cls(markdown(root, exact=True), drawn, scripted)


class _Parser(HTMLParser):
    """For the host, which has no lxml."""

    def tree(self, source: str) -> Element:
        self._builder, self._open = TreeBuilder(), list[str]()
        self._builder.start("div", {})
        self.feed(source.replace("\0", ""))
        self.close()
        self._end_from(0)
        return self._builder.end("div")

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        bounds = ("table",) if tag in ("td", "th", "tr") else ("table", "ul", "ol")
        for at in reversed(range(len(self._open) if tag in _ENDS else 0)):
            if self._open[at] in bounds:
                break
            if self._open[at] in _ENDS[tag]:
                self._end_from(at)
        self._end_from(_DEEPEST)
        self._builder.start(tag, {name: value or "" for name, value in attrs})
        self._open.append(tag)
        self._end_from(len(self._open) - (tag in _EMPTY))

    def handle_endtag(self, tag: str) -> None:
        if tag in self._open:
            self._end_from(len(self._open) - 1 - self._open[::-1].index(tag))

    def handle_data(self, data: str) -> None:
        self._builder.data(data)

    def _end_from(self, depth: int) -> None:
        while len(self._open) > depth:
            self._builder.end(self._open.pop())


def markdown(root: Any, exact: bool = False) -> str:
    """Of lxml's tree or ElementTree's. `exact` repeats no merged cell, and adds no picture's description."""
    lines = (
        line if line.startswith("\0") else _one_line(line) if exact else " ".join(line.split())
        for line in _written(root, exact).split("\n")
    )
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).replace("\0", "").strip()


def _written(element: Any, exact: bool, mark: str = "-") -> str:
    tag = str(element.tag)
    if tag in _UNSEEN or (exact and tag == "math"):
        return ""
    if tag == "pre":
        # Tidying would take the indentation, so a NUL, which no parsed page holds, guards each line.
        return "\n\n```\n\0" + "".join(element.itertext()).strip("\n").replace("\n", "\n\0") + "\n```\n\n"
    if tag == "table" and element.find(".//table") is None and (table := _table(element, exact)):
        return table
    pieces, count = [_SPACE.sub(" ", element.text or "")], 0
    for child in element:
        count += child.tag == "li"
        pieces += (
            _written(child, exact, f"{count}." if tag == "ol" else "-"),
            _SPACE.sub(" ", child.tail or ""),
        )
    inner, link = "".join(pieces), element.get("href") or ""
    if tag == "a" and link and inner.strip():
        # In brackets, a figure would pass for a footnote's mark.
        return inner + f" ({link})" * ("://" in link) if exact else f"[{_one_line(inner)}]({link})"
    if tag in ("h1", "h2", "h3", "h4", "h5", "h6"):
        return f"\n\n{'#' * int(tag[1])} {_one_line(inner)}\n\n"
    if tag == "sup" and (exact or inner.strip().isdigit()):
        return (
            f"[{inner}]" if exact else f"^{inner}"
        )  # Or a footnote's number would join the figure before it.
    if tag == "img":
        return " " if exact else f" {_one_line(element.get('alt') or '')} "
    if tag in ("del", "s", "strike", "li", "code") and inner.strip():
        return {"li": f"\n{mark} {{}}", "code": "`{}`"}.get(tag, "~~{}~~ ").format(inner.strip())
    if tag in ("td", "th", "button", "label", "output", "textarea"):
        return f" {inner} "
    return "\n" if tag == "br" else f"\n\n{inner}\n\n" if tag in _BLOCKS else inner


def _table(table: Any, exact: bool) -> str:
    """Nothing for one that only lays the page out, or has text outside its cells."""
    rows = list(filter(None, ([c for c in row if c.tag in ("td", "th")] for row in table.iter("tr"))))
    captions = table.findall("caption")
    if _letters([table]) != _letters([*captions, *(cell for row in rows for cell in row)]):
        return ""
    grid: dict[tuple[int, int], str] = {}
    for y, row in enumerate(rows):
        x = 0
        for cell in row:
            while (y, x) in grid:
                x += 1
            text = _one_line(_written(cell, exact)).replace("|", "\\|")
            if len(text) > 1000 and not exact:
                return ""
            for down in range(_span(cell, "rowspan")):
                grid.update({(y + down, x + n): "" if exact else text for n in range(_span(cell, "colspan"))})
            grid[y, x] = text
    width = max((x + 1 for _, x in grid), default=0)
    if not (0 if exact else 1) < width <= 200:
        return ""
    lines = [f"| {' | '.join(grid.get((y, x), '') for x in range(width))} |" for y in range(len(rows))]
    lines.insert(1, "|---" * width + "|")
    return "".join(_written(caption, exact) for caption in captions) + "\n\n" + "\n".join(lines) + "\n\n"


def _letters(elements: list[Any]) -> int:
    return sum(len(word) for element in elements for text in element.itertext() for word in text.split())


def _span(cell: Any, name: str) -> int:
    return min(int(found[0]), 50) if (found := re.match(r"[1-9][0-9]{0,3}", cell.get(name) or "")) else 1


def _one_line(text: str) -> str:
    return _SPACE.sub(" ", text).strip()
