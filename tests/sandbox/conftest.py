import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from milepost.config.sandbox import SandboxSettings
from milepost.sandbox import open_sandbox
from milepost.sandbox.base import SandboxSpec
from tests.support import containers
from tests.support.sandboxes import BACKENDS


@pytest.fixture(params=BACKENDS)
def backend(request):
    return request.param


@pytest.fixture(scope="session")
def podman_service(tmp_path_factory):
    with containers.service(tmp_path_factory.mktemp("docker")) as variables:
        yield variables


@pytest.fixture
def configured(backend, request, monkeypatch):
    """The back end's settings. For containers, both programs are pointed at the tests' own engine."""
    if backend not in ("podman", "docker"):
        return {"backend": backend}
    for name, value in request.getfixturevalue("podman_service").items():
        monkeypatch.setenv(name, value)
    for name in containers.OTHER_ENGINES:
        monkeypatch.delenv(name, raising=False)
    return {"backend": backend, **containers.SMALL_IMAGE}


@pytest.fixture
async def make(configured, tmp_path):
    opened = []

    def make(state="state", mounts=(), workspace=tmp_path / "workspace", **settings):
        spec = SandboxSpec(SandboxSettings(**configured | settings), workspace, tmp_path / state, mounts)
        opened.append(open_sandbox(spec))
        return opened[-1]

    yield make
    for sandbox in opened:
        await sandbox.close()


@pytest.fixture
def sandbox(make):
    return make()


class Handler(BaseHTTPRequestHandler):
    def answer(self, body):
        self.server.seen.append((self.requestline, dict(self.headers)))
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        self.answer(b"from the host")

    def do_POST(self):
        self.answer(self.rfile.read(int(self.headers["Content-Length"])))

    def do_CONNECT(self):
        """As an upstream proxy: accept, then play the far end too."""
        self.server.seen.append((self.requestline, dict(self.headers)))
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        self.handle_one_request()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    """A web server on the host's loopback."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
