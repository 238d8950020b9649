"""Slack, by Socket Mode. An event must be acknowledged in three seconds, or it comes again."""

from __future__ import annotations

import asyncio
import html
import re
import time
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import aiohttp
from slack_sdk.errors import SlackApiError, SlackClientError
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.web.async_client import AsyncWebClient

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
from milepost.interfaces.chat.channels.markup import Dialect, as_html
from milepost.interfaces.chat.channels.settings import SlackSettings
from milepost.interfaces.chat.channels.web import Web, unreachable
from milepost.messages import coded
from milepost.retry_after import retry_after

_PASSING = {"ratelimited", "invalid_auth", "token_expired", "token_revoked", "not_authed", "internal_error"}
_PASSING |= {"fatal_error", "service_unavailable", "request_timeout"}
_LINK = re.compile(r"<(?:mailto:)?([^<>|@#!][^<>|]*)(?:\|([^<>]*))?>")


class Slack(Channel):
    """A place is a conversation, or `CONVERSATION/TIMESTAMP` for a thread."""

    name = "slack"
    longest_text = 3000
    largest_file = 100 << 20
    dialect = Dialect(as_html, lambda code: as_html(code).replace("```", "`\u200b``"), "*{}*", "_{}_", "~{}~")
    has_buttons = edits = True

    def __init__(self, settings: SlackSettings, notes: Notes) -> None:
        super().__init__(settings, notes)
        self._token = base.credential(settings.token_env, "slack.token_env")
        self._app_token = base.credential(settings.app_token_env, "slack.app_token_env")
        self._api = AsyncWebClient(self._token, base_url=settings.base_url.rstrip("/") + "/", timeout=120)
        self._web, self._bot = Web("Slack"), ""

    async def check(self) -> str:
        bot = await self._call("auth_test")
        await self._call("apps_connections_open", app_token=self._app_token)
        self._bot = bot["user_id"]
        return f"@{bot['user']} in {bot['team']}"

    async def close(self) -> None:
        await self._web.close()

    async def listen(self, receive: Receive) -> None:
        self._bot = (await self._call("auth_test"))["user_id"]
        backlog = Backlog(self, lambda event: (self._pressed if "actions" in event else self._read)(event))
        await base.until_one_ends(self._stay_connected(backlog), backlog.work_off(receive))

    async def _stay_connected(self, backlog: Backlog) -> None:
        async def handle(_: object, request: SocketModeRequest) -> None:
            if event := self._unwrap(request.payload):
                backlog.keep(event)
            await socket.send_socket_mode_response({"envelope_id": request.envelope_id})

        address = (await self._call("apps_connections_open", app_token=self._app_token))["url"]
        socket = SocketModeClient(self._app_token, web_client=self._api)
        socket.socket_mode_request_listeners.append(handle)
        socket.wss_uri = address
        try:
            # An address serves once, and the SDK would try a spent one for ever.
            # Not `wait_for`, which in Python 3.11 loses a cancellation that comes as the connection is made.
            async with asyncio.timeout(30):
                await socket.connect()  # type: ignore[no-untyped-call]
            away = 0
            while away < 30:
                await asyncio.sleep(1)
                away = 0 if await socket.is_connected() else away + 1
        finally:
            await socket.close()  # type: ignore[no-untyped-call]

    async def send(self, to: str, post: Post) -> str:
        channel, _, thread = to.partition("/")
        for file in post.files:
            await self._call(
                "files_upload_v2",
                channel=channel,
                thread_ts=thread or None,
                filename=file.name,
                content=file.content,
            )
            return ""
        # `verbatim` stops Slack from finding mentions in the text.
        blocks: list[Json] = [
            {"type": "section", "text": {"type": "mrkdwn", "text": post.text, "verbatim": True}}
        ]
        if buttons := [
            {"type": "button", "text": {"type": "plain_text", "text": button.label}, "action_id": button.data}
            for button in post.buttons
        ]:
            blocks.append({"type": "actions", "elements": buttons})
        fields = {"channel": channel, "blocks": blocks, "text": as_html(post.plain[:200]), "parse": "none"}
        if post.replaces:
            return str((await self._call("chat_update", ts=post.replaces, **fields))["ts"])
        blocks[0]["block_id"] = mark = post.digest[:32]
        if post.again and (stamp := await self._posted(channel, thread, mark)):
            return stamp
        quiet = {"unfurl_links": False, "unfurl_media": False}
        return str((await self._call("chat_postMessage", thread_ts=thread or None, **fields, **quiet))["ts"])

    async def _posted(self, channel: str, thread: str, mark: str) -> str:
        """Slack drops no repeat by itself, so the last hour is searched for the message's mark."""
        method, where = ("conversations_replies", {"ts": thread}) if thread else ("conversations_history", {})
        try:
            recent = await self._call(method, channel=channel, oldest=f"{time.time() - 3600:.0f}", **where)
        except Undelivered:
            return ""  # Better twice than never.
        marked = (
            m for m in recent["messages"] if any(b.get("block_id") == mark for b in m.get("blocks", ()))
        )
        return next((str(message["ts"]) for message in marked), "")

    def _unwrap(self, payload: Json) -> Json | None:
        """The message or the press, without the tokens that come with it."""
        if payload.get("type") == "block_actions":
            return {key: payload[key] for key in ("actions", "channel", "user")}
        event = payload.get("event", {})
        written = event.get("subtype") in (None, "file_share", "thread_broadcast", "bot_message")
        heard = event.get("type") in ("message", "app_mention") and written and event.get("user") != self._bot
        return event if heard else None

    def _pressed(self, event: Json) -> Incoming:
        press, place = event["actions"][0], event["channel"]["id"]
        name, user = f"press-{press['action_ts']}", event["user"]["id"]
        return Incoming(self.name, name, user, button=press["action_id"], place=place)

    def _read(self, event: Json) -> Incoming:
        channel, sender, stamp = event["channel"], event.get("user", ""), event["ts"]
        text, mentions = re.subn(rf"<@{self._bot}(?:\|[^>]*)?>", "", event.get("text", ""))
        message = Incoming(
            self.name,
            f"{channel}-{stamp}",
            sender,
            text=html.unescape(_LINK.sub(lambda link: base.with_address(link[2] or "", link[1]), text)),
            files=tuple(
                Attachment(file.get("name") or "file", partial(self._download, file), file.get("size", 0))
                for file in event.get("files", ())
            ),
            fault=base.ECHO if sender == self._bot else base.BOT if "bot_id" in event else "",
            place=channel,
            time=float(stamp),
        )
        if event.get("channel_type") == "im":
            return message
        root = event.get("thread_ts") or stamp
        return replace(
            message,
            place=f"{channel}/{root}",
            group=channel,
            threaded=True,
            mentioned=bool(mentions),
            quotes=f"{channel}-{root}",
            quoted=partial(self._root, channel, root),
        )

    async def _root(self, channel: str, stamp: str) -> Incoming:
        thread = await self._call("conversations_replies", channel=channel, ts=stamp, limit=1)
        return self._read(thread["messages"][0] | {"channel": channel})

    async def _download(self, file: Json) -> bytes:
        if not file.get("url_private_download"):
            file = (await self._call("files_info", file=file["id"]))["file"]
        address = file.get("url_private_download", "")
        if not is_own_host(address, self.settings.base_url):
            raise Undelivered(coded("chat.only_a_link"), final=True)
        headers = {"Authorization": f"Bearer {self._token}"}
        content = await self._web.download(address, self.largest_download, headers)
        # A token that may not read files is sent to the sign-in page, with no error.
        if content[:14].lower() == b"<!doctype html" and len(content) != file.get("size", len(content)):
            raise Undelivered(coded("chat.no_file_scope"), final=True)
        return content

    async def _call(self, method: str, **fields: Any) -> Any:
        try:
            return await getattr(self._api, method)(**fields)
        except SlackApiError as error:
            response = error.response
            if not isinstance(getattr(response, "data", None), dict) or "error" not in response.data:
                raise unreachable("Slack", error) from None
            code, needed = response["error"], response.get("needed")
            fix = f" Add the scope {needed}." if needed else " Check both tokens." * ("auth" in code)
            wait = retry_after(response.headers)
            raise Undelivered(
                coded("chat.refused.slack", code=code, fix=fix),
                final=code not in _PASSING,
                wait=wait,
            ) from None
        except (SlackClientError, aiohttp.ClientError, TimeoutError) as error:
            raise unreachable("Slack", error) from None


def is_own_host(address: str, base_url: str) -> bool:
    """Only Slack itself may be given the token."""
    theirs, ours = urlsplit(address), urlsplit(base_url)
    return theirs.scheme == ours.scheme and f".{theirs.netloc}".endswith(f".{ours.netloc}")
