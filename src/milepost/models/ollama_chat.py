"""Ollama's own format. Its OpenAI-style one cannot set the window, and cuts a long prompt in silence."""

import os
from collections.abc import Iterable

from milepost.events import Json, ToolCall, Usage
from milepost.models.arguments import read_call
from milepost.models.base import OnDelta, Request
from milepost.models.endpoint import Endpoint
from milepost.models.wire import EMPTY, Reader, Turn, to_json

_THINKING: dict[str, bool | str] = {"none": False, "minimal": "low", "xhigh": "max"}
_SAMPLING = ("seed", "top_p", "frequency_penalty", "presence_penalty", "temperature", "stop")
"""Fields of `extra_body` that stand among the options here."""


def build(request: Request, turns: Iterable[Turn], endpoint: Endpoint) -> Json:
    settings = endpoint.settings
    options: Json = {"num_ctx": endpoint.window, "num_predict": request.max_output}
    if settings.temperature is not None:
        options["temperature"] = settings.temperature
    if steering := request.steering:
        options["temperature"] = steering.temperature(settings.temperature)
        options |= {"stop": list(steering.stop)} if steering.stop else {}
    extra = settings.extra_body or {}
    options |= {name: extra[name] for name in _SAMPLING if name in extra} | extra.get("options", {})
    # With these off, a prompt that does not fit is an error, which compaction mends.
    body: Json = {"stream": True, "truncate": False, "shift": False, "options": options}
    body["messages"] = [{"role": "system", "content": request.system}] if request.system else []
    body["messages"] += map(_message, turns)
    if request.tools:
        body["tools"] = [{"type": "function", "function": dict(tool)} for tool in request.tools]
    if request.response_schema:
        body["format"] = request.response_schema
    if effort := settings.reasoning_effort:
        body["think"] = _THINKING.get(effort, effort)
    return body


def _message(turn: Turn) -> Json:
    said = turn.message
    message: Json = {"role": said.role, "content": turn.text or ("" if said.calls else EMPTY)}
    if turn.images:
        message["images"] = [data for _, data in turn.images]
    if turn.own and said.reasoning:
        message["thinking"] = said.reasoning
    if said.call:
        message |= {"tool_name": said.call.name, "tool_call_id": turn.call_id(said.call)}
    if said.calls:
        message["tool_calls"] = [
            {
                "id": turn.call_id(call),
                "function": {"index": index, "name": call.name, "arguments": call.arguments},
            }
            for index, call in enumerate(said.calls)
        ]
    return message


class OllamaReader(Reader):
    def __init__(self, on_delta: OnDelta) -> None:
        super().__init__(on_delta)
        self._calls: list[ToolCall] = []

    def read(self, event: Json) -> None:
        message = event.get("message") or {}
        self.add("reasoning", message.get("thinking"))
        self.add("text", message.get("content"))
        for call in message.get("tool_calls") or ():
            arguments = to_json(call["function"].get("arguments") or {})
            self.written += len(arguments.encode(errors="replace"))
            name = call.get("id") or f"call_{os.urandom(4).hex()}"
            self._calls.append(read_call(name, call["function"]["name"], arguments))
        if event.get("done"):
            self.usage = Usage(
                input_tokens=event.get("prompt_eval_count", 0), output_tokens=event.get("eval_count", 0)
            )
            self.stop = "length" if event.get("done_reason") == "length" else "end"
            self.ended = self.closed = True

    def calls(self) -> list[ToolCall]:
        return self._calls

    def raw(self) -> Json | None:
        return None
