"""What a run does about a developer's folder: shielding it, setting it up and trying the user's checks."""

from __future__ import annotations

import asyncio
import re
import shlex
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from milepost.config import Settings
from milepost.config.sandbox import SandboxSettings
from milepost.engine import extension, uncopied
from milepost.errors import UsageError
from milepost.events import RunStarted
from milepost.messages import coded
from milepost.proof import file_roles
from milepost.sandbox.base import Project, Sandbox
from milepost.sandbox.project import secret_mask_of
from milepost.sandbox.project.survey import survey

if TYPE_CHECKING:
    from milepost.engine.run import Run
    from milepost.sandbox.project.secret_mask import SecretMask

_RUNNERS = ("pytest", "mypy", "ruff", "flake8", "pylint", "tox", "nox", "coverage", "black")
_KEYWORDS = ("if", "for", "while", "until", "case", "{", "!", "[[", "function", "time")


async def look_over(
    started: RunStarted, workspace: Path, state: Path, settings: Settings
) -> tuple[Project | None, SecretMask | None]:
    found = await asyncio.to_thread(survey, workspace) if started.workspace else survey(workspace)
    sealed = (*started.sealed, *uncopied.to_seal(started, settings))
    project = Project(workspace, state / "layers", tuple(found.installs), sealed)
    return project if started.workspace else None, secret_mask_of(workspace, settings, found.private)


def describe(folder: Path | None, mask: SecretMask | None, settings: Settings) -> str:
    """For the system text."""
    lines = []
    if folder and settings.sandbox.backend in ("auto", "bwrap", "none"):
        from milepost.sandbox.project.toolchain import find_toolchain

        toolchain = find_toolchain(folder)
        if toolchain.names:
            lines.append(f"shell and checks use the project's own toolchain: {', '.join(toolchain.names)}.")
            lines.append("What you install in it stays in your sandbox, so give the user the command to run.")
        if toolchain.has_python:
            lines.append("pandas and the rest are only in the python tool, where %pip installs.")
    if mask:
        lines.append(
            f"Secrets are in {', '.join(mask.files[:8])}. Programs read the real values; you see "
            "[secret removed]. Do not try to see them, and never write that mark into a file."
        )
    return " ".join(lines)


async def equip(
    run: Run, stack: AsyncExitStack, sandbox: Sandbox, workspace: Path, limits: SandboxSettings
) -> None:
    """Work is proved in sandboxes that have what the run's own has."""
    opened = extension.OpenSandbox(run.settings, run.state.started, sandbox, workspace, limits, run.gate)
    for each in extension.installed():
        await stack.enter_async_context(each.beside_sandbox(opened))


async def set_up(run: Run) -> None:
    """Each command runs once for a sandbox's folder, so again after a fork or a move to another worker."""
    own = run.settings.sandbox.setup
    commands = own or await run.sandbox.rebuilding()
    record = run.folder / "sandbox" / "set-up"
    if not commands or (record.exists() and record.read_text() == repr(commands)):
        return
    for command in commands:
        run.notify(coded("project.setting_up", command=command))
        async with run.acting():
            result = await run.sandbox.run(command, timeout=run.settings.sandbox.max_timeout, max_output=1000)
        if result.exit_code != 0:
            failure = coded(
                "project.command_failed", command=command, output=run.hide(" ".join(result.output.split()))
            )
            if own:
                raise UsageError(coded("project.setup_failed", failure=failure))
            run.notify(coded("project.setup_skipped", failure=failure), warning=True)
    record.write_text(repr(commands))


async def try_checks(run: Run) -> None:
    """Refuse a check that cannot start, before any model is paid to mend work that is not at fault."""
    state = run.state
    are_new = not state.threads or 0 < state.terms_at == state.resumed_at
    for check in state.started.checks if are_new else ():
        probe, missing = f"bash -n -c {shlex.quote(check)} || exit 2", ""
        words = _first_command(check)
        if words and not _is_to_be_made(words[0], run):
            probe, missing = f"{probe}; command -v -- {shlex.quote(words[0])}", words[0]
            module = words[2] if words[1:2] == ["-m"] and words[2:] and "python" in words[0] else ""
            if module in _RUNNERS and _has_own_python(run) and not _is_to_be_made(module, run):
                finding = f"import importlib.util as u, sys; sys.exit(0 if u.find_spec({module!r}) else 3)"
                probe += f" && {shlex.join([words[0], '-c', finding])}"
        result = await run.sandbox.run(probe, timeout=60, max_output=300)
        if result.exit_code == 2:
            raise UsageError(
                coded("project.check_invalid", check=check, output=" ".join(result.output.split()))
            )
        if result.exit_code in (1, 3):
            raise UsageError(
                coded(
                    "project.check_cannot_start",
                    check=check,
                    value=missing if result.exit_code == 1 else words[2],
                )
            )


def _has_own_python(run: Run) -> bool:
    """Without one, `python -m` starts on the sandbox's, where the model installs what it needs."""
    from milepost.sandbox.project.toolchain import find_toolchain

    return bool(run.project and find_toolchain(run.project.folder).has_python)


def _first_command(check: str) -> list[str]:
    """Only this is tried, since it may prepare the later ones."""
    from milepost.tools.risk.syntax import parse

    with suppress(RecursionError):
        for pipeline in parse(check):
            words = [
                "".join(part if isinstance(part, str) else "$" for part in word)
                for command in pipeline[:1]
                for word in command.words
            ]
            while words and re.match(r"(?!PATH=)\w+=", words[0]):
                words.pop(0)
            if words[:1] != ["cd"]:
                known = words and re.fullmatch(r"[\w./+-]+", words[0]) and words[0] not in _KEYWORDS
                return words if known and "||" not in check else []
    return []


def _is_to_be_made(program: str, run: Run) -> bool:
    """It may be: it would lie among the run's own files, or the goal names it."""
    inside = not program.startswith("/") or program.startswith(("/workspace/", f"{run.workspace}/", "/tmp/"))
    if "/" in program and inside and not {".venv", "venv", "node_modules"} & {*program.split("/")}:
        return True
    return file_roles.named_in(run.state.started.goal, program)


def own_installs(run: Run, since: float = 0) -> list[str]:
    """The project's folders of packages that the run has changed since that time, in its own layer alone."""
    if not run.project:
        return []
    from milepost.sandbox.project.binding import is_changed, layer_of

    return [
        name
        for name in run.project.installs
        if Path(name).name != "target"
        and is_changed(layer_of(run.project.layers, run.workspace / name), since)
    ]


def tell_leftovers(run: Run) -> None:
    """Say what stayed with the run, and so is not in the user's folder."""
    if not run.project:
        return
    notices = [coded("project.own_layer", name=name) for name in own_installs(run)]
    if (notes := run.folder / "sandbox" / "private" / "notes").is_dir():
        notices.append(coded("project.notebook", folder=notes))
    if notices:
        told = {event.text for event in run.store.events(run.state.id) if event.type == "notice"}
        for text in notices:
            if text not in told:
                run.notify(text)
