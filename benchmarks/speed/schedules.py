"""Keeping many schedules, and firing them. The plain library is cronsim, on a file of JSON."""

import json
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from benchmarks.proof.case import Call, done, shell
from benchmarks.speed import inputs
from benchmarks.speed.bench import MILEPOST, Bench
from benchmarks.speed.runs import BARE, REPORT
from benchmarks.speed.timing import Timing, trial
from milepost.config.load import load_settings
from milepost.engine.core import Engine
from milepost.features.schedules import timing
from milepost.features.schedules.book import Schedules
from milepost.features.schedules.watching import SETTLE_SECONDS

_ZONE = "Europe/Lisbon"
_READ = f"""
import datetime, json, zoneinfo
from cronsim import CronSim
now, jobs = datetime.datetime.now(zoneinfo.ZoneInfo({_ZONE!r})), json.load(open('jobs.json'))
times = [next(CronSim(cron, now)) for cron, goal in jobs]
"""


def _stored(bench: Bench, count: int, due: int = 0) -> Engine:
    """`count` yearly schedules that are months away, and `due` more that were missed by a minute."""
    engine, now = Engine(load_settings(None)), time.time()
    book, month = Schedules(engine, clock=lambda: now - 120), (time.gmtime().tm_mon + 5) % 12 + 1
    jobs = [
        (f"{n % 60} {n % 24} {n % 28 + 1} {month} *", goal)
        for n, goal in enumerate(inputs.sentences(bench, count))
    ]
    for cron, goal in jobs:
        book.add(goal, timing.Timing(zone=_ZONE, cron=cron))
    for _ in range(due):
        book.add(
            "Note the day.",
            timing.Timing(zone=_ZONE, start=int(now) - 60),
            changes={"plan": {"enabled": False}},
        )
    (bench.files / "jobs.json").write_text(json.dumps(jobs))
    return engine


def _fired(bench: Bench, engine: Engine, due: int) -> tuple[float, float]:
    """Each job asks the model, runs its command and asks again. As under cron, a plain one is a new process."""

    def reply(request: dict[str, Any]) -> Call:
        has_run = request["messages"][-1]["role"] == "tool"
        return done("It is noted.") if has_run else shell("echo Monday > day.txt")

    def endings() -> list[str]:
        return [run.status for run in engine.store.runs(limit=due) if run.status not in ("queued", "running")]

    bench.reply = reply
    with closing(engine.store), bench.running(*MILEPOST, "schedule", "run") as clock:
        ours = bench.until(clock, lambda: len(endings()) == due)
        assert set(endings()) == {"done"}, endings()
    job = f"""
import httpx2, subprocess
client, url = httpx2.Client(trust_env=False, verify=False), '{bench.model}/chat/completions'
client.post(url, json={{'messages': [{{'role': 'user'}}]}}).raise_for_status()
subprocess.run('echo Monday > day.txt', shell=True, check=True)
client.post(url, json={{'messages': [{{'role': 'tool'}}]}}).raise_for_status()
"""
    start = f"import subprocess\nstarted = [subprocess.Popen({[sys.executable, '-c', job]!r}) for _ in range({due})]"
    return ours, bench.on_host(f"{_READ}{start}\nassert not any([each.wait() for each in started])").seconds


@trial(100, "schedules")
def schedules(bench: Bench, count: int) -> Iterator[Timing]:
    engine = _stored(bench, count, due=1)
    listed = bench.milepost("schedule", "list")
    assert listed.output.count(" active ") == count + 1, listed.output
    yield Timing("`schedule list`", listed.seconds, bench.on_host(f"{_READ}print(*zip(jobs, times))").seconds)
    yield Timing("`schedule run`, until the one that is due has run", *_fired(bench, engine, 1))
    added = bench.milepost("schedule", "add", "Sum it up.", "--cron", "0 9 1 1 *")
    plain = f"{_READ}json.dump([*jobs, ['0 9 1 1 *', 'Sum it up.']], open('jobs.json', 'w'))"
    yield Timing("`schedule add`", added.seconds, bench.on_host(plain).seconds)


@trial(3, "runs")
def firing(bench: Bench, count: int) -> Iterator[Timing]:
    yield Timing("`schedule run`, with all due at once", *_fired(bench, _stored(bench, 0, due=count), count))


@trial(500, "old files")
def watching(bench: Bench, count: int) -> Iterator[Timing]:
    """The time for which a new file must have been still is not counted."""
    bench.run(REPORT, inputs.shipments(bench, "august.csv", 20_000))
    bench.milepost("recipe", "save", "last", "charges")
    (inbox := bench.files / "inbox").mkdir()
    for number in range(count):
        (inbox / f"{number}.csv").write_text(f"shipment,charge\nS{number},1\n")
    listing = "import json, os\nnames = {each.name: each.stat().st_mtime for each in os.scandir('inbox')}"
    plain = bench.plain(listing, "json.dump(names, open('seen.json', 'w'))")
    added = bench.milepost("schedule", "add", "--recipe", "charges", "--watch", inbox)
    yield Timing("`schedule add`, on a watched folder", added.seconds, plain)

    shutil.move(bench.files / inputs.shipments(bench, "september.csv", 20_000, month=9), inbox)
    time.sleep(SETTLE_SECONDS)
    find = "[new] = names.keys() - json.load(open('seen.json')).keys()"
    plain = bench.plain(listing, find, *(code.replace("'august.csv'", "f'inbox/{new}'") for code in BARE))
    with (
        closing(Engine(load_settings(None)).store) as store,
        bench.running(*MILEPOST, "schedule", "run") as clock,
    ):
        ours = bench.until(clock, lambda: len(runs := store.runs(limit=3)) == 3 and runs[0].status == "done")
        assert store.runs(limit=1)[0].verdict == "verified"
    yield Timing("`schedule run`, until a recipe has run on its new file", ours, plain)
