"""Runs that a worker does, on real PostgreSQL and Temporal servers. The plain library is Temporal's own."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from benchmarks.proof.case import Call, done, shell
from benchmarks.speed import inputs
from benchmarks.speed.bench import MILEPOST, Bench
from benchmarks.speed.runs import ended
from benchmarks.speed.timing import Timing, trial
from milepost.config.load import load_settings
from tests.support.served import Served
from tests.support.services import Postgres, Temporal

_PLAIN_WORKER = """
import asyncio, datetime, httpx2, pathlib
from temporalio import activity, client, worker, workflow

@activity.defn
async def job(command: str) -> None:
    await http.post('{model}/chat/completions', json={{'messages': [{{'role': 'user'}}]}})
    assert not await (await asyncio.create_subprocess_shell(command)).wait()
    await http.post('{model}/chat/completions', json={{'messages': [{{'role': 'tool'}}]}})

@workflow.defn(sandboxed=False)
class Job:
    @workflow.run
    async def run(self, command: str) -> None:
        await workflow.execute_activity(job, command, start_to_close_timeout=datetime.timedelta(minutes=5))

async def main():
    connected = await client.Client.connect('{temporal}')
    async with worker.Worker(connected, task_queue='plain', workflows=[Job], activities=[job]):
        pathlib.Path('ready').touch()
        await asyncio.Future()

http = httpx2.AsyncClient(trust_env=False, verify=False)
asyncio.run(main())
"""
_PLAIN_CLIENT = """
import asyncio, uuid
from temporalio.client import Client

async def main():
    client = await Client.connect('{temporal}')
    names = [uuid.uuid4().hex for _ in range({count})]
    await asyncio.gather(*(client.execute_workflow('Job', {command!r}, id=n, task_queue='plain') for n in names))

asyncio.run(main())
"""
_OPTIONS = "--no-plan", "--audit=never"


@contextmanager
def _fleet(bench: Bench, command: str, count: int) -> Iterator[float]:
    """With a worker that has done one run. Gives the plain time for `count` jobs, on a worker as warm."""

    def reply(request: dict[str, Any]) -> Call:
        return done("It is done.") if request["messages"][-1]["role"] == "tool" else shell(command)

    bench.reply = reply
    with Postgres(durable=True) as postgres, Temporal() as temporal:
        worker = _PLAIN_WORKER.format(model=bench.model, temporal=temporal.address)
        with bench.running(sys.executable, "-c", worker) as process:
            bench.until(process, (bench.files / "ready").exists)
            *_, plain = (
                bench.on_host(_PLAIN_CLIENT.format(temporal=temporal.address, command=command, count=each))
                for each in (1, count)
            )
        (shared := bench.home.with_name("shared")).mkdir()
        table = {"database": postgres.new_database(), "temporal": temporal.address, "storage": shared}
        with (config := bench.home / "config.toml").open("a") as file:
            file.writelines(f'fleet.{key} = "{value}"\n' for key, value in table.items())
        own_home = f"MILEPOST_HOME={bench.home.with_name('worker')}"
        with bench.running("env", own_home, *MILEPOST, "worker", "--config", config):
            bench.milepost("run", "Warm up.", *_OPTIONS)
            yield plain.seconds


@trial(20_000, "rows")
def fleet(bench: Bench, rows: int) -> Iterator[Timing]:
    name = inputs.shipments(bench, "august.csv", rows)
    with _fleet(bench, f"grep -sv Returned {name} > delivered.csv || true", 1) as plain:
        expected = (bench.files / "delivered.csv").read_bytes()
        ran = bench.milepost("run", "Keep the delivered.", "--file", name, "--json", *_OPTIONS)
    bench.judged(ran, verdict="")
    assert (bench.files / bench.bring("delivered.csv")).read_bytes() == expected
    yield Timing("A fleet: a file goes to a worker, and one comes back", ran.seconds, plain)


@trial(3, "runs")
def fleet_at_once(bench: Bench, count: int) -> Iterator[Timing]:
    with (
        _fleet(bench, "echo Monday > day.txt", count) as plain,
        Served(settings=load_settings(None)) as served,
    ):
        began = time.monotonic()
        runs = [served.begin("Note the day.", plan=False) for _ in range(count)]
        for run in runs:
            ended(served, run, "")
        ours = time.monotonic() - began
    yield Timing("A fleet: many runs at once, through `serve`", ours, plain)
