"""Reading a workspace into a tree, rereading only the files that may have changed."""

from __future__ import annotations

import errno
import os
import stat
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from milepost.config import paths
from milepost.disk import CHUNK, disk_errors, sha256_of, write_whole
from milepost.guest.environments import holds_installs
from milepost.store.base import Blobs
from milepost.store.nofollow import names_in, open_file, open_folder
from milepost.store.trees import MAX_DEPTH, Entry, Listing, write_listing
from milepost.worktrees import POINTERS, SHARED, worktree_at

MAX_FILE_BYTES = 256 << 20
"""Of a file in a run's own workspace, which holds only copies. In the user's folder there is no limit."""
CACHES = frozenset({"__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".ipynb_checkpoints"})
_VANISHED = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EINVAL, errno.ENXIO)
_SECOND = 10**9


def _known_digest(status: os.stat_result) -> str:
    with suppress(OSError, ValueError):
        mark, _, digest = _file(status).read_text().rpartition(" ")
        return digest if mark == _mark(status) else ""
    return ""


def _remember_digest(status: os.stat_result, digest: str) -> None:
    with suppress(OSError):
        write_whole(_file(status), f"{_mark(status)} {digest}".encode(), mode=0o600)


def _file(status: os.stat_result) -> Path:
    return paths.cache() / "digests" / f"{status.st_dev}-{status.st_ino}"


def _mark(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


class LeftOut:
    """Which folders snapshots ignore: caches, installed packages, and Milepost's own."""

    def __init__(self) -> None:
        self._own = []
        for folder in (paths.home(), paths.cache()):
            with suppress(OSError):
                self._own.append(folder.stat())

    def is_own(self, status: os.stat_result) -> bool:
        return any(os.path.samestat(status, own) for own in self._own)

    def covers(self, name: str, parent: int, status: os.stat_result) -> bool:
        if not stat.S_ISDIR(status.st_mode):
            return False
        return name in CACHES or self.is_own(status) or holds_installs(name, parent)


@dataclass
class _Folder:
    """What the last scan saw in one folder."""

    digest: str = ""
    listing: Listing = field(default_factory=dict)
    settled: dict[str, tuple[int, ...]] = field(default_factory=dict)
    folders: dict[str, _Folder] = field(default_factory=dict)


class Snapshots:
    def __init__(
        self,
        blobs: Blobs,
        workspace: Path,
        *,
        max_file_bytes: int = MAX_FILE_BYTES,
        withheld: Sequence[str] = (),
        in_place: bool = False,
    ) -> None:
        """The `withheld` files are listed, and not stored. `in_place` says that the folder is the user's."""
        self.uncopied: list[str] | None = None
        """The files that the last snapshot had no room for."""
        self._in_place, self._uncopied = in_place, list[str]()
        self._withheld, self._withheld_files = frozenset(withheld), set[tuple[int, int]]()
        self._blobs = blobs
        self._workspace = workspace
        self._max_file_bytes = max_file_bytes
        self._left_out = LeftOut()
        self._last = _Folder()

    def take(self) -> str:
        """Store the workspace as it is now and return the tree's digest. Equal trees have equal digests."""
        self._uncopied = []
        with disk_errors(f"read the workspace {self._workspace}"), open_folder(self._workspace) as fd:
            self._last = self._scan(dict.fromkeys(names_in(fd), fd), self._last, 0, "")
        self.uncopied = sorted(self._uncopied)
        return self._last.digest

    def _scan(self, places: dict[str, int], last: _Folder, depth: int, prefix: str) -> _Folder:
        """`places` has the folder in which each name is found."""
        now = _Folder()
        began = time.time_ns()
        for name, fd in places.items():
            status = None
            try:
                status = os.stat(name, dir_fd=fd, follow_symlinks=False)
                if name == ".git" and not depth and (git := self._scan_worktree(last.folders.get(name))):
                    now.folders[name], now.listing[name] = git, Entry("folder", git.digest, mode=0o755)
                elif self._withheld and self._withholds(prefix + name, status):
                    now.listing[name] = _unstored(status)
                elif stat.S_ISREG(status.st_mode):
                    mark = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
                    unchanged = last.settled.get(name) == mark
                    now.listing[name] = last.listing[name] if unchanged else self._store(name, fd, last)
                    if unchanged or _has_settled(status, began):
                        now.settled[name] = mark
                    if not now.listing[name].digest:
                        self._uncopied.append(prefix + name)
                elif stat.S_ISLNK(status.st_mode):
                    now.listing[name] = Entry("link", target=os.readlink(name, dir_fd=fd))
                elif stat.S_ISDIR(status.st_mode) and not self._left_out.covers(name, fd, status):
                    digest = ""
                    if depth < MAX_DEPTH:
                        with open_folder(name, fd) as inner:
                            inside, known = dict.fromkeys(names_in(inner), inner), last.folders.get(name)
                            now.folders[name] = self._scan(
                                inside, known or _Folder(), depth + 1, f"{prefix}{name}/"
                            )
                        digest = now.folders[name].digest
                    now.listing[name] = Entry("folder", digest, mode=status.st_mode & 0o777)
            except OSError as error:
                # What is there but unreadable must be recorded, or an undo would take it for the run's work.
                if error.errno not in _VANISHED:
                    now.listing[name] = _unstored(status) if status else Entry("file")
        same = last.digest and now.listing == last.listing
        now.digest = last.digest if same else write_listing(self._blobs, now.listing)
        return now

    def _scan_worktree(self, last: _Folder | None) -> _Folder | None:
        """A worktree's repository is stored as if it were an ordinary `.git`."""
        if not (self._in_place and (worktree := worktree_at(self._workspace))):
            return None
        with open_folder(worktree.own) as own, open_folder(worktree.common) as common:
            places = {name: own for name in names_in(own) if name not in POINTERS}
            return self._scan(places | dict.fromkeys(SHARED, common), last or _Folder(), 1, ".git/")

    def _withholds(self, path: str, status: os.stat_result) -> bool:
        """Also once its folder has been moved: an undo would remove what it took for a new file."""
        if path in self._withheld:
            self._withheld_files.add((status.st_ino, status.st_mtime_ns))
        return stat.S_ISREG(status.st_mode) and (status.st_ino, status.st_mtime_ns) in self._withheld_files

    def _store(self, name: str, fd: int, last: _Folder) -> Entry:
        with open_file(name, fd) as file:
            status = os.fstat(file.fileno())
            size = status.st_size
            large, began = size > self._max_file_bytes, time.time_ns()
            if large and not self._in_place:
                return _unstored(status)
            fits = self._blobs.has_room(size)
            if size <= CHUNK and fits:
                data = file.read(size)
                return Entry("file", self._blobs.put(data), len(data), status.st_mode & 0o777)
            digest = _known_digest(status) if large else ""
            # Hashing first saves cutting files up again each time that a run is resumed, and finds a copy
            # that was made while there was room. The very large are known without it.
            if not large and not (fits and name in last.listing):
                digest, size = sha256_of(file, size), file.tell()
            if not self._blobs.has(digest):
                if not fits:
                    return _unstored(status)
                file.seek(0)
                digest, size = self._blobs.put_file(file, size), file.tell()
            if large and _has_settled(status, began):
                _remember_digest(status, digest)
        return Entry("file", digest, size, status.st_mode & 0o777)


def _unstored(status: os.stat_result) -> Entry:
    if stat.S_ISDIR(status.st_mode):
        return Entry("folder", mode=status.st_mode & 0o777)
    return Entry("file", size=status.st_size, mode=status.st_mode & 0o777, modified=status.st_mtime_ns)


def _has_settled(status: os.stat_result, now: int) -> bool:
    """Whether any later write must show in the file's times. One in the same clock tick would not."""
    coarse = status.st_ctime_ns % _SECOND == 0 or status.st_mtime_ns % _SECOND == 0
    return now - status.st_ctime_ns > (2 * _SECOND if coarse else 0) + _SECOND // 20
