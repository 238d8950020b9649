"""What a run is told of memory, the tools that reach it, and what the run leaves there."""

from __future__ import annotations

from collections.abc import Iterable

from milepost.config import Settings
from milepost.engine.extension import EVERY_PROFILE, Extension, Stop
from milepost.events import RunStarted
from milepost.features.memory.archive import archive_run
from milepost.features.memory.context import standing_context
from milepost.features.memory.tools import find_skills, load_skill, recall, remember
from milepost.tools.base import Tool


class MemoryExtension(Extension):
    listed = {"remember": (EVERY_PROFILE,), "recall": (EVERY_PROFILE,)}

    def tools(self, settings: Settings, started: RunStarted) -> Iterable[Tool]:
        if settings.memory.use:
            yield from (remember, recall, find_skills, load_skill)
        if settings.memory.use and started.action:
            from milepost.features.memory.distil import distil_skill

            # Only the run that `milepost skills distil` starts can distil.
            if started.action.arguments.get("name") == distil_skill.name:
                yield distil_skill

    def context(self, settings: Settings, started: RunStarted) -> str:
        return standing_context(settings, started)

    def after_run(self, stop: Stop) -> None:
        archive_run(stop.settings, stop.store, stop.blobs, stop.started, stop.stopped)


extension = MemoryExtension()
