"""The helper's side of a worker process."""

# Importing pathlib would slow the helper's start.
# ruff: noqa: PTH123

from __future__ import annotations

import _thread
import os
import signal
import time

from . import wire
from .output import decode
from .processes import Child, Flag, readable

GRACE_SECONDS = 5


class Worker:
    """Serves one call at a time; started again when it has died."""

    def __init__(self, name: str, state: str) -> None:
        self._name = name
        self._python = f"{state}/venv/bin/python"
        self._log = f"{state}/{name}.log"
        self._turn = _thread.allocate_lock()
        self._child: Child | None = None

    @property
    def pid(self) -> int | None:
        return self._child.pid if self._child and self._child.exit_code is None else None

    def call(self, module: str, function: str, arguments: bytes, timeout: float, cancelled: Flag) -> bytes:
        deadline = time.monotonic() + timeout
        while not self._turn.acquire(timeout=0.05):
            if time.monotonic() > deadline or readable([cancelled.fd], 0):
                raise RuntimeError(f"Timed out after {timeout:g} s, waiting for an earlier call to end.")
        try:
            if self._child and self._child.exit_code is not None:
                self._stop(self._child)
            child = self._child = self._child or self._start()
            try:
                self._requests.write(wire.pack({"module": module, "function": function}, arguments))
                self._requests.flush()
            except BrokenPipeError:
                raise self._died(child) from None
            answers = [self._replies.fileno(), child.exited.fd]
            ready = readable([*answers, cancelled.fd], deadline - time.monotonic())
            if interrupted := ready in ([], [cancelled.fd]):
                os.kill(child.pid, signal.SIGINT)
                ready = readable(answers, GRACE_SECONDS)
            if answers[0] in ready and (reply := wire.receive(self._replies)):
                if "error" in reply[0]:
                    raise RuntimeError(reply[0]["error"])
                return reply[1]
            if not interrupted:
                raise self._died(child)
            self._stop(child)
            raise RuntimeError(f"The call timed out after {timeout:g} s and was killed; its state is lost.")
        finally:
            self._turn.release()

    def _start(self) -> Child:
        their_input, requests = os.pipe()
        replies, their_output = os.pipe()
        self._requests, self._replies = os.fdopen(requests, "wb"), os.fdopen(replies, "rb")
        try:
            with open(self._log, "wb") as log:
                # -P: a file in the workspace called random.py must not replace the real one.
                argv = [self._python, "-P", "-m", "milepost_guest.runtime.worker_process", self._name]
                return Child(argv, {0: their_input, 1: their_output, 2: log.fileno()})
        finally:
            os.close(their_input)
            os.close(their_output)

    def _stop(self, child: Child) -> None:
        child.kill()
        self._child = None
        self._replies.close()
        self._requests.raw.close()

    def _died(self, child: Child) -> RuntimeError:
        readable([child.exited.fd], 1)
        self._stop(child)
        with open(self._log, "rb") as log:
            log.seek(max(os.fstat(log.fileno()).st_size - 1000, 0))
            last_words = decode(log.read(1000)).strip()
        cause = "was killed, perhaps for using too much memory" if child.exit_code == 137 else "died"
        return RuntimeError(
            f"The {self._name} worker {cause} (exit {child.exit_code}); its state is lost. {last_words}"
        )
