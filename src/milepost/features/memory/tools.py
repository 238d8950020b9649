"""The tools for memory and skills."""

from __future__ import annotations

import asyncio
from typing import Literal

from milepost.events import Json, ToolFinished
from milepost.features.memory import files
from milepost.features.memory.archive import holds_files
from milepost.features.memory.entries import Entry
from milepost.features.memory.notes import Memory
from milepost.features.memory.skill_files import write_files
from milepost.features.memory.skills import Skill, Skills
from milepost.messages import coded
from milepost.text import brief
from milepost.tools.base import Rating, ToolContext, ToolError, ToolResult, tool

_NOT_EVIDENCE = ("remember", "recall", "submit", "plan", "revise_plan")
"""These succeed on a model's word alone."""
_FILES_NAMED = 40


@tool(risk="low", read_only=True, resumable=True, private=False)
async def remember(
    context: ToolContext, text: str, evidence: str, layer: Literal["fact", "procedure"] | None = None
) -> ToolResult:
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
    return ToolResult(
        f"Remembered as {entry.id}.{held if entry.untrusted else ''}", data={"remembered": entry.id}
    )


async def _recall_risk(arguments: Json, context: ToolContext) -> Rating:
    """A sentence in a file can ask for other projects as well as the user can."""
    if arguments.get("all_projects") in (None, False):
        return Rating("low")
    return Rating("high", coded("memory.other_projects"))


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


@tool(risk="low", read_only=True, resumable=True)
async def find_skills(context: ToolContext, query: str) -> str:
    """Search the skills: stored instructions for kinds of task. Gives names for load_skill."""
    from milepost.search.ranking import rank

    active = _active(context)
    lines = [f"{skill.name}: {skill.description}" for skill in active]
    ranking = await asyncio.to_thread(rank, query, lines, context.settings)
    found = [lines[at] for at in ranking.order] or [f"No skill matches. {_choices(active)}"]
    return "\n".join([*found, ranking.degraded]).strip()


@tool(risk="low", read_only=True, resumable=True)
async def load_skill(context: ToolContext, name: str) -> ToolResult:
    """Read a skill's instructions, and copy its scripts and reference files into the sandbox."""
    active = _active(context)
    skill = next((skill for skill in active if skill.name == name.strip()), None)
    if skill is None:
        raise ToolError(f"There is no active skill {brief(name, 70)!r}. {_choices(active)}")
    contents = await asyncio.to_thread(_skills(context).contents, skill)
    others = [path for path in contents if path != "SKILL.md"]
    where = ""
    if others:
        folder = await _copy_in(context, contents)
        where = f"Its files are in {folder}: {', '.join(others[:_FILES_NAMED])}\n"
    return ToolResult(
        f"Skill {skill.name}.\n{where}\n{skill.body}",
        data={"loaded_skill": {"name": skill.name, "version": skill.version}},
    )


async def _copy_in(context: ToolContext, contents: dict[str, bytes]) -> str:
    """Outside the workspace, so that a skill's files never show up among the user's."""
    made = await context.sandbox.run("mktemp -d", timeout=30)
    if made.exit_code != 0:
        raise ToolError(f"Cannot make a folder for the skill's files: {made.output}")
    folder = made.output.strip()
    await write_files(context.sandbox, folder, contents)
    return folder


def _skills(context: ToolContext) -> Skills:
    return Skills(context.started.owner, context.started.project, context.settings)


def _active(context: ToolContext) -> list[Skill]:
    return [skill for skill in _skills(context).list() if skill.status == "active"]


def _choices(active: list[Skill]) -> str:
    return (
        f"The skills are: {', '.join(skill.name for skill in active[:60])}." if active else "There are none."
    )
