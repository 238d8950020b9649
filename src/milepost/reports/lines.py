"""Events, plans and bills as lines of text."""

from __future__ import annotations

import difflib
import json
import re
from collections.abc import Iterator, Sequence
from functools import partial

from milepost import disk, events
from milepost.engine.extension import does_a_job
from milepost.engine.state import RunState
from milepost.engine.thread import ACTION_CALL
from milepost.messages import in_terminal, say
from milepost.reports.receipt_text import COLOURS, can_be_taken_up, marked_answer, parts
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
INTERNAL_TOOLS = ("plan", "revise_plan", "submit", "report_faults")
"""These only hand a result to the engine, which shows it in its own way."""
_ASIDES = ("auditor", "reader", "planner")
_LISTED_FILES = 30


def printable(text: str) -> str:
    """Nothing that a model or a file wrote may steer the terminal."""
    return _CONTROL.sub("", text)


def language_of_run(state: RunState) -> str:
    return language_of_goal(state.started.goal) if state.seq else "en"


def language_of_goal(goal: str) -> str:
    if goal.isascii():
        return "en"
    from milepost.proof.receipt import language_of  # Proof stays off start-up.

    return language_of(goal)


def _say(language: str, name: str, /, **values: object) -> str:
    return say(f"line.{name}", language, values)


def bill(usage: events.Usage, language: str = "en") -> str:
    words = partial(_say, language)
    cost = words("cost_unknown") if usage.cost is None else f"${usage.cost:.4f}"
    return words(
        "bill",
        cost=cost + (words("against_cap", cost=f"{usage.charge:.4f}") if usage.assumed_cost else ""),
        about=words("about") if usage.estimated else "",
        read=f"{usage.input_tokens:,}",
        cached=words("cached", count=f"{usage.cached_tokens:,}") if usage.cached_tokens else "",
        written=f"{usage.output_tokens:,}",
        steps=words("one_step") if usage.steps == 1 else words("steps", count=usage.steps),
    )


def plan_lines(
    plan: Sequence[events.Milestone], language: str = "en", *, checks: bool = False, doubted: bool = False
) -> Iterator[Line]:
    """Only a run that ended `doubted` has unverified milestones. Till then a check or an audit may prove them."""
    for milestone in plan:
        status = "finished" if milestone.status == "unverified" and not doubted else milestone.status
        mark, colour = _MARKS[status]
        indent = "  " * (1 + milestone.id.count("."))
        state = (
            "" if status in ("pending", "active") else f" ({say(f'milestone.{milestone.status}', language)})"
        )
        yield f"{indent}{mark} {milestone.id}. {brief(milestone.title)}{state}", colour
        if checks and milestone.check:
            yield f"{indent}    {_say(language, 'check', command=brief(milestone.check))}", "bright_black"
        if milestone.failed_check:
            yield f"{indent}    {_say(language, 'check_changed')}", "yellow"
            difference = difflib.ndiff(
                milestone.failed_check.splitlines(), (milestone.check or "").splitlines()
            )
            yield from ((f"{indent}      {line}", "yellow") for line in difference if line[0] in "-+")


def event_lines(event: events.Event, language: str = "en") -> Iterator[Line]:
    """What to show of an event as it happens."""
    words = partial(_say, language)
    indent = "  " if re.fullmatch(r"(t\d+)?", event.thread or "") else "    "
    match event:
        case events.RunStarted():
            yield words("started", run=event.run, goal=brief(event.goal)), "bright_black"
        case events.RunResumed():
            yield words("resumed", run=event.run), "bright_black"
        case events.UserMessage():
            if event.text:
                yield words("you", text=event.text), "cyan"
            if event.files:
                yield words("handed_in", names=", ".join(map(disk.shown, event.files))), "cyan"
        case events.PlanChanged(by="planner" | "user"):
            yield (
                words("new_plan", reason=in_terminal(event.said, language))
                if event.reason
                else words("plan"),
                "",
            )
            yield from plan_lines(event.milestones, language, checks=True)
        case events.MilestoneStarted():
            yield words("milestone", id=event.milestone), "cyan"
        case events.ModelReplied(purpose="step") if event.message.calls and event.message.text.strip():
            yield f"{indent}{brief(event.message.text, 300)}", ""
        case events.ToolStarted() if event.name not in INTERNAL_TOOLS:
            shown = next((value for value in event.arguments.values() if isinstance(value, str)), None)
            yield f"{indent}{event.call} {event.name}: {brief(shown or json.dumps(event.arguments))}", "blue"
        case events.ToolFinished() if event.call == ACTION_CALL:
            pass  # The end of the run says it in full.
        case events.ToolFinished(outcome="ok") if "ending" not in event.data:
            yield f"{indent}   {brief(event.output)}", "bright_black"
        case events.ToolFinished(outcome="error" | "denied" | "unknown"):
            outcome = event.outcome if language == "en" else say(f"label.{event.outcome}", language)
            yield f"{indent}   {outcome}: {brief(event.output[-300:], 300)}", "red"
        case events.CheckRan(phase="before", passed=True):
            yield f"  {words('passes_before')}", "yellow"
        case events.CheckRan(phase="after" | "gate"):
            verdict, colour = ("check_passed", "green") if event.passed else ("check_failed", "red")
            yield f"  {words(verdict, command=brief(event.command, 90))}", colour
        case events.ProofRan(kind="mend"):
            from milepost.proof.wording import sentence

            for note in event.notes:
                doubt = note.text if language == "en" else sentence(note, language)
                yield f"  ? {words('mend', doubt=disk.shown(doubt))}", "yellow"
        case events.ThreadStarted(parent=str(), parent_call=None) if event.role in _ASIDES:
            yield f"  {words(event.role)}", "cyan"
        case events.MilestoneFinished():
            status = "finished" if event.status == "unverified" else event.status
            yield f"  {_MARKS[status][0]} {say(f'milestone.{event.status}', language)}", _MARKS[status][1]
        case events.MessageAdded(kind="nudge"):
            yield f"{indent}{event.text}", "yellow"
        case events.ModelChanged(reason="escalation"):
            yield f"{indent}{words('handing_over', model=event.model)}", "yellow"
        case events.Compacted():
            yield f"{indent}{words('shortened', method=event.method)}", "bright_black"
        case events.Notice():
            yield in_terminal(event.said, language), "yellow" if event.level == "warning" else "bright_black"


def report_lines(state: RunState, stopped: events.RunStopped, chosen: str = "") -> Iterator[Line]:
    """The end of a run: the answer, what was proved, the files and the bill. `chosen` overrides the goal's language."""
    language = chosen or language_of_run(state)
    words = partial(_say, language)
    yield "", ""
    if stopped.answer:
        yield f"{marked_answer(stopped, chosen)}\n", ""
    if state.planned_by != "engine":
        yield from plan_lines(state.plan, language, doubted=stopped.status == "done" and not stopped.verified)
    if stopped.files:
        yield words("files", folder=stopped.workspace), ""
        for name in stopped.files[:_LISTED_FILES]:
            yield f"  {disk.shown(name)}", ""
        if len(stopped.files) > _LISTED_FILES:
            yield f"  {words('more', count=len(stopped.files) - _LISTED_FILES)}", ""
    if stopped.sources:
        yield words("sources"), ""
        yield from ((f"  {source}", "") for source in stopped.sources)
    yield status_line(state, stopped, chosen)
    yield from receipt_lines(state, stopped, f"milepost resume {stopped.run} --fix", chosen)
    for request in state.pending if stopped.status == "waiting" else ():
        detail = json.dumps(request.arguments, ensure_ascii=False) if request.kind == "approval" else ""
        yield f"  {in_terminal(request.said, language)} {detail}".rstrip(), "yellow"
    if hint := _next_step(state, stopped):
        yield words("next", command=f"milepost resume {stopped.run}{hint.rstrip()}"), ""
    yield (
        words("total", bill=bill(stopped.usage, language), seconds=f"{state.elapsed:.0f}", run=stopped.run),
        "bright_black",
    )


def receipt_lines(
    state: RunState, stop: events.RunStopped, fix: str = "", chosen: str = ""
) -> Iterator[Line]:
    if stop.proof.doubts and all(doubt.text in stop.reason for doubt in stop.proof.doubts):
        return  # The reason of a recipe that failed has said it all.
    for part in parts(stop, chosen, fix=fix if can_be_taken_up(state, stop) else ""):
        yield f"{'  ' * part.depth}{part.text} {part.command}".rstrip(), part.colour


def earlier_turn_lines(state: RunState, event: events.Event, chosen: str = "") -> Iterator[Line]:
    """If the event ended a turn before the last, that turn's answer and receipt."""
    if isinstance(event, events.RunStopped) and event.status == "done" and event.seq < state.turns[-1].begins:
        language = chosen or language_of_run(state)
        verdict = say(f"label.{event.verdict}", language).lower()
        yield _say(language, "answer", verdict=verdict, answer=marked_answer(event, chosen)), ""
        yield from receipt_lines(state, event, chosen=chosen)


def status_line(state: RunState, stopped: events.RunStopped, chosen: str = "") -> Line:
    language = chosen or language_of_run(state)
    words = partial(_say, language)
    if stopped.status == "waiting":
        return words("waiting"), "yellow"
    if stopped.status != "done":
        status = stopped.status if language == "en" else say(f"label.{stopped.status}", language)
        return words("stopped", status=status, reason=in_terminal(stopped.said, language)), "red"
    if stopped.verified:
        audited = any(thread.started.role == "auditor" for thread in state.threads.values())
        by = "verified_by_yours" if state.started.checks else "verified_by_its"
        return words("verified" if audited else by), "green"
    if state.started.action and not does_a_job(state.started.action):
        return words("done"), "green"
    return words(stopped.verdict), COLOURS[stopped.verdict]


def _next_step(state: RunState, stopped: events.RunStopped) -> str:
    if stopped.status == "waiting":
        asks = any(request.kind == "question" for request in state.pending)
        return " --answer TEXT" if asks else " --approve-pending (or --deny-pending)"
    if stopped.status in ("done", "limit") or ACTION_CALL in state.past_calls:
        return ""
    return " --message TEXT" if state.setback and not (state.current and not state.current.finished) else " "
