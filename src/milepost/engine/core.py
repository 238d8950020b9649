"""The engine's one door: it makes a run, and drives it until it stops."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import AsyncExitStack, nullcontext
from functools import cache
from importlib import import_module
from pathlib import Path

from milepost import secrets
from milepost.config import Settings, keys, paths
from milepost.engine import dead_ends, dispatch, extension, run_settings, warm_sandboxes
from milepost.engine import project as projects
from milepost.engine.budget import Budget
from milepost.engine.folders import Folders, add_files, add_results
from milepost.engine.gatekeeper import Gatekeeper
from milepost.engine.inbox import Inbox, checked_text
from milepost.engine.last_runs import LastRuns
from milepost.engine.lifecycle import drive
from milepost.engine.roster import Roster
from milepost.engine.run import Listener, Person, Run, without_secrets
from milepost.engine.state import RunState, States, state_of
from milepost.engine.strategy import strategy_for
from milepost.errors import UsageError
from milepost.events import Delta, Json, RunStarted, RunStopped, SnapshotTaken, ToolCall
from milepost.locks import file_lock
from milepost.messages import coded
from milepost.sandbox.base import SandboxSpec
from milepost.sandbox.gate import Gate
from milepost.sandbox.project import secret_mask_of
from milepost.store.base import Blobs, Store, UnknownRun
from milepost.store.opening import open_blobs, open_store
from milepost.store.placing import restore
from milepost.store.snapshots import Snapshots
from milepost.store.undo_journal import UndoJournal
from milepost.tools.base import Tool
from milepost.tools.plugins import check_sources, describe_sources

_MOST_SCANS = 4


class Engine:
    def __init__(
        self,
        settings: Settings,
        *,
        store: Store | None = None,
        blobs: Blobs | None = None,
        tools: Sequence[Tool] = (),
        home: Path | None = None,
    ) -> None:
        keys.protect_all()
        self.settings = settings
        self.home = home or paths.home()
        self.store: Store = store or open_store(settings)
        self.blobs: Blobs = blobs or open_blobs(settings)
        self.tools = tuple(tools)
        self.folders = Folders(self.home)
        self._states = States(self.store)
        self._scans = LastRuns[Snapshots](_MOST_SCANS)
        """Of the last runs here, so that their next turn reads only the files that have changed."""
        self.glance = self._states.of
        self.inbox = Inbox(self.store, self.blobs, self.glance, self.folders, lambda: self.settings)
        self.undos = UndoJournal(self.home, self.blobs)
        self.undos.finish_all(self.store)

    def create(
        self,
        goal: str,
        *,
        files: Sequence[str | Path] = (),
        results: Sequence[str | Path] = (),
        workspace: str | Path | None = None,
        checks: Sequence[str] = (),
        changes: Json | None = None,
        owner: str = "",
        project: Path | None = None,
        action: ToolCall | None = None,
        run: str | None = None,
        schedule: str | None = None,
    ) -> str:
        """Check the request, copy the files in and log the start. Nothing runs until `advance`.

        Given the id of a `run` that exists, this does nothing, so a caller can safely try again.
        """
        stored = run_settings.to_store(self.settings, changes)
        settings = run_settings.on_machine(self.settings, stored)
        started = RunStarted(
            goal=checked_text(goal, "task"),
            checks=tuple(checked_text(command, "check") for command in checks or settings.proof.checks),
            owner=owner,
            settings=stored,
            action=action,
            schedule=schedule,
        )
        self._check(settings, action)
        if results and workspace is not None:
            raise UsageError(coded("verify.in_place"))
        in_place = None if workspace is None else self.folders.claim(workspace)
        with file_lock(self.home / "locks" / "create") if run else nullcontext():
            if run and self.exists(run):
                return run
            with self.folders.new(run := run or new_id(), in_place) as folder:
                places = {
                    "workspace": in_place and str(in_place),
                    "project": str(in_place or project or "") or None,
                }
                started = started.model_copy(update={"files": add_files(folder, files), **places})
                mask = secret_mask_of(folder, settings)
                if mask and in_place and settings.sandbox.backend != "none":
                    started = started.model_copy(update={"withheld": mask.files})
                about = projects.describe(in_place, mask, settings)
                context, recalls = _context(settings, started, about)
                private = bool(started.files or in_place or recalls)
                started = without_secrets(started.model_copy(update={"context": context, "private": private}))
                snapshots = Snapshots(self.blobs, folder, withheld=started.sealed, in_place=bool(in_place))
                tree = snapshots.take()
                if in_place and snapshots.uncopied:
                    started = started.model_copy(update={"uncopied": tuple(snapshots.uncopied)})
                first = [SnapshotTaken(tree=tree)]
                if results:
                    names = add_results(folder, self.folders.of(run) / "arriving", results)
                    started = started.model_copy(update={"results": names})
                    first.append(
                        SnapshotTaken(tree=Snapshots(self.blobs, folder).take(), changed=names[:100])
                    )
                self.store.create(run, [started, *first])
                self._keep_scan(run, snapshots)
        return run

    async def advance(
        self,
        run: str,
        *,
        listener: Listener = lambda event: None,
        person: Person | None = None,
        changes: Json | None = None,
        patience: float = 0.0,
        fresh_workspace: bool = False,
    ) -> RunStopped:
        """Drive a new or stopped run until it stops. Raises RunBusy if another process drives it.

        With no `person`, a question waits `patience` seconds for `answer`, then the run stops as `waiting`.
        `fresh_workspace` rebuilds the files from the last snapshot, for a run that ran elsewhere.
        """
        writer = self.store.claim(run)
        try:
            self.undos.finish(run, writer)
            state, scan = self._states.take(run), self._scans.take(run)
            settings = self.settings_of(state, changes)
            changes = run_settings.to_resume(self.settings, state, changes)
            self._check(settings, state.started.action)
            workspace = self.ready_workspace(state, fresh=fresh_workspace)
            if state.stopped:
                self.inbox.drop_stale_stops(run)
            if not state.begun:
                for event in self.store.events(run):
                    listener(event)
            private = self.folders.of(run) / "sandbox"
            project, mask = await projects.look_over(state.started, workspace, private, settings)
            spec = SandboxSpec(
                settings.sandbox,
                workspace,
                private,
                project=project,
                gate=Gate(private=False),
                zone=settings.timezone,
                meanwhile=_load_for_the_first_request,
                on_output=lambda text: listener(
                    Delta(kind="output", text=secrets.redact(live.hide(text)), run=run)
                ),
                on_status=lambda text: listener(Delta(kind="status", text=text, run=run)),
            )
            async with AsyncExitStack() as held, AsyncExitStack() as cleanup:
                lease = held.enter_context(warm_sandboxes.lend(spec, state, self))
                models = Roster(settings)
                cleanup.push_async_callback(lease.sandbox.close if fresh_workspace else lease.rest)
                cleanup.push_async_callback(models.close)
                live = Run(
                    state=state,
                    settings=settings,
                    store=self.store,
                    blobs=self.blobs,
                    writer=writer,
                    folder=self.folders.of(run),
                    workspace=workspace,
                    sandbox=lease.sandbox,
                    models=models,
                    strategy=cache(lambda name: strategy_for(models.get(name).info)),
                    budget=Budget(settings.limits, state, self.store),
                    snapshots=scan
                    or Snapshots(
                        self.blobs, workspace, withheld=state.started.sealed, in_place=bool(project)
                    ),
                    project=project,
                    mask=mask,
                    user_tools=self.tools,
                    listener=listener,
                    person=person,
                    patience=patience,
                    cleanup=cleanup,
                    gate=lease.gate,
                    host_files=lease.host_files,
                    warm=lease.warm,
                )
                live.gatekeeper = Gatekeeper(live)
                cleanup.push_async_callback(live.gatekeeper.close)
                stopped = await drive(live, changes)
            self._states.keep(state)
            self._keep_scan(run, live.snapshots)
            return stopped
        finally:
            writer.release()

    def close(self, run: str | None = None) -> None:
        """End the sandboxes that this engine keeps warm, or one run's. The engine can still be used."""
        self._states.forget(run)
        self._scans.forget(run)
        warm_sandboxes.close(
            lambda lease: lease.spec.state.parent == self.folders.of(run) if run else lease.keeper is self
        )

    def vet(self, run: str, changes: Json) -> None:
        """Raise now what `advance` would, so that a refused command leaves no message or fork behind."""
        settings = self.settings_of(state := self.glance(run), changes)
        if not settings.fleet.temporal:
            self._check(settings, state.started.action)

    def check_can_go_on(self, run: str, changes: Json | None = None) -> None:
        """Before a resume: raise UsageError, saying what would help, if it could only give the same result.

        A message or an answer counts once it has been sent. A run that is `done` or `waiting` passes.
        """
        state = self.glance(run)
        before, now = self.settings_of(state), self.settings_of(state, changes)

        def has_planner() -> bool:
            return strategy_for(Roster(now).get(now.roles.planner).info).plans

        if reason := dead_ends.obstacle(state, before, now, self.store, has_planner):
            raise UsageError(reason)

    def state(self, run: str, upto: int | None = None) -> RunState:
        return state_of(self.store, run, upto)

    def settings_of(self, state: RunState, changes: Json | None = None) -> Settings:
        return run_settings.of_run(self.settings, state, changes)

    def exists(self, run: str) -> bool:
        try:
            return bool(self.store.summary(run))
        except UnknownRun:
            return False

    def ready_workspace(self, state: RunState, *, fresh: bool = False) -> Path:
        workspace = self.folders.workspace(state.started)
        if state.started.workspace and not workspace.is_dir():
            raise UsageError(coded("run.folder_gone", workspace=workspace))
        if state.tree and not state.started.workspace and (fresh or not workspace.is_dir()):
            self.close(state.id)
            restore(self.blobs, state.tree, workspace)
        return workspace

    def _keep_scan(self, run: str, snapshots: Snapshots) -> None:
        """Not one that lacked room for a file, since there may be room next time."""
        if not snapshots.uncopied:
            snapshots.uncopied = None
            self._scans.keep(run, snapshots)

    def _check(self, settings: Settings, action: ToolCall | None = None) -> None:
        if not extension.tool_for(action):
            Roster(settings).check()
        check_sources(settings)
        own = {tool.name for tool in self.tools}
        for profile in settings.profiles.values():
            dispatch.check_names(name for name in profile.tools or () if name not in own)
        for each in extension.installed():
            each.check(settings)
        if settings.prompts and not Path(settings.prompts).is_dir():
            raise UsageError(coded("config.no_prompts", prompts=settings.prompts))


def new_id() -> str:
    return os.urandom(6).hex()


def _load_for_the_first_request() -> None:
    for library in ("jinja2", "httpx2", "httpcore2", "anyio"):
        import_module(library)


def _context(settings: Settings, started: RunStarted, about_project: str) -> tuple[str, bool]:
    """The standing context, and whether anything in it is private."""
    if extension.tool_for(started.action):
        return "", True
    told = {each: each.context(settings, started) for each in extension.installed()}
    parts = [*told.values(), describe_sources(settings), about_project, settings.instructions]
    return "\n\n".join(filter(None, parts)), any(
        text and each.context_is_private for each, text in told.items()
    )
