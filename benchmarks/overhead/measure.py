"""One run of one harness, measured at the model server and from outside."""

import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path

import click

from benchmarks.overhead import model
from benchmarks.overhead.harnesses import Installed
from benchmarks.overhead.model import Script, Seen
from benchmarks.overhead.processes import Tree
from milepost.config import paths

SAMPLE_SECONDS = 0.1
LONGEST_SECONDS = 900


@dataclass(frozen=True)
class Measured:
    start_seconds: float
    seconds: float
    seen: Seen
    memory: dict[float, int]
    """Bytes, by the time of the sample."""

    def peak_mb(self, until: float = math.inf) -> float:
        return max(size for moment, size in self.memory.items() if moment <= until) / 1e6


def measure(
    installed: Installed, name: str, steps: int, *, options: Sequence[str] = (), writes: bool = False
) -> Measured:
    """Each run gets an empty home and workspace. One that does not really do every step is an error."""
    harness = installed.harness
    with ExitStack() as cleanup:
        scratch = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="overhead-"))
        home, work, log = (Path(scratch, name) for name in ("home", "work", "log"))
        home.mkdir()
        work.mkdir()
        script = Script(steps, harness.shell_tool, harness.last_call, writes, str(home) if writes else "")
        server = cleanup.enter_context(_serve(script))
        address = f"http://127.0.0.1:{server.stdout.readline().strip()}"
        tree = Tree(server.pid)
        cleanup.callback(tree.end)
        output = cleanup.enter_context(log.open("wb"))
        began = time.monotonic()
        process = subprocess.Popen(
            [*installed.command(f"{address}/v1", name, steps), *options],
            cwd=work,
            env=_environment(home, address) | harness.environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        memory = _watch(process, tree)
        seconds, seen = time.monotonic() - began, Seen(**json.loads(server.communicate()[0]))
        if process.returncode != 0 or not seen.outputs == len(seen.step_seconds) == steps:
            raise click.ClickException(
                f"{harness.name} returned the output of {seen.outputs} of {steps} steps, and its exit code was "
                f"{process.returncode}. It ended with:\n{log.read_text(errors='replace')[-3000:]}"
            )
    return Measured(seen.first_request - began, seconds, seen, memory)


def _serve(script: Script) -> subprocess.Popen:
    command = [sys.executable, "-I", model.__file__, json.dumps(asdict(script))]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def _watch(process: subprocess.Popen, tree: Tree) -> dict[float, int]:
    memory, deadline = {}, time.monotonic() + LONGEST_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        memory[time.monotonic()] = tree.peak_bytes()
        time.sleep(SAMPLE_SECONDS)
    return memory


def _environment(home: Path, server: str) -> dict[str, str]:
    """Nothing of the user's: no keys, no settings, and a proxy that lets nothing out."""
    proxies = {"HTTP_PROXY": server, "HTTPS_PROXY": server, "NO_PROXY": "127.0.0.1,localhost"}
    return {
        **proxies,
        **{name.lower(): value for name, value in proxies.items()},
        **{name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ},
        "LANG": "C.UTF-8",
        "HOME": str(home),
        "TMUX_TMPDIR": str(home),
        "MILEPOST_HOME": str(home / "milepost"),
        "MILEPOST_CACHE": str(paths.cache()),
        "OPENAI_API_KEY": "not-a-real-key",
        "DO_NOT_TRACK": "1",
        "OTEL_SDK_DISABLED": "true",
    }
