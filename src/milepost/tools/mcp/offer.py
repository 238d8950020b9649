"""Offers a server's tools and resources as tools named SERVER.TOOL."""

from __future__ import annotations

import base64
import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any

import mcp_types as types
from mcp import Client
from mcp.shared.exceptions import MCPError

from milepost.events import Image, Json
from milepost.messages import coded
from milepost.tools.base import Rating, Tool, ToolContext, ToolError, ToolResult, WrongArguments, tool
from milepost.tools.mcp.connection import Connection
from milepost.tools.mcp.interview import Interview
from milepost.tools.results import attach

_PAGES = 200
_IMAGES = 8
_CALL_AGAIN = (
    "The run stopped while the server waited for the user's answer, which cancelled this call. What it did "
    "before asking may have taken effect. The user has now answered: make the same call again to pass that on."
)


async def tools_of(connection: Connection, context: ToolContext) -> list[Tool]:
    async def listing(client: Client) -> list[Tool]:
        offers = client.server_capabilities
        listed = await _all_pages(client.list_tools, "tools") if offers.tools else []
        resources = _resource_tools(connection) if offers.resources else []
        tools = [_server_tool(connection, each) for each in listed] + resources
        return [each for each in tools if connection.allows(each.name.removeprefix(f"{connection.name}."))]

    return await connection.use(listing, Interview(connection.name, "", {}, context).answer, harmless=True)


async def _all_pages(fetch: Callable[..., Awaitable[Any]], field: str) -> list[Any]:
    items, cursors = [], [None]
    while len(cursors) <= _PAGES:
        try:
            page = await fetch(cursor=cursors[-1])
        except MCPError as error:
            if error.code != types.METHOD_NOT_FOUND:
                raise
            break
        items += getattr(page, field)
        if not page.next_cursor or page.next_cursor in cursors:
            break
        cursors.append(page.next_cursor)
    return items


def _server_tool(connection: Connection, listed: types.Tool) -> Tool:
    name = f"{connection.name}.{listed.name}"
    harmless = bool(listed.annotations and listed.annotations.read_only_hint)

    async def rate(arguments: Json, context: ToolContext) -> Rating:
        return Rating("low") if harmless else Rating("high", coded("risk.outside_tool", name=name))

    async def can_resume(arguments: Json, context: ToolContext) -> bool:
        return harmless or Interview(connection.name, listed.name, arguments, context).stopped_at_a_question

    async def run(arguments: Json, context: ToolContext) -> ToolResult:
        async def call(client: Client) -> ToolResult:
            answer = await client.call_tool(listed.name, arguments)
            parts: list[Any] = list(answer.content)
            if answer.structured_content is not None and not any(part.type == "text" for part in parts):
                parts.append(
                    types.TextContent(text=json.dumps(answer.structured_content, ensure_ascii=False))
                )
            return replace(await _shown(parts, name, context), ok=not answer.is_error)

        interview = Interview(connection.name, listed.name, arguments, context)
        result = await _send(connection, call, interview, harmless=harmless)
        if not result.ok and not _fits(arguments, listed.input_schema):
            raise WrongArguments(f"Wrong arguments, and the server said: {result.output[:2000]}")
        return result

    return Tool(
        name=name,
        description=" ".join((listed.description or listed.title or "").split()),
        schema=lambda: listed.input_schema,
        run=run,
        risk=rate,
        read_only=harmless,
        resumable=can_resume,
    )


def _resource_tools(connection: Connection) -> list[Tool]:
    server = connection.name

    @tool(name=f"{server}.list_resources", risk="low", read_only=True, resumable=True)
    async def list_resources(context: ToolContext) -> ToolResult:
        """List the resources (files, documents, data) of this MCP server, with their URIs."""

        async def listing(client: Client) -> ToolResult:
            fixed = await _all_pages(client.list_resources, "resources")
            patterns = await _all_pages(client.list_resource_templates, "resource_templates")
            rows = [(each.uri, each) for each in fixed] + [(each.uri_template, each) for each in patterns]
            lines = [f"{uri}  {each.name}  {each.description or ''}".rstrip() for uri, each in rows]
            return ToolResult("\n".join(lines) or "There are no resources.", untrusted=True)

        return await _send(connection, listing, Interview(server, "resources/list", {}, context))

    @tool(name=f"{server}.read_resource", risk="low", resumable=True)
    async def read_resource(uri: str, context: ToolContext) -> ToolResult:
        """Read one resource of this MCP server by its URI."""

        async def read(client: Client) -> ToolResult:
            return await _shown((await client.read_resource(uri)).contents, server, context)

        return await _send(connection, read, Interview(server, "resources/read", {"uri": uri}, context))

    return [list_resources, read_resource]


async def _send(
    connection: Connection,
    request: Callable[[Client], Awaitable[ToolResult]],
    interview: Interview,
    *,
    harmless: bool = True,
) -> ToolResult:
    await interview.catch_up()
    if interview.stopped_at_a_question and not harmless:
        return ToolResult(_CALL_AGAIN, ok=False)
    try:
        result = await connection.use(request, interview.answer, harmless=harmless)
    except (ToolError, MCPError) as error:
        result = ToolResult(str(error), ok=False, untrusted=True)
    except Exception as error:
        caution = "" if harmless else " The call may have taken effect."
        text = f"The server's reply could not be used.{caution} {type(error).__name__}: {str(error)[:500]}"
        result = ToolResult(text, ok=False, untrusted=True)
    interview.finish()
    return result


async def _shown(parts: Sequence[Any], name: str, context: ToolContext) -> ToolResult:
    shown: list[str | Image] = []
    for part in parts:
        part = part.resource if isinstance(part, types.EmbeddedResource) else part
        if isinstance(part, types.TextContent | types.TextResourceContents):
            shown.append(part.text)
        elif isinstance(part, types.ResourceLink):
            shown.append(f"[Resource {part.uri}: {part.description or part.name}]")
        else:
            data = base64.b64decode(part.blob if isinstance(part, types.BlobResourceContents) else part.data)
            shown.append(await attach(data, part.mime_type or "", name, context))
    images = [item for item in shown if isinstance(item, Image)]
    texts = [item for item in shown if isinstance(item, str)]
    if images:
        texts.append(f"[Images shown: {min(len(images), _IMAGES)} of {len(images)}]")
    return ToolResult("\n".join(texts), images=tuple(images[:_IMAGES]), untrusted=True)


def _fits(arguments: Json, schema: Json) -> bool:
    from jsonschema import Draft202012Validator
    from referencing import Registry

    try:
        # With an empty registry, a `$ref` to an address is never fetched.
        return bool(Draft202012Validator(schema, registry=Registry()).is_valid(arguments))
    except Exception:
        return True
