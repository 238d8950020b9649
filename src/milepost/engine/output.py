"""Typed results: the final answer must be JSON that fits the run's schema."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from itertools import islice
from typing import Any

from milepost.text import brief

further_test: ContextVar[Callable[[Any], str] | None] = ContextVar("further_test", default=None)
"""What a schema cannot say, such as a pydantic model's validators. It returns the fault, or nothing."""
_MOST_STARTS = 200


class Misfit(ValueError):
    """Says what is wrong, for the model."""


def read_output(answer: str, schema: str) -> Any:
    """The JSON value in an answer that may have prose around it. Of several that fit, the last counts."""
    from jsonschema import Draft202012Validator
    from jsonschema.validators import validator_for
    from referencing import Registry

    rules = json.loads(schema)
    # An empty registry, or a `$ref` would be fetched from the network.
    validator = validator_for(rules, Draft202012Validator)(rules, registry=Registry())
    further, faults = further_test.get(), list[tuple[int, str]]()
    for value in reversed([*([answer.strip()] if rules.get("type") == "string" else []), *_values(answer)]):
        errors = [f"{e.json_path}: {brief(e.message, 200)}" for e in islice(validator.iter_errors(value), 5)]
        if not (fault := "; ".join(errors) or (further(value) if further else "")):
            return value
        faults.append((len(str(value)), fault))
    raise Misfit(max(faults)[1] if faults else "it holds no valid JSON")


def _values(text: str) -> Iterator[Any]:
    decoder = json.JSONDecoder(parse_constant=_refuse)
    with suppress(ValueError, RecursionError):
        yield decoder.decode(re.sub(r"^```\w*|```$", "", text.strip()))
        return
    end = 0
    for start in islice(
        (found.start() for found in re.finditer(r"[{\[]", text) if found.start() >= end), _MOST_STARTS
    ):
        with suppress(ValueError, RecursionError):
            value, end = decoder.raw_decode(text, start)
            yield value


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")
