"""The `shell` tool."""

from __future__ import annotations

from milepost.sandbox.base import CommandResult
from milepost.tools.base import ToolContext, ToolError, ToolResult, tool
from milepost.tools.records import Scripts, as_data, news
from milepost.tools.results import output_budget, where_the_rest_is, with_notes
from milepost.tools.risk import shell_risk


@tool(risk=shell_risk, private=False)
async def shell(
    context: ToolContext, command: str, timeout: float | None = None, background: bool = False
) -> ToolResult:
    """Run a command in a fresh bash in the workspace. timeout is in seconds. Use background for servers."""
    if not command.strip() or "\0" in command:
        raise ToolError("`command` must be a bash command, with no NUL character.")
    limits = context.settings.sandbox
    seconds = min(timeout if timeout and timeout > 0 else limits.timeout, limits.max_timeout)
    scripts = Scripts()
    result = await context.sandbox.run(
        command if background else scripts.recording(command),
        timeout=seconds,
        background=background,
        max_output=output_budget(context),
    )
    if result.exit_code is None and not result.timed_out:
        output = with_notes(result.output, f"Running in the background as pid {result.pid}. {_job(result)}")
        return ToolResult(output, data={"exit_code": None, "pid": result.pid})
    if result.pid and not background:
        note = f"It left a job running. {_job(result)}"
    else:
        # A background job has a log even when it ends at once, with nothing cut.
        cut = not background or len(result.output) > output_budget(context) // 2
        note = where_the_rest_is(result.full_output) if cut else ""
    record = await scripts.record(context.sandbox)
    return ToolResult(
        with_notes(
            result.output, note, _ending(result, seconds, limits.max_timeout), *await news(record, context)
        ),
        ok=result.exit_code == 0 and not result.timed_out,
        data={"exit_code": result.exit_code, "record": as_data(record)},
    )


def _job(result: CommandResult) -> str:
    return f"Log: {result.full_output or 'none, the disk may be full'} ; stop it with: kill -- -{result.pid}"


def _ending(result: CommandResult, seconds: float, longest: float) -> str:
    if result.timed_out:
        longer = f"a longer timeout (at most {longest:g}) or " if seconds < longest else ""
        return (
            f"Timed out after {seconds:g} s and was stopped. If it needs more, use {longer}background=true."
        )
    if result.exit_code in (137, -9):
        return f"Exit code {result.exit_code}: killed, perhaps for using too much memory."
    return f"Exit code {result.exit_code}{'' if result.output.strip() else ', no output'}."
