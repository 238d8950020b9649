"""The one implementation of the Sandbox protocol, whichever back end launches the helper."""

import asyncio
import json
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from milepost.errors import UsageError
from milepost.guest.runtime import wire
from milepost.messages import coded
from milepost.sandbox.backend import Backend, Launch
from milepost.sandbox.base import CommandResult, GuestError, SandboxError, SandboxSpec, Writes
from milepost.sandbox.choice import candidates, examine
from milepost.sandbox.connection import Connection, Reply

_START_SECONDS = 120
_FILE_SECONDS = 120
_CANCEL_SECONDS = 8
"""Longer than a worker's five seconds of grace."""
_PATIENCE_SECONDS = 30
"""The helper keeps time itself; this much later, it counts as hung."""


class HelperSandbox:
    def __init__(self, spec: SandboxSpec, backend: Backend | None = None) -> None:
        self._spec = spec
        self._backend = backend
        self._connection: Connection | None = None
        self._changing = threading.Lock()
        self._closes = 0
        self._used: set[Connection] = set()
        """Since the last account of writes. One that has ended took its account with it."""
        self._lost_track = False

    async def start(self) -> None:
        await self._connect()

    async def run(
        self, command: str, *, timeout: float, background: bool = False, max_output: int = 12_000
    ) -> CommandResult:
        request = {"op": "run", "timeout": timeout, "background": background, "max_output": max_output}
        header, _ = await self._ask(request, command.encode(errors="replace"), timeout, self._spec.on_output)
        return CommandResult(**header)

    async def rebuilding(self) -> tuple[str, ...]:
        return (await self._connect()).launch.rebuilding

    async def read(self, path: str, *, offset: int = 0, size: int = 16 * 2**20) -> bytes:
        if offset < 0 or size < 0:
            raise GuestError("The offset and size of a read cannot be negative.")
        request = {"op": "read", "path": await self._locate(path), "offset": offset, "size": size}
        return (await self._ask(request, b"", _FILE_SECONDS))[1]

    async def write(self, path: str, data: bytes) -> None:
        await self._ask({"op": "write", "path": await self._locate(path)}, data, _FILE_SECONDS)

    async def call(self, module: str, function: str, arguments: dict[str, Any], *, timeout: float) -> Any:
        if isinstance(arguments.get("path"), str):
            arguments = {**arguments, "path": await self._locate(arguments["path"])}
        request = {"op": "call", "module": module, "function": function, "timeout": timeout}
        return json.loads((await self._ask(request, json.dumps(arguments).encode(), timeout))[1])

    async def fetch_engine(self, name: str, system: dict[str, str]) -> None:
        from milepost.sandbox import fetching

        launch = (await self._connect()).launch
        await asyncio.to_thread(fetching.fetch, name, system, launch, self._spec.on_status)

    async def writes(self) -> Writes | None:
        connection = self._connection if self.running else None
        known = not self._lost_track and self._used <= {connection}
        self._used, self._lost_track = set(), False
        if not connection:
            return Writes() if known else None
        with suppress(SandboxError, GuestError, ValueError, TypeError, AttributeError):
            found = json.loads((await self._ask({"op": "writes"}, b"", 0))[1])
            if known and found is not None:
                return Writes(**{name: frozenset(map(str, paths)) for name, paths in found.items()})
        return None

    def lose_track(self) -> None:
        self._lost_track = True

    async def rest(self) -> bool:
        with suppress(SandboxError, GuestError):
            return self.running and (await self._ask({"op": "rest"}, b"", 0))[0]["kernel"]
        return False

    @property
    def running(self) -> bool:
        return bool(self._connection and self._connection.alive)

    async def close(self) -> None:
        if connection := self._let_go():
            await asyncio.to_thread(connection.close)

    def shut(self) -> None:
        if connection := self._let_go():
            connection.close()

    def _let_go(self) -> Connection | None:
        self._closes += 1
        connection, self._connection = self._connection, None
        return connection

    async def _locate(self, path: str) -> str:
        for alias, real in (await self._connect()).launch.aliases.items():
            if PurePosixPath(path).is_relative_to(alias):
                return str(real / PurePosixPath(path).relative_to(alias))
        return path

    async def _ask(
        self,
        request: dict[str, Any],
        body: bytes,
        timeout: float,
        on_output: Callable[[str], None] | None = None,
    ) -> Reply:
        if len(body) > wire.MAX_BODY:
            raise GuestError(f"At most {wire.MAX_BODY // 2**20} MB can be sent to the sandbox at once.")
        connection = await self._connect()
        if request["op"] in ("run", "write", "call") and self._spec.project:
            self._used.add(connection)
        number, future = connection.send(request, body, on_output and _on_this_loop(on_output))
        reply = asyncio.wrap_future(future)
        reply.add_done_callback(lambda done: done.cancelled() or done.exception())  # It may go unread.
        try:
            await asyncio.wait([reply], timeout=timeout + _PATIENCE_SECONDS)
        except asyncio.CancelledError:
            connection.cancel(number)
            await asyncio.wait([reply], timeout=_CANCEL_SECONDS)
            raise
        if not reply.done():
            await asyncio.to_thread(connection.close)
            raise SandboxError(coded("sandbox.silent"))
        if "error" in reply.result()[0]:
            raise GuestError(reply.result()[0]["error"])
        return reply.result()

    async def _connect(self) -> Connection:
        if (connection := self._connection) and connection.alive:
            return connection
        return await asyncio.to_thread(self._connect_once, self._closes)

    def _connect_once(self, closes: int) -> Connection:
        with self._changing:
            connection = self._connection
            if not (connection and connection.alive):
                try:
                    connection = self._connection = self._launch()
                except OSError as error:
                    raise SandboxError(coded("sandbox.cannot_start", cause=error)) from error
            if closes != self._closes:
                connection.close()
                raise SandboxError(coded("sandbox.closed"))
            return connection

    def _launch(self) -> Connection:
        settings = self._spec.settings
        try:
            # Tried before it is examined, which would slow every start.
            return self._launch_on(self._backend or next(candidates(settings)))
        except UsageError:
            if self._backend or settings.backend != "auto":
                raise
        backend, (finding, *_) = examine(settings)
        if not finding.ok:
            raise UsageError(coded("sandbox.none", detail=finding.detail, fix=finding.fix))
        return self._launch_on(backend)

    def _launch_on(self, backend: Backend) -> Connection:
        from milepost.sandbox.inspection.authority import Trust
        from milepost.sandbox.policy import Policy
        from milepost.sandbox.proxy import Proxy

        spec = self._spec
        spec = replace(spec, mounts=(*spec.shields(), *spec.mounts))
        if spec.settings.mounts:
            from milepost.sandbox.project.commands import granted_mounts

            spec = replace(spec, mounts=(*spec.mounts, *granted_mounts(spec.settings)))
        policy = Policy.of(spec.settings)
        spec.workspace.mkdir(parents=True, exist_ok=True)
        # Only this subfolder is writable inside, so the host can trust the names beside it.
        (spec.state / "private").mkdir(mode=0o700, parents=True, exist_ok=True)
        trust = Trust(spec) if policy.asks else None
        spec = replace(spec, mounts=(*spec.mounts, *trust.mounts)) if trust else spec
        with tempfile.TemporaryDirectory(prefix="milepost-") as scratch, ExitStack() as cleanup:
            socket = Path(scratch, "proxy.sock")
            launch = backend.prepare(spec, Path(scratch), socket, cleanup)
            launch = _with_variables(trust.added_to(launch) if trust else launch, spec)
            proxy = Proxy(socket if launch.proxy else None, policy, spec.gate, trust.others if trust else "")
            cleanup.callback(proxy.close)
            connection = Connection(launch, cleanup.pop_all(), proxy.connect)
            names = ("workspace", "state", "environment", "proxy", "packages", "matplotlib", "rlimits")
            setup = {name: getattr(launch, name) for name in (*names, "guardian", "commands")}
            setup["watched"] = _watched(spec, launch)
            try:
                _, ready = connection.send({**setup, "host_loopback": policy.opens_loopback})
                spec.meanwhile()
                ready.result(_START_SECONDS)
            except (SandboxError, TimeoutError):
                connection.close()
                if not (finding := backend.diagnose(spec.settings)[0]).ok:
                    raise UsageError(coded("sandbox.none", detail=finding.detail, fix=finding.fix)) from None
                cause = connection.last_words or "it was killed; sandbox.memory_mb may be too low"
                raise SandboxError(coded("sandbox.cannot_start", cause=cause)) from None
        return connection


def _watched(spec: SandboxSpec, launch: Launch) -> dict[str, str]:
    """Not without a sandbox, where being watched would keep a command from using sudo."""
    if not spec.project or spec.project.borrowed or launch.guardian:
        return {}
    from milepost.sandbox.project.worktree import git_folders

    return {launch.workspace: "", **git_folders(spec.project.folder, launch.workspace)}


def _on_this_loop(on_output: Callable[[str], None]) -> Callable[[bytes], None]:
    loop = asyncio.get_running_loop()

    def pass_on(lines: bytes) -> None:
        with suppress(RuntimeError):  # The loop may have closed.
            loop.call_soon_threadsafe(on_output, lines.decode(errors="replace"))

    return pass_on


def _with_variables(launch: Launch, spec: SandboxSpec) -> Launch:
    if spec.zone:
        launch = replace(launch, environment=launch.environment | {"TZ": spec.zone})
    if not (spec.project or spec.settings.env):
        return launch
    from milepost.sandbox.project.commands import git_variables, granted_variables, in_repository

    shared = dict(launch.environment)
    if spec.project:
        shared |= git_variables(spec.project.folder)
        if in_repository(spec.project.folder):
            shared["MILEPOST_NOTES"] = f"{launch.state}/notes"
    granted = granted_variables(spec.settings, shared | launch.commands)
    # The python tool gets them too, save those that would unsettle our own Python.
    shared |= {name: text for name, text in granted.items() if not name.startswith(("PATH", "PYTHON"))}
    return replace(launch, environment=shared, commands=launch.commands | granted)
