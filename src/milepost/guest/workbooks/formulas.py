"""A formula's syntax: reading it, refusing what Excel would, and spelling it as a file does."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from ..answers import Refusal
from . import functions
from .references import AREA, BRACKETS, SHEET, bounds

_TOKEN = re.compile(
    r'(?P<space>\s+)|(?P<text>"(?:[^"]|"")*")'
    rf"|(?P<error>(?:{SHEET})?#(?:REF!|DIV/0!|N/A|NAME\?|NULL!|NUM!|VALUE!|SPILL!|CALC!))"
    rf"|(?P<range>(?:{SHEET})?(?:{AREA})(?![\w.(\[!]))"
    r"|(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:E[-+]?[0-9]+)?(?![\w.]))"
    r"|(?P<call>[^\W\d][\w.]*)\("
    rf"|(?P<table>(?:{SHEET})?[\w.]*{BRACKETS}(?![\w.]*!))"
    rf"|(?P<name>(?:{SHEET})?(?:[^\W\d]|\\)[\w.\\?]*)"
    r"|(?P<mark><>|<=|>=|[-+*/^&=<>%@#:,;(){}])",
    re.I,
)
_BINDING = {":": 8, " ": 7, "^": 5, "*": 4, "/": 4, "+": 3, "-": 3, "&": 2}
_BINDING |= dict.fromkeys(("=", "<>", "<", ">", "<=", ">="), 1)
_OPERANDS = ("range", "table", "name", "call")
_PREFIX = re.compile(r"^(?:_xl(?:fn|ws|pm|udf)\.)+", re.I)
_LONGEST_TEXT, _DEEPEST = 255, 64


@dataclass(frozen=True)
class Node:
    kind: str
    """A token's kind, or operator, sign, percent, group, array or missing."""
    text: str = ""
    parts: tuple[Node, ...] = ()

    def __str__(self) -> str:
        parts = list(map(str, self.parts))
        if self.kind in ("call", "group"):
            return f"{self.text}({','.join(parts)})"
        if self.kind == "operator":
            return self.text.join(parts)
        return f"{parts[0]}%" if self.kind == "percent" else self.text + "".join(parts)

    @property
    def function(self) -> str:
        return _PREFIX.sub("", self.text).upper() if self.kind == "call" else ""

    def walk(self) -> Iterator[Node]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def rewritten(self, change: Callable[[Node], Node]) -> Node:
        """From the leaves up."""
        return change(replace(self, parts=tuple(part.rewritten(change) for part in self.parts)))


class _Parser:
    def __init__(self, text: str) -> None:
        self.tokens: list[tuple[str, str]] = []
        at, spaced = 0, False
        while at < len(text):
            if not (token := _TOKEN.match(text, at)):
                if text.startswith("!=", at):
                    raise Refusal("Excel writes <> for !=")
                raise Refusal(f"it has {text[at]!r} where it needs plain punctuation")
            kind, at = str(token.lastgroup), token.end()
            if spaced and kind in _OPERANDS and self.tokens and self.tokens[-1][0] in _OPERANDS[:3]:
                self.tokens.append(("mark", " "))
            if not (spaced := kind == "space"):
                self.tokens.append((kind, token[kind]))
        self.tokens = [("end", ""), *reversed(self.tokens)]

    def skip(self, mark: str) -> bool:
        return self.tokens[-1] == ("mark", mark) and bool(self.tokens.pop())

    def unexpected(self) -> Refusal:
        kind, text = self.tokens[-1]
        return Refusal("it ends too soon" if kind == "end" else f"{text[:30]!r} is out of place")

    def expression(self, depth: int, least: int = 0) -> Node:
        node = self.operand(depth)
        while self.tokens[-1][0] == "mark":
            mark = self.tokens[-1][1]
            if least < 7 and self.skip("%"):
                node = Node("percent", "", (node,))
            elif _BINDING.get(mark, 0) > least:
                self.tokens.pop()
                # A long sum stays flat, so that its length is no depth.
                left = node.parts if (node.kind, node.text) == ("operator", mark) else (node,)
                node = Node("operator", mark, (*left, self.expression(depth, _BINDING[mark])))
            else:
                break
        return node

    def operand(self, depth: int) -> Node:
        if depth > _DEEPEST:
            raise Refusal(f"it is nested more than {_DEEPEST} deep")
        kind, text = self.tokens[-1]
        if kind == "end" or (kind == "mark" and text not in ("(", "{", "-", "+", "@")):
            raise self.unexpected()
        self.tokens.pop()
        if kind == "call":
            return Node(kind, text, self.arguments(depth))
        if kind != "mark":
            spilt = kind == "range" and self.skip("#")
            return Node("call", "ANCHORARRAY", (Node(kind, text),)) if spilt else Node(kind, text)
        if text == "(":
            parts = self.arguments(depth)
            if not parts or (len(parts) > 1 and not all(map(_may_be_a_range, parts))):
                raise Refusal("brackets hold one value, or several ranges")
            return Node("group", "", parts)
        if text == "{":
            return self.array()
        inner = (self.expression(depth + 1, 6),)
        return Node("call", "SINGLE", inner) if text == "@" else Node("sign", text, inner)

    def arguments(self, depth: int) -> tuple[Node, ...]:
        if self.skip(")"):
            return ()
        parts = []
        while True:
            missing = self.tokens[-1] in (("mark", ","), ("mark", ")"))
            parts.append(Node("missing") if missing else self.expression(depth + 1))
            if self.skip(")"):
                return tuple(parts)
            if not self.skip(","):
                raise self.unexpected()

    def array(self) -> Node:
        rows: list[list[str]] = [[]]
        while True:
            minus = self.skip("-")
            kind, text = self.tokens[-1]
            if kind != "number" and (minus or (kind not in ("text", "error") and not _is_logical(text))):
                raise Refusal("braces hold only numbers and texts, as in {1,2;3,4}")
            rows[-1].append("-" * minus + self.tokens.pop()[1])
            if self.skip("}"):
                break
            if self.skip(";"):
                rows.append([])
            elif not self.skip(","):
                raise self.unexpected()
        if len(set(map(len, rows))) > 1:
            raise Refusal("the rows in braces differ in length")
        return Node("array", "{" + ";".join(map(",".join, rows)) + "}")


def parse(text: str) -> Node:
    """`text` is without its equals sign."""
    parser = _Parser(text)
    node = parser.expression(0)
    if len(parser.tokens) > 1:
        raise parser.unexpected()
    return node


def _is_logical(text: str) -> bool:
    return text.upper() in ("TRUE", "FALSE")


def _may_be_a_range(node: Node) -> bool:
    if node.kind == "call":
        return node.function in functions.GIVING_RANGES
    if node.kind in ("operator", "group"):
        return node.text in ("", ":", " ") and all(map(_may_be_a_range, node.parts))
    return node.kind in ("range", "table", "name", "error", "missing")


def as_saved(node: Node, own_functions: Callable[[str], bool], bound: frozenset[str] = frozenset()) -> Node:
    """With the prefixes that a file needs. `bound` are the names that LET and LAMBDA have given."""
    plain, name = _PREFIX.sub("", node.text), node.function
    if node.kind == "text" and len(node.text[1:-1].replace('""', '"')) > _LONGEST_TEXT:
        raise Refusal(f"a text in a formula has at most {_LONGEST_TEXT} characters. Join shorter ones with &")
    if name in ("LET", "LAMBDA"):
        given = node.parts[: -1 : 2 if name == "LET" else 1]
        if odd := next((each for each in given if each.kind != "name"), None):
            raise Refusal(f"{name} cannot use {str(odd)[:30]} as a name")
        bound |= {_PREFIX.sub("", each.text).casefold() for each in given}
    text = node.text
    is_known = name in functions.OLD or name in functions.NEW
    if node.kind in ("name", "call") and plain.casefold() in bound and not is_known:
        text = f"_xlpm.{plain}"
    elif is_known:
        _check_arguments(node)
        text = functions.as_saved(name)
    elif name and plain == text and not own_functions(text):
        raise Refusal(f"Excel has no function {name}")
    elif node.kind == "range":
        sheet, mark, area = text.rpartition("!")
        text = sheet + mark + area.upper()
    return Node(node.kind, text, tuple(as_saved(part, own_functions, bound) for part in node.parts))


def _check_arguments(node: Node) -> None:
    name, count = node.function, len(node.parts)
    least, most, step = functions.counts(name)
    if not least <= count <= most or (count - least) % step:
        wanted = f"{least} to {most}" if step == 1 else f"{least}, {least + step}, {least + 2 * step}..."
        raise Refusal(f"{name} takes {least if least == most else wanted} arguments, and has {count}")
    for position, part in enumerate(node.parts):
        if functions.takes(name, position) == "F" and not _may_be_a_range(part):
            raise Refusal(f"argument {position + 1} of {name} must be a range of cells. Use SUMPRODUCT")


@dataclass(frozen=True)
class Shapes:
    """Which parts of a formula may stand for several values, as Excel decides when one is typed."""

    name_is_many: Callable[[str], bool]

    def many(self, node: Node, bound: dict[str, bool] | None = None) -> bool:
        bound, name, parts = bound or {}, node.function, node.parts
        if node.kind == "range":
            top, left, bottom, right = bounds(node.text.rpartition("!")[2])
            return (top, left) != (bottom, right)
        if node.kind == "table":
            return not re.search(r"\[\[#This Row\], ?\[[^\]]*\]\]$|\[@(?!\]|.*\]:\[)", node.text, re.I)
        if node.kind == "name":
            key = node.text.casefold()
            return bound[key] if key in bound else not _is_logical(key) and self.name_is_many(node.text)
        if name == "LET" and parts:
            for given, value in zip(parts[::2], parts[1::2], strict=False):
                bound = bound | {given.text.casefold(): self.many(value, bound)}
            return self.many(parts[-1], bound)
        if node.kind == "array" or node.text == ":" or name in functions.GIVING_ARRAYS or name == "INDIRECT":
            return True
        if name == "OFFSET" and (len(parts) > 3 or any(self.many(part, bound) for part in parts[:1])):
            return True
        if name in ("INDEX", "XLOOKUP") and len(parts) > 1 and _picks_a_line(node):
            return True
        if name == "AGGREGATE" and len(parts) == 4 and parts[0].text not in map(str, range(1, 14)):
            return self.many(parts[3], bound)
        return any(self.many(part, bound) for part in _single(node))

    def needs_a_flag(self, node: Node, *, in_array: bool = False) -> bool:
        """Without the flag, Excel would take one cell of each range that stands where one value is expected."""
        if node.function in functions.GIVING_ARRAYS or node.function in ("LET", "LAMBDA"):
            return True
        is_arithmetic = node.kind != "call"
        passes_it_on = node.kind == "group" or node.text in (":", " ") or (is_arithmetic and in_array)
        if not passes_it_on and any(map(self._is_surely_many, _single(node))):
            return True
        in_array = node.function in ("SUMPRODUCT", "LOOKUP") or (is_arithmetic and in_array)
        return any(self.needs_a_flag(part, in_array=in_array) for part in node.parts)

    def _is_surely_many(self, node: Node) -> bool:
        return node.function != "INDIRECT" and self.many(node)


def _single(node: Node) -> list[Node]:
    """The parts where one value is expected."""
    name = node.function
    return [part for at, part in enumerate(node.parts) if not name or functions.takes(name, at) == "V"]


def _picks_a_line(node: Node) -> bool:
    """It gives a whole row or column."""
    source = node.parts[0 if node.function == "INDEX" else min(2, len(node.parts) - 1)]
    is_wide = source.kind != "table" or not re.fullmatch(r"[^\[]*\[[^\[\]#]+\]", source.text)
    if source.kind == "range":
        top, left, bottom, right = bounds(source.text.rpartition("!")[2])
        is_wide = top != bottom and left != right
    places = node.parts[1:3]
    if node.function == "XLOOKUP" or any(each.kind == "missing" or each.text == "0" for each in places):
        return is_wide or (node.function == "INDEX" and places[0].text in ("", "0") and len(places) == 1)
    return is_wide and len(places) == 1 and source.kind == "range"
