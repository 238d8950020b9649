"""Recognises a conversation that is going round in circles."""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

from milepost.events import ToolCall, ToolFinished

HISTORY = 48
GRACE = 2
"""Moves that a model gets after a nudge."""
_LONGEST_CYCLE = 4
_POLLS = 30
_SAME_ERRORS = 4
# All output passes through this, so a number is tried only from its start, and only if it ends like a reading.
_CLOCK = re.compile(
    r"(?<![0-9])(?=[0-9I])(?=[0-9]*+[ .:msxI]|[0-9]{9})(?:\d\d:\d\d(?::\d\d)?(?:[.,]\d+)?"
    r"|\d{9,}(?:\.\d+)?|\d++(?:\.\d++)? ?(?:ms|s|secs?|seconds?)\b"
    r"|\b0x[0-9a-f]{6,}|In ?\[\d+\])"
)
_WAITS = re.compile(r"\b(?:sleep|wait)\b")


@dataclass(frozen=True)
class Move:
    """What a reply did and got, without its reasoning or any clock reading."""

    action: int
    error: int | None = None
    waits: bool = False


TALK = Move(action=0)


def without_clock(text: str) -> str:
    return _CLOCK.sub("#", text)


def move_of(results: Sequence[tuple[ToolCall, ToolFinished]]) -> Move:
    asked = json.dumps([(call.name, call.arguments) for call, _ in results], sort_keys=True)
    got = without_clock("\n".join(result.output.replace(result.call, "") for _, result in results))
    error = None
    if all(result.data.get("invalid") for _, result in results):
        error = 0
    elif all(result.outcome != "ok" for _, result in results) and len(got) > 40:
        # Shorter failures are usually searches that found nothing.
        error = zlib.crc32(got.encode())
    waits = bool(_WAITS.search(asked.replace("\\n", " "))) and all(
        r.outcome == "ok" or r.data.get("exit_code") for _, r in results
    )
    return Move(zlib.crc32((asked + got).encode()), error, waits)


def diagnose(history: Sequence[Move], known: frozenset[int] = frozenset()) -> str | None:
    """Say what the latest moves repeat. `known` are actions that an earlier attempt was stuck on."""
    moves = list(history)
    if len(moves) >= GRACE and all(move.action in known for move in moves[-GRACE:]):
        return "repeating what an earlier attempt was stuck on"
    for length in range(1, _LONGEST_CYCLE + 1):
        cycle = [move.action for move in moves[-length:]]
        polling = any(move.waits for move in moves[-length:])
        repeats = _POLLS // length if polling else 3 if len(set(cycle)) == 1 else 2
        if (
            len(moves) >= length * repeats
            and [move.action for move in moves[-length * repeats :]] == cycle * repeats
        ):
            if cycle == [TALK.action]:
                return "talking without acting"
            return f"repeating the same {'call' if length == 1 else f'{length} calls'} with the same result"
    latest = moves[-_SAME_ERRORS:]
    errors = {None if move.waits else move.error for move in latest}
    if len(latest) == _SAME_ERRORS and len(errors) == 1 and None not in errors:
        return "getting the same error again and again"
    return None
