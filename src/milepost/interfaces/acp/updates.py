"""A run's events as an editor's updates."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from acp import schema

from milepost import events
from milepost.engine import plan as plans
from milepost.engine.state import RunState
from milepost.errors import MilepostError
from milepost.guest.text.encoding import detect
from milepost.messages import in_terminal, say
from milepost.reports.lines import INTERNAL_TOOLS, bill, language_of_run, status_line
from milepost.reports.plain_replies import is_a_plain_reply, is_only_words
from milepost.reports.receipt_text import Part, can_be_taken_up, parts
from milepost.runs.files import Entry
from milepost.runs.narration import Narration, is_top_level
from milepost.runs.replies import proposed_edit
from milepost.runs.service import Runs
from milepost.text import brief

_KINDS: dict[str, Any] = {
    **dict.fromkeys(("read_file", "inspect_table"), "read"),
    **dict.fromkeys(("write_file", "edit_file"), "edit"),
    **dict.fromkeys(("shell", "python", "check"), "execute"),
    **dict.fromkeys(("find_tools", "search"), "search"),
    **dict.fromkeys(("fetch", "browser"), "fetch"),
    **dict.fromkeys(("plan", "revise_plan", "task"), "think"),
}
_STATUSES: dict[str, Any] = {"active": "in_progress", "verified": "completed", "unverified": "completed"}
_UNSHOWN = (*INTERNAL_TOOLS, "ask_human")
_MOST_DIFFS, _LARGEST_DIFF, _LIVE_CHARACTERS = 20, 500_000, 4000


def message(text: str) -> schema.AgentMessageChunk:
    return schema.AgentMessageChunk(content=schema.TextContentBlock(text=text))


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


class Updates:
    def __init__(self, runs: Runs, state: RunState, *, replaying: bool = False) -> None:
        self._runs, self._state, self._replaying = runs, state, replaying
        self._narration, self._folder = Narration(), runs.folder_of(state.started)
        self._plan, self._running, self._output = plans.Plan(), "", ""
        self._diffs: list[schema.FileEditToolCallContent] = []
        self._announced: set[str] = set()

    def of(self, event: events.Event | events.Delta) -> Iterator[Any]:
        if text := self._narration.of(event):
            yield message(text)
        if isinstance(event, events.Delta):
            yield from self._passing(event)
            return
        if event.seq > self._state.seq:
            self._state.apply(event)
        if self._state.plan != self._plan and self._state.planned_by != "engine":
            self._plan = self._state.plan
            yield schema.AgentPlanUpdate(entries=[_entry(step) for step in plans.leaves(self._plan)])
        match event:
            case events.RunStarted(goal=text) | events.UserMessage(text=text) if self._replaying:
                yield schema.UserMessageChunk(content=schema.TextContentBlock(text=text))
            case events.InputAnswered(text=text) if self._replaying and text:
                yield schema.UserMessageChunk(content=schema.TextContentBlock(text=text))
            case events.InputRequested(kind="question") if self._replaying:
                yield message(f"\n\n{event.text}")
            case events.ToolStarted() if event.name not in _UNSHOWN:
                self._running, self._output, self._diffs = event.call, "", []
                yield self._call(event.call, event.name, event.arguments, "in_progress")
            case events.SnapshotTaken(outside=False, uncertain=False) if self._running:
                self._diffs += self._changes(event)
            case events.ToolFinished() if event.name not in _UNSHOWN:
                yield schema.ToolCallProgress(
                    tool_call_id=self._id(event.call),
                    status="completed" if event.outcome == "ok" else "failed",
                    content=[*self._diffs, _text(fenced(event.output))],
                )
                self._running, self._diffs = "", []
            case events.CheckRan(phase="after" | "gate"):
                yield schema.ToolCallStart(
                    tool_call_id=self._id(f"check{event.seq}"),
                    title=f"Check: {brief(event.command)}",
                    kind="execute",
                    status="completed" if event.passed else "failed",
                    content=[_text(fenced(event.output))] if event.output else None,
                )
            case events.Notice():
                yield message(f"\n\n{in_terminal(event.said, language_of_run(self._state))}\n\n")
            case events.RunStopped():
                yield from self._ending(event)

    def permission(self, request: events.InputRequested) -> tuple[Any, schema.ToolCallUpdate]:
        """The call's announcement, and what to ask about it."""
        content: list[Any] = [_text(request.text)]
        if edit := proposed_edit(request, self._folder):
            path, before, after = edit
            content.append(
                schema.FileEditToolCallContent(path=str(self._folder / path), old_text=before, new_text=after)
            )
        else:
            code = request.arguments.get("command") or request.arguments.get("code")
            content.append(
                _text(fenced(str(code or json.dumps(request.arguments, ensure_ascii=False, indent=1))))
            )
        call = self._call(
            request.call or request.request, request.name or "plan", request.arguments, "pending"
        )
        fields = {
            name: getattr(call, name) for name in ("tool_call_id", "title", "kind", "status", "raw_input")
        }
        return call, schema.ToolCallUpdate(**fields, content=content)

    def decided(self, request: events.InputRequested, approved: bool) -> Iterator[Any]:
        """A plan or a check has no call whose result would close its entry."""
        if not request.call:
            status: Any = "completed" if approved else "failed"
            yield schema.ToolCallProgress(tool_call_id=self._id(request.request), status=status)

    def _id(self, label: str) -> str:
        return f"{self._state.id}.{label}"

    def _call(self, label: str, name: str, arguments: events.Json, status: Any) -> Any:
        kind = schema.ToolCallProgress if label in self._announced else schema.ToolCallStart
        self._announced.add(label)
        first = next((value for value in arguments.values() if isinstance(value, str)), "")
        path = arguments.get("path")
        place = self._folder / path.removeprefix("/workspace/") if isinstance(path, str) else None
        return kind(
            tool_call_id=self._id(label),
            title=brief(first if name == "shell" else f"{name} {first}") or name,
            kind=_KINDS.get(name, "other"),
            status=status,
            raw_input=arguments,
            locations=[schema.ToolCallLocation(path=str(place))] if place else None,
        )

    def _passing(self, delta: events.Delta) -> Iterator[Any]:
        if delta.kind == "output" and self._running:
            self._output = (self._output + delta.text)[-_LIVE_CHARACTERS:]
            yield schema.ToolCallProgress(
                tool_call_id=self._id(self._running), content=[_text(fenced(self._output))]
            )
        elif delta.kind == "reasoning" and is_top_level(delta.thread):
            yield schema.AgentThoughtChunk(content=schema.TextContentBlock(text=delta.text))
        elif delta.is_news:
            yield schema.AgentThoughtChunk(content=schema.TextContentBlock(text=f"{delta.text}\n"))

    def _changes(self, event: events.SnapshotTaken) -> Iterator[schema.FileEditToolCallContent]:
        changed = self._runs.files.changed_by(event.run, event.seq)
        for change in [each for each in changed if ".git" not in each.path.split("/")][:_MOST_DIFFS]:
            before, after = self._text_of(change.old), self._text_of(change.new)
            if (
                (before is None) == (change.old is None)
                and (after is None) == (change.new is None)
                and before != after
            ):
                path = str(self._folder / change.path).encode(errors="replace").decode()
                yield schema.FileEditToolCallContent(path=path, old_text=before, new_text=after or "")

    def _text_of(self, entry: Entry | None) -> str | None:
        if entry and entry.kind == "file" and entry.digest and entry.size <= _LARGEST_DIFF:
            with suppress(MilepostError):
                if encoding := detect(data := self._runs.files.read(entry.digest)):
                    return encoding.decode(data)
        return None

    def _ending(self, stop: events.RunStopped) -> Iterator[Any]:
        if self._running:
            yield schema.ToolCallProgress(tool_call_id=self._id(self._running), status="failed")
            self._running = ""
        if stop.status == "waiting":
            questions = [request.text for request in self._state.pending if request.kind == "question"]
            if questions and not self._replaying:
                yield message(f"\n\n{questions[0]}")
        elif is_only_words(stop):
            yield message(f"\n\n*{say('talk.only_words', language_of_run(self._state))}*\n")
        elif stop.status != "interrupted" and not is_a_plain_reply(
            stop, self._state, len(self._state.turns) - 1
        ):
            fix = "/fix" if can_be_taken_up(self._state, stop) and not self._replaying else ""
            receipt = "".join(map(_as_markdown, parts(stop, fix=fix)))
            elsewhere = (
                f"\n\nFiles are in {self._folder}."
                if stop.files and not self._state.started.workspace
                else ""
            )
            cost = bill(stop.usage, language_of_run(self._state))
            yield message(f"\n\n**{status_line(self._state, stop)[0]}**\n{receipt}{elsewhere}\n\n{cost}\n")


def _as_markdown(part: Part) -> str:
    """A doubt quotes files and models, whose words must not become links or pictures."""
    text = re.sub(r"[\\`*_\[\]<]|(?<=^\d)\.|(?<=^\d\d)\.", r"\\\g<0>", " ".join(part.text.split()))
    command = part.command and f" `{part.command}`"
    return f"\n{'  ' * (part.depth - 1)}- {text}{command}" if part.depth else f"\n\n{text}\n"


def _text(text: str) -> schema.ContentToolCallContent:
    return schema.ContentToolCallContent(content=schema.TextContentBlock(text=text))


def _entry(step: events.Milestone) -> schema.PlanEntry:
    title = f"{step.title} (failed)" if step.status == "failed" else step.title
    return schema.PlanEntry(content=title, priority="medium", status=_STATUSES.get(step.status, "pending"))
