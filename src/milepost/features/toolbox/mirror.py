"""Copying folders that a sandbox wrote, without following their links."""

from __future__ import annotations

import errno
import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from milepost.store.nofollow import names_in, open_file, open_folder

_VANISHED = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EINVAL, errno.ENXIO)


def mirror(source: Path, target: Path, like: Path | None = None, without: tuple[str, ...] = ()) -> None:
    """Copy a folder, which may be in use. Files that `like` has with the same size, time and mode are
    hard-linked from there instead, so nothing may be writing to `like`. Special files are left out."""
    with open_folder(source) as fd:
        _fill(fd, target, like if like and like.is_dir() else None, without)


def _fill(fd: int, target: Path, like: Path | None, without: tuple[str, ...] = ()) -> None:
    target.mkdir()
    for name in set(names_in(fd)).difference(without):
        try:
            status = os.stat(name, dir_fd=fd, follow_symlinks=False)
            if stat.S_ISLNK(status.st_mode):
                (target / name).symlink_to(os.readlink(name, dir_fd=fd))
            elif stat.S_ISDIR(status.st_mode):
                same = like / name if like and not (like / name).is_symlink() else None
                with open_folder(name, fd) as inner:
                    _fill(inner, target / name, same)
            elif stat.S_ISREG(status.st_mode) and not (
                like and _link(f"{like}/{name}", f"{target}/{name}", status)
            ):
                with open_file(name, fd) as file, (target / name).open("xb") as copy:
                    shutil.copyfileobj(file, copy)
                    copy.flush()
                    os.fchmod(copy.fileno(), _mode(status))
                    # Python's bytecode is valid only while its source keeps its time.
                    os.utime(copy.fileno(), ns=(status.st_atime_ns, status.st_mtime_ns))
        except OSError as error:
            if error.errno not in _VANISHED:
                raise


def _mode(status: os.stat_result) -> int:
    """Never set-user-id: a file made in a sandbox must not gain rights on the host."""
    return status.st_mode & 0o777


def _link(existing: str, new: str, wanted: os.stat_result) -> bool:
    with suppress(OSError):
        found = os.lstat(existing)
        marks = (found.st_mode, found.st_size, found.st_mtime_ns)
        if marks == (stat.S_IFREG | _mode(wanted), wanted.st_size, wanted.st_mtime_ns):
            os.link(existing, new, follow_symlinks=False)
            return True
    return False
