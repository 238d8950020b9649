"""The workspace's files for a model: the tools that read and edit them, and the overview that it starts with."""

from __future__ import annotations

import io

from milepost.events import Json
from milepost.guest.paging import page
from milepost.sandbox.base import GuestError, Sandbox, call_with_engines
from milepost.tools.base import ToolContext, ToolError, ToolResult, tool
from milepost.tools.results import output_budget, stored_images
from milepost.tools.risk import write_risk

_PAST_RESULT = "result:"
_SEARCH_SECONDS = 30
_EXAMINING_SECONDS = 90
_COUNTING_SECONDS = 510
_BUDGET = 2500


@tool(risk="low", read_only=True, resumable=True, private=False)
async def read_file(
    context: ToolContext, path: str, offset: int | None = None, limit: int | None = None
) -> ToolResult:
    """Read a file, document or image, or list a folder. offset is the first line, limit the number of lines."""
    offset, limit = offset or 1, limit if limit and limit > 0 else None
    if path.startswith(_PAST_RESULT):
        return _past_result(context, path.removeprefix(_PAST_RESULT).strip(), offset, limit)
    arguments = {"path": path, "offset": offset, "limit": limit, "budget": output_budget(context)}
    in_a_project = {"in_a_project": True} if context.started.workspace else {}
    return await in_sandbox(context, "files.contents", "read", arguments | in_a_project)


@tool(risk=write_risk, private=False)
async def write_file(context: ToolContext, path: str, content: str) -> ToolResult:
    """Create or replace a text file, making its folders."""
    return await in_sandbox(context, "files.contents", "write", {"path": path, "content": content})


@tool(risk=write_risk, private=False)
async def edit_file(context: ToolContext, path: str, old: str, new: str, every: bool = False) -> ToolResult:
    """Replace old with new in a text file, docx or pptx. old must match once, unless every."""
    return await in_sandbox(
        context, "files.contents", "edit", {"path": path, "old": old, "new": new, "every": every}
    )


async def in_sandbox(
    context: ToolContext, module: str, function: str, arguments: Json, seconds: float = 60
) -> ToolResult:
    """Call a guest function that works on `arguments["path"]`, and make its answer a result."""
    seconds = max(context.settings.sandbox.timeout, seconds)
    try:
        answer = await call_with_engines(context.sandbox, module, function, arguments, seconds)
    except GuestError as error:
        raise ToolError(f"Cannot {function} {arguments['path']}: {error}") from None
    return ToolResult(
        answer["text"],
        ok=answer.get("ok", True),
        images=stored_images(answer, context),
        data=answer.get("data", {}),
    )


def _past_result(context: ToolContext, name: str, offset: int, limit: int | None) -> ToolResult:
    past = context.past_call(name)
    if past is None:
        raise ToolError(f"No finished call is labelled {name!r}. Use a result's label, as in result:c12.")
    _, finished = past
    text = context.blobs.get(finished.blob).decode(errors="replace") if finished.blob else finished.output
    budget = output_budget(context)
    # No other tool can reach the rest of a cut line here, so long lines are folded instead.
    folded = "\n".join(
        line[start : start + budget]
        for line in text.split("\n")
        for start in range(0, len(line) or 1, budget)
    )
    return ToolResult(
        page(io.StringIO(folded), offset, limit, budget), images=finished.images, untrusted=finished.untrusted
    )


@tool(risk="low", read_only=True, resumable=True, private=False)
async def search_files(
    context: ToolContext, name: str = "", text: str = "", path: str = ".", regex: bool = False
) -> ToolResult:
    """Find files by name or content (grep), ignoring case. name: part of a path, or a glob such as *.csv.
    text: what to look for, in any encoding and inside PDF, Word, PowerPoint and Excel documents.
    path: the folder to search. 搜索、查找文件。"""
    limits = {"budget": output_budget(context), "seconds": _SEARCH_SECONDS}
    arguments = {"path": path, "name": name, "text": text, "regex": regex, **limits}
    return await in_sandbox(context, "files.search", "search", arguments, 3 * _SEARCH_SECONDS)


@tool(risk="low", read_only=True, resumable=True, private=False)
async def inspect_table(
    context: ToolContext, path: str, sheet: str | None = None, table: str | int | None = None
) -> ToolResult:
    """Columns, gaps and the line that loads a CSV, workbook, Parquet or JSONL file."""
    arguments = {
        "path": path,
        "sheet": sheet,
        "table": table,
        "budget": output_budget(context),
        "seconds": _EXAMINING_SECONDS,
    }
    return await in_sandbox(context, "tables", "inspect", arguments, _EXAMINING_SECONDS + _COUNTING_SECONDS)


class Overview(str):
    """The text, with a plainer form for a small model."""

    plain: str

    def __new__(cls, full: str, plain: str = "") -> Overview:
        overview = super().__new__(cls, full)
        overview.plain = plain or full
        return overview


async def workspace_overview(sandbox: Sandbox) -> Overview:
    """The files with their sizes, how to load the first few tables, and the first lines of some texts."""
    # A workbook can be built to exhaust its reader's memory, and the listing is still worth having.
    for tables in (True, False):
        try:
            arguments = {"budget": _BUDGET, "tables": tables}
            return Overview(**await sandbox.call("files.overview", "overview", arguments, timeout=30))
        except GuestError as error:
            cause = str(error)
    return Overview(f"The workspace could not be listed ({cause}). Look at it with read_file.")
