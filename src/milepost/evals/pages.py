"""Serves a task's pages on loopback for as long as the task runs."""

import mimetypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from milepost.errors import MilepostError


@contextmanager
def serving(pages: dict[str, str], port: int = 0) -> Iterator[str]:
    """Yields HOST:PORT, or nothing when there are no pages."""
    if not pages:
        yield ""
        return

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            name = unquote(self.path.partition("?")[0]).strip("/")
            name = name if name in pages else f"{name}/index.html".lstrip("/")
            with suppress(ConnectionError):
                if name not in pages:
                    self.send_error(404)
                    return
                body = pages[name].encode()
                self.send_response(200)
                self.send_header(
                    "Content-Type", f"{mimetypes.guess_type(name)[0] or 'text/html'}; charset=utf-8"
                )
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            pass

    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    except OSError as error:
        raise MilepostError(
            f"Cannot serve the task's pages on port {port}: {error.strerror}. Free the port."
        ) from None
    with server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def with_site(text: str, host: str) -> str:
    return text.replace("{site}", f"http://{host}") if host else text
