"""OpenAI's Chat Completions format, which most servers speak."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from milepost.events import Json, ToolCall, Usage
from milepost.models.arguments import read_call
from milepost.models.base import OnDelta, Request, Steering
from milepost.models.endpoint import Endpoint
from milepost.models.grammar import beginning_with
from milepost.models.quirks import LIMITS_THINKING_APART, OPENAI_MODELS, WHOLE_REPLY
from milepost.models.wire import CACHE_MARK, EMPTY, Reader, Turn, to_json


def build(request: Request, turns: Iterable[Turn], endpoint: Endpoint) -> Json:
    settings, preset = endpoint.settings, endpoint.preset
    body: Json = {"model": endpoint.model, "stream": True, "stream_options": {"include_usage": True}}
    if request.tools:
        body["tools"] = [{"type": "function", "function": dict(tool)} for tool in request.tools]
        body |= preset.tool_fields
    body["messages"] = _messages(request.system, turns, endpoint)
    if endpoint.model.startswith(preset.cache_marked_models):
        body |= CACHE_MARK
    if request.cache_key and endpoint.hosted and preset.takes_cache_key:
        body["prompt_cache_key"] = request.cache_key[:64]
    if request.response_schema:
        schema = {"name": "reply", "schema": request.response_schema}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    if settings.temperature is not None:
        body["temperature"] = settings.temperature
    if request.steering:
        body |= _steering(request.steering, endpoint)
    if settings.reasoning_effort:
        body["reasoning_effort"] = settings.reasoning_effort
    # OpenAI's reasoning models refuse the old name; most other servers ignore the new one.
    is_new = re.search(OPENAI_MODELS, endpoint.model) or LIMITS_THINKING_APART.fits(endpoint.model)
    limit = "max_completion_tokens" if is_new else "max_tokens"
    return body | {limit: request.max_output}


def _steering(steering: Steering, endpoint: Endpoint) -> Json:
    """The start goes as a grammar, since a reply does not show whether a server went on from a prefill."""
    fields: Json = {"temperature": steering.temperature(endpoint.settings.temperature)}
    if steering.stop:
        fields["stop"] = list(steering.stop)
    if (steering.start or steering.grammar) and not endpoint.hosted:
        fields["grammar"] = steering.grammar or beginning_with(steering.start)
    return fields


def _messages(system: str, turns: Iterable[Turn], endpoint: Endpoint) -> list[Json]:
    messages: list[Json] = [{"role": "system", "content": system}] if system else []
    # A result cannot hold images, and nothing may come between one reply's results.
    held: list[str] = []
    for turn in turns:
        if turn.message.role == "tool":
            held += turn.image_urls if turn.images else ()
        elif held:
            messages.append(_user("Images from the results above:", held))
            held = []
        turn.built = turn.built or _message(turn, endpoint)
        messages.append(turn.built)
    return [*messages, _user("Images from the results above:", held)] if held else messages


def _message(turn: Turn, endpoint: Endpoint) -> Json:
    if turn.message.role == "tool":
        return {
            "role": "tool",
            "tool_call_id": turn.call_id(turn.message.call),
            "content": turn.text or EMPTY,
        }
    return (
        _user(turn.text or EMPTY, turn.image_urls)
        if turn.message.role == "user"
        else _assistant(turn, endpoint)
    )


def _user(text: str, image_urls: list[str]) -> Json:
    images = [{"type": "image_url", "image_url": {"url": url}} for url in image_urls]
    return {"role": "user", "content": [{"type": "text", "text": text}, *images] if images else text}


def _assistant(turn: Turn, endpoint: Endpoint) -> Json:
    raw, calls = turn.raw, turn.message.calls
    message: Json = {"role": "assistant", "content": turn.text or (None if calls else EMPTY)}
    if endpoint.preset.returns_reasoning:
        message["reasoning_content"] = (turn.own and turn.message.reasoning) or EMPTY
    if "reasoning_details" in raw:
        message["reasoning_details"] = raw["reasoning_details"]
    elif "reasoning_key" in raw:
        message[raw["reasoning_key"]] = turn.message.reasoning
    if calls:
        signed = raw.get("call_fields", {})
        unsigned = {} if signed else endpoint.preset.foreign_call_fields
        message["tool_calls"] = [
            {
                "id": turn.call_id(call),
                "type": "function",
                "function": {"name": call.name, "arguments": to_json(call.arguments)},
                **signed.get(str(index), unsigned),
            }
            for index, call in enumerate(calls)
        ]
    return message


@dataclass
class _Call:
    id: str
    index: int | None
    name: str = ""
    arguments: str = ""
    extra_content: Any = None


class ChatReader(Reader):
    def __init__(self, on_delta: OnDelta) -> None:
        super().__init__(on_delta)
        self._calls: list[_Call] = []
        self._raw: Json = {}

    def read(self, event: Json) -> None:
        choice = (event.get("choices") or [{}])[0]
        if counts := event.get("usage") or choice.get("usage"):
            self.usage = _usage(counts)
        # A server that ignores `stream` sends one whole message, and a continued prompt comes as bare text.
        delta = choice.get("delta") or choice.get("message") or {"content": choice.get("text")}
        for key in ("reasoning_content", "reasoning"):
            if delta.get(key):
                self._raw["reasoning_key"] = key
                self.add("reasoning", delta[key])
                break
        for detail in delta.get("reasoning_details") or ():
            self._add_detail(detail)
        self.add("text", delta.get("content") or delta.get("refusal"))
        for fragment in delta.get("tool_calls") or ():
            self._add_fragment(fragment)
        finish = str(choice.get("finish_reason") or "")
        if finish.lower() in ("length", "max_tokens", "model_length", "model_context_window_exceeded"):
            self.stop = "length"
        elif finish.lower().startswith(("content_filter", "sensitive", "safety", "refusal")) or delta.get(
            "refusal"
        ):
            self.stop = "refusal"
        elif finish and not re.fullmatch(WHOLE_REPLY, finish.lower()):
            self.failure = choice.get("error") or {"message": f"the reply ended with {finish}"}
        self.ended = self.ended or bool(finish)

    def done(self) -> None:
        self.closed = True
        # Gateways send [DONE] after a broken stream too. Without a finish reason, only whole calls count.
        if self._calls and not self.ended:
            self.ended = all(call.arguments for call in self._calls) and not any(
                call.problem for call in self.calls()
            )

    def _add_detail(self, detail: Json) -> None:
        details = self._raw.setdefault("reasoning_details", [])
        last = details[-1] if details else {}
        key = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail.get("type", ""))
        if key and all(last.get(name) == detail.get(name) for name in ("type", "index")):
            joined = (last.get(key) or "") + (detail.get(key) or "")
            last |= {name: value for name, value in detail.items() if value} | {key: joined}
        else:
            details.append(detail)

    def _add_fragment(self, fragment: Json) -> None:
        call_id, index = fragment.get("id") or "", fragment.get("index")
        function = fragment.get("function") or {}
        candidates = (call for call in reversed(self._calls) if index is None or call.index == index)
        call = next((call for call in candidates if not call_id or call.id in ("", call_id)), None)
        # With neither id nor index, a second name is all that marks a second call.
        if call is None or (index is None and not call_id and call.name and function.get("name")):
            call = _Call(call_id, index)
            self._calls.append(call)
        call.id = call.id or call_id
        call.name = call.name or function.get("name") or ""
        arguments = function.get("arguments") or ""
        arguments = arguments if isinstance(arguments, str) else to_json(arguments)
        call.arguments += arguments
        self.written += len(arguments.encode(errors="replace"))
        call.extra_content = fragment.get("extra_content") or call.extra_content

    def calls(self) -> list[ToolCall]:
        return [read_call(call.id, call.name, call.arguments) for call in self._calls]

    def raw(self) -> Json | None:
        signed = {
            str(index): {"extra_content": call.extra_content}
            for index, call in enumerate(self._calls)
            if call.extra_content
        }
        return self._raw | {"call_fields": signed} if signed else self._raw or None


def _usage(counts: Json) -> Usage:
    details = counts.get("prompt_tokens_details") or {}
    read = counts.get("prompt_tokens") or 0
    cached = (
        details.get("cached_tokens") or counts.get("prompt_cache_hit_tokens") or counts.get("cached_tokens")
    )
    return Usage(
        input_tokens=read,
        # Gemini counts thinking, which is billed as output, only in the total.
        output_tokens=max(counts.get("completion_tokens") or 0, (counts.get("total_tokens") or 0) - read),
        cached_tokens=cached or 0,
        cache_write_tokens=details.get("cache_write_tokens") or 0,
    )
