"""Reads the arguments of a tool call, whoever wrote them."""

import json
import math
import os
from typing import Any

from milepost.events import ToolCall

JSON_CALL_PREFIX = "json_"
"""Starts the id of every call made in JSON mode, which tells a resumed run what mode it was in."""


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a JSON number")
    return number


# Not strict: models put real line breaks inside strings, and the meaning is plain.
DECODER = json.JSONDecoder(strict=False, parse_float=_finite, parse_constant=_finite)


def new_call_id(prefix: str = "call_") -> str:
    return prefix + os.urandom(6).hex()


def read_call(call_id: str, name: str, arguments: Any) -> ToolCall:
    """`arguments` is JSON text or a parsed value. Anything but an object becomes the call's `problem`."""
    call_id = call_id or new_call_id()
    name = name or "unnamed"
    try:
        value = DECODER.decode(arguments.strip() or "{}") if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError) as error:
        problem = f"The arguments are not valid JSON ({error})."
    else:
        if value is None or isinstance(value, dict):
            return ToolCall(id=call_id, name=name, arguments=value or {})
        problem = "The arguments must be a JSON object."
    return ToolCall(id=call_id, name=name, problem=f"{problem} They began: {str(arguments)[:200]}")
