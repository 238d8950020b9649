"""Settings of chat channels and notices."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from milepost.config.section import Section

Occasion = Literal["finished", "waiting", "failed"]
_Address = Annotated[str, Field(pattern=r"^https?://[^\s/?#]+\S*$")]
_Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class TelegramSettings(Section):
    token_env: _Variable = "TELEGRAM_BOT_TOKEN"
    base_url: _Address = "https://api.telegram.org"


class WebhookSettings(Section):
    secret_env: _Variable = "MILEPOST_WEBHOOK_SECRET"
    reply_url: _Address
    """Where Milepost posts its own messages."""
    host: str = "127.0.0.1"
    port: int = Field(default=8421, ge=1, le=65535)


class NoticeSettings(Section):
    url_env: _Variable
    """The variable that holds one Apprise URL."""
    on: tuple[Occasion, ...] = ("finished", "waiting", "failed")
    account: str | None = None
    """Only this account's runs. None means everyone's."""


class ChatSettings(Section):
    telegram: TelegramSettings | None = None
    webhook: WebhookSettings | None = None
    notices: tuple[NoticeSettings, ...] = ()
    poll_seconds: PositiveFloat = 1
    """How often the store is read for news."""
    retry_seconds: PositiveFloat = 5
    """The wait after a first failed delivery. It doubles each time, up to an hour."""
    attempts: PositiveInt = 15
