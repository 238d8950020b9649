import asyncio
import json
import uuid

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from milepost.config.run import Limits
from milepost.engine import budget
from milepost.store.sqlite import SqliteStore
from tests.support.runs import done, engine_for, milepost, model_options, shell, tool_names
from tests.support.scripted import ScriptedServer, call, calls, hang, say

PRICE = {"input": 3, "output": 15}


def output_cap(body):
    return body.get("max_completion_tokens") or body["max_tokens"]


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.fixed_dictionaries(
        {},
        optional={
            "max_cost": st.floats(0, 0.4),
            "max_tokens": st.integers(1, 60_000),
            "daily_cost": st.floats(0, 0.4),
            "daily_tokens": st.integers(1, 60_000),
            "daily_steps": st.integers(1, 12),
        },
    ),
    st.integers(1, 12),
    st.lists(
        st.tuples(st.sampled_from(["work", "fan out", "talk"]), st.floats(0, 1)), min_size=1, max_size=8
    ),
)
def test_no_sequence_of_replies_passes_a_cap(limits, max_steps, moves):
    """The server bills a token for every byte of conversation, and up to all the output that it may."""
    billed = []

    def script(body):
        move, greed = moves[len(billed) % len(moves)]
        said = "".join(json.dumps([m.get("content"), m.get("tool_calls")]) for m in body["messages"][1:])
        fixed = len(json.dumps([body["messages"][0], body.get("tools")])) // 3
        billed.append((fixed + len(said) // 2, int(output_cap(body) * greed)))
        reply = {
            "work": shell(f"seq {len(billed)} 300"),
            "fan out": calls(*(call("task", prompt=f"Part {len(billed)}.{n}") for n in range(3))),
            "talk": say("Done."),
        }[move]
        return reply.with_usage(*billed[-1])

    limits = limits | {"max_steps": max_steps}
    with ScriptedServer(script) as server:
        engine = engine_for(server, plan={"enabled": False}, limits=limits, model={"price": PRICE})
        stopped = asyncio.run(engine.advance(engine.create("Go", owner=uuid.uuid4().hex)))
    spent = {
        "steps": len(billed),
        "tokens": sum(map(sum, billed)),
        "cost": sum(3 * i + 15 * o for i, o in billed) / 1e6,
    }
    assert stopped.status in ("done", "limit")
    assert stopped.usage.tokens == spent["tokens"]
    for name, cap in limits.items():
        assert spent[name.partition("_")[2]] <= cap + 1e-12


@pytest.mark.parametrize(
    "limit",
    [
        ["--max-steps", 2],
        ["--max-tokens", 9000],
        ["--max-cost", 0.02, "--price", "3,15"],
        ["--max-time", 1.5],
    ],
)
def test_any_limit_gives_status_limit_and_exit_4_and_can_be_raised(limit):
    finish = []
    with ScriptedServer(
        lambda body: done() if finish else shell(f"sleep 0.1; echo {len(body['messages'])}")
    ) as server:
        ran = milepost("run", "Go", "--no-plan", *model_options(server), *limit, "--json")
        last = ran.events[-1]
        assert (ran.code, last["status"]) == (4, "limit") and limit[0] in last["reason"]
        finish.append(True)
        assert milepost("resume", last["run"], limit[0], 100_000).code == 0


async def test_the_time_limit_ends_a_hung_request():
    with ScriptedServer([hang()]) as server:
        engine = engine_for(server, limits={"max_time": 1})
        assert (await engine.advance(engine.create("Go"))).status == "limit"


async def test_a_daily_cap_holds_across_runs():
    with ScriptedServer(lambda body: done()) as server:
        engine = engine_for(server, plan={"enabled": False}, limits={"daily_steps": 2})
        stops = await asyncio.gather(*(engine.advance(engine.create("Go")) for _ in range(4)))
    assert sorted(stopped.status for stopped in stops) == ["done", "done", "limit", "limit"]
    assert server.count == 2


async def test_max_steps_lifts_the_default_limit_of_a_milestone():
    def script(body):
        if "plan" in tool_names(body):
            return call("plan", milestones=[{"title": "Long", "goal": "Long"}])
        return shell(f"echo {server.count}") if server.count < 70 else done()

    with ScriptedServer(script) as server:
        engine = engine_for(server, limits={"max_steps": 80})
        assert (await engine.advance(engine.create("Go"))).status == "done"


async def test_parallel_calls_wait_for_each_others_reservations_instead_of_stopping():
    fan_out = calls(*(call("task", prompt=f"Part {number}") for number in range(4)))
    with ScriptedServer([fan_out, *[say("Part done")] * 4, done()]) as server:
        model = {"price": {"input": 0, "output": 100}, "max_output": 8000}
        engine = engine_for(server, plan={"enabled": False}, model=model, limits={"max_cost": 1})
        assert (await engine.advance(engine.create("Go"))).status == "done"
    assert {output_cap(request) for request in server.requests} == {8000}


def test_a_large_cap_on_a_run_lifts_the_daily_default_only_for_the_machines_own_user(tmp_path):
    store, limits = SqliteStore(tmp_path), Limits(max_cost=900)
    daily = [budget.daily_caps(budget.allowed(limits, store, owner))["cost"] for owner in ("", "colleague")]
    assert daily == [900, 50]
