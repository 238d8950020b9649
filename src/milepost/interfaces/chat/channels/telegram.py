"""Telegram's Bot API, by long polling. The token is part of every URL, so no URL may reach a log."""

from __future__ import annotations

import asyncio
import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from milepost import secrets
from milepost.config.host import TelegramSettings
from milepost.errors import UsageError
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
from milepost.interfaces.chat.channels.web import Web
from milepost.messages import coded

_POLL_SECONDS = 25
_MEDIA = {
    "document": "file",
    "photo": "photo.jpg",
    "audio": "audio",
    "video": "video.mp4",
    "voice": "voice.ogg",
}


class Telegram(Channel):
    """A place is a chat, or `CHAT/MESSAGE` for the replies to a message in a group."""

    name = "telegram"
    longest_text = 4096
    largest_file = 50_000_000
    largest_download = 20 << 20
    dialect = replace(HTML, newline="\n", table="")
    has_buttons = edits = True

    def __init__(self, settings: TelegramSettings, notes: Notes) -> None:
        super().__init__(settings, notes)
        self._token = base.credential(settings.token_env, "telegram.token_env")
        if not re.fullmatch(r"[0-9]+:[A-Za-z0-9_-]{8,}", self._token):
            raise UsageError(coded("chat.bad_token", token_env=settings.token_env))
        self._bot, _, secret = self._token.partition(":")
        secrets.protect(secret)
        self._base, self._web, self._handle = settings.base_url.rstrip("/"), Web("Telegram"), ""

    async def check(self) -> str:
        return f"@{(await self._call('getMe'))['username']}"

    async def close(self) -> None:
        await self._web.close()

    async def send(self, to: str, post: Post) -> str:
        chat, _, root = to.partition("/")
        fields: Json = {"chat_id": chat}
        if root and not post.replaces:
            fields |= {"reply_to_message_id": root, "allow_sending_without_reply": "true"}
        if post.files:
            sent = await self._upload(fields, post.files[0])
        else:
            # A preview would fetch a link that a model wrote.
            fields |= {"text": post.text, "link_preview_options": {"is_disabled": True}}
            fields |= {} if post.text == post.plain else {"parse_mode": "HTML"}
            if post.replaces:
                await self._call("editMessageText", json=fields | {"message_id": post.replaces})
                return post.replaces
            if row := [{"text": button.label, "callback_data": button.data} for button in post.buttons]:
                fields["reply_markup"] = {"inline_keyboard": [row]}
            sent = await self._call("sendMessage", json=fields)
        if root:
            self.notes[f"{chat}/{sent['message_id']}"] = root
        return str(sent["message_id"])

    async def _upload(self, fields: Json, file: base.File) -> Any:
        if file.picture:
            try:
                return await self._call("sendPhoto", data=fields, files={"photo": (file.name, file.content)})
            except Undelivered as error:
                # A very wide or tall picture can only go as a file.
                if not error.final:
                    raise
        return await self._call("sendDocument", data=fields, files={"document": (file.name, file.content)})

    async def listen(self, receive: Receive) -> None:
        """Telegram forgets an update once we ask for later ones, so we ask only after handling it."""
        self._handle, offset = await self.check() if self.settings.groups else "", 0
        while True:
            updates = await self._updates(offset)
            for message in self._read_all(updates):
                await receive(message)
            for press in (update["callback_query"] for update in updates if "callback_query" in update):
                with suppress(Undelivered):  # This only ends the button's spinner.
                    await self._call("answerCallbackQuery", json={"callback_query_id": press["id"]})
            # After a quiet week the numbers start anew, perhaps lower, so an offset is not kept.
            offset = updates[-1]["update_id"] + 1 if updates else 0

    async def _updates(self, offset: int) -> list[Json]:
        fields = {"timeout": _POLL_SECONDS, "allowed_updates": ["message", "callback_query"]}
        known: list[Json] = []
        while True:
            updates: list[Json] = await self._call(
                "getUpdates", json=fields | ({"offset": offset} if offset else {})
            )
            # Files that were sent together come one by one, so wait until no more do.
            if len(updates) <= len(known) or not _album(updates[-1]):
                return updates
            known = updates
            await asyncio.sleep(1)

    def _read_all(self, updates: list[Json]) -> list[Incoming]:
        messages: dict[object, Incoming] = {}
        for number, update in enumerate(updates):
            press = update.get("callback_query") or {}
            message = self._read(press.get("message") or update.get("message") or {}, press)
            key = (message.sender, _album(update)) if _album(update) else number
            if first := messages.get(key):
                message = replace(first if first.text else message, files=first.files + message.files)
            messages[key] = message
        return list(messages.values())

    def _read(self, message: Json, press: Json | None = None) -> Incoming:
        user, chat = (press or message).get("from") or {}, message.get("chat", {})
        sender, fault = str(user.get("id", "")), ""
        if not message or not sender:
            fault = "not a message or a button"
        elif user.get("is_bot"):
            fault = base.ECHO if sender == self._bot else base.BOT
        group = "" if chat.get("type") == "private" else str(chat.get("id", ""))
        name = f"press-{press['id']}" if press else self._name(message)
        incoming = Incoming(
            self.name,
            name,
            sender,
            user.get("username") or user.get("first_name", ""),
            fault=fault,
            group=group,
        )
        if press:
            return replace(incoming, button=press.get("data", "?"), place=group)
        files = []
        for kind in _MEDIA.keys() & message.keys():
            file = message[kind][-1] if kind == "photo" else message[kind]  # A photo's largest size is last.
            fetch = partial(self._download, file["file_id"])
            files.append(Attachment(file.get("file_name") or _MEDIA[kind], fetch, file.get("file_size", 0)))
        incoming = replace(incoming, text=_text(message), files=tuple(files))
        return self._in_group(incoming, message) if group else incoming

    def _name(self, message: Json) -> str:
        """A message's number is its chat's own and, unlike an update's, is never used again."""
        chat = message.get("chat", {})
        return f"{self._bot}{'' if chat.get('type') == 'private' else chat.get('id')}-{message.get('message_id')}"

    def _in_group(self, incoming: Incoming, message: Json) -> Incoming:
        earlier = message.get("reply_to_message") or {}
        earlier = {} if "forum_topic_created" in earlier else earlier
        root = self.notes.get(f"{incoming.group}/{earlier.get('message_id')}") or earlier.get("message_id")
        text, mentions = re.subn(rf"(?ai){re.escape(self._handle or '(none)')}\b", "", incoming.text)

        async def quoted() -> Incoming:
            return self._read(earlier)

        return replace(
            incoming,
            text=text,
            place=f"{incoming.group}/{root or message.get('message_id')}",
            threaded=True,
            mentioned=not self._handle
            or bool(mentions)
            or str(earlier.get("from", {}).get("id")) == self._bot,
            quotes=self._name(earlier) if earlier else "",
            quoted=quoted,
        )

    async def _download(self, file: str) -> bytes:
        found = await self._call("getFile", json={"file_id": file})
        address = f"{self._base}/file/bot{self._token}/{found.get('file_path', '')}"
        return await self._web.download(address, self.largest_download)

    async def _call(self, method: str, **content: Any) -> Any:
        response = await self._web.request("POST", f"{self._base}/bot{self._token}/{method}", **content)
        status = response.status_code
        try:
            body = dict(response.json())
        except (ValueError, TypeError):
            raise Undelivered(coded("chat.refused.not_json", status=status)) from None
        if body.get("ok"):
            return body["result"]
        fix = {401: " Check the bot's token.", 409: " Stop the bot's other reader, or delete its webhook."}
        raise Undelivered(
            coded(
                "chat.refused.telegram",
                status=status,
                body=str(body.get("description"))[:200],
                fix=fix.get(status, ""),
            ),
            final=status in (400, 403, 413),
            wait=(body.get("parameters") or {}).get("retry_after"),
        )


def _text(message: Json) -> str:
    """A link's address is kept apart from its words, whose place is counted in UTF-16 units."""
    text = str(message.get("text") or message.get("caption", "")).encode("utf-16-le", "replace")
    for entity in reversed(message.get("entities") or message.get("caption_entities") or ()):
        if entity["type"] == "text_link":
            end = 2 * (entity["offset"] + entity["length"])
            text = text[:end] + f" ( {entity['url']} )".encode("utf-16-le") + text[end:]
    return text.decode("utf-16-le", "replace")


def _album(update: Json) -> str | None:
    group: str | None = update.get("message", {}).get("media_group_id")
    return group
