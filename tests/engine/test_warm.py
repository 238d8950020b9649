"""Python variables live while the process does."""

import pytest

from milepost.engine import warm_sandboxes
from milepost.runs.gc import delete
from tests.engine.test_follow_ups import turn
from tests.support.runs import done, engine_for, milepost, of_type, shell, text_of, wait_for
from tests.support.scripted import ScriptedServer, call

SET, READ = call("python", code="x = 4711"), call("python", code="print(x + 1)")
DIRECT = {"plan": {"enabled": False}}


def last_cell(engine, run):
    return [event.output for event in of_type(engine, run, "tool_finished") if event.name == "python"][-1]


@pytest.mark.parametrize("backend", ["auto", "none"])
async def test_variables_survive_a_turn_and_nothing_runs_between_turns(backend):
    thread = (
        "import threading, time\n"
        "def tick():\n    while True:\n        open('thread', 'a').write('.'); time.sleep(0.01)\n"
        "threading.Thread(target=tick).start(); time.sleep(0.1)"
    )
    job = shell("(setsid sh -c 'while :; do echo >> job; sleep 0.01; done' >/dev/null 2>&1 &); sleep 0.1")
    script = [SET, call("python", code=thread), job, done(), READ, done()]
    with ScriptedServer(script) as server:
        engine = engine_for(server, **DIRECT, sandbox={"backend": backend})
        first = await engine.advance(run := engine.create("Go"))
        await turn(engine, run, "More")
    assert "4712" in last_cell(engine, run) and "as you left them" in text_of(server.requests[-1])
    later = [event for event in of_type(engine, run, "snapshot_taken") if event.seq > first.seq]
    assert "job" in first.files and not any(event.outside or "job" in event.changed for event in later)


@pytest.mark.parametrize("cause", ["closed", "idle", "crowded out", "network", "driven elsewhere"])
async def test_the_model_is_told_when_its_variables_are_gone(cause):
    between = {"crowded out": [SET, done()], "driven elsewhere": [done()]}.get(cause, [])
    with ScriptedServer([SET, done(), *between, READ, done()]) as server:
        sandbox = {"keep_warm": 1, "idle_timeout": 0.01 if cause == "idle" else 600}
        engine = engine_for(server, **DIRECT, sandbox=sandbox)
        await engine.advance(run := engine.create("Go"))
        if cause == "closed":
            engine.close()
        elif cause == "idle":
            wait_for(lambda: not warm_sandboxes._kept)
        elif cause == "crowded out":
            await engine.advance(engine.create("Other"))
        elif cause == "driven elsewhere":
            assert milepost("resume", run, "--message", "Hello").code == 0
        engine.inbox.send(run, "More")
        await engine.advance(run, changes={"sandbox": {"network": "none"}} if cause == "network" else {})
    assert "NameError" in last_cell(engine, run)
    assert "variables and background jobs did not" in text_of(server.requests[-1])


async def test_a_deleted_run_or_one_with_no_kernel_keeps_no_sandbox():
    with ScriptedServer([shell("true"), done(), SET, done()]) as server:
        engine = engine_for(server, **DIRECT)
        await engine.advance(run := engine.create("Go"))
        assert not warm_sandboxes._kept
        await turn(engine, run, "More")
    (lease,) = warm_sandboxes._kept.values()
    delete(engine, run)
    assert not lease.sandbox.running and not warm_sandboxes._kept
