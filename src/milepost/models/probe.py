"""A few cheap real calls that show what a model can do."""

import random
import struct
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from milepost.events import Delta, Image, Message, ToolSpec, Usage
from milepost.messages import coded, message_of
from milepost.models.arguments import JSON_CALL_PREFIX
from milepost.models.base import Model, ModelError, Reply, Request, unsigned

_MOST_OUTPUT = 2048
_TRIES = 3
_LOOK_UP = ToolSpec(
    name="look_up",
    description="Give the code of a locker.",
    parameters={"type": "object", "properties": {"locker": {"type": "integer"}}, "required": ["locker"]},
)
_COLOURS = {"red": (255, 0, 0), "green": (0, 170, 0), "blue": (0, 0, 255), "yellow": (255, 255, 0)}


@dataclass(frozen=True)
class ProbeResult:
    name: str
    ok: bool | None
    """None for what a run can do without."""
    detail: str


class Probe:
    """`seeing` is the same model, opened so that it is sent images. `tools` are those that runs offer."""

    def __init__(self, model: Model, seeing: Model, tools: Sequence[ToolSpec]) -> None:
        self._model, self._seeing = model, seeing
        self._code = str(random.randint(10_000, 99_999))
        self.usage = Usage()
        # Providers cache no prompt under 1,000 to 4,000 tokens. On a processor, reading that takes minutes.
        rules = range(0 if model.info.small or model.info.context_window < 16_000 else 400)
        filler = "".join(f"\nLocker {number} is on shelf {number % 7}." for number in rules)
        question = Message(role="user", text="Call look_up for locker 17, then tell me its code.")
        self._request = Request(
            f"You look after lockers.{filler}",
            [question],
            [_LOOK_UP, *(tools if filler else ())],
            cache_key=self._code,
        )
        self._cacheable = bool(filler)
        self._cached = 0
        self._notes: list[str] = []

    async def findings(self) -> AsyncIterator[ProbeResult]:
        steps: dict[str, Callable[[], Awaitable[tuple[bool | None, str]]]] = {
            coded("probe.tool_call"): self._call,
            coded("probe.second_turn"): self._second_turn,
            coded("probe.caching"): self._caching,
            coded("probe.later_turns"): self._later_turns,
            coded("probe.image"): self._image,
        }
        for name, step in steps.items():
            try:
                ok, detail = await step()
            except ModelError as error:
                ok, detail = False, message_of(error)
            yield ProbeResult(name, ok, detail)
            if ok is False and step in (self._call, self._second_turn):
                return

    async def _ask(self, model: Model, request: Request) -> Reply:
        for _ in range(_TRIES):
            limit = min(_MOST_OUTPUT, model.info.max_output)
            reply = await model.complete(replace(request, max_output=limit), self._hear)
            self.usage += reply.usage
            if not reply.discarded:
                break
        return reply

    def _hear(self, delta: Delta) -> None:
        if delta.code == "model.note":
            self._notes.append(delta.said)

    async def _call(self) -> tuple[bool, str]:
        reply = await self._ask(self._model, self._request)
        calls = reply.message.calls
        if not calls or any(call.name != _LOOK_UP.name or call.problem for call in calls):
            code = "probe.no_call.too_long" if reply.stop == "length" else "probe.no_call"
            return False, coded(code, said=_said(reply))
        results = [Message(role="tool", call=call, text=f"The code is {self._code}.") for call in calls]
        self._request = replace(self._request, messages=[*self._request.messages, reply.message, *results])
        works = coded("probe.in_json" if calls[0].id.startswith(JSON_CALL_PREFIX) else "probe.natively")
        return True, coded("probe.no_counts", works=works) if reply.usage.estimated else works

    async def _second_turn(self) -> tuple[bool, str]:
        first = self._request.messages[1]
        reply = await self._ask(self._model, self._request)
        self._cached = reply.usage.cached_tokens
        # In JSON mode every reply is a call, so the code may be in its thought or its arguments.
        if self._code not in reply.message.text.replace(",", "") + str(
            [c.arguments for c in reply.message.calls]
        ):
            return False, coded("probe.result_unused", said=_said(reply))
        kinds = {part["type"] for key in ("content", "output") for part in (first.raw or {}).get(key, ())}
        reasoned = (first.reasoning and first.raw) or kinds & {"thinking", "redacted_thinking", "reasoning"}
        return True, coded("probe.reasoned" if reasoned else "probe.not_reasoned")

    async def _caching(self) -> tuple[bool | None, str]:
        if not self._cacheable:
            return None, coded("probe.too_small")
        # A cache may take a moment to fill.
        cached = self._cached or (await self._ask(self._model, self._request)).usage.cached_tokens
        if cached:
            return True, coded("probe.cached", count=f"{cached:,}")
        return None, coded("probe.not_cached")

    async def _later_turns(self) -> tuple[bool | None, str]:
        """What a run sends after a cell has drawn a chart and failed, and a follow-up has changed a setting."""
        question, reply, *results = map(unsigned, self._request.messages)
        failed = {"is_error": True, "images": (Image(blob="probe", media_type="image/png"),)}
        results = [result.model_copy(update=failed) for result in results]
        messages = [question, reply, *results, Message(role="user", text="Never mind. Say OK.")]
        later = replace(self._request, system="You look after lockers.", messages=messages)
        await self._ask(self._model, replace(later, read_blob=lambda _: _png("red", "blue")))
        if self._notes:
            return None, self._notes[0]
        return True, coded("probe.later_turns.work")

    async def _image(self) -> tuple[bool | None, str]:
        expected = self._model.info.vision
        if not self._seeing.info.vision:
            return None, coded("probe.image.not_tried")
        left, right = random.sample(sorted(_COLOURS), 2)
        picture = Image(blob="probe", media_type="image/png")
        question = Message(
            role="user", text="Name the two colours in this image, left first.", images=(picture,)
        )
        try:
            reply = await self._ask(
                self._seeing, Request("", [question], read_blob=lambda _: _png(left, right))
            )
        except ModelError as error:
            if expected or error.kind not in ("image", "request"):
                raise
            return None, coded("probe.image.refused")
        seen = {colour for colour in _COLOURS if colour in reply.message.text.lower()} == {left, right}
        if seen:
            return True, coded("probe.works") if expected else coded("probe.image.unused")
        if expected:
            return False, coded("probe.image.wrong", left=left, right=right, said=_said(reply))
        return None, coded("probe.image.unseen")


def _said(reply: Reply) -> str:
    if reply.stop == "length":
        return coded("probe.ran_out")
    return coded("probe.said", text=repr(" ".join(reply.message.text.split())[:100]))


def _png(left: str, right: str, side: int = 64) -> bytes:
    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    row = b"\0" + bytes(_COLOURS[left]) * side + bytes(_COLOURS[right]) * side
    header = b"IHDR" + struct.pack(">IIBBBBB", 2 * side, side, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT" + zlib.compress(row * side)) + chunk(b"IEND")
