"""A worker's folder for the runs that it is advancing. Nothing in it has to outlive the worker."""

from __future__ import annotations

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from milepost.store.disk import private_folder
from milepost.store.locks import file_lock, is_locked


@contextmanager
def scratch_folder(home: Path) -> Iterator[Path]:
    """Also clears what dead workers left. A frozen one still holds its lock, and keeps its folder."""
    root = home / "workers"
    folder = root / uuid.uuid4().hex[:12]
    private_folder(root)
    with file_lock(folder.with_suffix(".lock")):
        for other in root.iterdir():
            if other.is_dir() and not is_locked(other.with_suffix(".lock")):
                remove(other)
        private_folder(folder)
        try:
            yield folder
        finally:
            remove(folder)


def remove(folder: Path) -> None:
    """Delete a tree, even where a run has made its folders read-only."""
    for parent, folders, _ in os.walk(folder):
        for inner in (Path(parent, name) for name in folders):
            if not inner.is_symlink():
                with suppress(OSError):
                    inner.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)
