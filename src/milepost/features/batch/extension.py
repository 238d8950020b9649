"""Offers the tools, and answers on the receipt for the tables that they read."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from milepost.config import Settings
from milepost.engine.extension import Extension
from milepost.events import RunStarted
from milepost.features.batch import FOR_EACH
from milepost.tools.base import Tool

if TYPE_CHECKING:
    from milepost.proof.findings import Findings


class Batch(Extension):
    def hint(self, settings: Settings, started: RunStarted) -> str:
        if not started.files:
            return ""
        return (
            "To extract from or label many documents or rows by reading them, the actor uses for_each, and to answer "
            "from many documents, search_documents (see find_tools)."
        )

    def tools(self, settings: Settings, started: RunStarted) -> Iterable[Tool]:
        from milepost.features.batch.tools import for_each, search_documents

        return for_each, search_documents

    def action(self, name: str) -> Tool | None:
        if name != FOR_EACH:
            return None
        from milepost.features.batch.tools import for_each

        return for_each

    def examine(self, findings: Findings) -> None:
        calls = findings.case.calls if findings.case.ledger.last_call else ()
        if read := [
            c.finished for c in calls if c.name == FOR_EACH and c.finished and "table" in c.finished.data
        ]:
            from milepost.features.batch.proof import examine

            examine(findings, read)


extension = Batch()
