"""A typed result with plain fields. Each is filled with what a script printed, or with one of its own options."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from milepost.events import Json
from milepost.features.small.results import TRUTHS, Cell, Printout, holds, places_of
from milepost.guest.text.numbers import PLAIN, printed
from milepost.models.grammar import literal

_PLAIN_TYPES = {"number", "integer", "string", "boolean"}
_MOST_FIELDS, _MOST_CHOICES, _LONGEST_VALUE = 20, 40, 200


@dataclass(frozen=True)
class Field:
    name: str
    title: str
    types: frozenset[str]
    options: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.name} ({' or '.join(map(_json, self.options))})" if self.options else self.name

    def named_in(self, printout: Printout) -> Cell | None:
        """The last value that was printed under its name."""
        names = {_bare(self.name), _bare(self.title)} - {""}
        texts = (cell for cell in printout.cells if isinstance(cell, str))
        # As in f"mean {value}", where no colon sets the name off.
        unmarked = [(text[: each.start], each.plain) for text in texts for each in islice(printed(text), 1)]
        own = [cell for label, cell in (*unmarked, *_pairs(printout)) if _bare(label) in names]
        return self._fitted(own[-1]) if own else None

    def fitting(self, printout: Printout) -> list[Cell]:
        cells = [*printout.cells, *(cell for _, cell in _pairs(printout))]
        if not self.options and "string" not in self.types:
            cells += [each.plain for cell in cells if isinstance(cell, str) for each in printed(cell)]
        elif self.types == {"string"}:
            # As in print(name, total).
            cells += [label for label, cell in _pairs(printout) if label and isinstance(cell, int | float)]
        fitted = (cell for cell in map(self._fitted, cells) if cell is not None)
        return list(dict.fromkeys(fitted))[-_MOST_CHOICES:]

    def _fitted(self, cell: Cell | None) -> Cell | None:
        if cell is None:
            return None
        text, truth = str(cell), TRUTHS.get(str(cell).lower().rstrip("."))
        if self.options:
            found = [each for each in self.options if places_of(each.lower(), text)]
            found = found or [each for each in self.options if truth and TRUTHS.get(each.lower()) == truth]
            # "not normal" holds "normal".
            longest = max(found, key=len, default=None)
            return longest if longest and all(each.lower() in longest.lower() for each in found) else None
        if "boolean" in self.types and truth:
            return truth == "yes"
        numbers = [each for each in printed(text) if math.isfinite(each.value)]
        if len(numbers) == 1 and (PLAIN.fullmatch(text) or "string" not in self.types):
            number = numbers[0]
            if number.plain.lstrip("-").isdigit() and self.types & {"number", "integer"}:
                return int(number.plain)
            if "integer" in self.types and number.value.is_integer():
                return int(number.value)
            if "number" in self.types:
                return number.value
        return text if "string" in self.types and len(text) <= _LONGEST_VALUE else None


def fields_of(schema: str | None) -> list[Field]:
    """None unless it is an object of numbers, texts and truths. The model writes any other JSON itself."""
    rules = json.loads(schema or "{}")
    properties = rules.get("properties", {}) if isinstance(rules, dict) else {}
    fields = [_field(name, each if isinstance(each, dict) else {}) for name, each in properties.items()]
    is_plain = all(field.types and field.types <= _PLAIN_TYPES for field in fields)
    return fields if is_plain and len(fields) <= _MOST_FIELDS else []


def _field(name: str, rules: Json) -> Field:
    options = tuple(each for each in rules.get("enum", ()) if isinstance(each, str))
    types = rules.get("type", "string" if options else ())
    return Field(
        name, rules.get("title", ""), frozenset([types] if isinstance(types, str) else types), options
    )


def known(fields: Sequence[Field], printout: Printout) -> list[Cell | None]:
    """For each field, the value that the printout leaves no doubt about."""
    values = [field.named_in(printout) for field in fields]
    if values == [None] and len(only := fields[0].fitting(printout)) == 1:
        return [only[0]]
    return values


def choices(fields: Sequence[Field], printout: Printout) -> list[list[Cell]]:
    return [
        [*(field.options or ([True, False] if field.types == {"boolean"} else field.fitting(printout)))]
        if value is None
        else [value]
        for field, value in zip(fields, known(fields, printout), strict=True)
    ]


def grammar(fields: Sequence[Field], printout: Printout) -> str:
    """Admits the object alone, with one of its choices in each field."""
    parts = (
        f"{literal(f'{_json(field.name)}: ')} ({' | '.join(literal(_json(each)) for each in own)})"
        for field, own in zip(fields, choices(fields, printout), strict=True)
    )
    return 'root ::= "{" ' + ' ", " '.join(parts) + ' "}"'


def read(fields: Sequence[Field], text: str) -> list[Cell | None]:
    try:
        given = dict(json.loads(text[text.find("{") : text.rfind("}") + 1]))
    except (ValueError, RecursionError):
        given = {}
    return [value if isinstance(value := given.get(field.name), Cell) else None for field in fields]


def chosen(fields: Sequence[Field], printout: Printout, reply: str) -> list[Cell | None]:
    """The model's choice where the printout left doubt. A server may have ignored the grammar."""
    return [
        own[0] if len(own) == 1 else next((each for each in own if each == value), None)
        for own, value in zip(choices(fields, printout), read(fields, reply), strict=True)
    ]


def written(fields: Sequence[Field], values: Sequence[Cell | None]) -> str:
    return _json({field.name: value for field, value in zip(fields, values, strict=True)})


def are_the_same(ours: Sequence[Cell | None], theirs: Sequence[Cell | None]) -> bool:
    """Field by field, so that a right figure in a wrong place does not pass."""
    return all(
        holds([*printed(a)], [*printed(b)])
        if PLAIN.fullmatch(a) and PLAIN.fullmatch(b)
        else a.casefold().split() == b.casefold().split()
        for a, b in zip(map(str, ours), map(str, theirs), strict=True)
    )


def _pairs(printout: Printout) -> Iterator[tuple[str, Cell | None]]:
    """The values that have a name. A row of a longer series has only its own."""
    for value in printout.values:
        yield from ((str(row[0]), row[1]) for row in value.rows if len(row) == 2)
        if len(value.rows) == 1:
            yield from zip(value.columns, value.rows[0], strict=False)
        if all(len(row) == 1 for row in value.rows) and (value.kind == "list" or len(value.rows) == 1):
            cells = [row[0] for row in value.rows]
            yield value.label, cells[0] if len(cells) == 1 else ", ".join(map(str, cells))


def _bare(label: str) -> str:
    return "".join(filter(str.isalnum, label.partition(" (")[0].casefold()))


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
