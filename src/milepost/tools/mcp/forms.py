"""Turns a server's form into a question, and a person's words into the form's values."""

from __future__ import annotations

import json
import math
import re
from contextlib import suppress
from typing import Any

from milepost.events import Json
from milepost.tools.base import NO_ANSWER

_YES = ("yes", "y", "true", "ok", "accept", "是", "好", "同意")
_NO = ("no", "n", "false", "否", "不")
_DECLINED = ("", "decline", "cancel", "拒绝", "取消", NO_ANSWER.lower().rstrip("."))


def question(server: str, message: str, schema: Json) -> str:
    fields = _fields(schema)
    lines = [f"The MCP server {server!r} asks: {message[:2000]}"]
    for name, field in fields.items():
        kind = " | ".join(_choices(field)) or (
            "yes | no" if field.get("type") == "boolean" else field.get("type")
        )
        optional = "" if name in schema.get("required", ()) else ", optional"
        lines.append(f"  {name} ({kind or 'text'}{optional}) {field.get('description', '')}"[:300].rstrip())
    how = {0: "yes", 1: "with the value"}.get(len(fields), "as name=value; name=value")
    return "\n".join([*lines, f'Answer {how}, or "decline".'])


def values(answer: str, schema: Json) -> Json | None:
    """None means declined. Raises ValueError with what is wrong."""
    fields, word = _fields(schema), answer.strip().lower().rstrip(".。")
    offered = [choice.lower() for field in fields.values() for choice in _choices(field)]
    if (word in _DECLINED and word not in offered) or (not fields and word in _NO):
        return None
    if not fields:
        if word not in _YES:
            raise ValueError("say yes or no")
        return {}
    given = {name: _typed(name, text, fields[name]) for name, text in _split(answer.strip(), fields).items()}
    filled = {
        name: field["default"] for name, field in fields.items() if field.get("default") is not None
    } | given
    if missing := [name for name in schema.get("required", ()) if name not in filled]:
        raise ValueError(f"{missing[0]} is missing")
    return filled


def _fields(schema: Json) -> dict[str, Json]:
    return {name: field for name, field in schema.get("properties", {}).items() if isinstance(field, dict)}


def _choices(field: Json) -> list[str]:
    field = field.get("items", field)
    titled = [option["const"] for option in field.get("oneOf", field.get("anyOf", ())) if "const" in option]
    return [str(choice) for choice in field.get("enum", titled)]


def _split(answer: str, fields: dict[str, Json]) -> dict[str, str]:
    with suppress(ValueError):
        if isinstance(parsed := json.loads(answer), dict) and parsed.keys() <= fields.keys():
            return {k: ",".join(map(str, v)) if isinstance(v, list) else str(v) for k, v in parsed.items()}
    names = "|".join(map(re.escape, fields))
    first, *rest = re.split(rf"(?:^|[;；,，\n])\s*({names})\s*[=:：]", answer)
    if not first:
        return {name: text.strip() for name, text in zip(rest[::2], rest[1::2], strict=True)}
    if len(fields) > 1:
        raise ValueError("name each value")
    return dict.fromkeys(fields, answer)


def _typed(name: str, text: str, field: Json) -> Any:
    kind = field.get("type")
    if kind == "array":
        items = filter(None, map(str.strip, re.split("[,，]", text)))
        return [_typed(name, item, field.get("items", {})) for item in items]
    if kind == "boolean":
        if text.lower() not in _YES + _NO:
            raise ValueError(f"{name} must be yes or no")
        return text.lower() in _YES
    if kind in ("integer", "number"):
        with suppress(ValueError, OverflowError):
            number = int(text) if kind == "integer" else float(text)
            if math.isfinite(number) and field.get("minimum", number) <= number <= field.get(
                "maximum", number
            ):
                return number
        bounds = "".join(f", {key} {field[key]}" for key in ("minimum", "maximum") if key in field)
        raise ValueError(f"{name} must be a {'whole ' if kind == 'integer' else ''}number{bounds}")
    if choices := _choices(field):
        for choice in sorted(choices, key=lambda choice: choice != text):
            if choice.lower() == text.lower():
                return choice
        raise ValueError(f"{name} must be one of {', '.join(choices)}")
    return text
