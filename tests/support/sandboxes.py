"""What the sandbox tests share. A new back end joins the conformance suite in these lists."""

import asyncio
import os
import time
from contextlib import suppress
from pathlib import Path

import pytest

ONE_ENGINE = pytest.mark.xdist_group("containers")
CONTAINERS = [pytest.param(name, marks=ONE_ENGINE) for name in ("podman", "docker")]
ISOLATING = ["bwrap", *CONTAINERS]
BACKENDS = [*ISOLATING, "none"]


def unique_sleep():
    """A command whose processes can be told from all others on the machine."""
    return f"sleep 600.{int.from_bytes(os.urandom(5))}"


def count_running(command):
    wanted = command.replace(" ", "\0").encode() + b"\0"
    count = 0
    for file in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            count += (file / "cmdline").read_bytes() == wanted
    return count


async def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        await asyncio.sleep(0.02)


async def sh(sandbox, command):
    """The output of a command that must succeed."""
    result = await sandbox.run(command, timeout=120)
    assert result.exit_code == 0, result.output
    return result.output.strip()
