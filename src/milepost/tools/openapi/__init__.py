"""Turns OpenAPI 3 documents into tools named API.OPERATION."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from milepost.config import Settings
from milepost.config.tools import ApiSettings, is_url
from milepost.errors import UsageError
from milepost.events import Json
from milepost.messages import coded, edited
from milepost.tools.base import Rating, Tool, ToolContext, ToolResult
from milepost.tools.definitions import decode_definition, read_definition, refuse_if_edited
from milepost.tools.openapi.document import Operation, operations
from milepost.tools.openapi.exchange import Access, origin

_LARGEST_DOCUMENT = 50 * 2**20


def sources(settings: Settings) -> dict[str, Callable[[ToolContext], Awaitable[list[Tool]]]]:
    """For each configured API, a function that reads its document and lists its tools."""
    return {name: partial(_load, name, api) for name, api in settings.tools.apis.items()}


def check(apis: dict[str, ApiSettings]) -> None:
    for name, api in apis.items():
        access = Access(name, api)
        if not is_url(api.spec):
            _tools(name, api, access, read_definition(api.spec, "OpenAPI document"))


async def _load(name: str, api: ApiSettings, context: ToolContext) -> list[Tool]:
    access = Access(name, api)
    if is_url(api.spec):
        text = await _download(api, access, context)
    else:
        text = read_definition(api.spec, "OpenAPI document")
        refuse_if_edited(api.spec, context)
    return await asyncio.to_thread(_tools, name, api, access, text)


async def _download(api: ApiSettings, access: Access, context: ToolContext) -> str:
    from milepost.tools.openapi.exchange import exchange
    from milepost.tools.openapi.request import Request

    own = api.base_url is not None and origin(api.base_url) == origin(api.spec)
    request = Request("GET", api.spec)
    reply = await exchange(request, access if own else None, context, limit=_LARGEST_DOCUMENT)
    if reply.status != 200 or reply.cut:
        cause = "it is too large" if reply.cut else f"HTTP {reply.status}"
        moved = coded("openapi.moved", address=reply.location) if reply.location else ""
        raise UsageError(
            edited(coded("openapi.cannot_fetch", spec=api.spec, cause=cause, moved=moved), access.mask)
        )
    return decode_definition(reply.body, api.spec)


def _tools(name: str, api: ApiSettings, access: Access, text: str) -> list[Tool]:
    found = operations(text, api.spec)
    bases = {server: _base(name, api, access, server) for server in {each.server for each in found}}
    return [_tool(name, each.without(access.supplies), bases[each.server], access) for each in found]


def _base(name: str, api: ApiSettings, access: Access, server: str) -> str:
    if api.base_url:
        return api.base_url
    if not origin(server) or "{" in server:
        raise UsageError(coded("openapi.no_address", spec=api.spec, name=name))
    if access.has_keys and is_url(api.spec) and origin(server) != origin(api.spec):
        raise UsageError(coded("openapi.other_host", spec=api.spec, server=server, name=name))
    return server


def _tool(api: str, operation: Operation, base: str, access: Access) -> Tool:
    reads = operation.method == "GET"

    async def rate(arguments: Json, context: ToolContext) -> Rating:
        return (
            Rating("low")
            if reads
            else Rating("high", coded("risk.api_call", method=operation.method, path=operation.path, api=api))
        )

    async def run(arguments: Json, context: ToolContext) -> ToolResult:
        from milepost.tools.openapi.exchange import exchange, shown
        from milepost.tools.openapi.request import build

        request = await build(operation, base, arguments, context)
        return await shown(
            await exchange(request, access, context), f"{api}.{operation.name}", access, context
        )

    return Tool(
        name=f"{api}.{operation.name}",
        description=operation.description,
        schema=operation.schema,
        run=run,
        risk=rate,
        resumable=reads,
    )
