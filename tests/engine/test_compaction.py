import itertools
import json
import re

import pytest

from tests.support.runs import done, engine_for, last_text, of_type, shell, text_of
from tests.support.scripted import ScriptedServer, call, fail, hang, say

GOAL = "Count the 苹果,  exactly   like this."
SMALL_WINDOW = {"model": {"context_window": 8000}, "plan": {"enabled": False}, "limits": {"max_steps": 5000}}


def long_job(steps, summariser=lambda: say("Progress: much."), special=None):
    taken = []

    def script(body):
        if not body.get("tools"):
            return summariser()
        taken.append(None)
        step = len(taken)
        return (special or {}).get(step) or (shell(f"seq {step} {step + 150}") if step <= steps else done())

    return script


def assert_paired(request):
    owed = []
    for message in request["messages"]:
        if message["role"] == "tool":
            assert message["tool_call_id"] == owed.pop(0)
        else:
            assert not owed
            owed = [made["id"] for made in message.get("tool_calls", ())]
    assert not owed


def up_to_last_message(raw):
    """The bytes through the last message. Anthropic's cache markers have to move, and are not cached text."""
    text = re.sub(r',"cache_control":\{[^}]*\}', "", raw.decode())
    start = re.search(r'"(?:messages|input)":(?=\[)', text).end()
    assert text.index('"tools"') < start
    return text[: json.JSONDecoder().raw_decode(text, start)[1] - 1]


async def test_a_detail_from_step_3_is_read_at_step_500_and_the_goal_stays_word_for_word():
    special = {3: shell("seq 100; echo needle-$((6*7))"), 500: call("read_file", path="result:c3")}
    with ScriptedServer(long_job(500, special=special)) as server:
        engine = engine_for(server, **SMALL_WINDOW)
        run = engine.create(GOAL)
        engine.inbox.send(run, "Keep this too")
        stopped = await engine.advance(run)
    steps = [request for request in server.requests if request.get("tools")]
    assert stopped.status == "done"
    assert "needle-42" not in text_of(steps[499]) and "needle-42" in last_text(steps[500])
    for request in steps:
        assert GOAL in text_of(request) and "Keep this too" in text_of(request)
        assert len(json.dumps(request)) < 8000 * 4
        assert_paired(request)
    methods = [event.method for event in of_type(engine, run, "compacted")]
    assert methods[0] == "stubs" and methods.count("summary") >= 2 and len(methods) < 125
    assert "Progress: much." in text_of(
        [request for request in server.requests if not request.get("tools")][1]
    )


@pytest.mark.parametrize("wire_format", ["chat", "responses", "messages"])
async def test_between_compactions_each_request_begins_with_the_bytes_of_the_last(wire_format):
    with ScriptedServer(long_job(25)) as server:
        model = {"context_window": 12_000, "wire_format": wire_format}
        engine = engine_for(server, **SMALL_WINDOW | {"model": model})
        stopped = await engine.advance(engine.create(GOAL))
    sent = [up_to_last_message(raw) for raw in server.raw_requests if b'"tools"' in raw]
    breaks = sum(not later.startswith(earlier) for earlier, later in itertools.pairwise(sent))
    assert stopped.status == "done"
    assert breaks == len(of_type(engine, stopped.run, "compacted")) > 0


@pytest.mark.parametrize(
    "summariser", [lambda: fail(500, "down", {"retry-after-ms": "1"}), hang], ids=["500", "hang"]
)
async def test_a_failing_summariser_loses_no_history_warns_and_is_tried_a_bounded_number_of_times(summariser):
    with ScriptedServer(long_job(120, summariser)) as server:
        engine = engine_for(server, **SMALL_WINDOW, context={"summary_timeout": 0.3})
        stopped = await engine.advance(engine.create(GOAL))
    asked = [number for number, request in enumerate(server.requests) if not request.get("tools")]
    assert stopped.status == "done" and 1 <= len(asked) <= 4
    assert "seq 1 151" in json.dumps(server.requests[asked[-1] + 1])
    assert "could not be summarised" in of_type(engine, stopped.run, "notice")[0].text
    assert all(GOAL in text_of(request) for request in server.requests if request.get("tools"))


async def test_an_overflow_teaches_the_real_window_and_the_run_goes_on_with_one_model():
    job, refused = long_job(60), []

    def script(body):
        if len(json.dumps(body)) > 6000 * 4:
            refused.append(body)
            return fail(
                400, "This model's maximum context length is 6000 tokens.", code="context_length_exceeded"
            )
        return job(body)

    with ScriptedServer(script) as server:
        engine = engine_for(server, plan={"enabled": False})
        stopped = await engine.advance(engine.create(GOAL))
    assert (stopped.status, len(refused)) == ("done", 1)
    assert of_type(engine, stopped.run, "compacted")[0].window == 6000
    assert GOAL in text_of(server.requests[-1])
