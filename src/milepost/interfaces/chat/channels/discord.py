"""Discord, by its gateway. That replays nothing to a new process, so what was missed is read from history.

The notes hold the last message that was handled in each place. A press is in no history, so they hold it whole.
"""

from __future__ import annotations

import asyncio
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import aiohttp
import discord
import yarl

from milepost.interfaces.chat.channels import base
from milepost.interfaces.chat.channels.base import (
    Attachment,
    Channel,
    Incoming,
    Notes,
    Post,
    Receive,
    Undelivered,
)
from milepost.interfaces.chat.channels.markup import Dialect, backslashed, outside_addresses
from milepost.interfaces.chat.channels.settings import DiscordSettings
from milepost.interfaces.chat.channels.web import Web, refusal, unreachable
from milepost.messages import coded

_UNKNOWN_CHANNEL = 10003
_PRESS = "press-"
_PLACES_CAUGHT_UP, _MESSAGES_CAUGHT_UP = 100, 1000


class Discord(Channel):
    """A place is a channel, or `CHANNEL/THREAD`. A thread has the id of the message that it starts from."""

    name = "discord"
    longest_text = 2000
    largest_file = 10 << 20
    dialect = Dialect(outside_addresses(backslashed))
    has_buttons = edits = True

    def __init__(self, settings: DiscordSettings, notes: Notes) -> None:
        super().__init__(settings, notes)
        self._token = base.credential(settings.token_env, "discord.token_env")
        discord.http.Route.BASE = settings.base_url.rstrip("/")
        discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
        self._client: discord.Client | None = None
        self._signing_in, self._web = asyncio.Lock(), Web("Discord")
        self._parents: dict[int, str] = {}
        self._untried: set[str] = set()
        """Places that are noted only until it is known whether their message is heard."""

    async def check(self) -> str:
        with _explained():
            return f"@{(await self._signed_in()).user}"

    async def close(self) -> None:
        await self._web.close()
        if self._client:
            await self._client.close()

    async def _signed_in(self) -> discord.Client:
        async with self._signing_in:
            if self._client is None or self._client.is_closed():
                # No privileged intent is needed for private messages and for those that mention the bot.
                intents = discord.Intents(dm_messages=True, guild_messages=True)
                client = discord.Client(
                    intents=intents, allowed_mentions=discord.AllowedMentions.none(), max_ratelimit_timeout=30
                )
                try:
                    await client.login(self._token)
                except BaseException:
                    await client.close()
                    raise
                self._client = client
            return self._client

    async def listen(self, receive: Receive) -> None:
        events: asyncio.Queue[discord.Message | str | None] = asyncio.Queue()

        async def on_connect() -> None:
            events.put_nowait(None)

        async def on_message(message: discord.Message) -> None:
            self._note_place(message)
            events.put_nowait(message)

        async def on_interaction(press: discord.Interaction) -> None:
            name, data = f"{_PRESS}{press.id}", str(dict(press.data or {}).get("custom_id", "?"))
            self.notes[name] = {"sender": str(press.user.id), "button": data, "place": str(press.channel_id)}
            events.put_nowait(name)
            with suppress(discord.HTTPException):  # Discord waits three seconds for this.
                await press.response.defer()

        async def handle() -> None:
            while True:
                if isinstance(event := await events.get(), str):
                    await self._press(event, receive)
                else:
                    await (self._hear(event, receive) if event else self._catch_up(client, receive))

        with _explained():
            client = await self._signed_in()
            discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(
                (await client.http.get_bot_gateway())[1]
            )
            for listener in (on_connect, on_message, on_interaction):
                client.event(listener)
            try:
                await base.until_one_ends(client.connect(), handle())
            finally:
                await client.close()

    async def _catch_up(self, client: discord.Client, receive: Receive) -> None:
        now = discord.utils.time_snowflake(discord.utils.utcnow())
        for group in filter(str.isdecimal, self.settings.groups):
            self.notes.setdefault(group, now)
        places = {name: self.notes[name] for name in self.notes if not name.startswith(_PRESS)}
        presses = {
            name: self.notes[name]["place"] for name in sorted(set(self.notes) - set(places), key=_id_of)
        }
        for place, last in sorted(places.items(), key=lambda item: item[1])[-_PLACES_CAUGHT_UP:]:
            history = client.get_partial_messageable(int(place)).history
            with suppress(discord.NotFound, discord.Forbidden):
                async for message in history(after=discord.Object(last), limit=_MESSAGES_CAUGHT_UP):
                    # A press may say what the next text is for. Ids grow with time.
                    for name, where in presses.items():
                        if where == place and _id_of(name) < message.id:
                            await self._press(name, receive)
                    await self._hear(message, receive)
        for name in presses:
            await self._press(name, receive)

    async def _press(self, name: str, receive: Receive) -> None:
        if press := self.notes.get(name):
            await receive(Incoming(self.name, str(_id_of(name)), **press))
            del self.notes[name]

    def _note_place(self, message: discord.Message) -> None:
        """The first message in a place would be lost in a kill, since only a noted place is caught up on."""
        if not (
            message.author.bot or message.is_system() or (place := str(message.channel.id)) in self.notes
        ):
            self.notes[place] = message.id - 1
            self._untried.add(place)

    async def _hear(self, message: discord.Message, receive: Receive) -> None:
        place = str(message.channel.id)
        if message.is_system() or message.id <= self.notes.get(place, 0):
            return
        self._note_place(message)
        incoming = self._read(message)
        if not incoming.fault and (parent := await self._parent(message.channel.id)):
            in_thread = parent != place
            earlier = message.reference.message_id if message.reference else in_thread and message.channel.id
            incoming = replace(
                incoming,
                place=f"{parent}/{place if in_thread else message.id}",
                group=parent,
                threaded=True,
                quotes=str(earlier or ""),
                quoted=partial(self._quoted, earlier or 0, int(parent), int(place)),
            )
        is_heard = incoming.fault != base.ECHO and not await receive(incoming)
        if place in self._untried and not is_heard:
            del self.notes[place]
        elif is_heard or place in self.notes:
            self.notes[place] = message.id
        self._untried.discard(place)

    def _read(self, message: discord.Message) -> Incoming:
        assert self._client and self._client.user
        bot, author = self._client.user.id, message.author
        return Incoming(
            self.name,
            str(message.id),
            str(author.id),
            author.name,
            re.sub(rf"<@!?{bot}>", "", message.content),
            tuple(
                Attachment(
                    f"{file.title}.{file.filename.rpartition('.')[2]}" if file.title else file.filename,
                    partial(self._web.download, file.url, self.largest_download),
                    file.size,
                )
                for file in message.attachments
            ),
            fault=base.ECHO if author.id == bot else base.BOT if author.bot else "",
            place=str(message.channel.id),
            mentioned=any(user.id == bot for user in message.mentions),
            time=message.created_at.timestamp(),
        )

    async def _parent(self, channel: int) -> str:
        """The channel that a thread is in, or any other channel of a server itself; nothing for a private one."""
        if channel not in self._parents:
            found = await (await self._signed_in()).fetch_channel(channel)
            parent = found.parent_id if isinstance(found, discord.Thread) else channel
            self._parents[channel] = "" if isinstance(found, discord.DMChannel) else str(parent)
        return self._parents[channel]

    async def _quoted(self, message: int, parent: int, place: int) -> Incoming:
        """A thread's first message is in its parent, or in a forum in itself. It may also have none."""
        with _explained():
            client = await self._signed_in()
            for channel in dict.fromkeys((place, parent)):
                try:
                    found = await client.get_partial_messageable(channel).fetch_message(message)
                except discord.HTTPException as error:
                    if error.status not in (400, 404):  # A forum itself holds no messages, and says 400.
                        raise
                else:
                    if not found.is_system():
                        return self._read(found)
        return Incoming(self.name, str(message), fault="no such message")

    async def send(self, to: str, post: Post) -> str:
        parent, _, place = to.rpartition("/")
        with _explained():
            client = await self._signed_in()
            try:
                return await _post(client.get_partial_messageable(int(place)), post)
            except discord.NotFound as error:
                if not parent or error.code != _UNKNOWN_CHANNEL:
                    raise
            self.notes.setdefault(place, int(place))
            await client.http.start_thread_with_message(
                parent, place, name=f"Milepost {post.run}".strip(), auto_archive_duration=10080
            )
            return await _post(client.get_partial_messageable(int(place)), post)


def _id_of(press: str) -> int:
    return int(press.removeprefix(_PRESS))


async def _post(place: discord.PartialMessageable, post: Post) -> str:
    if post.replaces:
        await place.get_partial_message(int(post.replaces)).edit(content=post.text)
        return post.replaces
    fields: dict[str, Any] = {"files": [discord.File(io.BytesIO(f.content), f.name) for f in post.files]}
    if post.buttons:
        fields["view"] = view = discord.ui.View(timeout=None)
        for button in post.buttons:
            view.add_item(discord.ui.Button(label=button.label, custom_id=button.data))
        view.stop()  # Presses come as events, also after a restart.
    nonce = post.digest[:24]
    return str((await place.send(post.text or None, nonce=nonce, suppress_embeds=True, **fields)).id)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except discord.LoginFailure:
        raise refusal("Discord", 401, "") from None
    except discord.RateLimited as error:
        raise Undelivered(coded("chat.pause"), wait=error.retry_after) from None
    except discord.HTTPException as error:
        raise refusal("Discord", error.status, error.text) from None
    except (aiohttp.ClientError, OSError, discord.ConnectionClosed, discord.GatewayNotFound) as error:
        raise unreachable("Discord", error) from None
