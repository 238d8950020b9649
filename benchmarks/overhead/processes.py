"""The memory of a process tree, read from /proc."""

import ctypes
import os
import re
import signal
from contextlib import suppress
from pathlib import Path

_SET_CHILD_SUBREAPER = 36


class Tree:
    """This process's descendants, apart from the model server."""

    def __init__(self, server: int) -> None:
        # A daemon, such as a terminal's tmux server, then stays in the tree.
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        self._server = server
        self._before: set[int] = set()

    def peak_bytes(self) -> int:
        """The sum of each process's highest resident size, so shared pages count once for each.

        A process counts from its second sighting: one caught between fork and exec has its parent's size.
        """
        now = self._members()
        lasting, self._before = now & self._before, now
        return sum(map(_high_water, lasting))

    def end(self) -> None:
        while members := self._members():
            for pid in members:
                with suppress(ProcessLookupError, ChildProcessError):
                    os.kill(pid, signal.SIGKILL)
                    os.waitpid(pid, 0)

    def _members(self) -> set[int]:
        return _descendants(os.getpid()) - {self._server}


def peak_bytes_under(pid: int) -> int:
    return sum(map(_high_water, {pid, *_descendants(pid)}))


def _descendants(pid: int) -> set[int]:
    children: set[int] = set()
    with suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                children.update(map(int, (thread / "children").read_text().split()))
    return children.union(*map(_descendants, children))


def _high_water(pid: int) -> int:
    with suppress(OSError):
        if found := re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1]) * 1024
    return 0
