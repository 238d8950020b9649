"""A model behind an HTTP endpoint, in any of the three wire formats."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from milepost.config.model import Price
from milepost.events import Delta, Json, Message, Usage
from milepost.messages import coded
from milepost.models import anthropic_messages, chat_completions, ollama_chat, responses
from milepost.models.base import ModelError, ModelInfo, OnDelta, Reply, Request, estimate_tokens
from milepost.models.endpoint import Endpoint
from milepost.models.failures import Failure, NeedsResponses, NoEncryptedReasoning, tidy
from milepost.models.pricing import Pricing
from milepost.models.quirks import NOTES_AS_THINKING, SEES_IMAGES
from milepost.models.small import small_by_name
from milepost.models.wire import BodyEncoder, Reader, Turn, Turns, to_json
from milepost.models.written_calls import with_written_calls

if TYPE_CHECKING:
    from milepost.models.transport import Transport

_SMALLEST_WINDOW = 2048
_NEAR = 8
_CLEAR_GROWTH = 200
_WORD = re.compile(r"[A-Za-z]+|[0-9]+")
Build = Callable[[Request, Iterable[Turn], Endpoint], Json]
_FORMATS: dict[str, tuple[Build, Callable[[OnDelta], Reader]]] = {
    "chat": (chat_completions.build, chat_completions.ChatReader),
    "responses": (responses.build, responses.ResponsesReader),
    "messages": (anthropic_messages.build, anthropic_messages.MessagesReader),
    "ollama": (ollama_chat.build, ollama_chat.OllamaReader),
}
_TOKENS_AN_IMAGE = 1500
_TOKENS_A_CALL = 100
# Ends a loop sooner than the usual limit would, and leaves a reasoning model some room.
_SMALL_OUTPUT = 2048


class CutWatch:
    def __init__(self) -> None:
        self._most = 0
        self._last: tuple[Sequence[Message], int] = ((), 0)

    def window_if_cut(self, request: Request, conversation: str, tools: str, counted: int) -> int | None:
        """The server's likely window, if `counted` is too few for what it was sent."""
        earlier, counted_then = self._last
        self._last, self._most = (request.messages, counted), max(self._most, counted)
        # Servers keep at least half of a window.
        typical = estimate_tokens(conversation + tools)
        if not _SMALLEST_WINDOW // 2 <= counted < typical:
            return None
        window = max(_SMALLEST_WINDOW, 1 << (self._most - _NEAR).bit_length())
        added = request.messages[len(earlier) :]
        # A template may drop earlier reasoning, which shrinks the count too.
        goes_on = bool(earlier) and tuple(request.messages[: len(earlier)]) == tuple(earlier)
        comparable = goes_on and not any(message.reasoning for message in earlier)
        growth = _fewest("\n".join(message.text for message in added)) if comparable else 0
        stalled = growth >= _CLEAR_GROWTH and counted < counted_then + growth // 2
        brim_full = window > _SMALLEST_WINDOW and 0 <= window - counted <= 1 and counted < 0.9 * typical
        if stalled or brim_full or counted < _fewest(conversation):
            self._last = ((), 0)
            return window
        return None


def _fewest(text: str) -> int:
    """No tokenizer does with fewer: most of a token for each word, and one for three other letters."""
    return len(_WORD.findall(text)) * 9 // 10 + (len(text) - len(text.encode("ascii", "ignore"))) // 3


class RemoteModel:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._pricing = Pricing(endpoint)
        self._transport: Transport | None = None
        self._takes_schema = endpoint.preset.takes_schema
        self._takes_steering = True
        self._reasons_in_secret = True
        self._stated_window: int | None = None
        small = endpoint.settings.small
        self._small = bool(small_by_name(endpoint.model)) if small is None else small
        vision = endpoint.settings.vision
        self._vision = SEES_IMAGES.fits(endpoint.model) if vision is None else vision
        self._turns = Turns(endpoint, self._vision)
        self._encoder = BodyEncoder()
        self._ollama_root = endpoint.ollama_root
        """Set until the server has said whether it is Ollama."""
        self._cuts = CutWatch()

    @property
    def info(self) -> ModelInfo:
        settings, preset = self._endpoint.settings, self._endpoint.preset
        window = settings.context_window or self._pricing.context_window or preset.context_window
        window = self._endpoint.window if self._endpoint.native_ollama else window
        window = min(window, self._stated_window or window)
        usual_output = preset.max_output if self._endpoint.hosted else min(preset.max_output, 8192)
        usual_output = min(usual_output, _SMALL_OUTPUT) if self._small else usual_output
        max_output = settings.max_output or max(1, min(usual_output, window // 4))
        return ModelInfo(
            settings.name,
            window,
            max_output,
            self._vision,
            self._small,
            cautious_price=self._pricing.cautious,
        )

    def price(self) -> Price | None:
        return self._pricing.dearest()

    async def close(self) -> None:
        if self._transport:
            await self._transport.close()

    async def complete(self, request: Request, on_delta: OnDelta) -> Reply:
        if request.steering:
            return await self._steer(request, on_delta)
        if request.response_schema is None:
            return await self._ask(request, on_delta)
        if self._takes_schema:
            try:
                return await self._ask(request, on_delta)
            except ModelError as error:
                # Servers word this refusal in many ways, so the test is whether it works without.
                if error.kind != "request" and not any(
                    word in str(error) for word in ("schema", "grammar", "response_format")
                ):
                    raise
            on_delta(Delta(kind="status", text=coded("model.schema_refused")))
        reply = await self._ask(replace(request, response_schema=None), on_delta)
        self._takes_schema = False
        return reply

    async def _steer(self, request: Request, on_delta: OnDelta) -> Reply:
        if self._takes_steering:
            try:
                reply = await self._ask(request, on_delta)
            except ModelError as error:
                if error.kind != "request" and "grammar" not in str(error):
                    raise
            else:
                # A stop string or a grammar can end a reasoning model's reply before its text begins.
                self._takes_steering = bool(reply.message.text.strip() or not reply.message.reasoning)
                return replace(reply, discarded=not self._takes_steering, thought_out=False)
        reply = await self._ask(replace(request, steering=None), on_delta)
        self._takes_steering = False
        return reply

    async def _ask(self, request: Request, on_delta: OnDelta) -> Reply:
        try:
            return await self._connect().retrying(lambda: self._attempt(request, on_delta), on_delta)
        except NeedsResponses:
            if self._endpoint.settings.wire_format:
                raise
            on_delta(Delta(kind="status", text=coded("model.responses_format", name=self._endpoint.name)))
            self._endpoint = self._endpoint.as_responses()
            return await self._ask(request, on_delta)
        except NoEncryptedReasoning:
            if not self._reasons_in_secret:
                raise
            self._reasons_in_secret = False
            return await self._ask(request, on_delta)
        except ModelError as error:
            self._stated_window = error.window or self._stated_window
            if error.kind == "image" and not any(message.images for message in request.messages):
                error.kind = "request"
            raise

    async def _attempt(self, request: Request, on_delta: OnDelta) -> Reply:
        await self._choose_format()
        endpoint, meter = self._endpoint, request.meter
        if meter:
            request = replace(request, max_output=min(request.max_output, await meter.reserve()))
        build, new_reader = _FORMATS["ollama" if endpoint.native_ollama else endpoint.wire_format]
        built = build(request, self._turns.of(request), endpoint)
        if not self._reasons_in_secret:
            built.pop("include", None)
        body = built | (endpoint.settings.extra_body or {})
        body |= {"options": built["options"]} if endpoint.native_ollama else {}
        body["model"] = endpoint.deployment or endpoint.model
        reader = new_reader(on_delta)
        try:
            await self._connect().send(endpoint.url, self._encoder.encode(body), reader, on_delta)
        except Failure as failure:
            # A count that came before the end says nothing of what was written after it.
            final = reader.usage if reader.closed and reader.ended else None
            counted = self._priced(final) if final and final.input_tokens else None
            if meter:
                meter.failed(billed=failure.billed or bool(reader.written), usage=counted)
            raise
        if reader.usage and not endpoint.hosted:
            self._refuse_if_cut(request, reader.usage, on_delta)
        return with_written_calls(self._reply(request, reader), request)

    async def _choose_format(self) -> None:
        if not (root := self._ollama_root) or (is_ollama := await self._connect().is_ollama(root)) is None:
            return
        if is_ollama and self._ollama_root:
            self._endpoint = self._endpoint.as_ollama()
        self._ollama_root = None

    def _refuse_if_cut(self, request: Request, usage: Usage, on_delta: OnDelta) -> None:
        """The reply to part of a prompt is never used. As after any overflow, the history is shortened."""
        sent = conversation_text(request), tools_text(request)
        if not (window := self._cuts.window_if_cut(request, *sent, usage.input_tokens)):
            return
        if request.meter:
            request.meter.failed(billed=True, usage=self._priced(usage))
        cut = coded("model.cut_prompt", model=self._endpoint.name, window=f"{window:,}")
        on_delta(Delta(kind="status", text=coded("model.note", note=cut)))
        raise Failure("overflow", cut, window=window)

    def _priced(self, usage: Usage) -> Usage:
        return usage.model_copy(update={"cost": self._pricing.cost(usage), "steps": 1})

    def _reply(self, request: Request, reader: Reader) -> Reply:
        (text, reasoning), calls = reader.words(), reader.calls()
        if not text.strip() and NOTES_AS_THINKING.fits(self._endpoint.model):
            text = "\n".join(reader.notes())
            reasoning = reasoning.removesuffix(text)
        if reader.stop == "refusal" and reader.explanation:
            text = f"{text} ({tidy(reader.explanation, self._endpoint)})".strip()
        usage = reader.usage
        if usage is None or not usage.input_tokens:
            written = text + reasoning + "".join(call.name + to_json(call.arguments) for call in calls)
            images = sum(len(message.images) for message in request.messages) if self._vision else 0
            read = estimate_tokens(conversation_text(request) + tools_text(request))
            usage = Usage(
                input_tokens=read + images * _TOKENS_AN_IMAGE,
                output_tokens=min(estimate_tokens(written), request.max_output),
                estimated=True,
            )
        elif self._endpoint.wire_format == "responses" and usage.output_tokens == request.max_output:
            # llama.cpp calls a response completed even when the limit cut it.
            reader.stop = "length"
        whole = reader.stop == "end"
        message = Message(
            role="assistant",
            text=text,
            reasoning=reasoning,
            calls=tuple(calls) if whole else (),
            raw=reader.raw() if whole else None,
            model=self._endpoint.name,
        )
        # A token is at least a byte. A stream that broke before its count may have hidden any reasoning.
        most = (
            min(reader.written + _TOKENS_A_CALL * len(calls), request.max_output) if reader.closed else None
        )
        shown = reader.written - len(reasoning.encode(errors="replace"))
        # Reasoning that is not sent shows only in the count.
        thought = max(estimate_tokens(reasoning), usage.output_tokens - shown)
        thought_out = reader.stop == "length" and thought > shown / 4
        return Reply(message, self._priced(usage), reader.stop, thought_out=thought_out, most_output=most)

    def _connect(self) -> "Transport":
        if self._transport is None:
            from milepost.models.transport import Transport

            endpoint, headers = self._endpoint, {}
            if endpoint.key:
                name = endpoint.preset.key_header
                headers[name] = f"Bearer {endpoint.key}" if name == "authorization" else endpoint.key
            if endpoint.wire_format == "messages":
                headers["anthropic-version"] = anthropic_messages.version(endpoint)
            self._transport = Transport(endpoint, headers | endpoint.headers)
        return self._transport


def conversation_text(request: Request) -> str:
    """Roughly what the model reads, apart from the tools."""
    calls = (call.name + to_json(call.arguments) for message in request.messages for call in message.calls)
    return "\n".join([request.system, *(message.text for message in request.messages), *calls])


def tools_text(request: Request) -> str:
    return "".join(to_json(dict(tool)) for tool in request.tools)
