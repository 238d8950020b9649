"""Feishu and Lark, by their long connection. An event must be acknowledged in three seconds, or it comes again."""

from __future__ import annotations

import asyncio
import json
import re
import threading
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import lark_oapi as lark
import requests
from lark_oapi.core.exception import ObtainAccessTokenException
from lark_oapi.core.token.manager import TokenManager
from requests_toolbelt import MultipartEncoder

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
from milepost.interfaces.chat.channels.settings import FeishuSettings
from milepost.interfaces.chat.channels.web import unreachable
from milepost.messages import coded

_STALE_TOKEN = (99991661, 99991663, 99991664, 99991665)
_TOO_OFTEN = (99991400, 230020)
_NO_BOT = 11205


def _code(text: str) -> str:
    return re.sub(r"`(?=`)|<(?=at\b)", "\\g<0>\u200b", text)


class Feishu(Channel):
    """A place is a chat, or `CHAT/MESSAGE` for a thread."""

    name = "feishu"
    longest_text = 6000
    """A card takes 30 KB."""
    largest_file = 30_000_000
    dialect = Dialect(outside_addresses(as_entities), _code)
    has_buttons = edits = True

    def __init__(self, settings: FeishuSettings, notes: Notes) -> None:
        super().__init__(settings, notes)
        self._secret = base.credential(settings.secret_env, f"{self.name}.secret_env")
        self._domain, self._bot = settings.base_url.rstrip("/"), ""
        builder = lark.Client.builder().app_id(settings.app_id).app_secret(self._secret)
        self._api = builder.domain(self._domain).timeout(120).log_level(lark.LogLevel.CRITICAL).build()

    async def check(self) -> str:
        bot = (await self._call("GET", "bot/v3/info"))["bot"]
        self._bot = bot["open_id"]
        return str(bot["app_name"])

    async def listen(self, receive: Receive) -> None:
        await self.check()
        backlog = Backlog(
            self, lambda body: (self._pressed if "action" in body["event"] else self._written)(body)
        )
        await base.until_one_ends(self._stay_connected(backlog), backlog.work_off(receive))

    async def _stay_connected(self, backlog: Backlog) -> None:
        """The SDK blocks, and keeps its loop in a global, so it gets a thread and a loop of its own."""
        ours, theirs = asyncio.get_running_loop(), asyncio.new_event_loop()
        ended: Future[None] = Future()
        ended.set_running_or_notify_cancel()

        async def keep(body: Json) -> None:
            for part in ("header", "event"):
                body[part].pop("token", None)
            backlog.keep(body)

        def pass_on(event: object) -> Json:
            asyncio.run_coroutine_threadsafe(keep(json.loads(lark.JSON.marshal(event))), ours).result()
            return {}

        def stop() -> None:
            for task in asyncio.all_tasks(theirs):
                task.cancel()

        def connect() -> None:
            asyncio.set_event_loop(theirs)
            lark.ws.client.loop = theirs
            events = lark.EventDispatcherHandler.builder("", "")
            events.register_p2_im_message_receive_v1(pass_on)
            events.register_p2_card_action_trigger(pass_on)
            socket = lark.ws.Client(
                self.settings.app_id, self._secret, lark.LogLevel.CRITICAL, events.build(), self._domain
            )
            # The SDK would wait up to two minutes, and gives up in silence when it is refused.
            socket.on_reconnecting = stop
            try:
                socket.start()
            except BaseException as error:
                stop()
                theirs.run_until_complete(socket._disconnect())
                if isinstance(error, Exception):
                    ended.set_exception(Undelivered(coded("chat.connection_refused", cause=error)))
                else:
                    ended.set_result(None)
            finally:
                del socket
                theirs.close()

        threading.Thread(target=connect, name=f"milepost-{self.name}", daemon=True).start()
        try:
            await asyncio.wrap_future(ended)
        finally:
            with suppress(RuntimeError):
                theirs.call_soon_threadsafe(stop)

    def _pressed(self, body: Json) -> Incoming:
        event = body["event"]
        data, place = str(event["action"].get("value", {}).get("data", "?")), event["context"]["open_chat_id"]
        return Incoming(
            self.name, body["header"]["event_id"], event["operator"]["open_id"], button=data, place=place
        )

    def _written(self, body: Json) -> Incoming:
        sender, message = body["event"]["sender"], body["event"]["message"]
        name, chat, parent = message["message_id"], message["chat_id"], message.get("parent_id", "")
        text, files = self._content(name, message["message_type"], message["content"])
        mentioned = False
        for mention in sorted(message.get("mentions", ()), key=lambda mention: -len(mention["key"])):
            ours = mention["id"].get("open_id") == self._bot
            text, mentioned = text.replace(mention["key"], "" if ours else mention["name"]), mentioned or ours
        incoming = Incoming(
            self.name,
            name,
            sender["sender_id"].get("open_id", ""),
            text=text,
            files=files,
            fault="" if sender["sender_type"] == "user" else base.BOT,
            place=chat,
            quotes=parent,
            quoted=partial(self._quoted, parent),
            time=int(message["create_time"]) / 1000,
        )
        if message["chat_type"] == "p2p":
            return incoming
        place = f"{chat}/{message.get('root_id') or name}"
        return replace(incoming, place=place, group=chat, threaded=True, mentioned=mentioned)

    async def _quoted(self, name: str) -> Incoming:
        message = (await self._call("GET", f"im/v1/messages/{name}"))["data"]["items"][0]
        if message["sender"]["sender_type"] != "user" or message.get("deleted"):
            return Incoming(self.name, name, fault=base.BOT)
        text, files = self._content(name, message["msg_type"], message["body"]["content"])
        return Incoming(self.name, name, text=text, files=files)

    def _content(self, name: str, kind: str, content: str) -> tuple[str, tuple[Attachment, ...]]:
        body = json.loads(content) if kind != "merge_forward" else {}
        lines = [[{"text": body.get("title")}], *body["content"]] if kind == "post" else [[body]]
        text = "\n".join("".join(map(_words, line)) for line in lines)
        files: list[Attachment] = []
        for part in (part for line in lines for part in line):
            for sort in [sort for sort in ("file", "image") if f"{sort}_key" in part][:1]:
                path = f"im/v1/messages/{name}/resources/{part[f'{sort}_key']}?type={sort}"
                title = part.get("file_name") or f"picture-{name[-6:]}-{len(files) + 1}.png"
                files.append(Attachment(title, partial(self._download, path)))
        return text, tuple(files)

    async def _download(self, path: str) -> bytes:
        return bytes((await self._request("GET", path)).content)

    async def send(self, to: str, post: Post) -> str:
        kind, content = await self._upload(post.files[0]) if post.files else ("interactive", _card(post))
        fields: Json = {"content": json.dumps(content, ensure_ascii=False)}
        if post.replaces:
            await self._call("PATCH", f"im/v1/messages/{post.replaces}", fields)
            return post.replaces
        chat, _, root = to.partition("/")
        fields |= {"msg_type": kind, "uuid": post.digest[:40]}
        fields |= {"reply_in_thread": True} if root else {"receive_id": chat}
        path = f"im/v1/messages/{root}/reply" if root else "im/v1/messages?receive_id_type=chat_id"
        return str((await self._call("POST", path, fields))["data"]["message_id"])

    async def _upload(self, file: base.File) -> tuple[str, Json]:
        kind = "image" if file.picture else "file"
        fields = (
            {"image_type": "message"} if file.picture else {"file_type": "stream", "file_name": file.name}
        )
        form = MultipartEncoder({**fields, kind: (file.name, file.content)})
        return kind, (await self._call("POST", f"im/v1/{kind}s", form))["data"]

    async def _call(self, verb: str, path: str, body: object = None) -> Any:
        return json.loads((await self._request(verb, path, body)).content)

    async def _request(self, verb: str, path: str, body: Any = None) -> Any:
        request, title = lark.BaseRequest(), type(self).__name__
        request.http_method, request.uri, request.body = lark.HttpMethod[verb], f"/open-apis/{path}", body
        request.token_types = {lark.AccessTokenType.TENANT}
        request.headers["Content-Type"] = getattr(body, "content_type", "application/json; charset=utf-8")
        try:
            response = await asyncio.to_thread(self._api.request, request)
        except ObtainAccessTokenException as error:
            raise Undelivered(coded("chat.bad_app.no_token", title=title, msg=error.msg)) from None
        except (requests.RequestException, ValueError) as error:
            raise unreachable(title, error) from None
        raw, code = response.raw, response.code
        if raw.status_code == 200 and (not code or "/resources/" in path):
            return raw
        if code == _NO_BOT:
            raise Undelivered(coded("chat.no_bot", title=title))
        if code in _STALE_TOKEN:
            TokenManager.cache.set(f"self_tenant_token:{self.settings.app_id}", "", 0)
        pause = raw.headers.get("x-ogw-ratelimit-reset", "")
        raise Undelivered(
            coded(
                "chat.feishu_refused", title=title, code=code or raw.status_code, msg=str(response.msg)[:300]
            ),
            final=raw.status_code in (400, 403, 404, 413) and code not in _STALE_TOKEN + _TOO_OFTEN,
            wait=int(pause) if pause.isdecimal() else None,
        )


class Lark(Feishu):
    name = "lark"


def _words(part: Json) -> str:
    return base.with_address(part.get("text") or part.get("user_id") or "", part.get("href", ""))


def _card(post: Post) -> Json:
    buttons = [
        {
            "tag": "button",
            "text": {"tag": "plain_text", "content": button.label},
            "behaviors": [{"type": "callback", "value": {"data": button.data}}],
        }
        for button in post.buttons
    ]
    return {
        "schema": "2.0",
        "config": {"update_multi": True, "summary": {"content": post.plain.partition("\n")[0][:100]}},
        "body": {"elements": [{"tag": "markdown", "content": post.text}, *buttons]},
    }
