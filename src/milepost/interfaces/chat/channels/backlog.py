"""For platforms that want an event acknowledged in seconds, and then forget it. A download takes longer."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable

from milepost.events import Json
from milepost.interfaces.chat.channels.base import Channel, Incoming, Receive


class Backlog:
    """Takes all of the channel's notes. An event stays there until it is handled, so a kill loses none."""

    def __init__(self, channel: Channel, read: Callable[[Json], Incoming]) -> None:
        self._channel, self._notes, self._read = channel.name, channel.notes, read
        self._arrived, self._last = asyncio.Event(), 0

    def keep(self, event: Json) -> None:
        """Once this returns, the event can be acknowledged."""
        self._last = max(time.time_ns(), self._last + 1)
        self._notes[str(self._last)] = event
        self._arrived.set()

    async def work_off(self, receive: Receive) -> None:
        """In the order of arrival, until it is cancelled."""
        while True:
            self._arrived.clear()
            for name in sorted(self._notes):
                event = self._notes[name]
                try:
                    message = self._read(event)
                except (AttributeError, LookupError, TypeError, ValueError):
                    # A kind of message that is new to us must not hold up the rest.
                    message = Incoming(self._channel, name, fault="malformed")
                await receive(message)
                del self._notes[name]
            await self._arrived.wait()
