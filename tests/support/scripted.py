"""A loopback model server that plays a script, in the wire format that the request's path names.

with ScriptedServer([call("shell", command="ls"), say("Done.")]) as server:
    ...  # point the base URL at server.url, then read server.requests
"""

import json
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.scripted_formats import FORMATS


@dataclass(frozen=True)
class Scripted:
    text: str = ""
    calls: tuple = ()
    """Pairs of a name and the arguments' text."""
    reasoning: str = ""
    usage: tuple | bool | None = None
    """(input, output) or (input, output, cached); None for a realistic count; False to send none."""
    length: bool = False
    """Stopped by the output limit."""
    status: int = 200
    error: dict | None = None
    headers: dict = field(default_factory=dict)
    hangs: bool = False
    is_cut: bool = False
    events: tuple | None = None

    def but(self, **changes):
        return replace(self, **changes)

    def with_usage(self, input_tokens, output_tokens, cached=0):
        return self.but(usage=(input_tokens, output_tokens, cached))


def say(text, **options):
    return Scripted(text=text, **options)


def call(name, /, **arguments):
    """Every keyword is an argument of the tool; chain `.with_usage(...)` or `.but(...)` for the rest."""
    return raw_call(name, json.dumps(arguments, ensure_ascii=False))


def raw_call(name, arguments_text, **options):
    return Scripted(calls=((name, arguments_text),), **options)


def calls(*replies, **options):
    return Scripted(calls=tuple(pair for reply in replies for pair in reply.calls), **options)


def fail(status, message, headers=None, **fields):
    """With status 200, the error arrives inside the stream."""
    return Scripted(status=status, error={"message": message, **fields}, headers=headers or {})


def hang():
    """Accept the request and never answer."""
    return Scripted(hangs=True)


def cut(reply):
    """End the stream half-way through the reply's last text or arguments."""
    return reply.but(is_cut=True)


def events(*chunks):
    """Send exactly these events."""
    return Scripted(events=chunks)


class ScriptedServer:
    """`script` is a list of replies, or a function from the request's body to a reply.

    Unless it `plays_examiners`, it is not asked for them: the auditor's model fails, and the reader finds no fault.
    """

    def __init__(self, script, *, keep_requests=True, plays_examiners=False):
        self._plays_examiners = plays_examiners
        self.meant_tests = []
        self._script = script if callable(script) else list(script)
        self._keep = keep_requests
        self._lock = threading.Lock()
        self.stopping = threading.Event()
        self.connections = []
        self.requests = []
        self.raw_requests = []
        self.headers = []
        self.paths = []
        self.count = 0

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self._server.shutdown()
        self._server.server_close()
        for connection in self.connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def next_reply(self, path, headers, raw):
        body = json.loads(raw)
        if not self._plays_examiners and b"You are the auditor of Milepost" in raw:
            return 0, fail(400, "There is no auditor.")
        if not self._plays_examiners and b"You are the reader of Milepost" in raw:
            reply = (
                call("name_tests", paths=self.meant_tests)
                if b"name_tests" in raw
                else call("report_faults", faults=[])
            )
            return 0, reply.with_usage(1, 1)
        with self._lock:
            self.count += 1
            number = self.count
            if self._keep:
                self.requests.append(body)
                self.raw_requests.append(raw)
                self.headers.append({name.lower(): value for name, value in headers.items()})
                self.paths.append(path)
        if callable(self._script):
            return number, self._script(body)
        if number > len(self._script):
            return number, fail(400, f"The script has no reply for request {number}.")
        return number, self._script[number - 1]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        self.server.owner.connections.append(self.connection)
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        owner = self.server.owner
        size = int(self.headers["Content-Length"])
        raw = self.rfile.read(size)
        if len(raw) < size:
            return
        number, reply = owner.next_reply(self.path, self.headers, raw)
        if reply.hangs:
            owner.stopping.wait()
            self.close_connection = True
        elif reply.status != 200:
            self._send(reply, "application/json", json.dumps({"error": reply.error}))
        else:
            self._send(reply, "text/event-stream", "".join(map(_frame, self._events(reply, number, size))))

    def _events(self, reply, number, size):
        if reply.events is not None:
            return reply.events
        if reply.error:
            return [{"type": "error", "error": reply.error}]
        written = len(reply.text) + sum(len(name + arguments) for name, arguments in reply.calls)
        usage = (size // 4, written // 4 + 1) if reply.usage is None else reply.usage
        write = FORMATS[self.path.partition("?")[0].rpartition("/")[2]]
        chunks = list(write(reply, number, usage and (*usage, 0)[:3]))
        if reply.is_cut:
            middles = [index for index, chunk in enumerate(chunks) if chunk is None]
            chunks = chunks[: middles[-1] if middles else 1]
        return [chunk for chunk in chunks if chunk is not None]

    def _send(self, reply, media_type, text):
        data = text.encode()
        headers = {"Content-Type": media_type, "Content-Length": len(data), **reply.headers}
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self.wfile.write(f"HTTP/1.1 {reply.status} Scripted\r\n{head}\r\n".encode() + data)


def _frame(chunk):
    if isinstance(chunk, str):
        return f"data: {chunk}\n\n"
    name = f"event: {chunk['type']}\n" if "type" in chunk else ""
    return f"{name}data: {json.dumps(chunk, ensure_ascii=False)}\n\n"
