"""Keeps the sandboxes of stopped runs for their next turn, so that Python variables live while the process does."""

from __future__ import annotations

import atexit
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from milepost.config.sandbox import parse_mount
from milepost.disk import with_home
from milepost.engine.state import RunState
from milepost.events import RunStopped
from milepost.sandbox import open_sandbox
from milepost.sandbox.base import SandboxSpec
from milepost.sandbox.project.host_files import HostFiles

_lock = threading.Lock()
_kept: dict[Path, Lease] = {}
"""By the sandbox's folder, longest idle first."""


class Lease:
    """A run's sandbox. `warm` says that its kernel lives on from the turn before."""

    def __init__(self, spec: SandboxSpec) -> None:
        self.spec, self.gate, self.host_files = spec, spec.gate, _host_files(spec)
        shields = self.host_files.mounts if self.host_files else spec.shields
        self.sandbox = open_sandbox(
            replace(
                spec,
                on_status=lambda text: self.spec.on_status(text),
                on_output=self._pass_on,
                shields=shields,
            )
        )
        self.warm = False
        self.keeper: object = None
        self.mark: tuple[RunStopped | None, int] = (None, 0)
        self.timer: threading.Timer | None = None

    def _pass_on(self, text: str) -> None:
        if self.spec.on_output:
            self.spec.on_output(text)

    async def rest(self) -> None:
        """End all activity, so that nothing changes the files of a stopped run."""
        self.warm = False
        self.warm = bool(self.spec.settings.keep_warm) and await self.sandbox.rest()
        if not self.warm:
            await self.sandbox.close()


@contextmanager
def lend(spec: SandboxSpec, state: RunState, keeper: object) -> Iterator[Lease]:
    """The sandbox that the run last stopped with, if nothing has overtaken it, or else a new one."""
    with _lock:
        lease = _kept.pop(spec.state, None)
    if lease and lease.timer:
        lease.timer.cancel()
    if lease and (
        lease.mark != _mark(spec, state)
        or (lease.spec.settings, lease.spec.project) != (spec.settings, spec.project)
    ):
        lease.sandbox.shut()
        lease = None
    lease = lease or Lease(spec)
    lease.spec, lease.warm = spec, lease.sandbox.running
    try:
        yield lease
    finally:
        if lease.warm and state.stopped:
            lease.keeper, lease.mark = keeper, _mark(spec, state)
            _keep(lease)
        else:
            lease.sandbox.shut()


def close(unwanted: Callable[[Lease], bool]) -> None:
    with _lock:
        leases = [_kept.pop(folder) for folder, lease in list(_kept.items()) if unwanted(lease)]
    for lease in leases:
        if lease.timer:
            lease.timer.cancel()
        lease.sandbox.shut()


@atexit.register
def close_all() -> None:
    close(lambda _: True)


def _keep(lease: Lease) -> None:
    settings = lease.spec.settings
    lease.spec = replace(lease.spec, on_status=lambda _: None, on_output=None)
    timer = lease.timer = threading.Timer(
        settings.idle_timeout, lambda: close(lambda old: old.timer is timer)
    )
    timer.daemon = True
    with _lock:
        _kept[lease.spec.state] = lease
        surplus = list(_kept.values())[: -settings.keep_warm]
    timer.start()
    close(surplus.__contains__)


def _host_files(spec: SandboxSpec) -> HostFiles | None:
    if not spec.project or spec.settings.backend == "none":
        return None
    mounts = map(parse_mount, spec.settings.mounts)
    writable = [with_home(source) for source, target, rw in mounts if rw and not target]
    return HostFiles(spec.project.folder, spec.project.installs, writable)


def _mark(spec: SandboxSpec, state: RunState) -> tuple[RunStopped | None, int]:
    """Differs once another process has driven the run, or its folder has been replaced."""
    try:
        return state.stopped, spec.workspace.stat().st_ino
    except OSError:
        return None, 0
