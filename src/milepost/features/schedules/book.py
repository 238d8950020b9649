"""The stored schedules."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from pydantic import Field

from milepost import secrets
from milepost.config.load import validate
from milepost.engine import run_settings
from milepost.engine.core import Engine, new_id
from milepost.engine.inbox import MAX_TEXT
from milepost.engine.roster import Roster
from milepost.errors import MilepostError, UsageError
from milepost.events import Json, Value
from milepost.features.schedules.timing import Timing
from milepost.messages import Coded, coded
from milepost.runs.service import Runs
from milepost.store.snapshots import Snapshots
from milepost.store.trees import list_tree
from milepost.store.workspace import add_inputs

KIND = "schedule"
Overlap = Literal["skip", "queue", "allow"]
_OF_MODELS = ("model", "models", "roles")


class UnknownSchedule(UsageError):
    pass


class RecipeJob(Value):
    """What a schedule runs in place of a goal."""

    name: str
    urls: tuple[str, ...] = ()
    parameters: dict[str, str] = Field(default_factory=dict)
    repair: bool = True
    watch: str | None = None
    """A folder, or a pattern in one."""
    on_arrival: bool = False
    """Each new file starts a run, and the timing only says when to look."""


class Schedule(Value):
    v: int = 1
    id: str
    owner: str = ""
    goal: str
    timing: Timing
    overlap: Overlap = "skip"
    checks: tuple[str, ...] = ()
    settings: Json
    follows_model: bool = False
    """It named no model, so it takes the one that is set when it fires."""
    files: tuple[str, ...] = ()
    tree: str | None = None
    """A snapshot of the files."""
    workspace: str | None = None
    project: str | None = None
    paused: bool = False
    handled: int
    """No occurrence up to this instant fires any more."""
    owed: int | None = None
    """An occurrence that has been taken, but whose run may not have been launched yet."""
    runs: tuple[str, ...] = ()
    """The latest few, newest first."""
    skipped: int = 0
    problem: str = ""
    """Why the last occurrence could not start."""
    cause: Json = Field(default_factory=dict)
    """The `code` and `values` of that."""
    recipe: RecipeJob | None = None
    seen: tuple[str, ...] = ()
    """The stamps of the watched files that have had their run."""
    arrived: tuple[str, ...] = ()
    """The watched files of the occurrence that is owed."""

    @property
    def next(self) -> int | None:
        return None if self.paused else self.timing.after(self.handled)

    @property
    def status(self) -> Literal["active", "paused", "ended"]:
        if self.timing.after(self.handled) is None and self.owed is None:
            return "ended"
        return "paused" if self.paused or self.lacks else "active"

    @property
    def title(self) -> Coded:
        """The goal, with a code if it only names a recipe."""
        if not self.recipe:
            return Coded(self.goal)
        from milepost.features.recipes.titles import of_run

        said = of_run(self.recipe.name, self.recipe.urls)
        return Coded(self.goal, said.code, said.values)

    @property
    def trouble(self) -> Coded:
        return Coded(self.problem, **self.cause) if self.problem else Coded("")

    @property
    def lacks(self) -> str:
        """Why it cannot run, if its recipe has been removed."""
        if not self.recipe:
            return ""
        from milepost.features.recipes.shelf import Shelf

        gone = self.recipe.name not in Shelf(self.owner).names()
        return coded("schedule.recipe_gone", name=self.recipe.name) if gone else ""


class Schedules:
    @classmethod
    def of(cls, runs: Runs) -> Schedules:
        return cls(runs.engine, runs.executor.publish)

    def __init__(
        self,
        engine: Engine,
        publish: Callable[[str], None] = lambda name: None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        """`publish` is told of each change that a person makes."""
        self._engine, self._store, self.publish, self._clock = engine, engine.store, publish, clock

    def add(
        self,
        goal: str,
        timing: Timing,
        *,
        overlap: Overlap = "skip",
        files: Sequence[str | Path] = (),
        workspace: str | None = None,
        checks: Sequence[str] = (),
        changes: Json | None = None,
        owner: str = "",
        project: Path | None = None,
        recipe: RecipeJob | None = None,
    ) -> Schedule:
        """Whatever can be found wrong is refused now, while someone is there to mend it."""
        seen: tuple[str, ...] = ()
        if recipe:
            goal, seen = _vetted(recipe, owner, bool(files or workspace))
        _check(goal, checks, workspace, overlap)
        if workspace and self._engine.settings.fleet.has_database:
            raise UsageError(coded("schedule.in_place"))
        settings = run_settings.to_store(self._engine.settings, changes)
        if not recipe:
            Roster(validate(settings, "Options")).check()
        names, tree = self._keep(files)
        schedule = Schedule(
            # An older release must not take a recipe's name for a goal.
            v=2 if recipe else 1,
            recipe=recipe,
            seen=seen,
            id=new_id()[:8],
            owner=owner,
            goal=goal.strip(),
            timing=timing,
            overlap=overlap,
            checks=tuple(checks),
            settings=settings,
            follows_model="model" not in (changes or {}),
            files=names,
            tree=tree,
            workspace=str(self._engine.folders.claim(workspace)) if workspace else None,
            project=str(project) if project else None,
            handled=self._handled(timing),
        )
        stored = secrets.redact_json(schedule.model_dump(mode="json"))
        self._store.update_record(KIND, schedule.id, lambda old: stored)
        try:
            self.publish(schedule.id)
        except BaseException:  # It would never fire.
            self._store.update_record(KIND, schedule.id, lambda old: None)
            raise
        return _read(stored)

    def all(self, owner: str | None = None) -> list[Schedule]:
        return [self.current(schedule) for schedule in self.stored() if owner in (None, schedule.owner)]

    def stored(self) -> list[Schedule]:
        """Cheaper than `all`, for when their models do not matter."""
        return sorted(map(_read, self._store.records(KIND).values()), key=lambda s: (s.goal, s.id))

    def get(self, name: str, owner: str | None = None) -> Schedule:
        record = self._store.record(KIND, name)
        if record is None or owner not in (None, record["owner"]):
            raise _unknown(name)
        return self.current(_read(record))

    def current(self, schedule: Schedule) -> Schedule:
        """With the models of the present settings, if it follows them. A worker's config may name none."""
        present = self._engine.settings
        if not schedule.follows_model or (present.fleet.temporal and not present.model.name):
            return schedule
        own = {name: value for name, value in schedule.settings.items() if name not in _OF_MODELS}
        models = {
            name: value
            for name, value in run_settings.to_store(
                self._engine.settings,
            ).items()
            if name in _OF_MODELS
        }
        return schedule.model_copy(update={"settings": own | models})

    def pause(self, name: str) -> Schedule:
        return self._amend(name, lambda schedule: {"paused": True})

    def resume(self, name: str) -> Schedule:
        """Repeats that fell in the pause are dropped. A single time that did is run now."""

        def resumed(schedule: Schedule) -> Json:
            drops = schedule.paused and (schedule.timing.cron or schedule.timing.every)
            return {"paused": False, "handled": max(schedule.handled, int(self._clock()) if drops else 0)}

        return self._amend(name, resumed)

    def edit(
        self,
        name: str,
        *,
        goal: str | None = None,
        timing: Timing | None = None,
        overlap: Overlap | None = None,
        checks: Sequence[str] | None = None,
        files: Sequence[str | Path] | None = None,
        changes: Json | None = None,
    ) -> Schedule:
        """What is None stays. A new timing starts afresh, without making up for the old one."""
        old = self.get(name)
        if goal is not None and old.recipe:
            raise UsageError(coded("schedule.no_task"))
        _check(old.goal if goal is None else goal, checks or (), old.workspace, overlap or old.overlap)
        fields: Json = {"goal": goal and goal.strip(), "overlap": overlap, "checks": checks}
        fields = {key: value for key, value in fields.items() if value is not None} | {"problem": ""}
        if changes:
            fields["settings"] = run_settings.changed(self._engine.settings, old.settings, changes)
            fields["follows_model"] = old.follows_model and "model" not in changes
            if not old.recipe:
                Roster(validate(fields["settings"], "Options")).check()
        if files is not None:
            fields["files"], fields["tree"] = self._keep(files)
        if timing and timing != old.timing:
            fields |= {"timing": timing.model_dump(), "handled": self._handled(timing)}
        return self._amend(name, lambda schedule: secrets.redact_json(fields))

    def replace_files(self, name: str, files: Sequence[str | Path]) -> Schedule:
        """Later runs get these in place of the files that it had."""
        self.get(name)
        if not files:
            raise UsageError(coded("schedule.no_files"))
        return self.edit(name, files=files)

    def remove(self, name: str) -> None:
        self.get(name)
        self._store.update_record(KIND, name, lambda old: None)
        self.publish(name)

    def change(self, name: str, fields: Callable[[Schedule], Json]) -> Schedule:
        """Atomic across processes."""
        record = self._store.update_record(KIND, name, lambda old: old and old | fields(_read(old)))
        if record is None:
            raise _unknown(name)
        return _read(record)

    def _handled(self, timing: Timing) -> int:
        # Copying the files may have taken us past the first time.
        now = int(self._clock())
        return now if timing.cron else min(now, timing.start - 1)

    def _amend(self, name: str, fields: Callable[[Schedule], Json]) -> Schedule:
        changed = self.change(name, fields)
        self.publish(name)
        return self.current(changed)

    def _keep(self, files: Sequence[str | Path]) -> tuple[tuple[str, ...], str | None]:
        if not files:
            return (), None
        with tempfile.TemporaryDirectory(prefix="milepost-schedule-") as folder:
            names = add_inputs(Path(folder), [Path(file) for file in files])
            tree = Snapshots(self._engine.blobs, Path(folder)).take()
        entries = list_tree(self._engine.blobs, tree)
        lost = [path for path, entry in entries.items() if not entry.stored]
        if lost := lost + [name for name in names if name not in entries]:
            raise UsageError(coded("file.too_large", lost=lost[0]))
        return tuple(names), tree


def _check(goal: str, checks: Sequence[str], workspace: str | None, overlap: Overlap) -> None:
    if not all(text.strip() and len(text) <= MAX_TEXT for text in (goal, *checks)):
        raise UsageError(coded("text.empty.schedule", max_text=f"{MAX_TEXT:,}"))
    if workspace and overlap == "allow":
        raise UsageError(coded("schedule.overlap"))


def _vetted(job: RecipeJob, owner: str, has_files: bool) -> tuple[str, tuple[str, ...]]:
    """The goal of a recipe's schedule, and the files that are there already and so have not arrived."""
    from milepost.features.recipes.service import request_for
    from milepost.features.recipes.shelf import Shelf
    from milepost.features.schedules.watching import files_in, remembered

    goal, _ = request_for(job.name, owner, (), urls=job.urls, parameters=job.parameters)
    recipe = Shelf(owner).get(job.name)
    needed = [each.name for each in recipe.manifest.inputs.values() if each.is_handed_in]
    if needed and not (has_files or job.watch or job.urls):
        raise UsageError(coded("recipe.needs_file", name=needed[0]))
    if job.on_arrival and not job.watch:
        raise UsageError(coded("schedule.no_watch"))
    present = files_in(job.watch, recipe) if job.watch else []
    return goal, tuple(remembered(present, present, ())) if job.on_arrival else ()


def _read(record: Json) -> Schedule:
    if record["v"] > 2:
        raise MilepostError(coded("bundle.newer"))
    return Schedule.model_validate(record)


def _unknown(name: str) -> UnknownSchedule:
    return UnknownSchedule(coded("schedule.unknown", name=repr(name[:60])))
