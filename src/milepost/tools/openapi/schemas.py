"""Follows `$ref`s within a document, and writes schemas out in bounded size."""

from __future__ import annotations

from typing import Any
from urllib.parse import unquote

from milepost.events import Json

_DEPTH = 16
_NODES = 3000
_NAMED = ("properties", "patternProperties")
_LITERAL = ("default", "enum", "const", "example")
_NOISE = ("$ref", "$defs", "examples", "xml", "externalDocs", "discriminator", "title")


def follow(node: Any, document: Json) -> Json:
    """The object that a chain of references ends in; empty when it leads nowhere, or out of the document."""
    seen: list[str] = []
    beside: Json = {}
    while isinstance(node, dict) and isinstance(reference := node.get("$ref"), str):
        beside = {key: value for key, value in node.items() if key != "$ref"} | beside
        node = None if reference in seen else _target(reference, document)
        seen.append(reference)
    return (node if isinstance(node, dict) else {}) | beside


def _target(reference: str, document: Json) -> Any:
    if not reference.startswith("#/"):
        return None
    node: Any = document
    for step in unquote(reference[2:]).split("/"):
        if isinstance(node, list):
            node = dict(enumerate(node))
        if not isinstance(node, dict):
            return None
        step = step.replace("~1", "/").replace("~0", "~")
        node = node.get(step, node.get(int(step)) if step.isdecimal() else None)
    return node


class Inliner:
    """Replaces references by what they name. A cycle, or a schema without end, is cut with a note."""

    def __init__(self, document: Json) -> None:
        self._document, self._left = document, _NODES

    def schema(self, node: Any, trail: tuple[str, ...] = (), depth: int = 0) -> Json:
        self._left -= 1
        if not isinstance(node, dict):
            return {}
        if reference := str(node.get("$ref", "")):
            node = follow(node, self._document)
            if reference in trail or not node or self._left < _NODES // 2:
                return {"description": f"A {reference.rpartition('/')[2]}"}
            trail = (*trail, reference)
        if depth > _DEPTH or self._left < 0:
            return {}
        written: Json = {}
        for key, value in node.items():
            if not isinstance(key, str) or key in _NOISE or key.startswith("x-"):
                continue
            if key in _NAMED and isinstance(value, dict):
                written[key] = {
                    str(name): self.schema(inner, trail, depth + 1)
                    for name, inner in value.items()
                    if not follow(inner, self._document).get("readOnly")
                }
            elif key in ("allOf", "anyOf", "oneOf", "prefixItems") and isinstance(value, list):
                written[key] = [self.schema(inner, trail, depth + 1) for inner in value]
            elif key not in _LITERAL and isinstance(value, dict):
                written[key] = self.schema(value, trail, depth + 1)
            else:
                written[key] = self._literal(value, depth)
        if isinstance(written.get("required"), list) and isinstance(fields := node.get("properties"), dict):
            dropped = [name for name in fields if str(name) not in written["properties"]]
            written["required"] = [name for name in written["required"] if name not in dropped]
        return written

    def _literal(self, value: Any, depth: int) -> Any:
        """YAML's anchors can make even plain data endless."""
        if not isinstance(value, dict | list):
            return value if isinstance(value, int | float | None) else str(value)[:400]
        self._left -= 1
        if depth > _DEPTH or self._left < 0:
            return "..."
        if isinstance(value, list):
            return [self._literal(item, depth + 1) for item in value[:300]]
        return {str(key): self._literal(item, depth + 1) for key, item in value.items()}
