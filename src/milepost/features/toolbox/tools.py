"""What a run sees of the toolbox. Every find_tools call loads this, so the phases are imported late."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from milepost.events import Json
from milepost.features.toolbox import sources
from milepost.features.toolbox.relay import shields
from milepost.features.toolbox.stored_tools import StoredTool, Toolbox
from milepost.messages import coded
from milepost.sandbox.base import CommandResult, GuestError, Sandbox
from milepost.tools.base import Rating, Tool, ToolContext, ToolError, ToolResult, tool
from milepost.tools.results import output_budget, with_notes
from milepost.tools.risk import shell_risk

# Said in the schema: in every description it would blur a search by meaning.
_Command = Annotated[
    str, Field(description="bash, in the workspace, with the tool installed. Empty: its manual")
]
_Purpose = Annotated[str, Field(description="the job in a few words, kept as experience")]


def offered(owner: str) -> list[Tool]:
    stored = [_as_tool(each) for each in Toolbox(owner).list()]
    return [*_FINDING, *(_TENDING if stored else []), *stored]


def manual(stored: StoredTool, *, notes: int = 10) -> str:
    experience = "".join(f"\n- {note}" for note in stored.experience[:notes])
    return f"{stored.description}\nUsage: {stored.usage}" + (
        f"\nExperience:{experience}" if experience else ""
    )


@tool(risk="low", read_only=True, resumable=True, private=False)
async def find_repository(
    context: ToolContext, task: str, name: str = "", skip_stored: bool = False
) -> ToolResult:
    """When no tool fits a specialised job, find open-source software for it: stored toolbox tools first, then
    a search of GitHub repositories, judged by README, licence and upkeep. name: if the user gave one."""
    from milepost.features.toolbox.search import best_stored, search_and_judge

    stored = [] if skip_stored else Toolbox(context.started.owner).list()
    if best := await best_stored(context, f"{name} {task}", stored):
        advice = "These are stored: use call_tool with a `command`. If none fits, search with skip_stored."
        return ToolResult("\n\n".join([*(f"{each.name}: {manual(each)}" for each in best), advice]))
    return await search_and_judge(context, task, name, stored)


def _permitted(text: str, context: ToolContext) -> tuple[sources.ToolSource, bool]:
    """The source, and whether the user named it."""
    started, api = context.started, context.settings.toolbox.github_url
    source, direct = sources.parse(text, api), sources.given_directly(text, started)
    named = direct or sources.named_in(started.goal, source, api)
    if source.kind == "path" and (not direct or started.owner):
        raise ToolError("Only the machine's user can add a folder, with: milepost toolbox add PATH")
    if source.kind == "url" and (not named or started.owner):
        raise ToolError("Only the machine's user can name a repository outside GitHub. Give OWNER/NAME.")
    if source.kind == "name" and not direct:
        raise ToolError("Give OWNER/NAME. find_repository finds it.")
    return source, named


def _already_stored(text: str, source: sources.ToolSource, context: ToolContext) -> StoredTool | None:
    """The user's own `toolbox add` always builds, which is how a tool is updated."""
    if sources.given_directly(text, context.started):
        return None
    where = source.where.removesuffix(".git").lower()
    for each in Toolbox(context.started.owner).list():
        ours = each.made_by == f"{context.started.run}/{context.call}"
        if not ours and where in (each.repository.lower(), each.source.lower()):
            return each if each.commit.startswith(source.revision) else None
    return None


async def _rate_adding(arguments: Json, context: ToolContext) -> Rating:
    text = str(arguments.get("source", ""))
    try:
        source, named = _permitted(text, context)
    except ToolError:
        return Rating("low", coded("recipe.will_be_refused"))
    if named or _already_stored(text, source, context):
        return Rating("medium", coded("tool.named_repository"))
    return Rating("high", coded("tool.unnamed_code", where=source.where))


@tool(name=sources.ADD, risk=_rate_adding, resumable=True, private=False)
async def add_repository(context: ToolContext, source: str, task: str = "") -> ToolResult:
    """Install a GitHub repository (OWNER/NAME) and keep it in the toolbox as a new tool. task: what it is
    needed for."""
    from milepost.features.toolbox.setup import set_up

    if any(each.name == "store_tool" for each in context.tools):
        raise ToolError("One repository is set up at a time. Install what this one needs with shell.")
    parsed, _ = _permitted(source, context)
    reserved = tuple(each.name for each in (*_FINDING, *_TENDING, *context.tools))
    stored = _already_stored(source, parsed, context) or await set_up(context, parsed, task, reserved)
    direct = sources.given_directly(source, context.started)
    how = (
        f"Run it: milepost toolbox run {stored.name} -- COMMAND"
        if direct
        else "Use call_tool with a `command`."
    )
    return ToolResult(f"Stored as {stored.name}. {how}\n{manual(stored)}", data={"tool": stored.name})


@tool(risk="low", read_only=True, resumable=True, private=False)
async def tool_issues(context: ToolContext, name: str, query: str = "", number: int = 0) -> ToolResult:
    """When a stored toolbox tool fails, search its issues and pull requests by query, or read one by number."""
    from milepost.features.toolbox import github

    repository = Toolbox(context.started.owner).get(name).repository
    return await (
        github.read(context, repository, number) if number else github.search(context, repository, query)
    )


@tool(read_only=True, resumable=True)
async def note_experience(context: ToolContext, name: str, note: str) -> str:
    """Add to a stored toolbox tool's experience: a trap and its cure, for later runs."""
    if not context.settings.memory.learn:
        raise ToolError("Learning is switched off, so nothing was kept.")
    Toolbox(context.started.owner).learn(name, note)
    return "Kept."


_FINDING = (find_repository, add_repository)
_TENDING = (tool_issues, note_experience)


def _as_tool(stored: StoredTool) -> Tool:
    @tool(name=stored.name, risk=shell_risk)
    async def use(
        context: ToolContext, command: _Command = "", purpose: _Purpose = "", timeout: float | None = None
    ) -> ToolResult:
        if not command.strip():
            return ToolResult(manual(stored, notes=120))
        settings, toolbox = context.settings, Toolbox(context.started.owner)
        seconds = min(
            timeout if timeout and timeout > 0 else settings.toolbox.timeout, settings.sandbox.max_timeout
        )
        shielded = shields(context.started, context.workspace)
        async with toolbox.open(
            stored.name, context.workspace, settings.sandbox, shielded, context.gate
        ) as sandbox:
            result = await sandbox.run(command, timeout=seconds, max_output=output_budget(context))
            log = await _keep_log(result, sandbox, context)
        if result.exit_code == 0 and purpose and settings.memory.learn:
            toolbox.learn(stored.name, f"{purpose[:200]}: {command[:300]}", "use")
        ending = f"Timed out after {seconds:g} s." if result.timed_out else f"Exit code {result.exit_code}."
        advice = "Call it with no command for its manual; try tool_issues; keep a cure with note_experience."
        output = with_notes(result.output, log, ending, "" if result.exit_code == 0 else advice)
        return ToolResult(output, ok=result.exit_code == 0, data={"exit_code": result.exit_code})

    return replace(use, description=manual(stored))


async def _keep_log(result: CommandResult, sandbox: Sandbox, context: ToolContext) -> str:
    """The tool's sandbox is about to go, so a long log moves to where the run can search it."""
    if not result.full_output:
        return ""
    path = f"/tmp/{context.call}.log"
    try:
        await context.sandbox.write(path, await sandbox.read(result.full_output, size=2**27))
    except GuestError:
        return "The output was cut."
    return f"The output was cut. With shell, grep the rest in {path}"
