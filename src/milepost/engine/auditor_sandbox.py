"""An auditor's sandbox, which holds only what the run was given or fetched."""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from milepost.disk import remove_tree
from milepost.engine.run import Run
from milepost.events import Json
from milepost.proof import code_questions, file_roles
from milepost.proof.case import Case
from milepost.proof.scratch import write_out
from milepost.sandbox import open_sandbox
from milepost.sandbox.base import Mount, Sandbox
from milepost.store.trees import Entry
from milepost.tools.base import Tool, ToolContext, ToolError, ToolResult
from milepost.tools.python import warm_up

PAGES = "fetched-pages"


def inputs_of(case: Case) -> dict[str, Entry]:
    downloaded = {path for call in case.calls if call.downloads for path in call.wrote}
    given = case.handed_in
    if case.is_about_code and code_questions.is_one(case):
        # It is about the program as earlier turns have left it.
        given = {path: entry for path, entry in case.files.items() if not file_roles.is_by_product(path)}
    inputs = given | {path: case.files[path] for path in downloaded & case.files.keys()}
    return {path: entry for path, entry in (inputs | case.read_tables).items() if entry.kind == "file"}


def blind(tool: Tool) -> Tool:
    """Nothing that it does can change the workspace, and the actor's results are closed to it."""

    async def call(arguments: Json, context: ToolContext) -> ToolResult:
        if str(arguments.get("path", "")).startswith("result:"):
            raise ToolError("Earlier results cannot be read here. Run the call again, with less output.")
        return await tool.run(arguments, context)

    return replace(tool, run=call, read_only=True)


@asynccontextmanager
async def opened(run: Run, case: Case, name: str) -> AsyncIterator[Sandbox]:
    """What the auditor saves is kept in its folder's `made`, until the run stops."""
    folder, inputs = case.scratch.audits.source / name, inputs_of(case)
    large = [path for path, entry in inputs.items() if not entry.digest and path not in case.changes]
    await asyncio.to_thread(remove_tree, folder)
    mounts = [Mount(run.workspace / path, f"/proof/large/{number}") for number, path in enumerate(large)]
    sandbox = open_sandbox(case.scratch.spec(folder, *mounts))
    try:
        links = dict(zip(large, map(case.scratch.inside, mounts), strict=True))
        await asyncio.to_thread(_lay_out, case, inputs, links, folder / "work")
        arguments = {"layer": case.scratch.inside(case.scratch.layer), "only_intact": True}
        await sandbox.call("proof.packages", "borrow", arguments, timeout=case.settings.timeout)
        if any(map(file_roles.is_table, inputs)):
            await warm_up(sandbox)
        laid = await asyncio.to_thread(_stamps, folder / "work")
        yield sandbox
    finally:
        await sandbox.close()
    await asyncio.to_thread(_keep_what_was_made, folder, laid)


def _lay_out(case: Case, inputs: dict[str, Entry], links: dict[str, str], work: Path) -> None:
    for path, entry in inputs.items():
        (work / path).parent.mkdir(parents=True, exist_ok=True)
        if entry.digest:
            write_out(case.blobs, entry, work / path)
        elif path in links:
            (work / path).symlink_to(links[path])
    for call in case.calls:
        if call.is_from_outside:
            (work / PAGES).mkdir(exist_ok=True)
            (work / PAGES / f"{call.label}.txt").write_text(
                "\n".join([*(call.sources or [f"{call.name}: {call.text}"]), call.output]), "utf-8"
            )


def _stamps(work: Path) -> dict[Path, int]:
    """No link is followed."""
    paths = (Path(top, name) for top, _, names in os.walk(work) for name in names)
    return {path: path.lstat().st_ctime_ns for path in paths if not path.is_symlink()}


def _keep_what_was_made(folder: Path, laid: dict[Path, int]) -> None:
    """An input that the auditor has left alone is not its version of a file that was changed in place."""
    for path, stamp in _stamps(folder / "work").items():
        if laid.get(path) != stamp:
            target = folder / "made" / path.relative_to(folder / "work")
            target.parent.mkdir(parents=True, exist_ok=True)
            path.rename(target)
    for name in ("work", "sandbox"):
        remove_tree(folder / name)
