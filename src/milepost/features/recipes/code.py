"""Small helpers for reading and editing the code that a model wrote."""

from __future__ import annotations

import ast
import re
import shlex
import warnings
from collections.abc import Iterable

from milepost.tools.risk.code import unfenced

_HERE_DOCUMENT = re.compile(r"\s*python3? +(?:- +)?<<-? *(['\"]?)(\w+)\1 *\n(.*)\n\s*\2\s*", re.S)


def parsed(code: str) -> ast.Module:
    """Empty for what is not Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.Module([], [])


def plain_python(cell: str) -> str:
    """A notebook's cell without its magic. Lines keep their numbers."""
    cell = unfenced(cell)
    if parsed(cell).body:
        return cell
    if found := re.match(r"\s*%%(?:bash|sh)\s*\n", cell):
        return f"sh({literal(cell[found.end() :])})"
    cell = re.sub(r"^( *)(?:!|%(?=pip))(.*)", lambda line: f"{line[1]}sh({line[2]!r})", cell, flags=re.M)
    return re.sub(r"^( *)%\w+.*", r"\1pass", cell, flags=re.M)


def python_in(command: str) -> str | None:
    """The program, if a command does nothing but run Python that it spells out."""
    if found := _HERE_DOCUMENT.fullmatch(command):
        expanded = not found[1] and re.search(r"[$`\\]", found[3])
        return None if expanded or re.search(rf"^{found[2]}$", found[3], re.M) else found[3] + "\n"
    if re.match(r"\s*python3? +-c ", command) and not re.search(r"[$`]", command):
        try:
            words = shlex.split(command)
        except ValueError:
            return None
        return words[2] + "\n" if len(words) == 3 else None
    return None


def literal(value: object) -> str:
    """Text of several lines stays on several, so that it can be read."""
    if (
        isinstance(value, str)
        and "\n" in value
        and "\r" not in value
        and '"""' not in value
        and value[-1] != '"'
    ):
        return '"""' + value.replace("\\", "\\\\") + '"""'
    return repr(value)


def replaced(code: str, edits: Iterable[tuple[ast.expr, str]]) -> str:
    """The code with other text for some expressions, none of which lies inside another."""
    lines = code.encode().splitlines(keepends=True)
    data = b"".join(lines)

    def offset(line: int | None, column: int | None) -> int:
        return sum(map(len, lines[: (line or 1) - 1])) + (column or 0)

    for node, text in sorted(edits, key=lambda edit: (edit[0].lineno, edit[0].col_offset), reverse=True):
        start, end = offset(node.lineno, node.col_offset), offset(node.end_lineno, node.end_col_offset)
        data = data[:start] + text.encode() + data[end:]
    return data.decode()
