"""A loopback web server whose answers a test sets, and which remembers what it was asked."""

import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Asked:
    method: str
    path: str
    fields: dict
    headers: dict
    body: bytes


class Site(ThreadingHTTPServer):
    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.host = f"localhost:{self.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.host}"
        self.routes, self.asked = {}, []
        self.closing = threading.Event()

    def serve(self, path, body="", kind="text/html; charset=utf-8", status=200, **headers):
        """`body` is text, bytes, or a function of the request that yields bytes. Returns the address."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        self.routes[path] = (status, {"Content-Type": kind, **headers}, body)
        return self.url + path

    def asked_for(self, path):
        return [request for request in self.asked if request.path == path]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        parts, sent = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Asked(self.command, parts.path, dict(parse_qsl(parts.query)), headers, sent)
        self.server.asked.append(request)
        status, headers, body = self.server.routes.get(parts.path, (404, {}, "Nothing here."))
        with suppress(OSError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            for piece in body(request) if callable(body) else [body]:
                self.wfile.write(piece.encode() if isinstance(piece, str) else piece)

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


@contextmanager
def running_site(tls=None):
    with Site(tls) as site:
        threading.Thread(target=site.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield site
        finally:
            site.closing.set()
            site.shutdown()
