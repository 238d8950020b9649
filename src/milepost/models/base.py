"""The Model protocol: one request in, one finished reply out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from milepost.config.model import Price
from milepost.errors import MilepostError
from milepost.events import Delta, Json, Message, ToolSpec, Usage

OnDelta = Callable[[Delta], None]
FailureKind = Literal["auth", "quota", "outage", "overflow", "image", "request", "safety"]
NOTHING_PRINTED = "The code ran and printed nothing. To see a value, print() it."
"""What the `python` tool says of a silent cell, which a small model may not answer from."""


class ModelError(MilepostError):
    """A request that failed for good, after any retries."""

    def __init__(self, kind: FailureKind, message: str, *, window: int | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.window = window
        """The real context window, when an overflow error states it."""


def _no_blobs(digest: str) -> bytes:
    raise KeyError(digest)


@dataclass(frozen=True)
class Steering:
    """Holds a small model's reply to a shape. A server may ignore any of it, so the reply is still checked."""

    start: str = ""
    """The reply begins with this."""
    stop: tuple[str, ...] = ()
    """The reply ends before the first of these."""
    grammar: str = ""
    """GBNF for the whole reply, when there is no `start`."""
    vary: bool = False
    """The likeliest reply was tried and failed, so sample another."""
    file: str = ""
    """The reply's fenced block is the text of this file, and no script."""

    def temperature(self, chosen: float | None) -> float:
        return chosen if chosen is not None else 0.7 if self.vary else 0


class Meter(Protocol):
    """The budget of one request. A model that makes more than one attempt must pay for each."""

    async def reserve(self) -> int:
        """Call before each attempt. Returns the most output that it may ask for, or raises at a cap."""

    def failed(self, *, billed: bool, usage: Usage | None = None) -> None:
        """The attempt gave no reply. `billed` means that it may have been; `usage` is the final count."""


@dataclass(frozen=True)
class Request:
    system: str
    messages: Sequence[Message]
    """Starts with a user message; each call is followed by its result. User messages may be adjacent."""
    tools: Sequence[ToolSpec] = ()
    max_output: int = 4096
    """Never exceeded: the budget relies on it."""
    cache_key: str = ""
    replies_so_far: int = 0
    """Lets a recording carry on from the right line after a resume."""
    read_blob: Callable[[str], bytes] = field(default=_no_blobs)
    response_schema: Json | None = None
    """A JSON schema that the reply's text is held to, where the model can do that."""
    steering: Steering | None = None
    meter: Meter | None = None


@dataclass(frozen=True)
class Reply:
    message: Message
    """Has no calls when `stop` is `length`."""
    usage: Usage
    stop: Literal["end", "length", "refusal"] = "end"
    discarded: bool = False
    """Billed but unusable, as when the server ignored the tools. The engine asks again."""
    thought_out: bool = False
    """The output limit cut the reply, and most of it had gone on thinking."""
    most_output: int | None = None
    """With an estimated usage, the most output that can have been billed. None means the request's limit."""


@dataclass(frozen=True)
class ModelInfo:
    name: str
    context_window: int
    max_output: int
    vision: bool = False
    small: bool = False
    writes_code: bool = False
    """When a request is steered, a fenced block in the reply becomes a call."""
    cautious_price: Price | None = None
    """What the caps count if the price is unknown. None for what seems to be the user's own server."""
    at_once: int = 8
    """How many requests it is worth making side by side."""
    obeys_grammar: bool = False
    """A steering's grammar is certain to be followed."""


class Model(Protocol):
    @property
    def info(self) -> ModelInfo: ...

    def price(self) -> Price | None:
        """The dearest rates that a call can be billed at; None when unknown."""

    async def complete(self, request: Request, on_delta: OnDelta) -> Reply:
        """Retries what can be retried, then raises ModelError. Cancelling it ends the request."""

    async def close(self) -> None: ...


class Wrapper:
    """The base of a model that changes only how another one is asked."""

    def __init__(self, inner: Model, prompts: str | None = None) -> None:
        self._inner, self._prompts = inner, prompts

    @property
    def info(self) -> ModelInfo:
        return self._inner.info

    def price(self) -> Price | None:
        return self._inner.price()

    async def close(self) -> None:
        await self._inner.close()


def cost_at(price: Price, usage: Usage) -> float:
    cached = min(usage.cached_tokens, usage.input_tokens)
    written = min(usage.cache_write_tokens, usage.input_tokens - cached)
    return (
        (usage.input_tokens - cached - written) * price.input
        + cached * (price.input if price.cached is None else price.cached)
        + written * (price.input if price.cache_write is None else price.cache_write)
        + usage.output_tokens * price.output
    ) / 1e6


def estimate_tokens(text: str) -> int:
    """A typical count: four ASCII characters a token, and one token for any other character."""
    if text.isascii():
        return (len(text) + 3) // 4
    ascii_count = len(text.encode("ascii", "ignore"))
    return (ascii_count + 3) // 4 + len(text) - ascii_count


def unsigned(message: Message) -> Message:
    """For a conversation whose earlier text has changed, to which signed reasoning is bound.

    Reasoning that came as plain text stays, since some servers refuse a reply without it.
    """
    if not (message.raw or message.reasoning):
        return message
    is_text = not message.raw or message.raw.get("reasoning_key") == "reasoning_content"
    return message.model_copy(update={"raw": None, "reasoning": message.reasoning if is_text else ""})
