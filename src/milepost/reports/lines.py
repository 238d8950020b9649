"""Events, plans and bills as lines of text."""

from __future__ import annotations

import difflib
import json
import re
from collections.abc import Iterator, Sequence

from milepost import disk, events
from milepost.engine.extension import does_a_job
from milepost.engine.state import RunState
from milepost.engine.thread import ACTION_CALL
from milepost.reports.receipt_text import COLOURS, marked_answer, parts, remedies_of
from milepost.text import brief

Line = tuple[str, str]
"""Text and its colour, which may be empty."""

_CONTROL = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_MARKS = {
    "pending": ("·", ""),
    "active": ("▸", "cyan"),
    "verified": ("✓", "green"),
    "unverified": ("?", "yellow"),
    "finished": ("•", ""),
    "failed": ("✗", "red"),
}
_ASIDES = {
    "auditor": "An auditor works the results out again, without seeing them.",
    "reader": "A reader holds the result against what was asked.",
    "planner": "The planner is asked for better checks.",
}
_LISTED_FILES = 30


def printable(text: str) -> str:
    """Nothing that a model or a file wrote may steer the terminal."""
    return _CONTROL.sub("", text)


def bill(usage: events.Usage) -> str:
    cost = "cost unknown" if usage.cost is None else f"${usage.cost:.4f}"
    cost += f" (${usage.charge:.4f} against the cap)" if usage.assumed_cost else ""
    cached = f" ({usage.cached_tokens:,} cached)" if usage.cached_tokens else ""
    about = "about " if usage.estimated else ""
    return f"{cost}, {about}{usage.input_tokens:,} tokens in{cached}, {usage.output_tokens:,} out, {usage.steps} steps"


def plan_lines(
    plan: Sequence[events.Milestone], *, checks: bool = False, doubted: bool = False
) -> Iterator[Line]:
    """Only a run that ended `doubted` has unverified milestones. Till then a check or an audit may prove them."""
    for milestone in plan:
        status = "finished" if milestone.status == "unverified" and not doubted else milestone.status
        mark, colour = _MARKS[status]
        indent = "  " * (1 + milestone.id.count("."))
        state = "" if status in ("pending", "active") else f" ({status})"
        yield f"{indent}{mark} {milestone.id}. {brief(milestone.title)}{state}", colour
        if checks and milestone.check:
            yield f"{indent}    check: {brief(milestone.check)}", "bright_black"
        if milestone.failed_check:
            yield f"{indent}    check changed after it failed:", "yellow"
            difference = difflib.ndiff(
                milestone.failed_check.splitlines(), (milestone.check or "").splitlines()
            )
            yield from ((f"{indent}      {line}", "yellow") for line in difference if line[0] in "-+")


def event_lines(event: events.Event) -> Iterator[Line]:
    """What to show of an event as it happens."""
    indent = "  " if re.fullmatch(r"(t\d+)?", event.thread or "") else "    "
    match event:
        case events.RunStarted():
            yield f"Run {event.run}: {brief(event.goal)}", "bright_black"
        case events.RunResumed():
            yield f"Resuming run {event.run}", "bright_black"
        case events.UserMessage():
            if event.text:
                yield f"You: {event.text}", "cyan"
            if event.files:
                yield f"You handed in: {', '.join(map(disk.shown, event.files))}", "cyan"
        case events.PlanChanged(by="planner" | "user"):
            yield f"Plan{f': {event.reason}' if event.reason else ''}", ""
            yield from plan_lines(event.milestones, checks=True)
        case events.MilestoneStarted():
            yield f"Milestone {event.milestone}", "cyan"
        case events.ModelReplied(purpose="step") if event.message.calls and event.message.text.strip():
            yield f"{indent}{brief(event.message.text, 300)}", ""
        case events.ToolStarted() if event.name not in ("plan", "revise_plan"):
            shown = next((value for value in event.arguments.values() if isinstance(value, str)), None)
            yield f"{indent}{event.call} {event.name}: {brief(shown or json.dumps(event.arguments))}", "blue"
        case events.ToolFinished() if event.call == ACTION_CALL:
            pass  # The end of the run says it in full.
        case events.ToolFinished(outcome="ok") if "ending" not in event.data:
            yield f"{indent}   {brief(event.output)}", "bright_black"
        case events.ToolFinished(outcome="error" | "denied" | "unknown"):
            yield f"{indent}   {event.outcome}: {brief(event.output[-300:], 300)}", "red"
        case events.CheckRan(phase="before", passed=True):
            yield "  The check passes before any work, so it will prove nothing.", "yellow"
        case events.CheckRan(phase="after" | "gate"):
            verdict, colour = ("passed", "green") if event.passed else ("failed", "red")
            yield f"  check {verdict}: {brief(event.command, 90)}", colour
        case events.ProofRan(kind="mend"):
            yield from ((f"  ? Sent back to mend: {disk.shown(note.text)}", "yellow") for note in event.notes)
        case events.ThreadStarted(parent=str(), parent_call=None) if event.role in _ASIDES:
            yield f"  {_ASIDES[event.role]}", "cyan"
        case events.MilestoneFinished():
            status = "finished" if event.status == "unverified" else event.status
            yield f"  {_MARKS[status][0]} {status}", _MARKS[status][1]
        case events.MessageAdded(kind="nudge"):
            yield f"{indent}{event.text}", "yellow"
        case events.ModelChanged(reason="escalation"):
            yield f"{indent}Handing over to {event.model}.", "yellow"
        case events.Compacted():
            yield f"{indent}Shortened the conversation ({event.method}).", "bright_black"
        case events.Notice():
            yield event.text, "yellow" if event.level == "warning" else "bright_black"


def report_lines(state: RunState, stopped: events.RunStopped) -> Iterator[Line]:
    """The end of a run: the answer, what was proved, the files and the bill."""
    yield "", ""
    if stopped.answer:
        yield f"{marked_answer(stopped)}\n", ""
    if state.planned_by != "engine":
        yield from plan_lines(state.plan, doubted=stopped.status == "done" and not stopped.verified)
    if stopped.files:
        yield f"Files, in {stopped.workspace}:", ""
        for name in stopped.files[:_LISTED_FILES]:
            yield f"  {disk.shown(name)}", ""
        if len(stopped.files) > _LISTED_FILES:
            yield f"  and {len(stopped.files) - _LISTED_FILES} more", ""
    if stopped.sources:
        yield "Sources fetched:", ""
        yield from ((f"  {source}", "") for source in stopped.sources)
    yield status_line(state, stopped)
    yield from receipt_lines(state, stopped, f"milepost resume {stopped.run} --fix")
    for request in state.pending if stopped.status == "waiting" else ():
        detail = json.dumps(request.arguments, ensure_ascii=False) if request.kind == "approval" else ""
        yield f"  {request.text} {detail}".rstrip(), "yellow"
    if hint := _next_step(state, stopped):
        yield f"Next: milepost resume {stopped.run}{hint.rstrip()}", ""
    yield f"Bill: {bill(stopped.usage)}, {state.elapsed:.0f} s. Run {stopped.run}.", "bright_black"


def receipt_lines(state: RunState, stop: events.RunStopped, fix: str = "") -> Iterator[Line]:
    if stop.proof.doubts and all(doubt.text in stop.reason for doubt in stop.proof.doubts):
        return  # The reason of a recipe that failed has said it all.
    for part in parts(stop, fix=fix if remedies_of(state, stop) else ""):
        yield f"{'  ' * part.depth}{part.text} {part.command}".rstrip(), part.colour


def earlier_turn_lines(state: RunState, event: events.Event) -> Iterator[Line]:
    """If the event ended a turn before the last, that turn's answer and receipt."""
    if isinstance(event, events.RunStopped) and event.status == "done" and event.seq < state.turns[-1].begins:
        yield f"Answer ({event.verdict}): {marked_answer(event)}", ""
        yield from receipt_lines(state, event)


def status_line(state: RunState, stopped: events.RunStopped) -> Line:
    if stopped.status == "waiting":
        return "Waiting for you:", "yellow"
    if stopped.status != "done":
        return f"Stopped ({stopped.status}): {stopped.reason}", "red"
    if stopped.verified:
        audited = any(thread.started.role == "auditor" for thread in state.threads.values())
        by = "" if audited else " by your checks" if state.started.checks else " by its checks"
        return f"Done, and verified{by}.", "green"
    if state.started.action and not does_a_job(state.started.action):
        return "Done.", "green"
    return f"Done, but {stopped.verdict}.", COLOURS[stopped.verdict]


def _next_step(state: RunState, stopped: events.RunStopped) -> str:
    if stopped.status == "waiting":
        asks = any(request.kind == "question" for request in state.pending)
        return " --answer TEXT" if asks else " --approve-pending (or --deny-pending)"
    if stopped.status in ("done", "limit") or ACTION_CALL in state.past_calls:
        return ""
    return " --message TEXT" if state.setback and not (state.current and not state.current.finished) else " "
