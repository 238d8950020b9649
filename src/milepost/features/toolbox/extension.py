"""The stored tools in a run: by `call_tool`, named in the system text, and as commands in the sandbox."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import AbstractAsyncContextManager, nullcontext

from milepost.config import Settings, paths
from milepost.engine.extension import Extension, OpenSandbox
from milepost.events import RunStarted
from milepost.tools.base import Tool


class StoredTools(Extension):
    context_is_private = False

    def tools(self, settings: Settings, started: RunStarted) -> Iterable[Tool]:
        from milepost.features.toolbox.tools import offered

        return offered(started.owner)

    def context(self, settings: Settings, started: RunStarted) -> str:
        if not (settings.memory.use and _has_some(settings, started)):
            return ""
        from milepost.features.toolbox.relay import fitting_tools

        return fitting_tools(started)

    def beside_sandbox(self, opened: OpenSandbox) -> AbstractAsyncContextManager[object]:
        if not _has_some(opened.settings, opened.started):
            return nullcontext()
        from milepost.features.toolbox.relay import relaying

        return relaying(opened)


def _has_some(settings: Settings, started: RunStarted) -> bool:
    usable = settings.sandbox.backend != "none" and not started.action
    return usable and any((paths.owner_home(started.owner) / "toolbox").glob("*/tool.json"))


extension = StoredTools()
