"""The `shell` tool."""

from __future__ import annotations

from milepost.sandbox.base import CommandResult
from milepost.tools.base import ToolContext, ToolError, ToolResult, tool
from milepost.tools.results import output_budget, with_notes
from milepost.tools.risk import shell_risk


@tool(risk=shell_risk)
async def shell(
    context: ToolContext, command: str, timeout: float | None = None, background: bool = False
) -> ToolResult:
    """Run a command in a fresh bash in the workspace. timeout is in seconds. Use background for servers."""
    if not command.strip() or "\0" in command:
        raise ToolError("`command` must be a bash command, with no NUL character.")
    limits = context.settings.sandbox
    seconds = min(timeout if timeout and timeout > 0 else limits.timeout, limits.max_timeout)
    result = await context.sandbox.run(
        command, timeout=seconds, background=background, max_output=output_budget(context)
    )
    if result.exit_code is None and not result.timed_out:
        job = (
            f"Running in the background as pid {result.pid}. Its output goes to {result.full_output}. "
            f"Stop it with: kill -- -{result.pid}"
        )
        return ToolResult(with_notes(result.output, job), data={"exit_code": None, "pid": result.pid})
    rest = f"Output was cut. Read or grep all of it in {result.full_output}" if result.full_output else ""
    return ToolResult(
        with_notes(result.output, "" if background else rest, _ending(result, seconds, limits.max_timeout)),
        ok=result.exit_code == 0 and not result.timed_out,
        data={"exit_code": result.exit_code},
    )


def _ending(result: CommandResult, seconds: float, longest: float) -> str:
    if result.timed_out:
        longer = f"a longer timeout (at most {longest:g}) or " if seconds < longest else ""
        return (
            f"Timed out after {seconds:g} s and was stopped. If it needs more, use {longer}background=true."
        )
    if result.exit_code in (137, -9):
        return f"Exit code {result.exit_code}: killed, perhaps for using too much memory."
    return f"Exit code {result.exit_code}{'' if result.output.strip() else ', no output'}."
