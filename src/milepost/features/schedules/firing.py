"""Turns a due occurrence into one run, whoever else tries and wherever a process is killed.

An occurrence is first taken in the schedule's record, as `owed`. Its run's id follows from it,
so any process can finish the job: making the run again does nothing.
"""

from __future__ import annotations

import hashlib
import logging
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from milepost import secrets
from milepost.engine.core import Engine, new_id
from milepost.errors import MilepostError, UsageError
from milepost.events import Json
from milepost.features.schedules.book import Schedule, Schedules, UnknownSchedule
from milepost.messages import coded, edited, message_of
from milepost.runs.accounts import has_account
from milepost.runs.outbox import Outgoing, announce
from milepost.store.base import StoreUnavailable
from milepost.store.placing import restore

Launch = Callable[[str], None]
_RUNS_KEPT = 10
_log = logging.getLogger("milepost")


def run_id(schedule: str, occurrence: int) -> str:
    return hashlib.sha256(f"schedule {schedule} {occurrence}".encode()).hexdigest()[:12]


def fire_due(engine: Engine, launch: Launch, now: float) -> None:
    for schedule in Schedules(engine).stored():
        if schedule.owed is not None or _is_due(schedule, now):
            with suppress(UnknownSchedule):
                fire(engine, launch, schedule.id, now)


def fire(engine: Engine, launch: Launch, name: str, now: float) -> bool:
    """False while an occurrence is still due, as when it queues behind the run before it."""
    book = Schedules(engine)
    schedule = _take(engine, book, name, now)
    if (occurrence := schedule.owed) is not None:
        run = run_id(name, occurrence)
        problem = _create(engine, schedule, run)
        if not problem and engine.store.summary(run).status == "queued":
            launch(run)

        def settled(latest: Schedule) -> Json:
            runs = latest.runs if problem else (run, *latest.runs)[:_RUNS_KEPT]
            return {"owed": None, "runs": runs, **_troubled(problem)} if latest.owed == occurrence else {}

        schedule = book.change(name, settled)
    return not _is_due(schedule, now)


def fire_now(engine: Engine, launch: Launch, name: str) -> str:
    book, run = Schedules(engine), new_id()
    schedule = book.get(name)
    found = _watched(schedule)
    if found is not None and not found.get("arrived"):
        raise UsageError(found.get("problem") or coded("schedule.no_new_file"))
    if schedule.workspace and any(_is_going(engine, each) for each in schedule.runs):
        raise UsageError(coded("run.going"))
    _make(engine, schedule.model_copy(update={"arrived": (found or {}).get("arrived", ())}), run)
    launch(run)
    seen = {"seen": found["seen"]} if found else {}
    book.change(name, lambda latest: {"runs": (run, *latest.runs)[:_RUNS_KEPT], "problem": "", **seen})
    return run


def _is_due(schedule: Schedule, now: float) -> bool:
    return (due := schedule.next) is not None and due <= now


def _take(engine: Engine, book: Schedules, name: str, now: float) -> Schedule:
    seen = book.get(name)
    if seen.owed is not None or seen.paused or not (due := seen.timing.latest(seen.handled, now)):
        return seen
    fields: Json = {"handled": due, "owed": due}
    if not has_account(engine.store, seen.owner):
        fields = {"paused": True, **_troubled(coded("schedule.no_account"))}
    elif seen.lacks:
        fields = {"paused": True, "handled": due}
    elif (found := _watched(seen)) is not None and not found.get("arrived"):
        fields = {"handled": due, **found}
    elif seen.overlap != "allow" and any(_is_going(engine, run) for run in seen.runs):
        # A file that has arrived waits for its turn.
        if seen.overlap == "queue" or (seen.recipe and seen.recipe.on_arrival):
            return seen
        fields = {"handled": due, "skipped": seen.skipped + 1}
    else:
        fields |= found or {}
    return book.change(name, lambda latest: fields if book.current(latest) == seen else {})


def _watched(schedule: Schedule) -> Json | None:
    """Changes to the record: the files that have `arrived`, or why there are none. None with no watch."""
    if not (job := schedule.recipe) or not job.watch:
        return None
    from milepost.features.recipes.shelf import Shelf
    from milepost.features.schedules import watching

    try:
        recipe = Shelf(schedule.owner).get(job.name)
        files = watching.files_in(job.watch, recipe)
    except (MilepostError, OSError) as error:
        return _troubled(edited(error, secrets.redact))
    count = watching.how_many(recipe.manifest, len(schedule.files) + len(job.urls))
    if not (picked := watching.chosen(files, schedule.seen, count, each=job.on_arrival)):
        stale = {"skipped": schedule.skipped + 1, **_troubled(coded("schedule.no_file_in", folder=job.watch))}
        return {} if job.on_arrival else stale
    stamps = watching.remembered(files, picked, schedule.seen)
    return {"arrived": [str(file.path) for file in picked], "seen": stamps}


def _troubled(problem: str) -> Json:
    said = message_of(problem)
    return {"problem": said, "cause": {"code": said.code, "values": said.values}}


def _is_going(engine: Engine, run: str) -> bool:
    return engine.exists(run) and engine.store.summary(run).status in ("queued", "running")


def _create(engine: Engine, schedule: Schedule, run: str) -> str:
    """Returns what is wrong, if the run cannot be made."""
    try:
        _make(engine, schedule, run)
    except StoreUnavailable:
        raise
    except (MilepostError, OSError) as error:
        if not engine.exists(run):  # Another machine may have made it first.
            problem = edited(error, secrets.redact)
            _log.warning("Schedule %s could not start a run: %s", schedule.id, problem)
            text = f"{schedule.goal[:200]}\n\n{problem}"
            notice = Outgoing(title=f"schedule {schedule.id} could not start", text=text)
            announce(engine.store, engine.settings, run, "failed", schedule.owner, notice)
            return problem
    return ""


def _make(engine: Engine, schedule: Schedule, run: str) -> None:
    with tempfile.TemporaryDirectory(prefix="milepost-schedule-") as folder:
        if schedule.tree:
            restore(engine.blobs, schedule.tree, Path(folder))
        files = [*map(Path, schedule.arrived), *(Path(folder, name) for name in schedule.files)]
        goal, action = schedule.goal, None
        changes = Schedules(engine).current(schedule).settings | {"timezone": schedule.timing.zone}
        if job := schedule.recipe:
            from milepost.features.recipes.service import request_for, with_sources

            options = job.model_dump(include={"urls", "parameters", "repair"})
            goal, action = request_for(job.name, schedule.owner, files, **options)
            changes = with_sources(job.name, schedule.owner, changes)
        engine.create(
            goal,
            files=files,
            action=action,
            workspace=_workspace(schedule),
            checks=schedule.checks,
            changes=changes,
            owner=schedule.owner,
            project=Path(schedule.project) if schedule.project else None,
            run=run,
            schedule=schedule.id,
        )


def _workspace(schedule: Schedule) -> str | None:
    if schedule.workspace and not Path(schedule.workspace).is_dir():
        raise UsageError(coded("schedule.folder_gone", workspace=schedule.workspace))
    return schedule.workspace
