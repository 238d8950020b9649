"""DingTalk, by Stream mode. It offers a bot's message only once, so each is stored before it is handled."""

from __future__ import annotations

import asyncio
import json
import logging
import time
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import quote_plus

import dingtalk_stream as stream
import websockets

from milepost import secrets
from milepost.events import Json
from milepost.interfaces.chat.channels import base
from milepost.interfaces.chat.channels.backlog import Backlog
from milepost.interfaces.chat.channels.base import (
    Attachment,
    Channel,
    Incoming,
    Notes,
    Post,
    Receive,
    Undelivered,
)
from milepost.interfaces.chat.channels.markup import Dialect, as_entities, outside_addresses
from milepost.interfaces.chat.channels.settings import DingTalkSettings
from milepost.interfaces.chat.channels.web import Web, refusal, unreachable
from milepost.messages import coded

_STALE_TOKEN = ("InvalidAuthentication", 40001, 40014, 42001)
_TOO_OFTEN = ("QpsLimit", "Throttling", "too.fast", "90002", "90018")


class _Socket(stream.DingTalkStreamClient):  # type: ignore[misc]
    def get_host_ip(self) -> str:
        """The SDK would open a socket to a public resolver, only to report this machine's address."""
        return ""


class DingTalk(Channel):
    """A place is a person's id, or `group:ID`. A bot has no threads here."""

    name = "dingtalk"
    longest_text = 3500
    dialect = Dialect(outside_addresses(as_entities), newline="  \n")
    edits = True

    def __init__(self, settings: DingTalkSettings, notes: Notes) -> None:
        super().__init__(settings, notes)
        self._secret = base.credential(settings.secret_env, "dingtalk.secret_env")
        self._base, self._web = settings.base_url.rstrip("/"), Web("DingTalk")
        self._token, self._expiry = "", 0.0

    async def check(self) -> str:
        await self._signed()
        return f"the app {self.settings.client_id}"

    async def close(self) -> None:
        await self._web.close()

    async def listen(self, receive: Receive) -> None:
        """The SDK's own loop blocks, and cannot be cancelled, so only its parts are used."""
        await self.check()
        backlog = Backlog(self, self._read)

        class Keeper(stream.CallbackHandler):  # type: ignore[misc]
            async def process(self, callback: Any) -> tuple[int, str]:
                backlog.keep({k: v for k, v in callback.data.items() if k != "sessionWebhook"})
                return stream.AckMessage.STATUS_OK, "OK"

        async def keep() -> None:
            stream.DingTalkStreamClient.OPEN_CONNECTION_API = f"{self._base}/v1.0/gateway/connections/open"
            socket = _Socket(
                stream.Credential(self.settings.client_id, self._secret), logging.getLogger("dingtalk")
            )
            socket.register_callback_handler(stream.ChatbotMessage.TOPIC, Keeper())
            if not (opened := await asyncio.to_thread(socket.open_connection)):
                raise Undelivered(coded("chat.no_stream"))
            address = f"{opened['endpoint']}?ticket={quote_plus(opened['ticket'])}"
            try:
                async with websockets.connect(address) as socket.websocket:
                    async for frame in socket.websocket:
                        if await socket.route_message(json.loads(frame)) == socket.TAG_DISCONNECT:
                            return
            except (websockets.WebSocketException, OSError) as error:
                raise unreachable("DingTalk", error) from None

        await base.until_one_ends(keep(), backlog.work_off(receive))

    def _read(self, body: Json) -> Incoming:
        text, files = self._content(body.get("text") or body.get("content") or {})
        earlier = (body.get("text") or {}).get("repliedMsg") or {}

        async def quoted() -> Incoming:
            fault = base.ECHO if earlier.get("senderId") == body.get("chatbotUserId") else ""
            content = earlier.get("content") or {}
            words, held = self._content({"text": content} if isinstance(content, str) else content)
            if not (fault or words or held) and earlier.get("msgType") != "interactiveCard":
                raise Undelivered(coded("chat.send_in_private"), final=True)
            return Incoming(self.name, "", text=words, files=held, fault=fault)

        message = Incoming(
            self.name,
            body["msgId"],
            body.get("senderStaffId", ""),
            body.get("senderNick", ""),
            text,
            files,
            fault=""
            if body.get("senderStaffId")
            else "not of the bot's organisation, or the bot is unpublished",
            quotes=earlier.get("msgId", ""),
            quoted=quoted,
            time=body.get("createAt", 0) / 1000,
        )
        if body.get("conversationType") == "1":
            return message
        group = body["conversationId"]
        return replace(message, place=f"group:{group}", group=group, mentioned=bool(body.get("isInAtList")))

    def _content(self, content: Json) -> tuple[str, tuple[Attachment, ...]]:
        parts = content.get("richText") or [content]
        files = tuple(
            Attachment(
                part.get("fileName") or f"picture-{n}.png", partial(self._download, part["downloadCode"])
            )
            for n, part in enumerate(parts, 1)
            if "downloadCode" in part and "recognition" not in part
        )
        return "".join(p.get("content") or p.get("text") or p.get("recognition") or "" for p in parts), files

    async def _download(self, code: str) -> bytes:
        found = await self._call("POST", "robot/messageFiles/download", downloadCode=code)
        return await self._web.download(found["downloadUrl"], self.largest_download)

    async def send(self, to: str, post: Post) -> str:
        group = to.removeprefix("group:") if to.startswith("group:") else ""
        if post.progress or post.replaces:
            # Only a card can be edited.
            card = json.dumps({"contents": [{"type": "markdown", "text": post.text, "id": "text"}]})
            name = post.replaces or post.digest
            where = (
                {"openConversationId": group} if group else {"singleChatReceiver": json.dumps({"userId": to})}
            )
            try:
                if post.replaces:
                    await self._call("PUT", "im/robots/interactiveCards", cardBizId=name, cardData=card)
                else:
                    fields = {"cardTemplateId": "StandardCard", "cardBizId": name, "cardData": card, **where}
                    await self._call("POST", "im/v1.0/robot/interactiveCards/send", **fields)
                return name
            except Undelivered as error:
                # An app without the permission for cards still says that the run has started.
                if post.replaces or not error.final:
                    raise
        kind, content = "sampleMarkdown", {"title": post.plain.partition("\n")[0][:60], "text": post.text}
        if post.files:
            kind, content = await self._upload(post.files[0])
        message = {"msgKey": kind, "msgParam": json.dumps(content, ensure_ascii=False)}
        if group:
            await self._call("POST", "robot/groupMessages/send", openConversationId=group, **message)
        elif (sent := await self._call("POST", "robot/oToMessages/batchSend", userIds=[to], **message)).get(
            "flowControlledStaffIdList"
        ) or sent.get("invalidStaffIdList"):
            raise Undelivered(coded("chat.not_passed_on"), final=bool(sent.get("invalidStaffIdList")))
        return ""

    async def _upload(self, file: base.File) -> tuple[str, dict[str, str]]:
        query = {"access_token": await self._signed(), "type": "image" if file.picture else "file"}
        form = {"media": (file.name, file.content)}
        media = (await self._request("POST", self.settings.upload_url, params=query, files=form))["media_id"]
        if file.picture:
            return "sampleImageMsg", {"photoURL": media}
        return "sampleFile", {
            "mediaId": media,
            "fileName": file.name,
            "fileType": file.name.rpartition(".")[2],
        }

    async def _signed(self) -> str:
        if time.time() > self._expiry:
            keys = {"appKey": self.settings.client_id, "appSecret": self._secret}
            try:
                granted = await self._request("POST", f"{self._base}/v1.0/oauth2/accessToken", json=keys)
            except Undelivered as error:
                raise Undelivered(coded("chat.bad_app", cause=error)) from None
            secrets.protect(granted["accessToken"])
            self._token, self._expiry = granted["accessToken"], time.time() + granted["expireIn"] - 300
        return self._token

    async def _call(self, verb: str, path: str, **fields: object) -> Json:
        headers = {"x-acs-dingtalk-access-token": await self._signed()}
        body = {"robotCode": self.settings.client_id, **fields}
        return await self._request(verb, f"{self._base}/v1.0/{path}", headers=headers, json=body)

    async def _request(self, verb: str, url: str, **content: Any) -> Json:
        response = await self._web.request(verb, url, **content)
        try:
            body: Json = dict(response.json())
        except (ValueError, TypeError):
            raise refusal("DingTalk", response.status_code, "not JSON") from None
        if response.is_success and not body.get("errcode"):
            return body
        code, status = body.get("code") or body.get("errcode"), response.status_code
        if stale := code in _STALE_TOKEN:
            self._expiry = 0
        passing = stale or code == -1 or status >= 429 or any(word in str(code) for word in _TOO_OFTEN)
        detail = str(body.get("message") or body.get("errmsg"))[:200]
        raise Undelivered(coded("chat.refused", status=code, detail=detail), final=not passing)
