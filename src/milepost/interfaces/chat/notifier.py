"""One-way notices, through Apprise."""

from __future__ import annotations

import asyncio
import logging
import re
from contextvars import ContextVar

from milepost.config.chat import NoticeSettings
from milepost.errors import MissingExtra, UsageError
from milepost.interfaces.chat.channels.base import Undelivered, credential
from milepost.runs.outbox import Outgoing, sender_name


class Notifier:
    def __init__(self, settings: NoticeSettings) -> None:
        try:
            import apprise
        except ModuleNotFoundError:
            raise MissingExtra("Notices need", "chat") from None

        self.name = sender_name(settings)
        # Apprise's log quotes parts of URLs, which are credentials.
        log = logging.getLogger("apprise")
        log.propagate = False
        log.addHandler(_statuses)
        self._apprise = apprise.Apprise()
        if not self._apprise.add(credential(settings.url_env, "notices.url_env")) or len(self._apprise) != 1:
            raise UsageError(
                f"{settings.url_env} does not hold one Apprise URL. Set it to one such as slack://A/B/C."
            )

    async def send(self, message: Outgoing) -> None:
        await asyncio.to_thread(self._notify, message)

    def _notify(self, message: Outgoing) -> None:
        seen: list[str] = []
        _seen.set(seen)
        if not self._apprise.notify(body=message.text, title=message.title, body_format="text"):
            raise Undelivered(
                f"The service answered {seen[-1]}."
                if seen
                else "The service refused it or could not be reached."
            )


class _Statuses(logging.Handler):
    """Takes from Apprise's log only the HTTP status that the current call met."""

    def emit(self, record: logging.LogRecord) -> None:
        if found := re.search(r"error=(\d{3})\b", record.getMessage()):
            _seen.get([]).append(found[1])


_seen: ContextVar[list[str]] = ContextVar("statuses")
_statuses = _Statuses(logging.WARNING)
