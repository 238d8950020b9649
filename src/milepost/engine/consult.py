"""Every model call of a run: reserved against the budget, then logged with its cost."""

from __future__ import annotations

import asyncio
import time
from dataclasses import replace
from typing import Literal

from milepost.engine.meter import Meter
from milepost.engine.run import Run
from milepost.engine.thread import Thread
from milepost.events import Delta, Message, ModelReplied
from milepost.messages import Coded, coded, say
from milepost.models.arguments import fitted
from milepost.models.base import Model, ModelError, Request, estimate_tokens


async def consult(
    run: Run,
    thread: Thread,
    model: Model,
    request: Request,
    ceiling: int,
    purpose: Literal["step", "summary", "review"] = "step",
) -> ModelReplied:
    def show(delta: Delta) -> None:
        if delta.code == "model.note":
            note = delta.values["note"]
            run.notify(Coded(say(note["code"], "en", note["values"]), **note))
        elif purpose == "step" or delta.kind == "status":
            run.listener(delta.model_copy(update={"run": run.state.id, "thread": thread.id}))

    began = time.monotonic()
    meter = Meter(run, thread.id, model, ceiling, request.max_output)
    request = replace(
        request, max_output=await meter.reserve(), replies_so_far=run.state.replies, meter=meter
    )
    try:
        reply = await model.complete(request, show)
    except BaseException as error:
        # The adapter has accounted for its own failures. Anything else, such as a stop, cut an attempt off.
        meter.failed(billed=not isinstance(error, ModelError))
        raise
    numbered = enumerate(
        () if reply.discarded or purpose != "step" else reply.message.calls, run.state.labels + 1
    )
    schemas = {tool.name: tool.parameters for tool in request.tools}
    calls = tuple(
        call.model_copy(
            update={"label": f"c{n}", "arguments": fitted(call.arguments, schemas.get(call.name, {}))}
        )
        for n, call in numbered
    )
    replied = run.emit(
        ModelReplied(
            thread=thread.id,
            message=reply.message.model_copy(update={"calls": calls}),
            usage=meter.charge(reply),
            stop=reply.stop,
            purpose="discarded" if reply.discarded else purpose,
            seconds=round(time.monotonic() - began, 3),
        )
    )
    meter.settle(replied.usage)
    return replied


async def ask_for_text(
    run: Run,
    thread: Thread,
    name: str,
    purpose: Literal["summary", "review"],
    system: str,
    text: str,
    tokens: int,
) -> str:
    """A side request with no tools, for about `tokens` of text. Raises ModelError unless that comes whole."""
    model = run.models.get(name, patient=False)
    limit = min(tokens + run.strategy(name).room_to_think, model.info.max_output)
    ceiling = len((system + text).encode()) + 100
    while True:
        request = Request(system, [Message(role="user", text=text)], max_output=limit)
        try:
            async with asyncio.timeout(run.settings.context.summary_timeout):
                replied = await consult(run, thread, model, request, ceiling, purpose)
        except TimeoutError:
            raise ModelError("outage", coded("model.late", name=model.info.name)) from None
        said = replied.message.text.strip()
        thought = replied.message.reasoning or estimate_tokens(said) < tokens // 2
        if not (replied.stop == "length" and thought and limit < model.info.max_output):
            break
        limit = model.info.max_output
    if replied.stop != "end":
        cause = "was cut off at its output limit" if replied.stop == "length" else "refused"
        raise ModelError("request", coded("model.unusable_reply", name=model.info.name, cause=cause))
    if not said:
        raise ModelError("request", coded("model.empty_reply", name=model.info.name))
    return said
