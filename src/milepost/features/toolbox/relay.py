"""Stored tools for `shell` and for checks: naming those that fit a goal, and serving calls to them."""

from __future__ import annotations

import asyncio
import base64
import re
import shlex
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from milepost.engine.extension import OpenSandbox
from milepost.errors import MilepostError
from milepost.events import Json, RunStarted
from milepost.features.toolbox.stored_tools import NAME, Toolbox
from milepost.sandbox.base import GuestError, Mount, SandboxError
from milepost.sandbox.project.host_files import HostFiles
from milepost.sandbox.project.survey import survey
from milepost.text import brief

_RELAY = "runtime.relay"
_MOST_OUTPUT = 2**26
_MOST_NAMED = 3
_COMMON = frozenset(
    {"the", "and", "for", "with", "from", "this", "that", "each", "into", "file", "files", "use"}
)


def fitting_tools(started: RunStarted) -> str:
    """For the system text."""
    from milepost.guest.text.prose import words

    def stems(text: str) -> set[str]:
        return {word[:6].removesuffix("s") for word in words(text) - _COMMON}

    wanted, scored = stems(started.goal), []
    for tool in Toolbox(started.owner).list():
        named = re.search(rf"(?<![A-Za-z0-9]){re.escape(tool.name)}(?![A-Za-z0-9])", started.goal, re.I)
        own = stems(tool.description)
        shared = len(wanted & stems(" ".join([tool.description, *tool.experience[:20]])))
        if named or (shared and shared >= min(2, len(own))):
            scored.append((-shared - 100 * bool(named), tool.name, tool))
    lines = [
        f"- {name}: {brief(t.description, 200)} Usage: {brief(t.usage, 300)}" for _, name, t in sorted(scored)
    ]
    opening = (
        "These stored tools may fit. In shell and in checks, run one as `toolbox NAME COMMAND [ARGUMENT]...`:"
    )
    return "\n".join([opening, *lines[:_MOST_NAMED]]) if lines else ""


def shields(started: RunStarted, workspace: Path) -> tuple[Mount, ...]:
    """A tool's sandbox must not change what undo could not bring back, nor what the host later runs."""
    if not started.workspace:
        return ()
    installs = survey(workspace).installs
    names = (*installs, *started.sealed)
    paths = {name: workspace.resolve() / name for name in names}
    return HostFiles(workspace, installs).look().mounts() + tuple(
        Mount(path, f"/workspace/{name}")
        for name, path in paths.items()
        if path.exists() and path == path.resolve()
    )


@asynccontextmanager
async def relaying(opened: OpenSandbox) -> AsyncIterator[None]:
    """A tool has its caller's limits, so no network where that has none."""
    sandbox, workspace, limits, started = opened.sandbox, opened.workspace, opened.limits, opened.started
    toolbox = Toolbox(started.owner)
    commands = {command: name for name in toolbox.names() for command in _commands(toolbox.folder / name)}

    async def carry_out(call: Json) -> Json:
        words = [
            word.replace(f"{started.workspace or '/workspace'}/", "/workspace/") for word in call["argv"]
        ]
        command = words[0] if len(words) == 1 else shlex.join(words)
        try:
            async with toolbox.open(
                call["tool"], workspace, limits, shields(started, workspace), opened.gate
            ) as own:
                await own.write("/tmp/in", base64.b64decode(call["input"]))
                script = (
                    f"exec </tmp/in >/tmp/out 2>/tmp/err; cd {shlex.quote(call['folder'])} || exit\n{command}"
                )
                done = await own.run(script, timeout=min(opened.settings.toolbox.timeout, limits.max_timeout))
                out, err = [await own.read(f"/tmp/{name}", size=_MOST_OUTPUT + 1) for name in ("out", "err")]
            code = 124 if done.exit_code is None else done.exit_code
            if len(out) > _MOST_OUTPUT:
                out, err, code = b"", b"The output is over 64 MB. Have the tool write a file.\n", 1
        except MilepostError as error:
            out, err, code = b"", f"{error}\n".encode(), 127
        finally:
            sandbox.lose_track()
        return {"out": base64.b64encode(out).decode(), "err": base64.b64encode(err).decode(), "code": code}

    async def install() -> None:
        await sandbox.call(_RELAY, "install", {"commands": commands}, timeout=60)

    async def serve() -> None:
        while True:
            try:
                call = await sandbox.call(_RELAY, "take", {}, timeout=86400)
                answer = {"caller": call["caller"], "result": await carry_out(call)}
                await sandbox.call(_RELAY, "answer", answer, timeout=60)
            except (GuestError, SandboxError, LookupError, TypeError, ValueError, AttributeError):
                await asyncio.sleep(0.5)
                with suppress(GuestError, SandboxError):
                    await (install() if sandbox.running else asyncio.sleep(0))

    await install()
    serving = asyncio.create_task(serve())
    try:
        yield
    finally:
        serving.cancel()
        await asyncio.gather(serving, return_exceptions=True)


def _commands(folder: Path) -> list[str]:
    """Its own programs, and not those of its dependencies."""
    files = folder / "layer" / "files"
    names = [path.name for path in files.glob("bin/*")]
    names += [path.name for path in files.glob("venv/bin/*") if path.name.lower() == folder.name.lower()]
    return [name for name in names if NAME.fullmatch(name)]
