"""A worker's folder for the runs that it is advancing. Nothing in it has to outlive the worker."""

from __future__ import annotations

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from milepost.disk import private_folder, remove_tree
from milepost.locks import file_lock, is_locked


@contextmanager
def scratch_folder(home: Path) -> Iterator[Path]:
    """Also clears what dead workers left. A frozen one still holds its lock, and keeps its folder."""
    root = home / "workers"
    folder = root / uuid.uuid4().hex[:12]
    private_folder(root)
    with file_lock(folder.with_suffix(".lock")):
        for other in root.iterdir():
            if other.is_dir() and not is_locked(other.with_suffix(".lock")):
                remove_tree(other, ignore_errors=True)
        private_folder(folder)
        try:
            yield folder
        finally:
            remove_tree(folder, ignore_errors=True)
