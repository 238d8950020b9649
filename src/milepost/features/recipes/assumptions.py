"""What the saved run assumed, as a later run may say it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from milepost.features.recipes import blanks
from milepost.features.recipes.format import Manifest
from milepost.guest.text.numbers import narrow
from milepost.messages import say

_NUMBER = re.compile(r"(?<![A-Za-z\d.])\d+(?:[.,]\d+)*")
_PERIOD = re.compile(r"(?:(?<![\d.,])0?1(?:st)?[-/. ])?\0(?:[-/. ]?0?1(?![\d%]|[.,]\d))?")
"""A masked blank. Every month has a first day."""


def told(filling: blanks.Filling, text: str, language: str) -> str:
    """With this run's period and files, unless it speaks of the saved run's data."""
    if is_of_saved_data(filling.manifest, text):
        return say("recipe.assumed_then", language, {"text": text})
    return filling.prose(text)


def is_of_saved_data(saved: Manifest, text: str) -> bool:
    """It has a count, an amount or a day that is neither the period's nor a rule of the goal."""
    return not set(_numbers(saved, text)) <= set(_numbers(saved, saved.goal))


def _numbers(saved: Manifest, text: str) -> Iterator[str]:
    general = blanks.masked(blanks.in_prose(saved, text, {*saved.inputs, *saved.parameters}), "\0")
    return (each.replace(",", "") for each in _NUMBER.findall(_PERIOD.sub(" ", narrow(general))))
