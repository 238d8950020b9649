"""The web tools, and the profile that always has them."""

from __future__ import annotations

from collections.abc import Iterable

from milepost.config import Settings
from milepost.engine.extension import Extension
from milepost.events import RunStarted
from milepost.tools.base import Tool


class Web(Extension):
    listed = {"web_search": ("researcher",), "fetch": ("researcher",)}

    def tools(self, settings: Settings, started: RunStarted) -> Iterable[Tool]:
        from milepost.features.web import browser, tools

        return tools.web_search, tools.fetch, *browser.TOOLS


extension = Web()
