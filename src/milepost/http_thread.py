"""A small HTTP server in a background thread, for the places that do without the `web` extra."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from milepost.errors import UsageError
from milepost.messages import coded


class QuietHandler(BaseHTTPRequestHandler):
    """Prints nothing, not even when a client hangs up."""

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def answer(self, status: int, media_type: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


def listen(host: str, port: int, handler: type[QuietHandler], *, setting: str) -> ThreadingHTTPServer:
    """`setting` is where the user chooses the port."""
    try:
        return ThreadingHTTPServer((host, port), handler)
    except OSError as error:
        raise UsageError(
            coded("server.port_taken", host=host, port=port, strerror=error.strerror, setting=setting)
        ) from None


@contextmanager
def in_background(server: ThreadingHTTPServer) -> Iterator[None]:
    with server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
