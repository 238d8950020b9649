"""How a run stands. Every way in shows this one status."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import count
from typing import Any, Literal

from pydantic import Field

from milepost.config.run import Limits
from milepost.engine.budget import run_caps
from milepost.engine.plan import as_drafts
from milepost.engine.state import RunState
from milepost.events import (
    CheckRan,
    Event,
    InputRequested,
    Json,
    Milestone,
    Proof,
    RunStatus,
    RunStopped,
    Usage,
    Value,
    Verdict,
    Worded,
)
from milepost.store.base import RunSummary, Store, UnknownRun

Status = Literal["queued", "running", RunStatus]
_NEAR_THE_END = 20
_PAGE = 200


@dataclass(frozen=True)
class Standing:
    summary: RunSummary
    going: bool
    """Something drives the run or is about to, even if only to wait for an answer."""
    pending: list[InputRequested]

    @property
    def status(self) -> str:
        return self.summary.status


class RunRow(Value):
    id: str
    goal: str
    status: Status
    verdict: Verdict
    verified: bool
    usage: Usage
    started: str
    updated: str
    last_seq: int
    forked_from: str | None = None


class TurnResult(Value):
    """How the goal or one follow-up ended."""

    message: str
    seq: int = Field(description="Its `run_stopped` event.")
    status: RunStatus
    verdict: Verdict
    verified: bool
    answer: str
    reason: str
    proof: Proof


def turn_results(state: RunState) -> list[TurnResult]:
    return [
        TurnResult(**vars(turn.result), message=turn.message if number else state.started.goal)
        for number, turn in enumerate(state.turns)
        # A stop that has been resumed since was only a pause.
        if turn.result
        and (turn.result is state.stopped or turn.result.status == "done" or turn is not state.turns[-1])
    ]


class RunDetail(Worded, RunRow):
    """Share links show this too, so it holds no setting and no path of the host."""

    sentence = "reason"
    seq: int = Field(description="The last event that the rest of this describes.")
    model: str
    answer: str
    output: Any = Field(None, description="The answer as JSON, for a run with an `output_schema`.")
    reason: str
    proof: Proof = Field(description="The receipt for `answer`: whether to forward it, and why.")
    turns: list[TurnResult] = Field(
        description="The goal and each follow-up, with its own answer and receipt."
    )
    files: list[str] = Field(description="What the run made or changed, once it has stopped.")
    plan: list[Milestone]
    editable_plan: list[Json]
    proofs: dict[str, CheckRan] = Field(description="Each milestone's latest check, by its id.")
    action: str = Field("", description="For a run that is one fixed step, its name, such as `run_recipe`.")
    checks: dict[str, CheckRan | None] = Field(description="The user's own checks, by command.")
    pending: list[InputRequested]
    limits: dict[str, float]
    elapsed: float
    preapproved: int = Field(0, description="How many more calls an earlier yes covers.")


class Outline(RunState):
    """A run's state without its conversations, which take most of a fold's time and memory."""

    def apply(self, event: Event) -> None:
        if event.type not in ("model_replied", "tool_started", "tool_finished"):
            return super().apply(event)
        self._tick(event)
        if event.type == "model_replied":
            self.usage += event.usage
        elif event.type == "tool_finished":
            self.progress = None
        if thread := self.threads.get(event.thread or ""):
            thread.apply(event)
            # With no reply to join, results still close their calls but are not made into messages.
            thread.reply = None


@dataclass
class _Kept:
    state: RunState
    lock: threading.Lock = field(default_factory=threading.Lock)


class Statuses:
    def __init__(self, store: Store, launched_at: Callable[[str], int | None]) -> None:
        self._store, self._launched_at = store, launched_at
        # For the runs last asked about, only new events are folded.
        self._kept = lru_cache(64)(lambda run, started: _Kept(Outline.of(store.events(run, upto=1))))

    def of(self, run: str) -> Standing:
        return self._look(run, with_pending=True)

    def _look(self, run: str, *, with_pending: bool) -> Standing:
        # The inbox is read first, since letters move from it into the log.
        letters = [letter for _, letter in self._store.letters(run)]
        summary, pending = self._store.summary(run), []
        held = summary.status == "running"
        if queued := not held and self._is_queued(summary, letters):
            summary = replace(summary, status="queued", verdict="unchecked")
        if held or (with_pending and summary.status != "done"):
            with self._outline(summary) as state:
                pending = _unanswered(state, letters, going=held or queued)
                if held and pending and not letters and not state.stopped:
                    summary = replace(summary, status="waiting")
        return Standing(summary, held or queued, pending)

    def rows(self, owner: str | None, search: str, status: str | None) -> Iterator[RunSummary]:
        """Newest first. A run at rest costs no read of its log."""
        maybe = None if status in ("queued", "running") else status
        for offset in count(0, _PAGE):
            page = self._store.runs(owner=owner, search=search, maybe=maybe, limit=_PAGE, offset=offset)
            for row in page:
                if status not in (None, "queued", row.status) and row.status != "running":
                    continue
                if row.status == "running" or self._launched_at(row.id) is not None:
                    with suppress(UnknownRun):
                        row = self._look(row.id, with_pending=False).summary
                if status in (None, row.status):
                    yield row
            if len(page) < _PAGE:
                return

    def detail(self, run: str, at: int | None) -> RunDetail:
        now = self.of(run)
        if at is not None and at < now.summary.last_seq:
            state = Outline.of(self._store.events(run, upto=at))
            status = state.stopped.status if state.stopped else "waiting" if state.pending else "running"
            then = Standing(replace(now.summary, status=status), not state.stopped, state.pending)
            return _describe(then, state)
        with self._outline(now.summary) as state:
            return _describe(now, state)

    def results(self, run: str) -> list[RunStopped]:
        with self._outline(self._store.summary(run)) as state:
            return [turn.result for turn in state.turns if turn.result]

    def _is_queued(self, summary: RunSummary, letters: list[Json]) -> bool:
        """To the store, a run that waits for a worker, or has lost one, looks stopped."""
        since = self._launched_at(summary.id)
        if since is None or summary.status == "queued":
            return summary.status == "queued"
        if summary.status not in ("interrupted", "failed") and any(
            each["kind"] != "stop" for each in letters
        ):
            return True
        # Only notices, snapshots and compactions follow a stop.
        after = max(since, summary.last_seq - _NEAR_THE_END)
        tail = self._store.events(summary.id, after=after, upto=summary.last_seq)
        return not any(isinstance(event, RunStopped) for event in tail)

    @contextmanager
    def _outline(self, summary: RunSummary) -> Iterator[RunState]:
        kept = self._kept(summary.id, summary.started)
        with kept.lock:
            if kept.state.seq > summary.last_seq:
                kept.state = Outline.of(self._store.events(summary.id, upto=1))
            for event in self._store.events(summary.id, after=kept.state.seq, upto=summary.last_seq):
                kept.state.apply(event)
            yield kept.state


def _unanswered(state: RunState, letters: list[Json], *, going: bool) -> list[InputRequested]:
    """Without those whose answer is in the inbox, or that the driver is about to allow by itself."""
    answered = {letter["answer"]["request"] for letter in letters if letter["kind"] == "answer"}
    never_asks = state.settings.get("approve") == "never"
    unanswered = [r for r in state.pending if r.request not in answered]
    return [
        r
        for r in unanswered
        if r.is_about_host or not (going and r.kind == "approval" and (never_asks or state.covers(r)))
    ]


def _describe(standing: Standing, state: RunState) -> RunDetail:
    stopped = None if standing.going else state.stopped
    model = state.settings.get("model", {}).get("name", "")
    provider, _, rest = model.partition("/")
    return RunDetail(
        **vars(
            replace(standing.summary, verdict=stopped.verdict if stopped else "unchecked", usage=state.usage)
        ),
        seq=state.seq,
        model=provider if provider in ("manual", "recorded") or rest.startswith(("/", "~")) else model,
        answer=stopped.answer if stopped else "",
        output=stopped.output if stopped else None,
        reason=stopped.said if stopped else "",
        proof=stopped.proof if stopped else Proof(),
        turns=turn_results(state),
        files=list(stopped.files) if stopped else [],
        plan=list(state.plan),
        editable_plan=as_drafts(state.plan),
        action=state.started.action.name if state.started.action else "",
        proofs=dict(state.checks),
        checks={command: state.gates.get(command) for command in state.started.checks},
        pending=standing.pending,
        limits=run_caps(Limits.model_validate(state.settings.get("limits", {}))),
        elapsed=state.elapsed,
        preapproved=state.preapproved,
        forked_from=state.started.forked_from,
    )
