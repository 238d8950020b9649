"""Stored tools: one plain folder each, which can be copied or shared between machines.

NAME/tool.json       the record
NAME/changes.patch   what set-up changed in the repository
NAME/layer/          the installed software (sandbox/layers.py)
NAME/experience/     a file for each note, so that writers need no lock
"""

from __future__ import annotations

import builtins
import fcntl
import hashlib
import os
import re
import tempfile
import threading
import uuid
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from milepost.config import Settings, paths
from milepost.config.sandbox import SandboxSettings
from milepost.disk import remove_tree
from milepost.errors import MilepostError, UsageError
from milepost.messages import coded
from milepost.sandbox.base import CommandResult, Mount, Sandbox, SandboxSpec
from milepost.sandbox.gate import Gate
from milepost.secrets import redact
from milepost.store.named_folders import NamedFolders

if TYPE_CHECKING:
    from milepost.config.sandbox import SandboxSettings

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,49}")
_KEPT = {"note": 100, "use": 20}
_INSIDE = "/opt/streams"


class StoredTool(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    v: Literal[1] = 1
    name: str
    description: str
    usage: str
    smoke_test: str
    source: str
    commit: str
    repository: str = ""
    """OWNER/NAME on GitHub, where its issues are."""
    licence: str = ""
    python: str = ""
    requirements: tuple[str, ...] = ()
    debian_packages: tuple[str, ...] = ()
    created: str = ""
    made_by: str = ""
    """The run and the call that set it up."""
    experience: tuple[str, ...] = ()
    """Notes and then commands that worked, the newest of each first. Kept beside the record."""


class Toolbox:
    def __init__(self, owner: str = "") -> None:
        self.folder = paths.owner_home(owner) / "toolbox"
        self._folders = NamedFolders(self.folder, "tool.json", NAME)
        self.staging = self._folders.staging

    def list(self) -> builtins.list[StoredTool]:
        """The tools that can be read; `get` says what is wrong with any other."""
        tools = []
        for name in self.names():
            with suppress(MilepostError):
                tools.append(self.get(name))
        return tools

    def names(self) -> builtins.list[str]:
        return self._folders.names()

    def get(self, name: str) -> StoredTool:
        folder = self.folder_of(name)
        try:
            tool = StoredTool.model_validate_json((folder / "tool.json").read_bytes())
        except (OSError, ValidationError):
            raise MilepostError(coded("tool.damaged", name=name)) from None
        experience = []
        for file in (file for kind in _KEPT for file in _newest(folder, kind)):
            with suppress(OSError):
                experience.append(file.read_text(encoding="utf-8", errors="replace"))
        return tool.model_copy(update={"name": name, "experience": tuple(experience)})

    def folder_of(self, name: str) -> Path:
        if self._folders.has(name):
            return self.folder / name
        hint = self._folders.suggestion(name) or "See: milepost toolbox list"
        raise UsageError(coded("tool.unknown", name=repr(name), hint=hint))

    def remove(self, name: str) -> None:
        with self._folders.locked(), self._in_use(name, alone=True):
            self._folders.remove(name)

    def learn(self, name: str, text: str, kind: Literal["note", "use"] = "note") -> None:
        add_experience(self.folder_of(name), text, kind)

    async def run(
        self, name: str, command: str, workspace: Path, settings: Settings, timeout: float
    ) -> CommandResult:
        """Run a bash command with the tool on PATH and `workspace` as the working directory."""
        async with self.open(name, workspace, settings.sandbox) as sandbox:
            result = await sandbox.run(command, timeout=timeout)
        # The sandbox has gone, and with it any job and the spooled output.
        return CommandResult(result.exit_code, result.output, result.timed_out)

    @asynccontextmanager
    async def open(
        self,
        name: str,
        workspace: Path,
        settings: SandboxSettings,
        mounts: tuple[Mount, ...] = (),
        gate: Gate | None = None,
    ) -> AsyncIterator[Sandbox]:
        self.get(name)
        with self._in_use(name, alone=False) as folder:
            async with fresh_sandbox(folder / "layer", workspace, settings, mounts, gate) as sandbox:
                yield sandbox

    def check_name(self, name: str, source: str) -> None:
        if not NAME.fullmatch(name):
            raise UsageError(coded("tool.bad_name"))
        if name in self.names() and (other := self.get(name)).source != source:
            raise UsageError(coded("tool.name_taken", name=name, source=other.source))

    def publish(self, tool: StoredTool, built: Path) -> None:
        """Move a folder from `staging` into place. It replaces a tool of the same name and source."""
        (built / "tool.json").write_text(
            tool.model_dump_json(indent=1, exclude={"experience"}), encoding="utf-8"
        )
        with self._folders.locked():
            self.check_name(tool.name, tool.source)
            if tool.name in self.names():
                with self._in_use(tool.name, alone=True) as old:
                    for note in reversed(_newest(old, "note")):
                        add_experience(built, note.read_text(encoding="utf-8", errors="replace"))
                    self._folders.replace(tool.name, built)
            else:
                self._folders.replace(tool.name, built)

    @contextmanager
    def _in_use(self, name: str, *, alone: bool) -> Iterator[Path]:
        folder = self.folder_of(name)
        # NFS grants an exclusive lock only on a file that is open for writing.
        with (folder / "tool.json").open("r+b" if alone else "rb") as record:
            try:
                fcntl.flock(record, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
            except BlockingIOError:
                raise MilepostError(coded("tool.busy", name=name)) from None
            yield folder


@asynccontextmanager
async def fresh_sandbox(
    layer: Path,
    workspace: Path,
    settings: SandboxSettings,
    mounts: tuple[Mount, ...] = (),
    gate: Gate | None = None,
) -> AsyncIterator[Sandbox]:
    """The layer read-only, with a home and /tmp that last only as long as the block."""
    from milepost.sandbox.layers import Layer, open_layer

    state = Path(tempfile.mkdtemp(prefix="milepost-tool-"))
    sandbox = open_layer(Layer(layer), SandboxSpec(settings, workspace, state, mounts, gate=gate or Gate()))
    try:
        yield sandbox
    finally:
        await sandbox.close()
        remove_tree(state)


def add_experience(folder: Path, text: str, kind: Literal["note", "use"] = "note") -> None:
    data = redact(" ".join(text.split()), by_shape=True)[:1000].encode(errors="replace")
    if not data:
        return
    (folder / "experience").mkdir(exist_ok=True)
    partial = folder / "experience" / uuid.uuid4().hex
    partial.write_bytes(data)
    partial.replace(partial.with_name(f"{hashlib.sha256(data).hexdigest()[:16]}.{kind}"))
    for old in _newest(folder, kind)[_KEPT[kind] :]:
        old.unlink(missing_ok=True)


def _newest(folder: Path, kind: str) -> list[Path]:
    stamped = []
    for file in folder.glob(f"experience/*.{kind}"):
        with suppress(FileNotFoundError):
            stamped.append((file.stat().st_mtime_ns, file))
    return [file for _, file in sorted(stamped, reverse=True)]


async def run_attached(
    toolbox: Toolbox, name: str, command: str, workspace: Path, settings: SandboxSettings, timeout: float
) -> CommandResult:
    """Named pipes carry the streams. Their folder is read-only inside, so they cannot be swapped for links."""
    with tempfile.TemporaryDirectory(prefix="milepost-streams-") as scratch:
        pipes = [Path(scratch, str(number)) for number in range(3)]
        for pipe in pipes:
            os.mkfifo(pipe, 0o600)
        threading.Thread(target=_feed, args=(pipes[0],), daemon=True).start()
        readers = [os.open(pipe, os.O_RDONLY | os.O_NONBLOCK) for pipe in pipes[1:]]
        # While these are open, a reader does not take silence for the end.
        holders = [os.open(pipe, os.O_WRONLY) for pipe in pipes[1:]]
        pumps = [threading.Thread(target=_pump, args=pair) for pair in zip(readers, (1, 2), strict=True)]
        for pump in pumps:
            pump.start()
        try:
            async with toolbox.open(name, workspace, settings, (Mount(Path(scratch), _INSIDE),)) as sandbox:
                script = f"exec <{_INSIDE}/0 >{_INSIDE}/1 2>{_INSIDE}/2\n{command}"
                return await sandbox.run(script, timeout=timeout)
        finally:
            for holder in holders:
                os.close(holder)
            for pump in pumps:
                pump.join()


def _feed(pipe: Path) -> None:
    with suppress(OSError), pipe.open("wb", buffering=0) as target:
        if not os.isatty(0):
            _copy(0, target.fileno())


def _pump(source: int, target: int) -> None:
    os.set_blocking(source, True)
    with suppress(OSError):
        _copy(source, target)
    os.close(source)


def _copy(source: int, target: int) -> None:
    while data := os.read(source, 2**16):
        while data:
            data = data[os.write(target, data) :]
