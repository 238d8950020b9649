"""The scripted Chat Completions server. It is a process of its own and holds the stopwatch.

It takes a Script as JSON in its argument and prints its port. When its input ends, it prints what it saw.
"""

import json
import sys
import threading
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

GOAL = "Print the ledger one page at a time, and say when you have seen all of it. Reference: quince-4417."
BYTES_A_TOKEN = 4
CACHE_BLOCK = 64 * BYTES_A_TOKEN
LINES = 256
"""Of eight bytes each, in a step's output."""
SUMMARY = " ".join(
    f"Part {n} of the ledger was printed in full and showed nothing unusual." for n in range(15)
)


@dataclass(frozen=True)
class Script:
    steps: int
    shell_tool: str
    last_call: tuple[str, dict] | None
    """How this harness is told that the work is done. None means a reply in prose."""
    writes: bool = False
    """Whether each step also changes a file."""
    home: str = ""
    """A folder whose size is taken after each tenth of the steps, while the harness waits."""


@dataclass
class Seen:
    first_request: float | None = None
    """On the monotonic clock, which all processes share."""
    first_bytes: int = 0
    """Of the first request that offers the shell."""
    step_ends: list[float] = field(default_factory=list)
    step_seconds: list[float] = field(default_factory=list)
    """From a shell call to the next request for one, less the time spent in this server."""
    disk_bytes: list[int] = field(default_factory=list)
    outputs: int = 0
    """Steps whose output came back in the next request."""
    summaries: int = 0
    sent_bytes: int = 0
    billed_tokens: float = 0
    largest_tokens: int = 0
    goal_in_last: bool = False
    refused_hosts: list[str] = field(default_factory=list)


class PrefixCache:
    """A provider's cache at its kindest: any earlier prompt's prefix hits, in whole blocks, for ever."""

    def __init__(self) -> None:
        self._prefixes: set[int] = set()

    def read(self, prompt: bytes) -> int:
        """How many of the prompt's bytes were cached. From now on all of it is."""
        cached = prefix = 0
        for end in range(CACHE_BLOCK, len(prompt) + 1, CACHE_BLOCK):
            prefix = hash((prefix, prompt[end - CACHE_BLOCK : end]))
            if prefix in self._prefixes:
                cached = end
            self._prefixes.add(prefix)
        return cached


class Model:
    def __init__(self, script: Script) -> None:
        self.script, self.seen = script, Seen()
        self.replied_at = 0.0
        self._cache = PrefixCache()
        self._step = self._requests = 0
        self._waited = 0.0

    def answer(self, raw: bytes, arrived: float) -> tuple[str, str]:
        """The reply's media type and text."""
        seen, request = self.seen, json.loads(raw)
        seen.first_request = seen.first_request or arrived
        seen.sent_bytes += len(raw)
        self._requests += 1
        self._waited += arrived - self.replied_at
        tools = [tool["function"]["name"] for tool in request.get("tools") or ()]
        if not tools or request.get("tool_choice") == "none":
            seen.summaries += 1
            message = {"role": "assistant", "content": SUMMARY}
        elif self.script.shell_tool in tools:
            message = self._act(raw, arrived)
        else:
            message = self._call("plan", {"milestones": [{"title": "Print the ledger", "goal": "Print it."}]})
        return _encode(request, message, self._bill(request, message), self._requests)

    def _act(self, raw: bytes, arrived: float) -> dict:
        seen, script = self.seen, self.script
        if self._step:
            seen.step_seconds.append(self._waited)
            seen.step_ends.append(arrived)
            seen.outputs += str(_first_line(self._step) + LINES // 2).encode() in raw
            if script.home and self._step == script.steps * (len(seen.disk_bytes) + 1) // 10:
                seen.disk_bytes.append(_size(Path(script.home)))
        else:
            seen.first_bytes = len(raw)
        seen.goal_in_last = GOAL.encode() in raw
        self._step, self._waited = self._step + 1, 0.0
        if self._step <= script.steps:
            first = _first_line(self._step)
            command = f"seq {first} {first + LINES - 1}{' | tee page.txt' if script.writes else ''}"
            return self._call(script.shell_tool, {"command": command})
        return (
            self._call(*script.last_call) if script.last_call else {"role": "assistant", "content": "Done."}
        )

    def _call(self, name: str, arguments: dict) -> dict:
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"id": f"call_{self._requests:06}", "type": "function", "function": function}
        return {"role": "assistant", "content": None, "tool_calls": [call]}

    def _bill(self, request: dict, message: dict) -> dict:
        parts = [request.get("tools") or [], *request["messages"]]
        prompt = "".join(
            json.dumps(part, ensure_ascii=False, separators=(",", ":")) for part in parts
        ).encode()
        read, cached = len(prompt) // BYTES_A_TOKEN, self._cache.read(prompt) // BYTES_A_TOKEN
        written = len(json.dumps(message)) // BYTES_A_TOKEN
        self.seen.billed_tokens += read - cached + cached / 10
        self.seen.largest_tokens = max(self.seen.largest_tokens, read)
        return {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
            "prompt_tokens_details": {"cached_tokens": cached},
        }


def _first_line(step: int) -> int:
    return 1_000_000 + step * LINES


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file() and not path.is_symlink())


def _encode(request: dict, message: dict, usage: dict, number: int) -> tuple[str, str]:
    head = {"id": f"chatcmpl-{number}", "created": int(time.time()), "model": request["model"]}
    finish = "tool_calls" if "tool_calls" in message else "stop"
    if not request.get("stream"):
        choice = {"index": 0, "message": message, "finish_reason": finish}
        return "application/json", json.dumps(
            head | {"object": "chat.completion", "choices": [choice], "usage": usage}
        )
    for call in message.get("tool_calls", ()):
        call["index"] = 0
    chunks = [
        {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]},
        {"choices": [], "usage": usage},
    ]
    frames = [json.dumps(head | {"object": "chat.completion.chunk"} | chunk) for chunk in chunks]
    return "text/event-stream", "".join(f"data: {frame}\n\n" for frame in [*frames, "[DONE]"])


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    model: Model

    def log_message(self, *_: object) -> None:
        pass

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        arrived = time.monotonic()
        if self.path != "/v1/chat/completions":
            return self.do_CONNECT()
        media_type, text = self.model.answer(raw, arrived)
        head = f"HTTP/1.1 200 OK\r\nContent-Type: {media_type}\r\nContent-Length: {len(text)}\r\n\r\n"
        self.model.replied_at = time.monotonic()
        self.wfile.write((head + text).encode())

    def do_CONNECT(self) -> None:
        """The harnesses have this server as their proxy too, so what they would fetch is refused and named."""
        self.model.seen.refused_hosts.append(self.path)
        self.send_error(403)

    def do_GET(self) -> None:
        self.do_CONNECT()


def main() -> None:
    Handler.model = Model(Script(**json.loads(sys.argv[1])))
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port, flush=True)
    sys.stdin.read()
    print(json.dumps(asdict(Handler.model.seen)))


if __name__ == "__main__":
    main()
