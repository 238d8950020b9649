"""The `docker` or `podman` program, and what its engine can do."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from dataclasses import dataclass

from milepost.messages import coded, message_of
from milepost.sandbox.base import SandboxError
from milepost.secrets import redact

_ANSWER_SECONDS = 60
_WHICH_ENGINE = ("PATH", "DOCKER_HOST", "DOCKER_CONTEXT", "CONTAINER_HOST", "CONTAINER_CONNECTION")


@dataclass(frozen=True)
class Runtime:
    program: str
    version: str
    rootless: bool
    """Root inside is then the user outside."""
    remaps_users: bool
    limits_memory: bool
    limits_processes: bool

    @classmethod
    def described_by(cls, program: str, info: str) -> Runtime:
        """Told apart by the answer's shape, since `docker` can be another name for Podman."""
        try:
            facts = json.loads(info)
            if host := facts.get("host"):
                controllers, rootless = host.get("cgroupControllers") or (), host["security"]["rootless"]
                usable = not rootless or host.get("cgroupVersion") == "v2"
                memory, processes = (usable and name in controllers for name in ("memory", "pids"))
                return cls(program, facts["version"]["Version"], rootless, False, memory, processes)
            if errors := facts.get("ServerErrors"):
                raise SandboxError(one_line(" ".join(errors)))
            if facts["OSType"] != "linux":
                raise SandboxError(coded("sandbox.not_linux"))
            options = {option.partition(",")[0] for option in facts.get("SecurityOptions") or ()}
            rootless, remaps = "name=rootless" in options, "name=userns" in options
            memory, processes = bool(facts.get("MemoryLimit")), bool(facts.get("PidsLimit"))
            return cls(program, facts["ServerVersion"], rootless, remaps, memory, processes)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise SandboxError(coded("sandbox.unreadable_info")) from None

    @property
    def user(self) -> tuple[int, int]:
        """The ids inside whose files belong, outside, to whoever runs Milepost."""
        return (0, 0) if self.rootless else (os.getuid(), os.getgid())

    def ask(self, *arguments: str, timeout: float | None = _ANSWER_SECONDS) -> str:
        """Raises SandboxError with the program's last words."""
        return _ask([self.program, *arguments], timeout)


_known: dict[tuple[str | None, ...], Runtime] = {}


def find_runtime(name: str, *, fresh: bool = False) -> Runtime:
    """Raises SandboxError, whose text follows the program's name."""
    key = (name, *map(os.environ.get, _WHICH_ENGINE))
    if fresh or key not in _known:
        if not (program := shutil.which(name)):
            raise SandboxError(coded("sandbox.not_installed"))
        try:
            info = _ask([program, "info", "--format", "{{json .}}"], _ANSWER_SECONDS)
            _known[key] = Runtime.described_by(program, info)
        except SandboxError as error:
            raise SandboxError(coded("sandbox.unusable", cause=error)) from None
    return _known[key]


def one_line(text: str) -> str:
    return redact(" ".join(text.split()), by_shape=True)[-500:]


def _ask(argv: list[str], timeout: float | None) -> str:
    try:
        done = subprocess.run(
            argv, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=timeout
        )
    except subprocess.TimeoutExpired:
        raise SandboxError(coded("sandbox.timed_out", timeout=f"{timeout:g}")) from None
    except OSError as error:
        raise SandboxError(message_of(error)) from None
    if done.returncode:
        # Long lines quote a whole build step or a half-empty `info`, and would crowd out the cause.
        lines = (done.stdout + done.stderr).splitlines()
        cause = " ".join([line for line in lines if len(line) < 400][-6:]) or done.stderr
        raise SandboxError(one_line(cause))
    return done.stdout
