"""What git needs of the main repository to work in a worktree. Its settings and hooks stay outside."""

from __future__ import annotations

import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path

from milepost.disk import remove_tree
from milepost.sandbox.base import Mount, SandboxSpec
from milepost.worktrees import POINTERS, Worktree, worktree_at

_FORMAT = (
    r"^(core\.(filemode|ignorecase|symlinks|autocrlf|eol|precomposeunicode|sparsecheckout(cone)?)"
    r"|extensions\.(objectformat|refstorage|worktreeconfig))$"
)
# Git here cannot see what the other worktrees still need, so it must never delete an object.
_CONFIG = "[core]\nrepositoryformatversion = 1\n[extensions]\npreciousObjects = true\n[gc]\nauto = 0\n"


def git_folders(folder: Path, inside: str) -> dict[str, str]:
    """Where the parts of a worktree's repository appear, each with its place in a snapshot."""
    if not (worktree := worktree_at(folder)):
        return {}
    own = _own_inside(worktree, inside)
    return {str(own.parent.parent): ".git/", str(own): ".git/"}


def git_mounts(spec: SandboxSpec, inside: str) -> list[Mount]:
    """`inside` is where the workspace appears. What is writable here is in the snapshots."""
    if not (spec.project and (worktree := worktree_at(spec.project.folder))):
        return []
    common, own = worktree.common, _own_inside(worktree, inside)
    writable = not spec.project.borrowed and not (common / "reftable").exists()
    stand_in, empty = spec.state.resolve() / "git", spec.state.resolve() / "empty"
    remove_tree(stand_in)
    (stand_in / "worktrees" / own.name).mkdir(parents=True)
    (stand_in / "config").write_text(_CONFIG + _format_of(common))
    empty.touch()
    top = own.parent.parent
    mounts = [Mount(stand_in, str(top), True), Mount(worktree.own, str(own), writable)]
    for name in ("objects", "refs", "logs", "reftable", "info", "shallow", "packed-refs"):
        if (source := common / name).exists() and not source.is_symlink():
            mounts.append(Mount(source, f"{top}/{name}", writable and name in ("objects", "refs", "logs")))
        elif name == "packed-refs":  # Refs that git packed into the stand-in would be lost with it.
            mounts.append(Mount(empty, f"{top}/{name}"))
    if writable:
        with suppress(FileExistsError):
            (worktree.own / "config.worktree").touch(exist_ok=False)
        mounts += [Mount(worktree.own / name, f"{own}/{name}") for name in POINTERS]
    return mounts


def _own_inside(worktree: Worktree, inside: str) -> Path:
    return Path(os.path.normpath(Path(inside, worktree.pointer)))


def _format_of(common: Path) -> str:
    listing = ""
    with suppress(OSError, subprocess.TimeoutExpired):
        argv = ["git", "config", "--file", str(common / "config"), "--get-regexp", _FORMAT]
        listing = subprocess.run(argv, cwd="/", capture_output=True, errors="replace", timeout=10).stdout
    settings = re.findall(r"(?m)^(\w+)\.(\w+) (\w+)$", listing)
    return "".join(f"[{section}]\n{name} = {value}\n" for section, name, value in settings)
