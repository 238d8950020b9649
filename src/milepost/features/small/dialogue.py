"""How far a small model has got with a request, folded from the data in the log."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from milepost.engine import plan as plans
from milepost.engine.run import Run
from milepost.engine.state import spoken
from milepost.engine.thread import Thread
from milepost.events import (
    Event,
    MessageAdded,
    ModelReplied,
    ProofRan,
    ThreadFinished,
    ThreadStarted,
    ToolFinished,
    ToolStarted,
    UserMessage,
    Value,
)
from milepost.features.small.results import Gist, Printout, Written
from milepost.record import Chart, Record

ATTEMPT = "attempt"
"""The kind of `ProofRan` that gives an attempt its `written` or its `objections`."""
MENDING = "mending"


class Mend(Value):
    kind: str
    file: str
    column: str
    line: str = ""
    """Empty if there is no one way to mend it."""
    variable: str = ""
    rows: int = 0
    examples: tuple[str, ...] = ()
    value: str = ""
    becomes: Mapping[str, str] = {}
    flaw: str = ""
    """The id of the flaw that led to it."""
    since: int = 0


def mends(run: Run) -> list[Mend]:
    """Those of this turn. The auditor has them too, as a larger one is told the assumptions."""
    return [
        Mend(**mend, since=each.seq)
        for (kind, _), each in run.state.ledger.results.items()
        if kind == MENDING and each.seq > run.state.turns[-1].begins
        for mend in each.data["mends"]
    ]


@dataclass
class Attempt:
    code: str = ""
    own_code: str = ""
    """Without the remedies that it was begun with."""
    file: str = ""
    """The file that it wrote whole, if it is no script."""
    printout: Printout = field(default_factory=Printout)
    written: dict[str, Written] = field(default_factory=dict)
    """The files that were asked for, once they have been found in order."""
    fault: str = ""
    """What the model is told, if it failed."""
    objections: frozenset[str] = frozenset()
    """The codes of the coach's, or the ids of the flaws that it was sent back for."""
    seq: int = 0
    record: Record = field(default_factory=Record)
    was_put_in_words: bool = False
    """The model wrote an answer from its printout."""

    def chart(self, path: str) -> Chart | None:
        return next((chart for chart in reversed(self.record.charts) if chart.file == path), None)

    def gist(self, request: str) -> Gist:
        return Gist.of(self.printout.text, self.own_code, request)

    def remark(self, request: str) -> str:
        """A figure or a name that it printed beside its files. The request may well have asked for it."""
        if not self.written or self.printout.returned:
            return ""
        values, text = self.printout.values, self.printout.text
        gist = Gist.of(text, f"{self.own_code} {' '.join(self.written)}", request)
        is_brief = len(values) <= 3 and text.count("\n") < 2 and all(len(each.rows) == 1 for each in values)
        return text if is_brief and (gist.numbers or gist.names) else ""


@dataclass
class Dialogue:
    request: str = ""
    inputs: str = ""
    """The key of the overview in the log. It changes when files are added."""
    overview: str = ""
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
    _unheard: list[UserMessage] = field(default_factory=list)

    @classmethod
    def of(cls, run: Run, thread: Thread) -> Dialogue:
        state, chain = run.state, [thread.started]
        while chain[-1].copy_of:
            chain.append(state.threads[chain[-1].copy_of].started)
        first, names = chain[-1], {started.thread for started in chain}
        if first.role == "auditor":
            dialogue = cls("\n\n".join([state.started.goal, *state.guidance]), thread.id)
        elif run.has_full_planner:
            dialogue = cls(first.prompt)
        else:
            dialogue = cls(state.started.goal, first.thread or "")
            if state.planned_by != "engine":
                dialogue.steps = {m.id: m.goal for m in plans.leaves(state.plan) if not m.follow_up}
        for event in run.store.events(state.id):
            if event.thread in names or isinstance(event, UserMessage):
                dialogue._apply(event)
        if inputs := state.ledger.results.get(("inputs", dialogue.inputs)):
            dialogue.overview = inputs.data["overview"]
        for attempt in dialogue.attempts:
            attempt.own_code = attempt.code
            for mend in mends(run):
                attempt.own_code = attempt.own_code.replace(mend.line, "")
        return dialogue

    @classmethod
    def of_last(cls, run: Run, role: str) -> Dialogue:
        return cls.of(run, [each for each in run.state.threads.values() if each.started.role == role][-1])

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

    def has_heard(self, objection: str) -> bool:
        return any(attempt.fault and objection in attempt.objections for attempt in self.attempts)

    def _apply(self, event: Event) -> None:
        match event:
            case ThreadStarted():
                is_same = event.milestone == self.milestone
                if event.copy_of and is_same and self.answer and event.prompt:
                    self.mended_from = len(self.attempts)
                elif event.copy_of and not is_same and event.milestone in self.steps:
                    self.script_so_far = (self.last_that_worked or Attempt()).code
                    self.attempts, self.answer = [], ""
                self.milestone = event.milestone
            case UserMessage():
                self._unheard.append(event)
            case MessageAdded(kind="user"):
                self._hear(event)
            case MessageAdded(kind="feedback"):
                if not self.latest:
                    self.attempts.append(Attempt())
                self.attempts[-1].fault = event.text
            case ProofRan() if event.kind == ATTEMPT and self.attempts:
                attempt = self.attempts[-1]
                attempt.written |= {
                    path: Written(**file) for path, file in event.data.get("written", {}).items()
                }
                attempt.objections = frozenset(event.data.get("objections", ()))
            case ModelReplied(purpose="step", stop="length"):
                # What follows is a complaint about this reply, and not about the attempt before it.
                self.attempts.append(Attempt())
            case ModelReplied(purpose="step") if self.latest and not event.message.calls:
                self.latest.was_put_in_words = True
            case ToolStarted(name="python" | "write_file"):
                code = event.arguments.get("code") or event.arguments.get("content")
                self.attempts.append(
                    Attempt(str(code), file=str(event.arguments.get("path", "")), seq=event.seq)
                )
            case ToolFinished(name="python" | "write_file") if self.attempts:
                attempt, printout = self.attempts[-1], event.data.get("printout")
                attempt.record = Record.model_validate(event.data.get("record", {}))
                attempt.printout = Printout(**printout) if printout else Printout.of_text(event.output)
                if event.outcome != "ok":
                    attempt.fault = attempt.printout.error or event.output
            case ThreadFinished(status="done"):
                self.answer = event.summary

    def _hear(self, event: MessageAdded) -> None:
        # A planner may have heard those before it.
        while len(self._unheard) > 1 and not event.text.startswith(spoken(self._unheard[0])):
            del self._unheard[0]
        message = self._unheard.pop(0)
        if self.answer:
            self.earlier.append((self.request, self.answer))
        self.request = spoken(message) if self.answer else f"{self.request}\n{spoken(message)}"
        self.inputs = str(event.seq) if message.files else self.inputs
        self.attempts, self.mended_from, self.answer = [], None, ""
