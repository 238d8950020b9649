"""What every top-level conversation is told, and how one is opened."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from milepost.engine.run import Run
from milepost.engine.thread import Thread
from milepost.events import Json, ThreadStarted
from milepost.tools.base import Tool

RESTARTED = (
    "The run was stopped and resumed. Files and installed packages survived; "
    "Python variables and background jobs did not."
)
_MOVED = "The run was moved to a new sandbox. Files survived; installed packages, variables and jobs did not."


def restart_note(run: Run) -> str:
    return RESTARTED if run.state.started.workspace or not run.settings.fleet.temporal else _MOVED


async def facts(run: Run) -> Json:
    """The values that prompt templates share."""
    state, overview = run.state, ""
    if any(run.workspace.iterdir()):
        from milepost.tools.overview import workspace_overview

        overview = await workspace_overview(run.sandbox)
    return {
        "goal": state.started.goal,
        "guidance": state.guidance,
        "gates": state.started.checks,
        "plan": state.plan,
        "plan_reason": state.plan_reason,
        "today": state.started.time[:10],
        "overview": overview,
    }


def open_thread(run: Run, tools: Sequence[Tool], name: str = "", **fields: Any) -> Thread:
    name = name or f"t{sum(thread.started.parent is None for thread in run.state.threads.values()) + 1}"
    run.emit(ThreadStarted(thread=name, tools=tuple(tool.spec for tool in tools), **fields))
    return run.state.threads[name]
