"""Slack's Web API and Socket Mode, from their documentation."""

import html
import json
import time

from aiohttp import web

from tests.chat.platforms.base import Served

TOKEN, APP_TOKEN = "xoxb-dummy-bot-token", "xapp-dummy-app-token"


class Far(Served):
    group, bold = "C1", "*{}*"
    env = (("SLACK_BOT_TOKEN", TOKEN), ("SLACK_APP_TOKEN", APP_TOKEN))

    def __enter__(self):
        super().__enter__()
        self.table, self.messages = {"base_url": f"{self.url}/api"}, {}
        self.history = []
        return self

    def _stamp(self):
        return f"{int(time.time())}.{next(self.numbers):06}"

    def write(self, text, user=1, file=None, group=False, thread=None, mention=True):
        # Slack keeps a slash for its own commands.
        text = html.escape("!" + text[1:] if text.startswith("/") else text, quote=False)
        event = {"type": "message", "user": f"U{user}", "text": text, "ts": (name := self._stamp())}
        event |= {"channel": self.group} if group else {"channel": f"D{user}", "channel_type": "im"}
        event |= {"type": "app_mention", "text": f"<@UBOT> {text}"} if group and mention else {}
        event |= {"thread_ts": thread} if thread and group else {}
        if file:
            address = f"{self.url}/files/{self.store(file[1])}"
            event["files"] = [
                {"id": "F1", "name": file[0], "size": len(file[1]), "url_private_download": address}
            ]
            event |= {} if group else {"subtype": "file_share"}
        self.messages[name] = event
        self.repeat(name)
        return name

    def _envelop(self, kind, payload):
        self.offer(name := f"e{next(self.numbers)}", {"envelope_id": name, "type": kind, "payload": payload})

    def repeat(self, name):
        self._envelop("events_api", {"type": "event_callback", "event": self.messages[name]})

    def press(self, post, data, user):
        channel = self.group if isinstance(post.place, str) else f"D{user}"
        payload = {"type": "block_actions", "user": {"id": f"U{user}"}, "channel": {"id": channel}}
        self._envelop("interactive", payload | {"actions": [{"action_id": data, "action_ts": self._stamp()}]})

    async def hear(self, frame):
        self.waiting.pop(json.loads(frame)["envelope_id"], None)

    async def answer(self, request):
        kind, _, name = request.match_info["path"].partition("/")
        if kind == "upload":
            self.stored[name] += (await request.read(),)
            return web.Response(text="OK")
        if (
            request.headers.get("Authorization")
            != f"Bearer {APP_TOKEN if name.startswith('apps.') else TOKEN}"
        ):
            return web.json_response({"ok": False, "error": "invalid_auth"})
        if kind == "files":
            return await self.download(name)
        if name == "chat.postMessage" and self.take_throttle():
            return web.json_response(
                {"ok": False, "error": "ratelimited"}, status=429, headers={"Retry-After": "1"}
            )
        body = await request.json() if request.content_type == "application/json" else await request.post()
        return web.json_response(
            {"ok": True} | getattr(self, name.replace(".", "_"))({**request.query, **body})
        )

    def auth_test(self, _):
        return {"user_id": "UBOT", "user": "milepost", "team": "Team"}

    def apps_connections_open(self, _):
        return {"url": self.socket_url}

    def conversations_replies(self, fields):
        return {"messages": [self.messages[fields["ts"]], *self.history]}

    def conversations_history(self, _):
        return {"messages": self.history[::-1][:100]}

    def chat_postMessage(self, fields):
        section, *actions = fields["blocks"]
        if not 0 < len(text := section["text"]["text"]) <= 3000:
            return {"ok": False, "error": "invalid_blocks"}
        assert "<" not in text + fields["text"] and section["text"]["verbatim"]
        buttons = {b["text"]["text"]: b["action_id"] for row in actions for b in row["elements"]}
        place = fields.get("thread_ts") or int(fields["channel"][1:])
        self.history.append(
            {"ts": self.add(place, self._stamp(), text=text, buttons=buttons), "blocks": [section]}
        )
        return self.history[-1]

    def chat_update(self, fields):
        self.edit(fields["ts"], fields["blocks"][0]["text"]["text"])
        return {"ts": fields["ts"]}

    def files_getUploadURLExternal(self, fields):
        return {
            "file_id": (name := self.store((fields["filename"],))),
            "upload_url": f"{self.url}/upload/{name}",
        }

    def files_completeUploadExternal(self, fields):
        name, content = self.stored[(files := json.loads(fields["files"]))[0]["id"]]
        place = fields.get("thread_ts") or int(fields["channel_id"][1:])
        self.add(place, files={name: content}, pictures=[content] * name.endswith(".png"))
        return {"files": files}
