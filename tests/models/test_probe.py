"""`milepost doctor --live`, against servers that can and cannot do each thing."""

import base64
import json
import re
import zlib

import pytest

from milepost.config import Settings
from milepost.config.model import ModelSettings
from milepost.engine import dispatch
from milepost.models import open_model
from milepost.models.presets import PRESETS
from milepost.runs.probe import Probe
from tests.support.runs import milepost, text_of
from tests.support.scripted import ScriptedServer, call, fail, say
from tests.support.strict import StrictServer, model_at

LATER = ("failed call", "compaction", "follow-up")
COLOURS = {b"\xff\0\0": "red", b"\0\xaa\0": "green", b"\0\0\xff": "blue", b"\xff\xff\0": "yellow"}


def able(body):
    said = json.dumps(body)
    if picture := re.search(r"(iVBOR[\w+/=]+)", said):
        pixels = zlib.decompressobj().decompress(base64.b64decode(picture[1]).partition(b"IDAT")[2])
        return say(f"{COLOURS[pixels[1:4]]} and {COLOURS[pixels[-3:]]}")
    if not body.get("tools"):
        return say("The summary.")
    if code := re.search(r"code is (\d+)", said):
        return say(f"It is {code[1]}.").with_usage(5000, 9, cached=4096)
    return call("look_up", locker=17).but(reasoning="Look it up.")


def rows(script, name):
    with ScriptedServer(script) as server:
        ran = milepost("doctor", "--live", "--model", name, "--base-url", server.url)
    return ran, {line[2:].partition(":")[0]: line for line in ran.out.splitlines()}, server


def test_what_works_is_said_and_paid_for_in_seven_calls():
    _, said, server = rows(able, "openai/gpt-4o")
    assert {said[name][0] for name in ("tool call", "second turn", "caching", *LATER, "image")} == {"✓"}
    assert "reasoning sent back" in said["second turn"] and "$0.0" in said["these calls"]
    assert server.count == 7 and server.requests[1]["messages"][2]["reasoning_content"] == "Look it up."


@pytest.fixture
def probe(monkeypatch):
    async def probe(script, provider, **settings):
        monkeypatch.setenv("KEY", "dummy-key-0123456789")
        with StrictServer(script, provider) as server:
            model = open_model(ModelSettings(**model_at(server, f"{provider}/m"), **settings))
            found = {each.name: each async for each in Probe(model, model, Settings()).findings()}
            await model.close()
        return found, server

    return probe


def offered(body):
    return {tool.get("function", tool)["name"] for tool in body.get("tools", ())}


@pytest.mark.parametrize("provider", PRESETS)
async def test_the_real_tools_and_each_later_call_reach_every_provider_and_none_refuses(provider, probe):
    found, server = await probe(able, provider)
    assert server.refused == [] and {name for name, each in found.items() if not each.ok} <= {"caching"}
    *_, failed, summary, compacted, follow_up, _ = server.requests
    real = {
        *dispatch.SANDBOX_TOOLS,
        "recall",
        "plan",
        "search_files",
        "submit",
        "submit_audit",
        "report_faults",
    }
    assert all(real <= offered(body) for body in (server.requests[0], failed, compacted, follow_up))
    assert "'refactoring'" in str(server.requests[0])
    assert "jammed" in str(failed) and "iVBOR" in str(failed)
    assert not offered(summary) and "The summary." in str(compacted) and "The code is" in str(compacted)
    assert "Be brief" in str(follow_up) and "The code is" in str(follow_up)


async def test_a_narrow_window_is_offered_the_real_tools_too(probe):
    _, server = await probe(able, "llamacpp", context_window=12_000)
    assert "python" in offered(server.requests[0])


@pytest.mark.parametrize("provider", ["anthropic", "openai", "deepseek", "ollama"])
@pytest.mark.parametrize(
    ("line", "cue"),
    [("tool call", "report_faults"), *zip(LATER, ("jammed", "The summary.", "Be brief"), strict=True)],
)
async def test_a_refusal_fails_its_own_line_in_every_format(provider, line, cue, probe):
    found, _ = await probe(lambda body: fail(400, "Not this") if cue in str(body) else able(body), provider)
    assert [name for name, each in found.items() if each.ok is False] == [line]
    assert "Not this" in found[line].detail


async def test_a_turn_that_works_only_as_plain_text_is_not_said_to_work(probe):
    def script(body):
        is_refused = "Be brief" not in str(body) and '"signature"' in json.dumps(body)
        return fail(400, "Not that past") if is_refused else able(body)

    found, _ = await probe(script, "anthropic")
    assert found["second turn"].ok is None and "Not that past" in found["second turn"].detail
    assert found["follow-up"].ok


def test_a_model_without_images_or_a_cache_is_not_called_broken():
    def plain(body):
        return fail(400, "No images here") if "base64" in text_of(body) else able(body).but(usage=None)

    _, said, _ = rows(plain, "openai/scripted")
    assert [said[name][0] for name in ("tool call", "second turn", "caching", "image")] == [
        "✓",
        "✓",
        "-",
        "-",
    ]


def test_a_bad_key_fails_with_its_fix_after_one_call():
    ran, said, server = rows([fail(401, "Incorrect key")], "openai/scripted")
    assert (ran.code, server.count) == (1, 1) and "Set the variable that --api-key-env" in said["tool call"]
