"""A database's tables for a model to read, in a fixed number of characters however many there are."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from milepost.features.sources.drivers.base import Table
from milepost.text import brief

_FOR_NAMES = 0.3
_LAST_LINE = 120


def describe(tables: Sequence[Table], wanted: str, room: int) -> str:
    """Those that share the rarest words with `wanted` come first and in full, then the largest, then only names."""
    ranked, room = _ranked(tables, wanted), room - _LAST_LINE
    for_details = room - min(int(room * _FOR_NAMES), sum(len(table.name) + 2 for table in ranked))
    share = for_details if wanted in (table.name for table in ranked[:1]) else for_details // 3
    lines = _fitting((_line(table, share) for table in ranked), for_details)
    rest = ranked[len(lines) :]
    names = _fitting((table.name for table in rest), room - sum(len(line) + 2 for line in lines))
    if names:
        lines.append(f"Also: {', '.join(names)}")
    if unnamed := len(rest) - len(names):
        lines.append(f"And {unnamed:,} more tables. describe_source finds them by their words.")
    return "\n".join(lines) or "It has no table that this login may read."


def _fitting(texts: Iterable[str], room: int) -> list[str]:
    kept = []
    for text in texts:
        if (room := room - len(text) - 2) < 0:
            break
        kept.append(text)
    return kept


def _line(table: Table, room: int) -> str:
    size = "" if table.rows is None else f" (about {table.rows:,} rows)"
    head = f"- {table.name}{size}{_remark(table.comment)}: "
    keys = "".join(f"; {key}" for key in _fitting(table.keys, room // 3))
    written = (f"{name} {kind}".strip() + _remark(comment) for name, kind, comment in table.columns)
    columns = _fitting(written, room - len(head) - len(keys) - 30)
    if left := len(table.columns) - len(columns):
        columns.append(f"and {left} more columns")
    return head + ", ".join(columns) + keys


def _remark(comment: str) -> str:
    return f" /* {brief(comment, 200)} */" if comment else ""


def _ranked(tables: Sequence[Table], wanted: str) -> list[Table]:
    asked = _words(wanted)
    named = [_words(table.name) & asked for table in tables]
    held = [
        _words(" ".join([table.name, table.comment, *(f"{name} {note}" for name, _, note in table.columns)]))
        & asked
        for table in tables
    ]
    counts = Counter(word for words in held for word in words)

    def order(place: int) -> tuple[bool, float, int, str]:
        table = tables[place]
        score = sum(math.log(len(tables) / counts[w]) * (3 if w in named[place] else 1) for w in held[place])
        return table.name != wanted, -score, -(table.rows or 0), table.name

    return [tables[place] for place in sorted(range(len(tables)), key=order)]


def _words(text: str) -> set[str]:
    """Chinese has no spaces, so each two characters in a row count as a word."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()
    words = {word.removesuffix("s") for word in re.findall(r"[^\W_\u4e00-\u9fff]+", spaced)}
    return words | set(re.findall(r"(?=([\u4e00-\u9fff]{2}))", text))
