"""Takes each incoming message through admission to its turn, and queues the reply."""

from __future__ import annotations

import asyncio
import logging
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from milepost import secrets
from milepost.errors import MilepostError
from milepost.interfaces.chat import admission, posting
from milepost.interfaces.chat.channels.base import Channel, Incoming
from milepost.interfaces.chat.sender import Sender, digest
from milepost.interfaces.chat.turn import Turn
from milepost.interfaces.chat.wording import say, translated
from milepost.messages import message_of
from milepost.runs import slash
from milepost.runs.outbox import Outgoing
from milepost.runs.service import Runs, StoreUnavailable

_TYPED_COMMAND = re.compile(r"\A\s*[/!／！]([A-Za-z]+)(?=\s|@|\Z)")


class Conversations:
    def __init__(self, runs: Runs, channels: Mapping[str, Channel]) -> None:
        self._runs, self._store, self._channels = runs, runs.records, channels
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def receive(self, message: Incoming) -> str:
        """A message is marked as handled last, so that a kill repeats it and never loses it."""
        async with self._turns[message.channel]:
            # A dropped connection cancels its listener. Cut short here, a turn would race its own repeat.
            handling = asyncio.create_task(self._handle(self._channels[message.channel], _tidied(message)))
            try:
                return await asyncio.shield(handling)
            except asyncio.CancelledError:
                await asyncio.wait([handling], timeout=10)
                handling.cancel()
                raise

    async def _handle(self, channel: Channel, message: Incoming) -> str:
        if reason := await asyncio.to_thread(admission.refusal, self._store, message, channel.settings):
            await asyncio.to_thread(admission.log_drop, self._store, message, reason)
            return reason
        language = channel.settings.language
        try:
            sender = await asyncio.to_thread(Sender, self._runs, channel, message)
            message, language = sender.message, sender.language
            await sender.waiting_files.take(
                message, sender.new_run, channel.largest_download, sender.quotes_something_new
            )
            reply = await asyncio.to_thread(Turn(self._runs, sender).act)
        except StoreUnavailable:
            raise
        except MilepostError as error:
            reply = Outgoing(text=translated(message_of(error), language))
        except Exception as error:
            # Offering it again would fail again, and hold up everyone's later messages.
            logging.getLogger("milepost").error("A chat message failed: %s", secrets.redact(repr(error)))
            reply = Outgoing(text=say(language, "crashed"))
        await asyncio.to_thread(self._finish, channel, message, reply)
        return ""

    def _finish(self, channel: Channel, message: Incoming, reply: Outgoing) -> None:
        key = f"re.{digest(admission.key_of(message))}"
        posting.post(self._store, key, channel, message.place or message.sender, reply)
        admission.mark_handled(self._store, message)


def _tidied(message: Incoming) -> Incoming:
    """A mention leaves its comma behind, a phone adds a capital, and a Chinese keyboard has wider marks.

    Slack's and Matrix's clients keep a leading slash for themselves, so `!` does too.
    """
    text = re.sub(r"\A\s*[,:，：]\s*", "", message.text) if message.mentioned else message.text
    if (typed := _TYPED_COMMAND.match(text)) and typed[1].lower() in ("pair", "start", *slash.table("chat")):
        text = f"/{typed[1].lower()}{text[typed.end() :]}"
    return replace(message, text=text)
