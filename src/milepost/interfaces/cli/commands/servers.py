"""The commands that serve the web app, MCP clients and editors."""

from typing import Any

import click

from milepost.interfaces.cli.options import conversation_options, open_runs, settings_options
from milepost.messages import coded


@click.command(name="serve")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="Default: 8420. 0 picks a free one.")
@click.option("--host", metavar="ADDRESS", help="Default: 127.0.0.1, this machine only.")
@settings_options
def serve_command(port: int | None, host: str | None, config: str | None, **options: Any) -> None:
    """Serve the web app and the HTTP API."""
    from milepost import plugins
    from milepost.config.load import LiveSettings, overrides
    from milepost.interfaces.cli.background import chatting_if_possible
    from milepost.interfaces.web.server import serve
    from milepost.interfaces.web.site import Site

    server = {name: value for name, value in {"host": host, "port": port}.items() if value not in (None, "")}
    settings = LiveSettings(config, overrides(**options) | {"server": server})
    beside = [chatting_if_possible, *(each.beside for each in plugins.modules("background"))]
    serve(Site(settings, beside), click.echo)


@click.command(name="mcp")
@settings_options
def mcp_command(config: str | None, **options: Any) -> None:
    """Serve Milepost to an MCP client, over standard input and output."""
    import asyncio

    # First, so that a missing extra is reported by its name.
    import mcp  # noqa: F401

    from milepost.config.load import overrides
    from milepost.interfaces.mcp import serve

    asyncio.run(serve(open_runs(config, overrides(**options))))


@click.command(name="acp")
@conversation_options
def acp_command(
    config: str | None, workspace: str | None, files: tuple[str, ...], checks: tuple[str, ...], **options: Any
) -> None:
    """Serve the Agent Client Protocol to an editor, over standard input and output."""
    import asyncio

    # First, so that a missing extra is reported by its name.
    import acp  # noqa: F401

    from milepost.config.load import overrides
    from milepost.interfaces.acp.agent import serve
    from milepost.runs.conversation import Conversation

    runs, changes = open_runs(config, here=True), overrides(**options)
    if changes.get("model", {}).get("name", runs.settings().model.name) == "manual":
        raise click.UsageError(coded("editor.manual_model"))

    def converse(folder: str) -> Conversation:
        return Conversation(runs, runs.claim_folder(workspace or folder), dict(changes), checks, list(files))

    asyncio.run(serve(runs, converse))
