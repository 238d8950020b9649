"""Watching a library's functions, unseen by the program that calls them."""

from __future__ import annotations

import sys
from _thread import get_ident
from collections.abc import Callable
from functools import update_wrapper
from types import FrameType, FunctionType, ModuleType
from typing import Any

from .recorder import recorder

Hook = Callable[..., None]
"""Given the result, then the call's own arguments."""
ROUNDS = 60
"""How often one place in a program is examined. A longer loop runs on at full speed."""
_LIBRARIES = (
    "pandas",
    "matplotlib",
    "IPython",
    "duckdb",
    "pyarrow",
    "seaborn",
    "sklearn",
    "scipy",
    "milepost_guest",
)


def after(library: ModuleType, owner: Any, name: str, hook: Hook) -> None:
    """Never for a method that counts references to its object, as pandas does to warn of chained assignment."""
    original, state, failed = getattr(owner, name), recorder, _failed

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        try:
            result = original(*args, **kwargs)
        except BaseException as error:
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            raise
        if not state.idle:
            try:
                hook(result, *args, **kwargs)
            except Exception:
                failed()
        return result

    # A library blames a warning on the first frame that is not its own, so this one passes as its own.
    code = wrapper.__code__.replace(co_filename=f"{library.__path__[0]}/<record>")
    scope = {"__name__": f"{library.__name__}.record", "__builtins__": __builtins__}
    setattr(owner, name, update_wrapper(FunctionType(code, scope, closure=wrapper.__closure__), original))


def _failed() -> None:
    if not recorder.idle:
        recorder.step().unfollowed.add("failed")


def examining(hook: Hook, *, inner: bool | str = False, depth: int = 0, rounds: int = ROUNDS) -> Hook:
    """For a hook that takes time. It sees only the program's own calls, and no call that it makes is seen.

    With `inner`, also those that a library makes for the program, or makes in the function of that name.
    `depth` is how many more calls lie between the program and the hook.
    """

    def examine(*args: Any, **kwargs: Any) -> None:
        frame: FrameType | None = sys._getframe(2 + depth)
        assert frame
        if in_library(frame):
            if not inner or (inner is not True and frame.f_code.co_name != inner):
                return
            while frame and in_library(frame):
                frame = frame.f_back
            if not frame:
                return
        place = examine, frame.f_lineno, frame.f_lasti
        count = recorder.visits[place] = recorder.visits.get(place, 0) + 1
        if count > rounds + 1:
            return
        if count > rounds or get_ident() != recorder.thread:
            recorder.step().unfollowed.add("long_loop")
        else:
            quietly(hook, *args, **kwargs)

    return examine


def quietly(hook: Hook, /, *args: Any, **kwargs: Any) -> None:
    if recorder.idle:
        return
    recorder.idle = True
    try:
        with sys.modules["numpy"].errstate(all="ignore"):
            hook(*args, **kwargs)
    except Exception:
        recorder.step().unfollowed.add("failed")
    finally:
        recorder.idle = False


def in_library(frame: FrameType) -> bool:
    name = frame.f_globals.get("__name__", "milepost_guest")
    return name != "__main__" and name.partition(".")[0] in _LIBRARIES
