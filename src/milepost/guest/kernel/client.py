"""A live IPython kernel, held by this module's worker process, which outlives it and keeps what it printed."""

from __future__ import annotations

import atexit
import codecs
import json
import os
import signal
import site
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Lock, Thread
from typing import Any

from ..runtime import wire
from .cell import Cell
from .notebook import Notebook

_VARIABLES = {"MPLBACKEND": "module://matplotlib_inline.backend_inline", "PAGER": "cat", "GIT_PAGER": "cat"}
_WHOLE_PIPE = 2**20
"""A read of this size empties the pipe, and so never cuts a mark."""
START_TIMEOUT = 60
GRACE = 3.0
"""Seconds that an interrupted cell gets to stop. Less than the five that the worker gets."""


class Kernel:
    def __init__(self, libraries: Sequence[str] = ()) -> None:
        """Returns at once, while the kernel starts and imports `libraries`."""
        (their_requests, requests), (messages, their_messages) = os.pipe(), os.pipe()
        mark = os.urandom(16).hex()
        # -P keeps a workspace file such as random.py from shadowing what the kernel itself imports.
        command = [sys.executable, "-P", "-c", f"from {__package__}.shell import serve; serve()"]
        self.process = subprocess.Popen(
            [*command, str(their_requests), str(their_messages), mark, *libraries],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=(their_requests, their_messages),
            env=os.environ | _VARIABLES,
            start_new_session=True,
        )
        os.close(their_requests)
        os.close(their_messages)
        self.packages, self.is_new = _packages(), True
        self.payload: list[dict[str, Any]] = []
        """What came with the reply to the last request."""
        self._requests = os.fdopen(requests, "wb")
        self._replies: SimpleQueue[list[dict[str, Any]]] = SimpleQueue()
        self._cell: Cell | None = None
        self._last_words, self._taking = "", Lock()
        self._listener = Thread(target=self._listen, args=(messages, mark.encode()), daemon=True)
        self._listener.start()

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def wait_for_start(self) -> None:
        if not self._replied(START_TIMEOUT):
            self.close()
            cause = self._last_words.strip()
            raise RuntimeError(f"The Python kernel did not start. Run scripts with shell instead. {cause}")
        self.is_new = False

    def run(self, request: dict[str, Any], cell: Cell | None, timeout: float) -> str:
        """Says how it ended: `finished`, `interrupted`, `killed` or `died`. With no `cell` it runs silently."""
        self.payload, self._cell = [], cell
        try:
            with suppress(KeyboardInterrupt, BrokenPipeError):
                self._requests.write(wire.pack({}, json.dumps(request).encode()))
                self._requests.flush()
                if self._replied(timeout):
                    return "finished"
            ending = "killed" if self.alive else "died"
            self._signal(signal.SIGINT)
            if self._replied(GRACE):
                return "interrupted"
            self.close()
            return ending
        finally:
            with self._taking:
                self._cell = None

    def _replied(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while self.alive and time.monotonic() < deadline:
            with suppress(Empty):
                self.payload = self._replies.get(timeout=0.05)
                return True
        return False

    def _listen(self, pipe: int, mark: bytes) -> None:
        """Also between cells, or a program that one left running would stall on a full pipe."""
        assert self.process.stdout
        decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        with self.process.stdout as output, os.fdopen(pipe, "rb") as messages:
            while printed := os.read(output.fileno(), _WHOLE_PIPE):
                for marked, piece in enumerate(printed.split(mark)):
                    if marked and (message := wire.receive(messages)):
                        self._take(message[0]["kind"], json.loads(message[1]))
                    if text := decode(piece):
                        self._last_words = (self._last_words + text)[-500:]
                        self._take("stream", {"text": text})

    def _take(self, kind: str, content: dict[str, Any]) -> None:
        with self._taking:
            if kind == "reply":
                self._replies.put(content["payload"])
            elif self._cell:
                self._cell.take(kind, content)

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def close(self) -> None:
        self._signal(signal.SIGKILL)
        self.process.wait()
        self._listener.join(1)
        with suppress(BrokenPipeError):
            self._requests.close()


def _packages() -> int:
    """Changes when a package is installed or removed."""
    return Path(site.getsitepackages()[0]).stat().st_mtime_ns


_kernel: Kernel | None = None
_notebook: Notebook | None = None


@atexit.register
def _discard_kernel() -> None:
    global _kernel
    if _kernel:
        _kernel.close()
    _kernel = None


def prepare(libraries: list[str]) -> None:
    """Start a kernel ahead of the first cell."""
    global _kernel
    _kernel = _kernel or Kernel(libraries)


def _live_kernel() -> tuple[Kernel, bool]:
    """The kernel, and whether it has run nothing yet."""
    global _kernel
    if _kernel and (not _kernel.alive or (_kernel.is_new and _kernel.packages != _packages())):
        _discard_kernel()
    _kernel = _kernel or Kernel()
    if fresh := _kernel.is_new:
        _kernel.wait_for_start()
    return _kernel, fresh


def evaluate(expressions: list[str], timeout: float) -> list[dict[str, Any]]:
    """The value of each expression, with no output and no entry in the notebook. `timeout` is for them all."""
    kernel, _ = _live_kernel()
    ending = kernel.run({"expressions": expressions}, None, timeout)
    answers = [each["answer"] for each in kernel.payload if each["source"] == "value"]
    error = (
        "RuntimeError: the kernel died" if ending == "died" else f"TimeoutError: no value in {timeout:g} s"
    )
    return answers + [{"value": None, "error": error, "record": {}}] * (len(expressions) - len(answers))


def execute(code: str, timeout: float, budget: int, runs: list[str]) -> dict[str, Any]:
    """Run one cell and add it to the notebook. `fresh` says that a new kernel had to be started for it."""
    global _notebook
    kernel, fresh = _live_kernel()
    # In a repository they would be litter.
    notes = Path(os.environ.get("MILEPOST_NOTES") or Path.cwd())
    notes.mkdir(exist_ok=True)
    cell = Cell(notes, budget)
    ending = kernel.run({"code": code}, cell, timeout)
    if _notebook is None or _notebook.runs != runs:
        _notebook = Notebook(notes, runs)
    text = cell.transcript.text()
    cell.transcript.close()
    try:
        _notebook.add(code, cell.outputs)
    except OSError as error:
        text += f"\n[This cell could not be added to the notebook: {error.strerror or error}.]"
    return {
        "text": text,
        "full_output": cell.transcript.path,
        "images": cell.images,
        "error": cell.error,
        "ending": ending,
        "exit_code": kernel.process.returncode,
        "fresh": fresh,
        "record": _record(kernel, cell),
        "wants": next((each["wants"] for each in kernel.payload if each["source"] == "wants"), None),
    }


def _record(kernel: Kernel, cell: Cell) -> dict[str, Any]:
    """With the names under which the figures that were shown have been kept."""
    records = (each["record"] for each in kernel.payload if each["source"] == "record")
    record: dict[str, Any] = next(records, {"unfollowed": ["failed"]})
    for chart in record.get("charts", ()):
        if (path := cell.figures.get(chart.get("checksum"))) and path.is_relative_to(Path.cwd()):
            chart["file"] = str(path.relative_to(Path.cwd()))
            record["wrote"].append(chart["file"])
            record["steps"][chart["step"]].setdefault("wrote", []).append(chart["file"])
    return record
