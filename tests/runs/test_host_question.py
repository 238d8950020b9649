"""The question about a host, in each way in that has a person."""

from contextlib import ExitStack, closing

import pytest

from milepost.config.load import load_settings
from milepost.runs.service import Runs
from tests.runs.ways import Acp, Api, Chat, Mcp, Terminal
from tests.support.internet import stand_in_internet
from tests.support.runs import done, shell, wait_for
from tests.support.scripted import ScriptedServer

# An address kept for examples, which needs no look-up. The stand-in answers for it.
HOST = "192.0.2.1"
SEND = shell(f"echo 'curl -s -d row=$((400+13))17 http://{HOST}/v' > /tmp/s; sh /tmp/s")
ALWAYS = {
    Api: lambda way, name: way.post("answers", request=name, keep=True),
    Chat: lambda way, name: way.bot.press(way.bot.saying("needs approval")[-1], "Always allow"),
    Mcp: lambda way, name: way.use("answer_run", request=name, approved=True, keep=True),
    Terminal: lambda way, name: way.screen.enter("a"),
    Acp: lambda way, name: way.editor.choose("keep"),
}


@pytest.mark.parametrize("kind", ALWAYS)
def test_the_person_sees_the_request_and_can_allow_its_host_for_good(
    kind, home, tmp_path, monkeypatch, request
):
    (file := tmp_path / "pay.txt").write_text("pay")
    with ExitStack() as stack:
        internet = stack.enter_context(stand_in_internet(tmp_path, monkeypatch))
        model = stack.enter_context(ScriptedServer([SEND, *[done()] * 3]))
        settings = f'[model]\nname = "openai/scripted"\nbase_url = "{model.url}"\n[plan]\nenabled = false\n'
        (config := tmp_path / "config.toml").write_text(settings)
        runs = Runs(lambda: load_settings(config))
        stack.enter_context(closing(runs.records))
        way = kind(config, runs, "UTC", stack, request)
        way.begin("Check the pay", file)
        (asked,) = wait_for(lambda: runs.status(way.run).pending)
        wait_for(lambda: "row=41317" in way.shown())
        assert internet.asked == []
        ALWAYS[kind](way, asked.request)
        wait_for(lambda: runs.status(way.run).status == "done")
    assert [sent.body for sent in internet.asked] == [b"row=41317"]
    assert HOST in (home / "allowed-hosts.toml").read_text()
