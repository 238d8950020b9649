"""A run's sources: their tools, also for the auditor, and their overview in the system text."""

from __future__ import annotations

from collections.abc import Iterable

from milepost.config import Settings
from milepost.engine.extension import Extension, tool_for
from milepost.events import RunStarted
from milepost.tools.base import Tool

# Not "*", since a tool that every profile has cannot be reached through call_tool.
_PROFILES = ("general", "analyst", "coder", "researcher")


class Databases(Extension):
    listed = {"sql": _PROFILES, "describe_source": _PROFILES}

    def tools(self, settings: Settings, started: RunStarted) -> Iterable[Tool]:
        # A recipe that was not given its source should hear that, and not that there is no such tool.
        if not (settings.sources or tool_for(started.action)):
            return ()
        from milepost.features.sources import tools

        return tools.sql, tools.describe_source

    def auditors_tools(self, settings: Settings, started: RunStarted) -> Iterable[Tool]:
        if not settings.sources:
            return ()
        from milepost.features.sources import tools

        return tools.sql_for_the_auditor, tools.describe_source

    def context(self, settings: Settings, started: RunStarted) -> str:
        if not settings.sources:
            return ""
        from milepost.features.sources.briefing import about_sources

        return about_sources(settings, started)


extension = Databases()
