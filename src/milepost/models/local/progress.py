"""Sizes, free space and progress lines for work on large files."""

import shutil
from collections.abc import Callable
from pathlib import Path

from milepost.errors import MilepostError
from milepost.messages import coded

OnStatus = Callable[[str], None]


def readable_size(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 1):.0f} MB"


def require_space(folder: Path, size: int, variable: str) -> None:
    """`variable` is the environment variable that moves `folder`."""
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    if (free := shutil.disk_usage(existing).free) < size:
        raise MilepostError(
            coded(
                "local.no_room",
                size=readable_size(size),
                folder=folder,
                free=readable_size(free),
                variable=variable,
            )
        )


class Progress:
    """Reports each tenth once, so that a log which keeps every line stays short."""

    def __init__(self, action: str, total: int, on_status: OnStatus) -> None:
        self._action, self._total, self._on_status = action, total, on_status
        self._done = self._tenths = 0

    def advance(self, amount: int) -> None:
        self._done += amount
        tenths = min(10, self._done * 10 // max(self._total, 1))
        if tenths > self._tenths:
            self._tenths = tenths
            self._on_status(
                coded(
                    "local.progress",
                    action=self._action,
                    tenths=tenths * 10,
                    total=readable_size(self._total),
                )
            )
