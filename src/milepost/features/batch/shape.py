"""An item's JSON Schema as the columns of a table."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from milepost.config.run import schema_text
from milepost.events import Json
from milepost.guest.text.numbers import CURRENCIES, number
from milepost.tools.base import WrongArguments

_DEEPEST = 6
_LARGEST_SCALE = 10
_TYPES = ("string", "number", "integer", "boolean", "array", "object")


@dataclass(frozen=True)
class Field:
    path: tuple[str, ...]
    """Within the item's values, or within a line's."""
    type: str
    """string, number, integer, boolean, date, or array, whose elements share a cell."""
    choices: tuple[Any, ...] = ()
    judged: bool = False
    """The value is decided, and not copied, so it need not be written in the item."""
    in_lines: bool = False
    bounds: tuple[float, float] = (-math.inf, math.inf)
    name: str = ""

    def typed(self, value: Any) -> Any:
        """Raises ValueError for what does not fit."""
        if self.type == "array":
            given = (
                value.split(";") if isinstance(value, str) else value if isinstance(value, list) else [value]
            )
            element = Field((), "string", self.choices)
            return "; ".join(sorted({str(element.typed(each)) for each in given}))
        if isinstance(value, dict | list):
            raise ValueError(value)
        written = str(value).strip().encode(errors="replace").decode()
        if self.choices or self.type == "boolean":
            spelt = {str(each).casefold(): each for each in self.choices or (True, False)}
            with suppress(KeyError):
                return value if value in self.choices else spelt[written.casefold()]
            raise ValueError(value)
        if self.type == "date":
            return date.fromisoformat(written[:10]).isoformat()
        if self.type == "string":
            return written
        amount = number(written) if isinstance(value, str | bool) else value
        if amount is None or not (abs(amount) < 2**63 and self.bounds[0] <= amount <= self.bounds[1]):
            raise ValueError(value)
        if self.type == "integer" and amount != int(amount):
            raise ValueError(value)
        return int(amount) if self.type == "integer" else float(amount)


class Shape:
    def __init__(self, schema: Json) -> None:
        try:
            schema_text(schema)
        except ValueError as error:
            raise WrongArguments(f"The schema cannot be used: {error}.") from None
        self._root, self.fields = schema, list[Field]()
        self.lines: tuple[str, ...] = ()
        """The path of the list that gives an item several rows, if there is one."""
        top = self._resolved(schema)
        if "properties" not in top:
            top = {"properties": {"rows" if "items" in top else "value": top}}
        self.for_the_model = self._walk(top, (), in_lines=False)
        if not self.fields or not self.fields[0].path:
            raise WrongArguments('The schema has no fields. Give {"type": "object", "properties": {...}}.')
        self.head = [each for each in self.fields if not each.in_lines]
        self.of_lines = [each for each in self.fields if each.in_lines]
        taken = {each.name for each in self.head}
        self.of_lines = [
            replace(each, name=".".join((*self.lines, each.name))) if each.name in taken else each
            for each in self.of_lines
        ]
        self.fields = [*self.head, *self.of_lines]

    def _resolved(self, schema: Any) -> Json:
        """Without the reference, or the choice of null, that stands round it."""
        for _ in range(_DEEPEST):
            if not isinstance(schema, dict):
                return {}
            rest = {
                key: value for key, value in schema.items() if key not in ("$ref", "anyOf", "oneOf", "allOf")
            }
            forms = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf") or ()
            forms = [each for each in forms if isinstance(each, dict) and each.get("type") != "null"]
            if "$ref" in schema:
                target = self._root
                for step in schema["$ref"].split("/")[1:]:
                    target = target.get(step, {})
                schema = target | rest
            elif forms and all("const" in each for each in forms):
                return rest | {"enum": [each["const"] for each in forms]}
            elif forms:
                schema = forms[0] | rest
            else:
                break
        return dict(schema)

    def _walk(self, given: Any, path: tuple[str, ...], *, in_lines: bool, depth: int = 0) -> Json:
        """Notes the fields, and returns the schema as a model is shown it: any value may be null."""
        if depth > _DEEPEST:
            raise WrongArguments("The schema is nested too deeply for a table.")
        schema = self._resolved(given)
        shown = {key: schema[key] for key in ("description", "format", "minimum", "maximum") if key in schema}
        if "properties" in schema:
            inner = {
                name: self._walk(each, (*path, name), in_lines=in_lines, depth=depth + 1)
                for name, each in schema["properties"].items()
            }
            return shown | {"type": "object", "properties": inner, "required": list(inner)}
        element = self._resolved(schema.get("items"))
        if "properties" in element:
            if self.lines:
                raise WrongArguments(
                    "The schema has two lists of objects, and a table can have one. Make two calls."
                )
            self.lines = path
            return shown | {"type": "array", "items": self._walk(element, (), in_lines=True, depth=depth + 1)}
        choices = tuple(each for each in (element or schema).get("enum", ()) if each is not None)
        kind = _type_of(schema, choices)
        low, high = schema.get("minimum", -math.inf), schema.get("maximum", math.inf)
        is_a_scale = high - low <= _LARGEST_SCALE
        is_a_choice = bool(choices) and not CURRENCIES.intersection(map(str, choices))
        judged = bool(schema.get("judged", kind == "boolean" or is_a_choice or is_a_scale))
        column = "date" if schema.get("format") == "date" and kind == "string" else kind
        self.fields.append(Field(path, column, choices, judged, in_lines, (low, high), ".".join(path)))
        if kind == "array":
            return shown | {
                "type": "array",
                "items": {"enum": list(choices)} if choices else {"type": "string"},
            }
        return shown | {"type": [kind, "null"]} | ({"enum": [*choices, None]} if choices else {})


def _type_of(schema: Json, choices: tuple[Any, ...]) -> str:
    declared = schema.get("type", "array" if "items" in schema else ())
    kind = next((each for each in _TYPES if each in declared), "string")
    if choices and kind != "array":
        kinds = {type(each) for each in choices}
        return (
            "boolean"
            if kinds == {bool}
            else "integer"
            if kinds == {int}
            else "number"
            if kinds <= {int, float}
            else "string"
        )
    return "string" if kind == "object" else kind
