"""`sql` and `describe_source`."""

from __future__ import annotations

import asyncio
import csv
import io
import os
import shlex
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import PurePosixPath

from milepost.errors import MilepostError
from milepost.events import InputAnswered, InputRequested, Json
from milepost.features.sources import asking, overview
from milepost.features.sources.registry import Source, Sources
from milepost.messages import coded
from milepost.proof import queries
from milepost.sandbox.base import Sandbox
from milepost.tools.base import Rating, ToolContext, ToolError, ToolResult, tool
from milepost.tools.results import output_budget

Parameters = dict[str, str | int | float | bool | None]
_TO_TRY = 10
_SAMPLE = 5


def _given(name: str, context: ToolContext) -> Source:
    if name not in context.settings.sources:
        raise ToolError(
            coded("source.not_given", name=name, given=", ".join(context.settings.sources) or "-")
        )
    return Sources(context.started.owner).get(name)


async def _known_writes(context: ToolContext) -> set[tuple[str, str]]:
    return await context.resource("known writes", lambda: nullcontext(set[tuple[str, str]]()))


async def _rate(arguments: Json, context: ToolContext) -> Rating:
    """The database tells a write from a query, by refusing it on a read-only connection."""
    name, query = str(arguments.get("source")), str(arguments.get("query"))
    try:
        source = _given(name, context)
        if not source.writable or arguments.get("save_as") or context.settings.approve == "never":
            return Rating("low")
        if (name, query) not in await _known_writes(context):
            trial = {"query": query, "parameters": arguments.get("parameters") or {}}
            await asking.ask(source, {"do": "try", "timeout": min(_TO_TRY, source.timeout), **trial})
            return Rating("low")
    except asking.NotAQuery:
        pass
    except MilepostError:
        return Rating("low")  # The call itself meets the same fault, still read-only.
    return Rating("high", coded("source.write", name=name), each_time=True)


def _is_approved(context: ToolContext) -> bool:
    """A person has said yes to this very call, as a write."""
    asked = False
    for event in context.store.events(context.started.run):
        if isinstance(event, InputRequested) and event.request == context.call:
            asked = event.each_time
        elif isinstance(event, InputAnswered) and event.request == context.call:
            return asked and event.approved and not event.automatic
    return False


async def _can_resume(arguments: Json, context: ToolContext) -> bool:
    return not _is_approved(context)


@tool(risk=_rate, resumable=_can_resume)
async def sql(
    source: str, query: str, context: ToolContext, save_as: str = "", parameters: Parameters | None = None
) -> ToolResult:
    """Run one SQL statement on a database source. Shows the first rows; save_as, a .parquet or .csv path, keeps
    all of them for Python. parameters are bound to :name marks: always give a period's dates so, as ISO text."""
    if not save_as and (found := _given(source, context)).writable:
        if _is_approved(context):
            return await _write(found, query, parameters or {})
        try:
            return await _read(source, query, context, "", parameters or {})
        except asking.NotAQuery:
            if context.settings.approve == "never" or context.started.action:
                raise ToolError(coded("source.nobody_approves", name=source)) from None
            (await _known_writes(context)).add((source, query))
            raise ToolError("Not run: a write needs the user's own yes. Call it again to ask them.") from None
    return await _read(source, query, context, save_as, parameters or {})


@tool(name="sql", risk="low", resumable=True)
async def _only_reading(
    source: str, query: str, context: ToolContext, save_as: str = "", parameters: Parameters | None = None
) -> ToolResult:
    return await _read(source, query, context, save_as, parameters or {})


sql_for_the_auditor = replace(_only_reading, description=sql.description)


@tool(risk="low", read_only=True, resumable=True)
async def describe_source(source: str, context: ToolContext, search: str = "") -> str:
    """A database source's tables, with columns, keys, comments and sizes. search: a table's name, or words."""
    found = await asyncio.to_thread(asking.catalogue, _given(source, context))
    return overview.describe(found.tables, search, min(output_budget(context), 8000))


async def _write(source: Source, statement: str, parameters: Parameters) -> ToolResult:
    changed = (await asking.ask(source, {"do": "write", "query": statement, "parameters": parameters}))[
        "changed"
    ]
    return ToolResult("Done, and committed." + ("" if changed is None else f" Rows changed: {changed}."))


async def _read(
    name: str, query: str, context: ToolContext, save_as: str, parameters: Parameters
) -> ToolResult:
    path = save_as and _in_workspace(save_as, context)
    if path:
        # First, so that no fault can leave old rows to be taken for new ones.
        await _run(context.sandbox, "rm -f -- {}", path)
    job = {"do": "read", "query": query, "parameters": parameters, "folder": str(context.folder)}
    job["format"] = PurePosixPath(path).suffix.lower()
    async with asking.working_aside(_given(name, context), job) as worker:
        answer = await asyncio.to_thread(worker.answer)
        if path:
            await _receive(worker, context.sandbox, path)
    asked = {"source": name, "query": query, "parameters": parameters}
    asked |= {key: answer[key] for key in ("time", "rows", "columns")}
    data = {queries.SAVED: asked | {"path": path}} if path else {queries.SHOWN: asked}
    return ToolResult(_report(answer, path, output_budget(context)), data=data)


def _in_workspace(save_as: str, context: ToolContext) -> str:
    path = PurePosixPath(save_as.removeprefix("/workspace/"))
    if path.is_absolute() or ".." in path.parts or path.suffix.lower() not in (".parquet", ".csv"):
        raise ToolError("save_as must be a .parquet or .csv path in the workspace, such as orders.parquet.")
    if str(path) in context.started.files:
        raise ToolError(f"{path} is one of the user's inputs. Save under another name.")
    return str(path)


async def _receive(worker: asking.Worker, sandbox: Sandbox, path: str) -> None:
    """Through the sandbox, so that its rules on links and protected files hold. The file appears whole."""
    draft = str(PurePosixPath(path).with_name(f".{os.urandom(8).hex()}.tmp"))
    part = f"{draft}.part"
    try:
        while piece := await asyncio.to_thread(worker.piece):
            await sandbox.write(part, piece)
            await _run(sandbox, "cat -- {0} >> {1} && rm -- {0}", part, draft)
        await _run(sandbox, "mv -f -- {} {}", draft, path)
    except BaseException:
        with suppress(MilepostError):
            await asyncio.shield(_run(sandbox, "rm -f -- {} {}", draft, part))
        raise


async def _run(sandbox: Sandbox, command: str, *paths: str) -> None:
    ran = await sandbox.run(command.format(*map(shlex.quote, paths)), timeout=120)
    if ran.exit_code != 0:
        raise ToolError(f"The snapshot cannot be saved there: {ran.output.strip()}")


def _report(answer: Json, path: str, room: int) -> str:
    names = [column["name"] for column in answer["columns"]]
    lines = [_line(names)]
    for row in answer["head"][: _SAMPLE if path else None]:
        if (room := room - len(line := _line(row))) < 0:
            break
        lines.append(line)
    table, shown, rows = "".join(lines), len(lines) - 1, answer["rows"]
    if path:
        kinds = ", ".join(map(" ".join, zip(names, answer["stored_as"], strict=True)))
        return f"Saved {rows} rows as {path}, with {kinds}.\n{table}"
    if shown == rows:
        return table + ("" if rows else "[No rows.]")
    return f"{table}[The first {shown} of {'' if answer['complete'] else 'at least '}{rows} rows. save_as keeps all.]"


def _line(cells: list[str | None]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow("NULL" if cell is None else cell for cell in cells)
    return text.getvalue()
