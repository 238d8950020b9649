"""Puts the channels, the reporter and the courier to work."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING

from milepost import secrets
from milepost.config.host import ChatSettings
from milepost.errors import MilepostError
from milepost.locks import file_lock
from milepost.runs.background import end, repeating
from milepost.runs.service import Runs

if TYPE_CHECKING:
    from milepost.interfaces.chat.channels.base import Channel, Incoming, Receive

_log = logging.getLogger("milepost")
_STEADY_SECONDS = 5


def is_set_up(settings: ChatSettings) -> bool:
    return bool(settings.telegram or settings.webhook or settings.channels or settings.notices)


@asynccontextmanager
async def chatting(runs: Runs) -> AsyncIterator[None]:
    """One process on a machine does the work, as a bot has one reader. Others stand by to take over."""
    settings = runs.settings().chat
    if not is_set_up(settings):
        yield
        return
    from milepost.interfaces.chat.channels import catalog
    from milepost.interfaces.chat.conversation import Conversations
    from milepost.interfaces.chat.courier import Courier, Notifier
    from milepost.interfaces.chat.notes import StoredNotes
    from milepost.interfaces.chat.reporter import Reporter

    async with AsyncExitStack() as stack:
        lock = await stack.enter_async_context(AsyncExitStack())  # Entered first, so that it is let go last.
        channels: dict[str, Channel] = {}
        for name, table in catalog.configured(settings).items():
            channels[name] = catalog.open_channel(name, table, StoredNotes(runs.records, name))
            stack.push_async_callback(channels[name].close)
        courier = Courier(runs, channels, {n.name: n for n in map(Notifier, settings.notices)})
        stack.push_async_callback(courier.close)
        listening = await stack.enter_async_context(AsyncExitStack())
        reporter: Reporter | None = None

        conversations = Conversations(runs, channels)

        async def receive(message: Incoming) -> str:
            refusal = await conversations.receive(message)
            courier.wanted.set()
            return refusal

        async def take_charge() -> None:
            nonlocal reporter
            async with AsyncExitStack() as attempt:
                if attempt.enter_context(file_lock(runs.home / "locks" / "chat", wait=False)):
                    await asyncio.to_thread(courier.take_over)
                    reporter = await asyncio.to_thread(Reporter, runs, channels)
                    await lock.enter_async_context(attempt.pop_all())
                    for channel in channels.values():
                        await channel.open()
                        listening.push_async_callback(
                            end, asyncio.create_task(_keep_listening(channel, receive))
                        )

        async def watch() -> None:
            await (asyncio.to_thread(reporter.look) if reporter else take_charge())
            courier.wanted.set()

        async def deliver() -> None:
            if reporter:
                await courier.dispatch()

        await take_charge()
        if not reporter:
            _log.warning("Another process serves chat and notices. This one takes over when it ends.")
        for work, wake in ((watch, runs.stirred), (deliver, courier.wanted)):
            await stack.enter_async_context(repeating(work, settings.poll_seconds, "Chat and notices", wake))
        yield


async def _keep_listening(channel: Channel, receive: Receive) -> None:
    failures = 0
    while True:
        began, reason, asked = time.monotonic(), "", None
        try:
            await channel.listen(receive)
        except Exception as error:
            reason = secrets.redact(str(error) if isinstance(error, MilepostError) else repr(error))
            asked = getattr(error, "wait", None)
        failures = 0 if time.monotonic() - began > _STEADY_SECONDS else min(failures + 1, 8)
        wait = asked or min(2**failures / 4, 60)
        if reason:
            _log.warning("%s is not being read: %s Next try in %g s.", type(channel).__name__, reason, wait)
        await asyncio.sleep(wait)
