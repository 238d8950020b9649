"""A task's own commands: its setup, its checks and its reference. Each runs in a sandbox of its own."""

import asyncio
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from milepost.config.sandbox import SandboxSettings
from milepost.disk import remove_tree
from milepost.errors import MilepostError, UsageError
from milepost.evals.pages import serving, with_site
from milepost.evals.tasks import Cells, Check, Task
from milepost.runs.files import add_inputs
from milepost.sandbox import open_sandbox
from milepost.sandbox.base import CommandResult, GuestError, Mount, SandboxSpec, call_with_engines

_PREPARING_SECONDS = 600


@contextmanager
def scratch() -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="milepost-eval-"))
    try:
        yield folder
    finally:
        remove_tree(folder)


async def inputs_of(task: Task, folder: Path, settings: SandboxSettings) -> list[Path]:
    """The files to hand in. Those that the task makes itself are made in `folder`."""
    for name, text in task.write.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    if task.setup:
        result = await _run(task.setup, folder, settings, _PREPARING_SECONDS)
        if result.exit_code != 0:
            raise MilepostError(f"The task's setup failed: {_failure(result)}. Mend it.")
    made = sorted(folder.iterdir())
    # Handing in follows a link at the top, and this one would be followed on the host.
    if links := [path.name for path in made if path.is_symlink()]:
        raise MilepostError(f"The task's setup made the link {links[0]}. Make it inside a folder.")
    return [*task.files, *made]


async def faults(task: Task, answer: str, workspace: Path, settings: SandboxSettings) -> list[str]:
    """For each check, what is wrong; empty where it passes."""
    return [await _fault(check, answer, workspace, settings) for check in task.checks]


async def flaws(task: Task, settings: SandboxSettings) -> list[str]:
    """Why the task cannot be trusted: a check passes before any work, or fails on the reference."""
    if task.reference is None:
        return ["It has no reference."]
    with scratch() as made, scratch() as workspace, serving(task.pages) as host:
        add_inputs(workspace, await inputs_of(task, made, settings))
        before = await faults(task, "", workspace, settings)
        found = [
            f"Check {number} passes before any work." for number, fault in enumerate(before, 1) if not fault
        ]
        answer = task.reference.answer
        if task.reference.shell:
            command = with_site(task.reference.shell, host)
            result = await _run(command, workspace, settings, _PREPARING_SECONDS, host)
            if result.exit_code != 0:
                return [*found, f"The reference failed: {_failure(result)}"]
            answer = result.output if answer is None else answer
        after = await faults(task, answer or "", workspace, settings)
    return found + [f"Check {n} fails on the reference: {fault}" for n, fault in enumerate(after, 1) if fault]


async def _fault(check: Check, answer: str, workspace: Path, settings: SandboxSettings) -> str:
    if check.cells:
        return await _fault_in_cells(check.cells, workspace, settings, check.timeout)
    if check.shell is None:
        return check.fault(answer)
    # On a copy, so that a check changes neither the run's files nor what the next check sees.
    with scratch() as folder:
        try:
            copy, *_ = await asyncio.to_thread(add_inputs, folder, [workspace])
        except UsageError:
            return "the workspace holds a file that cannot be read"
        result = await _run(check.shell, folder / copy, settings, check.timeout)
    return "" if result.exit_code == 0 else _failure(result)


async def _fault_in_cells(cells: Cells, workspace: Path, settings: SandboxSettings, timeout: float) -> str:
    with scratch() as folder:
        work, source = folder / "work", Mount(workspace, "/result")
        sandbox = open_sandbox(
            SandboxSpec(settings.model_copy(update={"network": "none"}), work, folder / "state", (source,))
        )
        inside = workspace.resolve() if settings.backend == "none" else source.target
        arguments = {"path": f"{inside}/{cells.file}", "golden": "golden.xlsx", "ranges": cells.ranges}
        try:
            await sandbox.write("golden.xlsx", await asyncio.to_thread(cells.golden.read_bytes))
            answer = await call_with_engines(sandbox, "workbooks.scoring", "score", arguments, timeout)
        except GuestError as error:
            return f"{cells.file} cannot be read: {error}"
        finally:
            await sandbox.close()
    if "wants" in answer:
        raise MilepostError(f"The task cannot be scored without LibreOffice: {answer['text']}")
    return str(answer["text"])


async def _run(
    command: str, workspace: Path, settings: SandboxSettings, timeout: float, host: str = ""
) -> CommandResult:
    offline = settings.model_copy(update={"network": "none", "allow_hosts": (host,) if host else ()})
    with scratch() as state:
        sandbox = open_sandbox(SandboxSpec(offline, workspace, state))
        try:
            return await sandbox.run(command, timeout=timeout)
        finally:
            await sandbox.close()


def _failure(result: CommandResult) -> str:
    ending = "timed out" if result.timed_out else f"exit code {result.exit_code}"
    last = result.output.strip().rpartition("\n")[2][-300:]
    return f"{ending}: {last}" if last else ending
