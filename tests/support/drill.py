"""The failure drill behind scripts/fleet-drill: scripted runs on real servers, while things break."""

import argparse
import os
import re
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from milepost.store.trees import list_tree
from tests.support.fleet import Fleet, launch, settle
from tests.support.runs import done, shell, text_of, wait_for
from tests.support.scripted import ScriptedServer
from tests.support.services import PASSWORD, Postgres, Temporal

STEPS = 3


@contextmanager
def ledger():
    """The outside world: it counts each effect, and no snapshot can take one back."""
    effects = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            effects.append(self.path.rpartition("/")[2])
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}", effects
        finally:
            server.shutdown()


def model(address):
    """Each step has an effect and appends a line. After an unknown outcome it redoes only the line."""

    def reply(request):
        job = re.search(r"job\d+", text_of(request))[0]
        results = [message["content"] for message in request["messages"] if message["role"] == "tool"]
        step = sum("outcome is unknown" not in result for result in results) + 1
        time.sleep(0.1)
        if step > STEPS:
            return done()
        line = f"echo {job}-{step} >> steps.txt"
        if results and "outcome is unknown" in results[-1]:
            return shell(line)
        return shell(f"curl -fsS --noproxy '' -X POST http://{address}/{job}-{step} && sleep 0.2 && {line}")

    return reply


class Drill:
    def __init__(self, postgres, fleet, engine):
        self.postgres, self.fleet, self.engine = postgres, fleet, engine
        self.takeovers = {}

    def query(self, sql):
        return self.postgres.query(sql, self.fleet.database)

    def wait_for_stops(self, count):
        while self.query("SELECT count(*) FROM runs WHERE status <> ''")[0][0] < count:
            assert time.monotonic() < self.deadline, "the runs did not finish in time"
            time.sleep(0.2)

    def strike(self, name, worker, number):
        """Signal a worker that is in the middle of runs, and time how long until each is logged as resumed."""
        wait_for(lambda: any(self.engine.state(run).labels == 1 for run in self.begun_on(worker)), 120)
        worker.process.send_signal(number)
        struck, runs = time.time(), self.begun_on(worker)
        say(f"{name} a worker that held {len(runs)} runs")

        def resumed(run):
            state = self.engine.state(run)
            times = (e.time for e in self.engine.store.events(run) if e.type == "run_resumed")
            delays = (datetime.fromisoformat(when).timestamp() - struck for when in times)
            return next((delay for delay in delays if delay > 0), -1 if state.stopped else None)

        self.takeovers[name] = [
            delay for run in runs if (delay := wait_for(lambda r=run: resumed(r), 600)) > 0
        ]

    def begun_on(self, worker):
        held = {folder.name for folder in worker.home.glob("workers/*/*/runs/*")}
        return [run for run in held if (state := self.engine.state(run)).begun and not state.stopped]

    def run(self, runs):
        self.deadline = time.monotonic() + 300 + 5 * len(runs)
        frozen, killed, _ = self.fleet.workers
        # Each mishap has a third of the runs, so that there is work in hand when it comes.
        launch(self.engine, *runs[0::3])
        self.strike("froze", frozen, signal.SIGSTOP)
        frozen.process.send_signal(signal.SIGCONT)
        say("thawed it")
        launch(self.engine, *runs[1::3])
        wait_for(lambda: any(map(self.begun_on, self.fleet.workers)), 120)
        self.postgres.crash()
        self.postgres.start()
        say("crashed and restarted PostgreSQL")
        launch(self.engine, *runs[2::3])
        self.strike("killed", killed, signal.SIGKILL)
        self.wait_for_stops(len(runs))
        settle(self.engine, *runs)


def faults(engine, run, job, effects):
    """What is wrong with one run."""
    events, state = list(engine.store.events(run)), engine.state(run)
    stops = [event.status for event in events if event.type == "run_stopped"]
    if stops != ["done"]:
        yield f"its stops are {stops}: {state.stopped and state.stopped.reason}"
    wanted = {"input.txt": job, "steps.txt": "".join(f"{job}-{step}\n" for step in range(1, STEPS + 1))}
    files = {
        name: engine.blobs.get(e.digest).decode() for name, e in list_tree(engine.blobs, state.tree).items()
    }
    if files != wanted:
        yield f"its files are {files}"
    for kind in ("tool_started", "tool_finished"):
        if max(Counter(event.call for event in events if event.type == kind).values(), default=0) > 1:
            yield f"a {kind} is logged twice"
    commands = {
        event.call: event.arguments.get("command", "") for event in events if event.type == "tool_started"
    }
    for event in events:
        if event.type == "tool_finished" and event.outcome == "ok" and "curl" in commands[event.call]:
            name = re.search(r"job\d+-\d+", commands[event.call])[0]
            if not effects[name]:
                yield f"{name} is logged as done and never happened"


def say(text):
    print(text, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--short", action="store_true", help="24 runs and a 4 s takeover")
    options = parser.parse_args()
    count, settings = (
        (24, {"takeover_seconds": 4, "slots": 3}) if options.short else (options.runs, {"slots": 4})
    )
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="milepost-drill-")))
        os.environ["MILEPOST_HOME"] = str(folder / "client")
        postgres, temporal = stack.enter_context(Postgres(durable=True)), stack.enter_context(Temporal())
        address, effects = stack.enter_context(ledger())
        server = stack.enter_context(ScriptedServer(model(address), keep_requests=False))
        fleet = stack.enter_context(Fleet(folder, postgres, temporal, **settings))
        workers = [fleet.add_worker() for _ in range(3)]
        engine = fleet.engine(server, sandbox={"network": "none", "allow_hosts": [address]})
        jobs = {}
        for job in (f"job{number}" for number in range(count)):
            (folder / "input.txt").write_text(job)
            jobs[engine.create(f"Do {job}.", files=[folder / "input.txt"])] = job
        say(f"{count} runs for the workers at {', '.join(worker.url for worker in workers)}")
        began, drill = time.monotonic(), Drill(postgres, fleet, engine)
        drill.run(list(jobs))
        return report(drill, jobs, Counter(effects), time.monotonic() - began)


def report(drill, jobs, effects, seconds):
    wrong = {
        run: found for run, job in jobs.items() if (found := list(faults(drill.engine, run, job, effects)))
    }
    problems = [f"run {run}: {fault}" for run, found in wrong.items() for fault in found]
    doubled = [name for name, times in effects.items() if times > 1]
    problems += [f"the effect {name} was doubled" for name in doubled]
    problems += [
        f"no run was taken from the worker that we {name}" for name, t in drill.takeovers.items() if not t
    ]
    problems += [
        f"{w.log.name} holds the password" for w in drill.fleet.workers if PASSWORD in w.log.read_text()
    ]
    for problem in problems:
        say(f"WRONG: {problem}")
    unknown = sum(
        getattr(e, "outcome", "") == "unknown" for run in jobs for e in drill.engine.store.events(run)
    )
    say(f"runs: {len(jobs) - len(wrong)} of {len(jobs)} done with the right files, in {seconds:.0f} s")
    say(
        f"effects: {effects.total()} of {len(jobs) * STEPS}, {len(doubled)} doubled; unknown outcomes: {unknown}"
    )
    for name, delays in drill.takeovers.items():
        say(f"takeover ({name}): {len(delays)} runs, the slowest after {max(delays, default=0):.1f} s")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
