"""Which files the sandbox wrote, in a folder that its user may be editing at the same time."""

# Importing pathlib would slow the helper's start.
# ruff: noqa: PTH115, PTH123, PTH208

from __future__ import annotations

import _thread
import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress

from .processes import readable
from .traps import Attempt, Traps

_SETTLE_SECONDS = 0.2
_MOST_PATHS = 200_000
Mark = tuple[int, int] | None


class Witness:
    def __init__(self, folders: dict[str, str]) -> None:
        """`folders` maps each that is watched to the prefix under which its paths are reported.

        It sees what the calling thread starts from now on. Raises OSError where it cannot.
        """
        self._folders = sorted(folders.items(), reverse=True)  # A folder comes before the one that holds it.
        self._lock = _thread.allocate_lock()
        self._calls: dict[int, Attempt] = {}
        """Each thread's last, which may not have run yet."""
        self._busy: set[str] = set()
        """May still be being written by us."""
        self._begin()
        self._traps: Traps | None = None
        # The thread that lets calls through must be older than the traps, or it would wait for itself.
        with self._lock:
            _thread.start_new_thread(self._watch, ())
            self._traps = Traps()

    def report(self) -> dict[str, list[str]] | None:
        """What was written since the last report. None if that is not known."""
        with self._lock:
            self._settle()
            self._shared.update(path for path, mark in self._left.items() if _differs(path, mark))
            shared = {path for path in self._shared if self._moved.isdisjoint(_parents(path))}
            found = {"paths": self._busy.union(self._left), "moved": self._moved, "shared": shared}
            blind = self._blind
            self._begin()
        return None if blind else {key: list(map(self._name, paths)) for key, paths in found.items()}

    def _begin(self) -> None:
        self._since, self._blind = time.time_ns(), False
        self._left: dict[str, Mark] = {}
        """How we left each path that we have finished with."""
        self._moved: set[str] = set()
        self._shared: set[str] = set()
        """Written by someone else as well."""

    def _watch(self) -> None:
        with self._lock:
            traps, due = self._traps, 0.0
        while traps:
            held = readable([traps.fd], _SETTLE_SECONDS if self._busy else None)
            with self._lock:
                try:
                    if held:
                        traps.let_through(self._note)
                    if time.monotonic() > due:
                        due = time.monotonic() + _SETTLE_SECONDS
                        self._settle()
                except Exception:  # Every writer would hang if this thread ended.
                    self._blind = True

    def _note(self, attempt: Attempt) -> None:
        self._blind |= attempt.paths is None or len(self._left) + len(self._busy) > _MOST_PATHS
        paths = [] if self._blind else list(filter(self._name, attempt.paths or ()))
        for path in paths:
            if path in self._left:
                if _differs(path, self._left.pop(path)):
                    self._shared.add(path)
            elif path not in self._busy and self._is_fresh(path):
                self._shared.add(path)
            self._busy.add(path)
        if attempt.moves and any(map(os.path.isdir, attempt.paths or ())):
            self._moved.update(paths)
        if paths:
            self._calls[attempt.thread] = attempt._replace(paths=paths)
        else:
            self._calls.pop(attempt.thread, None)

    def _is_fresh(self, path: str) -> bool:
        try:
            status = os.lstat(path)
        except OSError:
            return False
        alone = stat.S_ISREG(status.st_mode) and status.st_nlink == 1
        return alone and self._since < min(status.st_mtime_ns, status.st_ctime_ns)

    def _settle(self) -> None:
        if not self._busy:
            return
        self._calls = {thread: call for thread, call in self._calls.items() if _may_be_in(call)}
        busy = {path for call in self._calls.values() for path in call.paths or ()}
        busy.update(filter(self._name, _open_for_writing()))
        self._left.update((path, _mark(path)) for path in self._busy - busy)
        for path in busy:
            self._left.pop(path, None)
        self._busy = busy

    def _name(self, path: str) -> str:
        for folder, prefix in self._folders:
            if path.startswith(f"{folder}/"):
                return prefix + path[len(folder) + 1 :]
        return ""


def _mark(path: str) -> Mark:
    """None for a folder, and for a file that could also be written by another name."""
    try:
        status = os.lstat(path)
    except OSError:
        return -1, -1
    return (
        None if stat.S_ISDIR(status.st_mode) or status.st_nlink > 1 else (status.st_size, status.st_mtime_ns)
    )


def _differs(path: str, mark: Mark) -> bool:
    return mark is not None and _mark(path) not in (mark, None)


def _parents(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _may_be_in(call: Attempt) -> bool:
    try:
        with open(f"/proc/{call.thread}/syscall") as file:
            return file.read().split()[0] in ("running", str(call.number))
    except (OSError, IndexError):
        return False


def _open_for_writing() -> Iterator[str]:
    """With files that are mapped for writing, which needs no descriptor."""
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            for fd in os.listdir(f"/proc/{pid}/fd"):
                with suppress(OSError):
                    if os.lstat(link := f"/proc/{pid}/fd/{fd}").st_mode & stat.S_IWUSR:
                        yield os.readlink(link)
            with open(f"/proc/{pid}/maps", "rb") as maps:
                shared = [line.split(None, 5) for line in maps if b" rw-s " in line]
            yield from (os.fsdecode(fields[-1].removesuffix(b"\n")) for fields in shared)
