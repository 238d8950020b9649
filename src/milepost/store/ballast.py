"""A file that only takes up room, and gives it up when the disk is full, so that gc, delete and undo can work."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

SIZE = 4 << 20


def trim(home: Path) -> None:
    """Drop it if the disk is full, and lay it again once there is room."""
    with suppress(OSError):
        free, file = shutil.disk_usage(home).free, home / "ballast"
        if free < SIZE // 4:
            file.unlink()
        elif free > 2 * SIZE and not file.exists():
            file.touch(0o600, exist_ok=False)
            with file.open("wb") as stream:
                if hasattr(os, "posix_fallocate"):
                    os.posix_fallocate(stream.fileno(), 0, SIZE)
                else:
                    stream.write(bytes(SIZE))
