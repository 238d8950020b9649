import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


@dataclass
class Seen:
    method: str
    path: str
    headers: dict
    body: bytes


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        seen = Seen(self.command, self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        self.server.seen.append(seen)
        # Without a prepared reply the request is echoed, keys and all, as careless servers do.
        echo = (200, {"Content-Type": "text/plain"}, repr(seen).encode())
        reply = self.server.replies.pop(0) if self.server.replies else echo
        if reply == "hang":
            self.server.done.wait()
            return
        self.send_response(reply[0])
        for name, value in reply[1].items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply[2])

    do_GET = do_POST = do_PUT = do_DELETE = respond

    def log_message(self, *_):
        pass


def serve():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.replies, server.done = [], [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.done.set()
        server.shutdown()


@pytest.fixture
def api():
    yield from serve()


@pytest.fixture
def elsewhere():
    yield from serve()
