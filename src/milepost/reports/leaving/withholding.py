"""Keeps memory and other runs out of what leaves an account."""

from __future__ import annotations

import json
import os
import re
from typing import TypeVar, cast

from milepost import events
from milepost.events import Event, Figure, Json, RunStarted, ToolFinished, ToolStarted
from milepost.reports.leaving.echoes import Echoes
from milepost.reports.leaving.masks import masks_in
from milepost.reports.leaving.words import covered
from milepost.reports.lines import language_of_goal

E = TypeVar("E", bound=Event)
_PRIVATE_TOOLS = {"recall", "find_skills", "load_skill"}
_LABEL = re.compile(r"^(?:- )?(?:(?:fact|procedure|Goal|Follow-up|Message|Lesson|Files|Outcome \(.*?\)): )?")
_LISTED = re.compile("- (?:fact|procedure): ")
_FRAME = re.compile(r"\[(?:fact|procedure|past run) .*\]$|Files: ")
"""The lines of `recall` that only name things."""
_SHORTEST, _OPENING = 8, 24
"""The least that counts as a quotation, and how much of a line's start makes one."""


def unwrapped(call: ToolStarted | events.ToolCall) -> tuple[str, Json]:
    """The tool that is really called, and its arguments."""
    if call.name != "call_tool":
        return call.name, call.arguments
    inner = call.arguments.get("arguments")
    return str(call.arguments.get("name")), inner if isinstance(inner, dict) else {}


def source_run(started: RunStarted) -> str | None:
    """The run that this one makes into a skill or a recipe."""
    run = unwrapped(started.action)[1].get("run") if started.action else None
    return run if isinstance(run, str) else None


class Withholder:
    """It must `learn` a log in order, up to any event that is asked `of` it.

    Prompts and reasoning lose every line of the standing context and of skills. Results lose only notes.
    """

    def __init__(self) -> None:
        self.edition = 0
        """Goes up when there is more to withhold."""
        self.masks = masks_in("en")
        self._echoes = Echoes()
        self._goal = self._context = ""
        self._second_hand = False
        self._calls: set[str] = set()
        self._lines: dict[str, None] = {}

    def learn(self, event: Event) -> None:
        if isinstance(event, RunStarted):
            self._goal, self._context, self._second_hand = event.goal, event.context, bool(source_run(event))
            self.masks = masks_in(language_of_goal(event.goal))
            self._note(event.context)
            self._echoes.said(event.goal)
            self._listen_for([line for line in event.context.splitlines() if _LISTED.match(line)])
        elif isinstance(event, events.UserMessage | events.InputAnswered):
            self._echoes.said(event.text)
        elif isinstance(event, ToolStarted):
            name, arguments = unwrapped(event)
            reread = re.match(r"\s*result:\s*(\w+)", str(arguments.get("path")))
            if name in _PRIVATE_TOOLS or (reread and reread[1] in self._calls):
                self._calls.add(event.call)
            self._echoes.written(json.dumps(arguments, ensure_ascii=False).replace("\\n", "\n"))
        elif isinstance(event, ToolFinished) and event.call in self._calls:
            self._note(event.output)
            if event.data.get("entries"):
                self._listen_for([line for line in event.output.splitlines() if not _FRAME.match(line)])
        elif isinstance(event, ToolFinished):
            self._echoes.found(event.output)

    def without_notes(self, text: str, mask: str) -> str:
        return covered(text, self._echoes.spans(text), mask)

    def _listen_for(self, lines: list[str]) -> None:
        self.edition += 1
        for line in lines:
            self._echoes.note(_LABEL.sub("", line))

    def of(self, event: E) -> E:
        return cast(E, event.model_copy(update=self._changes(event)))

    def _changes(self, event: Event) -> Json:
        match event:
            case RunStarted():
                return {"context": ""}
            case events.ThreadStarted():
                prompt = self.masks.memory if self._second_hand else self._masked(event.prompt)
                return {"system": self._masked(event.system), "prompt": prompt}
            case ToolFinished() if event.call in self._calls:
                return {"output": self.masks.memory, "blob": None, "data": {}, "images": ()}
            case events.ModelReplied(message=message):
                said = {"text": self._masked(message.text), "reasoning": self._masked(message.reasoning)}
                if said != {"text": message.text, "reasoning": message.reasoning}:
                    return {"message": message.model_copy(update=said | {"raw": None})}
            case events.MessageAdded(kind="feedback" | "nudge" | "notice"):
                return {"text": self._masked(event.text)}
            case events.Compacted():
                return {"summary": self._masked(event.summary)}
            case events.ProofRan():
                return {"figures": self._figures(event.figures)}
            case events.RunStopped(proof=proof):
                return {"proof": proof.model_copy(update={"figures": self._figures(proof.figures)})}
        return {}

    def _figures(self, figures: tuple[Figure, ...]) -> tuple[Figure, ...]:
        return tuple(
            each.model_copy(update={"excerpt": self.masks.memory if each.where in self._calls else excerpt})
            if (excerpt := self._masked(each.excerpt) if each.origin == "goal" else each.excerpt)
            else each
            for each in figures
        )

    def _note(self, text: str) -> None:
        # A note of a few characters is told by its label.
        bare = {line.strip(): _LABEL.sub("", line.strip()) for line in text.splitlines()}
        lines = (rest if len(rest) >= _SHORTEST else line for line, rest in bare.items())
        self._lines |= {line: None for line in lines if len(line) >= _SHORTEST and line not in self._goal}

    def _masked(self, text: str) -> str:
        """A line that is quoted goes, even if the quotation is cut short."""
        if self._context:
            text = text.replace(self._context, "")
        for line in self._lines:
            at = 0
            while (at := text.find(line[:_OPENING], at)) >= 0:
                length = len(os.path.commonprefix([line, text[at : at + len(line)]]))  # noqa: RUF071
                text, at = text[:at] + self.masks.memory + text[at + length :], at + len(self.masks.memory)
        return text
