"""Runs a suite unattended. Running it again goes on where it stopped."""

from __future__ import annotations

import asyncio
import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from importlib.metadata import version
from pathlib import Path

from milepost import secrets
from milepost.config.load import merge, overlay
from milepost.engine.budget import daily_caps
from milepost.engine.state import RunState
from milepost.errors import MilepostError, UsageError
from milepost.evals import checking
from milepost.evals.endings import had_its_chance
from milepost.evals.pages import serving, with_site
from milepost.evals.results import Header, Result, Results
from milepost.evals.tasks import Suite, Task
from milepost.events import Delta, Event, Json
from milepost.locks import file_lock
from milepost.runs.service import Runs

_UNATTENDED = {"approve": "never", "questions": False, "plan": {"review": False}, "memory": {"learn": False}}
_FAULTS_IN_A_ROW = 3


@dataclass
class Evaluation:
    runs: Runs
    suite: Suite
    changes: Json
    results: Results
    on_status: Callable[[str], None] = lambda text: None

    @classmethod
    @contextmanager
    def open(
        cls, runs: Runs, suite: Suite, changes: Json, output: Path | None = None
    ) -> Iterator[Evaluation]:
        changes = merge(_UNATTENDED, changes)
        settings = secrets.redact_json(runs.settings_for(changes))
        # A daily cap decides when a task runs and not how, so it may be raised halfway.
        limits = {key: value for key, value in settings.get("limits", {}).items() if "daily" not in key}
        header = Header(
            suite=suite.name,
            harness=f"milepost {version('milepost')}",
            model=settings["model"].get("name", ""),
            settings=settings | {"limits": limits},
        )
        conditions = _short(json.dumps(header.model_dump(), sort_keys=True))
        path = output or Path(f"eval-{suite.name}-{conditions}.jsonl")
        with file_lock(runs.home / "locks" / f"eval-{_short(str(path.resolve()))}", wait=False) as held:
            if not held:
                raise UsageError(f"Another eval is writing {path}. Wait for it, or name another --output.")
            yield cls(runs, suite, changes, Results.open(path, header))

    def __post_init__(self) -> None:
        self._digests = {task.id: task.digest() for task in self.suite.tasks}

    def outcomes(self) -> list[Result]:
        """One for each task. A result from before the task was edited does not count."""
        return [
            result
            if (result := self.results.tasks.get(name)) and result.digest == digest
            else Result(task=name, passed=None, detail="Not finished.")
            for name, digest in self._digests.items()
        ]

    async def run(self, jobs: int = 1, on_result: Callable[[Result], None] = lambda result: None) -> None:
        unscored = {result.task: result for result in self.outcomes() if result.passed is None}
        # Tasks that met a fault last time go last, so that they cannot keep the others from their turn.
        queue = [task for task in self.suite.tasks if task.id in unscored]
        queue.sort(key=lambda task: bool(unscored[task.id].run))
        in_a_row = 0

        async def work() -> None:
            nonlocal in_a_row
            while queue and in_a_row < _FAULTS_IN_A_ROW:
                result = await self._attempt(queue.pop(0))
                in_a_row = in_a_row + 1 if result.passed is None and result.status != "waiting" else 0
                self.results.add(result)
                on_result(result)

        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(min(jobs, len(queue))):
                    workers.create_task(work())
        except ExceptionGroup as group:
            raise group.exceptions[0] from None
        if queue:
            self.on_status(f"Stopped early: {_FAULTS_IN_A_ROW} tasks in a row could not be scored.")

    async def _attempt(self, task: Task) -> Result:
        digest = self._digests[task.id]
        run = f"{digest[:8]}-eval-{self.results.header.id}"
        fields: Json = {"task": task.id, "digest": digest, "run": run, "passed": None}
        try:
            state = await self._finish(task, run)
            assert state.stopped
            fields |= state.stopped.model_dump(include={"status", "verdict", "verified", "answer"})
            if task.typed and state.stopped.output is not None:
                fields["answer"] = task.typed.in_form(state.stopped.output)
            fields |= state.usage.model_dump(include={"input_tokens", "output_tokens", "steps", "cost"})
            fields |= {"seconds": round(state.elapsed, 2), "detail": state.stopped.reason}
            if had_its_chance(state):
                workspace, settings = self.runs.workspace(run), self.runs.settings_of(state)
                faults = await checking.faults(task, fields["answer"], workspace, settings.sandbox)
                detail = "; ".join(filter(None, (*faults, state.stopped.reason)))
                fields |= {"passed": not any(faults), "detail": detail}
        except UsageError:
            # Wrong settings would fail every task alike.
            raise
        except MilepostError as error:
            fields["detail"] = str(error)
        return Result(**secrets.redact_json(fields))

    async def _finish(self, task: Task, run: str) -> RunState:
        runs = self.runs
        state = runs.state(run) if runs.exists(run) else None
        if state and had_its_chance(state):
            return state
        self._check_daily_caps()
        # The model has been told the pages' address, so a resumed run needs the same one.
        port = (
            int(state.settings["sandbox"]["allow_hosts"][-1].rpartition(":")[2])
            if state and task.pages
            else 0
        )
        with serving(task.pages, port) as host:
            if state is None:
                await self._create(task, run, host)
            limits = {"limits": runs.settings_for(self.changes).get("limits", {})}
            await runs.attend(run, self._listen, changes=limits if state else None)
        return runs.state(run)

    async def _create(self, task: Task, run: str, host: str) -> None:
        runs, changes = self.runs, self.changes
        sandbox = overlay(runs.settings(), changes).sandbox
        if host:
            changes = merge(changes, {"sandbox": {"allow_hosts": [*sandbox.allow_hosts, host]}})
        if task.typed:
            changes = merge(changes, {"output_schema": task.typed.output_schema})
        goal = with_site((task.typed or task).goal, host)
        with checking.scratch() as folder:
            files = await checking.inputs_of(task, folder, sandbox)
            # An account of its own has no memory, skills or stored tools to read.
            runs.start(goal, files=files, changes=changes, owner=run, run=run)

    def _check_daily_caps(self) -> None:
        """The engine keeps these by account and each task has its own, so they are summed here."""
        records = self.runs.records.records("spend").items()
        today = [spent for key, spent in records if key.startswith(str(date.today())) and "-eval-" in key]
        for what, cap in daily_caps(overlay(self.runs.settings(), self.changes).limits).items():
            if 0 < sum(spent.get(what, 0) for spent in today) >= cap:
                raise MilepostError(
                    f"Evals have reached the daily limit. Go on tomorrow, or raise limits.daily_{what}."
                )

    def _listen(self, event: Event | Delta) -> None:
        if isinstance(event, Delta) and event.kind == "status":
            self.on_status(event.text)


def _short(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
