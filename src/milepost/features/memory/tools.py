"""The `remember` and `recall` tools."""

from __future__ import annotations

import asyncio
from typing import Literal

from milepost.events import Json, ToolFinished
from milepost.features.memory import files
from milepost.features.memory.entries import Entry
from milepost.features.memory.notes import Memory
from milepost.features.memory.trust import holds_files
from milepost.text import brief
from milepost.tools.base import Rating, ToolContext, ToolError, ToolResult, tool

_NOT_EVIDENCE = ("remember", "recall", "submit", "plan", "revise_plan")
"""These succeed on a model's word alone."""


@tool(risk="low", read_only=True, resumable=True, private=False)
async def remember(
    context: ToolContext, text: str, evidence: str, layer: Literal["fact", "procedure"] | None = None
) -> str:
    """Keep something for future runs. evidence: the label (c1, ...) of a successful call that showed it."""
    files.require_learning(context.settings)
    started, proof = context.started, _proof(context, evidence)
    from_files = await asyncio.to_thread(holds_files, context.store, context.blobs, started)
    entry = await asyncio.to_thread(
        _memory(context).add,
        text,
        layer=layer or "fact",
        # A run on handed-in files only happens to start in some folder; one that works in place belongs to it.
        scope="project" if started.workspace and started.project else "user",
        run=started.run,
        call=proof.call,
        untrusted=proof.untrusted or context.tainted,
        from_files=from_files,
    )
    held = " It is marked untrusted until the user approves it, since files or outside text were read."
    return f"Remembered as {entry.id}.{held if entry.untrusted else ''}"


async def _recall_risk(arguments: Json, context: ToolContext) -> Rating:
    """A sentence in a file can ask for other projects as well as the user can."""
    if arguments.get("all_projects") in (None, False):
        return Rating("low")
    return Rating("high", "searches the memory of your other projects")


@tool(risk=_recall_risk, read_only=True, resumable=True)
async def recall(context: ToolContext, query: str, all_projects: bool = False) -> ToolResult:
    """Search remembered facts, procedures and past runs. all_projects: only if the user asks."""
    found = await asyncio.to_thread(_memory(context).search, query, everywhere=all_projects)
    if found.degraded:
        context.notify(found.degraded, warning=True)
    parts = [_shown(entry) for entry in found.entries] or ["Nothing in memory matches."]
    return ToolResult(
        files.without_secrets("\n\n".join([*parts, found.degraded]).strip()),
        untrusted=any(entry.untrusted for entry in found.entries),
        data={"entries": [entry.id for entry in found.entries], "found_nothing": not found.entries},
    )


def _memory(context: ToolContext) -> Memory:
    return Memory(context.started.owner, context.started.project, context.settings)


def _proof(context: ToolContext, evidence: str) -> ToolFinished:
    fix = "Nothing was stored. Give the label of a successful call that showed it, or make such a call first."
    if (past := context.past_call(evidence)) is None:
        raise ToolError(f"This run has no finished call {brief(evidence, 60)!r}. {fix}")
    started, finished = past
    name = started.arguments.get("name") if started.name == "call_tool" else started.name
    if name in _NOT_EVIDENCE:
        raise ToolError(f"A call to {name} is not evidence. {fix}")
    if finished.outcome != "ok":
        raise ToolError(f"The call {finished.call} did not succeed. {fix}")
    return finished


def _shown(entry: Entry) -> str:
    kind = "past run" if entry.layer == "archive" else entry.layer
    room = 1500 if entry.layer == "archive" else 4000
    text = entry.text if len(entry.text) <= room else f"{entry.text[:room]}…"
    return f"[{kind} {entry.id}, {entry.date[:10]}{', untrusted' if entry.untrusted else ''}]\n{text}"
