"""The real `milepost serve` on a free loopback port, and clients for it."""

import json
import subprocess
import tempfile

import httpx2

from milepost.config import Settings
from milepost.runs.accounts import Accounts
from milepost.store.opening import open_store
from tests.support.runs import COMMAND, wait_for


class Served:
    def __init__(self, *options, settings=None):
        self.options, self.port, self.clients = [*map(str, options)], 0, []
        self.settings = settings or Settings()

    def __enter__(self):
        self.log = tempfile.TemporaryFile("w+")
        self.start()
        self.store = open_store(self.settings)
        self.accounts = Accounts(self.store)
        self.api = self.client("me")
        return self

    def __exit__(self, *_):
        for client in self.clients:
            client.close()
        self.stop()
        self.store.close()
        with self.log:
            self.log.seek(0)
            log = self.log.read()
        assert "Traceback" not in log, log

    def start(self):
        command = [*COMMAND, "serve", "--port", str(self.port), *self.options]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=self.log, text=True)
        self.url = self.process.stdout.readline().split()[-1]
        self.port = int(self.url.rpartition(":")[2])

    def stop(self, *, kill=False):
        self.process.kill() if kill else self.process.terminate()
        self.process.wait(60)
        self.process.stdout.close()

    def client(self, account=None):
        headers = {"Authorization": f"Bearer {self.accounts.issue('token', account)}"} if account else {}
        self.clients.append(httpx2.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False))
        return self.clients[-1]

    def begin(self, goal="Do it", **fields):
        response = self.api.post("/api/v1/runs", json={"goal": goal, **fields})
        assert response.status_code == 201, response.text
        return response.json()["id"]

    def until(self, run, status):
        return wait_for(lambda: (d := self.api.get(f"/api/v1/runs/{run}").json())["status"] == status and d)


def stored_events(text):
    """The events of a stream that have an id, which leaves out deltas and statuses."""
    return [
        json.loads(frame.partition("\ndata: ")[2]) for frame in text.split("\n\n") if frame.startswith("id: ")
    ]
