import pytest

from tests.engine.small.playing import FILES
from tests.support.runs import engine_for
from tests.support.scripted import ScriptedServer


@pytest.fixture
def play(tmp_path):
    async def play(goal, replies, files=FILES, checks=(), follow_up="", **settings):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        with ScriptedServer(replies) as server:
            engine = engine_for(server, model={"name": "openai/tiny-1b"}, **settings)
            run = engine.create(goal, workspace=tmp_path, checks=checks)
            stopped = await engine.advance(run)
            if follow_up:
                engine.inbox.send(run, follow_up)
                stopped = await engine.advance(run)
        assert len(server.requests) == len(replies), stopped
        return stopped, server.requests

    return play
