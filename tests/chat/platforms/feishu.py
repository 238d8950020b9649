"""Feishu's open API and long connection, from their documentation and the SDK's frames."""

import html
import json
import time

from aiohttp import web
from lark_oapi.ws.pb.pbbp2_pb2 import Frame

from tests.chat.platforms.base import Served

SECRET = "dummy-feishu-secret"


def _done(**data):
    return web.json_response({"code": 0, "msg": "ok", "data": data})


class Far(Served):
    group, can_expire = "oc_team", True
    env = (("FEISHU_APP_SECRET", SECRET),)

    def __enter__(self):
        super().__enter__()
        self.table = {"app_id": f"cli_{id(self)}", "base_url": self.url, "language": "en"}
        self.messages, self.published = {}, True
        self.expire()
        return self

    def expire(self):
        self.token = f"t-{time.time_ns()}"

    def write(self, text, user=1, file=None, group=False, thread=None, mention=True):
        """A file is a message of its own, which cannot mention anyone; the text answers it."""
        parent = thread if group else None
        if file:
            content = {"file_key": self.store(file[1]), "file_name": file[0]}
            parent = self._send("file", content, user, group, parent, parent, mention=False)
        mention, root = mention and group, (thread or parent) if group else None
        name = self._send(
            "text", {"text": "@_user_1 " * mention + text}, user, group, root, group and parent, mention
        )
        return parent if file and group else name

    def _send(self, kind, content, user, group, root, parent, mention):
        message = {
            "message_id": (name := f"om_{next(self.numbers)}"),
            "chat_id": self.group if group else f"oc_{user}",
            "chat_type": "group" if group else "p2p",
            "create_time": str(int(time.time() * 1000)),
            "message_type": kind,
            "content": json.dumps(content),
            **({"root_id": root, "parent_id": parent} if root else {}),
            **(
                {"mentions": [{"key": "@_user_1", "id": {"open_id": "ou_bot"}, "name": "Milepost"}]}
                if mention
                else {}
            ),
        }
        self.messages[name] = {
            "sender": {"sender_id": {"open_id": f"ou_{user}"}, "sender_type": "user"},
            "message": message,
        }
        self.repeat(name)
        return name

    def repeat(self, name):
        self._push("im.message.receive_v1", self.messages[name])

    def press(self, post, data, user):
        chat = {
            "open_message_id": post.id,
            "open_chat_id": self.group if isinstance(post.place, str) else f"oc_{user}",
        }
        event = {"operator": {"open_id": f"ou_{user}"}, "action": {"tag": "button", "value": {"data": data}}}
        self._push("card.action.trigger", event | {"context": chat})

    def _push(self, kind, event):
        body = {
            "schema": "2.0",
            "header": {"event_id": f"e{(number := next(self.numbers))}", "event_type": kind},
            "event": event,
        }
        frame = Frame(SeqID=number, LogID=0, service=1, method=1, payload=json.dumps(body).encode())
        for key, value in {
            "type": "event",
            "message_id": str(number),
            "trace_id": "t",
            "sum": "1",
            "seq": "0",
        }.items():
            frame.headers.add(key=key, value=value)
        self.offer(number, frame.SerializeToString())

    async def hear(self, data):
        if (frame := Frame.FromString(data)).method == 1 and json.loads(frame.payload)["code"] == 200:
            self.waiting.pop(frame.SeqID, None)

    async def answer(self, request):
        parts = request.match_info["path"].split("/")
        if parts[-1] == "endpoint":
            return _done(URL=f"{self.socket_url}?device_id=1&service_id=1")
        if parts[-1] == "internal":
            if json.loads(await request.read())["app_secret"] != SECRET:
                return web.json_response({"code": 10014, "msg": "app secret invalid"})
            return web.json_response({"code": 0, "tenant_access_token": self.token, "expire": 7200})
        if request.headers.get("Authorization") != f"Bearer {self.token}":
            return web.json_response({"code": 99991663, "msg": "Invalid access token"}, status=400)
        match request.method, parts[3:]:
            case "GET", ["info"] if not self.published:
                return web.json_response({"code": 11205, "msg": "app do not have bot"})
            case "GET", ["info"]:
                return web.json_response({"code": 0, "bot": {"open_id": "ou_bot", "app_name": "Milepost"}})
            case "GET", ["messages", _, "resources", key]:
                return await self.download(key)
            case "GET", ["messages", name]:
                message = self.messages[name]["message"]
                body = {"msg_type": message["message_type"], "body": {"content": message["content"]}}
                return _done(items=[{"sender": {"sender_type": "user"}, **body}])
            case "POST", ["files" | "images" as kinds]:
                form, kind = await request.post(), kinds[:-1]
                return _done(**{f"{kind}_key": self.store((form.get("file_name"), form[kind].file.read()))})
        return self._take(request.method, parts[4:], await request.json())

    def _take(self, verb, parts, fields):
        if len(fields["content"].encode()) > 30_000:
            return web.json_response({"code": 230025, "msg": "The message is too long"}, status=400)
        content = json.loads(fields["content"])
        text, *buttons = content.get("body", {}).get("elements", [{"content": ""}])
        assert "<at " not in text["content"]
        if verb == "PATCH":
            self.edit(parts[0], html.unescape(text["content"]))
            return _done()
        if self.take_throttle():
            return web.json_response(
                {"code": 99991400, "msg": "limit"}, status=429, headers={"x-ogw-ratelimit-reset": "1"}
            )
        assert not parts or fields["reply_in_thread"]
        name = self.add(
            parts[0] if parts else int(fields["receive_id"][3:]),
            f"om_{fields['uuid']}",
            text=html.unescape(text["content"]),
            files=dict([self.stored[content["file_key"]]]) if "file_key" in content else {},
            pictures=[self.stored[content["image_key"]][1]] if "image_key" in content else [],
            buttons={b["text"]["content"]: b["behaviors"][0]["value"]["data"] for b in buttons},
        )
        return _done(message_id=name)
