"""What a model is told about the workspace before it starts."""

from __future__ import annotations

from milepost.sandbox.base import GuestError, Sandbox

_BUDGET = 2500


async def workspace_overview(sandbox: Sandbox) -> str:
    """The files with their sizes, and the first lines of a few tables and texts."""
    try:
        return str(await sandbox.call("overview", "overview", {"budget": _BUDGET}, timeout=30))
    except GuestError as error:
        return f"The workspace could not be listed ({error}). Look at it with read_file."
