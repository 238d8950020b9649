"""Turns untrusted Markdown and code into HTML that can only show text."""

from __future__ import annotations

import html
from functools import cache
from typing import Any

import nh3
import pygments
from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.footnote import footnote_plugin
from pygments.formatters import HtmlFormatter
from pygments.lexers import find_lexer_class_for_filename, get_lexer_by_name
from pygments.util import ClassNotFound

from milepost.reports import report_blocks
from milepost.reports.pictures import workspace_path

_MOST_HIGHLIGHTED = 60_000
_ATTRIBUTES = {
    "a": {"href", "title", "data-file", "id"},
    **{tag: {"id"} for tag in ("h1", "h2", "h3", "h4", "h5", "h6", "li")},
    "img": {"alt", "data-file", "src"},
    "span": {"class"},
    "ol": {"start"},
    **report_blocks.MATHML,
}
_TAGS = nh3.ALLOWED_TAGS | report_blocks.MATHML.keys()


def code(text: str, language: str = "") -> str:
    return f"<pre><code>{_highlighted(text, language)}</code></pre>"


def language_of(path: str) -> str:
    lexer: Any = find_lexer_class_for_filename(path)
    return lexer.aliases[0] if lexer and lexer.aliases else ""


def markdown(text: str, folder: str = "", draw: report_blocks.Draw | None = None) -> str:
    """Links and pictures in the workspace get `data-file`. A picture from elsewhere becomes a link."""
    parser = _parser(bool(draw))
    tokens = parser.parse(text, env := {"folder": folder})
    if draw:
        report_blocks.draw_in(tokens, draw)
    return nh3.clean(
        parser.renderer.render(tokens, parser.options, env),
        tags=_TAGS,
        attributes=_ATTRIBUTES,
        attribute_filter=_within_document,
        url_schemes={"http", "https", "mailto", "data"},
        set_tag_attribute_values={"a": {"target": "_blank"}},
    )


def cleaned(source: str) -> str:
    """Untrusted HTML as text and tables. Empty if it has no text, as when a script was to draw it all."""
    spans = {"colspan", "rowspan"}
    shown = nh3.clean(source, tags=nh3.ALLOWED_TAGS - {"img", "a"}, attributes={"td": spans, "th": spans})
    return shown if nh3.clean(shown, tags=set()).strip() else ""


def _within_document(_tag: str, attribute: str, value: str) -> str | None:
    """Headings and footnotes get a prefix, so that none can take the id of one of the page's own parts."""
    if attribute == "id":
        return f"doc-{value}"
    if attribute == "href" and value.lower().startswith("data:"):
        return None
    return f"#doc-{value[1:].lower()}" if attribute == "href" and value.startswith("#") else value


def _highlighted(text: str, language: str, _attributes: str = "") -> str:
    try:
        if len(text) <= _MOST_HIGHLIGHTED:
            lexer = get_lexer_by_name(language, stripnl=False)
            return str(pygments.highlight(text, lexer, HtmlFormatter(nowrap=True, classprefix="h-")))
    except ClassNotFound:
        pass
    return html.escape(text)


def _link(_renderer: object, tokens: list[Token], index: int, _options: object, env: Any) -> str:
    address = str(tokens[index].attrs["href"])
    if path := workspace_path(address, env["folder"]):
        return f'<a data-file="{html.escape(path)}">'
    return f'<a href="{html.escape(address)}">'


def _image(_renderer: object, tokens: list[Token], index: int, _options: object, env: Any) -> str:
    address, label = str(tokens[index].attrs["src"]), html.escape(tokens[index].content)
    if path := workspace_path(address, env["folder"]):
        return f'<img data-file="{html.escape(path)}" alt="{label}">'
    return f'<a href="{html.escape(address)}">{label or html.escape(address[:80])}</a>'


@cache
def _parser(with_formulas: bool) -> MarkdownIt:
    parser = MarkdownIt("js-default", {"html": False, "highlight": _highlighted})
    parser.use(footnote_plugin).use(anchors_plugin, max_level=6)
    parser.add_render_rule("link_open", _link)
    parser.add_render_rule("image", _image)
    if with_formulas:
        parser.inline.ruler.before("escape", "formula", report_blocks.formula)
    return parser
