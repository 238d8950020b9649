"""What the log says that proof needs. Part of a run's state, so it is folded from events alone."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf

from milepost.events import (
    CheckRan,
    Event,
    MessageAdded,
    MilestoneFinished,
    Note,
    ProofRan,
    RunResumed,
    RunStopped,
    SnapshotTaken,
    ThreadFinished,
    ThreadStarted,
    ToolFinished,
    ToolStarted,
)

BY_A_CHECK = "check"
EXAMINERS = ("auditor", "reader")
_INSTALLED = (
    r"site-?packages|sitecustomize|usercustomize|\.pth\b|venv/bin|\.bashrc|VIRTUAL_ENV|__file__|\$\(which"
)


@dataclass
class Step:
    """From one snapshot to the next."""

    before: str
    event: SnapshotTaken
    by: str = ""
    """The label of the call that made the change, or `BY_A_CHECK`."""

    @property
    def is_by_others(self) -> bool:
        return self.event.outside or self.event.foreign


@dataclass
class Ledger:
    steps: list[Step] = field(default_factory=list)
    tree: str = ""
    version: int = 0
    """Counts the changes to the files, without those that checks left behind."""
    stretches: dict[str, range] = field(default_factory=dict)
    """The steps of each milestone that was done, failed attempts included."""
    done_at: dict[str, int] = field(default_factory=dict)
    """The version that each of them ended on."""
    finished_at: dict[str, int] = field(default_factory=dict)
    """The number of the event that ended each."""
    done_steps: int = 0
    checks: dict[str, tuple[int, CheckRan]] = field(default_factory=dict)
    failed_before: set[tuple[str | None, str]] = field(default_factory=set)
    results: dict[tuple[str, str], ProofRan] = field(default_factory=dict)
    touched_packages: bool = False
    last_call: str = ""
    """The latest call that could be a source."""
    roles: dict[str, ThreadStarted] = field(default_factory=dict)

    claim: ThreadFinished | None = None
    """The active milestone's last accepted `done`. It stands if mending fails."""
    unsent: ProofRan | None = None
    """Findings for the actor whose conversation has not been opened yet."""
    sent: list[tuple[Note, ...]] = field(default_factory=list)
    """The findings of each round of mending since the last answer."""
    reviews: list[Note] = field(default_factory=list)
    """What the planner changed in checks after the work."""
    in_force_since: dict[str, int] = field(default_factory=dict)
    """By check, the resume that last gave it, or else the first stop at which it passed with nothing in dispute."""
    answers: list[RunStopped] = field(default_factory=list)
    """Each `done` stop."""
    assumptions: dict[str, tuple[int, list[str]]] = field(default_factory=dict)
    """By milestone: the number of the last submit that declared any, and their texts. An empty list may be declared."""

    def declared(self, after: int, until: float = inf) -> list[str] | None:
        """The assumptions that were listed between two events. None if no submit gave a list."""
        lists = [texts for seq, texts in self.assumptions.values() if after < seq < until]
        return list(dict.fromkeys(text for texts in lists for text in texts)) if lists else None

    def result_of(self, command: str) -> CheckRan | None:
        """On the files as they are now."""
        version, result = self.checks.get(command, (-1, None))
        return result if version == self.version else None

    def are_old(self, commands: Sequence[str], begins: int) -> bool:
        """They were there before the follow-up that `begins` at that event, and so say nothing of what it asks."""
        return all(self.in_force_since.get(command, begins) < begins for command in commands)

    def is_of_turn(self, milestone: str, begins: int) -> bool:
        """It had not ended before the turn that `begins` at that event."""
        return self.finished_at.get(milestone, begins) >= begins

    def stretch(self, milestone: str) -> range:
        return self.stretches.get(milestone, range(self.done_steps, len(self.steps)))

    def apply(self, event: Event) -> None:
        match event:
            case SnapshotTaken():
                if self.tree:
                    self.steps.append(Step(self.tree, event))
                self.tree, self.version = event.tree, self.version + 1
            case ToolStarted(name="shell" | "python" | "write_file" | "edit_file"):
                self.touched_packages |= bool(re.search(_INSTALLED, str(event.arguments)))
            case ToolFinished():
                self._blame(event.seq, event.call)
                thread = self.roles[event.thread or ""]
                if event.name != "submit" and thread.role not in (*EXAMINERS, "planner"):
                    self.last_call = event.call
                elif thread.milestone and "assumptions" in event.data:
                    self._assumed(thread.milestone, event.seq, event.data["assumptions"])
            case CheckRan():
                self._checked(event)
            case ProofRan():
                self._proved(event)
            case ThreadStarted():
                self.roles[event.thread or ""] = event
                self.unsent = self.unsent if event.parent else None
            case ThreadFinished(status="done") if self.roles[event.thread or ""].milestone:
                self.claim = event
            case MessageAdded(kind="user"):
                self.claim = None
            case MilestoneFinished():
                self._finished(event)
            case RunResumed(adopted=False):
                given = event.settings.get("proof", {}).get("checks", ())
                self.in_force_since |= dict.fromkeys(given, event.seq)
            case RunStopped(status="done"):
                self.answers.append(event)
                self.sent = []
                for command, (_, result) in self.checks.items():
                    if result.passed and event.verdict != "disputed":
                        self.in_force_since.setdefault(command, event.seq)

    def _assumed(self, milestone: str, seq: int, texts: list[str]) -> None:
        """An empty list after mending takes back nothing of the same milestone."""
        if texts or milestone not in self.assumptions:
            self.assumptions[milestone] = seq, texts

    def _blame(self, seq: int, by: str) -> bool:
        """A call's or a check's snapshot is the event before its result."""
        last = self.steps[-1].event if self.steps else None
        if not last or last.seq != seq - 1 or last.outside or last.uncertain:
            return False
        self.steps[-1].by = by
        return True

    def _checked(self, event: CheckRan) -> None:
        self.version -= self._blame(event.seq, BY_A_CHECK)
        if event.phase != "before":
            self.checks[event.command] = self.version, event
        elif not event.passed:
            self.failed_before.add((event.milestone, event.command))

    def _proved(self, event: ProofRan) -> None:
        self.results[event.kind, event.key] = event
        if event.kind == "mend":
            self.unsent = event
            self.sent.append(event.notes)
        elif event.kind == "review":
            self.reviews += event.notes

    def _finished(self, event: MilestoneFinished) -> None:
        self.claim = self.unsent = None
        if event.status != "failed":
            self.stretches[event.milestone] = self.stretch(event.milestone)
            self.finished_at[event.milestone] = event.seq
            self.done_at[event.milestone], self.done_steps = self.version, len(self.steps)
