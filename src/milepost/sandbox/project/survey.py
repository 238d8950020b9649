"""One walk of a workspace, for what must be shielded in it."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from milepost.guest.environments import holds_installs

_NOT_ENTERED = frozenset({".git", ".hg", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache"})
_MAY_HOLD_SECRETS = re.compile(
    r"\.env([._-].*)?|.*\.env|\.envrc|\.dev\.vars|\.flaskenv|\.(npmrc|yarnrc(\.yml)?|pypirc|netrc|pgpass|git-credentials)"
    r"|\.?(.*[._-])?(secrets?|credentials?|service[_-]?account)([._-].*)?\.(json|ya?ml|toml|ini|properties)"
    r"|\.?secrets|credentials|.*\.tfvars|id_(rsa|dsa|ecdsa|ed25519)[^.]*|.*\.(pem|key|p8)",
    re.IGNORECASE,
)
EXAMPLE = re.compile(r"(^|[._-])(example|sample|template|tmpl|dist|defaults|schema)($|[._-])", re.IGNORECASE)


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
