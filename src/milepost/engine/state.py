"""A run's state: a fold over its events, and the only thing that the loops decide from."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from milepost.config.load import merge
from milepost.disk import shown
from milepost.engine import plan as plans
from milepost.engine.exposure import Exposure
from milepost.engine.last_runs import LastRuns
from milepost.engine.thread import ACTION_CALL, NO_MODEL, Call, Thread
from milepost.events import (
    Brief,
    CheckRan,
    Compacted,
    Event,
    InputAnswered,
    InputRequested,
    Json,
    MessageAdded,
    MilestoneFinished,
    MilestoneStarted,
    ModelReplied,
    Notice,
    PlanChanged,
    ProofRan,
    RunResumed,
    RunStarted,
    RunStopped,
    SnapshotTaken,
    ThreadFinished,
    ThreadStarted,
    ToolFinished,
    ToolStarted,
    Usage,
    UserMessage,
)
from milepost.proof.ledger import Ledger
from milepost.store.base import Store
from milepost.text import Answer, brief

_MOST_KEPT = 2
_LONGEST_QUESTION = 1000


def spoken(message: UserMessage) -> str:
    """A person's message as a model reads it."""
    files = f"Files added to the workspace: {', '.join(map(shown, message.files))}" if message.files else ""
    return "\n\n".join(filter(None, (message.text, files)))


@dataclass
class Turn:
    """The goal or a follow-up, and the work on it. A stop that leaves work open does not end a turn."""

    begins: int
    """The number of its first event: the run's start, or the follow-up's `PlanChanged`."""
    tree: str | None = None
    """The files when it began."""
    result: RunStopped | None = None
    """Its latest stop, with its answer and receipt. None if a follow-up overtook it before any."""
    message: str = ""
    """What a follow-up said."""
    heard: int = 0
    """How much of the run's `guidance` came before it."""
    brief: Brief = field(default_factory=Brief.model_construct)


@dataclass
class RunState:
    started: RunStarted
    settings: Json
    seq: int = 0
    stopped: RunStopped | None = None
    """Set while the last stop has not been resumed."""
    turns: list[Turn] = field(default_factory=lambda: [Turn(1)])
    begun: bool = False
    resumed_at: int = 0
    terms_at: int = 0
    """The last resume that changed the user's checks, or what the work may change. An earlier proof is out of date."""
    adopted: bool = False
    missed_snapshot: bool = False
    usage: Usage = field(default_factory=Usage)
    known_cost: float = 0.0
    """The dollars that count against the run's cap."""
    elapsed: float = 0.0
    """Seconds of work, without the time spent stopped or waiting for a person."""
    clock: float = 0.0

    plan: plans.Plan = ()
    planned_by: str = ""
    plan_seq: int = 0
    plan_reason: str = ""
    used_ids: set[str] = field(default_factory=set)
    revisions: int = 0
    setback: str = ""
    """Why the plan must be revised before work goes on."""
    asked_for_plan: bool = False
    """The actor has passed the latest message on to the planner."""
    failures: Counter[tuple[str | None, str | None]] = field(default_factory=Counter)
    """How often each check has failed a milestone on the same files."""
    checked_before: set[str] = field(default_factory=set)
    checks: dict[str, CheckRan] = field(default_factory=dict)
    """Each milestone's latest check after work: its proof."""
    gates: dict[str, CheckRan] = field(default_factory=dict)
    answer: str = ""
    ledger: Ledger = field(default_factory=Ledger)

    threads: dict[str, Thread] = field(default_factory=dict)
    current: Thread | None = None
    """The top-level conversation whose outcome the plan has not taken up yet."""
    last_actor: str | None = None
    times_stuck: int = 0
    stuck_on: frozenset[int] = frozenset()
    windows: dict[str, int] = field(default_factory=dict)
    progress: Notice | None = None
    """The latest word on how far the call under way has come."""
    replies: int = 0
    labels: int = 0
    past_calls: dict[str, tuple[int, int]] = field(default_factory=dict)
    """From a label or a provider's id to the numbers of its two events."""
    kept_things_alive: bool = False
    """It has had Python variables or a background job, which a stop can take away."""
    tainted: bool = False
    exposure: Exposure = field(default_factory=Exposure)
    sources: dict[str, None] = field(default_factory=dict)

    requests: dict[str, InputRequested] = field(default_factory=dict)
    answers: dict[str, InputAnswered] = field(default_factory=dict)
    review: str = ""
    """The request to review the plan, until its answer has been acted on."""
    preapproved: int = 0
    always_allowed: list[InputRequested] = field(default_factory=list)
    unheard: list[UserMessage] = field(default_factory=list)
    guidance: list[str] = field(default_factory=list)
    letters: set[str] = field(default_factory=set)

    spans: list[tuple[str, str]] = field(default_factory=list)
    """First and last snapshot of each stretch in which only the run changed the workspace."""
    uncertain: set[int] = field(default_factory=set)
    """The positions of the spans whose changes may have been the user's instead."""
    foreign: set[int] = field(default_factory=set)
    """Of those, the ones that the sandbox is known not to have written."""

    @classmethod
    def of(cls, events: Iterable[Event]) -> RunState:
        iterator = iter(events)
        first = next(iterator)
        assert isinstance(first, RunStarted)
        state = cls(first, first.settings, first.seq, exposure=Exposure.of(first))
        for event in iterator:
            state.apply(event)
        return state

    @property
    def id(self) -> str:
        return self.started.run

    @property
    def tree(self) -> str | None:
        return self.spans[-1][1] if self.spans else None

    @property
    def unseen(self) -> bool:
        """Whether the run may have changed files since its last snapshot: it crashed, or the disk filled."""
        return self.stopped is None or self.missed_snapshot

    @property
    def imported(self) -> bool:
        """Whether it came from a bundle, and has not been resumed here yet."""
        return self.started.imported and not self.adopted

    @property
    def action_is_over(self) -> bool:
        """For a run that is one fixed call: whether that has its result."""
        return bool(self.started.action and self.past_calls and self.current and not self.current.calls)

    @property
    def pending(self) -> list[InputRequested]:
        """Questions and approvals that nobody has answered, and whose call still waits."""
        waiting = {
            label for t in self.threads.values() for label, call in t.calls.items() if not call.finished
        }
        return [
            request
            for name, request in self.requests.items()
            if name not in self.answers
            and (name in self.exposure.open or not request.is_about_host)
            and (
                name == self.review if request.kind == "plan" else not request.call or request.call in waiting
            )
        ]

    def said_in(self, turn: Turn) -> list[str]:
        """The goal or follow-up, and all that the user said during the work on it."""
        until = next((later.heard for later in self.turns if later.begins > turn.begins), None)
        heard = self.guidance[turn.heard : until]
        return [self.started.goal, *heard] if turn is self.turns[0] else heard or [turn.message]

    def covers(self, request: InputRequested) -> bool:
        """An earlier yes stands for this call. "Always" means the same tool or, at high risk, the same call."""
        return bool(self.preapproved) or any(
            earlier.name == request.name
            and (request.risk != "high" or earlier.arguments == request.arguments)
            for earlier in self.always_allowed
            if not (request.host or request.unlocks or request.uncopied)
        )

    @property
    def at_rest(self) -> bool:
        """All planned work is finished. A follow-up may have failed since."""
        unfinished = plans.open_leaves(self.plan)
        if not unfinished:
            return bool(self.plan) and not self.setback
        return all(m.follow_up and m.status == "failed" for m in unfinished)

    def apply(self, event: Event) -> None:
        self._tick(event)
        if letter := getattr(event, "letter", None):
            self.letters.add(letter)
        self.ledger.apply(event)
        self.exposure.apply(event)
        thread = self.threads.get(event.thread or "")
        match event:
            case Notice(code="run.no_snapshot"):
                self.missed_snapshot = True
            case Notice(code="run.asking_again"):
                self.preapproved, self.always_allowed = 0, []
            case Notice(code="run.progress"):
                self.progress = event
            case RunResumed():
                self._resumed(event)
            case RunStopped():
                self.stopped, earlier = event, self.turns[-1].result
                # A follow-up that stops before it has begun must not take the last turn's answer away.
                unbegun = self.at_rest and (self.unheard or event.status == "interrupted")
                if not (unbegun and earlier and earlier.status == "done"):
                    self.turns[-1].result = event
                if event.status in ("done", "failed", "stuck"):
                    self.preapproved = 0
            case UserMessage():
                self._told(event)
            case MessageAdded(kind="user"):
                self.guidance.append(spoken(self.unheard.pop(0)))
            case PlanChanged() | MilestoneStarted() | CheckRan() | MilestoneFinished():
                self._progress(event, thread)
            case ProofRan() if event.milestones:
                self.plan = event.milestones
            case ThreadStarted():
                thread = self.threads[event.thread or ""] = Thread.begin(
                    event, self.threads.get(event.copy_of or "")
                )
                if event.parent is None:
                    self.current = thread
                if event.role == NO_MODEL and (action := self.started.action):
                    thread.calls[ACTION_CALL] = Call(action.model_copy(update={"label": ACTION_CALL}))
            case ThreadFinished() if thread and thread.started.parent is None:
                self._ended(event, thread)
            case ModelReplied():
                self.usage += event.usage
                self.known_cost += event.usage.charge
                asked = event.purpose == "tool" or (thread and thread.started.role != "action")
                self.replies += bool(asked and not event.lost)
                self.labels += len(event.message.calls)
            case ToolFinished() if thread:
                self._called(event, thread)
            case Compacted(window=int(window)) if thread:
                self.windows[thread.model] = window
            case InputRequested():
                self.requests[event.request] = event
                if event.kind == "plan":
                    self.review = event.request
            case InputAnswered():
                self._answered(event)
            case SnapshotTaken():
                self._snapshot(event)
        if thread:
            thread.apply(event)
        if event.seq == self.started.forked_at:
            self.preapproved, self.always_allowed = 0, []

    def _tick(self, event: Event) -> None:
        now = datetime.fromisoformat(event.time).timestamp()
        waiting = len(self.requests) > len(self.answers) and self.pending
        if self.begun and not waiting and not isinstance(event, RunResumed):
            self.elapsed += max(0.0, now - self.clock)
        if event.seq == self.started.forked_at:
            self.elapsed = 0.0
        self.begun |= not isinstance(event, SnapshotTaken)
        self.seq, self.clock = event.seq, now

    def _resumed(self, event: RunResumed) -> None:
        self.missed_snapshot = False
        old, new = self.settings.get("proof", {}), event.settings.get("proof", {})
        changed = [name for name in ("checks", "may_change") if name in new and new[name] != old.get(name)]
        self.terms_at = event.seq if changed else self.terms_at
        if "checks" in changed:
            self.started = self.started.model_copy(update={"checks": tuple(new["checks"])})
        if event.adopted:
            self._adopt()
        model = self.settings.get("model")
        self.stopped, self.settings = None, merge(self.settings, event.settings)
        self.resumed_at = event.seq
        if self.settings.get("model") != model:
            # What was learnt of the old model, and a fallback from it, say nothing about the new one.
            self.windows.clear()
            for thread in self.threads.values():
                if not thread.finished and not thread.escalated:
                    thread.use_model(thread.started.model)

    def _adopt(self) -> None:
        self.adopted, self.settings, self.windows, self.always_allowed = True, {}, {}, []
        for thread in self.threads.values():
            thread.started = thread.started.model_copy(update={"model": ""})
            thread.use_model("")

    def _snapshot(self, event: SnapshotTaken) -> None:
        self.missed_snapshot = False
        self.turns[0].tree = self.turns[0].tree or event.tree
        if event.uncertain and self.tree:
            self.uncertain.add(len(self.spans))
            self.foreign.update([len(self.spans)] * event.foreign)
            self.spans.append((self.tree, event.tree))
        if event.outside:
            self.gates.clear()
        if event.outside or event.uncertain or not self.spans:
            self.spans.append((event.tree, event.tree))
        else:
            self.spans[-1] = (self.spans[-1][0], event.tree)

    def _told(self, message: UserMessage) -> None:
        """A person's word gives a run that had run out of ideas a fresh start."""
        self.unheard.append(message)
        self._start_afresh()

    def _start_afresh(self) -> None:
        self.revisions, self.times_stuck, self.stuck_on = 0, 0, frozenset()
        self.failures.clear()
        current = self.current
        if current and current.finished and not current.started.milestone:
            self._planner_ended(current.finished)

    def _ended(self, event: ThreadFinished, thread: Thread) -> None:
        if event.status == "stuck":
            self.times_stuck += 1
            self.stuck_on = frozenset(move.action for move in list(thread.moves)[-4:])
        if self.unheard and thread is self.current and thread.started.role == "planner":
            self._planner_ended(event)

    def _planner_ended(self, event: ThreadFinished) -> None:
        """A planner that gave up before the user's latest word does not have the last one."""
        if event.status != "done":
            self.current = None
            if self.unheard and not plans.open_leaves(self.plan):
                self.setback = ""

    def _progress(
        self, event: PlanChanged | MilestoneStarted | CheckRan | MilestoneFinished, thread: Thread | None
    ) -> None:
        match event:
            case PlanChanged():
                self._planned(event, thread)
            case MilestoneStarted():
                self.plan = plans.update(self.plan, event.milestone, status="active")
                self.review = ""
                self.checked_before.discard(event.milestone)
                self.checks.pop(event.milestone, None)
                self.gates.clear()
            case CheckRan(phase="before"):
                self.checked_before.add(event.milestone or "")
            case CheckRan():
                if event.phase == "gate":
                    self.gates[event.command] = event
                else:
                    self.checks[event.milestone or ""] = event
                if thread and not event.passed:
                    thread.failed_checks += 1
            case MilestoneFinished():
                outcome = event.model_dump(include={"status", "summary", "lessons"})
                self.plan = plans.update(self.plan, event.milestone, **outcome)
                self.answer, self.current, self.last_actor = event.said, None, event.thread
                if event.status == "failed":
                    self.setback = f"Milestone {event.milestone} was not finished."
                    self.failures[plans.find(self.plan, event.milestone).check, self.tree] += 1
                else:
                    self.times_stuck, self.stuck_on = 0, frozenset()

    def _planned(self, event: PlanChanged, thread: Thread | None) -> None:
        passed_on = bool(thread and thread.started.milestone)
        follows_up = event.by == "engine" and any(m.follow_up for m in plans.open_leaves(event.milestones))
        self.revisions += bool(plans.open_leaves(self.plan)) and event.by == "planner"
        self.plan, self.plan_seq = event.milestones, event.seq
        self.used_ids.update(milestone.id for milestone in event.milestones)
        self.setback = ""
        if self.review in self.answers:
            self.review = ""
        elif self.review:
            shown = {"arguments": {"milestones": plans.as_drafts(self.plan)}}
            self.requests[self.review] = self.requests[self.review].model_copy(update=shown)
        if passed_on:
            self.asked_for_plan, self.last_actor = True, event.thread
            self.setback = f"The user's latest message needs milestones. The actor says: {event.reason}"
        elif follows_up:
            self.preapproved, self.asked_for_plan = 0, False
            message = "\n\n".join(m.text for m in self.unheard)
            self.turns.append(Turn(event.seq, self.tree, message=message, heard=len(self.guidance)))
        else:
            self.planned_by, self.plan_reason = event.by, event.reason
        if event.brief:
            self.turns[-1].brief = event.brief
        if thread:
            self.current = None

    def _called(self, event: ToolFinished, thread: Thread) -> None:
        call, self.progress = thread.calls[event.call], None
        assert isinstance(call.started, ToolStarted)
        self.past_calls[event.call] = (call.started.seq, event.seq)
        # A server's id must not hide a label that is spelt the same.
        if not re.fullmatch(r"c\d+", call.request.id):
            self.past_calls[call.request.id] = self.past_calls[event.call]
        self.tainted |= event.untrusted
        self.kept_things_alive |= event.name == "python" or bool(call.started.arguments.get("background"))
        self.sources.update(dict.fromkeys(event.sources))

    def _answered(self, event: InputAnswered) -> None:
        self.answers[event.request] = event
        request = self.requests[event.request]
        if request.is_about_host:
            return
        if request.kind == "approval":
            self.preapproved = event.next_calls if event.approved else 0
            self.always_allowed += [request] * (event.approved and event.keep)
        elif request.kind == "plan" and not (event.approved and event.arguments is not None):
            self.review = ""
        if request.kind == "plan" and not event.approved:
            self.setback = f"The user turned the plan down. {event.text}".strip()
        if event.text and request.call is None:
            # With no call's result to carry them, the words go to this conversation and to all later ones.
            self.guidance.append(event.text)
            if self.current:
                self.current.say(f"The user added: {event.text}", pin=True)
        elif event.text and request.kind == "question" and not self.started.action:
            self.guidance.append(Answer.to(brief(request.text, _LONGEST_QUESTION), event.text))


def state_of(store: Store, run: str, upto: int | None = None) -> RunState:
    store.summary(run)  # Raises for a run that is not there.
    return RunState.of(store.events(run, upto=upto))


class States:
    """The states of the last runs to stop here, so that a follow-up need not fold its whole conversation again."""

    def __init__(self, store: Store) -> None:
        self._store, self._kept = store, LastRuns[RunState](_MOST_KEPT)

    def of(self, run: str) -> RunState:
        """For a quick look. It may be the one that the run's next stretch of work goes on to change."""
        state = self._kept.get(run)
        return state if state and self._is_current(state) else state_of(self._store, run)

    def take(self, run: str) -> RunState:
        """For the holder of the run's claim."""
        state = self._kept.take(run)
        return state if state and self._is_current(state) else state_of(self._store, run)

    def keep(self, state: RunState) -> None:
        self._kept.keep(state.id, state)

    def forget(self, run: str | None) -> None:
        self._kept.forget(run)

    def _is_current(self, state: RunState) -> bool:
        """Erasing a note from memory rewrites the start of each log that was told of it."""
        ends_there = self._store.summary(state.id).last_seq == state.seq
        first = next(self._store.events(state.id, upto=1))
        return ends_there and first.model_copy(update={"checks": state.started.checks}) == state.started
