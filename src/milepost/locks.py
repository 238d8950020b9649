"""File locks that end with their process. They exclude other threads as well as other processes."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from milepost.disk import private_folder

_held: set[FileLock] = set()

if sys.platform == "win32":
    import msvcrt
    import time

    def _lock(fd: int, *, wait: bool, shared: bool = False) -> bool:
        while True:
            with suppress(PermissionError):
                msvcrt.locking(fd, msvcrt.LK_NBLCK, 1)
                return True
            if not wait:
                return False
            time.sleep(0.01)

    def _unlock(fd: int) -> None:
        with suppress(PermissionError):
            msvcrt.locking(fd, msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _lock(fd: int, *, wait: bool, shared: bool = False) -> bool:
        try:
            fcntl.flock(fd, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            return False
        return True

    def _unlock(fd: int) -> None:
        fcntl.flock(fd, fcntl.LOCK_UN)

    def _disown_after_fork() -> None:
        # A forked child shares its parent's locks, and would keep them after the parent's death.
        while _held:
            os.close(_held.pop().fd)

    os.register_at_fork(after_in_child=_disown_after_fork)


class FileLock:
    """A held lock, from `acquire`. Its file is removed on release."""

    def __init__(self, path: Path, fd: int) -> None:
        self.path = path
        self.fd = fd
        _held.add(self)

    def release(self) -> None:
        try:
            _held.remove(self)
        except KeyError:
            return
        with suppress(OSError):
            self.path.unlink()
        _close(self.fd)


def acquire(path: Path, *, wait: bool = True) -> FileLock | None:
    """Take the lock. None if `wait` is false and another holds it."""
    private_folder(path.parent)
    while True:
        fd = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            locked = _lock(fd, wait=wait)
            # The last holder may have removed the file between our opening and locking it.
            with suppress(FileNotFoundError):
                if locked and os.path.samestat(os.fstat(fd), path.stat()):
                    return FileLock(path, fd)
        except BaseException:
            os.close(fd)
            raise
        _close(fd)
        if not locked:
            return None


@contextmanager
def file_lock(path: Path, *, wait: bool = True) -> Iterator[bool]:
    """Hold the lock for a block. Yields whether it was taken, which it always is when waiting."""
    lock = acquire(path, wait=wait)
    try:
        yield lock is not None
    finally:
        if lock:
            lock.release()


def is_locked(path: Path) -> bool:
    """Looking takes the lock for an instant, so use this only where holders wait for it."""
    try:
        fd = os.open(path, os.O_RDONLY)
    except FileNotFoundError:
        return False
    try:
        return not _lock(fd, wait=False, shared=True)
    finally:
        _close(fd)


def _close(fd: int) -> None:
    # Closing alone is not enough while a child that is just starting has a copy of the descriptor.
    try:
        _unlock(fd)
    finally:
        os.close(fd)
