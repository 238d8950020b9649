"""What memory and skills keep of a run, and so must lose when it is deleted."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress

from milepost.engine.core import Engine
from milepost.events import Event, Json, RunStarted, ThreadStarted, ToolFinished, ToolStarted
from milepost.features.memory.context import as_listed
from milepost.features.memory.entries import TURN, Entry
from milepost.features.memory.notes import Memory
from milepost.features.memory.skills import Skills
from milepost.reports.leaving.withholding import unwrapped
from milepost.runs import erasing
from milepost.runs.erasing import Copy
from milepost.runs.service import Runs
from milepost.store.base import RunBusy, UnknownRun

_SHORTEST_QUOTE = 8


class Keeper(erasing.Keeper):
    def __init__(self, engine: Engine, owner: str) -> None:
        super().__init__(engine, owner)
        self._memory, self._skills = (
            Memory(owner, None, engine.settings),
            Skills(owner, None, engine.settings),
        )

    def notes(self, run: str) -> list[str]:
        return [entry.text for entry in self._memory.from_runs({run}) if entry.layer != "archive"]

    def holders(self, runs: set[str]) -> Iterator[str]:
        notes = self._remembered(runs)
        quotes = [_stored(text) for text in notes.values() if len(text) >= _SHORTEST_QUOTE]
        for run, events in self.logs_holding([*runs, *notes, *quotes]).items():
            recalled = {name.partition(TURN)[0] for event in events for name in _recalled(event)}
            # A line in the opening prompt is simply erased, except from a run that is going.
            going = self.store.summary(run).status == "running"
            said = [e for e in events if going or not isinstance(e, RunStarted | ThreadStarted)]
            quoted = any(quote in e.model_dump_json() for e in said for quote in quotes)
            if quoted or recalled & (runs | notes.keys()):
                yield run

    def copies(self, runs: Collection[str]) -> list[Copy]:
        return [Copy(kind="skill", id=name, title=name) for name in self._skills.distilled_from(runs)]

    @contextmanager
    def erasing(self, runs: Sequence[str], copies: Sequence[Copy]) -> Iterator[None]:
        notes = self._remembered(runs)
        for copy in copies:
            if copy.kind == "skill":
                self._skills.erase(copy.id)
        self._memory.erase(runs)
        yield
        self.unlist(notes.values())

    def _remembered(self, runs: Collection[str]) -> dict[str, str]:
        """What the runs had remembered, by id. Their logs also know what has been forgotten since."""
        notes = {}
        for run in runs:
            asked: dict[str, Json] = {}
            for event in erasing.readable_log(self.store, run):
                if isinstance(event, ToolStarted) and (call := unwrapped(event))[0] == "remember":
                    asked[event.call] = call[1]
                elif isinstance(event, ToolFinished) and event.call in asked and event.outcome == "ok":
                    # The first two releases logged the id only in the sentence.
                    name = (
                        event.data.get("remembered")
                        or event.output.removeprefix("Remembered as ").partition(".")[0]
                    )
                    notes[name] = str(asked[event.call].get("text", "")).strip()
        stored = self._memory.list(everywhere=True)
        others = {entry.id for entry in stored if entry.run not in runs}
        own = {entry.id: entry.text for entry in stored if entry.run in runs}
        return {name: text for name, text in notes.items() if text and name not in others} | own

    def unlist(self, texts: Collection[str]) -> None:
        """Take notes out of the prompts that later runs started with."""
        lines = [f"- {layer}: {as_listed(text)}" for text in texts for layer in ("fact", "procedure")]

        def without(text: str) -> str:
            return "\n".join(line for line in text.split("\n") if line not in lines)

        for run, events in self.logs_holding([_stored(line) for line in lines]).items():
            changed = [
                event.model_copy(update={field: without(getattr(event, field)) for field in fields})
                for event in events
                if (fields := {"context", "system", "prompt"} & type(event).model_fields.keys())
            ]
            with suppress(RunBusy, UnknownRun):
                self.store.rewrite(run, changed)


def retract(runs: Runs, owner: str, entry: Entry) -> None:
    """After an entry was forgotten or corrected: a follow-up to an older run must not read it either."""
    eraser = runs.eraser(owner)
    if entry.layer != "archive":
        Keeper(runs.engine, owner).unlist([entry.text])
    eraser.share()
    runs.engine.store.scrub()


def _recalled(event: Event) -> list[str]:
    names = event.data.get("entries") if isinstance(event, ToolFinished) else None
    return [str(name) for name in names] if isinstance(names, list) else []


def _stored(text: str) -> str:
    """The start of a text, as it stands in an event's JSON."""
    return json.dumps(text.strip().partition("\n")[0][:100], ensure_ascii=False)[1:-1]
