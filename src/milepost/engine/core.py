"""The engine's one door. The command line, the Python API, the web app, chat and workers all use it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager, nullcontext
from importlib.util import find_spec
from pathlib import Path

from milepost import secrets
from milepost.config import HOST_SECTIONS, Settings, keys, paths
from milepost.config.load import merge, overlay, validate
from milepost.config.run import DAILY_LIMITS
from milepost.disk import private_folder, remove_tree
from milepost.engine import dispatch, people, warm
from milepost.engine import project as projects
from milepost.engine.budget import Budget
from milepost.engine.gatekeeper import Gatekeeper
from milepost.engine.lifecycle import drive
from milepost.engine.roster import Roster
from milepost.engine.run import Listener, Person, Run, without_secrets
from milepost.engine.state import RunState
from milepost.engine.undo_journal import UndoJournal
from milepost.errors import MissingExtra, UsageError
from milepost.events import Delta, InputAnswered, Json, RunStarted, RunStopped, SnapshotTaken, ToolCall
from milepost.locks import file_lock
from milepost.memory import standing_context
from milepost.models import default_model_name
from milepost.recipes import is_recipe
from milepost.sandbox.base import SandboxSpec
from milepost.sandbox.gate import Gate
from milepost.sandbox.project import veil_of
from milepost.store.base import Blobs, Store, UnknownRun
from milepost.store.opening import open_blobs, open_store
from milepost.store.snapshots import Snapshots, restore
from milepost.tools.base import Tool
from milepost.tools.plugins import check_sources, describe_sources

MAX_TEXT = 200_000
_OWN_FOLDERS = (
    "runs",
    "blobs",
    "locks",
    "undoing",
    "memory",
    "skills",
    "toolbox",
    "recipes",
    "users",
    "prompts",
    "workers",
    "chat",
    "keys",
    "proxy",
    "first-prompts",
)


class Engine:
    def __init__(
        self,
        settings: Settings,
        *,
        store: Store | None = None,
        blobs: Blobs | None = None,
        tools: Sequence[Tool] = (),
    ) -> None:
        keys.protect_all()
        self.settings = settings
        self.home = paths.home()
        self.store: Store = store or open_store(settings)
        self.blobs: Blobs = blobs or open_blobs(settings)
        self.tools = tuple(tools)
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
        stored = self.run_settings(changes)
        settings = self._with_host(stored)
        started = RunStarted(
            goal=_text(goal, "task"),
            checks=tuple(_text(command, "check") for command in checks),
            owner=owner,
            settings=stored,
            action=action,
            schedule=schedule,
        )
        self._check(settings, action)
        if results and workspace is not None:
            raise UsageError(
                "Work is verified on a copy. Hand its inputs in with --file, and give no workspace."
            )
        in_place = None if workspace is None else self.claim_folder(workspace)
        with file_lock(self.home / "locks" / "create") if run else nullcontext():
            if run and self.exists(run):
                return run
            with self.new_folder(run := run or new_id(), in_place) as folder:
                places = {
                    "workspace": in_place and str(in_place),
                    "project": str(in_place or project or "") or None,
                }
                started = started.model_copy(update={"files": _add_files(folder, files), **places})
                veil = veil_of(folder, settings)
                if veil and in_place and settings.sandbox.backend != "none":
                    started = started.model_copy(update={"withheld": veil.files})
                about = projects.describe(in_place, veil, settings)
                context, recalls = ("", True) if is_recipe(action) else _context(settings, started, about)
                private = bool(started.files or in_place or recalls)
                started = without_secrets(started.model_copy(update={"context": context, "private": private}))
                snapshots = Snapshots(self.blobs, folder, withheld=started.sealed, in_place=bool(in_place))
                tree = snapshots.take()
                if in_place and snapshots.uncopied:
                    started = started.model_copy(update={"uncopied": tuple(snapshots.uncopied)})
                first = [SnapshotTaken(tree=tree)]
                if results:
                    names = _add_results(folder, self.folder(run) / "arriving", results)
                    started = started.model_copy(update={"results": names})
                    first.append(
                        SnapshotTaken(tree=Snapshots(self.blobs, folder).take(), changed=names[:100])
                    )
                self.store.create(run, [started, *first])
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
            state = self.state(run)
            settings = self.settings_of(state, changes)
            changes = self._adopted(state, changes) if state.imported else self._spelt_out(changes or {})
            self._check(settings, state.started.action)
            workspace = self.ready_workspace(state, fresh=fresh_workspace)
            if state.stopped:
                self._drop_stale_stops(run)
            if not state.begun:
                for event in self.store.events(run):
                    listener(event)
            private = self.folder(run) / "sandbox"
            project, veil = await projects.look_over(state.started, workspace, private, settings)
            spec = SandboxSpec(
                settings.sandbox,
                workspace,
                private,
                project=project,
                gate=Gate(private=False),
                on_output=lambda text: listener(
                    Delta(kind="output", text=secrets.redact(live.hide(text)), run=run)
                ),
                on_status=lambda text: listener(Delta(kind="status", text=text, run=run)),
            )
            async with AsyncExitStack() as held, AsyncExitStack() as cleanup:
                lease = held.enter_context(warm.lend(spec, state, self))
                models = Roster(settings)
                cleanup.push_async_callback(lease.sandbox.close if fresh_workspace else lease.rest)
                cleanup.push_async_callback(models.close)
                live = Run(
                    state=state,
                    settings=settings,
                    store=self.store,
                    blobs=self.blobs,
                    writer=writer,
                    folder=self.folder(run),
                    workspace=workspace,
                    sandbox=lease.sandbox,
                    models=models,
                    budget=Budget(settings.limits, state, self.store),
                    snapshots=Snapshots(
                        self.blobs, workspace, withheld=state.started.sealed, in_place=bool(project)
                    ),
                    project=project,
                    veil=veil,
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
                return await drive(live, changes)
        finally:
            writer.release()

    def close(self, run: str | None = None) -> None:
        """End the sandboxes that this engine keeps warm, or one run's. The engine can still be used."""
        warm.close(lambda lease: lease.spec.state.parent == self.folder(run) if run else lease.keeper is self)

    def vet(self, run: str, changes: Json) -> None:
        """Raise now what `advance` would, so that a refused command leaves no message or fork behind."""
        settings = self.settings_of(state := self.state(run), changes)
        if not settings.fleet.temporal:
            self._check(settings, state.started.action)

    def check_can_go_on(self, run: str, changes: Json | None = None) -> None:
        """Before a resume: raise UsageError, saying what would help, if it could only give the same result.

        A message or an answer counts once it has been sent. A run that is `done` or `waiting` passes.
        """
        from milepost.engine.dead_ends import obstacle

        state = self.state(run)
        if reason := obstacle(state, self.settings_of(state), self.settings_of(state, changes), self.store):
            raise UsageError(f"Run {run} cannot go on as it is. {reason}")

    def send(self, run: str, text: str, files: Sequence[str | Path] = ()) -> None:
        """Steer the run's next step or, once it has finished, give it a follow-up for the next `advance`.

        The files are read now, and put in the workspace by whoever drives the run.
        """
        self.store.post(run, self.letter(self.state(run, upto=1).started, text, files))

    def letter(self, started: RunStarted, text: str, files: Sequence[str | Path]) -> Json:
        """A checked message for a run's inbox."""
        if started.action:
            raise UsageError("This run is one fixed step and takes no messages. Start a new run.")
        text = "" if files and not text.strip() else _text(text, "message")
        letter: Json = secrets.redact_json({"kind": "message", "text": text})
        if files:
            from milepost.engine.attachments import pack

            private_folder(self.home / "runs")
            letter["files"] = pack(self.blobs, files, self.home / "runs", started.workspace)
        return letter

    def answer(self, run: str, answer: InputAnswered, files: Sequence[str | Path] = ()) -> None:
        """Of two answers that differ the first stands, and the other raises UsageError."""
        state = self.state(run)
        wanted = next((request for request in state.pending if request.request == answer.request), None)
        if wanted is None:
            raise UsageError(
                f"Run {run} is not waiting for {answer.request!r}. It may have been answered already."
            )
        if wanted.kind == "plan" and answer.arguments is not None:
            people.edited_plan(state, self.settings_of(state), answer.arguments.get("milestones"))
        if files:  # First, so that they are there when the model reads the answer.
            self.send(run, "", files)
        posted = self.store.post(run, letter := people.answer_letter(answer))
        # The inbox is read before the log, since a letter leaves it only once it has been logged.
        queued = [content for _, content in self.store.letters(run) if content["kind"] == "answer"]
        later = self.store.events(run, after=state.seq)
        given = [*(people.answer_letter(e) for e in later if isinstance(e, InputAnswered)), *queued]
        first = next((other for other in given if other["answer"]["request"] == answer.request), None)
        if first != letter:
            self.store.discard(run, posted)
            raise UsageError(f"{answer.request!r} has just been answered otherwise, so yours was not taken.")

    def reply(
        self,
        run: str,
        *,
        message: str | None = None,
        answer: str | None = None,
        approved: bool | None = None,
        files: Sequence[str | Path] = (),
    ) -> None:
        """Answer the first open question, decide every open approval, and send a message, as given."""
        pending = self.state(run).pending
        questions = [request.request for request in pending if request.kind == "question"]
        approvals = [request.request for request in pending if request.kind != "question"]
        if answer is not None and not questions:
            raise UsageError(f"Run {run} has no open question. Send guidance with --message.")
        if approved is not None and not approvals:
            raise UsageError(f"Run {run} is not waiting for an approval. Resume it without deciding one.")
        if questions and answer is None:
            answer, message = message, None
        if message is not None or files:
            self.send(run, message or "", files)
        if answer is not None:
            self.answer(run, InputAnswered(request=questions[0], text=answer))
        for name in approvals if approved is not None else ():
            self.answer(run, InputAnswered(request=name, approved=bool(approved)))

    def edit_plan(self, run: str, milestones: object) -> None:
        """Replace the milestones that have not been started."""
        state = self.state(run)
        if not state.plan:
            raise UsageError("The run has no plan yet. Wait for it, or send guidance instead.")
        people.edited_plan(state, self.settings_of(state), milestones)
        self.store.post(run, secrets.redact_json({"kind": "plan", "milestones": milestones}))

    def stop(self, run: str) -> bool:
        """Ask whoever drives the run to stop it. False when nobody does."""
        running = self.store.summary(run).status in ("running", "queued")
        # In a fleet, a run whose worker has died is about to be taken over.
        running = running or bool(self.settings.fleet.temporal and self.state(run).stopped is None)
        if running:
            self.store.post(run, {"kind": "stop"})
        return running

    def state(self, run: str, upto: int | None = None) -> RunState:
        self.store.summary(run)
        return RunState.of(self.store.events(run, upto=upto))

    def run_settings(self, changes: Json | None = None) -> Json:
        """What a new run stores: this machine's settings with the changes, and its model decided."""
        settings = overlay(self.settings, changes or {})
        values = settings.model_dump(mode="json", exclude_unset=True, exclude=HOST_SECTIONS)
        values = merge(values, {"sandbox": {"network": settings.sandbox.network}})
        if not settings.model.name and not settings.model.base_url:
            return merge(values, {"model": {"name": default_model_name()}})
        return values

    def changed_settings(self, stored: Json, changes: Json) -> Json:
        """Stored settings with changes, in which a model's name means what it does in the config now."""
        if changes.get("model"):
            stored = {name: value for name, value in stored.items() if name != "model"}
            changes = changes | {"model": self.run_settings({"model": changes["model"]})["model"]}
        return merge(stored, self._spelt_out(changes))

    def settings_of(self, state: RunState, changes: Json | None = None) -> Settings:
        if state.imported:
            return self._with_host(self._adopted(state, changes))
        return self._with_host(merge(state.settings, self._spelt_out(changes or {})))

    def exists(self, run: str) -> bool:
        try:
            return bool(self.store.summary(run))
        except UnknownRun:
            return False

    @contextmanager
    def new_folder(self, run: str, in_place: Path | None) -> Iterator[Path]:
        """Make a run's folder and give its workspace. If the run cannot be made, nothing is left."""
        if not re.fullmatch(r"\w[\w.-]*", run):
            raise UsageError(f"{run!r} cannot be a run's id. Use letters, digits, dots and dashes.")
        remove_tree(self.folder(run))
        # Made even for work in place: `gc` takes a folder with no log for a run that is just starting.
        self.folder(run).mkdir(parents=True, mode=0o700)
        try:
            workspace = in_place or self.folder(run) / "workspace"
            workspace.mkdir(exist_ok=True)
            yield workspace
        except BaseException:
            remove_tree(self.folder(run))
            raise

    def folder(self, run: str) -> Path:
        return self.home / "runs" / run

    def workspace(self, started: RunStarted) -> Path:
        return Path(started.workspace) if started.workspace else self.folder(started.run) / "workspace"

    def ready_workspace(self, state: RunState, *, fresh: bool = False) -> Path:
        workspace = self.workspace(state.started)
        if state.started.workspace and not workspace.is_dir():
            raise UsageError(f"The run's folder {workspace} is gone. Put it back, or fork the run.")
        if state.tree and not state.started.workspace and (fresh or not workspace.is_dir()):
            self.close(state.id)
            restore(self.blobs, state.tree, workspace)
        return workspace

    def claim_folder(self, chosen: str | Path) -> Path:
        """A user's folder to work on in place. It must not expose Milepost's own store to the model."""
        folder = Path(chosen).expanduser().resolve()
        if not str(chosen).strip():
            raise UsageError("The workspace's name is empty. Name a folder, or leave the option out.")
        if any(folder.is_relative_to(self.home / name) for name in _OWN_FOLDERS):
            raise UsageError(
                f"{folder} is Milepost's own, and may be cleared. Hand it in with --file instead."
            )
        if self.home.is_relative_to(folder):
            raise UsageError(
                f"The workspace {folder} contains Milepost's own data ({self.home}). Use a subfolder."
            )
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(
                f"Cannot use {folder} as the workspace: {error.strerror}. Name a folder."
            ) from None
        return folder

    def _adopted(self, state: RunState, changes: Json | None) -> Json:
        """An imported run's model is only history. It goes on with that of whoever first resumes it."""
        own = {name: value for name, value in state.settings.items() if name != "model"}
        return self.run_settings(merge(own, self._spelt_out(changes or {})))

    def _with_host(self, values: Json) -> Settings:
        """A run's own settings, with this machine's for what a run does not carry."""
        host = self.settings.model_dump(mode="json", exclude_unset=True, include=HOST_SECTIONS)
        own, daily = values.get("limits", {}), self.settings.limits.model_dump(include=DAILY_LIMITS)
        if self.settings.fleet.temporal:
            # A worker's config may be silent on a cap that the run's owner has set.
            daily = {name: cap for name, cap in daily.items() if cap is not None}
        # Runs from before `ask` stored no network setting when they had the default.
        values = merge({"sandbox": {"network": "public"}}, values)
        return validate(values | host | {"limits": own | daily}, "Options")

    def _spelt_out(self, changes: Json) -> Json:
        """A model that is named means what it would for a new run, in the config as it is now."""
        name = merge({}, changes).get("model", {}).get("name")
        present = self.settings.model_dump(mode="json", exclude_unset=True, include={"model", "models"})
        known: Json = {"model": present["model"]} if name and name == self.settings.model.name else {}
        if name in self.settings.models:
            known["models"] = {name: present["models"][name]}
        return merge(known, changes)

    def _check(self, settings: Settings, action: ToolCall | None = None) -> None:
        if not is_recipe(action):
            Roster(settings).check()
        check_sources(settings)
        own = {tool.name for tool in self.tools}
        for profile in settings.profiles.values():
            dispatch.built_in_tools(settings, [name for name in profile.tools or () if name not in own])
        if settings.telemetry.endpoint and not find_spec("opentelemetry"):
            raise MissingExtra("Telemetry needs", "otel")
        if settings.prompts and not Path(settings.prompts).is_dir():
            raise UsageError(
                f"The prompts folder {settings.prompts} does not exist. Make it, or drop the setting."
            )

    def _drop_stale_stops(self, run: str) -> None:
        for letter, content in self.store.letters(run):
            if content["kind"] == "stop":
                self.store.discard(run, letter)


def new_id() -> str:
    return os.urandom(6).hex()


def _context(settings: Settings, started: RunStarted, about_project: str) -> tuple[str, bool]:
    """The standing context, and whether it has anything from the user's memory or recipes."""
    recalled = standing_context(settings, started)
    parts = [
        recalled,
        describe_sources(settings),
        about_project,
        settings.instructions,
    ]
    if settings.memory.use and projects.has_stored_tools(started, settings):
        from milepost.toolbox.relaying import fitting_tools

        parts.append(fitting_tools(started))
    if settings.memory.use and (paths.owner_home(started.owner) / "recipes").is_dir():
        from milepost.recipes.offering import fitting_recipes

        parts.append(offered := fitting_recipes(settings, started))
        recalled += offered
    return "\n\n".join(filter(None, parts)), bool(recalled)


def _text(text: str, what: str) -> str:
    if not text.strip():
        raise UsageError(f"The {what} is empty. Say what you want done.")
    if len(text) > MAX_TEXT:
        raise UsageError(f"The {what} is over {MAX_TEXT:,} characters. Hand in long text as a file.")
    return text.strip()


def _add_files(workspace: Path, files: Sequence[str | Path]) -> tuple[str, ...]:
    if not files:
        return ()
    from milepost.store.workspace import add_inputs

    return tuple(add_inputs(workspace, [Path(file).expanduser() for file in files]))


def _add_results(workspace: Path, arriving: Path, results: Sequence[str | Path]) -> tuple[str, ...]:
    """They join the workspace as an actor's work would. One with an input's name is that input, changed."""
    arriving.mkdir()
    _add_files(arriving, results)
    names = sorted(str(path.relative_to(arriving)) for path in arriving.rglob("*") if path.is_file())
    for name in names:
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (arriving / name).replace(workspace / name)
    remove_tree(arriving)
    return tuple(names)
