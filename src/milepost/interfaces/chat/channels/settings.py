"""The tables under [chat]. They are apart from the channels, so that set-up works before an SDK is installed."""

from typing import Annotated

from pydantic import Field, PositiveFloat

from milepost.config.host import Address, ChannelSettings, Language, Variable


class SlackSettings(ChannelSettings):
    token_env: Variable = "SLACK_BOT_TOKEN"
    app_token_env: Variable = "SLACK_APP_TOKEN"
    base_url: Address = "https://slack.com/api"


class DiscordSettings(ChannelSettings):
    token_env: Variable = "DISCORD_BOT_TOKEN"
    base_url: Address = "https://discord.com/api/v10"


class FeishuSettings(ChannelSettings):
    app_id: str = Field(min_length=1, description="App ID")
    secret_env: Variable = "FEISHU_APP_SECRET"
    base_url: Address = "https://open.feishu.cn"
    language: Language = "zh"


class LarkSettings(FeishuSettings):
    secret_env: Variable = "LARK_APP_SECRET"
    base_url: Address = "https://open.larksuite.com"
    language: Language = "en"


class DingTalkSettings(ChannelSettings):
    client_id: str = Field(min_length=1, description="Client ID")
    secret_env: Variable = "DINGTALK_CLIENT_SECRET"
    base_url: Address = "https://api.dingtalk.com"
    upload_url: Address = "https://oapi.dingtalk.com/media/upload"
    language: Language = "zh"


class MatrixSettings(ChannelSettings):
    homeserver: Address = Field(description="Homeserver (https://...)")
    user: str = Field(min_length=1, description="The bot's user name")
    password_env: Variable = "MATRIX_PASSWORD"


class MatrixTokenSettings(ChannelSettings):
    """For an account that has no password. Nothing can renew such a token."""

    homeserver: Address = Field(description="Homeserver (https://...)")
    token_env: Variable = "MATRIX_ACCESS_TOKEN"


class EmailSettings(ChannelSettings):
    address: str = Field(pattern=r"^[^\s@<>]+@[A-Za-z0-9.-]+$", description="The bot's address")
    imap: Annotated[str, Field(pattern=r"^imaps?://[\w.-]+(:\d{1,5})?$")] = Field(description="imaps://HOST")
    smtp: Annotated[str, Field(pattern=r"^smtps?://[\w.-]+(:\d{1,5})?$")] = Field(description="smtps://HOST")
    authserv_id: str = Field(min_length=1, description="The first word of Authentication-Results")
    user: str = ""
    """For signing in, if it is not the address."""
    password_env: Variable = "MILEPOST_EMAIL_PASSWORD"
    folder: str = "INBOX"
    poll_seconds: PositiveFloat = 10
