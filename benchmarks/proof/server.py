"""The loopback servers of one run: its model, and the site that it may fetch from."""

import json
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

from benchmarks.proof import wheels
from benchmarks.proof.cast import Cast

Answer = Callable[[str, bytes], tuple[str, bytes] | None]
"""From a path and a body to a media type and a body. None means that there is no such page."""


class _Server(ThreadingHTTPServer):
    request_queue_size = 128  # A connection that finds the queue full waits a second.


@contextmanager
def serving(answer: Answer) -> Iterator[int]:
    """Yields the port."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            found = answer(self.path, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            media_type, body = found or ("text/plain", b"Nothing here.")
            with suppress(ConnectionError):
                self.send_response(200 if found else 404)
                self.send_header("Content-Type", media_type)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        def do_POST(self) -> None:
            self.do_GET()

        def log_message(self, *_: object) -> None:
            pass

    with _Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def site(pages: Mapping[str, str]) -> Answer:
    """A page that is plain text is served as an article, with a paragraph for each line."""

    def answer(path: str, _: bytes) -> tuple[str, bytes] | None:
        if path.startswith(wheels.PATH):
            return wheels.serve(path.removeprefix(wheels.PATH))
        if (text := pages.get(path)) is None:
            return None
        if not text.lstrip().startswith("<"):
            paragraphs = "".join(f"<p>{line.strip()}</p>" for line in text.splitlines() if line.strip())
            text = f"<html><body><article>{paragraphs}</article></body></html>"
        return "text/html; charset=utf-8", text.encode()

    return answer


def model(cast: Cast, address: str) -> Answer:
    """Streams the cast's replies as Chat Completions, with the site's address put in."""
    numbers = count(1)

    def answer(_: str, body: bytes) -> tuple[str, bytes]:
        call = cast.reply(json.loads(body))
        arguments = json.dumps(call.arguments, ensure_ascii=False).replace("{site}", address)
        name = f"call_{next(numbers)}"
        function = {"name": call.name, "arguments": arguments}
        delta = {"tool_calls": [{"index": 0, "id": name, "type": "function", "function": function}]}
        chunks = [
            {"choices": [{"index": 0, "delta": delta, "finish_reason": "tool_calls"}]},
            {"choices": [], "usage": {"prompt_tokens": len(body) // 4, "completion_tokens": 100}},
        ]
        frames = [*map(json.dumps, chunks), "[DONE]"]
        return "text/event-stream", "".join(f"data: {frame}\n\n" for frame in frames).encode()

    return answer
