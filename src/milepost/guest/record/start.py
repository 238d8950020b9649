"""Starts the record when a program imports a library that it follows. Every script pays for this file."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_FOLLOWERS = {"pandas": "frames", "duckdb": "queries", "matplotlib.figure": "chart_data"}


class OnImport:
    """Calls a function with a module once that is loaded, which spares the programs that never import it."""

    def __init__(self, functions: dict[str, Callable[[Any], None]]) -> None:
        self._functions = functions

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self._functions:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_call(module: Any) -> None:
                load(module)
                self._functions[name](module)

            spec.loader.exec_module = load_and_call  # type: ignore[method-assign]
        return spec


def follow_libraries(first: Callable[[], None] = lambda: None) -> None:
    def follow(module: Any) -> None:
        from importlib import import_module

        from .recorder import recorder

        try:
            first()
            import_module(f".{_FOLLOWERS[module.__name__]}", __package__).install()
        except Exception:  # It is another version of the library than the one that the sandbox comes with.
            if not recorder.idle:
                recorder.step().unfollowed.add("failed")

    sys.meta_path.insert(0, OnImport(dict.fromkeys(_FOLLOWERS, follow)))


def in_script() -> None:
    """Called as the sandbox's own Python starts under the shell tool."""

    def begin() -> None:
        from .script import begin

        begin(*settings)

    settings = [os.environ.get(f"MILEPOST_RECORD{name}", "") for name in ("", "_IN", "_OF")]
    follow_libraries(begin)
