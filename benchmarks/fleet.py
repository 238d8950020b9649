"""A fleet's throughput and database load, with a slow scripted model, on this one machine.

Run it with: scripts/fleet-drill --benchmark
"""

import argparse
import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from tests.support.fleet import Fleet, launch, settle
from tests.support.runs import done, shell, wait_for
from tests.support.scripted import ScriptedServer
from tests.support.services import Postgres, Temporal

STEPS = 4
COUNTERS = """
    SELECT (SELECT sum(number) FROM receipts), xact_commit, (SELECT count(*) FROM events),
        pg_current_wal_lsn() - '0/0'
    FROM pg_stat_database WHERE datname = current_database()
"""


def slow_model(seconds):
    def reply(request):
        time.sleep(seconds)
        step = sum(message["role"] == "tool" for message in request["messages"]) + 1
        return done() if step == STEPS else shell(f"echo {step} >> steps.txt")

    return reply


def measure(fleet, postgres, server, workers, runs):
    engine = fleet.engine(server)
    started = [fleet.add_worker() for _ in range(workers)]
    cpu = -sum(worker.metric("process_cpu_seconds_total") for worker in started)
    ids = [engine.create("Count.") for _ in range(runs)]
    (before,) = postgres.query(COUNTERS, fleet.database)
    began = time.monotonic()
    launch(engine, *ids)
    settle(engine, *ids)
    seconds = time.monotonic() - began
    cpu += sum(worker.metric("process_cpu_seconds_total") for worker in started)
    for worker in started:
        worker.process.kill()
    # A session's counts are published at the latest when it ends.
    sessions = "SELECT count(DISTINCT application_name) FROM pg_stat_activity WHERE application_name LIKE 'milepost %'"
    wait_for(lambda: postgres.query(sessions)[0][0] <= 1)
    (after,) = postgres.query(COUNTERS, fleet.database)
    states = [engine.state(run) for run in ids]
    assert all(state.stopped.status == "done" for state in states)
    writes, transactions, events, wal = (float(new - old) for old, new in zip(before, after, strict=True))
    steps, working = runs * STEPS, sum(state.elapsed for state in states)
    return (
        f"| {workers} | {runs} | {runs / seconds:.2f} | {writes / steps:.1f} | {events / steps:.1f} "
        f"| {wal / steps / 1000:.1f} | {(transactions - writes) / working:.0f} | {cpu / working * 100:.1f}% |"
    )


def per_second(action, seconds=2, threads=4):
    def repeat(deadline):
        count = 0
        while time.monotonic() < deadline:
            action()
            count += 1
        return count

    with ThreadPoolExecutor(threads) as pool:
        return sum(pool.map(repeat, [time.monotonic() + seconds] * threads)) / seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model-seconds", type=float, default=2)
    parser.add_argument("--slots", type=int, default=4)
    parser.add_argument("--rounds", type=int, default=3, help="runs for each slot")
    options = parser.parse_args()
    with ExitStack() as stack:
        top = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="milepost-benchmark-")))
        os.environ["MILEPOST_HOME"] = str(top / "client")
        postgres, temporal = stack.enter_context(Postgres(durable=True)), stack.enter_context(Temporal())
        server = stack.enter_context(ScriptedServer(slow_model(options.model_seconds), keep_requests=False))
        print(f"{STEPS} steps a run, {options.model_seconds:g} s a reply, {options.slots} slots a worker")
        print(
            "| Workers | Runs | Runs/s | Writes/step | Events/step | WAL kB/step | Reads/s/run | Core/run |"
        )
        for workers in (1, 2, 4):
            (folder := top / str(workers)).mkdir()
            with Fleet(folder, postgres, temporal, slots=options.slots, takeover_seconds=30) as fleet:
                runs = workers * options.slots * options.rounds
                print(measure(fleet, postgres, server, workers, runs), flush=True)
                if workers == 4:
                    store = fleet.engines[0].store
                    rate = per_second(lambda s=store: s.update_record("spend", "day", lambda _: {"steps": 1}))
                    print(f"One account's daily record takes {rate:.0f} updates/s from one process")
        print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
