"""Things that are kept as one folder each, such as recipes, skills and tools, and replaced whole by a new version."""

from __future__ import annotations

import difflib
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from milepost.disk import private_folder, remove_tree
from milepost.locks import file_lock

STAGING = ".staging"
_REPLACED = ".replaced-"


@dataclass(frozen=True)
class NamedFolders:
    root: Path
    marker: str
    """The file that each of them has."""
    name: re.Pattern[str]

    def names(self) -> list[str]:
        found = (file.parent.name for file in self.root.glob(f"*/{self.marker}"))
        return sorted(filter(self.name.fullmatch, found))

    def has(self, name: str) -> bool:
        return bool(self.name.fullmatch(name)) and (self.root / name / self.marker).exists()

    def suggestion(self, name: str) -> str:
        near = difflib.get_close_matches(name, self.names(), n=1)
        return f"Did you mean {near[0]}?" if near else ""

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """A scratch folder on the same file system, never listed. Those of dead processes are swept."""
        top = self.root / STAGING
        private_folder(top)
        for other in filter(Path.is_dir, list(top.iterdir())):
            with file_lock(other.with_suffix(".lock"), wait=False) as abandoned:
                if abandoned:
                    remove_tree(other)
        folder = top / uuid.uuid4().hex
        with file_lock(folder.with_suffix(".lock")):
            folder.mkdir()
            try:
                yield folder
            finally:
                remove_tree(folder)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other writers out. `replace` and `remove` are called inside it."""
        private_folder(self.root)
        with file_lock(self.root / ".lock"):
            # A process that was killed between its two renames has left the last version under this name.
            for left in list(self.root.glob(f"{_REPLACED}*")):
                folder = left.with_name(left.name.removeprefix(_REPLACED))
                remove_tree(left) if folder.exists() else left.rename(folder)
            yield

    def replace(self, name: str, built: Path) -> None:
        """Move a folder from `staging` into place. A crash leaves the old version or the new, never a mix."""
        folder, last = self.root / name, self.root / f"{_REPLACED}{name}"
        if folder.is_symlink():
            folder.unlink()
        elif folder.exists():
            folder.rename(last)
        built.rename(folder)
        remove_tree(last)

    def remove(self, name: str) -> None:
        folder = self.root / name
        if folder.is_symlink() or folder.exists():
            with self.staging() as trash:
                folder.rename(trash / "removed")
