"""Markdown as models write it: with tables, footnotes and formulas. HTML in the text stays text."""

from __future__ import annotations

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode
from mdit_py_plugins.footnote import footnote_plugin

_FORMULA = re.compile(
    r"\$\$(.+?)\$\$|\\\((.+?)\\\)|(?<![A-Za-z0-9])\$(?!\s)([^$\n]+)(?<![\s\\])\$(?![0-9A-Z])"
)
_PRODUCT = re.compile(r"(?<=[^\W_]|[)%])\*(?=[^\W_]|[(¥$])|(?<=[0-9])\*\*(?=[0-9])")
_ENTRY = re.compile(r"^(?:[-*] )?\[(\d{1,3})\] +(?=.*https?://)", re.M)
_FENCED = re.compile(r"(^ *(?:```|~~~).*?^ *(?:```|~~~) *$)", re.M | re.S)
DISPLAYED = re.compile(r"^( *)(?:\$\$((?:(?!\$\$|\n\n).)+)\$\$|\\\[((?:(?!\n\n).)+?)\\\]) *$", re.M | re.S)


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(re.match(r"(?i)https?:|mailto:|[^:]*$", url.strip()))


def tree(text: str) -> SyntaxTreeNode:
    pieces = _FENCED.split(text.replace("\r\n", "\n"))
    numbers = set(_ENTRY.findall(text))
    pieces[::2] = (_with_footnotes(_regular(prose), numbers) for prose in pieces[::2])
    markdown = _Markdown("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
    markdown.use(footnote_plugin, inline=False)
    markdown.inline.ruler.before("escape", "formula", _formula)
    markdown.inline.ruler.before("emphasis", "product", _product)
    markdown.core.ruler.after("text_join", "leftovers", _leftovers)
    return SyntaxTreeNode(markdown.parse("".join(pieces)))


def _regular(prose: str) -> str:
    # Strict Markdown ends an address at its first space, but file names have spaces.
    prose = re.sub(r"(!\[[^\]\n]*\]\()([^()<>\"\n]* [^()<>\"\n]*\.\w{3,4})\)", r"\1<\2>)", prose)
    return DISPLAYED.sub(
        lambda m: "{0}```math\n{0}{1}\n{0}```".format(m[1], " ".join((m[2] or m[3]).split())), prose
    )


def _with_footnotes(prose: str, numbers: set[str]) -> str:
    """[1], with a list of numbered addresses at the end, is how many write a footnote."""

    def marks(found: re.Match[str]) -> str:
        cited = re.findall("[0-9]+", found[1])
        return "".join(f"[^{number}]" for number in cited) if numbers.issuperset(cited) else found[0]

    prose = _ENTRY.sub(r"\n[^\1]: ", prose)
    return (
        re.sub(
            r"(?<![\[\]\\])\[(\d+(?:, ?\d+)*)\](?![(:])", marks, re.sub(r"(?<=\d\])(?=\[\d+\])", " ", prose)
        )
        if numbers
        else prose
    )


def formula_at(text: str, start: int, end: int) -> re.Match[str] | None:
    """Its source is the last group."""
    if not (found := _FORMULA.match(text, start, end)):
        return None
    source = found[found.lastindex or 0]
    # Between two prices lies no formula.
    if found[3] and not re.search(r"[\\^_=]", source) and not re.fullmatch(r"[A-Za-z][!-~ ]{0,20}", source):
        return None
    return found


def _formula(state: StateInline, silent: bool) -> bool:
    if not (found := formula_at(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("math", "", 0).content = found[found.lastindex or 0]
    state.pos = found.end()
    return True


def _product(state: StateInline, silent: bool) -> bool:
    """The stars in 30*40*50 are no emphasis."""
    if not (found := _PRODUCT.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.pending += found[0]
    state.pos = found.end()
    return True


def _leftovers(state: StateCore) -> None:
    """CommonMark does not see the bold in **合计：**120, and a table cell can break a line only with <br>."""
    for block in state.tokens:
        if block.children:
            block.children = [new for token in block.children for new in _split(token)]


def _split(token: Token) -> Iterator[Token]:
    if token.type != "text":
        yield token
        return
    unseen = r"(<br ?/?>|(?<![0-9])\*\*(?=[^*]*(?:[^\x00-\x7f]|\*\*[^\x00-\x7f]))[^*\s][^*]*\*\*)"
    for at, part in enumerate(re.split(unseen, token.content)):
        if at % 2 == 0:
            yield Token("text", "", 0, content=part)
        elif part.startswith("<"):
            yield Token("hardbreak", "br", 0)
        else:
            yield Token("strong_open", "strong", 1)
            yield Token("text", "", 0, content=part[2:-2])
            yield Token("strong_close", "strong", -1)
