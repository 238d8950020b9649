"""People on a real Synapse."""

import json
import subprocess
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import httpx2

from tests.chat.platforms.base import Cable, Platform, Seen
from tests.support.ports import free_port
from tests.support.runs import wait_for

SYNAPSE = Path(__file__).parents[3] / ".tools/synapse/bin/python"
PASSWORD = "dummy-matrix-password"


@contextmanager
def synapse(folder):
    port, plenty = free_port(), {"per_second": 1000, "burst_count": 1000}
    (folder / "key").write_text("ed25519 a_test " + "A" * 43)
    listener = {
        "port": port,
        "bind_addresses": ["127.0.0.1"],
        "type": "http",
        "resources": [{"names": ["client"]}],
    }
    config = {
        "server_name": "localhost",
        "listeners": [listener],
        "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
        "media_store_path": str(folder / "media"),
        "signing_key_path": str(folder / "key"),
        "macaroon_secret_key": "dummy",
        "report_stats": False,
        "trusted_key_servers": [],
        "federation_domain_whitelist": [],
        "enable_registration": True,
        "enable_registration_without_verification": True,
        "bcrypt_rounds": 4,
        "max_upload_size": "2M",
        "presence": {"enabled": False},
        **dict.fromkeys(("rc_message", "rc_registration", "rc_room_creation"), plenty),
        "rc_login": dict.fromkeys(("address", "account", "failed_attempts"), plenty),
        "rc_joins": {"local": plenty},
        "rc_invites": dict.fromkeys(("per_room", "per_user", "per_issuer"), plenty),
    }
    (folder / "homeserver.yaml").write_text(json.dumps(config))
    with (folder / "log").open("w") as log:
        server = subprocess.Popen(
            [SYNAPSE, "-m", "synapse.app.homeserver", "-c", folder / "homeserver.yaml"],
            stderr=log,
            cwd=folder,
        )

    def is_up():
        assert server.poll() is None, (folder / "log").read_text()[-2000:]
        with suppress(httpx2.HTTPError):
            return httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False)

    try:
        wait_for(is_up, 200)
        yield port
    finally:
        server.kill()
        server.wait()


class Far(Platform):
    bold, throttle, can_expire = "<b>{}</b>", None, True

    def __init__(self, port):
        super().__init__()
        self.port, self.http = (
            port,
            httpx2.Client(base_url=f"http://127.0.0.1:{port}/_matrix", trust_env=False, timeout=60),
        )

    def __enter__(self):
        self.cable, self.accounts, self.rooms, self.read_to = Cable(self.port), {}, {}, {}
        for user in range(4):
            fields = {
                "username": f"u{uuid.uuid4().hex[:8]}",
                "password": PASSWORD,
                "auth": {"type": "m.login.dummy"},
            }
            self.accounts[user] = self.http.post("/client/v3/register", json=fields).json()
        self.bot = self.accounts[0]["user_id"]
        self.group = self._room(1, 2, 3)
        self.table = {"homeserver": f"http://127.0.0.1:{self.cable.port}", "user": self.bot}
        self.env = (("MATRIX_PASSWORD", PASSWORD),)
        return self

    def __exit__(self, *_):
        self.cable.close()
        self.http.close()

    def _call(self, user, verb, path, **content):
        headers = {
            "Authorization": f"Bearer {self.accounts[user]['access_token']}",
            "Content-Type": "text/plain",
        }
        return self.http.request(verb, path, headers=headers, **content).raise_for_status()

    def _room(self, owner, *guests):
        invited = [self.accounts[user]["user_id"] for user in (0, *guests)]
        room = self._call(owner, "POST", "/client/v3/createRoom", json={"invite": invited}).json()["room_id"]
        for guest in guests:
            self._call(guest, "POST", f"/client/v3/join/{quote(room)}", json={})
        return room

    def write(self, text, user=1, file=None, group=False, thread=None, mention=True):
        if not group and user not in self.rooms:
            self.rooms[user] = self._room(user)
        content = {"msgtype": "m.text", "body": text}
        if group and mention:
            pill = f'<a href="https://matrix.to/#/{self.bot}">Milepost</a>: {text}'
            content |= {
                "body": f"Milepost: {text}",
                "formatted_body": pill,
                "m.mentions": {"user_ids": [self.bot]},
            }
        if file:
            address = self._call(user, "POST", "/media/v3/upload", content=file[1]).json()["content_uri"]
            content |= {"msgtype": "m.file", "filename": file[0], "url": address}
        if thread and group:
            content["m.relates_to"] = {"rel_type": "m.thread", "event_id": thread}
        path = f"/client/v3/rooms/{quote(self.group if group else self.rooms[user])}/send/m.room.message"
        return self._call(user, "PUT", f"{path}/{next(self.numbers)}", json=content).json()["event_id"]

    def expire(self):
        """Ends every token of the bot's."""
        fields = {"type": "m.login.password", "user": self.bot, "password": PASSWORD}
        self.accounts[0] = self.http.post("/client/v3/login", json=fields).json()
        self._call(0, "POST", "/client/v3/logout/all")

    def disconnect(self):
        self.cable.cut()

    def seen(self):
        for user, room in [(1, self.group), *self.rooms.items()]:
            query = {"dir": "f", "limit": 500} | self.read_to.get(room, {})
            page = self._call(user, "GET", f"/client/v3/rooms/{quote(room)}/messages", params=query).json()
            self.read_to |= {room: {"from": page["end"]}} if "end" in page else {}
            for event in page["chunk"]:
                if event["sender"] == self.bot and event["type"] == "m.room.message":
                    self._note(user, event["event_id"], event["content"])
        return list(self.posts)

    def _note(self, user, name, content):
        relation = content.get("m.relates_to", {})
        assert content["m.mentions"] == {}
        if relation.get("rel_type") == "m.replace":
            return self.edit(relation["event_id"], content["m.new_content"]["body"])
        post = Seen(relation.get("event_id", user), content.get("formatted_body", ""), id=name)
        if "url" in content:
            data = self._call(user, "GET", f"/client/v1/media/download/{content['url'][6:]}").content
            post.files, post.pictures = {content["body"]: data}, [data] * (content["msgtype"] == "m.image")
        self.posts.append(post)
