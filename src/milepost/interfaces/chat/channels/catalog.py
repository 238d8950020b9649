"""The channels that there are, and what a person must do and give to set each one up."""

from __future__ import annotations

import tomllib
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path

from pydantic import ValidationError

from milepost.config.host import ChannelSettings, ChatSettings, TelegramSettings, WebhookSettings
from milepost.errors import MissingExtra, UsageError
from milepost.events import Json
from milepost.interfaces.chat.channels import settings as tables
from milepost.interfaces.chat.channels.base import Channel, Notes
from milepost.messages import coded, templates

_GROUP = "milepost.channels"
_OURS: dict[str, tuple[str, str, type[ChannelSettings]]] = {
    "telegram": ("telegram", "Telegram", TelegramSettings),
    "webhook": ("webhook", "Webhook", WebhookSettings),
    "feishu": ("feishu", "Feishu", tables.FeishuSettings),
    "lark": ("feishu", "Lark", tables.LarkSettings),
    "dingtalk": ("dingtalk", "DingTalk", tables.DingTalkSettings),
    "slack": ("slack", "Slack", tables.SlackSettings),
    "discord": ("discord", "Discord", tables.DiscordSettings),
    "matrix": ("matrix", "Matrix", tables.MatrixSettings),
    "email": ("email", "Email", tables.EmailSettings),
}
"""The module, which is also the extra's name; the class; and its table."""


def names() -> list[str]:
    return list(dict.fromkeys([*_OURS, *sorted(entry_points(group=_GROUP).names)]))


def configured(chat: ChatSettings) -> dict[str, Json]:
    built_in = {"telegram": chat.telegram, "webhook": chat.webhook}
    return {name: table.model_dump() for name, table in built_in.items() if table} | chat.channels


def table_of(name: str, table: Json | None = None) -> type[ChannelSettings]:
    if name == "matrix" and table and "user" not in table:
        return tables.MatrixTokenSettings
    return _OURS[name][2] if name in _OURS else _class_of(name).Settings


def validated(name: str, table: Json) -> ChannelSettings:
    try:
        return table_of(name, table).model_validate(table)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, ("chat", name, *first["loc"])))
        raise UsageError(coded("chat.field.setting", where=where, msg=first["msg"], name=name)) from None


def open_channel(name: str, table: Json, notes: Notes) -> Channel:
    """Its SDK is imported only now."""
    settings = validated(name, table)
    return _class_of(name)(settings, notes)


async def check(name: str, table: Json) -> str:
    """Who the bot is, by a real connection. Raises a MilepostError with the cause if there is none."""
    channel = open_channel(name, table, {})
    try:
        return await channel.check()
    finally:
        await channel.close()


def _class_of(name: str) -> type[Channel]:
    if name in _OURS:
        module, title, _ = _OURS[name]
        try:
            found = getattr(import_module(f"milepost.interfaces.chat.channels.{module}"), title)
        except ModuleNotFoundError:
            raise MissingExtra(f"{title} needs", module) from None
    elif points := list(entry_points(group=_GROUP, name=name)):
        try:
            found = points[0].load()
        except Exception as error:
            raise UsageError(coded("chat.cannot_load", name=name, cause=repr(error))) from None
    else:
        raise UsageError(coded("chat.unknown", name=repr(name), names=", ".join(names())))
    if not (isinstance(found, type) and issubclass(found, Channel) and getattr(found, "name", "") == name):
        raise UsageError(coded("chat.bad_entry_point", name=name))
    return found


@dataclass(frozen=True)
class Guide:
    steps: list[str]
    permissions: list[str]
    questions: dict[str, str]
    """The settings that have no default, each with its label."""
    variables: dict[str, str]
    """The settings that name a secret's variable, each with its default."""


def guide_to(name: str, language: str = "en", table: Json | None = None) -> Guide:
    """`table` is the channel's, if it has been set up."""
    fields = table_of(name, table).model_fields
    permissions = tomllib.loads(Path(__file__).with_name("permissions.toml").read_text(encoding="utf-8"))
    app = "feishu" if name == "lark" else name
    return Guide(
        [step for key, step in templates("guide", language).items() if key.startswith(f"{app}.")],
        permissions.get(app, []),
        {key: field.description or key for key, field in fields.items() if field.is_required()},
        {
            key: field.default
            for key, field in fields.items()
            if key.endswith("_env") and not field.is_required()
        },
    )
