"""The bodies of the API's requests and responses."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from milepost.config import Settings
from milepost.engine.inbox import MAX_TEXT
from milepost.events import Json
from milepost.reports.leaving.departure import Audience
from milepost.runs.accounts import Credential
from milepost.runs.choices import chosen

LARGEST = 2**31 - 1
Text = Annotated[str, Field(min_length=1, max_length=MAX_TEXT, pattern=r"^[^\x00]*$")]


class Body(BaseModel):
    """Unknown fields are refused: a caller must never believe that it has set the sandbox or a base URL."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Options(Body):
    """Changes to a run's settings. What is left out stays as it is."""

    model: str | None = Field(None, max_length=200, description="PROVIDER/NAME, or a name from the config.")
    timezone: str | None = Field(None, max_length=60, description="The user's, such as `Europe/Berlin`.")
    audit: Literal["auto", "always", "never"] | None = None
    may_change: list[Text] = Field(
        [], max_length=100, description="Globs of tests or inputs meant to change."
    )
    sources: list[Text] = Field([], max_length=20, description="Names of the account's databases to ask.")
    max_cost: float | None = Field(None, ge=0, le=LARGEST, description="US dollars.")
    max_tokens: int | None = Field(None, ge=1, le=10**12)
    max_steps: int | None = Field(None, ge=1, le=LARGEST, description="Model calls.")
    max_time: float | None = Field(None, gt=0, le=LARGEST, description="Seconds.")
    output_schema: Json | str | None = Field(
        None,
        description="A JSON Schema for the answer, which the run then gives as `output`. Text in a form.",
    )

    def changes(self, settings: Settings) -> Json:
        options = self.model_dump(include={*Options.model_fields, "approve", "plan", "review_plan"})
        return chosen(settings, any_hosted=True, **options)


class NewRun(Options):
    goal: Text
    checks: list[Text] = Field([], max_length=20, description="Commands that must pass, run in the sandbox.")
    approve: Literal["never", "risky", "always"] | None = None
    plan: bool | None = None
    review_plan: bool | None = None


class Guidance(Options):
    text: Text | None = Field(None, description="Required, unless there are files.")


class Answer(Body):
    request: str = Field(max_length=200, description="The `request` of an entry in the run's `pending`.")
    approved: bool = True
    text: str = Field("", max_length=MAX_TEXT)
    arguments: Json | None = Field(None, description="Edited arguments; for a plan, `{milestones}`.")
    next_calls: int = Field(0, ge=0, le=1000, description="How many later calls this yes also covers.")
    keep: bool = Field(False, description="A yes to a host also holds for the project's later runs.")


class PlanEdit(Body):
    milestones: list[Json] = Field(description="`{title, goal, check?, milestones?}`, as in `editable_plan`.")


class Fork(Options):
    at: int = Field(ge=1, le=LARGEST)
    message: Text | None = None


class Problem(BaseModel):
    detail: str
    code: str = Field("", description="Such as `run.busy`. Empty for a rare error.")
    words: dict[str, str] = Field({}, description="For a person to read, under `en` and `zh`.")


class FileRow(BaseModel):
    path: str
    kind: Literal["file", "folder", "link"]
    size: int
    stored: bool = Field(description="False for a link, or a file too large for a snapshot.")


class Grant(BaseModel):
    id: str
    label: str
    created: datetime

    @classmethod
    def of(cls, credential: Credential) -> Grant:
        created = datetime.fromtimestamp(credential.created, UTC)
        return cls(id=credential.id, label=credential.label, created=created)


class Shown(Body):
    history: bool = Field(
        False, description="Also show the plan, every step, and files as they were earlier."
    )
    inputs: bool = Field(False, description="Also show the files that were handed in, and their copies.")
    leave_out: list[str] = Field([], max_length=1000, description="Files or folders to keep back.")
    let_in: list[str] = Field([], max_length=1000, description="Files to show that would be left out.")

    def audience(self) -> Audience:
        return Audience(self.history, self.inputs, leave_out=tuple(self.leave_out), let_in=tuple(self.let_in))


class NewShare(Shown):
    name: str = Field("", max_length=100, description="For you to tell links apart. Visitors do not see it.")
    days: float | None = Field(None, gt=0, le=3650, description="It expires after so many. Default: never.")


class Share(Grant):
    name: str
    history: bool
    inputs: bool
    leave_out: list[str]
    let_in: list[str]
    expires: datetime | None

    @classmethod
    def of(cls, credential: Credential) -> Share:
        return cls.model_validate(vars(credential))


def pairs(texts: list[str]) -> dict[str, str]:
    """From texts like `month=2026-09`."""
    return {name: value for name, _, value in (text.partition("=") for text in texts)}
