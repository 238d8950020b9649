"""A git worktree, whose `.git` is a file that names a folder in another repository."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

SHARED = ("objects", "refs", "logs", "packed-refs", "shallow")
"""What a worktree uses of the main repository."""
POINTERS = ("commondir", "gitdir", "config.worktree")
"""In its own folder. They tell git on the host where to look and what to run."""


@dataclass(frozen=True)
class Worktree:
    own: Path
    """Holds its HEAD and index."""
    pointer: str
    """How `.git` names that folder."""

    @property
    def common(self) -> Path:
        return self.own.parent.parent


def worktree_at(folder: Path) -> Worktree | None:
    """Anyone can write a `.git` file, so the repository that it names must name this folder in turn."""
    try:
        pointer = _line(folder / ".git").removeprefix("gitdir: ")
        found, folder = Worktree((folder / pointer).resolve(), pointer), folder.resolve()
        agree = (
            found.own.parent.name == "worktrees"
            and (found.own / _line(found.own / "gitdir")).resolve() == folder / ".git"
            and (found.own / _line(found.own / "commondir")).resolve() == found.common
        )
    except (OSError, ValueError, RuntimeError):
        return None
    return found if agree and not found.own.is_relative_to(folder) else None


def _line(file: Path) -> str:
    if file.is_symlink() or not file.is_file():
        raise FileNotFoundError(file)
    with file.open("rb") as stream:
        return os.fsdecode(stream.read(8192).rstrip(b"\r\n"))
