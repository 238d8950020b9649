"""The kernel's process: an IPython shell that runs what the client sends.

All that it and its children print goes down one pipe. Any other message goes down a second, and leaves a mark in the
first, which keeps the two in order.
"""

from __future__ import annotations

import base64
import builtins
import getpass
import io
import json
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from queue import SimpleQueue
from threading import Thread
from typing import Any

from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.error import StdinNotImplementedError
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from ..bulk import bulk
from ..record.recorder import recorder
from ..runtime import wire
from . import expressions, extension


class _Printed(io.TextIOWrapper):
    def write(self, text: str) -> int:
        recorder.printed(text)
        return super().write(text)


def _streams() -> list[_Printed]:
    """Output and errors share a buffer, and so stay in order."""
    pipe = io.BufferedWriter(io.FileIO(1, "w", closefd=False))
    return [_Printed(pipe, "utf-8", "replace", line_buffering=True, write_through=True) for _ in range(2)]


class _Line:
    """To the client. Threads do the reading and writing, so that an interrupt never cuts a message."""

    def __init__(self, requests: int, messages: int, mark: str) -> None:
        self.requests: SimpleQueue[dict[str, Any]] = SimpleQueue()
        self._messages, self._output, self._mark = os.fdopen(messages, "wb"), os.dup(1), mark.encode()
        self._writer, self._owner = ThreadPoolExecutor(1), os.getpid()
        for pipe in (requests, messages):
            os.set_inheritable(pipe, False)
        Thread(target=self._read, args=(requests,), daemon=True).start()

    def send(self, kind: str, **content: Any) -> None:
        for stream in (sys.stdout, sys.stderr):
            with suppress(AttributeError, ValueError):  # The cell may have closed or replaced it.
                stream.flush()
        if os.getpid() == self._owner:
            body = json.dumps(content, default=_as_text, skipkeys=True).encode()
            self._writer.submit(self._write, wire.pack({"kind": kind}, body)).result()

    def _write(self, message: bytes) -> None:
        os.write(self._output, self._mark)
        self._messages.write(message)
        self._messages.flush()

    def _read(self, pipe: int) -> None:
        requests = os.fdopen(pipe, "rb")
        while request := wire.receive(requests):
            self.requests.put(json.loads(request[1]))
        os._exit(0)


def _as_text(value: object) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)


class _LastValue(DisplayHook):  # type: ignore[misc]
    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, format_dict: dict[str, Any], md_dict: object = None) -> None:
        self.shell.line.send("execute_result", data=format_dict)

    def finish_displayhook(self) -> None:
        self._is_active = False


class _Displays(DisplayPublisher):  # type: ignore[misc]
    def publish(self, data: dict[str, Any], *_: object, **__: object) -> None:
        self._validate_data(data)
        self.shell.line.send("display_data", data=data)

    def clear_output(self, wait: bool = False) -> None:
        pass


class _Shell(InteractiveShell):  # type: ignore[misc]
    line: _Line

    def enable_gui(self, gui: str | None = None) -> None:
        pass

    def init_virtualenv(self) -> None:
        pass

    def _showtraceback(self, kind: type, error: BaseException, lines: list[str]) -> None:
        if not isinstance(error, SystemExit) or error.code:
            lines = extension.account_of(error, self) if isinstance(error, BaseException) else lines
            self.line.send("error", ename=kind.__name__, evalue=str(error)[:2000], traceback=lines)


def _nobody_types(*_: object, **__: object) -> str:
    raise StdinNotImplementedError("Input cannot be typed here.")


def serve() -> None:
    requests, messages, mark, *libraries = sys.argv[1:]
    sys.argv = [""]
    builtins.input = getpass.getpass = _nobody_types
    shell = _Shell.instance(
        config=Config(HistoryManager={"enabled": False}),
        displayhook_class=_LastValue,
        display_pub_class=_Displays,
        cache_size=0,
        display_page=True,
    )
    line = shell.line = _Line(int(requests), int(messages), mark)
    extension.install(shell)
    for library in libraries:
        with suppress(ImportError), bulk():
            import_module(library)
    streams = _streams()
    while True:
        signal.signal(signal.SIGINT, lambda *_: None)
        line.send("reply", payload=shell.payload_manager.read_payload())
        shell.payload_manager.clear_payload()
        request = line.requests.get()
        # A cell may have replaced, detached or closed them.
        sys.stdout, sys.stderr = streams
        if any(stream.buffer is None or stream.closed for stream in streams):
            sys.stdout, sys.stderr = streams = _streams()
        with suppress(KeyboardInterrupt):
            signal.signal(signal.SIGINT, signal.default_int_handler)
            if "code" in request:
                shell.run_cell(request["code"], store_history=True)
            else:
                expressions.evaluate(request["expressions"], shell)
