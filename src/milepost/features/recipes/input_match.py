"""Decides which file is which of a recipe's inputs: by shape, and by name only between equals."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from milepost.features.recipes.drift import Fit, compare, name_likeness
from milepost.features.recipes.format import Input, Shape

_CLEARLY_NEARER = 0.15


@dataclass(frozen=True)
class File:
    name: str
    """As the user knows it."""
    source: Path
    """A copy on the host, which no script can reach."""
    place: str
    """Where it is on the bench."""
    shape: Shape


@dataclass
class Match:
    file: File
    fit: Fit
    variant: int
    """Which of the input's shapes it was held to."""


def best(file: File, wanted: Input) -> Match:
    matches = (Match(file, compare(file.name, shape, file.shape), n) for n, shape in enumerate(wanted.shapes))
    return max(matches, key=lambda match: (*match.fit.rank[:2], match.variant))


def assign(files: list[File], inputs: Mapping[str, Input], least: float = 0.01) -> dict[str, Match]:
    """A file whose likeness to an input is under `least` is never taken for it."""

    def nearness(key: str, match: Match) -> float:
        return name_likeness(match.file.name, inputs[key].name)

    def is_equal(match: Match, other: Match) -> bool:
        return match.fit.rank[:2] == other.fit.rank[:2]

    pairs = [(key, best(file, wanted)) for key, wanted in inputs.items() for file in files]
    pairs = [(key, match) for key, match in pairs if match.fit.likeness >= least]
    pairs.sort(key=lambda pair: (*pair[1].fit.rank[:2], round(nearness(*pair), 2)), reverse=True)
    found: dict[str, Match] = {}
    while pairs:
        (key, match), *rest = pairs
        rivals = [
            (k, other)
            for k, other in rest
            if (k == key or other.file == match.file) and is_equal(match, other)
        ]
        exact = PurePosixPath(match.file.name).name == PurePosixPath(inputs[key].name).name
        if not exact and any(nearness(key, match) - nearness(*rival) < _CLEARLY_NEARER for rival in rivals):
            match.fit.say("guessed", input=inputs[key].name)
        found[key] = match
        pairs = [(k, other) for k, other in rest if k != key and other.file != match.file]
    return found
