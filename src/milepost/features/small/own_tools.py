"""The user's own tools in the hands of a small model, which tends to repeat a call that has worked."""

from __future__ import annotations

from dataclasses import replace

from milepost.engine.thread import Thread
from milepost.events import Json, ToolCall
from milepost.tools.base import Tool, ToolContext, ToolResult

_DONE_ALREADY = (
    'Not run again: it worked the first time. Now call submit with status "done", or do what is left.'
)


def without_repeats(thread: Thread, tool: Tool) -> Tool:
    """So that a message is not sent, or an order placed, twice in a row."""

    async def run_unless_repeated(arguments: Json, context: ToolContext) -> ToolResult:
        last = _just_worked(thread)
        if last and (last.name, last.arguments) == (tool.name, arguments):
            return ToolResult(_DONE_ALREADY)
        return await tool.run(arguments, context)

    return replace(tool, run=run_unless_repeated)


def _just_worked(thread: Thread) -> ToolCall | None:
    """The latest call, unless it failed or the user has spoken since."""
    for message in reversed(thread.messages):
        if message.call:
            return None if message.is_error else message.call
        if any(message is said for said in thread.pinned):
            break
    return None
