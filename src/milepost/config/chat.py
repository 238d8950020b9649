"""Settings of chat channels and notices."""

from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from milepost.config.section import Section

Occasion = Literal["finished", "waiting", "failed"]
Language = Literal["en", "zh"]
Address = Annotated[str, Field(pattern=r"^https?://[^\s/?#]+\S*$")]
Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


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
