"""Milepost: planned, sandboxed, checked work from a goal and files."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from milepost.agent import Agent, Result
    from milepost.engine.extension import Extension
    from milepost.errors import MilepostError
    from milepost.tools.base import ToolContext, tool

__all__ = ["Agent", "Extension", "MilepostError", "Result", "ToolContext", "tool"]


def __getattr__(name: str) -> Any:
    # Imported on demand, so that `milepost --help` does not load the engine.
    match name:
        case "Agent" | "Result":
            import milepost.agent as home
        case "Extension":
            import milepost.engine.extension as home  # type: ignore[no-redef]
        case "MilepostError":
            import milepost.errors as home  # type: ignore[no-redef]
        case "tool" | "ToolContext":
            import milepost.tools.base as home  # type: ignore[no-redef]
        case _:
            raise AttributeError(f"module 'milepost' has no attribute {name!r}")
    return getattr(home, name)
