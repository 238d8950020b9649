"""DingTalk's robot API and Stream mode, from their documentation and the SDK's frames."""

import html
import json
import time

from aiohttp import web

from tests.chat.platforms.base import Served

SECRET = "dummy-dingtalk-secret"


class Far(Served):
    group, threads, can_expire = "cidTeam==", False, True
    env = (("DINGTALK_CLIENT_SECRET", SECRET),)

    def __enter__(self):
        super().__enter__()
        self.table = {
            "client_id": "ding1",
            "base_url": self.url,
            "upload_url": f"{self.url}/upload",
            "language": "en",
        }
        self.messages = {}
        self.expire()
        return self

    def expire(self):
        self.token = f"token-{time.time_ns()}"

    def write(self, text, user=1, file=None, group=False, thread=None, mention=True):
        """In a group the bot hears only mentions, so a file reaches it by being quoted."""
        body, quoted = {"content": text}, self.messages.get(thread) if group else None
        if file:
            content = {"downloadCode": self.store(file[1]), "fileName": file[0]}
            quoted = self._send({"msgtype": "file", "content": content}, user, group, heard=not group)
        if group and quoted:
            content = quoted.get("content") or {"text": quoted["text"]["content"]}
            if not quoted["heard"]:
                earlier = {"msgId": quoted["msgId"], "senderId": quoted["senderStaffId"], "content": content}
                body |= {"isReplyMsg": True, "repliedMsg": earlier}
        return self._send({"msgtype": "text", "text": body}, user, group, heard=mention or not group)["msgId"]

    def _send(self, message, user, group, heard):
        message |= {
            "msgId": f"msg{next(self.numbers)}",
            "senderStaffId": str(user),
            "chatbotUserId": "bot",
            "heard": heard,
        }
        message |= {
            "conversationType": "2" if group else "1",
            "conversationId": self.group if group else "cid1",
        }
        message |= {"createAt": time.time() * 1000, "isInAtList": group}
        self.messages[message["msgId"]] = message
        if heard:
            self.repeat(message["msgId"])
        return message

    def repeat(self, name):
        headers = {"messageId": (number := str(next(self.numbers))), "topic": "/v1.0/im/bot/messages/get"}
        self.offer(number, {"type": "CALLBACK", "headers": headers, "data": json.dumps(self.messages[name])})

    async def hear(self, frame):
        self.waiting.pop(json.loads(frame)["headers"]["messageId"], None)

    async def answer(self, request):
        path = request.match_info["path"].removeprefix("v1.0/")
        if path.startswith("files/"):
            return await self.download(path[6:])
        if path == "upload":
            if request.query["access_token"] != self.token:
                return web.json_response({"errcode": 40014, "errmsg": "invalid token"})
            return web.json_response(
                {"errcode": 0, "media_id": self.store((await request.post())["media"].file.read())}
            )
        fields = await request.json()
        if path == "gateway/connections/open":
            return web.json_response({"endpoint": self.socket_url, "ticket": "t"})
        if path == "oauth2/accessToken":
            if fields["appSecret"] != SECRET:
                return web.json_response({"code": "invalidClientIdOrSecret", "message": "wrong"}, status=400)
            return web.json_response({"accessToken": self.token, "expireIn": 7200})
        if request.headers.get("x-acs-dingtalk-access-token") != self.token:
            return web.json_response(
                {"code": "InvalidAuthentication", "message": "invalid token"}, status=400
            )
        if path == "robot/messageFiles/download":
            return web.json_response({"downloadUrl": f"{self.url}/files/{fields['downloadCode']}"})
        content = json.loads(fields.get("msgParam") or fields["cardData"])
        text = html.unescape(content.get("contents", [content])[0].get("text", ""))
        if request.method == "PUT":
            self.edit(fields["cardBizId"], text)
        elif self.take_throttle():
            return web.json_response(
                {"code": "Forbidden.AccessDenied.QpsLimitForApi", "message": "slow"}, status=403
            )
        else:
            assert len(text) <= 3500
            person = fields.get("userIds") or [
                json.loads(fields.get("singleChatReceiver", "{}")).get("userId")
            ]
            self.add(
                fields.get("openConversationId") or int(person[0]),
                fields.get("cardBizId"),
                text=text,
                files={content["fileName"]: self.stored[content["mediaId"]]} if "mediaId" in content else {},
                pictures=[self.stored[content["photoURL"]]] if "photoURL" in content else [],
            )
        return web.json_response({"processQueryKey": "k"})
