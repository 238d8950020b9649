"""The MCP client. The SDK is imported only when a server is first used."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from milepost.config import Settings
from milepost.disk import with_home
from milepost.errors import MissingExtra
from milepost.messages import coded
from milepost.tools.base import Tool, ToolContext
from milepost.tools.definitions import in_workspace, refuse_if_edited
from milepost.tools.mcp.servers import Server, read_servers


def sources(settings: Settings) -> dict[str, Callable[[ToolContext], Awaitable[list[Tool]]]]:
    """For each configured server, a function that connects to it and lists its tools."""
    if not (file := settings.tools.mcp_config):
        return {}
    return {name: partial(_load, name, server, file) for name, server in read_servers(file).items()}


def check(file: str) -> None:
    for name, server in read_servers(file).items():
        server.filled_in(name, file)
        _require_sdk()


def _require_sdk() -> None:
    if find_spec("mcp") is None:
        raise MissingExtra("MCP servers need", "mcp")


async def _load(name: str, server: Server, file: str, context: ToolContext) -> list[Tool]:
    _require_sdk()
    from milepost.tools.mcp.connection import Connection
    from milepost.tools.mcp.offer import tools_of
    from milepost.tools.mcp.signing_in import SignIn

    refuse_if_edited(file, context)
    server, folder = server.filled_in(name, file, context.started.project), Path(file).parent
    if server.env_file:
        refuse_if_edited(server.env_file, context)
    if server.cwd:
        folder /= with_home(server.cwd)
    elif in_workspace(folder, context):
        # `python -m` and `npx` look in the working directory first, where the model could plant code.
        folder = context.folder

    def announce(address: str) -> None:
        context.notify(coded("mcp.sign_in", name=repr(name), address=address), warning=True)

    # An account's user is not at this machine's browser.
    sign_in = SignIn(server, None if context.started.owner else announce)
    connection = await context.resource(
        f"mcp:{name}", lambda: Connection(name, server, folder, context.settings.tools, sign_in)
    )
    return await tools_of(connection, context)
