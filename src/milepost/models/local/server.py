"""llama.cpp's server as a child process: private to this one, and shared by its runs."""

import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import weakref
from contextlib import suppress
from pathlib import Path
from secrets import token_urlsafe
from typing import IO

import httpx2

from milepost import secrets
from milepost.config import paths
from milepost.disk import private_folder, with_home
from milepost.errors import UsageError
from milepost.events import Usage
from milepost.messages import coded
from milepost.models.base import ModelError
from milepost.models.local.choice import this_machine
from milepost.models.local.failures import require

_FEWEST_NEW_TOKENS = 32
# A token takes 70 to 150 KB.
_MOST_TOKENS = 4096
# By default OpenMP's threads spin for milliseconds as they wait for each other, which makes the model several
# times slower as soon as another program uses a core.
_BRIEF_SPINNING = {"GOMP_SPINCOUNT": "1000"}
_MOST_LOADED = 2
_loaded: dict[tuple[Path, int, str], "Server"] = {}
"""The least recently used comes first."""
_loading = threading.Lock()


class FirstPrompt:
    """Only a saving of time: whatever fails here, the prompt is read as usual."""

    def __init__(self, weights: Path) -> None:
        self.folder = paths.first_prompts()
        private_folder(self.folder)
        about = weights.stat()
        # The server would take the state of other weights of the same shape.
        identity = repr((weights.resolve(), about.st_size, about.st_mtime_ns))
        self._name = hashlib.sha256(identity.encode()).hexdigest()[:16]
        self._is_due = True

    async def restore(self, client: httpx2.AsyncClient) -> bool:
        """True for the first call alone."""
        due, self._is_due = self._is_due, False
        if due and (self.folder / self._name).exists():
            await _slot(client, "restore", self._name)
        return due

    async def keep(self, client: httpx2.AsyncClient, usage: Usage) -> None:
        if not usage.cached_tokens + _FEWEST_NEW_TOKENS <= usage.input_tokens <= _MOST_TOKENS:
            return
        draft = self.folder / f"{self._name}.{os.getpid()}"
        with suppress(OSError):
            private_folder(self.folder)
            for earlier in self.folder.iterdir():
                earlier.unlink()
            if await _slot(client, "save", draft.name):
                draft.replace(self.folder / self._name)
            draft.unlink(missing_ok=True)


async def _slot(client: httpx2.AsyncClient, action: str, name: str) -> bool:
    response = await client.post("/slots/0", params={"action": action}, json={"filename": name})
    return response.is_success


def server_program() -> str:
    """The user's own build of llama-server, or nothing for the one in the wheel. Refuses when it is missing."""
    if not (named := os.environ.get("MILEPOST_LLAMA_SERVER")):
        require("xllamacpp")
        return ""
    if not (found := shutil.which(with_home(named) if named.startswith("~") else named)):
        raise UsageError(coded("local.no_program", named=named))
    return str(found)


def shared_server(file: Path, window: int, program: str) -> "Server":
    """Blocks while the model loads. One that is pushed out stops when its last call has ended."""
    with _loading:
        server = _loaded.pop((file, window, program), None)
        if server is None or server.ending():
            while len(_loaded) >= _MOST_LOADED:
                del _loaded[next(iter(_loaded))]
            server = Server(file, window, program)
        _loaded[file, window, program] = server
        return server


class Server:
    def __init__(self, file: Path, window: int, program: str = "") -> None:
        self.key = token_urlsafe(32)
        secrets.protect(self.key)
        self.first_prompt = FirstPrompt(file)
        cores = this_machine().cores
        orders = {
            "program": program,
            "file": str(file),
            "window": window,
            "key": self.key,
            "states": f"{self.first_prompt.folder}{os.sep}",
            "reading_threads": cores,
            # Writing is bound by memory, and slows down on hyperthreads.
            "writing_threads": max(min(cores, 4), cores // 2),
        }
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  (closed by `stop`)
        self._process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("launcher.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            bufsize=0,
            env=_BRIEF_SPINNING | dict(os.environ),
            # Ctrl-C is for the run, which may still want the model.
            start_new_session=True,
        )
        self.stop = weakref.finalize(self, _stop, self._process, self._log)
        assert self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError):
            self._process.stdin.write(json.dumps(orders).encode() + b"\n")
        lines = (line.decode(errors="replace").strip() for line in self._process.stdout)
        self.url = next((line for line in lines if line.startswith("http://")), "")
        if not self.url:
            raise ModelError(
                "request",
                coded(
                    "local.cannot_load", file=file, name=self.ending(wait=5), program=program or "xllamacpp"
                ),
            )

    def ending(self, wait: float = 0) -> str:
        """Why it has stopped, or nothing while it runs."""
        try:
            code = self._process.wait(wait)
        except subprocess.TimeoutExpired:
            return ""
        if code == -signal.SIGILL:
            return "this build needs a newer processor; name another in MILEPOST_LLAMA_SERVER"
        if code == -signal.SIGKILL:
            return "it was killed, as happens when memory runs out"
        self._log.seek(0)
        lines = self._log.read().decode(errors="replace").strip().splitlines() or [f"exit code {code}"]
        cause = next((line for line in lines if "error" in line.lower()), lines[-1])
        return "".join(filter(str.isprintable, cause))[-200:]


def _stop(process: "subprocess.Popen[bytes]", log: IO[bytes]) -> None:
    assert process.stdin and process.stdout
    process.stdin.close()
    try:
        process.wait(2)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    process.stdout.close()
    log.close()
