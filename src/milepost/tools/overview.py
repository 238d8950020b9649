"""What a model is told about the workspace before it starts."""

from __future__ import annotations

from milepost.sandbox.base import GuestError, Sandbox

_BUDGET = 2500


async def workspace_overview(sandbox: Sandbox) -> str:
    """The files with their sizes, how to load the first few tables, and the first lines of some texts."""
    # A workbook can be built to exhaust its reader's memory, and the listing is still worth having.
    for tables in (True, False):
        try:
            return str(
                await sandbox.call("overview", "overview", {"budget": _BUDGET, "tables": tables}, timeout=30)
            )
        except GuestError as error:
            cause = str(error)
    return f"The workspace could not be listed ({cause}). Look at it with read_file."
