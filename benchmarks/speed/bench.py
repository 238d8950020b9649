"""One trial's home, files and scripted model, and the ways to time Milepost and a plain script there."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from benchmarks.overhead.processes import peak_bytes_under
from benchmarks.proof import server
from benchmarks.proof.case import Call, Case, block, done
from benchmarks.proof.cast import Cast
from milepost.config.sandbox import SandboxSettings
from milepost.sandbox import open_sandbox
from milepost.sandbox.base import SandboxSpec

MILEPOST = (sys.executable, "-m", "milepost")


@dataclass(frozen=True)
class Ran:
    seconds: float
    megabytes: float
    output: str

    @property
    def events(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.output.splitlines()]


class Bench:
    def __init__(self, stack: ExitStack, seed: int) -> None:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="speed-")))
        self.seed, self.files, self.home = seed, root / "files", root / "home"
        self.pages: dict[str, str] = {}
        self.reply: Callable[[dict[str, Any]], Call] = lambda _: done("Nothing was asked.")
        self.site = f"localhost:{stack.enter_context(server.serving(server.site(self.pages)))}"
        port = stack.enter_context(server.serving(server.model(self, f"http://{self.site}")))
        self.model = f"http://127.0.0.1:{port}/v1"
        self.files.mkdir()
        self.home.mkdir()
        (self.home / "config.toml").write_text(
            f'model.name = "openai/scripted"\nmodel.base_url = "{self.model}"\napprove = "never"\n'
            f'memory.learn = false\nsandbox.network = "none"\nsandbox.allow_hosts = ["{self.site}"]\n'
        )
        os.environ.pop("MILEPOST_CONFIG", None)
        os.environ["MILEPOST_HOME"] = str(self.home)
        self._loop = stack.enter_context(asyncio.Runner())
        self._sandbox = open_sandbox(SandboxSpec(SandboxSettings(), self.files, root / "sandbox"))
        stack.callback(lambda: self._loop.run(self._sandbox.close()))
        self.shell("python -c pass")

    def shell(self, command: str) -> float:
        """In a sandbox that is running already, which has the same libraries as Milepost's."""
        began = time.monotonic()
        ended = self._loop.run(self._sandbox.run(command, timeout=1800))
        if ended.exit_code:
            raise click.ClickException(f"{command}\n{ended.output}")
        return time.monotonic() - began

    def plain(self, *code: str) -> float:
        return self.shell("python - <<'END'\n" + "\n".join(map(block, code)) + "\nEND")

    def program(self, *words: object) -> Ran:
        peak, ended = 0, threading.Event()

        def watch() -> None:
            nonlocal peak
            while not ended.wait(0.1):
                peak = max(peak, peak_bytes_under(process.pid))

        began, pipe = time.monotonic(), subprocess.PIPE
        process = subprocess.Popen(
            list(map(str, words)),
            cwd=self.files,
            stdin=subprocess.DEVNULL,
            stdout=pipe,
            stderr=pipe,
            text=True,
        )
        threading.Thread(target=watch).start()
        output, errors = process.communicate()
        ended.set()
        if process.returncode:
            raise click.ClickException(
                f"{words} ended with {process.returncode}: {output[-1500:]}{errors[-1500:]}"
            )
        return Ran(time.monotonic() - began, peak / 1e6, output)

    @contextmanager
    def running(self, *words: object) -> Iterator[subprocess.Popen[bytes]]:
        """A program that stays until it is ended."""
        command, nothing = list(map(str, words)), subprocess.DEVNULL
        with subprocess.Popen(
            command, cwd=self.files, stdin=nothing, stdout=nothing, stderr=nothing
        ) as process:
            try:
                yield process
            finally:
                process.terminate()

    def until(self, process: subprocess.Popen[bytes], is_done: Callable[[], object]) -> float:
        """The time from now until that program has done something."""
        began = time.monotonic()
        while not is_done():
            if process.poll() is not None or time.monotonic() > began + 600:
                raise click.ClickException(f"{process.args!r} did not do its job.")
            time.sleep(0.01)
        return time.monotonic() - began

    def milepost(self, *words: object) -> Ran:
        return self.program(*MILEPOST, *words)

    def on_host(self, code: str) -> Ran:
        return self.program(sys.executable, "-c", code)

    def bring(self, name: str) -> str:
        """Copies a file that the last run made."""
        shutil.copy(self._workspace / name, self.files)
        return name

    def play(self, case: Case) -> None:
        self.reply = Cast(case).reply

    def run(self, case: Case, *files: str, verdict: str = "verified") -> Ran:
        self.play(case)
        options = [*(f"--file={name}" for name in files), *case.options, *["--no-plan"] * (not case.plan)]
        return self.judged(self.milepost("run", case.goal, "--json", *options), verdict)

    def judged(self, ran: Ran, verdict: str = "verified") -> Ran:
        """Work that gave up half-way would be quick."""
        events = ran.events
        failed = [e["output"] for e in events if e["type"] == "tool_finished" and e["outcome"] != "ok"]
        if failed or (verdict and events[-1]["verdict"] != verdict):
            raise click.ClickException(f"The run went wrong: {failed or events[-1]['proof']['doubts']}")
        self._workspace = Path(events[-1]["workspace"])
        return ran

    def calls(self, calls: Sequence[Call], *files: str, options: Sequence[str] = ()) -> list[float]:
        """The time of each call in a real run, with the start of whatever process it needs."""
        case = Case("calls", "Do it.", [*calls, done("It is done.")], options=["--audit=never", *options])
        events = self.run(case, *files, verdict="").events
        return [e["seconds"] for e in events if e["type"] == "tool_finished"][: len(calls)]


def tool(name: str, **arguments: object) -> Call:
    return Call("call_tool", {"name": name, "arguments": arguments})


def by_libreoffice(name: str, form: str) -> str:
    """Plain code that converts a file into the folder `out`, with the LibreOffice that Milepost uses."""
    return f"""
        import subprocess
        from milepost_guest.documents.office import program
        path, variables = program()
        words = ['--headless', '--convert-to', {form!r}, '--outdir', 'out', {name!r}]
        subprocess.run([path, *words], env=variables, check=True)
        """


@contextmanager
def opened(seed: int) -> Iterator[Bench]:
    with ExitStack() as stack:
        yield Bench(stack, seed)
