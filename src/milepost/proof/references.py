"""Finding the references in a text."""

from __future__ import annotations

import re

MARK = "{{="
_REFERENCE_OR_CODE = re.compile(r"`[^`]+`|\{\{=(?P<expression>.+?)\}\}(?!\})")
_FENCE = re.compile(r"\s*(?:```|~~~)[`~]*\s*(\w*)")
_BLOCKS_FOR_READERS = ("chart", "kpi", "dashboard", "notes")


def references_in(text: str) -> list[re.Match[str]]:
    """Not those in code, where the same marks are text."""
    found, block = [], None
    for line in re.finditer(".+", text) if MARK in text else ():
        if fence := _FENCE.match(line[0]):
            block = fence[1] if block is None else None
        elif block in (None, *_BLOCKS_FOR_READERS):
            found += [
                match for match in _REFERENCE_OR_CODE.finditer(text, *line.span()) if match["expression"]
            ]
    return found
