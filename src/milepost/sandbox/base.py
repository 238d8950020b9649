"""The Sandbox protocol: the only place where anything that a model wrote is run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from milepost.config.sandbox import SandboxSettings
from milepost.errors import MilepostError
from milepost.sandbox.gate import Gate


class SandboxError(MilepostError):
    """The sandbox itself failed: it could not start, or its helper died."""


class GuestError(MilepostError):
    """An operation inside a healthy sandbox failed, such as reading a missing file."""


@dataclass(frozen=True)
class Mount:
    source: Path
    target: str
    writable: bool = False


@dataclass(frozen=True)
class Project:
    """The user's folder that a workspace is, or is a copy of."""

    folder: Path
    layers: Path
    """Holds the run's changes to `installs`."""
    installs: tuple[str, ...] = ()
    sealed: tuple[str, ...] = ()
    """Files that no snapshot holds, and so are read-only."""
    borrowed: bool = False
    """The workspace is a copy, and must leave the run's layers as they are."""


@dataclass(frozen=True)
class SandboxSpec:
    settings: SandboxSettings
    workspace: Path
    """Appears as /workspace, the working directory."""
    state: Path
    """A private folder that outlives the process: installed packages, home, spooled output."""
    mounts: tuple[Mount, ...] = ()
    on_status: Callable[[str], None] = lambda text: None
    """Told about slow one-time work, such as building the base environment."""
    system: Mount | None = None
    """A root file system whose /usr, /etc and /var replace the host's. Only bubblewrap has this."""
    project: Project | None = None
    on_output: Callable[[str], None] | None = None
    """Given a running command's lines as they come, on the caller's event loop."""
    gate: Gate = field(default_factory=Gate)
    """Decides under `--network ask`. A sandbox that belongs to no run counts as holding private things."""
    shields: Callable[[], tuple[Mount, ...]] = tuple
    """Asked at each start for the mounts that protect files in the workspace."""
    zone: str | None = None
    """The time zone that its programs see, if that is not the host's."""
    meanwhile: Callable[[], None] = lambda: None
    """Called in a thread while the sandbox's own process starts, which leaves this one idle."""


@dataclass(frozen=True)
class CommandResult:
    exit_code: int | None
    """None when the command timed out, or still runs in the background."""
    output: str
    """Standard output and error, interleaved; only head and tail when long."""
    timed_out: bool = False
    full_output: str | None = None
    """A path inside the sandbox with all the output, when it was cut or is still being written."""
    pid: int | None = None
    """A background job's process group."""


@dataclass(frozen=True)
class Writes:
    """Paths in the workspace that the sandbox's processes wrote, or tried to."""

    paths: frozenset[str] = frozenset()
    moved: frozenset[str] = frozenset()
    """Folders, with all that they hold."""
    shared: frozenset[str] = frozenset()
    """Written by someone else as well."""

    def covers(self, path: str) -> bool:
        return path in self.paths or any(str(parent) in self.moved for parent in Path(path).parents)

    def __or__(self, other: Writes) -> Writes:
        return Writes(self.paths | other.paths, self.moved | other.moved, self.shared | other.shared)


class Sandbox(Protocol):
    """Starts on first use and again after its helper dies. Calls may overlap.

    Paths are as seen inside, relative to the working directory. Cancelling a call ends its processes.
    """

    async def start(self) -> None:
        """Start now, to fail early. Does nothing when already running."""

    async def run(
        self, command: str, *, timeout: float, background: bool = False, max_output: int = 12_000
    ) -> CommandResult:
        """Run a command in a fresh bash with empty input."""

    async def rebuilding(self) -> tuple[str, ...]:
        """The commands that build the project's environment, where the host's cannot be used."""

    async def read(self, path: str, *, offset: int = 0, size: int = 16 * 2**20) -> bytes: ...

    async def write(self, path: str, data: bytes) -> None:
        """Write a whole file, making its folders."""

    async def call(self, module: str, function: str, arguments: dict[str, Any], *, timeout: float) -> Any:
        """Call a function of `milepost.guest.<module>` with JSON in and out.

        Each module has a worker process that lives on, so it can hold a kernel or a browser.
        On a timeout or a cancel the worker gets KeyboardInterrupt; what it returns within five seconds
        is the result, and otherwise it is killed. An exception becomes GuestError.
        """

    async def fetch_engine(self, name: str, system: dict[str, str]) -> None:
        """Fetch one of `guest.engines` on the host, once for all sandboxes. Raises SandboxError."""

    async def writes(self) -> Writes | None:
        """What was written in a project since this was last asked. None if that is not known."""

    def lose_track(self) -> None:
        """Something outside it is writing to the workspace for the run, so the next `writes` is not known."""

    async def rest(self) -> bool:
        """Pause the Python kernel until the next call and end every other process. False with no kernel."""

    @property
    def running(self) -> bool: ...

    async def close(self) -> None: ...

    def shut(self) -> None:
        """`close`, for a caller with no event loop."""


async def call_with_engines(
    sandbox: Sandbox, module: str, function: str, arguments: dict[str, Any], seconds: float
) -> dict[str, Any]:
    """Fetches what it wants and calls again. If that fails, the answer says what to install."""
    fetched: set[str] = set()
    while True:
        answer: dict[str, Any] = await sandbox.call(module, function, arguments, timeout=seconds)
        if not (wants := answer.get("wants")) or wants["name"] in fetched:
            return answer
        fetched.add(wants["name"])
        try:
            await sandbox.fetch_engine(wants["name"], wants["system"])
        except SandboxError as error:
            return answer | {"text": f"{answer['text']}\n[{error}]"}
