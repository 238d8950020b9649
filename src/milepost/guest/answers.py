"""What a tool's function answers: `text`, `ok` when it is false, and `wants` when it lacked an engine."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

from . import engines
from .bulk import bulk
from .listing import printable

P = ParamSpec("P")
Answer = dict[str, Any]


class Refusal(Exception):
    """A mistake that the model can mend. Its message is the call's result."""


def without(engine: str) -> Refusal:
    """The host fetches the engine and calls again, so this is read only if that fails."""
    engines.wanted.add(engine)
    return Refusal(f"This needs {engines.ENGINES[engine].title}.")


def answering(function: Callable[P, Answer]) -> Callable[P, Answer]:
    @wraps(function)
    def answer(*args: P.args, **kwargs: P.kwargs) -> Answer:
        engines.wanted.clear()
        given = attempt(*args, **kwargs)
        if engines.wanted:
            given["wants"] = {"name": min(engines.wanted), "system": engines.system()}
        return given

    def attempt(*args: P.args, **kwargs: P.kwargs) -> Answer:
        try:
            with bulk():
                return function(*args, **kwargs)
        except Refusal as refusal:
            return {"ok": False, "text": str(refusal)}
        except OSError as error:
            path = printable(kwargs.get("path", error.filename))[:300]
            return {"ok": False, "text": f"Cannot {function.__name__} {path}: {error.strerror or error}."}

    return answer
