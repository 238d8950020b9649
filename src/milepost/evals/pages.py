"""Serves a task's pages on loopback for as long as the task runs."""

import mimetypes
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import ThreadingHTTPServer
from urllib.parse import unquote

from milepost.errors import MilepostError
from milepost.http_thread import QuietHandler, in_background


@contextmanager
def serving(pages: dict[str, str], port: int = 0) -> Iterator[str]:
    """Yields HOST:PORT, or nothing when there are no pages."""
    if not pages:
        yield ""
        return

    class Handler(QuietHandler):
        def do_GET(self) -> None:
            name = unquote(self.path.partition("?")[0]).strip("/")
            name = name if name in pages else f"{name}/index.html".lstrip("/")
            if name in pages:
                media_type = mimetypes.guess_type(name)[0] or "text/html"
                self.answer(200, f"{media_type}; charset=utf-8", pages[name].encode())
            else:
                self.send_error(404)

    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    except OSError as error:
        raise MilepostError(
            f"Cannot serve the task's pages on port {port}: {error.strerror}. Free the port."
        ) from None
    with in_background(server):
        yield f"127.0.0.1:{server.server_port}"


def with_site(text: str, host: str) -> str:
    return text.replace("{site}", f"http://{host}") if host else text
