"""Milepost: planned, sandboxed, checked work from a goal and files."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from milepost.agent import Agent, Result
    from milepost.errors import MilepostError
    from milepost.tools.base import tool

__all__ = ["Agent", "MilepostError", "Result", "tool"]
_HOMES = {"Agent": "agent", "Result": "agent", "MilepostError": "errors", "tool": "tools.base"}


def __getattr__(name: str) -> Any:
    # Imported on demand, so that `milepost --help` does not load the engine.
    if name not in _HOMES:
        raise AttributeError(f"module 'milepost' has no attribute {name!r}")
    return getattr(import_module(f"milepost.{_HOMES[name]}"), name)
