import base64
import hashlib
import hmac
import json
import time

import httpx2
import pytest

from milepost.interfaces.chat import admission
from milepost.interfaces.chat.admission import drops
from tests.support.ports import free_port
from tests.support.runs import done, shell

SECRET = "dummy-webhook-secret-0123456789"


def sign(direction, stamp, body, secret=SECRET):
    """As the manual describes it."""
    return (
        "v1=" + hmac.new(secret.encode(), f"{direction}.{stamp}.".encode() + body, hashlib.sha256).hexdigest()
    )


@pytest.fixture
def chat(receiver, monkeypatch):
    monkeypatch.setenv("MILEPOST_WEBHOOK_SECRET", SECRET)
    return {"webhook": {"reply_url": receiver.url, "port": free_port()}}


@pytest.fixture
async def post(chat):
    async with httpx2.AsyncClient(timeout=60, trust_env=False) as client:

        async def post(body=None, *, age=0, secret=SECRET, headers=None, **fields):
            body, stamp = (
                body or json.dumps({"sender": "ops", **fields}).encode(),
                str(int(time.time()) - age),
            )
            headers = headers or {
                "Milepost-Timestamp": stamp,
                "Milepost-Signature": sign("in", stamp, body, secret),
            }
            return await client.post(
                f"http://127.0.0.1:{chat['webhook']['port']}", content=body, headers=headers
            )

        yield post


async def test_a_replayed_task_runs_once_and_its_results_go_out_signed(chat, post, receiver, serving, until):
    async with serving([shell("rev in.txt > out.txt"), done()], chat) as (engine, _):
        await post(id="1", text=f"/pair {admission.new_code(engine.store, 'me')}")
        receiver.statuses += [500, 503]
        task = {"id": "2", "text": "Turn", "files": [{"name": "in.txt", "content": "YWIK"}]}
        assert [(await post(**task)).status_code for _ in range(2)] == [202, 200]
        await until(lambda: receiver.posts and receiver.bodies[-1]["files"])
    assert len(engine.store.runs()) == 1
    assert [body["text"][:3] for body in receiver.bodies] == ["Pai", "Sta", "Run", ""]
    assert base64.b64decode(receiver.bodies[-1]["files"][0]["content"]) == b"ba\n"
    for headers, body in receiver.posts:
        assert headers["Milepost-Signature"] == sign("out", headers["Milepost-Timestamp"], body)


async def test_forged_stale_echoed_and_malformed_posts_start_nothing(chat, post, receiver, serving, until):
    async with serving([], chat) as (engine, _):
        await post(id="1", text=f"/pair {admission.new_code(engine.store, 'me')}")
        headers, ours = (await until(lambda: receiver.posts))[0]
        answers = [
            await post(id="2", text="Go", secret="another-secret"),
            await post(id="3", text="Go", age=400),
            await post(id="4", text="Go", age=-400),
            await post(id="5", text="Go", headers={"Accept": "*/*"}),
            await post(ours, headers={name: value for name, value in headers.items() if "Milepost" in name}),
            await post(b"{"),
            await post(id="6", text="Go", sender="stranger"),
        ]
    assert [answer.status_code for answer in answers] == [401, 401, 401, 401, 401, 400, 403]
    assert [drop["reason"] for drop in drops(engine.store)] == [answer.json()["reason"] for answer in answers]
    assert answers[4].json()["reason"] == "our own echo" and not engine.store.runs()
