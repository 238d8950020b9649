"""Native tool calls until the server ignores or refuses them, or the model only talks of them; then JSON mode."""

from dataclasses import replace

from milepost.events import Delta, Usage
from milepost.messages import coded
from milepost.models.arguments import JSON_CALL_PREFIX
from milepost.models.base import Model, OnDelta, Reply, Request, Wrapper, estimate_tokens
from milepost.models.failures import ToolsUnsupported
from milepost.models.remote import conversation_text, tools_text
from milepost.models.unfinished import breaks_off, muses
from milepost.models.written_calls import holds_call


class AutoMode(Wrapper):
    def __init__(self, native: Model, prompts: str | None, *, watch_usage: bool) -> None:
        super().__init__(native, prompts)
        self._json: Model | None = None
        self._watch_usage = watch_usage
        self._in_doubt = True
        """No call has been seen yet."""

    async def complete(self, request: Request, on_delta: OnDelta) -> Reply:
        if self._in_doubt:
            self._recall(request)
        if self._json:
            return await self._json.complete(request, on_delta)
        try:
            reply = await self._inner.complete(request, on_delta)
        except ToolsUnsupported:
            on_delta(Delta(kind="status", text=coded("model.json_mode", name=self.info.name)))
            return await self._switch().complete(request, on_delta)
        if reply.message.calls:
            self._in_doubt = False
        elif self._in_doubt and (fault := self._fault(request, reply)):
            on_delta(
                Delta(
                    kind="status", text=coded("model.json_mode.after_fault", name=self.info.name, fault=fault)
                )
            )
            self._switch()
            return replace(reply, discarded=True)
        return reply

    def _fault(self, request: Request, reply: Reply) -> str:
        if self._watch_usage and tools_were_dropped(request, reply.usage):
            return "ignores tools"
        # The engine answers the first such reply by asking for the call, which is all that most models need.
        earlier = next((m.text for m in reversed(request.messages) if m.role == "assistant"), "")
        if reply.stop == "end" and _only_talks(earlier, request) and _only_talks(reply.message.text, request):
            return "writes about calls and makes none"
        return ""

    def _recall(self, request: Request) -> None:
        """A resumed conversation shows which mode worked."""
        for message in reversed(request.messages):
            if message.calls and message.model == self.info.name:
                if message.calls[0].id.startswith(JSON_CALL_PREFIX):
                    self._switch()
                self._in_doubt = False
                return

    def _switch(self) -> Model:
        from milepost.models.json_mode import JsonMode

        self._json = JsonMode(self._inner, self._prompts)
        return self._json


def _only_talks(text: str, request: Request) -> bool:
    tools = request.tools
    return bool(text and tools) and (holds_call(text, tools) or breaks_off(text) or muses(text, tools))


def tools_were_dropped(request: Request, usage: Usage) -> bool:
    """True when the prompt's reported size is believable for the messages but leaves no room for tools."""
    tools = estimate_tokens(tools_text(request))
    if usage.estimated or tools < 100:
        return False
    text = conversation_text(request)
    plain = len(text.encode("ascii", "ignore"))
    # What a very efficient tokenizer would need. Some templates also write tools more briefly than JSON.
    fewest = plain / 5 + (len(text) - plain) / 2
    return max(fewest, 20) <= usage.input_tokens < fewest + tools / 2
