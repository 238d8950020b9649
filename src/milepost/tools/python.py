"""The `python` tool: cells run by a live kernel in the sandbox."""

from __future__ import annotations

from contextlib import suppress

from milepost.events import Json
from milepost.models.base import NOTHING_PRINTED
from milepost.sandbox.base import GuestError, Sandbox, SandboxError
from milepost.tools.base import ToolContext, ToolError, ToolResult, tool
from milepost.tools.records import as_data, gathered, news
from milepost.tools.results import output_budget, stored_images, where_the_rest_is, with_notes
from milepost.tools.risk import python_risk
from milepost.tools.risk.code import unfenced

_KERNEL_START = 75
_LOST = "Variables and imports are gone, files are kept; the next call gets a new kernel."
_LONG_WORK = "Run long work as a script with shell, with a timeout or in the background."
_HINTS = {
    "ModuleNotFoundError": "Install it with the shell command `pip install NAME`, then run this again.",
    "StdinNotImplementedError": "Nobody can type here. Put the value in the code instead of input().",
    "UnicodeDecodeError": "The file may not be UTF-8. read_file names its encoding.",
}


@tool(risk=python_risk, private=False)
async def python(context: ToolContext, code: str) -> ToolResult:
    """Run Python in a live kernel; variables persist. Has pandas and matplotlib. Returns prints, the last
    expression and plots."""
    code = unfenced(code)
    if not code.strip():
        raise ToolError("`code` is empty. Give the Python to run.")
    limits, started = context.settings.sandbox, context.started
    seconds = min(limits.timeout, limits.max_timeout)
    arguments = {
        "code": code,
        "timeout": seconds,
        "budget": output_budget(context),
        "runs": [started.run, *filter(None, [started.forked_from])],
    }
    try:
        answer = await context.sandbox.call(
            "kernel.client", "execute", arguments, timeout=seconds + _KERNEL_START
        )
    except GuestError as error:
        raise ToolError(f"{error} {_LOST}") from None
    ok = answer["ending"] == "finished" and not answer["error"]
    record = gathered([answer["record"]])
    notes = where_the_rest_is(answer["full_output"]), _advice(answer, seconds), *await news(record, context)
    return ToolResult(
        with_notes(answer["text"], *notes, await _fetched(answer["wants"], context)),
        ok=ok,
        images=stored_images(answer, context),
        data={"record": as_data(record)},
    )


async def warm_up(sandbox: Sandbox) -> None:
    """Has the kernel start and import pandas while the model writes its first cell."""
    with suppress(GuestError):  # That cell will say why.
        await sandbox.call("kernel.client", "prepare", {"libraries": ["pandas"]}, timeout=_KERNEL_START)


async def _fetched(wants: Json | None, context: ToolContext) -> str:
    """A cell is not run twice unasked, since it may have changed things."""
    if not wants:
        return ""
    try:
        await context.sandbox.fetch_engine(wants["name"], wants["system"])
    except SandboxError as error:
        return str(error)
    return "The program that this lacked is installed now. Run that part again."


def _advice(answer: Json, seconds: float) -> str:
    match answer["ending"]:
        case "interrupted":
            return f"Timed out after {seconds:g} s and was interrupted. Variables are kept. {_LONG_WORK}"
        case "killed":
            return f"Timed out after {seconds:g} s and the kernel had to be killed. {_LOST} {_LONG_WORK}"
        case "died":
            cause = ", perhaps out of memory" if answer["exit_code"] in (-9, 137) else ""
            return f"The kernel died (exit code {answer['exit_code']}{cause}). {_LOST}"
    if answer["error"] == "NameError" and answer["fresh"]:
        return "This is a new kernel: no earlier variable or import exists. Define them again, or `%rerun NAME ...`."
    if answer["error"]:
        return _HINTS.get(answer["error"], "")
    return "" if answer["text"].strip() else NOTHING_PRINTED
