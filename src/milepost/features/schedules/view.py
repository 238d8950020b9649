"""A schedule as programs see it, in the API and with --json."""

from __future__ import annotations

from typing import Literal

from pydantic import BaseModel, Field

from milepost.events import Json
from milepost.features.schedules.book import Overlap, RecipeJob, Schedule


class ScheduleView(BaseModel):
    id: str
    goal: str
    status: Literal["active", "paused", "ended"]
    cron: str | None
    every: int | None = Field(description="Seconds.")
    zone: str
    next: str | None = Field(description="ISO 8601, with the zone's offset.")
    at: str | None = Field(description="The only time, or an interval's first.")
    model: str
    approve: str
    overlap: Overlap
    files: tuple[str, ...]
    checks: tuple[str, ...]
    sources: tuple[str, ...]
    limits: Json = Field(description="Each run's budget, where it differs from the default.")
    runs: tuple[str, ...] = Field(description="The latest ten, newest first.")
    skipped: int
    problem: str = Field(description="Why the last occurrence could not start.")
    recipe: RecipeJob | None = None

    @classmethod
    def of(cls, schedule: Schedule) -> ScheduleView:
        timing, due = schedule.timing, None if schedule.lacks else schedule.next
        return cls(
            **schedule.model_dump(include=set(cls.model_fields) - {"problem"}),
            problem=schedule.lacks or schedule.problem,
            **timing.model_dump(exclude={"start"}),
            status=schedule.status,
            next=timing.local(due).isoformat() if due else None,
            at=timing.local(timing.start).isoformat() if timing.start else None,
            model=schedule.settings.get("model", {}).get("name", ""),
            approve=schedule.settings.get("approve", "risky"),
            sources=schedule.settings.get("sources", ()),
            limits={
                name: cap for name, cap in schedule.settings.get("limits", {}).items() if cap is not None
            },
        )
