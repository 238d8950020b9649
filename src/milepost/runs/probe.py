"""A few cheap real calls that show what a model can do. The engine's own `Thread` makes their histories."""

import random
import struct
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, replace

from milepost import events
from milepost.config import Settings
from milepost.engine import actor_role, auditor, dispatch, meant_tests, own_check, planner, reader
from milepost.engine.thread import Thread
from milepost.events import Delta, Image, Message, ToolSpec, Usage
from milepost.messages import coded, message_of
from milepost.models.arguments import JSON_CALL_PREFIX
from milepost.models.base import Model, ModelError, Reply, Request
from milepost.prompts import render

_MOST_OUTPUT = 2048
_TRIES = 3
_LOOK_UP = ToolSpec(
    name="look_up",
    description="Give the code of a locker.",
    parameters={"type": "object", "properties": {"locker": {"type": "integer"}}, "required": ["locker"]},
)
_SYSTEM = "You look after lockers."
_QUESTION = "Call look_up for locker 17, then tell me its code."
_FOLLOW_UP = "Never mind. Say OK."
_PICTURE = Image(blob="probe", media_type="image/png")
_COLOURS = {"red": (255, 0, 0), "green": (0, 170, 0), "blue": (0, 0, 255), "yellow": (255, 255, 0)}


@dataclass(frozen=True)
class ProbeResult:
    name: str
    ok: bool | None
    """None for what a run can do without."""
    detail: str


def real_tools(settings: Settings) -> list[ToolSpec]:
    """Those of the planner, of each profile's actor, of the auditor and of the reader."""
    names = [
        "search_files",
        *(name for each in dispatch.profiles(settings) for name in dispatch.usual_names(each)),
    ]
    actors = dispatch.tools_named(dict.fromkeys(names), settings, events.RunStarted(goal=_QUESTION))
    submit = own_check.with_its_fields(actor_role.submit)
    tools = [*planner.PLANNING_TOOLS, *actors, submit, reader.report_faults, meant_tests.name_tests]
    # In a run this is `submit` too, but a request cannot have two tools of one name.
    audit = ToolSpec(name="submit_audit", description="End an audit.", parameters=auditor.SUBMIT_SCHEMA)
    return [*(tool.spec for tool in tools), audit]


class Probe:
    """`seeing` is the same model, opened so that it is sent images."""

    def __init__(self, model: Model, seeing: Model, settings: Settings) -> None:
        self._model, self._seeing, self._prompts = model, seeing, settings.prompts
        self._code = str(random.randint(10_000, 99_999))
        self.usage = Usage()
        # Providers cache no prompt under 1,000 to 4,000 tokens. On a processor, reading that takes minutes.
        self._cacheable = not model.info.small and model.info.context_window >= 16_000
        filler = "".join(f"\nLocker {n} is on shelf {n % 7}." for n in range(400 * self._cacheable))
        # A small model's runs do not offer these.
        tools = (_LOOK_UP, *(() if model.info.small else real_tools(settings)))
        self._started = events.ThreadStarted(
            role="actor", system=_SYSTEM + filler, tools=tools, prompt=_QUESTION
        )
        self._cached = 0
        self._notes: list[str] = []

    async def findings(self) -> AsyncIterator[ProbeResult]:
        steps: dict[str, Callable[[], Awaitable[tuple[bool | None, str]]]] = {
            coded("probe.tool_call"): self._call,
            coded("probe.second_turn"): self._second_turn,
            coded("probe.caching"): self._caching,
            coded("probe.failed_call"): self._failed_call,
            coded("probe.compaction"): self._compaction,
            coded("probe.follow_up"): self._follow_up,
            coded("probe.image"): self._image,
        }
        for name, step in steps.items():
            self._notes = []
            try:
                ok, detail = await step()
            except ModelError as error:
                ok, detail = False, message_of(error)
            if ok and self._notes:  # It worked only by a way round, as with its past in plain text.
                ok, detail = None, self._notes[0]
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

    async def _step(self, thread: Thread) -> Reply:
        started, picture = thread.started, _png("red", "blue")
        request = Request(
            started.system,
            tuple(thread.messages),
            started.tools,
            cache_key=self._code,
            read_blob=lambda _: picture,
        )
        return await self._ask(self._model, request)

    def _after_the_call(self, *, failed: bool = False) -> Thread:
        """If it `failed`, it did so after drawing a chart."""
        thread = Thread.begin(self._started, None)
        thread.apply(events.ModelReplied(message=self._first, usage=Usage()))
        for call in self._first.calls:
            thread.apply(
                events.ToolFinished(
                    call=call.label,
                    name=call.name,
                    outcome="error" if failed else "ok",
                    output="The locker is jammed." if failed else f"The code is {self._code}.",
                    images=(_PICTURE,) * failed,
                )
            )
        return thread

    def _hear(self, delta: Delta) -> None:
        if delta.code == "model.note":
            self._notes.append(delta.said)

    async def _call(self) -> tuple[bool, str]:
        reply = await self._step(Thread.begin(self._started, None))
        calls = reply.message.calls
        if not calls or any(call.name != _LOOK_UP.name or call.problem for call in calls):
            code = "probe.no_call.too_long" if reply.stop == "length" else "probe.no_call"
            return False, coded(code, said=_said(reply))
        labelled = tuple(call.model_copy(update={"label": f"c{n}"}) for n, call in enumerate(calls, 1))
        self._first = reply.message.model_copy(update={"calls": labelled})
        works = coded("probe.in_json" if calls[0].id.startswith(JSON_CALL_PREFIX) else "probe.natively")
        return True, coded("probe.no_counts", works=works) if reply.usage.estimated else works

    async def _second_turn(self) -> tuple[bool, str]:
        first, reply = self._first, await self._step(self._after_the_call())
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
        if cached := self._cached or (await self._step(self._after_the_call())).usage.cached_tokens:
            return True, coded("probe.cached", count=f"{cached:,}")
        return None, coded("probe.not_cached")

    async def _failed_call(self) -> tuple[bool | None, str]:
        try:
            await self._step(self._after_the_call(failed=True))
        except ModelError as error:
            if error.kind != "image":
                raise
            return None, coded("probe.failed_call.no_picture", cause=error)
        return True, coded("probe.failed_call.works" if self._model.info.vision else "probe.works")

    async def _compaction(self) -> tuple[bool | None, str]:
        """The request for a summary, which has no tools, and then the summary before the latest turn."""
        thread, system = self._after_the_call(), render("summary", folder=self._prompts, words=50)
        past = Message(role="user", text=f"user: {_QUESTION}\ncall c1: look_up, for locker 17")
        reply = await self._ask(self._model, Request(system, [past]))
        if reply.stop != "end" or not (summary := reply.message.text.strip()):
            return None, coded("probe.no_summary", said=_said(reply))
        thread.apply(events.Compacted(method="summary", summary=summary, keep=len(thread.messages) - 1))
        await self._step(thread)
        return True, coded("probe.works")

    async def _follow_up(self) -> tuple[bool, str]:
        """A changed setting changes the system text, to which some providers bind earlier reasoning."""
        changed = self._started.model_copy(update={"system": f"{_SYSTEM} Be brief.", "prompt": _FOLLOW_UP})
        await self._step(Thread.begin(changed, self._after_the_call()))
        return True, coded("probe.follow_up.works")

    async def _image(self) -> tuple[bool | None, str]:
        expected = self._model.info.vision
        if not self._seeing.info.vision:
            return None, coded("probe.image.not_tried")
        left, right = random.sample(sorted(_COLOURS), 2)
        question = Message(
            role="user", text="Name the two colours in this image, left first.", images=(_PICTURE,)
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
