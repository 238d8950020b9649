"""A real llama-server on a free loopback port, with a model small enough for CI."""

import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress

import httpx2

from tests.support.ports import free_port

CHECKPOINT = "HuggingFaceTB/SmolLM2-135M-Instruct"


@contextmanager
def llama_server(*options, window=1024):
    """Yields the base URL."""
    from milepost.models.local.weights import fetch_gguf

    program = shutil.which("llama-server")
    assert program, "llama-server is not on PATH. Run the tests with scripts/test, which installs it."
    weights = fetch_gguf(CHECKPOINT, on_status=print)
    port = free_port()
    address = ["--host", "127.0.0.1", "--port", str(port)]
    sizes = ["--ctx-size", str(window), "--parallel", "1", "--threads", "1"]
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        command = [program, "--model", str(weights), *address, *sizes, *options]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            _wait_until_ready(f"http://127.0.0.1:{port}/health", process, log)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()
            process.wait()


def _wait_until_ready(url, process, log):
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(httpx2.TransportError):
            if httpx2.get(url, trust_env=False).is_success:
                return
        time.sleep(0.2)
    log.seek(0)
    raise AssertionError(f"llama-server did not start:\n{log.read()[-2000:]}")
