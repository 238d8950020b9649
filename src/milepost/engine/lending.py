"""A model that a tool asks by itself. Each request is held to the budget and billed, but is no step."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from milepost import secrets
from milepost.engine.meter import Meter
from milepost.engine.run import Run
from milepost.events import Delta, Message, ModelReplied, Usage
from milepost.messages import Coded, say
from milepost.models.base import ModelError, ModelInfo, Reply, Request, cost_at

T = TypeVar("T")
_FRAMING = 1500
"""Tokens that a provider, or JSON mode, may put round a request and its tools."""


class Lent:
    """Implements LentModel."""

    def __init__(self, run: Run, thread: str, name: str | None) -> None:
        self._run, self._thread, self._model = run, thread, run.models.get(name)
        self.retries = 0

    @property
    def info(self) -> ModelInfo:
        return self._model.info

    @property
    def dollars_left(self) -> float:
        return self._run.budget.dollars_left()

    def dollars_for(self, input_tokens: int, output_tokens: int) -> float:
        price = self._model.price() or self.info.cautious_price
        return cost_at(price, Usage(input_tokens=input_tokens, output_tokens=output_tokens)) if price else 0.0

    async def ask(self, request: Request, keep: Callable[[Reply], T]) -> T:
        run, began = self._run, time.monotonic()
        # As in a tool's result, a model is shown no secret of the workspace or of the host.
        hidden = [m.model_copy(update={"text": secrets.redact(run.hide(m.text))}) for m in request.messages]
        request = replace(request, messages=hidden)
        texts = [request.system, *(m.text for m in request.messages)]
        texts += [tool.model_dump_json() for tool in request.tools]
        ceiling = _FRAMING + sum(len(text.encode(errors="replace")) for text in texts)
        wanted = min(request.max_output, self.info.max_output)
        meter = Meter(run, self._thread, self._model, ceiling, wanted, is_step=False)
        request = replace(
            request, max_output=await meter.reserve(), replies_so_far=run.state.replies, meter=meter
        )
        try:
            reply = await self._model.complete(request, self._show)
        except BaseException as error:
            meter.failed(billed=not isinstance(error, ModelError))
            raise
        try:
            return keep(reply)
        finally:
            # What was said stays out of the log: it is the tool's to keep, and may be a user's data throughout.
            replied = ModelReplied(
                thread=self._thread,
                message=Message(role="assistant", model=reply.message.model),
                usage=meter.charge(reply),
                stop=reply.stop,
                purpose="tool",
                attempt=meter.attempt,
                seconds=round(time.monotonic() - began, 3),
            )
            meter.settle(run.emit(replied).usage)

    def _show(self, delta: Delta) -> None:
        self.retries += delta.code == "model.retry"
        if delta.code == "model.note":
            note = delta.values["note"]
            self._run.notify(Coded(say(note["code"], "en", note["values"]), **note))
        elif delta.kind == "status":
            self._run.listener(delta.model_copy(update={"run": self._run.state.id, "thread": self._thread}))
