"""The office tools, and the profiles that always have them."""

from __future__ import annotations

from collections.abc import Iterable

from milepost.config import Settings
from milepost.engine.extension import Extension
from milepost.events import RunStarted
from milepost.tools.base import Tool


class Office(Extension):
    listed = {
        "write_report": ("analyst", "researcher"),
        "edit_workbook": ("analyst",),
        "view_file": ("analyst",),
    }

    def tools(self, settings: Settings, started: RunStarted) -> Iterable[Tool]:
        from milepost.features.office.tools import edit_workbook, view_file, write_report

        return write_report, edit_workbook, view_file


extension = Office()
