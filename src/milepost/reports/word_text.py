"""A Word file in the form of a page's text, with its pictures and charts. The full reader is for the sandbox."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from milepost.guest.documents import inventory
from milepost.guest.ooxml import RELATIONS, Package, local
from milepost.reports import word_charts

_BODY = "word/document.xml"


def lines(package: Package, address: Callable[[str, bytes], str]) -> Iterator[str]:
    """`address` is given a picture's name and content, and says how Markdown can point to it."""
    parts = package.related(_BODY)

    def drawings(block: Any) -> Iterator[str]:
        for each in block.iter():
            key = {"blip": "embed", "chart": "id"}.get(local(each))
            if key and (part := parts.get(each.get(f"{{{RELATIONS}}}{key}"))) in package.parts:
                # One that cannot be read must not take the document's text with it.
                with suppress(ArithmeticError, *inventory.UNREADABLE):
                    if key == "embed":
                        yield f"![]({address(part, package.read(part))})"
                    else:
                        yield from map(word_charts.block, package.each(part, "chart"))

    for body in package.each(_BODY, "body"):
        for block in body:
            if local(block) == "tbl":
                for row in block.iterfind("{*}tr"):
                    yield f"| {' | '.join(map(_text, row.iterfind('{*}tc')))} |"
                yield ""
            else:
                yield _text(block)
            yield from drawings(block)


def _text(element: Any) -> str:
    pieces = (
        each.text or "" if local(each) == "t" else " " * (local(each) == "p") for each in element.iter()
    )
    return " ".join("".join(pieces).split()).replace("|", "\\|")
