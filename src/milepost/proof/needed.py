"""The calls that some files or variables depend on, from the record of what each call used."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from milepost.record import Step


@dataclass(frozen=True)
class Effects:
    """What one call did, statement by statement."""

    steps: Sequence[Step]
    anyway: bool = False
    """It is wanted for itself, as for what it printed."""


def needed(
    calls: Sequence[Effects], files: Collection[str] = (), variables: Collection[str] = ()
) -> list[int]:
    """Their places. A call is made again whole, so all that any of its statements uses counts."""
    files, variables, kept = set(files), set(variables), []
    for place, call in reversed(list(enumerate(calls))):
        if call.anyway or any(
            files.intersection(step.wrote) or variables.intersection((*step.sets, *step.changes))
            for step in call.steps
        ):
            kept.append(place)
            for step in reversed(call.steps):
                variables = variables.difference(step.sets).union(step.uses, step.changes)
                files = files.difference(step.wrote).union(step.read)
    return kept[::-1]
