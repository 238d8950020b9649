"""Replacing text in a docx or pptx. The new text takes the look of the first character that it replaces."""

from __future__ import annotations

import copy
import re
from os.path import commonprefix
from typing import Any

from ..answers import Refusal
from ..ooxml import Package
from . import word_edits

SUFFIXES = (".docx", ".docm", ".pptx", ".pptm")
_PARTS = re.compile(r"ppt/(?:slides|notesSlides)/\w+\.xml")


def replaced(data: bytes, old: str, new: str) -> bytes:
    if re.search("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]", new):
        raise Refusal("`new` has a control character, which the format cannot hold")
    package = Package(data)
    if package.xml(package.main).tag.endswith("}document"):
        return word_edits.replaced(package, old, new)
    hits = []
    for name in filter(_PARTS.fullmatch, package.parts):
        for paragraph in package.xml(name).iter("{*}p"):
            own = [text for text in paragraph.iter("{*}t") if next(text.iterancestors("{*}p")) is paragraph]
            whole = "".join(text.text or "" for text in own)
            hits += [(own, found.start()) for found in re.finditer(f"(?={re.escape(old)})", whole)]
    # A shape may be stored twice, the second time for older programs.
    count = sum(next(texts[0].iterancestors("{*}Fallback"), None) is None for texts, _ in hits)
    if count != 1:
        fix = (
            "Add surrounding text"
            if count
            else "Copy it from one paragraph or cell, without the # - | of read_file"
        )
        raise Refusal(f"`old` is there {count} times. {fix}")
    # What stays the same keeps its own look.
    head = min(len(commonprefix([old, new])), len(old) - 1)  # noqa: RUF071
    tail = len(commonprefix([old[head + 1 :][::-1], new[head:][::-1]]))  # noqa: RUF071
    for texts, start in hits:
        _splice(texts, start + head, start + len(old) - tail, new[head : len(new) - tail])
    return package.saved()


def _splice(texts: list[Any], start: int, end: int, new: str) -> None:
    for text in texts:
        value = text.text or ""
        if start < len(value) and end > 0:
            _write(text, value[: max(start, 0)] + new + value[end:])
            new = ""
        start, end = start - len(value), end - len(value)


def _write(text: Any, value: str) -> None:
    # PowerPoint breaks a line between two runs.
    last = text.getparent()
    text.text, *lines = value.split("\n")
    for line in lines:
        following = copy.deepcopy(last)
        following.find("{*}t").text = line
        last.addnext(following)
        last.addnext(text.makeelement(text.tag.removesuffix("t") + "br"))
        last = following
