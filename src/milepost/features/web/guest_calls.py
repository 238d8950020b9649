"""Calling the web modules inside the sandbox."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field

from milepost.events import Json
from milepost.sandbox.base import GuestError, Sandbox
from milepost.tools.base import ToolContext, ToolError, ToolResult
from milepost.tools.results import output_budget, stored_images

PageNumber = Annotated[int, Field(ge=1)]
_SPARE_SECONDS = 90
"""For starting the browser or parsing a document; the guest keeps to `web.timeout` by itself."""


def limits(context: ToolContext) -> Json:
    web = context.settings.web
    return {
        "budget": output_budget(context),
        "seconds": web.timeout,
        "max_bytes": int(web.max_download_mb * 10**6),
    }


async def ask_guest(
    context: ToolContext, module: str, function: str, arguments: Json, sandbox: Sandbox | None = None
) -> Json:
    seconds = 2 * context.settings.web.timeout + _SPARE_SECONDS
    try:
        answer: Json = await (sandbox or context.sandbox).call(module, function, arguments, timeout=seconds)
    except GuestError as error:
        raise ToolError(str(error)[:1000]) from None
    return answer


def web_result(answer: Json, context: ToolContext) -> ToolResult:
    """Failures are untrusted too, since they quote what a site said."""
    return ToolResult(
        answer["text"],
        ok=answer.get("ok", True),
        images=stored_images(answer, context),
        untrusted=True,
        sources=tuple(answer.get("sources", ())),
    )
