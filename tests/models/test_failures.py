import socket
import time
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from milepost.models.base import ModelError
from milepost.retry_after import retry_after
from tests.models.samples import ASK, ignore
from tests.support.scripted import fail, hang, say


async def failure_of(model):
    with pytest.raises(ModelError) as raised:
        await model.complete(ASK, ignore)
    assert "\n" not in str(raised.value)
    return raised.value


@pytest.mark.parametrize(
    ("reply", "window"),
    [
        (fail(400, "This model's maximum context length is 65536 tokens. You requested 70000"), 65536),
        (fail(400, "prompt is too long: 210000 tokens > 200000 maximum"), 200_000),
        (fail(400, "input length and max_tokens exceed context limit: 199000 + 8192 > 200000"), 200_000),
        (fail(400, "Range of input length should be [1, 30720]"), 30720),
        (fail(400, "Your request exceeded model token limit: 262144"), 262_144),
        (fail(400, "The input token count (9) exceeds the maximum number of tokens allowed (8)."), 8),
        (fail(400, "too big", type="exceed_context_size_error", n_ctx=2048), 2048),
        (fail(400, "Prompt 超长", code="1261"), None),
        (fail(200, "too big", code="context_length_exceeded"), None),
        (fail(413, "too large"), None),
    ],
)
async def test_an_overflow_is_not_retried_and_gives_the_real_window(connect, reply, window):
    model, server = connect([reply], context_window=500_000)
    error = await failure_of(model)
    assert (error.kind, error.window, server.count) == ("overflow", window, 1)
    assert model.info.context_window == (window or 500_000)


@pytest.mark.parametrize(
    ("reply", "kind", "attempts"),
    [
        (fail(429, "no money", code="insufficient_quota"), "quota", 1),
        (fail(402, "Insufficient Balance"), "quota", 1),
        (fail(400, "API key not valid"), "auth", 1),
        (fail(404, "no such\nmodel"), "request", 1),
        (fail(307, "moved", {"location": "/elsewhere"}), "request", 1),
        (fail(503, "down"), "outage", 3),
        (fail(503, "down", {"x-should-retry": "false"}), "outage", 1),
        (fail(400, "odd", {"x-should-retry": "true"}), "request", 3),
        (fail(429, "later", {"retry-after": "3600"}), "outage", 1),
        (say("<html>").but(headers={"Content-Type": "text/html"}), "request", 1),
    ],
)
async def test_only_what_may_pass_is_retried(connect, reply, kind, attempts):
    model, server = connect(lambda body: reply, retries=2)
    assert ((await failure_of(model)).kind, server.count) == (kind, attempts)


async def test_a_models_name_is_not_taken_for_a_complaint_about_images(connect):
    model, _ = connect([fail(500, "llama-vision is loading"), say("ok")], name="ollama/llama-vision")
    assert (await model.complete(ASK, ignore)).message.text == "ok"


async def test_timeouts_do_not_use_every_retry(connect):
    model, _ = connect(lambda body: hang(), timeout=0.05, retries=50)
    statuses = []
    with pytest.raises(ModelError):
        await model.complete(ASK, statuses.append)
    assert len(statuses) == 2


@pytest.mark.parametrize("key", ["dummy-key-0123456789", "k3y"])
async def test_a_key_echoed_by_the_server_is_in_no_error(connect, monkeypatch, key):
    monkeypatch.setenv("TEAM_LLM", key)
    model, server = connect([fail(401, f"Incorrect key: {key}.")], api_key_env="TEAM_LLM")
    error = await failure_of(model)
    assert server.headers[0]["authorization"] == f"Bearer {key}"
    assert error.kind == "auth" and "Set TEAM_LLM" in str(error) and key not in str(error)


async def test_a_server_that_is_down_gives_one_line(connect):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        model, _ = connect(f"http://127.0.0.1:{unused.getsockname()[1]}/v1", retries=1)
        assert "Cannot reach 127.0.0.1" in str(await failure_of(model))


def test_the_pause_that_a_server_asks_for_is_not_misread():
    assert retry_after({"retry-after-ms": "250", "retry-after": "9"}) == 0.25
    assert retry_after({"retry-after": "9"}) == 9
    assert retry_after({"Retry-After": "1.5"}) == 1.5
    assert retry_after({"retry-after": "9" * 400}) == 86_400
    assert 0 < retry_after({"retry-after": formatdate(time.time() + 600, usegmt=True)}) <= 600


@given(st.text() | st.floats().map(str))
def test_no_retry_header_gives_a_negative_pause(value):
    assert (retry_after({"retry-after": value}) or 0) >= 0
