"""Turns `:name` marks into a driver's own. It only finds them: values never enter the text."""

from __future__ import annotations

import re
from collections.abc import Callable

from milepost.features.sources.drivers.base import Parameters, Refused

STANDARD = (
    r"(?<!\w)[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|\"[^\"]*\"|--[^\n]*|/\*.*?\*/"
    r"|(?<![\w$])\$(?P<tag>(?:[^\W\d]\w*)?)\$.*?\$(?P=tag)\$"
)
MYSQL = r"'(?:[^'\\]|\\.)*'|\"(?:[^\"\\]|\\.)*\"|`[^`]*`|(?:--\s|\#)[^\n]*|/\*.*?\*/"
"""Each matches the strings, quoted names and comments of a dialect."""
# After a name, a bracket or a quote, a colon belongs to a slice or to a struct.
_MARK = r"::+|(?<![\w\])'\"]):(?P<name>[^\W\d]\w*)"


def bind(
    query: str, parameters: Parameters, quoted: str, mark: Callable[[int], str]
) -> tuple[str, list[object]]:
    """The query with `mark(1)`, `mark(2)`..., and a value for each."""
    values: list[object] = []
    used = set()

    def replace(found: re.Match[str]) -> str:
        if found["name"] not in parameters:
            return found[0]
        used.add(found["name"])
        values.append(parameters[found["name"]])
        return mark(len(values))

    query = re.sub(f"{quoted}|{_MARK}", replace, query, flags=re.DOTALL)
    # A period that is bound to nothing would look as if it moved when a recipe repeats.
    if unused := [name for name in parameters if name not in used]:
        raise Refused(f"The query has no mark :{unused[0]} outside quotes, but parameters has it.")
    return query, values
