"""Settings: the TOML file's shape."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, field_validator

from milepost.config.features import MemorySettings, ToolboxSettings, WebSettings
from milepost.config.host import ChatSettings, FleetSettings, ServerSettings, TelemetrySettings
from milepost.config.model import ModelSettings
from milepost.config.run import (
    ContextSettings,
    Limits,
    PlanSettings,
    Profile,
    ProofSettings,
    Roles,
    schema_text,
)
from milepost.config.sandbox import SandboxSettings
from milepost.config.section import Section
from milepost.config.tools import ToolSettings

HOST_SECTIONS = {"server", "fleet", "chat", "telemetry"}
"""Sections that describe this machine and not a run. They stay out of the log."""


class Settings(Section):
    model: ModelSettings = Field(default_factory=ModelSettings)
    models: dict[str, ModelSettings] = {}
    roles: Roles = Field(default_factory=Roles)
    profiles: dict[str, Profile] = {}
    plan: PlanSettings = Field(default_factory=PlanSettings)
    proof: ProofSettings = Field(default_factory=ProofSettings)
    limits: Limits = Field(default_factory=Limits)
    context: ContextSettings = Field(default_factory=ContextSettings)
    sandbox: SandboxSettings = Field(default_factory=SandboxSettings)
    tools: ToolSettings = Field(default_factory=ToolSettings)
    web: WebSettings = Field(default_factory=WebSettings)
    memory: MemorySettings = Field(default_factory=MemorySettings)
    toolbox: ToolboxSettings = Field(default_factory=ToolboxSettings)
    server: ServerSettings = Field(default_factory=ServerSettings)
    fleet: FleetSettings = Field(default_factory=FleetSettings)
    chat: ChatSettings = Field(default_factory=ChatSettings)
    telemetry: TelemetrySettings = Field(default_factory=TelemetrySettings)
    sources: tuple[str, ...] = ()
    """The names of those of its account's databases that the run may ask."""
    approve: Literal["never", "risky", "always"] = "risky"
    questions: bool = True
    """Whether the model may ask a person a question."""
    instructions: str = Field("", max_length=200_000)
    """Added to the system text of a new run."""
    output_schema: Annotated[str, BeforeValidator(schema_text)] | None = None
    """A JSON Schema that the final answer must fit."""
    prompts: str | None = None
    """A folder of templates that override the built-in ones by name."""
    timezone: str | None = None
    """The IANA zone of the date that the model is given. None means the machine's."""

    @field_validator("timezone")
    @classmethod
    def _check_zone(cls, name: str | None) -> str | None:
        if name is not None:
            from zoneinfo import ZoneInfo

            try:
                ZoneInfo(name)
            except (KeyError, ValueError, OSError, TypeError, ImportError):
                raise ValueError(
                    f"there is no time zone {name[:60]!r}; use a name such as Europe/Berlin or Asia/Shanghai"
                ) from None
        return name
