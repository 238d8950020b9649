"""A copy of the workspace in a sandbox of its own. It has no network and sees the real files read-only."""

from __future__ import annotations

import asyncio
import shutil
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from milepost.config import Settings, paths
from milepost.config.sandbox import SandboxSettings
from milepost.disk import remove_tree
from milepost.errors import MilepostError
from milepost.guest.proof.packages import any_altered
from milepost.messages import coded
from milepost.proof.ledger import Ledger
from milepost.sandbox import open_sandbox
from milepost.sandbox.base import Mount, Project, Sandbox, SandboxSpec, call_with_engines
from milepost.store.base import Blobs
from milepost.store.trees import Entry


class CannotTry(MilepostError):
    """A check cannot be tried on a copy."""


@dataclass
class Scratch:
    settings: Settings
    folder: Path
    workspace: Path
    packages: Path
    """The private folder of the run's own sandbox."""
    blobs: Blobs
    ledger: Ledger
    project: Project | None = None
    equip: Callable[[AsyncExitStack, Sandbox, Path, SandboxSettings], Awaitable[None]] | None = None
    """Gives the copy's sandbox what the run's own has, until the stack is closed."""
    _equipment: AsyncExitStack = field(default_factory=AsyncExitStack)
    _sandbox: Sandbox | None = None
    _wary: bool = False
    _opened_at: str = ""
    _altered: dict[str, bool] = field(default_factory=dict)
    _as_is: dict[tuple[int, str], bool] = field(default_factory=dict)

    @property
    def source(self) -> str:
        """Where the real files are, seen from inside."""
        return self.inside(Mount(self.workspace, "/proof/source"))

    def inside(self, mount: Mount) -> str:
        return str(mount.source.resolve()) if self.settings.sandbox.backend == "none" else mount.target

    async def call(self, function: str, **arguments: Any) -> Any:
        module, _, name = function.partition(".")
        sandbox = await self._open()
        return await sandbox.call(f"proof.{module}", name, arguments, timeout=self.settings.proof.timeout)

    async def call_with_engines(self, function: str, arguments: dict[str, Any]) -> dict[str, Any]:
        module, _, name = function.partition(".")
        return await call_with_engines(
            await self._open(), f"proof.{module}", name, arguments, self.settings.proof.timeout
        )

    async def stage(self, entry: Entry, suffix: str = "") -> str:
        """Make an earlier version of a file readable from inside."""
        if not entry.digest:
            raise CannotTry(coded("check.too_large"))
        await self._open()
        target = self.folder / "staged" / f"{entry.digest}{suffix}"
        if not target.exists():
            await asyncio.to_thread(write_out, self.blobs, entry, target)
        return f"{self._staged}/{target.name}"

    async def lay(self, instead: Mapping[str, Entry | None] = {}) -> None:
        """Make the copy equal to the workspace, but with these paths as given, or absent."""
        for entry in instead.values():
            if entry and entry.kind == "file":
                await self.stage(entry)
        own = [folder.resolve() for folder in (paths.home(), paths.cache())]
        real = self.workspace.resolve()
        await self.call(
            "scratch_copy.lay",
            source=self.source,
            skipped=[f"{self.source}/{path.relative_to(real)}" for path in own if real in path.parents],
            staged=self._staged,
            instead={path: entry and entry._asdict() for path, entry in instead.items()},
        )
        await self.call("packages.borrow", layer=self.inside(self.layer), only_intact=self._wary)

    async def passes(self, command: str, seconds: float | None = None) -> bool:
        """Run a check on the copy as it has been laid. One that runs out of time has not passed."""
        if self.settings.sandbox.backend == "none":
            self._refuse_outside_effects(command)
        sandbox = await self._open()
        result = await sandbox.run(
            command, timeout=seconds or self.settings.plan.check_timeout, max_output=200
        )
        return result.exit_code == 0

    async def passes_as_is(self, command: str) -> bool:
        """Only if it does can a failure on a changed copy be put down to the change."""
        key = self.ledger.version, command
        if key not in self._as_is:
            await self.lay()
            self._as_is[key] = await self.passes(command)
        return self._as_is[key]

    async def distrusts_packages(self) -> bool:
        """The run went near its installed programs, or one of them is no longer as it was installed."""
        if self.ledger.touched_packages:
            return True
        if self.ledger.last_call not in self._altered:
            self._altered = {self.ledger.last_call: await asyncio.to_thread(any_altered, str(self.packages))}
        return self._altered[self.ledger.last_call]

    @property
    def audits(self) -> Mount:
        """A folder for each auditor, with the tables that it saved."""
        return Mount(self.folder.with_name("audits"), "/proof/audits")

    @property
    def layer(self) -> Mount:
        return Mount(self.packages, "/proof/packages")

    def spec(self, folder: Path, *mounts: Mount) -> SandboxSpec:
        """For a sandbox that works in `folder`, with no network."""
        shown = tuple(rule.removesuffix(":rw") for rule in self.settings.sandbox.mounts)
        closed = self.settings.sandbox.model_copy(
            update={"network": "none", "allow_hosts": (), "mounts": shown}
        )
        (folder / "work").mkdir(parents=True, exist_ok=True)
        return SandboxSpec(
            closed,
            folder / "work",
            folder / "sandbox",
            mounts=(self.layer, *mounts),
            zone=self.settings.timezone,
        )

    async def close(self) -> None:
        sandbox, self._sandbox = self._sandbox, None
        await self._equipment.aclose()
        if sandbox:
            await sandbox.close()
            await asyncio.to_thread(remove_tree, self.folder)

    @property
    def _staged(self) -> str:
        return self.inside(Mount(self.folder / "staged", "/proof/staged"))

    async def _open(self) -> Sandbox:
        # An overlay does not see later changes to the layers under it.
        layered = self.project and (self.project.installs or (self.packages / "project").exists())
        stale = layered and self._opened_at != self.ledger.last_call
        self._opened_at = self.ledger.last_call
        if self._wary != (wary := await self.distrusts_packages()) or stale:
            await self.close()
            self._wary = wary
        if self._sandbox is None:
            await asyncio.to_thread(remove_tree, self.folder)
            (self.folder / "staged").mkdir(parents=True)
            self.audits.source.mkdir(exist_ok=True)
            staged = Mount(self.folder / "staged", "/proof/staged")
            mounts = Mount(self.workspace, "/proof/source"), staged, self.audits
            project = self.project and replace(self.project, borrowed=True)
            spec = replace(self.spec(self.folder, *mounts), project=project)
            self._sandbox = open_sandbox(spec)
            if self.equip:
                await self.equip(self._equipment, self._sandbox, spec.workspace, spec.settings)
        return self._sandbox

    def _refuse_outside_effects(self, command: str) -> None:
        from milepost.tools.risk import rate_command
        from milepost.tools.risk.reach import Reach

        reach = Reach(bare_host=True, workspace=str(self.folder / "work"))
        if str(self.workspace) in command or rate_command(command, reach).risk == "high":
            raise CannotTry(coded("check.no_sandbox"))


def write_out(blobs: Blobs, entry: Entry, target: Path) -> None:
    with blobs.open(entry.digest) as stored, target.open("wb") as file:
        shutil.copyfileobj(stored, file)
