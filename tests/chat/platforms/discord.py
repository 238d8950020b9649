"""Discord's REST API and gateway, from their documentation. Only a resumed session is told what it missed."""

import json
import re
import time

from aiohttp import web

from tests.chat.platforms.base import Served

TOKEN, BOT, GROUP = "dummy-discord-token", 99, 500


def _user(number):
    return {
        "id": str(number),
        "username": f"user{number}",
        "discriminator": "0",
        "avatar": None,
        "bot": number == BOT,
    }


def _json(body, status=200):
    return web.Response(
        body=json.dumps(body).encode(),
        status=status,
        headers={"Content-Type": "application/json", "Via": "1.1"},
    )


class Far(Served):
    group = str(GROUP)
    env = (("DISCORD_BOT_TOKEN", TOKEN),)

    def __enter__(self):
        super().__enter__()
        self.table, self.messages, self.open_threads = {"base_url": f"{self.url}/api"}, {}, set()
        self.session, self.live, self.nonces = [], False, {}
        return self

    def _snowflake(self):
        return ((int(time.time() * 1000) - 1420070400000) << 22) + next(self.numbers)

    def _message(self, name, channel, user, text, **more):
        lists = {"attachments": [], "embeds": [], "mentions": [], "mention_roles": []}
        flags = dict.fromkeys(("pinned", "tts", "mention_everyone"), False)
        fields = {
            "id": str(name),
            "channel_id": str(channel),
            "author": _user(user),
            "content": text,
            "type": 0,
        }
        return fields | {"edited_timestamp": None} | lists | flags | more

    def write(self, text, user=1, file=None, group=False, thread=None, mention=True):
        if thread and group:
            self.open_threads.add(thread)
        channel, name = (thread or GROUP) if group else user, self._snowflake()
        message = self._message(name, channel, user, text)
        if group and mention:
            message |= {"content": f"<@{BOT}> {text}", "mentions": [_user(BOT)]}
        if file:
            address = f"{self.url}/files/{self.store(file[1])}"
            stem, _, suffix = file[0].rpartition(".")
            # A name that is not ASCII survives only as the title.
            names = {"filename": file[0]} if file[0].isascii() else {"filename": f"x.{suffix}", "title": stem}
            message["attachments"] = [
                {"id": "1", "size": len(file[1]), "url": address, "proxy_url": address, **names}
            ]
        self.messages[name] = message
        self.repeat(name)
        return name

    def repeat(self, name):
        self.do(self._dispatch("MESSAGE_CREATE", self.messages[name]))

    def press(self, post, data, user):
        channel = {"id": str(post.place), "type": 1, "recipients": [_user(user)]}
        fields = {
            "id": str(self._snowflake()),
            "application_id": str(BOT),
            "type": 3,
            "token": "t",
            "version": 1,
        }
        fields |= {"data": {"custom_id": data, "component_type": 2}, "user": _user(user), "channel": channel}
        self.waiting[fields["id"]] = fields
        self.do(self._dispatch("INTERACTION_CREATE", fields | {"attachment_size_limit": 10 << 20}))

    async def _dispatch(self, kind, data):
        self.session.append({"op": 0, "t": kind, "s": len(self.session) + 1, "d": data})
        if self.live:
            await self.emit(self.session[-1])

    async def greet(self):
        self.live = False
        await self.emit({"op": 10, "d": {"heartbeat_interval": 41250}})

    async def hear(self, frame):
        frame = json.loads(frame)
        if frame["op"] == 1:
            await self.emit({"op": 11})
        elif frame["op"] == 2:
            self.session, self.live = [], True
            ready = {
                "user": _user(BOT),
                "guilds": [],
                "session_id": "s",
                "resume_gateway_url": self.socket_url,
            }
            await self._dispatch("READY", ready)
        elif frame["op"] == 6:
            for missed in self.session[frame["d"]["seq"] or 0 :]:
                await self.emit(missed)
            self.live = True
            await self._dispatch("RESUMED", {})

    async def answer(self, request):
        path = request.match_info["path"].removeprefix("api/")
        if path.startswith("files/"):
            return web.Response(body=self.stored[path[6:]])
        if path.startswith("interactions/"):
            self.waiting.pop(path.split("/")[1], None)
            return _json({"interaction": {"id": path.split("/")[1], "type": 3}})
        if request.headers.get("Authorization") != f"Bot {TOKEN}":
            return _json({"message": "401: Unauthorized", "code": 0}, 401)
        application = {"id": str(BOT), "name": "Milepost", "description": "", "icon": None, "owner": _user(1)}
        fixed = {
            "users/@me": _user(BOT),
            "oauth2/applications/@me": application
            | {"bot_public": False, "bot_require_code_grant": False, "verify_key": ""},
            "gateway/bot": {"url": self.socket_url, "shards": 1, "session_start_limit": {}},
        }
        if path in fixed:
            return _json(fixed[path])
        channel, rest, name, threads = re.fullmatch(
            r"channels/(\d+)(/messages)?/?(\d*)(/threads)?", path
        ).groups()
        if (channel := int(channel)) > GROUP and channel not in self.open_threads:
            return _json({"message": "Unknown Channel", "code": 10003}, 404)
        if threads:
            self.open_threads.add(int(name))
        if threads or not rest:
            return _json(self._channel(int(name or channel)))
        if request.method == "GET" and name:
            found = self.messages.get(int(name), {})
            here = found.get("channel_id") == str(channel)
            return _json(found) if here else _json({"message": "Unknown Message", "code": 10008}, 404)
        if request.method == "GET":
            later = [m for n, m in self.messages.items() if n > int(request.query["after"])]
            return _json(
                [m for m in later if m["channel_id"] == str(channel)][: int(request.query["limit"])][::-1]
            )
        return await self._take(request, channel, name)

    def _channel(self, number):
        if number < GROUP:
            return {"id": str(number), "type": 1, "recipients": [_user(number)]}
        channel = {"id": str(number), "guild_id": "7", "name": "team", "type": 0, "position": 0}
        state = {
            "archived": False,
            "auto_archive_duration": 60,
            "archive_timestamp": "2026-01-01T00:00:00+00:00",
        }
        thread = {"type": 11, "parent_id": str(GROUP), "owner_id": "1", "message_count": 0, "member_count": 0}
        return channel if number == GROUP else channel | thread | {"thread_metadata": state}

    async def _take(self, request, channel, name):
        form = await request.post() if request.content_type != "application/json" else {}
        fields = json.loads(form["payload_json"]) if form else await request.json()
        text = fields.get("content") or ""
        assert fields["allowed_mentions"]["parse"] == []
        if len(text) > 2000:
            return _json({"message": "Invalid Form Body", "code": 50035}, 400)
        if name:
            self.edit(name, text)
        elif self.take_throttle():
            return _json({"message": "You are being rate limited.", "retry_after": 0.5, "global": False}, 429)
        else:
            files = {part.filename: part.file.read() for key, part in form.items() if key.startswith("files")}
            name = self.add(
                channel,
                self.nonces.setdefault(fields["nonce"], str(self._snowflake())),
                text=text,
                files=files,
                pictures=[content for title, content in files.items() if title.endswith(".png")],
                buttons={
                    b["label"]: b["custom_id"]
                    for row in fields.get("components", ())
                    for b in row["components"]
                },
            )
        return _json(self._message(name, channel, BOT, text))
