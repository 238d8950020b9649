"""LaTeX, by way of MathML, as a browser, Word and a line of plain text each need it."""

from __future__ import annotations

import html
from collections.abc import Iterator
from xml.etree.ElementTree import Element, tostring

from ..answers import Refusal

_SIGNS = "∑∏∫∬∮⋃⋂"
_SCRIPTS = {"msub": ("sub",), "msup": ("sup",), "msubsup": ("sub", "sup")}
_LIMITS = {"munder": ("sub",), "mover": ("sup",), "munderover": ("sub", "sup")}


def _tree(latex: str, display: str = "inline") -> Element:
    from latex2mathml.converter import convert_to_element

    try:
        root: Element = convert_to_element(latex, display=display)
    except Exception as error:  # It has a class for each mistake.
        raise Refusal(f"The formula {latex[:200]} is not valid LaTeX ({type(error).__name__}).") from None
    for node in root.iter():
        node.text = node.text and html.unescape(node.text)
        for name in {"href", "style", "class"} & node.attrib.keys():
            del node.attrib[name]
        if node.tag == "mi" and node.text and node.text[1:] and node.text.startswith("\\"):
            raise Refusal(f"The formula {latex[:200]} has the unknown command {node.text}.")
    return root


def mathml(latex: str, display: str = "inline") -> str:
    return tostring(_tree(latex, display), encoding="unicode")


def office(latex: str) -> str:
    return f"<m:oMath>{_office(_tree(latex))}</m:oMath>"


def _office(node: Element) -> str:
    def wrap(tag: str, names: tuple[str, ...], nodes: list[Element], settings: str = "") -> str:
        parts = "".join(f"<m:{n}>{_office(each)}</m:{n}>" for n, each in zip(names, nodes, strict=False))
        return f"<m:{tag}>{settings}{parts}</m:{tag}>"

    tag, inner = node.tag, list(node)
    if node.text and not inner:
        upright = tag != "mi" or len(node.text) > 1 or node.text > "\u2e80"
        look = "<m:rPr><m:nor/></m:rPr>" if tag == "mtext" else '<m:rPr><m:sty m:val="p"/></m:rPr>' * upright
        return f'<m:r>{look}<m:t xml:space="preserve">{html.escape(node.text)}</m:t></m:r>'
    if tag == "mfrac":
        bar = '<m:fPr><m:type m:val="noBar"/></m:fPr>' * (node.get("linethickness") == "0")
        return wrap("f", ("num", "den"), inner, bar)
    if tag == "msqrt":
        return f'<m:rad><m:radPr><m:degHide m:val="1"/></m:radPr><m:deg/><m:e>{_row(inner)}</m:e></m:rad>'
    if tag == "mroot":
        return wrap("rad", ("deg", "e"), inner[::-1])
    if tag == "mover" and len(mark := inner[1].text or "") == 1 and inner[1].tag == "mo":
        if mark in "¯―‾":
            return wrap("bar", ("e",), inner, '<m:barPr><m:pos m:val="top"/></m:barPr>')
        accent = html.escape({"^": "\u0302", "~": "\u0303", "→": "\u20d7", "˙": "\u0307"}.get(mark, mark))
        return wrap("acc", ("e",), inner, f'<m:accPr><m:chr m:val="{accent}"/></m:accPr>')
    if tag in ("munder", "mover"):
        return wrap("limLow" if tag == "munder" else "limUpp", ("e", "lim"), inner)
    if names := (_SCRIPTS | _LIMITS).get(tag):
        return wrap("s" + "".join(map(str.capitalize, names)), ("e", *names), inner)
    if tag == "mtable":
        return f"<m:m>{''.join(wrap('mr', ('e',) * len(row), list(row)) for row in inner)}</m:m>"
    return _row(inner)


def _row(nodes: list[Element]) -> str:
    """Word wants a sum's terms inside the sum, and what brackets enclose inside the brackets."""
    pieces: list[str] = []
    for at, node in enumerate(nodes):
        names, rest = (_SCRIPTS | _LIMITS).get(node.tag, ()), nodes[at + 1 :]
        if names and (node[0].text or " ") in _SIGNS and rest:
            limits = {name: _office(limit) for name, limit in zip(names, node[1:], strict=False)}
            hidden = "".join(f'<m:{name}Hide m:val="1"/>' for name in ("sub", "sup") if name not in limits)
            parts = "".join(f"<m:{name}>{limits.get(name, '')}</m:{name}>" for name in ("sub", "sup"))
            settings = f'<m:naryPr><m:chr m:val="{node[0].text}"/>{hidden}</m:naryPr>'
            return "".join([*pieces, f"<m:nary>{settings}{parts}<m:e>{_row(rest)}</m:e></m:nary>"])
        if node.tag == "mo" and (closing := {"(": ")", "[": "]", "{": "}"}.get(node.text or "")):
            depth = 1
            for end, other in enumerate(rest):
                depth += (other.text == node.text) - (other.text == closing)
                if not depth:
                    ends = f'<m:dPr><m:begChr m:val="{node.text}"/><m:endChr m:val="{closing}"/></m:dPr>'
                    return "".join(
                        [*pieces, f"<m:d>{ends}<m:e>{_row(rest[:end])}</m:e></m:d>", _row(rest[end + 1 :])]
                    )
        pieces.append(_office(node))
    return "".join(pieces)


def linear(latex: str) -> list[tuple[str, int]]:
    """On one line. Each piece is raised (1), lowered (-1) or neither."""
    return list(_linear(_tree(latex), 0))


def _linear(node: Element, level: int) -> Iterator[tuple[str, int]]:
    def grouped(part: Element) -> list[tuple[str, int]]:
        pieces = list(_linear(part, level))
        return [("(", level), *pieces, (")", level)] if sum(at == level for _, at in pieces) > 1 else pieces

    if node.text and not len(node):
        yield f" {node.text} " if node.text in "=+≈≤≥<>×±" and not level else node.text, level
    elif node.tag == "mfrac":
        yield from (*grouped(node[0]), ("/", level), *grouped(node[1]))
    elif node.tag == "msqrt":
        yield from (("√", level), *grouped(node[0]))
    elif node.tag == "mover" and (
        accent := {"¯": "\u0304", "―": "\u0304", "^": "\u0302"}.get(node[1].text or "")
    ):
        yield "".join(text for text, _ in _linear(node[0], level)) + accent, level
    elif names := (_SCRIPTS | _LIMITS).get(node.tag):
        yield from _linear(node[0], level)
        for name, script in zip(names, node[1:], strict=False):
            yield from _linear(script, 1 if name == "sup" else -1)
    else:
        yield from (piece for child in node for piece in _linear(child, level))


def outline(latex: str, display: str = "inline") -> list[object]:
    """Each element as its tag, its text and its children, for the PDF's template to set."""

    def listed(node: Element) -> list[object]:
        tag = "mstack" if node.tag == "mfrac" and node.get("linethickness") == "0" else node.tag
        return [tag, node.text or "", [listed(child) for child in node]]

    return listed(_tree(latex, display))
