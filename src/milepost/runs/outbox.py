"""Messages and notices are stored before they are sent, so that any process can leave one."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from functools import partial

from pydantic import Field

from milepost import secrets
from milepost.config import Settings
from milepost.config.host import NoticeSettings, Occasion
from milepost.events import Json, Value
from milepost.runs.accounts import account_of
from milepost.runs.records import Records

SENT, WAITING = "chat-sent", "chat-outbox"
_LONGEST_NOTICE = 1500
# Slack, Feishu and Discord read <!channel>, <at ...> and @everyone even in plain text.
_MARKUP = re.compile(r"<(?=[!@#/A-Za-z])|(?<!\w)@(?=\w)")


class Button(Value):
    label: str
    data: str
    """At most 64 bytes."""


class Outgoing(Value):
    """Text, with files or with buttons."""

    text: str = ""
    title: str = ""
    buttons: tuple[Button, ...] = ()
    file: str = ""
    blob: str = ""
    run: str = ""
    markdown: tuple[int, int] = (0, 0)
    """The range of `text` that is Markdown."""
    attached: dict[str, str] = Field(default_factory=dict)
    """Paths and their blobs, for a channel that takes several at once."""
    language: str = "en"
    progress_of: str = ""
    """The run whose progress message this is or, with `edit`, replaces."""
    edit: bool = False

    @property
    def files(self) -> dict[str, str]:
        return {self.file: self.blob} if self.blob else self.attached


class Delivery(Value):
    v: int = 1
    key: str
    via: str
    to: str
    message: Outgoing
    order: int
    due: float = 0
    attempts: int = 0
    problem: str = ""
    given_up: bool = False
    taken_by: str = ""


def post(records: Records, key: str, via: str, to: str, messages: Sequence[Outgoing]) -> None:
    """Posting the same key again does nothing, even after it was sent."""
    now = time.time_ns()
    for number, message in enumerate(messages):
        delivery = Delivery(key=f"{key}.{number}", via=via, to=to, message=message, order=now + number)
        if not records.record(SENT, delivery.key):
            record = secrets.redact_json(delivery.model_dump(mode="json"))
            records.update_record(WAITING, delivery.key, partial(_unless_there, record))


def announce(
    records: Records, settings: Settings, key: str, occasion: Occasion, owner: str, notice: Outgoing
) -> None:
    """Queue a notice for everyone who wants it. `key` names the news, so that it goes out once."""
    text, site = secrets.redact(notice.text, by_shape=True), settings.server.public_url
    text = _MARKUP.sub("\\g<0>\u200b", text if len(text) <= _LONGEST_NOTICE else f"{text[:_LONGEST_NOTICE]}…")
    if notice.run:
        text += f"\n\n{site.rstrip('/')}/runs/{notice.run}" if site else f"\n\nmilepost show {notice.run}"
    message = Outgoing(title=f"Milepost: {notice.title}", text=text, run=notice.run)
    for wish in listeners(settings, occasion, owner):
        post(records, f"{sender_name(wish)}:{key}", sender_name(wish), "", [message])


def listeners(settings: Settings, occasion: Occasion, owner: str) -> list[NoticeSettings]:
    accounts = ("*", account_of(owner))
    return [wish for wish in settings.chat.notices if occasion in wish.on and wish.account in accounts]


def sender_name(settings: NoticeSettings) -> str:
    return f"notice {settings.url_env}"


def undelivered(records: Records) -> list[Delivery]:
    return sorted(map(Delivery.model_validate, records.records(WAITING).values()), key=lambda d: d.order)


def retry_all(records: Records) -> None:
    for delivery in undelivered(records):
        if delivery.problem:
            amend(records, delivery.key, {"due": 0, "attempts": 0, "given_up": False})


def clear_given_up(records: Records) -> None:
    for delivery in undelivered(records):
        if delivery.given_up:
            close(records, delivery.key)


def amend(records: Records, key: str, fields: Json) -> None:
    records.update_record(WAITING, key, lambda old: old and old | fields)


def close(records: Records, key: str) -> None:
    records.update_record(SENT, key, lambda old: {"v": 1, "time": time.time()})
    records.update_record(WAITING, key, lambda old: None)


def _unless_there(new: Json, old: Json | None) -> Json:
    return old or new
