"""A line that begins with !: the user's own command, outside the sandbox."""

from __future__ import annotations

import asyncio
import os
import select
import shutil
import signal
import subprocess
from pathlib import Path

from milepost.reports.lines import printable

_STDOUT = 1
"""Past the prompt's own buffer, which would print out of order."""
_PIPE = 2**20
"""All that a pipe can hold, so that one read empties it."""
_KEPT = 100_000


async def run_by_hand(command: str, folder: Path) -> str:
    """Shows what it prints as it goes. Returns that, with its exit code."""
    loop = asyncio.get_running_loop()
    before = signal.getsignal(signal.SIGINT)
    loop.add_signal_handler(signal.SIGINT, lambda: None)  # Ctrl-C is for the command.
    shell = shutil.which("bash") or "sh"  # As in the sandbox. What /bin/sh understands differs by machine.
    _show(f"\n› !{command}\n".encode())
    try:
        with subprocess.Popen(
            [shell, "-c", command], cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        ) as process:
            try:
                output = await _relay(process)
            finally:
                process.kill()
    finally:
        loop.remove_signal_handler(signal.SIGINT)
        signal.signal(signal.SIGINT, before)
    return f"{printable(output.decode(errors='replace')).rstrip()}\n[Exit code {process.returncode}.]"


async def _relay(process: subprocess.Popen[bytes]) -> bytearray:
    """Until the command ends, whatever it leaves running. Of a long output, the two ends are kept."""
    assert process.stdout
    output, ended = bytearray(), False
    while not ended:
        ended = process.poll() is not None
        is_ready = (await asyncio.to_thread(select.select, [process.stdout], [], [], 0.02))[0]
        if is_ready and (data := os.read(process.stdout.fileno(), _PIPE)):
            output += _show(data)
            del output[_KEPT:-_KEPT]
        elif is_ready:
            await asyncio.sleep(0.02)
    return output


def _show(data: bytes) -> bytes:
    with open(_STDOUT, "wb", closefd=False) as screen:
        screen.write(data)
    return data
