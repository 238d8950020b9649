"""One running helper and the requests in flight to it.

It uses threads, not an event loop: bubblewrap dies with the *thread* that started it, so that thread
is one that lives exactly as long as the helper.
"""

import itertools
import queue
import socket
import subprocess
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from typing import IO, Any

from milepost.guest.runtime import wire
from milepost.guest.runtime.channels import Channels
from milepost.messages import coded
from milepost.sandbox.backend import Launch
from milepost.sandbox.base import SandboxError

Reply = tuple[dict[str, Any], bytes]


class Connection:
    def __init__(self, launch: Launch, cleanup: ExitStack, dial_proxy: Callable[[], socket.socket]) -> None:
        self.launch = launch
        self.last_words = ""
        self._cleanup = cleanup
        self._numbers = itertools.count()
        self._lock = threading.Lock()
        self._pending: dict[int, Future[Reply]] = {}
        self._watchers: dict[int, Callable[[bytes], None]] = {}
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._process: subprocess.Popen[bytes] | None = None
        self._channels: Channels | None = None
        if not launch.proxy:
            self._channels = Channels(lambda *message: self._outbox.put(wire.pack(*message)), dial_proxy)
            cleanup.callback(self._channels.close)
        self.alive = True
        self._thread = threading.Thread(target=self._live, name="sandbox", daemon=True)
        self._thread.start()

    def send(
        self, header: dict[str, Any], body: bytes = b"", on_output: Callable[[bytes], None] | None = None
    ) -> tuple[int, Future[Reply]]:
        future: Future[Reply] = Future()
        future.set_running_or_notify_cancel()  # Only the helper's answer, or its death, settles it.
        with self._lock:
            if not self.alive:
                raise self._death()
            number = next(self._numbers)
            self._pending[number] = future
        if on_output:
            header, self._watchers[number] = header | {"live": True}, on_output
            future.add_done_callback(lambda _: self._watchers.pop(number))
        self._outbox.put(wire.pack({**header, "id": number}, body))
        return number, future

    def cancel(self, number: int) -> None:
        self._outbox.put(wire.pack({"op": "cancel", "id": number}))

    def close(self) -> None:
        """Blocks until the helper and all its processes have gone."""
        self._outbox.put(None)
        self._thread.join(2)
        if self._process and self._thread.is_alive():
            self._process.terminate()
            self._thread.join(30)

    def _live(self) -> None:
        try:
            with self._cleanup, tempfile.TemporaryFile() as errors:
                self._converse(errors)
                errors.seek(max(errors.tell() - 400, 0))
                self.last_words = " ".join(errors.read(400).decode(errors="replace").split())
        except OSError as error:
            self.last_words = str(error)
        finally:
            with self._lock:
                self.alive = False
            for future in self._pending.values():
                future.set_exception(self._death())

    def _converse(self, errors: IO[bytes]) -> None:
        process = self._process = subprocess.Popen(
            self.launch.argv,
            env=self.launch.host_environment,
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            start_new_session=True,  # Ctrl-C is for Milepost to handle.
        )
        assert process.stdin and process.stdout
        threading.Thread(target=self._write, args=(process.stdin,), daemon=True).start()
        with process.stdout:
            while reply := wire.receive(process.stdout):
                if self._channels and "channel" in reply[0]:
                    self._channels.receive(*reply)
                    continue
                if not isinstance(reply[0].get("id"), int):
                    break
                if "live" in reply[0]:
                    if watcher := self._watchers.get(reply[0]["id"]):
                        watcher(reply[1])
                    continue
                with self._lock:
                    future = self._pending.pop(reply[0].pop("id"), None)
                if future:
                    future.set_result(reply)
        self._outbox.put(None)
        for insist in (process.terminate, process.kill):
            with suppress(subprocess.TimeoutExpired):
                process.wait(2)
            insist()
        process.wait()

    def _write(self, pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:
            while message := self._outbox.get():
                pipe.write(message)
                pipe.flush()

    def _death(self) -> SandboxError:
        cause = self.last_words or "It was closed or killed, perhaps for using too much memory."
        return SandboxError(coded("sandbox.ended", cause=cause))
