"""A live IPython kernel, held by this module's worker process and spoken to over Unix sockets."""

from __future__ import annotations

import atexit
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Any

from .cell import Cell
from .notebook import Notebook

_OPTIONS = (
    f"--ext={__package__}.extension",
    "--HistoryManager.enabled=False",
    "--InteractiveShell.cache_size=0",
    "--InteractiveShell.display_page=True",
)
START_TIMEOUT = 60
GRACE = 3.0
"""Seconds that an interrupted cell gets to stop. Less than the five that the worker gets."""


class Kernel:
    def __init__(self) -> None:
        from jupyter_client.blocking.client import BlockingKernelClient
        from jupyter_client.connect import write_connection_file

        # A socket's path can hold only about a hundred bytes.
        short = len(tempfile.gettempdir()) < 60
        self.folder = Path(tempfile.mkdtemp(prefix="kernel-", dir=None if short else "/tmp"))
        connection = str(self.folder / "connection.json")
        write_connection_file(
            connection, ip=str(self.folder / "s"), transport="ipc", key=os.urandom(16).hex().encode()
        )
        environment = os.environ | {
            "JPY_PARENT_PID": str(os.getpid()),
            "MPLBACKEND": "module://matplotlib_inline.backend_inline",
        }
        # -P keeps a workspace file such as random.py from shadowing what the kernel itself imports.
        command = [sys.executable, "-P", "-m", "ipykernel_launcher", "-f", connection]
        with (self.folder / "log").open("wb") as log:
            self.process = subprocess.Popen(
                [*command, *_OPTIONS],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
                env=environment,
                start_new_session=True,
            )
        self.payload: list[dict[str, Any]] = []
        """What came with the reply to the last request."""
        self.client = BlockingKernelClient(connection_file=connection)
        self.client.load_connection_file()
        try:
            self._connect()
        except BaseException:
            self.close()
            raise
        finally:
            # Connected sockets need no names, and a killed worker then leaves nothing behind.
            shutil.rmtree(self.folder, ignore_errors=True)

    def _connect(self) -> None:
        deadline = time.monotonic() + START_TIMEOUT
        self.client.start_channels(stdin=False, hb=False, control=False)
        # Output is broadcast, and lost until the subscription holds, so ask until both sockets answer.
        while self.alive and time.monotonic() < deadline:
            self.client.kernel_info()
            with suppress(Empty):
                self.client.shell_channel.get_msg(timeout=0.2)
                self.client.iopub_channel.get_msg(timeout=0.2)
                return
        last_words = (self.folder / "log").read_text(errors="replace").strip()[-500:]
        raise RuntimeError(f"The Python kernel did not start. Run scripts with shell instead. {last_words}")

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def run(self, code: str, cell: Cell | None, timeout: float) -> str:
        """Run a cell and say how it ended: `finished`, `interrupted`, `killed` or `died`.

        With no `cell` it runs silently.
        """
        self.payload = []
        request = self.client.execute(code, silent=cell is None, allow_stdin=False, stop_on_error=False)
        with suppress(KeyboardInterrupt):
            if self.follow(request, cell, time.monotonic() + timeout):
                return "finished"
        if not self.alive:
            return "died"
        self._signal(signal.SIGINT)
        return "interrupted" if self.follow(request, cell, time.monotonic() + GRACE) else "killed"

    def follow(self, request: str, cell: Cell | None, deadline: float) -> bool:
        """Pass a request's output to `cell`. False when time ran out or the kernel died first."""
        replied = False
        while time.monotonic() < deadline:
            try:
                message = self.client.iopub_channel.get_msg(timeout=0.5 if replied else 0.1)
            except Empty:
                # A flood of output can crowd out the closing message; the reply is never dropped.
                if replied or not self.alive:
                    return replied
                replied = self._replied(request)
                continue
            if message["parent_header"].get("msg_id") != request:
                continue
            if message["content"].get("execution_state") == "idle":
                if not replied:
                    self._replied(request, patience=1)
                return True
            if cell:
                cell.take(message["msg_type"], message["content"])
        return False

    def _replied(self, request: str, patience: float = 0) -> bool:
        with suppress(Empty):
            while reply := self.client.shell_channel.get_msg(timeout=patience):
                if reply["parent_header"].get("msg_id") == request:
                    self.payload = reply["content"].get("payload", [])
                    return True
        return False

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def close(self) -> None:
        self._signal(signal.SIGKILL)
        self.process.wait()
        self.client.context.destroy(linger=0)


_kernel: Kernel | None = None
_notebook: Notebook | None = None


@atexit.register
def _discard_kernel() -> None:
    global _kernel
    if _kernel:
        _kernel.close()
    _kernel = None


def _live_kernel() -> tuple[Kernel, bool]:
    """The kernel, and whether it had to be started."""
    global _kernel
    if _kernel and not _kernel.alive:
        _discard_kernel()
    fresh = _kernel is None
    _kernel = _kernel or Kernel()
    return _kernel, fresh


def evaluate(expressions: list[str], timeout: float) -> list[dict[str, Any]]:
    """The value of each expression, with no output and no entry in the notebook. `timeout` is for them all."""
    kernel, _ = _live_kernel()
    module = f"__import__('importlib').import_module('{__package__}.expressions')"
    ending = kernel.run(f"{module}.evaluate({expressions!r})", None, timeout)
    if ending in ("killed", "died"):
        _discard_kernel()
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
    ending = kernel.run(code, cell, timeout)
    if ending in ("killed", "died"):
        _discard_kernel()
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
