"""What stands in the place of text that stays behind."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from milepost.messages import say


class Masks(NamedTuple):
    input: str
    memory: str
    secret: str


@cache
def masks_in(language: str) -> Masks:
    """They stand inside a run's own sentences and files, so they take the language of its goal."""
    return Masks(
        *(say(code, language) for code in ("share.mask_input", "share.mask_memory", "share.mask_secret"))
    )
