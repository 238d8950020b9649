"""Serves Milepost itself as an MCP server, over standard input and output."""

from __future__ import annotations

from importlib.metadata import version
from typing import Any, cast

import mcp_types as types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from milepost import plugins, secrets
from milepost.errors import MilepostError
from milepost.interfaces.mcp.tools import file_tools, run_tools
from milepost.runs.service import Runs
from milepost.tools.base import Tool, ToolContext, ToolError, ToolResult

_PATIENCE = 600
"""Seconds for which a run that asks keeps its sandbox and servers alive."""
_INSTRUCTIONS = (
    "Milepost does a task by itself in a sandbox and checks the result. Call start_run, then follow_run until "
    "the status is no longer `running`. Put a `waiting` run's requests to your user, and pass on the reply. "
    "Only the verdict `verified` is safe to pass on unread. verify_work checks work that was made elsewhere."
)


async def serve(runs: Runs) -> None:
    """Runs that are under way when the client leaves stop as `interrupted`, and can be continued."""
    fixed = [*run_tools(runs), *file_tools(runs)]

    def offered() -> list[Tool]:
        return [*fixed, *(each for feature in plugins.modules("mcp") for each in feature.tools(runs))]

    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_listed(each) for each in offered()])

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            tools = {each.name: each for each in offered()}
            if params.name not in tools:
                raise ToolError(f"There is no tool named {params.name!r}. The tools are: {', '.join(tools)}.")
            # None of these tools belongs to a run, so none takes a context.
            result = await tools[params.name].run(params.arguments or {}, cast(ToolContext, None))
        except (MilepostError, OSError) as error:
            result = ToolResult(str(error), ok=False)
        return _sent(result)

    server: Server[Any] = Server(
        "milepost",
        version=version("milepost"),
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    # Runs are stopped first, while the SDK still keeps stray output off the wire.
    async with stdio_server() as (incoming, outgoing), runs.serving(_PATIENCE, lasting=False):
        await server.run(incoming, outgoing, server.create_initialization_options())


def _listed(tool: Tool) -> types.Tool:
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=tool.spec.parameters,
        annotations=types.ToolAnnotations(read_only_hint=tool.read_only),
    )


def _sent(result: ToolResult) -> types.CallToolResult:
    content: list[types.ContentBlock] = [types.TextContent(text=secrets.redact_json(result.output))]
    if file := result.data.get("file"):
        content.append(types.EmbeddedResource(resource=types.BlobResourceContents(**file)))
    if image := result.data.get("image"):
        content.append(types.ImageContent(**image))
    return types.CallToolResult(content=content, is_error=not result.ok)
