"""Schedules, each account's own."""

import time
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Request
from pydantic import Field

from milepost.errors import UsageError
from milepost.events import Json
from milepost.features.schedules.book import Overlap, RecipeJob, Schedule, Schedules, UnknownSchedule
from milepost.features.schedules.firing import fire_now
from milepost.features.schedules.timing import read_timing, retimed
from milepost.features.schedules.view import ScheduleView
from milepost.interfaces.web.access import Caller, TheSite
from milepost.interfaces.web.schemas import Body, NewRun, Options, Text, pairs
from milepost.interfaces.web.uploads import bodies, with_files
from milepost.messages import coded, in_each_language, words_if_coded
from milepost.runs.status import RunDetail

api = APIRouter(prefix="/schedules", tags=["schedules"])
ui = APIRouter()


class NewSchedule(NewRun):
    goal: Text | None = Field(None, description="Required, unless there is a `recipe`.")  # type: ignore[assignment]
    recipe: str | None = Field(None, max_length=50)
    urls: list[Text] = Field([], max_length=20, description="A recipe's inputs, fetched for each run.")
    parameters: list[Text] = Field([], max_length=50, description="A recipe's, each like `region=North`.")
    repair: bool = True
    cron: str | None = Field(None, max_length=500, description="Five fields, such as `0 9 * * 1-5`.")
    every: str | None = Field(None, max_length=50, description="Such as `30m`, `1h30m` or `2d`.")
    at: str | None = Field(None, max_length=50, description="ISO 8601. With `every`, the first time.")
    zone: str | None = Field(
        None, max_length=60, description="Such as `Europe/Berlin`. Default: the server's."
    )
    overlap: Overlap = "skip"


class ScheduleChanges(Options):
    """What is left out stays. A limit that is null goes back to the default."""

    goal: Text | None = None
    checks: list[Text] = Field([], max_length=20)
    approve: Literal["never", "risky", "always"] | None = None
    plan: bool | None = None
    review_plan: bool | None = None
    cron: str | None = Field(None, max_length=500)
    every: str | None = Field(None, max_length=50)
    at: str | None = Field(None, max_length=50)
    zone: str | None = Field(None, max_length=60)
    overlap: Overlap | None = None


def _own(schedule: str, site: TheSite, caller: Caller) -> Schedule:
    """Someone else's schedule looks exactly like one that does not exist."""
    try:
        return Schedules.of(site.runs).get(schedule, caller.owner)
    except UnknownSchedule:
        raise HTTPException(404, coded("schedule.unknown.on_web")) from None


Own = Annotated[Schedule, Depends(_own)]


@api.get("")
def list_schedules(site: TheSite, caller: Caller) -> list[ScheduleView]:
    return [ScheduleView.of(schedule) for schedule in Schedules.of(site.runs).all(caller.owner)]


@api.post("", status_code=201, openapi_extra=bodies(NewSchedule))
async def add_schedule(request: Request, site: TheSite, caller: Caller) -> ScheduleView:
    """Schedule a task from JSON or, to hand in files, from a form. The limits hold for each run."""

    def add(wanted: NewSchedule, files: list[Path]) -> Schedule:
        settings = site.settings()
        zone = wanted.zone or wanted.timezone or settings.timezone
        timing = read_timing(time.time(), cron=wanted.cron, every=wanted.every, at=wanted.at, zone=zone)
        if bool(wanted.goal) == bool(wanted.recipe) or (wanted.goal and (wanted.urls or wanted.parameters)):
            raise HTTPException(422, coded("schedule.goal_or_recipe"))
        inputs: Json = wanted.model_dump(include={"overlap", "checks"}) | {"goal": wanted.goal or ""}
        if wanted.recipe:
            given = {"urls": wanted.urls, "parameters": pairs(wanted.parameters), "repair": wanted.repair}
            inputs["recipe"] = RecipeJob.model_validate({"name": wanted.recipe, **given})
        return Schedules.of(site.runs).add(
            **inputs, timing=timing, files=files, changes=wanted.changes(settings), owner=caller.owner
        )

    return ScheduleView.of(await with_files(request, NewSchedule, add))


@api.get("/{schedule}")
def get_schedule(own: Own) -> ScheduleView:
    return ScheduleView.of(own)


@api.patch("/{schedule}", openapi_extra=bodies(ScheduleChanges))
async def edit_schedule(request: Request, own: Own, site: TheSite) -> ScheduleView:
    """Change any part. Files in a form replace those that it had."""

    def edit(wanted: ScheduleChanges, files: list[Path]) -> Schedule:
        given, changes = wanted.model_fields_set, wanted.changes(site.settings())
        if cleared := {
            name: None for name in given if name.startswith("max_") and getattr(wanted, name) is None
        }:
            changes["limits"] = cleared | changes.get("limits", {})
        if "sources" in given:
            changes["sources"] = wanted.sources
        zone = wanted.zone or wanted.timezone or own.timing.zone
        return Schedules.of(site.runs).edit(
            own.id,
            goal=wanted.goal,
            timing=retimed(
                own.timing, time.time(), cron=wanted.cron, every=wanted.every, at=wanted.at, zone=zone
            ),
            overlap=wanted.overlap,
            checks=wanted.checks if "checks" in given else None,
            files=files or None,
            changes=changes,
        )

    return ScheduleView.of(await with_files(request, ScheduleChanges, edit))


@api.post("/{schedule}/runs", status_code=201)
def run_schedule_now(own: Own, site: TheSite) -> RunDetail:
    """Start one more run now, even while it is paused. Its own times stay."""
    site.settings()
    return site.runs.detail(fire_now(site.runs.engine, site.runs.go_on, own.id))


@api.delete("/{schedule}/files")
def remove_schedule_files(own: Own, site: TheSite) -> ScheduleView:
    return ScheduleView.of(Schedules.of(site.runs).edit(own.id, files=()))


@api.put("/{schedule}/files", openapi_extra=bodies(Body))
async def replace_schedule_files(request: Request, own: Own, site: TheSite) -> ScheduleView:
    """Later runs get these uploads in place of the files that the schedule had."""
    return ScheduleView.of(
        await with_files(request, Body, lambda _, files: Schedules.of(site.runs).replace_files(own.id, files))
    )


@api.post("/{schedule}/pause")
def pause_schedule(own: Own, site: TheSite) -> ScheduleView:
    return ScheduleView.of(Schedules.of(site.runs).pause(own.id))


@api.post("/{schedule}/resume")
def resume_schedule(own: Own, site: TheSite) -> ScheduleView:
    return ScheduleView.of(Schedules.of(site.runs).resume(own.id))


@api.delete("/{schedule}", status_code=204)
def remove_schedule(own: Own, site: TheSite) -> None:
    """Its runs stay."""
    Schedules.of(site.runs).remove(own.id)


@ui.get("/schedules")
def list_cards(site: TheSite, caller: Caller) -> list[Json]:
    """For the page: each with how its latest runs went."""

    def outcomes(schedule: Schedule) -> list[Json]:
        summaries = [site.runs.status(run).summary for run in schedule.runs[:5] if site.runs.exists(run)]
        return [
            {"id": s.id, "status": s.status, "verdict": s.verdict, "started": s.started} for s in summaries
        ]

    return [
        ScheduleView.of(schedule).model_dump()
        | {"outcomes": outcomes(schedule), "title": words_if_coded(schedule.title)}
        | {"words": in_each_language(UsageError(schedule.lacks or schedule.trouble))}
        for schedule in Schedules.of(site.runs).all(caller.owner)
    ]
