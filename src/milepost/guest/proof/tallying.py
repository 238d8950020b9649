"""A saved file in brief, so that two attempts at it can be compared however long it is."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..encoding import detect_file
from ..tables.delimited import rows_of
from .reading import read

_NUMBER = re.compile(r"\d{1,30}(?:\.\d+)?")


def outline(names: list[str], room: int) -> dict[str, dict[str, Any] | None]:
    """For each, the start of its `text` and a `tally` of the whole; or None if it is missing or unusable."""
    return {
        name: None if "error" in found or found.get("empty") else _outline(Path(name), found["text"], room)
        for name, found in read(".", names).items()
    }


def _outline(path: Path, text: str, room: int) -> dict[str, Any]:
    rows, total = None, 0.0
    text = text or path.read_text(errors="replace")[: room + 1] * (
        path.suffix.lower() in (".csv", ".tsv", ".json")
    )
    if path.suffix.lower() in (".csv", ".tsv") and (encoding := detect_file(path)):
        rows = -1
        for row in filter(any, rows_of(path, encoding)[1]):
            rows, total = rows + 1, total + _sum(row)
    else:
        if path.suffix.lower() == ".json":
            with suppress(ValueError):
                # An escaped character would pass for a number.
                text = json.dumps(json.loads(text), ensure_ascii=False).encode(errors="replace").decode()
            rows = 0 if text in ("{}", "[]") else None
        total = _sum([text])
    tally = [] if rows is None else [f"{rows} rows"]
    if len(text) > room:
        tally.append(f"numbers that add up to {total:.6g}")
        text = text[:room].rpartition("\n")[0] or text[:room]
    return {"text": text, "tally": ", ".join(tally) or "a file"}


def _sum(texts: Iterable[str]) -> float:
    return sum(float(number) for text in texts for number in _NUMBER.findall(text))
