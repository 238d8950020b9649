"""The embedded model behind Chat Completions on loopback, with a prefix cache and a ledger of tokens.

Like llama.cpp's own server, it takes stop strings and a grammar.
"""

import ctypes
import json
import re
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from milepost.errors import MilepostError
from milepost.events import Json, Message, Usage
from milepost.models.base import ModelError, Reply, Request, Steering
from milepost.models.local.runtime import Job, Runtime, silence

WINDOW = 8192
SLOTS = 3
_MATCHED, _GUESSED = 4, 7


def four_bits(weights: Path) -> Path:
    """A Q4_0 copy beside the Q8_0 weights, made once. It runs about twice as fast on a CPU."""
    target = weights.with_suffix(".q4_0.gguf")
    if not target.exists():
        options, partial = llama_cpp.llama_model_quantize_default_params(), target.with_suffix(".partial")
        options.ftype, options.allow_requantize = llama_cpp.LLAMA_FTYPE_MOSTLY_Q4_0, True
        silence()
        if llama_cpp.llama_model_quantize(bytes(weights), bytes(partial), ctypes.byref(options)):
            raise MilepostError(f"Cannot write {target}: make room for 1 GB.")
        partial.replace(target)
    return target


class ModelServer(HTTPServer):
    """Answers one request at a time, at temperature 0 and within `max_output`, whatever the client asks."""

    def __init__(self, weights: Path, max_output: int, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.weights, self.max_output = weights, max_output
        self.ledger: list[Usage] = []
        self._slots: OrderedDict[str, Runtime] = OrderedDict()

    def answer(self, body: Json) -> Reply:
        turns = [(message["role"], _text(message["content"])) for message in body["messages"]]
        system = turns.pop(0)[1] if turns[0][0] == "system" else ""
        request = Request(
            system,
            [Message(role=role, text=text) for role, text in turns],
            max_output=min(body.get("max_tokens") or self.max_output, self.max_output),
            steering=_steering(body),
        )
        reply = self._slot(system).complete(Job(request, 0, lambda delta: None, threading.Event()))
        self.ledger.append(reply.usage)
        return reply

    def _slot(self, system: str) -> Runtime:
        """A cache for each system text, so that a side request does not cost a harness its long prefix."""
        self._slots[system] = self._slots.pop(system, None) or Runtime(
            self.weights, WINDOW, logits_all=True, draft_model=_copied
        )
        if len(self._slots) > SLOTS:
            self._slots.popitem(last=False)
        return self._slots[system]


def _copied(tokens: NDArray[np.intc]) -> NDArray[np.intc]:
    """Guesses that a repeated passage goes on as before. The model checks each guess, so only time changes."""
    # The library's LlamaPromptLookupDecoding guesses even from one token; on a CPU a wrong guess is dear.
    earlier = np.lib.stride_tricks.sliding_window_view(tokens[:-1], _MATCHED)
    ends = np.flatnonzero((earlier == tokens[-_MATCHED:]).all(axis=1)) + _MATCHED
    return tokens[ends[-1] :][:_GUESSED] if len(ends) else tokens[:0]


def _steering(body: Json) -> Steering:
    """A grammar that only fixes the reply's start is read in one piece, and counts as input."""
    stop, grammar = tuple(body.get("stop") or ()), body.get("grammar", "")
    if fixed := re.fullmatch(r'root ::= "([^"]*)" \[\^\\x00\]\*', grammar):
        return Steering(re.sub(r"\\x(..)", lambda code: chr(int(code[1], 16)), fixed[1]), stop)
    return Steering(stop=stop, grammar=grammar)


def _text(content: str | list[Json]) -> str:
    return content if isinstance(content, str) else "\n".join(part["text"] for part in content)


class _Handler(BaseHTTPRequestHandler):
    server: ModelServer

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        try:
            reply = self.server.answer(body)
        except ModelError as error:
            return self._send(400, "application/json", json.dumps({"error": {"message": str(error)}}))
        usage = reply.usage
        choice = {
            "index": 0,
            "finish_reason": "length" if reply.stop == "length" else "stop",
            "delta" if body.get("stream") else "message": {
                "role": "assistant",
                "content": reply.message.text,
            },
        }
        counts = {
            "prompt_tokens": usage.input_tokens,
            "completion_tokens": usage.output_tokens,
            "total_tokens": usage.tokens,
            "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
        }
        text = json.dumps({"id": "reply", "model": body["model"], "choices": [choice], "usage": counts})
        if body.get("stream"):
            return self._send(200, "text/event-stream", f"data: {text}\n\ndata: [DONE]\n\n")
        return self._send(200, "application/json", text)

    def _send(self, status: int, kind: str, text: str) -> None:
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, format: str, *args: object) -> None:
        """The benchmark prints its own progress."""


@contextmanager
def serving(server: ModelServer) -> Iterator[ModelServer]:
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
