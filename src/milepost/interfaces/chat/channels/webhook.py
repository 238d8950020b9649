"""A channel for your own bridge: signed JSON over HTTP, in both directions."""

from __future__ import annotations

import asyncio
import base64
import hmac
import json
import logging
import re
import time
from collections.abc import Callable
from contextlib import ExitStack
from email.message import Message as Headers
from typing import Literal

from pydantic import Base64Bytes, BaseModel, ConfigDict, Field, ValidationError

from milepost.config.host import WebhookSettings
from milepost.errors import UsageError
from milepost.events import Json
from milepost.http_thread import QuietHandler, in_background, listen
from milepost.interfaces.chat.channels.base import (
    DUPLICATE,
    ECHO,
    Attachment,
    Channel,
    Incoming,
    Notes,
    Post,
    Receive,
    Undelivered,
    credential,
)
from milepost.interfaces.chat.channels.web import Web
from milepost.messages import coded
from milepost.retry_after import retry_after

_TOLERANCE_SECONDS = 300
_LARGEST_BODY = 30 << 20


class _File(BaseModel):
    name: str
    content: Base64Bytes


class _Posted(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: str = Field(pattern=r"^[^\x00-\x20:]{1,100}$")
    sender: str = Field(pattern=r"^[^\x00-\x20]{1,100}$")
    name: str = ""
    text: str = ""
    button: str = ""
    files: list[_File] = []
    group: str = Field("", pattern=r"^[^\x00-\x20]{0,100}$")
    thread: str = Field("", pattern=r"^[^\x00-\x20]{0,100}$")
    mentioned: bool = False


def signature(secret: str, direction: Literal["in", "out"], timestamp: str, body: bytes) -> str:
    """The direction is signed too, so that what we send cannot be played back to us."""
    return (
        "v1=" + hmac.new(secret.encode(), f"{direction}.{timestamp}.".encode() + body, "sha256").hexdigest()
    )


class Webhook(Channel):
    name = "webhook"
    longest_text = 100_000
    has_buttons = True

    def __init__(self, settings: WebhookSettings, notes: Notes) -> None:
        super().__init__(settings, notes)
        self._secret, self.edits = credential(settings.secret_env, "webhook.secret_env"), settings.edits
        if len(self._secret) < 16:
            raise UsageError(coded("chat.short_secret", secret_env=settings.secret_env))
        self._web, self._serving = Web("chat.webhook.reply_url"), ExitStack()

    async def check(self) -> str:
        await self._web.request("HEAD", self.settings.reply_url)
        return f"port {self.settings.port}; its reply_url can be reached"

    async def open(self) -> None:
        loop = asyncio.get_running_loop()
        self._receive: asyncio.Future[Receive] = loop.create_future()

        async def handle(message: Incoming) -> str:
            return await (await self._receive)(message)

        def respond(headers: Headers, body: bytes | None) -> tuple[int, Json]:
            message, status = self._read(headers, body)
            reason = asyncio.run_coroutine_threadsafe(handle(message), loop).result()
            if not reason:
                return 202, {"accepted": True}
            return status or (200 if reason == DUPLICATE else 403), {"accepted": False, "reason": reason}

        server = listen(
            self.settings.host, self.settings.port, _handler(respond), setting="chat.webhook.port"
        )
        self._serving.enter_context(in_background(server))

    async def listen(self, receive: Receive) -> None:
        self._receive.set_result(receive)
        await asyncio.Event().wait()

    async def close(self) -> None:
        await asyncio.to_thread(self._serving.close)
        await self._web.close()

    async def send(self, to: str, post: Post) -> str:
        to, *thread = to.split(" ")
        fields = {
            "v": 1,
            "id": post.key,
            "to": to,
            "files": [{"name": f.path, "content": base64.b64encode(f.content).decode()} for f in post.files],
            "text": post.text,
            "buttons": [button.model_dump() for button in post.buttons],
            "run": post.run,
            **({"thread": thread[0]} if thread else {}),
            **({"replaces": post.replaces} if post.replaces else {}),
        }
        body, now = json.dumps(fields).encode(), str(int(time.time()))
        headers = {
            "Content-Type": "application/json",
            "Milepost-Timestamp": now,
            "Milepost-Signature": signature(self._secret, "out", now, body),
        }
        response = await self._web.request("POST", self.settings.reply_url, content=body, headers=headers)
        if not response.is_success:
            status = response.status_code
            raise Undelivered(
                coded("chat.webhook_refused", status=status),
                final=status in (400, 413, 422),
                wait=retry_after(response.headers),
            )
        return post.replaces or post.key

    def _read(self, headers: Headers, body: bytes | None) -> tuple[Incoming, int]:
        """The message and, if it is at fault, the status to answer with."""
        if body is None:
            return Incoming(self.name, "", fault="no Content-Length, or over 30 MB"), 413
        if fault := self._forgery(headers, body):
            return Incoming(self.name, "", fault=fault), 401
        try:
            posted = _Posted.model_validate_json(body)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))[:60] or "body"
            return Incoming(self.name, "", fault=f"malformed, {where!r}: {first['msg']}"), 400
        return Incoming(
            self.name,
            files=tuple(Attachment.holding(file.name, file.content) for file in posted.files),
            place=posted.group and f"{posted.group} {posted.thread or posted.id}",
            threaded=bool(posted.group),
            **posted.model_dump(exclude={"files", "thread"}),
        ), 0

    def _forgery(self, headers: Headers, body: bytes) -> str:
        """Within the tolerance, a replay is caught by its id."""
        stamp = str(headers.get("Milepost-Timestamp", ""))
        given = str(headers.get("Milepost-Signature", "")).encode(errors="replace")
        if not re.fullmatch(r"[0-9]{1,12}", stamp):
            return "no timestamp"
        if hmac.compare_digest(given, signature(self._secret, "out", stamp, body).encode()):
            return ECHO
        if not hmac.compare_digest(given, signature(self._secret, "in", stamp, body).encode()):
            return "wrong signature"
        return "timestamp over 5 minutes off" if abs(time.time() - int(stamp)) > _TOLERANCE_SECONDS else ""


def _handler(respond: Callable[[Headers, bytes | None], tuple[int, Json]]) -> type[QuietHandler]:
    class Handler(QuietHandler):
        timeout = 30

        def do_POST(self) -> None:
            length = str(self.headers.get("Content-Length", ""))
            fits = re.fullmatch(r"[0-9]{1,9}", length) and int(length) <= _LARGEST_BODY
            body = self.rfile.read(int(length)) if fits else None
            try:
                status, answer = respond(self.headers, body)
            except Exception as error:
                logging.getLogger("milepost").warning("A webhook message was not handled: %r", error)
                status, answer = 503, {"accepted": False, "reason": "not handled; send it again"}
            self.answer(status, "application/json", json.dumps(answer).encode())

    return Handler
