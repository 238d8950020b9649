"""What a run is called. Milepost writes the goal of a fixed step, so that can be put in either language."""

from __future__ import annotations

from contextlib import suppress

from milepost import plugins
from milepost.events import Event, RunStarted
from milepost.messages import Coded


def title_of(started: Event | None, goal: str) -> Coded:
    """The goal as it was logged, with the code and values that its feature gives it. A person's own words have none."""
    if isinstance(started, RunStarted) and started.action:
        for feature in plugins.modules("titles"):
            with suppress(LookupError, TypeError):  # An export may have dropped the arguments.
                if said := feature.title(started.action, started.files):
                    return Coded(goal, said.code, said.values)
    return Coded(goal)
