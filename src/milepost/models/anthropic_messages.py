"""Anthropic's Messages format."""

from collections.abc import Iterable
from itertools import pairwise

from milepost.events import Json, ToolCall, Usage
from milepost.models.arguments import read_call
from milepost.models.base import OnDelta, Request
from milepost.models.endpoint import Endpoint
from milepost.models.quirks import FAILED_STOP, NOTES_AS_THINKING
from milepost.models.wire import CACHE_MARK, EMPTY, Reader, Turn

_CURRENT_VERSION = "2026-10-21"
_COMPATIBLE_VERSION = "2023-06-01"


def version(endpoint: Endpoint) -> str:
    """Other servers, and `temperature`, know only the older version."""
    current = endpoint.hosted and endpoint.settings.temperature is None
    return endpoint.settings.anthropic_version or (_CURRENT_VERSION if current else _COMPATIBLE_VERSION)


def build(request: Request, turns: Iterable[Turn], endpoint: Endpoint) -> Json:
    settings = endpoint.settings
    body: Json = {"model": endpoint.model, "stream": True}
    if request.tools:
        body["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in request.tools
        ]
    if request.system.strip():
        body["system"] = [_text(request.system) | CACHE_MARK]
    # Thinking is signed together with the tools, so it cannot go back once they are withdrawn.
    signed = bool(request.tools) or not any(message.calls for message in request.messages)
    body["messages"] = _messages(turns, signed)
    if NOTES_AS_THINKING.fits(endpoint.model):
        body["thinking"] = {"type": "adaptive", "display": "summarized"}
    output: Json = {}
    if request.response_schema:
        output["format"] = {"type": "json_schema", "schema": request.response_schema}
    if settings.reasoning_effort:
        output["effort"] = settings.reasoning_effort
    if output:
        body["output_config"] = output
    if settings.temperature is not None:
        body["temperature"] = settings.temperature
    return body | {"max_tokens": request.max_output}


def _messages(turns: Iterable[Turn], signed: bool) -> list[Json]:
    messages: list[Json] = []
    previous_end = -1
    for turn in turns:
        if turn.message.role == "assistant":
            previous_end = len(messages) - 1
            messages.append({"role": "assistant", "content": _reply(turn, signed)})
            continue
        images = [
            {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}
            for media_type, data in turn.images
        ]
        if turn.message.role != "tool":
            messages.append({"role": "user", "content": [_text(turn.text), *images]})
            continue
        if messages[-1]["role"] != "user":
            messages.append({"role": "user", "content": []})
        # A failed result may hold only text, and nothing may come before a reply's results.
        blocks, failed = messages[-1]["content"], turn.message.is_error
        result = {"type": "tool_result", "tool_use_id": turn.call_id(turn.message.call), "is_error": failed}
        results = sum(block["type"] == "tool_result" for block in blocks)
        blocks.insert(results, result | {"content": [_text(turn.text), *([] if failed else images)]})
        blocks += images if failed else []
    # One mark reads what the previous request cached, however many blocks ago; the other writes.
    for index in (previous_end, -1):
        if messages[index]["role"] == "user":
            messages[index]["content"][-1] |= CACHE_MARK
    return messages


def _text(text: str) -> Json:
    return {"type": "text", "text": text if text.strip() else EMPTY}


def _reply(turn: Turn, signed: bool) -> list[Json]:
    calls: list[Json] = [
        {"type": "tool_use", "id": turn.call_id(call), "name": call.name, "input": call.arguments}
        for call in turn.message.calls
    ]
    blocks: list[Json] = []
    for block in turn.raw.get("content", ()) if signed else ():
        if block["type"] != "tool_use":
            blocks.append(block)
        elif calls:
            blocks.append(calls.pop(0))
    if not blocks and (turn.text.strip() or not calls):
        blocks.append(_text(turn.text))
    return blocks + calls


class MessagesReader(Reader):
    def __init__(self, on_delta: OnDelta) -> None:
        super().__init__(on_delta)
        self._blocks: dict[int, Json] = {}
        self._counts: dict[str, int] = {}

    def read(self, event: Json) -> None:
        match event.get("type"):
            case "message_start":
                self._count(event["message"].get("usage"))
            case "content_block_start":
                self._blocks[event["index"]] = event["content_block"]
                self.add("text", event["content_block"].get("text"))
            case "content_block_delta":
                block, delta = self._blocks[event["index"]], event["delta"]
                for key in ("text", "thinking", "signature", "partial_json"):
                    if key in delta:
                        block[key] = (block.get(key) or "") + delta[key]
                self.written += len((delta.get("partial_json") or "").encode(errors="replace"))
                self.add("text", delta.get("text"))
                self.add("reasoning", delta.get("thinking"))
            case "message_delta":
                self._count(event.get("usage"))
                reason = event["delta"].get("stop_reason")
                details = event["delta"].get("stop_details") or {}
                self.explanation = str(details.get("explanation") or details.get("category") or "")
                # A paused turn is unfinished too, and must not pass for an answer.
                if reason in ("max_tokens", "model_context_window_exceeded", "pause_turn"):
                    self.stop = "length"
                elif reason == "refusal":
                    self.stop = "refusal"
                elif FAILED_STOP.fits(reason or ""):
                    self.failure = {"message": f"the reply ended with {reason}. {self.explanation}"}
            case "message_stop":
                self.ended = self.closed = True

    def _count(self, counts: Json | None) -> None:
        self._counts |= {key: value for key, value in (counts or {}).items() if value}
        cached = self._counts.get("cache_read_input_tokens", 0)
        written = self._counts.get("cache_creation_input_tokens", 0)
        self.usage = Usage(
            input_tokens=self._counts.get("input_tokens", 0) + cached + written,
            output_tokens=self._counts.get("output_tokens", 0),
            cached_tokens=cached,
            cache_write_tokens=written,
        )

    def notes(self) -> list[str]:
        return [
            block["thinking"]
            for block, following in pairwise(self._blocks.values())
            if block.get("thinking") and following["type"] == "tool_use"
        ]

    def calls(self) -> list[ToolCall]:
        return [
            read_call(block.get("id", ""), block["name"], block.get("partial_json") or block.get("input"))
            for block in self._blocks.values()
            if block["type"] == "tool_use"
        ]

    def raw(self) -> Json | None:
        blocks = [
            {"type": "tool_use"} if block["type"] == "tool_use" else block
            for block in self._blocks.values()
            if block["type"] != "text" or block["text"].strip()
        ]
        kinds = {block["type"] for block in blocks}
        plain = {"text", "tool_use"}
        return {"content": blocks} if kinds - plain and kinds & plain else None
