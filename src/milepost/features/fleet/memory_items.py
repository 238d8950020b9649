"""An owner's memory, skills, recipes and stored tools on one machine, as items that can be stored and put back.

An item is a file, whose value is its blob; or a stored tool without its notes, whose value is its tar's blob.
"""

from __future__ import annotations

import os
import tarfile
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from milepost.disk import private_folder, remove_tree, write_whole
from milepost.errors import MilepostError
from milepost.messages import coded
from milepost.store.base import Blobs
from milepost.store.named_folders import STAGING

_FOLDERS = ("memory", "skills", "recipes")
_FILES = ("persona.md", "preferences.md")
_TOOLS, _RECORD, _NOTES = "toolbox", "tool.json", "experience"


def is_tool(item: str) -> bool:
    return item.startswith(f"{_TOOLS}/") and item.count("/") == 1


class MemoryFolder:
    def __init__(self, root: Path, blobs: Blobs) -> None:
        self._root, self._blobs = root, blobs

    def stamps(self) -> dict[str, str]:
        """Every item, with a mark that changes when it does."""
        tools = [record.parent for record in self._root.glob(f"{_TOOLS}/[!.]*/{_RECORD}")]
        folders = [self._root / name for name in _FOLDERS] + [tool / _NOTES for tool in tools]
        found = [
            *tools,
            *(self._root / name for name in _FILES),
            *(aside for name in _FILES for aside in self._root.glob(f".{name}.*")),
            *(f for top in folders for f in _files(top)),
        ]
        items = (path.relative_to(self._root).as_posix() for path in found)
        return {item: stamp for item in items if (stamp := self.stamp(item))}

    def stamp(self, item: str) -> str | None:
        try:
            status = (self.path(item) / _RECORD if is_tool(item) else self.path(item)).stat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        return f"{status.st_ino} {status.st_size} {status.st_mtime_ns}"

    def path(self, item: str) -> Path:
        parts = item.split("/")
        is_known = parts[0] in (*_FOLDERS, *_FILES, _TOOLS) or parts[0].rpartition(".")[0][1:] in _FILES
        if not is_known or {"", ".", ".."} & set(parts):
            raise MilepostError(coded("fleet.damaged_memory"))
        return self._root / item

    def store(self, item: str) -> str:
        if not is_tool(item):
            with self.path(item).open("rb") as file:
                return self._blobs.put_file(file)
        with tempfile.TemporaryFile(dir=self._root) as packed:
            with tarfile.open(fileobj=packed, mode="w") as tar:
                for part in sorted(self.path(item).iterdir()):
                    if part.name != _NOTES:
                        tar.add(part, part.name, filter=_portable)
            packed.seek(0)
            return self._blobs.put_file(packed)

    def place(self, item: str, blob: str | None) -> None:
        """Replace or remove an item. A reader sees the old one or the new one, never a part."""
        path = self.path(item)
        if is_tool(item):
            self._place_tool(path, blob)
        elif blob:
            write_whole(path, self._blobs.get(blob))
        else:
            path.unlink(missing_ok=True)

    def _place_tool(self, path: Path, blob: str | None) -> None:
        staging = self._root / f".unpacking-{uuid.uuid4().hex}"
        private_folder(staging)
        try:
            if blob:
                with self._blobs.open(blob) as packed, tarfile.open(fileobj=packed) as tar:
                    # Absolute links are kept, as they point into the sandbox; nothing is written through one.
                    tar.extractall(staging / "new", filter="tar")
            with suppress(FileNotFoundError):
                path.rename(staging / "old")
            if blob:
                with suppress(FileNotFoundError):
                    (staging / "old" / _NOTES).rename(staging / "new" / _NOTES)
                private_folder(path.parent)
                (staging / "new").rename(path)
        except tarfile.TarError as error:
            raise MilepostError(coded("fleet.damaged_tool", name=path.name)) from error
        finally:
            remove_tree(staging, ignore_errors=True)


def _files(top: Path) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        # What cannot be read must not pass for deleted.
        if not isinstance(error, FileNotFoundError):
            raise error

    for parent, folders, names in os.walk(top, onerror=fail):
        folders[:] = [name for name in folders if name not in (".index", ".git", STAGING)]
        for path in (Path(parent, name) for name in names if not name.endswith((".lock", ".tmp", "~"))):
            if path.is_file() and not path.is_symlink():
                yield path


def _portable(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return None if member.isdev() else member
