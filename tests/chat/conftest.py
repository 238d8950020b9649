import asyncio
from contextlib import asynccontextmanager

import pytest

from milepost.interfaces.chat.service import chatting
from tests.chat.servers import TOKEN, BotApi, Receiver
from tests.support.runs import engine_for, service_of, wait_for
from tests.support.scripted import ScriptedServer


@pytest.fixture
def bot(monkeypatch):
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", TOKEN)
    with BotApi() as api:
        yield api


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server


@pytest.fixture
def until():
    return lambda condition: asyncio.to_thread(wait_for, condition)


@pytest.fixture
def serving():
    """The chat service on a real engine, with a scripted model."""

    @asynccontextmanager
    async def serve(script, chat, plays_examiners=False, **settings):
        with ScriptedServer(script, plays_examiners=plays_examiners) as model:
            quick = {"poll_seconds": 0.05, "retry_seconds": 0.05}
            engine = engine_for(model, chat=quick | chat, plan={"enabled": False}, **settings)
            runs = service_of(engine)
            async with runs.serving(0), chatting(runs):
                yield engine, model

    return serve
