import asyncio
import logging
import re
import time

import pytest

from milepost.errors import UsageError
from milepost.events import InputRequested, RunStopped
from milepost.runs.outbox import undelivered
from tests.support.runs import done, milepost, model_options, wait_for
from tests.support.scripted import ScriptedServer
from tests.support.served import Served


@pytest.fixture
def chat(receiver, monkeypatch):
    monkeypatch.setenv("ALERTS", f"json://127.0.0.1:{receiver.port}/dummy-hook-key")
    return {"notices": [{"url_env": "ALERTS"}]}


def run_elsewhere(engine, goal, *events, owner=""):
    """As if another process had driven it."""
    writer = engine.store.claim(engine.create(goal, owner=owner))
    for event in events:
        writer.append(event)
    writer.release()


async def test_each_notice_goes_out_once_even_over_a_restart_and_history_is_no_news(
    chat, receiver, serving, until
):
    async with serving([], {}) as (engine, _):
        run_elsewhere(engine, "old", RunStopped(status="done"))
    await asyncio.sleep(0.01)
    async with serving([], chat), serving([], chat):
        run_elsewhere(engine, "one", RunStopped(status="done", answer="<!channel> @everyone a@b.org"))
        run_elsewhere(
            engine,
            "two",
            InputRequested(request="r", kind="question", text="Why?"),
            RunStopped(status="waiting"),
        )
        await until(lambda: len(receiver.posts) == 2)
    run_elsewhere(engine, "three", RunStopped(status="failed", reason="No key."))
    async with serving([], chat):
        await until(lambda: len(receiver.posts) >= 3 and not undelivered(engine.store))
    said = {body["message"].split()[0]: body for body in receiver.bodies}
    assert len(receiver.posts) == 3 and "No key." in said["three"]["message"]
    assert "is done" in said["one"]["title"] and "needs you" in said["two"]["title"]
    assert "<\u200b!channel> @\u200beveryone a@b.org" in said["one"]["message"]


async def test_a_failed_notice_backs_off_is_shown_and_survives_a_restart(
    chat, receiver, serving, until, caplog
):
    caplog.set_level(logging.DEBUG, "milepost")
    receiver.statuses += [500] * 4
    async with serving([], chat | {"attempts": 3}) as (engine, _):
        run_elsewhere(engine, "one", RunStopped(status="done"))
        await until(lambda: [delivery.given_up for delivery in undelivered(engine.store)] == [True])
    assert re.findall(r"Next try in (\S+) s", caplog.text) == ["0.05", "0.1"]
    shown = milepost("chat", "outbox").out
    assert "given up; 3 failed" in shown and "answered 500" in shown
    assert "dummy-hook-key" not in shown + caplog.text
    assert milepost("chat", "outbox", "--retry", "--json").events[0]["due"] < time.time()
    async with serving([], chat):
        await until(lambda: not undelivered(engine.store))
    assert len(receiver.posts) == 1


async def test_nobody_hears_of_another_accounts_runs_or_of_what_they_did_not_ask_for(
    chat, receiver, serving, until
):
    chat["notices"][0] |= {"on": ["failed"]}
    async with serving([], chat) as (engine, _):
        run_elsewhere(engine, "theirs", RunStopped(status="failed"), owner="other")
        run_elsewhere(engine, "fine", RunStopped(status="done"))
        run_elsewhere(engine, "mine", RunStopped(status="limit"))
        await until(lambda: len(engine.store.records("chat-run")) == 3 and not undelivered(engine.store))
    assert [body["message"].split()[0] for body in receiver.bodies] == ["mine"]


async def test_a_notice_holds_other_accounts_runs_when_it_asks_for_all(chat, receiver, serving, until):
    chat["notices"][0] |= {"account": "*"}
    async with serving([], chat) as (engine, _):
        run_elsewhere(engine, "theirs", RunStopped(status="done"), owner="other")
        await until(lambda: receiver.posts)
    assert receiver.bodies[0]["message"].startswith("theirs")


@pytest.mark.parametrize(
    ("value", "said"), [("", "is not set"), ("nonsense://dummy-hook-key", "Apprise URL")]
)
async def test_a_wrong_url_stops_the_start_and_is_not_shown(chat, serving, monkeypatch, value, said):
    monkeypatch.setenv("ALERTS", value)
    with pytest.raises(UsageError, match=said) as refusal:
        async with serving([], chat):
            pass
    assert "dummy-hook-key" not in str(refusal.value)


def test_the_server_announces_a_scheduled_run(receiver, home, chat):
    (home / "config.toml").write_text('[[chat.notices]]\nurl_env = "ALERTS"')
    with ScriptedServer(lambda body: done("All well.")) as model, Served(*model_options(model)) as served:
        served.api.post("/api/v1/schedules", json={"goal": "Look", "every": "1s", "plan": False})
        wait_for(lambda: receiver.posts)
    assert "All well." in receiver.bodies[0]["message"]
