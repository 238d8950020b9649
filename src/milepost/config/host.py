"""The settings that describe this machine and not a run: its server, fleet, chat apps and telemetry."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, field_validator, model_validator

from milepost.config.section import Section

Occasion = Literal["finished", "waiting", "failed"]
Language = Literal["en", "zh"]
Address = Annotated[str, Field(pattern=r"^https?://[^\s/?#]+\S*$")]
Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class ServerSettings(Section):
    host: str = "127.0.0.1"
    port: int = Field(default=8420, ge=0, le=65535)
    public_url: str | None = Field(default=None, pattern=r"^https?://[\w.:\[\]-]+/?$")
    """The address that people use, when a proxy stands in front."""
    allowed_hosts: tuple[str, ...] = ()
    """Host names that requests may carry, beside `localhost`, IP addresses and that of `public_url`."""
    max_upload_mb: PositiveInt = 200
    patience: NonNegativeFloat = 900
    """Seconds for which a run keeps its sandbox alive while it waits for a person."""
    session_days: PositiveFloat = 30


class FleetSettings(Section):
    database: str | None = Field(default=None, repr=False)
    """A PostgreSQL URL. Without `temporal`, the log is shared and each process drives its own runs."""
    database_env: str | None = None
    """The variable that holds the URL, in place of `database`."""
    connections: PositiveInt = 8
    """The most database connections that one process opens."""
    storage: str | None = None
    """A folder that every machine has, or s3://BUCKET/PREFIX."""
    s3_endpoint: str | None = None
    temporal: str | None = None
    temporal_tls: bool = False
    temporal_api_key_env: str | None = None
    namespace: str = "default"
    queue: str = "milepost"
    slots: PositiveInt = 8
    """Runs that one worker advances at once."""
    takeover_seconds: float = Field(default=6, ge=2)
    """How long a worker may be silent before its runs go to another."""
    drain_seconds: NonNegativeFloat = 60
    patience: NonNegativeFloat = 0
    """Seconds that a question keeps its worker, and so its Python variables, before the run waits."""

    @property
    def has_database(self) -> bool:
        return bool(self.database or self.database_env)

    @field_validator("storage")
    @classmethod
    def _check_storage(cls, place: str | None) -> str | None:
        if (
            place is None
            or place.startswith(("/", "~"))
            or (place.startswith("s3://") and place[5:6].isalnum())
        ):
            return place
        raise ValueError("give a folder's absolute path, or s3://BUCKET/PREFIX")

    @model_validator(mode="after")
    def _check_whole(self) -> Self:
        if self.database and self.database_env:
            raise ValueError("set database or database_env, not both")
        if self.temporal and not self.has_database:
            raise ValueError("workers share their log, so set database or database_env to a PostgreSQL URL")
        if self.has_database != bool(self.storage):
            raise ValueError("a shared log and its files go together, so set both database and storage")
        return self


class ChannelSettings(Section):
    groups: tuple[str, ...] = ()
    """The groups in which the bot answers, or "*" for all that it is in."""
    language: Language = "en"
    """Until a person's first task shows theirs."""

    def answers_in(self, group: str) -> bool:
        """No group means a private chat."""
        return not group or "*" in self.groups or group in self.groups


class TelegramSettings(ChannelSettings):
    token_env: Variable = "TELEGRAM_BOT_TOKEN"
    base_url: Address = "https://api.telegram.org"


class WebhookSettings(ChannelSettings):
    secret_env: Variable = "MILEPOST_WEBHOOK_SECRET"
    reply_url: Address = Field(description="The address of your bridge")
    """Where Milepost posts its own messages."""
    host: str = "127.0.0.1"
    port: int = Field(default=8421, ge=1, le=65535)
    edits: bool = False
    """The bridge can edit a message, and so wants a run's progress."""


class NoticeSettings(Section):
    url_env: Variable
    """The variable that holds one Apprise URL."""
    on: tuple[Occasion, ...] = ("finished", "waiting", "failed")
    account: str = "me"
    """Whose runs it tells of. "*" means everyone's."""


class ChatSettings(Section):
    telegram: TelegramSettings | None = None
    webhook: WebhookSettings | None = None
    channels: dict[str, dict[str, Any]] = {}
    """Every other table under [chat]. A channel checks its own when it is opened."""
    notices: tuple[NoticeSettings, ...] = ()
    poll_seconds: PositiveFloat = 1
    """How often the store is read for news."""
    retry_seconds: PositiveFloat = 5
    """The wait after a first failed delivery. It doubles each time, up to an hour."""
    attempts: PositiveInt = 15

    @model_validator(mode="before")
    @classmethod
    def _gather_channels(cls, given: Any) -> Any:
        if not isinstance(given, dict) or not isinstance(given.get("channels", {}), dict):
            return given
        tables = {k: v for k, v in given.items() if k not in cls.model_fields and isinstance(v, dict)}
        rest = {key: value for key, value in given.items() if key not in tables}
        return rest | {"channels": given.get("channels", {}) | tables} if tables else given


class TelemetrySettings(Section):
    endpoint: str | None = None
    """An OTLP/HTTP collector. Nothing is sent without one."""
    service: str = "milepost"
    timeout: PositiveFloat = 5
