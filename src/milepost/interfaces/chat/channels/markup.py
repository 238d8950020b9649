"""Markdown in each platform's own form.

Only emphasis, code, lists, quotes and tables come through. A link shows its address, a picture is never fetched,
and all other markup is text, so a model can neither mention anyone nor draw a button.
"""

from __future__ import annotations

import html
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node
from rich.cells import cell_len

_EVERYONE = re.compile(r"@(?=(?:everyone|here|channel|room|all)\b|所有人)", re.I)
_ADDRESS = re.compile(r"(https?://[\w./%?=&#:+~-]+)", re.A)
_SAFE_LINK = re.compile(r"https?://|mailto:", re.I)


def _unfenced(code: str) -> str:
    return re.sub(r"`(?=`)", "`\u200b", code)


@dataclass(frozen=True)
class Dialect:
    escape: Callable[[str], str]
    escape_code: Callable[[str], str] = _unfenced
    strong: str = "**{}**"
    em: str = "*{}*"
    s: str = "~~{}~~"
    code: str = "`{}`"
    block: str = "```\n{}\n```"
    newline: str = "\n"
    table: str = ""
    """The opening of an HTML table. Without one, a table is aligned in a block of code."""

    def render(self, text: str, markdown: tuple[int, int] = (0, 0)) -> str:
        """Only the range `markdown` is read as Markdown."""
        start, end = markdown
        body = self._blocks(Node(_parser().parse(text[start:end])))
        return _EVERYONE.sub("@\u200b", self._literal(text[:start]) + body + self._literal(text[end:]))

    def _literal(self, text: str) -> str:
        return self.escape(text).replace("\n", self.newline)

    def _blocks(self, parent: Node, gap: int = 2) -> str:
        return (self.newline * gap).join(map(self._block, parent.children))

    def _block(self, node: Node) -> str:
        match node.type:
            case "fence" | "code_block":
                return self.block.format(self.escape_code(node.content.rstrip("\n")))
            case "heading":
                return self.strong.format(self._literal(_text_of(node)))
            case "bullet_list" | "ordered_list":
                indent, first = "\u2003" * (node.level // 2), int(node.attrs.get("start", 1))
                return self.newline.join(
                    self._literal(f"{indent}{f'{n}.' if node.type == 'ordered_list' else '•'} ")
                    + self._blocks(item, gap=1)
                    for n, item in enumerate(node.children, first)
                )
            case "blockquote":
                return "▏" + self._blocks(node)
            case "table":
                return self._table([row.children for part in node.children for row in part.children])
            case "hr":
                return "―――"
        return self._inline(node)

    def _inline(self, node: Node) -> str:
        inner = "".join(map(self._inline, node.children))
        match node.type:
            case "text":
                return self._literal(node.content)
            case "softbreak" | "hardbreak":
                return self.newline
            case "code_inline" if "`" not in node.content:
                return self.code.format(self.escape_code(node.content))
            case "code_inline":
                return self._literal(node.content)
            case "strong" | "em" | "s" if _inside_a_word(node):
                return self._literal(node.markup) + inner + self._literal(node.markup)
            case "strong" | "em" | "s":
                return str(getattr(self, node.type)).format(inner)
            case "link" | "image":
                address = str(node.attrs.get("href") or node.attrs.get("src") or "")
                if _SAFE_LINK.match(address) and node.markup != "autolink":
                    return inner + self._literal(f" ( {address} )")
        return inner

    def _table(self, rows: list[list[Node]]) -> str:
        if self.table:
            lines = ("".join(f"<{c.tag}>{self._inline(c)}</{c.tag}>" for c in row) for row in rows)
            return self.table + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"
        cells = [[_text_of(cell) for cell in row] for row in rows]
        columns = [_aligned(column) for column in zip(*cells, strict=True)]
        text = "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))
        return self.block.format(self.escape_code(text))


def _aligned(column: tuple[str, ...]) -> list[str]:
    width = max(map(cell_len, column))
    numeric = all(re.fullmatch(r"\W*[\d.,]*\W*", cell) for cell in column[1:])
    gaps = [" " * (width - cell_len(cell)) for cell in column]
    return [gap + cell if numeric else cell + gap for cell, gap in zip(column, gaps, strict=True)]


def _text_of(node: Node) -> str:
    return "".join(map(PLAIN._inline, node.children))


def _inside_a_word(node: Node) -> bool:
    """As in 30*40*50."""
    before = node.previous_sibling
    return bool(before and before.type == "text" and re.search(r"[A-Za-z0-9]\Z", before.content))


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("js-default", {"html": False, "maxNesting": 20})


def outside_addresses(escape: Callable[[str], str]) -> Callable[[str], str]:
    """An escape inside a web address would break it."""
    return lambda text: "".join(
        part if n % 2 else escape(part) for n, part in enumerate(_ADDRESS.split(text))
    )


def backslashed(text: str) -> str:
    return re.sub(r"[\\*_~`|\[\]<>]|^[#-]", r"\\\g<0>", text, flags=re.M)


def as_entities(text: str) -> str:
    return re.sub(r"[\\*_~`|\[\]<>&]|^[#-]", lambda found: f"&#{ord(found[0])};", text, flags=re.M)


def as_html(text: str) -> str:
    return html.escape(text, quote=False)


PLAIN = Dialect(str, str, "{}", "{}", "{}", "{}", "{}")
HTML = Dialect(
    as_html,
    as_html,
    "<b>{}</b>",
    "<i>{}</i>",
    "<s>{}</s>",
    "<code>{}</code>",
    "<pre>{}</pre>",
    "<br>",
    "<table>",
)
