import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from milepost.store.trees import list_tree
from tests.support.fleet import launch, settle
from tests.support.runs import done, of_type, shell, wait_for
from tests.support.scripted import ScriptedServer, hang

pytestmark = pytest.mark.xdist_group("fleet")


def stops(engine, run):
    return [event.status for event in of_type(engine, run, "run_stopped")]


def held_until(released, *replies):
    """A script whose first reply waits."""
    remaining = iter(replies)
    return lambda _: released.wait(120) and next(remaining)


def test_a_second_launch_does_not_run_a_finished_run_again(fleet):
    released = threading.Event()
    with ScriptedServer(held_until(released, shell("true"), done())) as server:
        engine = fleet.engine(server)
        launch(engine, run := engine.create("Go"))
        wait_for(lambda: server.count)
        engine.inbox.send(run, "Be brief.")
        launch(engine, run, run)
        released.set()
        settle(engine, run)
    assert (stops(engine, run), len(of_type(engine, run, "user_message"))) == (["done"], 1)


def test_a_message_sent_as_the_run_stops_is_not_lost(fleet):
    with ScriptedServer(lambda _: done()) as server:
        engine = fleet.engine(server)
        launch(engine, run := engine.create("Go"))
        for number in range(1, 5):
            wait_for(lambda n=number: len(of_type(engine, run, "milestone_finished")) == n)
            engine.inbox.send(run, f"More {number}")
            launch(engine, run)
        settle(engine, run)
    state = engine.state(run)
    assert (state.stopped.status, state.unheard, engine.store.letters(run), server.count) == (
        "done",
        [],
        [],
        5,
    )


def test_a_drain_hands_runs_on_with_no_stop_and_no_unknown_outcome(new_fleet):
    fleet, released = new_fleet(takeover_seconds=60), threading.Event()
    first = fleet.add_worker()
    with ScriptedServer(held_until(released, shell("echo 1 >> f"), shell("echo 2 >> f"), done())) as server:
        engine = fleet.engine(server)
        launch(engine, run := engine.create("Go"))
        wait_for(lambda: server.count)
        assert first.get("/health") == (200, "ok\n")
        first.process.terminate()
        wait_for(lambda: first.get("/health") == (503, "draining\n"))
        released.set()
        assert (first.process.wait(60), server.count) == (0, 1)
        second = fleet.add_worker()
        settle(engine, run)
    assert stops(engine, run) == ["done"]
    assert {event.outcome for event in of_type(engine, run, "tool_finished")} == {"ok"}
    assert engine.blobs.get(list_tree(engine.blobs, engine.state(run).tree)["f"].digest) == b"1\n2\n"
    assert second.metric("milepost_takeovers_total") == second.metric("milepost_stops_total") == 1


def test_a_hung_call_does_not_outlast_the_drain_and_a_stop_outlasts_the_worker(new_fleet):
    fleet = new_fleet(takeover_seconds=60, drain_seconds=0.1)
    worker = fleet.add_worker()
    with ScriptedServer([hang()]) as server:
        engine = fleet.engine(server)
        launch(engine, run := engine.create("Go"))
        wait_for(lambda: server.count)
        worker.process.terminate()
        assert (worker.process.wait(60), stops(engine, run)) == (0, [])
        engine.store.post(run, {"kind": "stop"})
        fleet.add_worker()
        settle(engine, run)
        assert (stops(engine, run), server.count) == (["interrupted"], 1)


def test_a_thawed_worker_starts_no_call_and_spoils_no_folder_even_in_the_same_home(new_fleet):
    fleet, late, finish = new_fleet(takeover_seconds=4), threading.Event(), threading.Event()
    frozen = fleet.add_worker()
    script = iter(
        [(late, shell("touch stale")), (None, shell("touch fresh")), (finish, shell("cp fresh proof"))]
    )

    def reply(_):
        gate, answer = next(script, (None, done()))
        return (gate is None or gate.wait(120)) and answer

    with ScriptedServer(reply) as server:
        engine = fleet.engine(server)
        launch(engine, run := engine.create("Go"))
        wait_for(lambda: server.count)
        frozen.process.send_signal(signal.SIGSTOP)
        late.set()
        fleet.add_worker(frozen.home)
        wait_for(lambda: server.count == 3)
        frozen.process.send_signal(signal.SIGCONT)
        wait_for(lambda: frozen.metric("milepost_let_go_total"))
        finish.set()
        settle(engine, run)
    assert (stops(engine, run), server.count) == (["done"], 4)
    assert set(list_tree(engine.blobs, engine.state(run).tree)) == {"fresh", "proof"}
    wait_for(lambda: not list(frozen.home.rglob("proof")))
    assert not list(frozen.home.glob("runs/*"))


def test_the_daily_budget_holds_across_workers(new_fleet):
    fleet = new_fleet(slots=1, takeover_seconds=60)
    workers, both = [fleet.add_worker() for _ in range(2)], threading.Event()

    def reply(_):
        if server.count == 2:
            both.set()
        both.wait(120)
        return shell(f"echo {server.count}")

    with ScriptedServer(reply) as server:
        engine = fleet.engine(server, limits={"daily_steps": 5})
        launch(engine, *(runs := [engine.create("Go") for _ in range(3)]))
        settle(engine, *runs)
    assert (server.count, [stops(engine, run) for run in runs]) == (5, [["limit"]] * 3)
    assert all(worker.metric("milepost_tokens_total") for worker in workers)


@pytest.mark.slow
def test_the_short_drill_loses_no_run_and_doubles_no_effect():
    command = [sys.executable, "-m", "tests.support.drill", "--short"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert result.returncode == 0, result.stdout + result.stderr
    assert re.search(r"24 of 24 done.*\n.* 0 doubled", result.stdout)
