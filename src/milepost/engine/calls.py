"""Runs the calls of one reply. Intent is logged before the effect, and the result after it."""

from __future__ import annotations

import asyncio
import time
from contextlib import nullcontext
from dataclasses import asdict
from itertools import groupby

from milepost import secrets
from milepost.engine import approval, people
from milepost.engine.compaction import clip, threshold
from milepost.engine.context import CallContext, Role
from milepost.engine.run import Run
from milepost.engine.thread import Call, Thread
from milepost.errors import MilepostError
from milepost.events import Json, Outcome, Risk, ToolFinished, ToolStarted
from milepost.store.base import OwnershipLost
from milepost.tools.base import Tool, ToolContext, ToolResult

_UNKNOWN = (
    "The run was interrupted during this call, so its outcome is unknown: it may have taken effect fully, "
    "partly or not at all. It was not run again. Look before you repeat it."
)
_HEADROOM = 1000
"""Characters beyond `max_result` for a tool's own headings, so that its paging is not cut."""


def context_for(run: Run, thread: Thread, role: Role, label: str) -> CallContext:
    settings = run.settings
    if (fitting := max(1000, threshold(run, thread))) < settings.context.max_result:
        smaller = settings.context.model_copy(update={"max_result": fitting})
        settings = settings.model_copy(update={"context": smaller})
    return CallContext(run, role, thread.id, label, settings)


async def settle(run: Run, thread: Thread, role: Role) -> None:
    """Give every open call of the thread a result."""
    tools = {tool.name: tool for tool in role.tools}
    steps = [
        _Step(run, thread, call, tools.get(call.request.name), context_for(run, thread, role, label))
        for label, call in thread.calls.items()
        if not call.finished
    ]
    # All approvals are requested first, so that a person can answer them together and in any order.
    for step in steps:
        await step.screen()
    for together, group in groupby(steps, lambda step: bool(step.tool and step.tool.concurrent)):
        if together:
            for outcome in await asyncio.gather(*(step.take() for step in group), return_exceptions=True):
                if outcome is not None:
                    raise outcome
        else:
            for step in group:
                await step.take()


async def attempt(tool: Tool, arguments: Json, context: ToolContext) -> ToolResult:
    """Run a tool. Its errors are results, for the model to read."""
    try:
        return await tool.run(arguments, context)
    except OwnershipLost:
        raise
    except (Exception, SystemExit) as error:
        text = str(error) if isinstance(error, MilepostError) else f"{type(error).__name__}: {error}"
        return ToolResult(text, ok=False)


class _Step:
    def __init__(self, run: Run, thread: Thread, call: Call, tool: Tool | None, context: CallContext) -> None:
        self.run, self.thread, self.call, self.tool, self.context = run, thread, call, tool, context
        self.request = call.request
        self.risk: Risk = "low"

    async def screen(self) -> None:
        if self.tool and not self.call.started and not self.request.problem:
            self.risk = await approval.screen(self.run, self.thread, self.tool, self.request, self.context)

    async def take(self) -> None:
        run, label, tool = self.run, self.request.label, self.tool
        answer = await people.answer_to(run, label) if label in run.state.requests else None
        edited = answer.arguments if answer and answer.approved else None
        arguments = self.request.arguments if edited is None else edited
        interrupted = self.call.started is not None
        if not interrupted:
            run.emit(
                ToolStarted(
                    thread=self.thread.id,
                    call=label,
                    name=self.request.name,
                    arguments=arguments,
                    risk=self.risk,
                )
            )
        if answer and not answer.approved:
            return self._finish("denied", ToolResult(f"The user denied this call. {answer.text}".strip()))
        if self.thread.ending:
            return self._finish("error", ToolResult("Not run: an earlier call ended the conversation."))
        if interrupted and not (tool and await tool.can_resume(arguments, self.context)):
            warning = f"The outcome of {label} ({self.request.name}) is unknown: it may have taken effect."
            run.notify(f"{warning} It was not run again.", warning=True, thread=self.thread.id)
            return self._finish("unknown", ToolResult(_UNKNOWN))
        if tool is None or self.request.problem:
            return self._finish("error", ToolResult(self._complaint(), data={"invalid": True}))
        async with nullcontext() if tool.read_only else run.acting():
            began = time.monotonic()
            result = await attempt(tool, arguments, self.context)
            seconds = round(time.monotonic() - began, 3)
        preface = "" if edited is None else f"The user changed the arguments to {edited}.\n"
        preface += f"The user says: {answer.text}\n" if answer and answer.text else ""
        return self._finish("ok" if result.ok else "error", result, preface, seconds)

    def _complaint(self) -> str:
        if self.tool is None:
            names = ", ".join(tool.name for tool in self.context.tools)
            return f"There is no tool named {self.request.name!r}. The tools are: {names}."
        fields = ", ".join(self.tool.spec.parameters.get("properties", ()))
        return f"{self.request.problem} Nothing was run. Send one JSON object with: {fields}."

    def _finish(self, outcome: Outcome, result: ToolResult, preface: str = "", seconds: float = 0.0) -> None:
        output, blob = secrets.redact_json(preface + result.output) or "(no output)", None
        if len(output) > (limit := self.context.settings.context.max_result) + _HEADROOM:
            blob = self.run.blobs.put(output.encode())
            output = f'{clip(output, limit)}\n[All of it: read_file("result:{self.request.label}")]'
        self.run.emit(
            ToolFinished(
                thread=self.thread.id,
                call=self.request.label,
                name=self.request.name,
                outcome=outcome,
                output=output,
                blob=blob,
                images=result.images,
                untrusted=result.untrusted,
                sources=result.sources,
                data=result.data | ({"ending": asdict(result.ending)} if result.ending else {}),
                seconds=seconds,
            )
        )
