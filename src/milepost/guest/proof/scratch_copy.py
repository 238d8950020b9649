"""Keeping the scratch copy equal to the workspace, which it sees read-only."""

from __future__ import annotations

import os
import re
import shutil
import stat
from functools import cache
from pathlib import Path
from typing import Any

from ..environments import holds_installs

_CACHES = frozenset({"__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".ipynb_checkpoints"})
_LINK_ABOVE = 64 * 2**20


def lay(source: str, skipped: list[str], staged: str, instead: dict[str, dict[str, Any] | None]) -> None:
    """Make the working directory a copy of `source`, but with each path of `instead` as given, or absent."""
    _mirror(Path(source), Path.cwd(), frozenset(skipped), bool(os.statvfs(source).f_flag & os.ST_RDONLY))
    for name, entry in sorted(instead.items()):
        target = Path(name)
        if any(parent.is_symlink() for parent in target.parents):
            continue
        _remove(target)
        if entry is None:
            # A folder that only the run's files filled was not there before them.
            for parent in target.parents[:-1]:
                if not parent.is_dir() or any(parent.iterdir()):
                    break
                parent.rmdir()
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        if entry["target"]:
            target.symlink_to(entry["target"])
        else:
            shutil.copyfile(Path(staged, entry["digest"]), target)
            target.chmod(entry["mode"])


def _mirror(source: Path, copy: Path, skipped: frozenset[str], read_only: bool) -> None:
    """Only what differs is copied. What is installed, or large and out of harm's way, is linked."""
    wanted = {entry.name: entry for entry in os.scandir(source) if entry.name not in _CACHES}
    present = {entry.name: entry for entry in os.scandir(copy)}
    # The project's installed packages are mounted in their places.
    mounted = {
        name
        for name, entry in present.items()
        if entry.is_dir(follow_symlinks=False) and entry.path in _mounts()
    }
    for name in present.keys() - wanted.keys() - mounted:
        _remove(copy / name)
    for name, entry in wanted.items():
        status, there = entry.stat(follow_symlinks=False), present.get(name)
        if entry.path in skipped or name in mounted:
            continue
        if entry.is_symlink():
            _link(copy / name, str(Path(entry.path).readlink()))
        elif entry.is_dir():
            if holds_installs(entry.path):
                _link(copy / name, entry.path)
            elif os.access(entry.path, os.R_OK | os.X_OK):
                if not (there and there.is_dir(follow_symlinks=False)):
                    _remove(copy / name)
                    (copy / name).mkdir()
                _mirror(Path(entry.path), copy / name, skipped, read_only)
        elif read_only and status.st_size > _LINK_ABOVE:
            _link(copy / name, entry.path)
        elif stat.S_ISREG(status.st_mode) and not (
            there and _mark(there.stat(follow_symlinks=False)) == _mark(status)
        ):
            if there:
                _remove(copy / name)
            _copy(entry.path, f"{copy}/{name}", status)


@cache
def _mounts() -> frozenset[str]:
    points = (line.split(b" ")[4] for line in Path("/proc/self/mountinfo").read_bytes().splitlines())
    return frozenset(
        os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), point))
        for point in points
    )


def _mark(status: os.stat_result) -> tuple[int, ...]:
    return status.st_size, status.st_mtime_ns, status.st_mode


def _copy(source: str, target: str, status: os.stat_result) -> None:
    """With a third of the system calls of shutil.copy2, which counts among 20,000 files."""
    try:
        reading = os.open(source, os.O_RDONLY)
    except PermissionError:
        return
    writing = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL)
    try:
        left = status.st_size
        while left > 0 and (sent := os.sendfile(writing, reading, None, left)):
            left -= sent
        os.fchmod(writing, stat.S_IMODE(status.st_mode))
        os.utime(writing, ns=(status.st_atime_ns, status.st_mtime_ns))
    finally:
        os.close(reading)
        os.close(writing)


def _link(path: Path, target: str) -> None:
    if not (path.is_symlink() and str(path.readlink()) == target):
        _remove(path)
        path.symlink_to(target)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
