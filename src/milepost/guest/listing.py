"""Walking a folder, and showing names and sizes."""

from __future__ import annotations

import os
from collections import deque
from contextlib import suppress
from itertools import islice
from pathlib import Path

BULKY = frozenset({".git", ".hg", ".svn", ".venv", "venv", "node_modules", "__pycache__", "__MACOSX"})
"""Folders that are named but not entered."""
INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md")
"""A project's own are in the system text, so nothing else shows them."""
MAX_ENTRIES = 5000


def walk(root: Path) -> list[Path]:
    """Up to MAX_ENTRIES paths under `root`, shallow ones first. Links are not followed."""
    found: list[Path] = []
    folders = deque([root])
    while folders and len(found) < MAX_ENTRIES:
        with suppress(OSError), os.scandir(folders.popleft()) as entries:
            some = islice(entries, MAX_ENTRIES - len(found))
            for entry in sorted(some, key=lambda entry: (entry.name.startswith("."), entry.name)):
                found.append(Path(entry.path))
                hidden = entry.name in BULKY or entry.name.startswith(".")
                if entry.is_dir(follow_symlinks=False) and not hidden:
                    folders.append(Path(entry.path))
    return found


def printable(name: object) -> str:
    """A name on one line, even if it holds control characters or bytes that are not UTF-8."""
    return "".join(c if c.isprintable() or c in "\u3000\xa0" else ascii(c)[1:-1] for c in str(name))


def entry_line(path: Path, root: Path | None = None) -> str:
    name = printable(path.relative_to(root) if root else path)
    try:
        if path.is_symlink():
            return f"{name} -> {printable(path.readlink())}"
        return f"{name}/" if path.is_dir() else f"{name} ({human_size(path.stat().st_size)})"
    except OSError:
        return name


def human_size(size: float) -> str:
    for unit in ("B", "KB", "MB", "GB"):
        if size < 1000:
            return f"{size:.0f} B" if unit == "B" else f"{size:.1f} {unit}"
        size /= 1000
    return f"{size:.1f} TB"
