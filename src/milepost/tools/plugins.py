"""Tools that a user adds: by entry point, and what to say of MCP servers and APIs before a run."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from milepost.config import Settings
from milepost.errors import UsageError
from milepost.messages import coded
from milepost.tools.base import Tool, ToolContext, tool

Loader = Callable[[ToolContext], Awaitable[list[Tool]]]
GROUP = "milepost.tools"
_NAMES = 150
"""Characters of names in one list of `describe_sources`."""


async def from_entry_points(context: ToolContext) -> list[Tool]:
    from importlib.metadata import entry_points

    tools: list[Tool] = []
    for point in await asyncio.to_thread(entry_points, group=GROUP):
        try:
            tools += _tools_in(point.load())
        except (Exception, SystemExit) as error:
            context.notify(
                coded(
                    "plugin.left_out",
                    name=point.name,
                    value=point.value,
                    name2=type(error).__name__,
                    cause=error,
                ),
                warning=True,
            )
    return tools


def _tools_in(offered: Any) -> list[Tool]:
    tools = []
    for item in offered if isinstance(offered, list | tuple) else [offered]:
        if not isinstance(item, Tool) and not callable(item):
            raise TypeError("it must be a tool, a typed function, or a list of them")
        tools.append(item if isinstance(item, Tool) else tool(item))
        # A schema that cannot be built would otherwise break every search that finds this tool.
        _ = tools[-1].spec
    return tools


def configured(settings: Settings) -> dict[str, Callable[[Settings], Mapping[str, Loader]]]:
    """For each kind that is in use, what gives a loader for every server or API. Their tools are named NAME.TOOL."""
    kinds: dict[str, Callable[[Settings], Mapping[str, Loader]]] = {}
    if settings.tools.mcp_config:
        from milepost.tools import mcp

        kinds["MCP servers"] = mcp.sources
    if settings.tools.apis:
        from milepost.tools import openapi

        kinds["HTTP APIs"] = openapi.sources
    return kinds


def describe_sources(settings: Settings) -> str:
    """One bounded line for the system text; empty when nothing is configured. Connects to nothing."""
    servers: Iterable[str] = ()
    if settings.tools.mcp_config:
        from milepost.tools.mcp.servers import read_servers

        with suppress(UsageError):
            servers = read_servers(settings.tools.mcp_config)
    kinds = {"MCP servers": list(servers), "HTTP APIs": list(settings.tools.apis)}
    parts = [f"{kind} ({_listed(names)})" for kind, names in kinds.items() if names]
    return f"find_tools also reaches these {' and '.join(parts)}." if parts else ""


def _listed(names: list[str]) -> str:
    shown: list[str] = []
    for name in names:
        if len(", ".join([*shown, name]).encode()) <= _NAMES:
            shown.append(name)
    return ", ".join(shown + ([f"{len(names) - len(shown)} more"] if len(shown) < len(names) else []))


def check_sources(settings: Settings) -> None:
    """Raise UsageError for whatever can be seen to be wrong without a connection."""
    if settings.tools.mcp_config:
        from milepost.tools import mcp

        if both := sorted(mcp.sources(settings).keys() & settings.tools.apis.keys()):
            raise UsageError(coded("config.same_name", both=repr(both[0])))
        mcp.check(settings.tools.mcp_config)
    if settings.tools.apis:
        from milepost.tools import openapi

        openapi.check(settings.tools.apis)
