"""The skill tools, reached through `find_tools` and `call_tool`."""

from __future__ import annotations

import asyncio

from milepost.features.memory.skill_files import write_files
from milepost.features.memory.skills import Skill, Skills
from milepost.text import brief
from milepost.tools.base import ToolContext, ToolError, ToolResult, tool

_FILES_NAMED = 40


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
