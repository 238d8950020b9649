"""Runs the calls of one reply. Intent is logged before the effect, and the result after it."""

from __future__ import annotations

import asyncio
import re
import time
from contextlib import nullcontext
from dataclasses import asdict, replace
from itertools import groupby

from milepost import secrets
from milepost.engine import approval, dispatch, people, references
from milepost.engine.compaction import threshold
from milepost.engine.context import CallContext, Role
from milepost.engine.run import Run
from milepost.engine.thread import NO_MODEL, Call, Thread
from milepost.errors import MilepostError
from milepost.events import Json, Outcome, Risk, ToolFinished, ToolStarted
from milepost.messages import coded, message_of
from milepost.store.base import OwnershipLost
from milepost.text import clip
from milepost.tools.base import Tool, ToolContext, ToolError, ToolResult

_UNKNOWN = (
    "The run was interrupted during this call, so its outcome is unknown: it may have taken effect fully, "
    "partly or not at all. It was not run again. Look before you repeat it."
)
_OVERTAKEN = "Not run: the user has sent a message since. Read it, and call again only if that still fits."
_SUBMITTED_BLIND = (
    "Not submitted: an earlier call in this reply failed. Mend that or allow for it, then submit."
)
_REFUSED = re.compile(r"(?i)read-only file system|EROFS|resource busy|is read-only|not a writable file")
_HOW_TO_ALLOW = (
    "What undo could not bring back is protected: installed packages, files with secrets, and files "
    "for whose copy there is no room. "
    "So are git's hooks and config, and other files that the host runs: write_file and edit_file ask the user. "
    'The user can allow changes with mounts = ["/full/path:rw"] under [sandbox] in the config.'
)
_MASK_WRITTEN = (
    f"Not written: {secrets.MASK} stands for a value that is hidden from you, and would replace it. "
    "Use edit_file on the text beside it."
)
_HEADROOM = 1000
"""Characters beyond `max_result` for a tool's own headings, so that its paging is not cut."""


def context_for(run: Run, thread: Thread, role: Role, label: str) -> CallContext:
    settings = run.settings
    has_a_model = thread.started.role != NO_MODEL
    if has_a_model and (fitting := max(1000, threshold(run, thread))) < settings.context.max_result:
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
    if _overtaken(run, thread):
        asking = {r.call for r in run.state.pending if r.seq <= (run.state.started.forked_at or 0)}
        for step in steps:
            await step.take(overtaken=not step.call.started or step.request.label in asking)
        return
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


def _overtaken(run: Run, thread: Thread) -> bool:
    """The run was stopped or forked after this reply, and has been sent a message that the model has not read.

    A call that this run's user is asked about is theirs to decide.
    """
    state = run.state
    stale = thread.reply and thread.reply.seq < state.resumed_at
    if not (stale and state.unheard and thread.started.role in people.LISTENERS):
        return False
    unstarted = [label for label, call in thread.calls.items() if not call.started]
    asked = [state.answers.get(label) or state.requests.get(label) for label in unstarted]
    return all(event is None or event.seq <= (state.started.forked_at or 0) for event in asked)


async def attempt(tool: Tool, arguments: Json, context: ToolContext) -> ToolResult:
    """Run a tool. Its errors are results, for the model to read."""
    try:
        return await tool.run(arguments, context)
    except OwnershipLost:
        raise
    except (Exception, SystemExit) as error:
        text = message_of(error) if isinstance(error, MilepostError) else f"{type(error).__name__}: {error}"
        return ToolResult(text, ok=False)


class _Step:
    def __init__(self, run: Run, thread: Thread, call: Call, tool: Tool | None, context: CallContext) -> None:
        self.run, self.thread, self.call, self.tool, self.context = run, thread, call, tool, context
        self.request = call.request
        self.risk: Risk = "low"
        self.preface = ""
        """What the user said of the call, which goes with any outcome."""

    async def screen(self) -> None:
        if self.tool and not self.call.started and not self.request.problem:
            self.risk = await approval.screen(self.run, self.thread, self.tool, self.request, self.context)

    async def take(self, *, overtaken: bool = False) -> None:
        run, label, tool = self.run, self.request.label, self.tool
        if label in run.state.requests and not overtaken:
            await people.answer_to(run, label)
        answer = run.state.answers.get(label)
        edited = answer.arguments if answer and answer.approved else None
        arguments = self.request.arguments if edited is None else edited
        interrupted, unfilled = self.call.started is not None, ""
        if self.call.started:
            arguments = self.call.started.arguments
        elif tool and not (overtaken or self.thread.ending or (answer and not answer.approved)):
            try:
                arguments = await references.in_arguments(run, tool.name, arguments, self.context)
            except ToolError as error:
                unfilled = str(error)
        if not interrupted:
            run.emit(
                ToolStarted(
                    thread=self.thread.id,
                    call=label,
                    name=self.request.name,
                    arguments=arguments,
                    risk=self.risk,
                    private=bool(tool and await tool.is_private(arguments, self.context)),
                )
            )
        if answer and not answer.approved:
            return self._finish("denied", ToolResult(f"The user denied this call. {answer.text}".strip()))
        self.preface = "" if edited is None else f"The user changed the arguments to {edited}.\n"
        self.preface += f"The user says: {answer.text}\n" if answer and answer.text else ""
        if overtaken:
            return self._finish("denied", ToolResult(_OVERTAKEN))
        if self.thread.ending:
            return self._finish("error", ToolResult("Not run: an earlier call ended the conversation."))
        if self.request.name == "submit" and not interrupted and self._follows_a_failure():
            return self._finish("error", ToolResult(_SUBMITTED_BLIND))
        if interrupted and not (tool and await tool.can_resume(arguments, self.context)):
            run.notify(
                coded("run.not_repeated", call=label, name=self.request.name),
                warning=True,
                thread=self.thread.id,
            )
            return self._finish("unknown", ToolResult(_UNKNOWN))
        if tool is None or self.request.problem:
            return self._finish("error", ToolResult(self._complaint(), data={"invalid": True}))
        if unfilled:
            return self._finish("error", ToolResult(unfilled))
        if run.mask and tool.name in ("write_file", "edit_file") and secrets.MASK in str(arguments):
            return self._finish("error", ToolResult(_MASK_WRITTEN))
        if self._cannot_be_taken_back(tool):
            # If a power cut lost the record, the resumed run would make the call again.
            await asyncio.to_thread(run.writer.flush)
        async with nullcontext() if tool.read_only else run.acting(confined=self._is_confined(tool)):
            began = time.monotonic()
            result = await attempt(tool, arguments, self.context)
            seconds = round(time.monotonic() - began, 3)
        if run.project and not result.ok and _REFUSED.search(result.output):
            result = replace(result, output=f"{result.output}\n[{_HOW_TO_ALLOW}]")
        news = await run.gatekeeper.settle()
        self._finish("ok" if result.ok else "error", result, seconds, news)
        return run.gatekeeper.raise_halt()

    def _follows_a_failure(self) -> bool:
        return any(call.finished and call.finished.outcome != "ok" for call in self.thread.calls.values())

    def _is_confined(self, tool: Tool) -> bool:
        boxed = tool.name in dispatch.SANDBOX_TOOLS and self.run.settings.sandbox.backend != "none"
        return boxed and tool not in self.run.user_tools

    def _cannot_be_taken_back(self, tool: Tool) -> bool:
        return self.risk == "high" or not (tool.resumable is True or self._is_confined(tool))

    def _complaint(self) -> str:
        if self.tool is None:
            names = ", ".join(tool.name for tool in self.context.tools)
            return f"There is no tool named {self.request.name!r}. The tools are: {names}."
        fields = ", ".join(self.tool.spec.parameters.get("properties", ()))
        return f"{self.request.problem} Nothing was run. Send one JSON object with: {fields}."

    def _finish(self, outcome: Outcome, result: ToolResult, seconds: float = 0.0, news: str = "") -> None:
        output, blob = secrets.redact_json(self.preface + self.run.hide(result.output)) or "(no output)", None
        if len(output) > (limit := self.context.settings.context.max_result) + _HEADROOM:
            blob = self.run.blobs.put(output.encode())
            output = f'{clip(output, limit)}\n[All of it: read_file("result:{self.request.label}")]'
        addresses = self.run.gatekeeper.vouched_for(self.request.label, output) if result.untrusted else ()
        if self.thread.started.role == NO_MODEL and (said := message_of(result.output)).code:
            result = replace(result, data=result.data | {"said": {"code": said.code, "values": said.values}})
        self.run.emit(
            ToolFinished(
                thread=self.thread.id,
                call=self.request.label,
                name=self.request.name,
                outcome=outcome,
                output=f"{output}\n[{self.run.hide(news)}]" if news else output,
                blob=blob,
                images=result.images,
                untrusted=result.untrusted,
                sources=result.sources,
                addresses=addresses,
                data=result.data | ({"ending": asdict(result.ending)} if result.ending else {}),
                seconds=seconds,
            )
        )
