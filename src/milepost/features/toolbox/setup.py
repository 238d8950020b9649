"""Takes a source through set-up, use and storing: one conversation on the inner loop, and its tools."""

from __future__ import annotations

import posixpath
import re
from dataclasses import replace

from milepost import prompts
from milepost.events import Json
from milepost.features.toolbox import github, storing
from milepost.features.toolbox.github import github_of
from milepost.features.toolbox.sources import ToolSource
from milepost.features.toolbox.stored_tools import StoredTool
from milepost.features.toolbox.workshop import VERSION, Workshop
from milepost.messages import coded
from milepost.sandbox.layers import REPOSITORY, TOP
from milepost.store.base import OwnershipLost
from milepost.tools.base import Delegation, Ending, Rating, Tool, ToolContext, ToolError, ToolResult, tool
from milepost.tools.results import with_notes
from milepost.tools.risk import python_risk
from milepost.tools.risk.code import unfenced
from milepost.tools.shell import shell

_WANTS_APT = re.compile(r"\bapt(?:-get)?\s+(?:-\S+\s+)*(?:update|install|build-dep)\b")
_NEW_SYSTEM = "The system is now a small Debian root: install compilers and libraries with apt-get too."
_CHANGING = ("shell", "python", "write_file", "edit_file", "use_python", "apply_pull_request")
_REMINDER = "Nothing is stored yet. Call store_tool, or submit with status failed and say why."


def setup_tools(shop: Workshop, reserved: tuple[str, ...]) -> list[Tool]:
    given = {each.name: each for each in shop.context.tools}
    own = [*_running(shop), *_mending(shop), *_consulting(shop), _storing(shop, reserved)]
    tools = given | {each.name: each for each in own}
    return [_undoable(shop, each) if name in _CHANGING else each for name, each in tools.items()]


def _undoable(shop: Workshop, inner: Tool) -> Tool:
    async def run(arguments: Json, context: ToolContext) -> ToolResult:
        if shop.stored():
            raise ToolError("The tool is stored, and shares these files. Change nothing more; finish.")
        await shop.checkpoint(context.call)
        return await inner.run(arguments, context)

    async def rate(arguments: Json, context: ToolContext) -> Rating:
        return await inner.rate(_as_scratch(arguments), context)

    return replace(inner, run=run, risk=rate)


def _as_scratch(arguments: Json) -> Json:
    """The layer is the tool's own and can be rolled back, so changing it is rated as changing /tmp is."""
    moved = {
        key: re.sub(rf"(?<![\w./-]){TOP}(?![\w.-])", f"/tmp{TOP}", str(value))
        for key, value in arguments.items()
    }
    if "command" in moved:
        moved["command"] = f"cd /tmp{REPOSITORY}\n{moved['command']}"
    if "path" in moved:
        moved["path"] = posixpath.join(f"/tmp{REPOSITORY}", moved["path"])
    return moved


def _running(shop: Workshop) -> list[Tool]:
    async def run_shell(arguments: Json, context: ToolContext) -> ToolResult:
        moved = bool(_WANTS_APT.search(str(arguments.get("command")))) and await shop.ensure_system()
        timeout = arguments.get("timeout") or shop.settings.toolbox.timeout
        result = await shell.run({**arguments, "timeout": timeout}, context)
        return replace(result, output=with_notes(result.output, _NEW_SYSTEM)) if moved else result

    @tool(risk=python_risk, private=False)
    async def python(context: ToolContext, code: str) -> ToolResult:
        """Run Python in the tool's own environment, as a script: variables do not persist."""
        await shop.sandbox.write(script := f"/tmp/{context.call}.py", unfenced(code).encode())
        return await run_shell({"command": f"python {script}"}, context)

    description = shell.description.replace("workspace", "repository")
    return [replace(shell, run=run_shell, description=description), python]


def _mending(shop: Workshop) -> list[Tool]:
    @tool(resumable=True, private=False)
    async def use_python(version: str) -> str:
        """Start again with an empty environment on another Python, such as "3.10"."""
        if not VERSION.fullmatch(version):
            raise ToolError('`version` must be like "3.10" or ">=3.9,<3.12".')
        await shop.use_python(version)
        return f"The environment is empty, with {await shop.run('python -V')}."

    @tool(risk="low", read_only=True, resumable=True, private=False)
    async def roll_back(call: str = "") -> str:
        """Put source, packages and system back as they were before a call, given by its label. Default: the last."""
        saved = shop.checkpoints()
        call = call.strip("[] ") or next(reversed(saved), "")
        if call not in saved:
            raise ToolError(f"You can go back to before: {', '.join(saved) or 'nothing yet'}.")
        await shop.roll_back(saved[call])
        return (
            f"Everything is as it was before {call}, except /workspace, /tmp and home. Background jobs ended."
        )

    return [use_python, roll_back]


def _consulting(shop: Workshop) -> list[Tool]:
    repository = shop.origin.repository
    if not repository:
        return []

    @tool(risk="low", read_only=True, resumable=True, private=False)
    async def search_issues(context: ToolContext, query: str) -> ToolResult:
        """Search the repository's issues and pull requests. query: the error in two to five words."""
        return await github.search(context, repository, query)

    @tool(risk="low", read_only=True, resumable=True, private=False)
    async def read_issue(context: ToolContext, number: int) -> ToolResult:
        """Read an issue or a pull request, with its comments and diff."""
        return await github.read(context, repository, number)

    async def rate(arguments: Json, context: ToolContext) -> Rating:
        issue = await (await github_of(context)).issue(repository, int(arguments["number"]))
        if "pull_request" in issue and not github.is_merged(issue):
            return Rating("high", coded("tool.unmerged"))
        return Rating("medium", coded("tool.patches"))

    @tool(risk=rate, private=False)
    async def apply_pull_request(context: ToolContext, number: int) -> ToolResult:
        """Patch the source with a pull request that you have read."""
        github = await github_of(context)
        if "pull_request" not in await github.issue(repository, number):
            raise ToolError(f"{number} is an issue, which has no patch.")
        await shop.sandbox.write(file := f"/tmp/{number}.diff", await github.diff(repository, number))
        try:
            changed = await shop.run(f"git apply --stat --apply {file}")
        except ToolError as error:
            raise ToolError(f"Nothing was changed: {error}\nMake the edit yourself from {file}.") from None
        return ToolResult(f"Applied.\n{changed}")

    return [search_issues, read_issue, apply_pull_request]


def _storing(shop: Workshop, reserved: tuple[str, ...]) -> Tool:
    @tool(read_only=True, resumable=True, private=False)
    async def store_tool(
        name: str, description: str, usage: str, smoke_test: str, experience: str = ""
    ) -> ToolResult:
        """Keep the tool, and end. description: the jobs it does, in plain words. usage: example commands.
        smoke_test: a bash command that checks real output; it must pass in a fresh sandbox.
        experience: traps and their cures."""
        if not all(text.strip() for text in (description, usage, smoke_test)):
            raise ToolError("`description`, `usage` and `smoke_test` must not be empty.")
        if name in reserved:
            raise ToolError(f"{name} is the name of a built-in tool. Choose another.")
        if not shop.stored():
            await storing.store(shop, name, description, usage, smoke_test, experience)
        return ToolResult(f"Stored {name}.", ending=Ending("done", f"Stored {name}."))

    return store_tool


async def set_up(
    context: ToolContext, source: ToolSource, task: str, reserved: tuple[str, ...]
) -> StoredTool:
    """Called again after an interruption, it goes on with the same layer and conversation."""
    shop = Workshop(context)
    try:
        if not shop.ready and not shop.stored():
            await shop.prepare(source)
        reason = await _converse(shop, task, reserved) if shop.ready else ""
    except OwnershipLost:
        raise
    except Exception:
        await shop.discard()
        raise
    finally:
        await shop.sandbox.close()
    await shop.discard()
    if stored := shop.stored():
        return stored
    raise ToolError(f"No tool was stored for {source.where}. Set-up ended with: {reason}")


async def _converse(shop: Workshop, task: str, reserved: tuple[str, ...]) -> str:
    context, settings = shop.context, shop.settings
    if not shop.layer.folder.exists():  # Killed in the middle of a roll-back, which is about to be repeated.
        await shop.roll_back(list(shop.checkpoints().values())[-1])
    values = {
        "origin": shop.origin,
        "task": task,
        "survey": await shop.survey(),
        "python": await shop.run("python -V 2>&1 || true"),
        "apt": shop.layer.needs().backend == "bwrap",
        "context": context.started.context,
    }
    job = Delegation(
        role="setup",
        system=prompts.render("toolbox_setup", folder=settings.prompts, **values),
        prompt=prompts.render("toolbox_repository", folder=settings.prompts, **values),
        tools=setup_tools(shop, reserved),
        sandbox=shop.sandbox,
        max_steps=settings.toolbox.setup_steps,
    )
    finished = await context.delegate(job)
    if finished.status == "done" and not shop.stored():
        again = replace(job, key="again", prompt=_REMINDER, copy_of=finished.thread)
        finished = await context.delegate(again)
    return finished.summary
