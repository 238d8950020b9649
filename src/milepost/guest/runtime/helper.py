"""The sandbox's one long-lived process. It serves each request on a thread, until its input ends.

Standard library only, and little of that: every run pays for these imports.
"""

# Importing pathlib would slow the helper's start.
# ruff: noqa: PTH103, PTH110, PTH116, PTH120, PTH123

from __future__ import annotations

import _thread
import errno
import os
import resource
import signal
import stat
import sys

from . import wire
from .bridge import socket_dialler, start_bridge
from .commands import Command
from .output import Output
from .processes import Flag, fork_guardian, pause_only, reap_for_ever, signal_all
from .space import STOPPED, Guard
from .venv import SPARE_LIBRARIES, make_venv, replace_file
from .worker import Worker

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO, Any

    from .witness import Witness

_AT_PROCESS_LIMIT = "The sandbox is at its limit of processes (sandbox.processes)."
_ONE_WORKER = ("files", "proof")
"""The modules of each of these folders share a process, and so what it has imported and read."""


class Helper:
    def __init__(self, setup: dict[str, Any], replies: IO[bytes]) -> None:
        self._state: str = setup["state"]
        self._variables: dict[str, str] = setup["commands"]
        self._replies = replies
        self._replying = _thread.allocate_lock()
        self._cancels: dict[int, Flag] = {}
        self._workers: dict[str, Worker] = {}
        self._paused: set[int] = set()
        self._guard = Guard([setup["workspace"], self._state])
        self.witness: Witness | None = None

    def reply(self, header: dict[str, Any], body: bytes = b"") -> None:
        with self._replying:
            self._replies.write(wire.pack(header, body))
            self._replies.flush()

    def accept(self, request: dict[str, Any], body: bytes) -> None:
        number = request["id"]
        if request["op"] == "cancel":
            if cancelled := self._cancels.get(number):
                cancelled.set()
            return
        if request["op"] == "writes":
            import json

            self.reply({"id": number}, json.dumps(self.witness and self.witness.report()).encode())
            return
        self._guard.allow()
        signal_all(self._paused, signal.SIGCONT)
        self._paused = set()
        cancelled = self._cancels[number] = Flag()
        try:
            _thread.start_new_thread(self._serve, (request, body, cancelled))
        except RuntimeError:
            # With no room for a thread, not even `kill` could run: only a restart helps.
            os.write(2, _AT_PROCESS_LIMIT.encode())
            os._exit(1)

    def _serve(self, request: dict[str, Any], body: bytes, cancelled: Flag) -> None:
        header: dict[str, Any] = {}
        answer = b""
        command, stops = None, self._guard.stops
        try:
            match request["op"]:
                case "run":
                    output = Output(f"{self._state}/output", request["max_output"])
                    command = Command(body, output, self._variables)
                    if request.get("live"):
                        command.watcher = lambda lines: self.reply({"id": request["id"], "live": True}, lines)
                    header = command.wait(request["timeout"], request["background"], cancelled)
                case "read":
                    answer = _read(request["path"], request["offset"], request["size"])
                case "write":
                    _write(request["path"], body)
                case "rest":
                    if (kernel := self._workers.get("kernel.client")) and (pid := kernel.pid):
                        self._paused = pause_only(pid)
                    header = {"kernel": bool(self._paused)}
                case "call":
                    module, folder = request["module"], request["module"].partition(".")[0]
                    name = folder if folder in _ONE_WORKER else module
                    worker = self._workers.setdefault(name, Worker(name, self._state))
                    answer = worker.call(module, request["function"], body, request["timeout"], cancelled)
        except BlockingIOError:
            os.write(2, _AT_PROCESS_LIMIT.encode())
            os._exit(1)
        except OSError as error:
            header = {"error": f"{error.strerror}: {request['path']}" if "path" in request else str(error)}
        except Exception as error:
            header = {"error": str(error).strip() or type(error).__name__}
        if self._guard.stops != stops and (command or request["op"] == "call"):
            key = "output" if "output" in header else "error"
            header[key] = f"{header.get('output', '')}\n[{STOPPED}]".lstrip()
        del self._cancels[request["id"]]
        self.reply({"id": request["id"], **header}, answer)
        if command:
            command.follow()


def _require_regular(mode: int) -> None:
    if stat.S_ISDIR(mode):
        raise OSError(errno.EISDIR, "Is a directory")
    if not stat.S_ISREG(mode):
        raise OSError(errno.EINVAL, "Not a regular file")


def _read(path: str, offset: int, size: int) -> bytes:
    _require_regular(os.stat(path).st_mode)
    with open(path, "rb") as file:
        file.seek(offset)
        # Files under /proc claim to be empty.
        size = min(size, max(os.fstat(file.fileno()).st_size - offset, 2**20))
        if size > wire.MAX_BODY:
            raise OSError(errno.EFBIG, "Too large to read at once")
        return file.read(size)


def _write(path: str, data: bytes) -> None:
    path = os.path.realpath(path)
    if os.path.exists(path):
        _require_regular(os.stat(path).st_mode)
        if not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, "The file is read-only")
    os.makedirs(os.path.dirname(path), exist_ok=True)
    replace_file(path, data)


def _limit(name: str, value: int) -> None:
    kind = getattr(resource, name)
    hard = resource.getrlimit(kind)[1]
    value = value if hard == resource.RLIM_INFINITY else min(value, hard)
    resource.setrlimit(kind, (value, value))


def _witness(folders: dict[str, str]) -> Witness | None:
    try:
        from .witness import Witness

        return Witness(folders)
    except (ImportError, OSError):
        return None


def main() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    if not (first := wire.receive(requests)):
        return
    setup = first[0]
    # Process 1 gets only the signals that it handles, so `pkill python` cannot end it.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if setup["guardian"]:
        fork_guardian()
    os.chdir(setup["workspace"])
    os.environ.clear()
    os.environ.update(setup["environment"])
    make_venv(setup["state"], setup["packages"], setup["matplotlib"])
    sys.path += filter(None, (setup["packages"], SPARE_LIBRARIES))
    _thread.stack_size(2**19)
    _thread.start_new_thread(reap_for_ever, ())
    helper = Helper(setup, replies)
    if setup["proxy"]:
        dial = socket_dialler(setup["proxy"])
    else:
        from .channels import Channels

        channels = Channels(helper.reply)
        dial = channels.open
    os.environ.update(start_bridge(dial, setup["host_loopback"]))
    for name, value in {"RLIMIT_CORE": 0, **setup["rlimits"]}.items():
        _limit(name, value)
    helper.witness = _witness(setup["watched"]) if setup["watched"] else None
    helper.reply({"id": setup["id"]})
    while request := wire.receive(requests):
        if "channel" in request[0]:
            channels.receive(*request)
        else:
            helper.accept(*request)
    os._exit(0)
