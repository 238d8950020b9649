"""Blobs in a folder, each at `ab/cdef...` after its SHA-256."""

from __future__ import annotations

import os
import shutil
import threading
import time
import uuid
from collections.abc import Container, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from milepost.disk import CHUNK, disk_errors, private_folder
from milepost.guest.runtime.space import reserve
from milepost.store.base import BlobInfo
from milepost.store.content import DIGEST, Area, ContentBlobs

_ONE_BY_ONE = 1000
"""Past this many files, one sync of the whole system is quicker, and their names need not be kept."""
_VERY_LARGE = 256 << 20


class Unflushed:
    def __init__(self) -> None:
        self._files: set[Path] = set()
        self._lock = threading.Lock()

    def add(self, file: Path) -> None:
        with self._lock:
            if len(self._files) <= _ONE_BY_ONE:
                self._files.add(file)

    def flush(self) -> None:
        with self._lock:
            if len(self._files) > _ONE_BY_ONE:
                os.sync()
            else:
                # A name is kept by its folder, and `blobs/ab` and `blobs` may be new as well.
                folders = {folder for file in self._files for folder in file.parents[:3]}
                for path in (*self._files, *folders):
                    with suppress(FileNotFoundError):
                        fd = os.open(path, os.O_RDONLY)
                        try:
                            os.fsync(fd)
                        finally:
                            os.close(fd)
            self._files.clear()


unflushed = Unflushed()


class FolderBlobs(ContentBlobs):
    def __init__(self, root: Path) -> None:
        self.root = root

    def has_room(self, size: int) -> bool:
        """The larger the file, the more is left free, so that copies of data never crowd out those of source."""
        with disk_errors(f"store a file in {self.root}"):
            nearest = next(filter(os.path.lexists, chain([self.root], self.root.parents)))
            total, _, free = shutil.disk_usage(nearest)
        if size > _VERY_LARGE:
            return free - size > min(4 << 30, total // 4)
        return free - size > reserve(total) // (2 if size > CHUNK else 8)

    def prune(self, needed: Container[str], before: float) -> tuple[int, int]:
        self.sweep()
        return super().prune(needed, before)

    def sweep(self, older_than: float = 3600) -> None:
        """Remove the half-written files of processes that were killed at least so many seconds ago."""
        for path in self.root.glob("partial/*"):
            with disk_errors(f"delete from {self.root}"), suppress(FileNotFoundError):
                if path.stat().st_mtime < time.time() - older_than:
                    path.unlink()

    def _save(self, area: Area, digest: str, data: bytes) -> None:
        path = self._path(area, digest)
        with suppress(OSError):
            if path.read_bytes() == data:  # If it is damaged, as by a power cut, it is written again.
                os.utime(path)
                unflushed.add(path)
                return
        partial = self.root / "partial" / uuid.uuid4().hex
        with disk_errors(f"store a file in {self.root}"):
            private_folder(partial.parent)
            private_folder(path.parent)
            try:
                with os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                    file.write(data)
                partial.replace(path)
            except BaseException:
                partial.unlink(missing_ok=True)
                raise
        unflushed.add(path)

    def _load(self, area: Area, digest: str) -> BinaryIO | None:
        with disk_errors(f"read from {self.root}"), suppress(FileNotFoundError):
            return self._path(area, digest).open("rb")
        return None

    def _exists(self, area: Area, digest: str) -> bool:
        with disk_errors(f"read from {self.root}"):
            return self._path(area, digest).is_file()

    def _remove(self, area: Area, digest: str) -> None:
        with disk_errors(f"delete from {self.root}"):
            self._path(area, digest).unlink(missing_ok=True)

    def _list(self, area: Area) -> Iterator[BlobInfo]:
        for path in self.root.glob(f"{area}??/*"):
            if DIGEST.fullmatch(digest := path.parent.name + path.name):
                with suppress(FileNotFoundError):
                    status = path.stat()
                    yield BlobInfo(digest, status.st_size, status.st_mtime)

    def _path(self, area: Area, digest: str) -> Path:
        return self.root / f"{area}{digest[:2]}/{digest[2:]}"
