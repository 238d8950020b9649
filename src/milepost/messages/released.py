"""Gives codes to the sentences of the releases that stored only their English.

Each line of released.txt has a code and how its sentence starts. The first that fits is used. `{name}` is a value,
`{cause}` is a message of its own, `{rest}` takes all that follows, and `{}` is dropped. New messages need no line.
"""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path

from milepost.messages import Coded, Values

_LONGEST = 2000


def recognised(text: str) -> Coded:
    for code, pattern in _patterns() if text else ():
        if found := pattern.match(text[:_LONGEST]):
            values: Values = found.groupdict()
            if "rest" in values:
                values["rest"] += text[_LONGEST:]
            if (cause := recognised(values.get("cause", ""))).code:
                values["cause"] = {"code": cause.code, "values": cause.values}
            return Coded(text, code, values)
    return Coded(text)


@cache
def _patterns() -> list[tuple[str, re.Pattern[str]]]:
    lines = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines()
    return [(code, _pattern(start)) for code, start in (line.split(" ", 1) for line in lines)]


def _pattern(start: str) -> re.Pattern[str]:
    """The groups are atomic, so that no text takes long to refuse."""
    first, *parts = re.split(r"\{(\w*)\}", start)
    pattern = re.escape(first)
    for name, literal in zip(parts[::2], parts[1::2], strict=True):
        value = "(?s:.*)" if name == "rest" else ".*?"
        pattern += f"(?>{f'(?P<{name}>{value})' if name else value}{re.escape(literal)})"
    return re.compile(pattern)
