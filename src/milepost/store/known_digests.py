"""The digests of very large files, so that no later process reads one again while it is unchanged."""

import os
from contextlib import suppress
from pathlib import Path

from milepost.config import paths
from milepost.disk import write_whole


def recall(status: os.stat_result) -> str:
    with suppress(OSError, ValueError):
        mark, _, digest = _file(status).read_text().rpartition(" ")
        return digest if mark == _mark(status) else ""
    return ""


def note(status: os.stat_result, digest: str) -> None:
    with suppress(OSError):
        write_whole(_file(status), f"{_mark(status)} {digest}".encode(), mode=0o600)


def _file(status: os.stat_result) -> Path:
    return paths.cache() / "digests" / f"{status.st_dev}-{status.st_ino}"


def _mark(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
