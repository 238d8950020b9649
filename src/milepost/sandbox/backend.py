"""What a back end provides, and what the inside of a sandbox looks like on each."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from milepost.config.sandbox import SandboxSettings
from milepost.messages import coded
from milepost.sandbox.base import SandboxError, SandboxSpec

GUEST = Path(__file__).resolve().parent.parent / "guest"
OWN = "/opt/milepost"
SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin", "/usr/local/sbin", "/usr/sbin", "/sbin")
PATH = (f"{OWN}/packages/bin", f"{OWN}/bin", *SYSTEM_PATH)


@dataclass(frozen=True)
class Finding:
    name: str
    ok: bool
    detail: str
    fix: str = ""


def limits_found(settings: SandboxSettings, *, memory: bool, processes: bool) -> Finding:
    """`memory` and `processes` say whether a cgroup holds that limit."""
    name = coded("doctor.limits")
    held = coded("doctor.limits.in_all" if memory else "doctor.limits.each", size=settings.memory_mb)
    if processes or os.getuid():
        return Finding(name, True, coded("doctor.limits.held", memory=held, count=settings.processes))
    return Finding(name, False, coded("doctor.limits.as_root", memory=held), coded("doctor.limits.not_root"))


@dataclass(frozen=True)
class Launch:
    """All paths but those in `argv` are as the helper sees them."""

    argv: list[str]
    """Runs `helper_command` with the standard streams passed through."""
    workspace: str
    state: str
    environment: dict[str, str]
    """Of commands and workers; see `variables.guest_environment`."""
    proxy: str | None
    """The policy proxy's socket; None to carry its connections over the helper's pipe."""
    packages: str | None = None
    """The base packages, which the private layer falls back on."""
    matplotlib: str | None = None
    """A folder with matplotlib's font list and settings."""
    rlimits: dict[str, int] = field(default_factory=dict)
    guardian: bool = False
    """Set where no PID namespace ends the helper's descendants with it."""
    aliases: dict[str, str] = field(default_factory=dict)
    """Folders that could not be mounted, and where they really are."""
    commands: dict[str, str] = field(default_factory=dict)
    """Laid over `environment` for commands, and not for our own tools. An empty value unsets."""
    rebuilding: tuple[str, ...] = ()
    host_environment: dict[str, str] = field(default_factory=dict)
    """Of `argv` itself."""
    on_its_system: Callable[[Path], list[str]] = lambda folder: []
    """What to put before a command of ours to run it in a folder, on the sandbox's system, with a network."""


class Backend(Protocol):
    def prepare(self, spec: SandboxSpec, scratch: Path, proxy: Path, cleanup: ExitStack) -> Launch:
        """May block. `scratch` and `proxy` go once the helper is up; `cleanup` runs at its end."""

    def diagnose(self, settings: SandboxSettings) -> list[Finding]:
        """The first finding says whether the back end can start at all."""


def helper_command(python: str, guest: str) -> list[str]:
    """Import the folder `guest` as `milepost_guest`, whatever its name, and run the helper."""
    code = (
        "import sys; package = sys.modules['milepost_guest'] = type(sys)('milepost_guest'); "
        "package.__path__ = sys.argv[1:]; from milepost_guest.runtime.helper import main; main()"
    )
    return [python, "-S", "-I", "-X", "utf8", "-c", code, guest]


def etc_files(user: int, group: int) -> dict[str, str]:
    """Stand-ins for the host's, by name."""
    name = "user" if user else "root"
    return {
        "passwd": f"{name}:x:{user}:{group}::/state/home:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n",
        "group": f"{name}:x:{group}:\nnogroup:x:65534:\n",
        "hosts": "127.0.0.1 localhost sandbox\n::1 ip6-localhost\n",
    }


def refuse_link(target: Path, *, inside: Path, outside: Path) -> None:
    """The host's folder `outside` is mounted at `inside`. No link in it may lie on the way to `target`."""
    if inside in target.parents and (point := outside / target.relative_to(inside)) != point.resolve():
        raise SandboxError(coded("sandbox.mount_link", target=target, point=point))
