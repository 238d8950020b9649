"""The tokens and passwords in a workspace's git settings."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from milepost.sandbox.project.host_files import git_folders

_LOGIN = re.compile(r"(?i)https?://([^\s/:@]*)(?::([^\s/]*))?@")
_HEADER = re.compile(r"""(?im)^\s*extraheader\s*=.*?([^\s"]+)"?\s*$""")
_NAMED = re.compile(r"""(?i)(?:pass(?:word)?|token|secret)\s*=\s*"?([^\s";&]+)""")
_SHORTEST, _SHORTEST_ALONE = 6, 20
"""Of a password, and of a token that stands in place of the user's name."""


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
