"""`milepost doctor --live`, against servers that can and cannot do each thing."""

import base64
import json
import re
import zlib

import pytest

from milepost.config.model import ModelSettings
from milepost.models import open_model
from milepost.models.presets import PRESETS
from milepost.models.probe import Probe
from tests.support.runs import milepost, text_of, tool_names
from tests.support.scripted import ScriptedServer, call, fail, say
from tests.support.strict import StrictServer, model_at

COLOURS = {b"\xff\0\0": "red", b"\0\xaa\0": "green", b"\0\0\xff": "blue", b"\xff\xff\0": "yellow"}


def able(body):
    said = json.dumps(body)
    if picture := re.search(r"(iVBOR[\w+/=]+)", said):
        pixels = zlib.decompressobj().decompress(base64.b64decode(picture[1]).partition(b"IDAT")[2])
        return say(f"{COLOURS[pixels[1:4]]} and {COLOURS[pixels[-3:]]}")
    if code := re.search(r"code is (\d+)", said):
        return say(f"It is {code[1]}.").with_usage(5000, 9, cached=4096)
    return call("look_up", locker=17).but(reasoning="Look it up.")


def rows(script, name):
    with ScriptedServer(script) as server:
        ran = milepost("doctor", "--live", "--model", name, "--base-url", server.url)
    return ran, {line[2:].partition(":")[0]: line for line in ran.out.splitlines()}, server


def test_what_works_is_said_and_paid_for_in_four_calls():
    _, said, server = rows(able, "openai/gpt-4o")
    assert [said[name][0] for name in ("tool call", "second turn", "caching", "later turns", "image")] == [
        "✓"
    ] * 5
    assert {"plan", "python", "submit"} <= set(tool_names(server.requests[0]))
    assert "reasoning sent back" in said["second turn"] and "$0.0" in said["these calls"]
    assert server.count == 4 and server.requests[1]["messages"][2]["reasoning_content"] == "Look it up."


@pytest.mark.parametrize("provider", PRESETS)
async def test_no_provider_refuses_the_trial_itself(provider, monkeypatch):
    monkeypatch.setenv("KEY", "dummy-key-0123456789")
    with StrictServer(able, provider) as server:
        model = open_model(ModelSettings(**model_at(server, f"{provider}/m")))
        found = {each.name: each.ok async for each in Probe(model, model, []).findings()}
        await model.close()
    assert server.refused == [] and all(found[name] for name in ("second turn", "later turns", "image"))


def test_a_later_turn_that_is_refused_is_not_said_to_work():
    def script(body):
        return fail(400, "Not after a failed call") if "Never mind" in text_of(body) else able(body)

    _, said, _ = rows(script, "openai/gpt-4o")
    assert said["later turns"][0] != "✓" and "Not after a failed call" in said["later turns"]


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
