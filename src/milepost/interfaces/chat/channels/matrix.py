"""Matrix, by syncing. The position is stored once its messages are handled, so a kill repeats and never loses."""

from __future__ import annotations

import asyncio
import html
import io
import logging
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import quote

import aiohttp
import nio

from milepost import secrets
from milepost.events import Json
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
from milepost.interfaces.chat.channels.markup import HTML
from milepost.interfaces.chat.channels.settings import MatrixSettings, MatrixTokenSettings
from milepost.interfaces.chat.channels.web import Unauthorised, Web, refusal, unreachable
from milepost.media_types import type_of
from milepost.messages import coded

_MESSAGES = {"types": ["m.room.message", "m.room.encrypted"], "limit": 100}
_NONE: Json = {"types": []}
_FILTER = {"presence": _NONE, "room": {"timeline": _MESSAGES, "state": _NONE, "ephemeral": _NONE}}
_FIRST_LINK = re.compile(r'<a href="https://matrix\.to/#/([^"]+)">([^<]*)</a>')


class Matrix(Channel):
    """A place is a room of two, or `ROOM EVENT` for a thread."""

    name = "matrix"
    longest_text = 4000
    """An event takes 64 KB, and an edit holds its text four times."""
    largest_file = 50 << 20
    dialect = HTML
    edits = True

    def __init__(self, settings: MatrixSettings | MatrixTokenSettings, notes: Notes) -> None:
        super().__init__(settings, notes)
        logging.getLogger("nio").setLevel(logging.CRITICAL)
        config = nio.AsyncClientConfig(max_limit_exceeded=0, max_timeouts=0, encryption_enabled=False)
        self._client = nio.AsyncClient(settings.homeserver.rstrip("/"), config=config)
        self._web, self._signing_in, self._token, self._password = Web("Matrix"), asyncio.Lock(), "", ""
        if isinstance(settings, MatrixTokenSettings):
            self._token = base.credential(settings.token_env, "matrix.token_env")
        else:
            self._password = base.credential(settings.password_env, "matrix.password_env")
            # A server drops a repeated message only if it comes from the same device.
            self._client.user, self._client.device_id = settings.user, "MILEPOST"

    async def check(self) -> str:
        return str((await self._ask(self._client.whoami)).user_id)

    async def close(self) -> None:
        await self._client.close()
        await self._web.close()

    async def listen(self, receive: Receive) -> None:
        await self.check()
        while True:
            since = self._client.next_batch = self.notes.get("since")
            news = await self._ask(self._client.sync, 30_000, _FILTER, since, set_presence="offline")
            for room in news.rooms.invite:
                await self.check()  # The token may have ended during the sync.
                await self._client.join(room)
            for room, joined in news.rooms.join.items():
                async for event in self._timeline(room, joined.timeline, since):
                    if message := await self._unwrap(room, event.source):
                        await receive(message)
            self.notes["since"] = news.next_batch

    async def _timeline(self, room: str, timeline: Any, since: str | None) -> AsyncIterator[Any]:
        """A sync gives only the latest events, so any gap before them is read first."""
        forward = nio.MessageDirection.front
        while since and timeline.limited:
            page = await self._ask(
                self._client.room_messages, room, since, timeline.prev_batch, forward, 100, _MESSAGES
            )
            for event in page.chunk:
                yield event
            since = page.end if page.chunk else None
        for event in timeline.events:
            yield event

    async def _unwrap(self, room: str, event: Json) -> Incoming | None:
        relation = event["content"].get("m.relates_to") or {}
        if not isinstance(relation, dict) or relation.get("rel_type") == "m.replace":
            return None
        if event["sender"] == self._client.user_id:
            return None
        try:
            message = self._read(event)
        except (TypeError, AttributeError, ValueError):
            # The server passes on whatever a member's client sends.
            return Incoming(self.name, event["event_id"], event["sender"], fault="malformed")
        if message.fault:
            return message
        root = relation.get("event_id") if relation.get("rel_type") == "m.thread" else None
        answered = None if relation.get("is_falling_back") else relation.get("m.in_reply_to")
        earlier = str((answered.get("event_id") if isinstance(answered, dict) else root) or "")
        message = replace(message, place=room, quotes=earlier, quoted=partial(self._quoted, room, earlier))
        if await self._is_private(room):
            return message
        return replace(message, place=f"{room} {root or message.id}", group=room, threaded=True)

    def _read(self, event: Json) -> Incoming:
        content, bot, fault = event["content"], self._client.user_id, ""
        if event["sender"] == bot:
            fault = base.ECHO
        elif event["type"] == "m.room.encrypted":
            fault = "encrypted; use a room without encryption"
        elif content.get("msgtype") == "m.notice":
            fault = base.BOT
        text, files = str(content.get("body", "")), []
        if content.get("url"):
            name, size = str(content.get("filename") or text), int(content.get("info", {}).get("size", 0))
            files, text = (
                [Attachment(name, partial(self._download, str(content["url"])), size)],
                text * (text != name),
            )
        if "m.in_reply_to" in content.get("m.relates_to", {}):
            text = re.sub(r"\A(?:>.*\n)+", "", text)  # Older clients repeat what they answer.
        links = _FIRST_LINK.findall(content.get("formatted_body", "").rpartition("</mx-reply>")[2])
        labels = [html.unescape(label) for who, label in links if who in (bot, quote(bot, safe=""))]
        mentioned = bool(labels) or bot in text or bot in content.get("m.mentions", {}).get("user_ids", ())
        # Some clients spell a mention as a Markdown link.
        text = re.sub(
            rf"\[[^][]*\]\(https://matrix\.to/#/(?:{re.escape(bot)}|{re.escape(quote(bot, safe=''))})\)",
            bot,
            text,
        )
        for label in (bot,) if bot in text else labels:
            text = re.sub(rf"{re.escape(label)}[:：]?", "", text, count=1)
        return Incoming(
            self.name,
            event["event_id"],
            event["sender"],
            text=text,
            files=tuple(files),
            fault=fault,
            mentioned=mentioned,
            time=event["origin_server_ts"] / 1000,
        )

    async def _is_private(self, room: str) -> bool:
        try:
            return len((await self._ask(self._client.joined_members, room)).members) <= 2
        except Undelivered as error:
            if error.final:  # The bot has been removed.
                return False
            raise

    async def _quoted(self, room: str, event: str) -> Incoming:
        return self._read((await self._ask(self._client.room_get_event, room, event)).event.source)

    async def _download(self, address: str) -> bytes:
        if not (found := re.fullmatch(r"mxc://(\w[\w.:-]*/[\w-]+)", address, re.A)):
            raise Undelivered(coded("chat.not_on_matrix"), final=True)
        url = f"{self._client.homeserver}/_matrix/client/v1/media/download/{found[1]}"

        async def fetch() -> bytes:
            headers = {"Authorization": f"Bearer {self._token}"}
            return await self._web.download(url, self.largest_download, headers)

        return bytes(await self._ask(fetch))

    async def send(self, to: str, post: Post) -> str:
        room, _, root = to.partition(" ")
        if not root and not await self._is_private(room):
            raise Undelivered(coded("chat.room_not_private"), final=True)
        content: Json = {"msgtype": "m.text", "body": post.plain}
        content |= {"format": "org.matrix.custom.html", "formatted_body": post.text}
        for file in post.files:
            kind = file.picture or type_of(file.name)
            upload = await self._ask(self._upload, file, kind)
            content = {"msgtype": "m.image" if file.picture else "m.file", "body": file.name}
            content |= {"url": upload.content_uri}
            content |= {"info": {"mimetype": kind, "size": len(file.content)}}
        content["m.mentions"] = {}  # With this, no text notifies anyone.
        if post.replaces:
            relation = {"rel_type": "m.replace", "event_id": post.replaces}
            content = content | {"m.new_content": content, "m.relates_to": relation}
        elif root:
            fallback = {"is_falling_back": True, "m.in_reply_to": {"event_id": root}}
            content["m.relates_to"] = {"rel_type": "m.thread", "event_id": root, **fallback}
        name = post.digest
        sent = await self._ask(self._client.room_send, room, "m.room.message", content, name)
        return post.replaces or str(sent.event_id)

    async def _upload(self, file: base.File, kind: str) -> Any:
        return await self._client.upload(
            io.BytesIO(file.content), kind, file.name, filesize=len(file.content)
        )

    async def _ask(self, call: Callable[..., Awaitable[Any]], *arguments: Any, **named: Any) -> Any:
        """A server may end a token at any time. The password then gets another, and the call is repeated."""

        async def attempt() -> Any:
            self._client.access_token = self._token  # The SDK clears its own on a soft logout.
            return await _answer(call(*arguments, **named))

        if tried := self._token:
            try:
                return await attempt()
            except Unauthorised:
                if not self._password:
                    raise
        async with self._signing_in:
            if self._token == tried:
                try:
                    self._token = (await _answer(self._client.login(self._password, "Milepost"))).access_token
                except Undelivered as error:
                    error.final = False  # Messages wait until the password is put right.
                    raise
                secrets.protect(self._token)
        return await attempt()


async def _answer(call: Awaitable[Any]) -> Any:
    try:
        response = await call
    except (TimeoutError, aiohttp.ClientError) as error:
        raise unreachable("Matrix", error) from None
    response = response[0] if isinstance(response, tuple) else response
    if not isinstance(response, nio.ErrorResponse):
        return response
    refused = refusal("Matrix", getattr(response.transport_response, "status", 0), response.message)
    refused.wait = response.retry_after_ms and response.retry_after_ms / 1000
    raise refused
