"""The one service that every way in calls.

Each verb checks and stores what was asked, and blocks. While the service is `serving`, the run then goes on
in the background. Otherwise it goes on when the caller `attend`s it.
"""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from milepost import plugins
from milepost.config import Settings
from milepost.engine import run_settings
from milepost.engine.core import Engine
from milepost.engine.people import ASK_AGAIN
from milepost.engine.roster import Roster
from milepost.engine.run import Listener, Person
from milepost.errors import MilepostError, UsageError
from milepost.events import Compacted, Delta, Event, InputAnswered, Json, RunStopped, ToolCall
from milepost.messages import coded
from milepost.runs.executors import Executor, LocalExecutor, has_news
from milepost.store.base import RunBusy, RunSummary, StoreUnavailable, UnknownRun
from milepost.tools.base import Tool

# A run at the command line needs none of these, and must start fast.
if TYPE_CHECKING:
    from milepost.runs.erasing import Copy, Eraser
    from milepost.runs.files import Files
    from milepost.runs.following import Followers, News
    from milepost.runs.launches import Launches
    from milepost.runs.records import Records
    from milepost.runs.rows import Rows
    from milepost.runs.spend import Spending
    from milepost.runs.status import RunDetail, Standing, Statuses
    from milepost.runs.upkeep import Upkeep

__all__ = ["Paths", "RunBusy", "RunSummary", "Runs", "StoreUnavailable", "UnknownRun"]
Paths = Sequence[str | Path]


class InPlace(NamedTuple):
    summary: RunSummary
    folder: str


class Runs:
    def __init__(self, settings: Callable[[], Settings], *, tools: Sequence[Tool] = (), here: bool = False):
        """`here` keeps runs in this process even where there is a fleet."""
        self._settings, self._here = settings, here
        self.engine = engine = Engine(settings(), tools=tools)
        """For features, as are `executor`, `go_on` and `share`. A way in keeps to the verbs."""
        self._local = LocalExecutor(engine)
        self._serving = False
        self._launches: Launches | None = None
        self.home, self.folder_of, self.claim_folder = (
            engine.home,
            engine.folders.workspace,
            engine.folders.claim,
        )
        self.resolve, self.exists, self.state = engine.store.resolve, engine.exists, engine.state
        self.events, self.settings_of = engine.store.events, engine.settings_of
        self.records: Records = engine.store

    def settings(self) -> Settings:
        """The config as it is now, which the engine uses from here on."""
        self.engine.settings = self._settings()
        return self.engine.settings

    def settings_for(self, changes: Json | None = None) -> Json:
        """What a new run would store."""
        return run_settings.to_store(self.engine.settings, changes)

    def start(self, goal: str, *, owner: str = "", changes: Json | None = None, **inputs: Any) -> str:
        """`inputs` are those of `Engine.create`. Given a `run` that has begun, this does nothing."""
        self.settings()
        self.share(owner)
        run = self.engine.create(goal, owner=owner, changes=self._in_our_zone(changes or {}), **inputs)
        if self.engine.store.summary(run).status == "queued":
            self.go_on(run)
        return run

    def verify(self, goal: str, results: Paths, **inputs: Any) -> str:
        """Start a run with no actor, on work that was made elsewhere. `inputs` are those of `start`."""
        from milepost.runs.handed_work import require_work

        require_work(results, inputs.get("files", ()))
        return self.start(goal, results=results, **inputs)

    def remedy(self, run: str, number: int) -> str | None:
        """The follow-up that deals with a doubt of the last receipt, counted from 1. None means: resume."""
        from milepost.reports.receipt_text import remedies_of

        state = self.state(run)
        if not (remedy := remedies_of(state, state.stopped).get(number)):
            raise UsageError(coded("run.no_doubt", run=run, number=number))
        return remedy.message or None

    def send(
        self, run: str, text: str, files: Paths = (), changes: Json | None = None, meanwhile: str = ""
    ) -> None:
        """Guidance for the next step, or a follow-up."""
        self._tell(run, lambda: self.engine.inbox.send(run, text, files, meanwhile), changes)

    def answer(self, run: str, answer: InputAnswered, files: Paths = ()) -> None:
        self._tell(run, lambda: self.engine.inbox.answer(run, answer, files))

    def edit_plan(self, run: str, milestones: object) -> None:
        self._tell(run, lambda: self.engine.inbox.edit_plan(run, milestones))

    def resume(self, run: str, changes: Json | None = None, **reply: Any) -> bool:
        """Carry on, after a `reply` as `Inbox.reply` takes it. False if the run is being driven already."""

        def post() -> None:
            self.engine.inbox.reply(run, **reply)
            if not self.status(run).going:
                self.engine.check_can_go_on(run, changes)

        return self._tell(run, post, changes)

    def fork(self, run: str, at: int | None, changes: Json | None = None, **inputs: Any) -> str:
        """From the event `at`, or else from the last. `inputs` are those of `fork.fork`."""
        from milepost.runs.fork import fork

        self.settings()
        self.engine.vet(run, changes or {})
        at = self.summary(run).last_seq if at is None else at
        self.go_on(new := fork(self.engine, run, at, **inputs), changes)
        return new

    def stop(self, run: str) -> bool:
        """False if the run was not going."""
        standing = self.status(run)
        withdrawn = standing.status == "queued" and self.executor.withdraw(run)
        if standing.going and not withdrawn:
            self.engine.inbox.stop(run)
        return standing.going

    def delete(self, run: str, copies: Sequence[Copy] = ()) -> None:
        """With what it remembered, its links, its stored files and these of its `copies`.

        A folder that it worked on in place stays.
        """
        self.eraser(self.summary(run).owner).delete(run, copies)

    def eraser(self, owner: str) -> Eraser:
        from milepost.runs.erasing import Eraser

        self.settings()
        self.share(owner)
        return Eraser(self.engine, owner)

    def spending(self) -> Spending:
        from milepost.runs.spend import Spending

        return Spending(self.engine.store, self.settings().limits)

    def conversation_size(self, run: str) -> tuple[int, int]:
        """The tokens that a follow-up would send, and the model's window."""
        state = self.state(run)
        thread = state.current or state.threads.get(state.last_actor or "")
        model = Roster(self.settings_of(state)).get(thread.model if thread else None)
        return thread.size if thread else 0, model.info.context_window

    def compact(self, run: str) -> Sequence[ToolCall]:
        """Drop the long results from a stopped run's conversation, and name their calls. Each can be read again."""
        writer = self.engine.store.claim(run)
        try:
            state = self.state(run)
            if not (thread := state.current or state.threads.get(state.last_actor or "")):
                return []
            left = thread.compacted(writer.append(Compacted(thread=thread.id, method="stubs")))
            pairs = zip(thread.messages, left, strict=True)
            return [old.call for old, new in pairs if old.call and old.text != new.text]
        finally:
            writer.release()

    def ask_again(self, run: str) -> None:
        """Take back a yes that covers later calls."""
        if self.status(run).going:
            self.engine.store.post(run, ASK_AGAIN)

    async def attend(
        self, run: str, listener: Listener, *, person: Person | None = None, changes: Json | None = None
    ) -> None:
        """Have the run advanced until it stops, and its files here. Cancelling this stops it."""
        try:
            await self.executor.attend(run, changes or {}, listener, person)
        finally:
            self.share("")

    @asynccontextmanager
    async def serving(self, patience: float, *, lasting: bool = True) -> AsyncIterator[None]:
        """A question keeps its sandbox for `patience` seconds. A `lasting` service resumes what it left."""
        from milepost.runs.launches import Launches

        self._serving, self._launches = True, Launches(self.engine) if lasting else None
        self._local.serve(self._hear, patience)
        assert self._followers  # Built here, before threads can race to build it.
        try:
            if self._launches:
                await asyncio.to_thread(self._resume_unfinished, self._launches)
            yield
        finally:
            if self._launches:
                self._launches.shutting_down = True
            await self.close()

    async def close(self) -> None:
        await self.executor.close()
        self.engine.close()

    def has_news(self, run: str) -> bool:
        """Whether the run was told something just as it stopped, and so should be attended again."""
        return has_news(self.engine.store, self.engine.glance(run))

    def status(self, run: str) -> Standing:
        return self._statuses.of(run)

    def detail(self, run: str, at: int | None = None) -> RunDetail:
        return self._statuses.detail(run, at)

    def results(self, run: str) -> Sequence[RunStopped]:
        """Each turn's latest stop, with its answer and receipt."""
        return self._statuses.results(run)

    def summary(self, run: str) -> RunSummary:
        """Cheaper than `status`, for the owner and the log's length."""
        return self.engine.store.summary(run)

    def list(
        self,
        *,
        owner: str | None = None,
        search: str = "",
        status: str | None = None,
        limit: int,
        offset: int = 0,
    ) -> Sequence[RunSummary]:
        return [*islice(self._statuses.rows(owner, search, status), offset, offset + limit)]

    def in_place(self, folder: Path | None = None) -> Iterator[InPlace]:
        """The machine's user's conversations on a folder, or on any, newest first."""
        for row in self._statuses.rows("", "", None):
            started = self.state(row.id, upto=1).started
            if started.workspace and not started.action and folder in (None, Path(started.workspace)):
                yield InPlace(row, started.workspace)

    def follow(self, run: str, after: int = 0) -> AsyncGenerator[News]:
        return self._followers.follow(run, after)

    def follow_all(self) -> Sequence[RunSummary]:
        """Call this often, for the runs that may have news."""
        return [*self._followers.candidates()]

    @property
    def stirred(self) -> asyncio.Event:
        """Set when a run of this process stops or asks. Whoever calls `follow_all` clears it."""
        return self._followers.stirred

    def workspace(self, run: str) -> Path:
        """The run's folder on this machine, rebuilt if it is missing or a worker has newer files."""
        return self.executor.workspace(run)

    @cached_property
    def files(self) -> Files:
        from milepost.runs.files import Files

        return Files(self.engine)

    @cached_property
    def rows(self) -> Rows:
        from milepost.runs.rows import Rows

        return Rows(self.engine, self.files.listing)

    @cached_property
    def upkeep(self) -> Upkeep:
        from milepost.runs.upkeep import Upkeep

        return Upkeep(self.engine)

    @cached_property
    def executor(self) -> Executor:
        offered = (
            each.executor(self.engine, self._local, self._here) for each in plugins.modules("machines")
        )
        executor: Executor | None = next(filter(None, offered), None)
        if executor is None and self.engine.settings.fleet.temporal:
            raise UsageError(coded("config.no_fleet"))
        return executor or self._local

    @cached_property
    def _statuses(self) -> Statuses:
        from milepost.runs.status import Statuses

        return Statuses(self.engine.store, self.executor.launched_at)

    @cached_property
    def _followers(self) -> Followers:
        from milepost.runs.following import Followers

        return Followers(self.engine.store, self._statuses)

    def _tell(self, run: str, post: Callable[[], object], changes: Json | None = None) -> bool:
        """What would fail in the background is refused now, before a message is left."""
        self.settings()
        driven = self.engine.store.summary(run).status == "running"
        # A client gives its time zone with every message, and that is no reason to refuse one.
        if driven and (changes or {}).keys() - {"timezone"}:
            raise RunBusy(coded("run.busy", run=run))
        if not driven:
            self.engine.vet(run, changes or {})
            if self.state(run, upto=1).started.workspace:
                self._local.workspace(run)
        post()
        self.go_on(run, changes)
        return not driven

    def _in_our_zone(self, changes: Json) -> Json:
        """A worker's clock may be set to another zone than this machine's."""
        if self.engine.settings.timezone or not self.engine.settings.fleet.temporal:
            return changes
        from milepost.config.zones import local_zone

        return {"timezone": local_zone()} | changes

    def go_on(self, run: str, changes: Json | None = None) -> None:
        """While `serving`, see that the run is advanced."""
        if self._serving:
            if self._launches:
                self._launches.add(run)
            self.executor.launch(run, changes or {})
            self._followers.expect(run)

    def _resume_unfinished(self, launches: Launches) -> None:
        for run in launches.all():
            try:
                if launches.is_owed_a_resume(run):
                    self.go_on(run)
            except MilepostError as error:
                logging.getLogger("milepost").warning("Run %s was not resumed: %s", run, error)

    def _hear(self, event: Event | Delta) -> None:
        if self._launches:
            self._launches.hear(event)
        self._followers.hear(event)

    def share(self, owner: str) -> None:
        """Exchange what the account keeps, such as its memory, with the other machines."""
        for each in plugins.modules("machines"):
            each.share(self.engine, owner)
