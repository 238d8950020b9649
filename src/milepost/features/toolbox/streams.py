"""Runs a stored tool as a program of the host's would run: its own three streams, whole and as they come."""

from __future__ import annotations

import os
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from milepost.config.sandbox import SandboxSettings
from milepost.features.toolbox.stored_tools import Toolbox
from milepost.sandbox.base import CommandResult, Mount

_INSIDE = "/opt/streams"


async def run_attached(
    toolbox: Toolbox, name: str, command: str, workspace: Path, settings: SandboxSettings, timeout: float
) -> CommandResult:
    """Named pipes carry the streams. Their folder is read-only inside, so they cannot be swapped for links."""
    with tempfile.TemporaryDirectory(prefix="milepost-streams-") as scratch:
        pipes = [Path(scratch, str(number)) for number in range(3)]
        for pipe in pipes:
            os.mkfifo(pipe, 0o600)
        threading.Thread(target=_feed, args=(pipes[0],), daemon=True).start()
        readers = [os.open(pipe, os.O_RDONLY | os.O_NONBLOCK) for pipe in pipes[1:]]
        # While these are open, a reader does not take silence for the end.
        holders = [os.open(pipe, os.O_WRONLY) for pipe in pipes[1:]]
        pumps = [threading.Thread(target=_pump, args=pair) for pair in zip(readers, (1, 2), strict=True)]
        for pump in pumps:
            pump.start()
        try:
            async with toolbox.open(name, workspace, settings, (Mount(Path(scratch), _INSIDE),)) as sandbox:
                script = f"exec <{_INSIDE}/0 >{_INSIDE}/1 2>{_INSIDE}/2\n{command}"
                return await sandbox.run(script, timeout=timeout)
        finally:
            for holder in holders:
                os.close(holder)
            for pump in pumps:
                pump.join()


def _feed(pipe: Path) -> None:
    with suppress(OSError), pipe.open("wb", buffering=0) as target:
        if not os.isatty(0):
            _copy(0, target.fileno())


def _pump(source: int, target: int) -> None:
    os.set_blocking(source, True)
    with suppress(OSError):
        _copy(source, target)
    os.close(source)


def _copy(source: int, target: int) -> None:
    while data := os.read(source, 2**16):
        while data:
            data = data[os.write(target, data) :]
