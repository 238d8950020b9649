"""Stopping the sandbox's processes before they fill a disk."""

from __future__ import annotations

import _thread
import os
import time

from .processes import kill_family

STOPPED = (
    "The disk is nearly full, so every process in the sandbox was stopped. "
    "Remove what is not needed, and write less."
)
_FASTEST_WRITE = 8 * 2**30
"""Bytes a second. It sets how long the guard may sleep."""


def reserve(total: int) -> int:
    """How much of a disk is left for Milepost's log and the user's other programs."""
    return min(512 * 2**20, total // 4)


class Guard:
    def __init__(self, folders: list[str]) -> None:
        self.stops = 0
        self._floors = dict.fromkeys(folders, 0)
        self.allow()
        _thread.start_new_thread(self._watch, ())

    def allow(self) -> None:
        """Before each request. On a disk that is past its reserve, one that writes little may still run."""
        for folder in self._floors:
            free, total = _space(folder)
            self._floors[folder] = min(reserve(total), free * 7 // 8)

    def _watch(self) -> None:
        while True:
            margin = min(_space(folder)[0] - floor for folder, floor in self._floors.items())
            if margin < 0:
                self.stops += 1
                kill_family(os.getsid(0), frozenset({1, os.getsid(0), os.getppid()}))
                self.allow()
            time.sleep(min(max(margin / _FASTEST_WRITE, 0.002), 0.25))


def _space(folder: str) -> tuple[int, int]:
    try:
        status = os.statvfs(folder)
    except OSError:
        return 0, 0
    return status.f_bavail * status.f_frsize, status.f_blocks * status.f_frsize
