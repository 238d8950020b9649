"""How far a small model has got with a request, folded from the log."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from milepost.engine import plan as plans
from milepost.engine.run import Run
from milepost.engine.thread import Thread
from milepost.events import (
    Event,
    MessageAdded,
    ModelReplied,
    ThreadFinished,
    ThreadStarted,
    ToolFinished,
    ToolStarted,
)
from milepost.models.base import NOTHING_PRINTED
from milepost.record import Chart, Record, advice

_WROTE = re.compile(r"The script wrote (.+) \((?:(\d+) rows|[^()\n]*)\):\n((?s:.*))")
_TASK = "\n\nTask: "
_WORKSPACE = "\n\n# Workspace\n"


@dataclass(frozen=True)
class Written:
    text: str
    """Its start, and a digest for each table that is too long to show."""
    rows: int | None = None

    def as_message(self, path: str) -> str:
        return f"The script wrote {path} ({'a file' if self.rows is None else f'{self.rows} rows'}):\n{self.text}"


@dataclass
class Attempt:
    code: str = ""
    file: str = ""
    """The file that it wrote whole, if it is no script."""
    output: str = ""
    written: dict[str, Written] = field(default_factory=dict)
    """The files that were asked for, once they have been found in order."""
    fault: str = ""
    seq: int = 0
    record: Record = field(default_factory=Record)
    was_put_in_words: bool = False
    """The model wrote an answer from its output."""

    @property
    def typed(self) -> str:
        """Its code, without the lines that respell the data's own labels."""
        return re.sub(r"(?m)^(\w+\[.*\]) = \1\.(?:replace\(\{|fillna\().*$", "", self.code)

    def chart(self, path: str) -> Chart | None:
        return next((chart for chart in reversed(self.record.charts) if chart.file == path), None)


@dataclass
class Dialogue:
    overview: str = ""
    request: str = ""
    earlier: list[tuple[str, str]] = field(default_factory=list)
    """The requests before this one, with their answers."""
    attempts: list[Attempt] = field(default_factory=list)
    mended_from: int | None = None
    """How many attempts there were when proof sent the answer back."""
    answer: str = ""
    milestone: str | None = None
    steps: dict[str, str] = field(default_factory=dict)
    """The goals of a small model's plan, by milestone."""
    script_so_far: str = ""

    @classmethod
    def of(cls, run: Run, thread: Thread) -> Dialogue:
        chain = [thread.started]
        while chain[-1].copy_of:
            chain.append(run.state.threads[chain[-1].copy_of].started)
        dialogue, names = cls(), {started.thread for started in chain}
        if run.state.planned_by != "engine" and not run.has_full_planner:
            dialogue.steps = {m.id: m.goal for m in plans.leaves(run.state.plan) if not m.follow_up}
        for event in run.store.events(run.state.id, after=chain[-1].seq - 1):
            if event.thread in names:
                dialogue._apply(event)
        return dialogue

    @classmethod
    def of_actor(cls, run: Run) -> Dialogue:
        return cls.of(
            run, [thread for thread in run.state.threads.values() if thread.started.role == "actor"][-1]
        )

    @property
    def recent(self) -> list[Attempt]:
        return self.attempts[self.mended_from :]

    @property
    def latest(self) -> Attempt | None:
        """The last attempt, if it stands."""
        return next((attempt for attempt in self.recent[-1:] if not attempt.fault), None)

    @property
    def last_that_worked(self) -> Attempt | None:
        return next((attempt for attempt in reversed(self.attempts) if not attempt.fault), None)

    def _apply(self, event: Event) -> None:
        match event:
            case ThreadStarted():
                if not event.copy_of:
                    overview, found, request = f"\n\n{event.prompt}".partition(_TASK)
                    self.overview, self.request = (overview.strip(), request) if found else ("", event.prompt)
                elif event.milestone == self.milestone and self.answer and event.prompt:
                    self.mended_from = len(self.attempts)
                elif event.milestone != self.milestone and event.milestone in self.steps:
                    self.script_so_far = (self.last_that_worked or Attempt()).code
                    self.attempts, self.answer = [], ""
                self.milestone = event.milestone
            case MessageAdded(kind="user"):
                self._hear(*event.text.partition(_WORKSPACE)[::2])
            case MessageAdded(kind="feedback"):
                if not self.latest:
                    self.attempts.append(Attempt())
                self.attempts[-1].fault = event.text
            case MessageAdded() if self.attempts and (wrote := _WROTE.fullmatch(event.text)):
                self.attempts[-1].written[wrote[1]] = Written(wrote[3], int(wrote[2]) if wrote[2] else None)
            case ModelReplied(purpose="step", stop="length"):
                # What follows is a complaint about this reply, and not about the attempt before it.
                self.attempts.append(Attempt())
            case ModelReplied(purpose="step") if self.latest and not event.message.calls:
                self.latest.was_put_in_words = True
            case ToolStarted(name="python" | "write_file"):
                code = event.arguments.get("code") or event.arguments.get("content")
                self.attempts.append(Attempt(str(code), str(event.arguments.get("path", "")), seq=event.seq))
            case ToolFinished(name="python" | "write_file") if self.attempts:
                record = self.attempts[-1].record = Record.model_validate(event.data.get("record", {}))
                output = event.output
                for remark in (NOTHING_PRINTED, *map(advice, record.flaws)):
                    output = output.replace(f"[{remark}]", "")
                output = self.attempts[-1].output = output.strip()
                self.attempts[-1].fault = "" if event.outcome == "ok" else output or event.outcome
            case ThreadFinished():
                self.answer = event.summary if event.status == "done" else self.answer

    def _hear(self, text: str, overview: str) -> None:
        if self.answer:
            self.earlier.append((self.request, self.answer))
            self.request = text
        else:
            self.request += f"\n{text}"
        self.overview = overview or self.overview
        self.attempts, self.mended_from, self.answer = [], None, ""
