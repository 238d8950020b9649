"""How items are put to a model, and how its reply is read. A value is tied to its item by id, never by order."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

from milepost.events import Json, Message, ToolSpec
from milepost.features.batch.cabinet import key_of
from milepost.features.batch.cells import SHORT
from milepost.features.batch.shape import Shape
from milepost.models.base import ModelInfo, Request, Steering, estimate_tokens
from milepost.models.grammar import literal
from milepost.prompts import render

GIVE_ITEMS = "give_items"
_TAG = re.compile(r"<(?=\s*/?\s*item\b)", re.I)


@dataclass(eq=False)
class Part:
    """An item, or as much of it as one request can take."""

    text: str
    offset: int = 0
    heading: str = ""

    @cached_property
    def digest(self) -> str:
        return key_of(self.heading, self.text)

    @cached_property
    def tokens(self) -> int:
        return estimate_tokens(self.heading + self.text) + 10


class Form:
    most_items = 25

    def __init__(self, instruction: str, shape: Shape, folder: str | None, *, parts: bool) -> None:
        self.shape = shape
        judges = any(each.judged for each in shape.fields)
        values = {
            "instruction": instruction,
            "judges": judges,
            "lines": ".".join(shape.lines),
            "parts": parts,
        }
        self.system = render("batch_reader", folder=folder, **values)
        entry = {"id": {"type": "string"}, "values": shape.for_the_model, "quotes": {"type": "object"}}
        entries = {
            "type": "array",
            "items": {"type": "object", "properties": entry, "required": ["id", "values"]},
        }
        parameters = {"type": "object", "properties": {"items": entries}, "required": ["items"]}
        self.tools = [
            ToolSpec(name=GIVE_ITEMS, description="Give each item's values.", parameters=parameters)
        ]

    @cached_property
    def fixed_tokens(self) -> int:
        return estimate_tokens(self.system + "".join(tool.model_dump_json() for tool in self.tools))

    def output_tokens(self, part: Part) -> int:
        """What to allow for. A list's entries take more room as JSON than in the item."""
        return 20 + 30 * len(self.shape.head) + (2 * part.tokens if self.shape.lines else 0)

    def request(self, parts: Sequence[Part], max_output: int) -> Request:
        shown = (
            f'<item id="{name}">{part.heading}{_TAG.sub("‹", part.text)}</item>'
            for name, part in _ids(parts).items()
        )
        message = Message(role="user", text="\n".join(shown))
        return Request(self.system, [message], self.tools, max_output, cache_key=key_of(self.system))

    def answers(self, parts: Sequence[Part], message: Message) -> dict[Part, Json]:
        """An item that is answered in two ways is not answered."""
        ids, given = _ids(parts), dict[Part, list[Json]]()
        for call in message.calls:
            entries = _decoded(call.arguments.get("items")) if call.name == GIVE_ITEMS else None
            for entry in entries if isinstance(entries, list) else ():
                part = ids.get(str(entry.get("id")).strip()) if isinstance(entry, dict) else None
                if part and (answer := self._answer(entry)):
                    given.setdefault(part, []).append(answer)
        return {
            part: all_[0]
            for part, all_ in given.items()
            if all(a["values"] == all_[0]["values"] for a in all_)
        }

    def _answer(self, entry: Json) -> Json | None:
        values, quotes = _decoded(entry.get("values")), _decoded(entry.get("quotes"))
        names = list(self.shape.for_the_model["properties"])
        if not isinstance(values, dict) and values is not None and len(names) == 1:
            values, quotes = {names[0]: values}, quotes if isinstance(quotes, dict) else {names[0]: quotes}
        if not isinstance(values, dict) or (values and values.keys().isdisjoint(names)):
            return None
        return {"values": values, "quotes": quotes}


class Labels(Form):
    """For a model on this machine, whose time goes on writing: a grammar leaves it only the labels to choose.

    It gets one item at a time. Sharing a request saves it no time, and makes it judge worse.
    """

    most_items = 1

    def __init__(self, instruction: str, shape: Shape, folder: str | None, *, again: bool = False) -> None:
        self.shape, self.tools = shape, []
        # The same request would only get the same reply, so a second reading has the choices in reverse.
        order = -1 if again else 1
        self._choices = {
            each.name: {str(c): c for c in each.choices[::order]}
            or dict([("yes", True), ("no", False)][::order])
            for each in shape.fields
        }
        self.system = render("batch_labeller", folder=folder, instruction=instruction, fields=self._choices)

    def output_tokens(self, part: Part) -> int:
        return sum(max(len(word.encode()) for word in words) + 2 for words in self._choices.values())

    def request(self, parts: Sequence[Part], max_output: int) -> Request:
        labels = ' "; " '.join(f"({' | '.join(map(literal, words))})" for words in self._choices.values())
        message, steering = Message(role="user", text=parts[0].text), Steering(grammar=f"root ::= {labels}")
        return Request(self.system, [message], (), max_output, steering=steering)

    def answers(self, parts: Sequence[Part], message: Message) -> dict[Part, Json]:
        try:
            words = zip(self._choices.items(), message.text.strip().split("; "), strict=True)
            values = {name: choices[word] for (name, choices), word in words}
        except (KeyError, ValueError):
            return {}
        return {parts[0]: {"values": values, "quotes": None}}


def form_for(
    instruction: str, shape: Shape, info: ModelInfo, parts: Sequence[Part], folder: str | None, *, again: bool
) -> Form:
    only_labels = not shape.lines and all(
        each.judged
        and len(each.path) == 1
        and (each.type == "boolean" or (each.choices and each.type != "array"))
        and not re.search(r"[;\n]", "".join(map(str, each.choices)))
        for each in shape.fields
    )
    if info.obeys_grammar and only_labels and all(len(part.text) <= SHORT for part in parts):
        return Labels(instruction, shape, folder, again=again)
    return Form(instruction, shape, folder, parts=any(part.heading for part in parts))


def _ids(parts: Sequence[Part]) -> dict[str, Part]:
    """Not 1, 2, 3: a model that skips an item and counts on would move all the rest by a row."""
    ids: dict[str, Part] = {}
    for part in parts:
        names = (f"{chr(97 + n % 26)}{n % 900 + 100}" for n in count(int(part.digest[:8], 16)))
        ids[next(name for name in names if name not in ids)] = part
    return ids


def _decoded(value: Any) -> Any:
    """Models often send a list or an object as JSON text."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value
