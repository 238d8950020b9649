"""The variables of commands in a project, and the user's own `mounts` and `env`."""

from __future__ import annotations

import os
import re
import subprocess
from pathlib import Path

from milepost import secrets
from milepost.config.sandbox import SandboxSettings, parse_mount
from milepost.disk import with_home
from milepost.errors import UsageError
from milepost.messages import coded
from milepost.sandbox.backend import OWN
from milepost.sandbox.base import Mount
from milepost.sandbox.project.toolchain import Toolchain


def in_repository(folder: Path) -> bool:
    return any((parent / ".git").exists() for parent in (folder, *folder.parents))


def toolchain_variables(toolchain: Toolchain, path: str) -> dict[str, str]:
    """The project's programs come first. Our packages' scripts would run on its Python, so they go."""
    ours = [name for name in path.split(":") if not (toolchain.has_python and name == f"{OWN}/packages/bin")]
    shims = [f"{OWN}/project"] * toolchain.has_python
    return toolchain.variables | {"PATH": ":".join([*toolchain.path, *shims, *ours])}


def git_variables(folder: Path) -> dict[str, str]:
    """What lets git commit and branch, though it cannot write to its settings."""
    settings = {"branch.autoSetupMerge": "false"}
    identity = _git_identity(folder)
    if in_repository(folder) and len(identity) < 4:
        settings |= {"user.name": "Milepost", "user.email": "milepost@localhost"}
    variables = {"GIT_CONFIG_COUNT": str(len(settings))}
    for number, (key, value) in enumerate(settings.items()):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return variables | identity


def _git_identity(folder: Path) -> dict[str, str]:
    """Only the name and the address: the rest of the user's git settings can hold credentials."""
    try:
        argv = ["git", "-C", str(folder), "config", "--get-regexp", r"^user\.(name|email)$"]
        listing = subprocess.run(argv, capture_output=True, errors="replace", timeout=10).stdout
    except (OSError, subprocess.TimeoutExpired):
        listing = ""
    configured = dict(re.findall(r"(?m)^user\.(\w+) (.+)$", listing))
    identity = {}
    for role in ("AUTHOR", "COMMITTER"):
        for field in ("name", "email"):
            name = f"GIT_{role}_{field.upper()}"
            identity[name] = os.environ.get(name) or configured.get(field, "")
    return {name: value for name, value in identity.items() if value}


def granted_mounts(settings: SandboxSettings) -> tuple[Mount, ...]:
    mounts = []
    for rule in settings.mounts:
        source, target, writable = parse_mount(rule)
        if not (path := with_home(source)).exists():
            raise UsageError(coded("sandbox.no_mount", path=path))
        mounts.append(Mount(path, target or str(path), writable))
    return tuple(mounts)


def granted_variables(settings: SandboxSettings, inside: dict[str, str]) -> dict[str, str]:
    """`${NAME}` is the host's variable, save that `${PATH}` is the sandbox's."""

    def expand(name: str, found: re.Match[str]) -> str:
        if found[1] == "PATH":
            return inside["PATH"]
        if found[1] not in os.environ:
            raise UsageError(coded("sandbox.no_variable", name=name, found=found[1]))
        secrets.protect_named(name, os.environ[found[1]])
        return os.environ[found[1]]

    return {
        name: re.sub(r"\$\{(\w+)\}", lambda found, name=name: expand(name, found), value)  # type: ignore[misc]
        for name, value in settings.env.items()
    }


def rebuilding(folder: Path) -> list[str]:
    """What builds a project's environment in a container, where the host's would not run."""
    commands = []
    venv = "uv venv --quiet --allow-existing /state/project && export VIRTUAL_ENV=/state/project"
    if (folder / "uv.lock").is_file():
        commands.append("uv sync --frozen")
    elif lists := sorted(path.name for path in folder.glob("requirements*.txt") if _is_plain(path.name)):
        commands.append(f"{venv} && uv pip install {' '.join(f'-r {name}' for name in lists)}")
    elif (folder / "pylock.toml").is_file():
        commands.append(f"{venv} && uv pip install -r pylock.toml")
    elif (folder / "poetry.lock").is_file():
        commands.append(f"{venv} && uv tool run poetry install")
    for lock, command in (
        ("package-lock.json", "npm ci"),
        ("pnpm-lock.yaml", "npx --yes pnpm install --frozen-lockfile"),
        ("yarn.lock", "npx --yes yarn install --frozen-lockfile"),
    ):
        if (folder / lock).is_file():
            return [*commands, command]
    return commands


def _is_plain(name: str) -> bool:
    return bool(re.fullmatch(r"requirements([-_.](dev|tests?))?\.txt", name))
