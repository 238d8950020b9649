"""Reads a JSON object that a model finished but wrote carelessly.

Left to itself, json-repair closes a string that stops short and trims others, which changes a command.
So it sees only placeholders where the strings were, and mends nothing but the punctuation between them.
"""

import re
from typing import Any

from milepost.events import Json
from milepost.models.arguments import DECODER

_STRING = re.compile(r""" "(?:[^"\\]|\\.)*" | '(?:[^'\\]|\\.)*' """, re.DOTALL | re.VERBOSE)
_ESCAPE_OR_QUOTE = re.compile(r"""\\u[0-9a-fA-F]{4}|\\.|["]""", re.DOTALL)


def read_object(text: str) -> Json:
    """The object that `text` starts with; empty when it cannot be read safely."""
    try:
        try:
            value = DECODER.raw_decode(text)[0]
        except ValueError:
            value = _repair(text)
    except (ValueError, KeyError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _repair(text: str) -> Any:
    import json_repair

    text = _object_text(text)
    strings: dict[str, str] = {}

    def set_aside(literal: re.Match[str]) -> str:
        placeholder = f"@{len(strings)}"
        strings[placeholder] = _decode(literal[0])
        return f'"{placeholder}"'

    def restore(value: Any) -> Any:
        if isinstance(value, dict):
            return {strings.pop(key, key): restore(item) for key, item in value.items()}
        if isinstance(value, list):
            return [restore(item) for item in value]
        return strings.pop(value) if isinstance(value, str) else value

    value = restore(DECODER.decode(json_repair.repair_json(_STRING.sub(set_aside, text))))
    if strings:
        raise ValueError("the repair lost a string")
    return value


def _object_text(text: str) -> str:
    """Cut off what follows the object. Only the outermost brace may be missing."""
    depth = 0
    for index, character in enumerate(_STRING.sub(lambda literal: "_" * len(literal[0]), text)):
        if character in "\"'":
            raise ValueError("a string stops short")
        depth += (character == "{") - (character == "}")
        if depth == 0:
            return text[: index + 1]
    text = text.rstrip("` \n")
    if depth > 1 or not text.endswith("}"):
        raise ValueError("the object stops short")
    return text


def _decode(literal: str) -> str:
    def mend(match: re.Match[str]) -> str:
        piece = match[0]
        if piece == "\\'" and literal[0] == "'":
            return "'"
        # A bare quote needs a backslash, and so does the backslash of an escape that JSON lacks, like \d.
        valid = len(piece) == 6 or (len(piece) == 2 and piece[1] in '"\\/bfnrt')
        return piece if valid else "\\" + piece

    return str(DECODER.decode(f'"{_ESCAPE_OR_QUOTE.sub(mend, literal[1:-1])}"'))
