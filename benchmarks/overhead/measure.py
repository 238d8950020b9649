"""One run of one harness, measured at the model server and from outside."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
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
class Sample:
    time: float
    memory: int
    disk: int


@dataclass(frozen=True)
class Measured:
    start_seconds: float
    seconds: float
    seen: Seen
    samples: list[Sample]


def measure(
    installed: Installed, steps: int, *, options: Sequence[str] = (), writes: bool = False
) -> Measured:
    """Each run gets an empty home and workspace. One that does not really do every step is an error."""
    harness = installed.harness
    script = json.dumps(asdict(Script(steps, harness.shell_tool, harness.last_call, writes)))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        tempfile.TemporaryDirectory(prefix="overhead-") as scratch,
        subprocess.Popen([sys.executable, "-I", model.__file__, script], text=True, **pipes) as server,
    ):
        address = f"http://127.0.0.1:{server.stdout.readline().strip()}"
        home, work, log = (Path(scratch, name) for name in ("home", "work", "log"))
        home.mkdir()
        work.mkdir()
        tree = Tree(server.pid)
        with log.open("wb") as output:
            began = time.monotonic()
            process = subprocess.Popen(
                [*installed.command(f"{address}/v1", steps), *options],
                cwd=work,
                env=_environment(home, address) | harness.environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        try:
            samples = _watch(process, tree, home if writes else None)
        finally:
            tree.end()
        seconds, seen = time.monotonic() - began, Seen(**json.loads(server.communicate()[0]))
        if process.returncode != 0 or not seen.outputs == len(seen.step_seconds) == steps:
            raise click.ClickException(
                f"{harness.name} returned the output of {seen.outputs} of {steps} steps, and its exit code was "
                f"{process.returncode}. It ended with:\n{log.read_text(errors='replace')[-3000:]}"
            )
    return Measured(seen.first_request - began, seconds, seen, samples)


def _watch(process: subprocess.Popen, tree: Tree, stored: Path | None) -> list[Sample]:
    samples, deadline = [], time.monotonic() + LONGEST_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        samples.append(Sample(time.monotonic(), tree.peak_bytes(), _size(stored) if stored else 0))
        time.sleep(SAMPLE_SECONDS)
    return samples


def _size(folder: Path) -> int:
    total = 0
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):
                is_folder = entry.is_dir(follow_symlinks=False)
                total += _size(Path(entry)) if is_folder else entry.stat(follow_symlinks=False).st_size
    return total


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
