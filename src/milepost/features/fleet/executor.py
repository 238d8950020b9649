"""Hands runs to the fleet's workers."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from temporalio.client import Client

from milepost.engine.core import Engine
from milepost.engine.extension import does_a_job
from milepost.engine.run import Listener, Person
from milepost.errors import MilepostError, UsageError
from milepost.events import Json
from milepost.features.fleet.attending import Attendance
from milepost.features.fleet.connection import connect, temporal_errors
from milepost.features.fleet.idle_log import log_stop
from milepost.features.fleet.local_copy import LocalCopy
from milepost.features.fleet.memory_exchange import share
from milepost.features.fleet.workflow import Order, RunWorkflow, Wake, workflow_id
from milepost.locks import file_lock
from milepost.messages import coded
from milepost.runs.background import LoopThread, end
from milepost.runs.executors import LocalExecutor
from milepost.runs.launches import Launches
from milepost.store.base import OwnershipLost, RunBusy

_SHARE_SECONDS = 10


class TemporalExecutor:
    def __init__(self, engine: Engine, local: LocalExecutor, *, here: bool = False) -> None:
        """A run that cannot travel goes to `local`, and with `here` every run does."""
        self._engine, self._fleet, self._local, self._here = engine, engine.settings.fleet, local, here
        self._launches = Launches(engine)
        self._thread = LoopThread()  # Temporal's client must stay on the loop that connected it.
        self._client: Client | None = None
        self._sharing: dict[str, asyncio.Task[None]] = {}

    def launch(self, run: str, changes: Json) -> None:
        (self._local.launch if self._why_here(run, changes) else self.submit)(run, changes)

    def submit(self, run: str, changes: Json) -> None:
        summary = self._engine.store.summary(run)
        share(self._engine, summary.owner)
        self._launches.add(run)
        try:
            self._thread.submit(self._wake(run, summary.owner, Wake(summary.last_seq, changes))).result()
        except MilepostError as error:
            self._launches.remove(run)
            raise type(error)(coded("fleet.run_kept", cause=error, run=run)) from None

    async def attend(self, run: str, changes: Json, listener: Listener, person: Person | None) -> None:
        reason = self._why_here(run, changes)
        attendance = Attendance(self._engine, run, listener, self.launched_at, self.submit)
        if not reason and not self._here:
            return await attendance.follow(changes, person)
        if not self._here:
            attendance.say(f"This runs here and not on a worker, because {reason}.")
        with attendance.files_here():
            self._launches.remove(run)
            await self._local.attend(run, changes, listener, person)

    def launched_at(self, run: str) -> int | None:
        return self._local.launched_at(run) or self._launches.launched_at(run)

    def withdraw(self, run: str) -> bool:
        """No worker may come to read a letter. One that does come leaves a run that has stopped since."""
        with suppress(RunBusy, OwnershipLost):
            if self._local.launched_at(run) is None:
                log_stop(self._engine.store, self._engine.state(run), "interrupted", coded("run.stopped"))
                return True
        return False

    def workspace(self, run: str) -> Path:
        state = self._engine.state(run)
        if state.tree and not self._here and not self._why_here(run, {}):
            with file_lock(self._engine.home / "locks" / f"fetch-{run}"):
                LocalCopy(self._engine, state).refresh(state.tree)
        return self._local.workspace(run)

    def publish(self, schedule: str) -> None:
        from milepost.features.fleet import schedules

        async def match() -> None:
            await schedules.match(self._engine, await self._connected(), schedule)

        self._thread.submit(match()).result()

    async def close(self) -> None:
        """The workers' runs go on."""
        await self._local.close()
        await asyncio.wrap_future(self._thread.submit(end(*self._sharing.values())))
        self._thread.close()

    def _why_here(self, run: str, changes: Json) -> str:
        state = self._engine.state(run)
        if state.started.workspace:
            if not self._engine.folders.of(run).is_dir():
                raise UsageError(coded("fleet.other_machine", run=run))
            return "a folder that is worked on in place cannot travel"
        if self._engine.settings_of(state, changes).model.name.partition("/")[0] == "manual":
            return "you are its model"
        action = state.started.action
        return "it is one fixed step" if action and not does_a_job(action) else ""

    async def _wake(self, run: str, owner: str, wake: Wake) -> None:
        with temporal_errors(self._fleet):
            await (await self._connected()).start_workflow(
                RunWorkflow.run,
                Order(run, self._fleet.takeover_seconds),
                id=workflow_id(run),
                task_queue=self._fleet.queue,
                # A frozen worker can swallow a workflow task too.
                task_timeout=timedelta(seconds=min(self._fleet.takeover_seconds, 10)),
                start_signal="wake",
                start_signal_args=[wake],
                rpc_timeout=timedelta(seconds=30),
            )
        if owner not in self._sharing:
            self._sharing[owner] = asyncio.create_task(self._keep_sharing(owner))

    async def _keep_sharing(self, owner: str) -> None:
        """This machine shows the memory, and so needs what workers learn."""
        while True:
            await asyncio.sleep(_SHARE_SECONDS)
            await asyncio.to_thread(share, self._engine, owner)

    async def _connected(self) -> Client:
        self._client = self._client or await connect(self._fleet)
        return self._client
