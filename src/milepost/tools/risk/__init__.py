"""Rates a call low, medium or high from its parsed text and what it can reach.

A rating catches a model's mistakes; it cannot see into a script that the call runs. The sandbox is the wall.
"""

from __future__ import annotations

from milepost.events import Json
from milepost.messages import coded
from milepost.tools.base import Rating, ToolContext
from milepost.tools.risk.reach import Reach, Scope, worst

_UNREADABLE = Rating("high", coded("risk.too_deep"))


def rate_command(command: str, reach: Reach) -> Rating:
    from milepost.tools.risk.script import rate_script  # The parsers are not needed before the first call.

    try:
        return rate_script(command, Scope(reach))
    except (RecursionError, MemoryError):
        return _UNREADABLE


def rate_code(code: str, reach: Reach) -> Rating:
    from milepost.tools.risk.code import rate_python
    from milepost.tools.risk.script import rate_script

    try:
        return rate_python(code, Scope(reach), rate_script)
    except (RecursionError, MemoryError):
        return _UNREADABLE


def rate_write(path: str, reach: Reach) -> Rating:
    return worst([Rating("medium", coded("risk.writes_file")), Scope(reach).writing(path)])


def reach_of(context: ToolContext) -> Reach:
    sandbox = context.settings.sandbox
    bare_host = sandbox.backend == "none"
    return Reach(
        users_folder=context.started.workspace is not None,
        network=bare_host or sandbox.network != "none" or bool(sandbox.allow_hosts),
        bare_host=bare_host,
        workspace=str(context.workspace) if bare_host else "/workspace",
        real_path=context.started.workspace or "",
    )


async def shell_risk(arguments: Json, context: ToolContext) -> Rating:
    return rate_command(str(arguments.get("command", "")), reach_of(context))


async def python_risk(arguments: Json, context: ToolContext) -> Rating:
    return rate_code(str(arguments.get("code", "")), reach_of(context))


async def write_risk(arguments: Json, context: ToolContext) -> Rating:
    return rate_write(str(arguments.get("path", "")), reach_of(context))
