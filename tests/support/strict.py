"""Stand-ins that refuse what each provider's docs, SDK or error messages say that the real one refuses."""

import json
import re

from tests.support.scripted import ScriptedServer, _Handler, fail, say

_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


class StrictServer(ScriptedServer):
    """A refused request uses up no reply of the script, and is kept in `refused`."""

    def __init__(self, script, provider):
        super().__init__(script)
        self._rules, self.refused, self.signed = RULES[provider], [], {}

    def __enter__(self):
        super().__enter__()
        if self._rules is ollama:
            self._server.RequestHandlerClass = _Ollama
        return self

    def next_reply(self, path, headers, raw):
        body = json.loads(raw)
        if fault := next(self._rules(body, self.signed), None):
            self.refused.append(fault)
            return 0, fail(400, fault, type="invalid_request_error")
        number, reply = super().next_reply(path, headers, raw)
        if reply.reasoning and "messages" in body:
            self.signed[reply.reasoning] = _prefix(body, len(body["messages"]))
        return number, reply


def model_at(server, name):
    wire_format = {"wire_format": "responses"} if name.startswith(("openai", "azure")) else {}
    return {"name": name, "base_url": server.url, "vision": True, "api_key_env": "KEY", **wire_format}


class _Ollama(_Handler):
    """Its own format, in lines of JSON."""

    def do_GET(self):
        self._send(say(""), "application/json", '{"version": "0.32.0"}')

    def _events(self, reply, number, size):
        made = [{"function": {"name": name, "arguments": json.loads(text)}} for name, text in reply.calls]
        yield {"message": {"content": reply.text, "thinking": reply.reasoning, "tool_calls": made}}
        if not reply.is_cut:
            yield {"done": True, "done_reason": "stop", "prompt_eval_count": size // 4, "eval_count": 9}

    def _send(self, reply, media_type, text):
        super()._send(reply, "application/x-ndjson", re.sub(r"(?m)^data: (.*)\n", r"\1", text))


def _prefix(body, upto):
    """What a thinking block is bound to. Marks for the cache may move."""
    text = json.dumps([body["model"], body.get("system"), body.get("tools"), body["messages"][:upto]])
    return text.replace(', "cache_control": {"type": "ephemeral"}', "")


def anthropic(body, signed):
    messages = body["messages"]
    if "max_tokens" not in body or messages[0]["role"] != "user" or messages[-1]["role"] != "user":
        yield "max_tokens is required, and a conversation starts and ends with the user"
    if json.dumps(body).count('"cache_control"') > 4:
        yield "A maximum of 4 blocks with cache_control may be provided"
    called = []
    for at, message in enumerate(messages):
        blocks = message["content"]
        results = [block for block in blocks if block["type"] == "tool_result"]
        if [block["tool_use_id"] for block in results] != called or blocks[: len(results)] != results:
            yield "tool_use ids were found without tool_result blocks immediately after"
        called = [block["id"] for block in blocks if block["type"] == "tool_use"]
        if not all(map(_NAME.fullmatch, called)) or (called and not body.get("tools")):
            yield "tool_use.id does not match the pattern, or there are no tools"
        if any(
            each["is_error"] and {part["type"] for part in each["content"]} != {"text"} for each in results
        ):
            yield "all content must be type `text` if `is_error` is true"
        if not blocks or any(block["type"] == "text" and not block["text"].strip() for block in blocks):
            yield "text content blocks must contain non-whitespace text"
        thoughts = [block["thinking"] for block in blocks if block["type"] == "thinking"]
        if any(signed.get(thought) != _prefix(body, at) for thought in thoughts):
            yield "Invalid `signature` in `thinking` block"


def responses(body, signed):
    items = body["input"]
    if "include" in body and body["model"].startswith("gpt-4"):
        yield "Encrypted content is not supported with this model."
    calls, outputs = (
        [i["call_id"] for i in items if i["type"] == t] for t in ("function_call", "function_call_output")
    )
    if calls != outputs:
        yield "No tool output found for function call"
    for item, following in zip(items, [*items[1:], {"type": ""}], strict=True):
        made_with_it = following["type"] == "function_call" or following.get("role") == "assistant"
        if item["type"] == "reasoning" and not (item.get("encrypted_content") and made_with_it):
            yield "Item of type 'reasoning' was provided without its required following item"


def chat(body, signed):
    waiting = []
    for message in body["messages"]:
        if message["role"] == "tool":
            if (
                not waiting
                or waiting.pop(0) != message["tool_call_id"]
                or not isinstance(message["content"], str)
            ):
                yield "messages with role 'tool' must be a text that answers a preceding 'tool_calls'"
            continue
        if waiting:
            yield "An assistant message with 'tool_calls' must be followed by tool messages"
        waiting = [call["id"] for call in message.get("tool_calls", ())]
        if not (message["content"] or waiting):
            yield "a message must not be empty"


def thinking_chat(body, signed):
    """DeepSeek and Kimi."""
    yield from chat(body, signed)
    if any(
        message.get("tool_calls") and not message.get("reasoning_content") for message in body["messages"]
    ):
        yield "thinking is enabled but reasoning_content is missing in assistant tool call message"


def gemini(body, signed):
    yield from chat(body, signed)
    for first, *_ in filter(None, (message.get("tool_calls") for message in body["messages"])):
        if not first.get("extra_content", {}).get("google", {}).get("thought_signature"):
            yield "Function call is missing a thought_signature in functionCall parts"


def ollama(body, signed):
    for message in body["messages"]:
        made = [call["function"]["arguments"] for call in message.get("tool_calls", ())]
        if not isinstance(message["content"], str) or not all(isinstance(each, dict) for each in made):
            yield "json: cannot unmarshal"
        if not all(re.fullmatch(r"[A-Za-z0-9+/=]+", image) for image in message.get("images", ())):
            yield "illegal base64 data"


RULES = {
    "anthropic": anthropic,
    "openai": responses,
    "azure": responses,
    "gemini": gemini,
    "deepseek": thinking_chat,
    "kimi": thinking_chat,
    "qwen": chat,
    "glm": chat,
    "openrouter": chat,
    "ollama": ollama,
    "vllm": chat,
    "llamacpp": chat,
}
