"""Offers each repository in the toolbox as a tool."""

from __future__ import annotations

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import Field

from milepost.features.toolbox.stored_tools import StoredTool, Toolbox
from milepost.runs.service import Runs
from milepost.tools.base import Tool, ToolResult, tool


def tools(runs: Runs) -> list[Tool]:
    toolbox = Toolbox()
    return [_offer(runs, toolbox, stored) for stored in toolbox.list()]


def _offer(runs: Runs, toolbox: Toolbox, stored: StoredTool) -> Tool:
    @tool(name=f"toolbox_{stored.name}")
    async def run(
        command: str, workspace: str | None = None, timeout: Annotated[float, Field(gt=0, le=3600)] = 120
    ) -> ToolResult:
        """Runs a bash command in a sandbox that has this tool. `workspace` is the absolute path of the folder
        to work in; without one, files are thrown away.
        """
        with tempfile.TemporaryDirectory(prefix="milepost-mcp-", ignore_cleanup_errors=True) as scratch:
            folder = runs.claim_folder(workspace) if workspace else Path(scratch)
            result = await toolbox.run(stored.name, command, folder, runs.settings(), timeout)
        ending = f"Timed out after {timeout:g} s" if result.timed_out else f"Exit code {result.exit_code}"
        return ToolResult(f"{result.output.rstrip()}\n[{ending}]".lstrip(), ok=result.exit_code == 0)

    return replace(run, description=f"{stored.description}\nUsage: {stored.usage}\n{run.description}")
