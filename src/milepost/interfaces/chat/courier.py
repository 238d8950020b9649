"""Sends what is in the outbox, in order, and tries again until it arrives."""

from __future__ import annotations

import asyncio
import logging
import re
import socket
import time
import uuid
from collections.abc import Mapping
from contextvars import ContextVar

from milepost.config.host import NoticeSettings
from milepost.errors import MilepostError, MissingExtra, UsageError
from milepost.interfaces.chat import posting, wording
from milepost.interfaces.chat.channels.base import Channel, File, Post, Undelivered, credential
from milepost.interfaces.chat.channels.markup import PLAIN
from milepost.interfaces.chat.sender import RUNS, digest
from milepost.interfaces.chat.waiting_files import plain_name
from milepost.messages import coded
from milepost.runs.background import end
from milepost.runs.outbox import SENT, WAITING, Delivery, Outgoing, amend, close, sender_name, undelivered
from milepost.runs.service import Runs

_SEND_SECONDS = 150
_LONGEST_WAIT = 3600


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
            raise UsageError(coded("chat.bad_notice_address", url_env=settings.url_env))

    async def send(self, message: Outgoing) -> None:
        await asyncio.to_thread(self._notify, message)

    def _notify(self, message: Outgoing) -> None:
        seen: list[str] = []
        _seen.set(seen)
        if not self._apprise.notify(body=message.text, title=message.title, body_format="text"):
            raise Undelivered(
                coded("chat.notice_refused", seen=seen[-1]) if seen else coded("chat.notice_failed")
            )


class _Statuses(logging.Handler):
    """Takes from Apprise's log only the HTTP status that the current call met."""

    def emit(self, record: logging.LogRecord) -> None:
        if found := re.search(r"error=(\d{3})\b", record.getMessage()):
            _seen.get([]).append(found[1])


_seen: ContextVar[list[str]] = ContextVar("statuses")
_statuses = _Statuses(logging.WARNING)


class Courier:
    def __init__(
        self, runs: Runs, channels: Mapping[str, Channel], notifiers: Mapping[str, Notifier]
    ) -> None:
        self._records, self._files = runs.records, runs.files
        self._channels, self._notifiers = channels, notifiers
        self._machine = digest(f"{socket.gethostname()} {runs.home}")
        self._settings = runs.settings().chat
        self._tasks: dict[tuple[str, str], asyncio.Task[None]] = {}
        self.wanted = asyncio.Event()
        """Set it when there may be something to `dispatch`."""

    def take_over(self) -> None:
        """What a killed process of this machine was sending need not wait for its lease to end."""
        for delivery in undelivered(self._records):
            if delivery.taken_by.startswith(self._machine):
                amend(
                    self._records, delivery.key, {"due": 0, "taken_by": "", "attempts": delivery.attempts + 1}
                )

    async def dispatch(self) -> None:
        """Each destination has its own task, so that a slow one holds up no other."""
        for task in [self._tasks.pop(place) for place, task in list(self._tasks.items()) if task.done()]:
            task.result()
        queues: dict[tuple[str, str], list[Delivery]] = {}
        for delivery in await asyncio.to_thread(undelivered, self._records):
            if not delivery.given_up and delivery.via in {*self._channels, *self._notifiers}:
                queues.setdefault((delivery.via, delivery.to), []).append(delivery)
        for place, queue in queues.items():
            if place not in self._tasks and queue[0].due <= time.time():
                self._tasks[place] = asyncio.create_task(self._work_off(queue))
                self._tasks[place].add_done_callback(lambda _: self.wanted.set())

    async def close(self) -> None:
        """A send that is cut off is repeated later, so those under way get a moment to end."""
        if self._tasks:
            await asyncio.wait(self._tasks.values(), timeout=3)
        await end(*self._tasks.values())

    async def _work_off(self, queue: list[Delivery]) -> None:
        latest = {each.message.progress_of: each for each in queue if each.message.edit}
        for waiting in queue:
            if waiting.message.edit and waiting is not latest[waiting.message.progress_of]:
                await asyncio.to_thread(close, self._records, waiting.key)
                continue
            if not (delivery := await asyncio.to_thread(self._take, waiting.key)):
                return
            try:
                await self._send(delivery)
            except Undelivered as error:
                return await asyncio.to_thread(self._put_back, delivery, error)
            except asyncio.CancelledError:
                amend(self._records, delivery.key, {"due": 0})
                raise
            await asyncio.to_thread(close, self._records, delivery.key)

    def _take(self, key: str) -> Delivery | None:
        """Keeps other processes off it for as long as a send can last."""
        if self._records.record(SENT, key):
            close(self._records, key)
        ticket, now = self._machine + uuid.uuid4().hex, time.time()
        lease = {"taken_by": ticket, "due": now + _SEND_SECONDS + 30}
        record = self._records.update_record(
            WAITING, key, lambda old: old | lease if old and old["due"] <= now else old
        )
        return Delivery.model_validate(record) if record and record["taken_by"] == ticket else None

    async def _send(self, delivery: Delivery) -> None:
        try:
            async with asyncio.timeout(_SEND_SECONDS):
                if notifier := self._notifiers.get(delivery.via):
                    await notifier.send(delivery.message)
                else:
                    await self._post(self._channels[delivery.via], delivery)
        except TimeoutError:
            raise Undelivered(coded("chat.timed_out")) from None
        except Undelivered:
            raise
        except Exception as error:
            # An SDK's surprise is tried again like any other fault.
            raise Undelivered(repr(error)[:300]) from None

    async def _post(self, channel: Channel, delivery: Delivery) -> None:
        message = delivery.message
        run = message.progress_of if channel.edits else ""
        replaces = (self._records.record(RUNS, run) or {}).get("progress", "") if message.edit else ""
        if message.edit and not replaces:
            return
        try:
            files = [
                File(plain_name(path), await asyncio.to_thread(self._files.read, blob), path)
                for path, blob in message.files.items()
            ]
        except (MilepostError, OSError) as error:
            raise Undelivered(coded("chat.unreadable_file", cause=error)) from None
        text, plain = (
            dialect.render(message.text, message.markdown) if channel.dialect and dialect else message.text
            for dialect in (channel.dialect, PLAIN)
        )
        post = Post(
            delivery.key,
            text,
            plain,
            message.buttons,
            files,
            bool(run),
            replaces,
            message.run,
            delivery.attempts > 0,
        )
        sent = await channel.send(delivery.to, post)
        if run and not message.edit:
            self._records.update_record(RUNS, run, lambda old: old and old | {"progress": sent})

    def _say_what_is_missing(self, delivery: Delivery) -> None:
        """A bundle's text still goes when its files are refused."""
        message = delivery.message
        missing = wording.not_sent(message.run, list(message.files), message.language)
        text = f"{message.text}\n\n{missing}".lstrip()
        instead = message.model_copy(update={"text": text, "file": "", "blob": "", "attached": {}})
        posting.post(
            self._records, f"{delivery.key}.without", self._channels[delivery.via], delivery.to, instead
        )

    def _put_back(self, delivery: Delivery, error: Undelivered) -> None:
        if delivery.message.edit and not error.wait:
            # Progress must not hold up a result.
            return close(self._records, delivery.key)
        attempts = delivery.attempts + 1
        wait = error.wait or min(
            self._settings.retry_seconds * 2 ** min(delivery.attempts, 30), _LONGEST_WAIT
        )
        given_up = error.final or attempts >= self._settings.attempts
        fields = {
            "attempts": attempts,
            "due": time.time() + wait,
            "problem": str(error),
            "given_up": given_up,
            "taken_by": "",
        }
        if given_up and delivery.message.files:
            self._say_what_is_missing(delivery)
        amend(self._records, delivery.key, fields)
        then = "Given up; see: milepost chat outbox" if given_up else f"Next try in {wait:g} s."
        logging.getLogger("milepost").warning("Not delivered by %s: %s %s", delivery.via, error, then)
