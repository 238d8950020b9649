"""A fleet of real worker processes, each with a home of its own."""

import asyncio
import json
import os
import re
import subprocess
import urllib.error
import urllib.request
import uuid

from prometheus_client.parser import text_string_to_metric_families

from milepost.config.load import load_settings
from milepost.engine.core import Engine
from milepost.features.fleet.connection import connect
from milepost.features.fleet.executor import TemporalExecutor
from milepost.features.fleet.workflow import workflow_id
from milepost.runs.executors import LocalExecutor
from tests.support.runs import COMMAND, wait_for


class Worker:
    def __init__(self, home, config, log):
        self.home, self.log = home, log
        with self.log.open("wb") as output:
            self.process = subprocess.Popen(
                [*COMMAND, "worker", "--config", config],
                env=os.environ | {"MILEPOST_HOME": str(home)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )

    @property
    def url(self):
        def announced():
            assert self.process.poll() is None, self.log.read_text()
            return re.search(r"(http://\S+)/health", self.log.read_text())

        return wait_for(announced, 120)[1]

    def get(self, path):
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(self.url + path) as reply:
                return reply.status, reply.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()

    def metric(self, name):
        families = text_string_to_metric_families(self.get("/metrics")[1])
        return sum(sample.value for family in families for sample in family.samples if sample.name == name)


class Fleet:
    """A database, a queue and a shared folder of its own, on servers that others may use too."""

    def __init__(self, folder, postgres, temporal, /, **settings):
        self.folder, self.workers, self.engines = folder, [], []
        (folder / "shared").mkdir()
        self.database = postgres.new_database()
        table = {
            "database": self.database,
            "temporal": temporal.address,
            "storage": str(folder / "shared"),
            "queue": uuid.uuid4().hex,
        }
        self.config = folder / "config.toml"
        lines = (f"{key} = {json.dumps(value)}\n" for key, value in (table | settings).items())
        self.config.write_text(f"[fleet]\n{''.join(lines)}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.process.kill()
            worker.process.wait()
        for engine in self.engines:
            engine.store.close()

    def add_worker(self, home=None):
        own = self.folder / f"worker{len(self.workers)}"
        self.workers.append(Worker(home or own, self.config, own.with_suffix(".log")))
        return self.workers[-1]

    def engine(self, server, **settings):
        base = {"model": {"name": "openai/scripted", "base_url": server.url}, "approve": "never"}
        self.engines.append(
            Engine(load_settings(self.config, base | {"plan": {"enabled": False}} | settings))
        )
        return self.engines[-1]


def launch(engine, *runs):
    executor = TemporalExecutor(engine, LocalExecutor(engine))
    for run in runs:
        executor.launch(run, {})
    asyncio.run(executor.close())


def settle(engine, *runs):
    """Wait until the fleet has nothing more to do for these runs."""

    async def wait():
        client = await connect(engine.settings.fleet)
        for run in runs:
            await asyncio.wait_for(client.get_workflow_handle(workflow_id(run)).result(), 120)

    asyncio.run(wait())
