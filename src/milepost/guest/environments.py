"""Which folders hold installed packages. Snapshots, the sandbox's layers and proof's copy all go by this."""

# ruff: noqa: PTH208

from __future__ import annotations

import os
import re

_BY_NAME = frozenset({"node_modules", ".tox", ".nox"})
_PYTHON = re.compile(r"(?:python|pypy)\d[\d.]*t?")
_LIBRARIES = ("lib", "lib64")
_BESIDE = frozenset({"pyvenv.cfg", ".gitignore", ".lock", ".DS_Store", "CACHEDIR.TAG", *_LIBRARIES})
_WITH_AN_INTERPRETER = frozenset({"bin", "include", "share", "etc", "man", "Scripts", "Lib", "Include"})


def holds_installs(folder: str, parent: int | None = None) -> bool:
    """Of an environment that shares its folder with anything else, only `lib/python3.X` counts."""
    name = folder.rpartition("/")[2]
    if name in _BY_NAME or (name == "target" and _exists(f"{folder}/CACHEDIR.TAG", parent)):
        return True
    if _PYTHON.fullmatch(name) and _exists(f"{folder}/site-packages", parent):
        return _exists(f"{folder}/../../pyvenv.cfg", parent)
    if not _exists(f"{folder}/pyvenv.cfg", parent):
        return False
    runs = any(_exists(f"{folder}/{program}", parent) for program in ("bin/python", "Scripts/python.exe"))
    own = _BESIDE | _WITH_AN_INTERPRETER if runs else _BESIDE
    in_libraries = (inner for library in _LIBRARIES for inner in _names(f"{folder}/{library}", parent))
    return own.issuperset(_names(folder, parent)) and all(
        _PYTHON.fullmatch(inner) or inner == "site-packages" for inner in in_libraries
    )


def _exists(path: str, parent: int | None) -> bool:
    try:
        os.stat(path, dir_fd=parent, follow_symlinks=False)
    except OSError:
        return False
    return True


def _names(folder: str, parent: int | None) -> list[str]:
    try:
        fd = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
    except OSError:
        return []
    try:
        return os.listdir(fd)
    finally:
        os.close(fd)
