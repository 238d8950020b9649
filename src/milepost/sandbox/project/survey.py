"""What must be shielded in a workspace: its private files, and the tokens and passwords in its git settings."""

from __future__ import annotations

import base64
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from milepost.guest.environments import holds_installs
from milepost.sandbox.project.host_files import git_folders

_NOT_ENTERED = frozenset({".git", ".hg", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache"})
_MAY_HOLD_SECRETS = re.compile(
    r"\.env([._-].*)?|.*\.env|\.envrc|\.dev\.vars|\.flaskenv|\.(npmrc|yarnrc(\.yml)?|pypirc|netrc|pgpass|git-credentials)"
    r"|\.?(.*[._-])?(secrets?|credentials?|service[_-]?account)([._-].*)?\.(json|ya?ml|toml|ini|properties)"
    r"|\.?secrets|credentials|.*\.tfvars|id_(rsa|dsa|ecdsa|ed25519)[^.]*|.*\.(pem|key|p8)",
    re.IGNORECASE,
)
EXAMPLE = re.compile(r"(^|[._-])(example|sample|template|tmpl|dist|defaults|schema)($|[._-])", re.IGNORECASE)
_LOGIN = re.compile(r"(?i)https?://([^\s/:@]*)(?::([^\s/]*))?@")
_HEADER = re.compile(r"""(?im)^\s*extraheader\s*=.*?([^\s"]+)"?\s*$""")
_NAMED = re.compile(r"""(?i)(?:pass(?:word)?|token|secret)\s*=\s*"?([^\s";&]+)""")
_SHORTEST, _SHORTEST_ALONE = 6, 20
"""Of a password, and of a token that stands in place of the user's name."""


@dataclass
class Survey:
    """Paths are relative to the workspace."""

    installs: list[str] = field(default_factory=list)
    """Folders of installed packages, which snapshots leave out."""
    private: list[str] = field(default_factory=list)
    """Files with the name of one that holds secrets."""


def is_private(path: str) -> bool:
    return bool(_MAY_HOLD_SECRETS.fullmatch(path.rpartition("/")[2]))


def survey(workspace: Path) -> Survey:
    found, waiting = Survey(), [""]
    while waiting:
        prefix = waiting.pop()
        with suppress(OSError), os.scandir(f"{workspace}/{prefix}") as listing:
            for entry in listing:
                name = entry.name
                if not entry.is_dir(follow_symlinks=False):
                    found.private += [prefix + name] if is_private(name) else []
                elif holds_installs(entry.path):
                    found.installs.append(prefix + name)
                elif name not in _NOT_ENTERED:
                    waiting.append(f"{prefix}{name}/")
    return Survey(sorted(found.installs), sorted(found.private))


def git_secrets(workspace: Path) -> dict[str, set[str]]:
    """By the file that holds them. A worktree's are elsewhere, and stand under its `.git`."""
    files = {
        str((folder / "config").relative_to(workspace)): folder / "config"
        for folder in git_folders(workspace)
    }
    with suppress(OSError, ValueError):
        if (pointer := workspace / ".git").is_file():
            own = workspace / pointer.read_text().removeprefix("gitdir:").strip()
            common = own / (own / "commondir").read_text().strip() if (own / "commondir").is_file() else own
            files[".git"] = common / "config"
    found = {}
    for name, file in files.items():
        with suppress(OSError):
            if file.is_file() and not file.is_symlink() and file.stat().st_size < 2**20:
                found[name] = {
                    value for value in tokens_in(file.read_text(errors="replace")) if len(value) >= _SHORTEST
                }
    return {name: values for name, values in found.items() if values}


def tokens_in(text: str) -> Iterator[str]:
    for user, password in _LOGIN.findall(text):
        yield from (password, unquote(password), user if len(user) >= _SHORTEST_ALONE else "")
    for credential in _HEADER.findall(text):
        yield credential
        with suppress(ValueError):
            yield base64.b64decode(credential, validate=True).decode().partition(":")[2]
    yield from (value for value in _NAMED.findall(text) if not value.startswith("$"))
