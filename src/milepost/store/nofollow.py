"""Opening things in a folder that others may be changing: by descriptor, and never through a link."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def open_folder(name: str | Path, parent: int | None = None) -> Iterator[int]:
    """A folder's descriptor. Only the top folder, which has no `parent`, may be reached by a link."""
    flags = os.O_RDONLY | os.O_DIRECTORY | (0 if parent is None else os.O_NOFOLLOW)
    fd = os.open(name, flags, dir_fd=parent)
    try:
        yield fd
    finally:
        os.close(fd)


def open_file(name: str, parent: int) -> BinaryIO:
    """Open a regular file for reading. Anything else is an OSError, and a FIFO does not block."""
    fd = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY, dir_fd=parent)
    if not stat.S_ISREG(os.fstat(fd).st_mode):
        os.close(fd)
        raise OSError(errno.EINVAL, "Not a regular file")
    return os.fdopen(fd, "rb")


def names_in(folder: int) -> list[str]:
    return os.listdir(folder)
