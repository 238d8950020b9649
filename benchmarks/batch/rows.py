"""Many rows with a scripted model: first undisturbed and timed, then with kills, throttling and broken replies.

python -m benchmarks.batch.rows
"""

import csv
import json
import os
import random
import resource
import subprocess
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

from tests.support.items import comments, items_in
from tests.support.runs import COMMAND, model_options
from tests.support.scripted import ScriptedServer, call, cut, fail, raw_call, say

CAP = 5
MOODS = ["good", "bad", "mixed"]


def mood_of(text):
    return MOODS[int(text.split()[-1]) ** 2 // 7 % 3]


class Model:
    def __init__(self, troubled):
        self.troubled, self.lot, self.lock = troubled, random.Random(1), threading.Lock()
        self.answered, self.kill_at, self.process = Counter(), [], None

    def __call__(self, request):
        with self.lock:
            if self.kill_at and len(self.answered) >= self.kill_at[0] and self.process:
                self.kill_at.pop(0)
                self.process.kill()
                self.process = None
            items, draw = items_in(request), self.lot.random() if self.troubled else 1
            if draw < 0.05:
                return fail(429, "Slow down", {"retry-after": "0.01"})
            if draw < 0.1:
                broken = [
                    say("Gladly!"),
                    raw_call("give_items", '{"items": [{"id'),
                    cut(call("give_items", items=[])),
                ]
                return self.lot.choice(broken)
            if draw < 0.25:
                items = self.lot.sample(items, max(1, len(items) - 2))
            self.answered.update(text for _, text in items)
            entries = [{"id": name, "values": {"mood": mood_of(text)}} for name, text in items]
            return call("give_items", items=entries + entries[:1] * (draw < 0.25))


def drill(folder, count, kills):
    texts = [f"The parcel came as it came, and that is my comment {number}" for number in range(count)]
    (schema := folder / "schema.json").write_text(json.dumps({"properties": {"mood": {"enum": MOODS}}}))
    model, began, before = (
        Model(troubled=kills > 0),
        time.monotonic(),
        resource.getrusage(resource.RUSAGE_CHILDREN),
    )
    model.kill_at = [count * number // (kills + 1) for number in range(1, kills + 1)]
    with ScriptedServer(model, keep_requests=False) as server:
        command = ["each", comments(folder, texts), "Judge the mood.", "--schema", schema, "--key", "id"]
        command += ["--save-as", "out.csv", "--price", "0.5,2", "--max-cost", CAP, *model_options(server)]
        killed = -1
        while True:
            quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            process = model.process = subprocess.Popen([*COMMAND, *map(str, command), "--json"], **quiet)
            lines, command, killed = process.communicate()[0].splitlines(), ["resume", "last"], killed + 1
            if process.returncode >= 0:
                break
    stop, after = json.loads(lines[-1]), resource.getrusage(resource.RUSAGE_CHILDREN)
    assert stop["status"] == "done", stop
    with Path(stop["workspace"], "out.csv").open() as file:
        rows = [(row["id"], row["mood"]) for row in csv.DictReader(file)]
    sample = min(200, count // 10)
    return {
        "kills": killed,
        "wrong": sum(
            row != (f"k{n}", mood_of(text)) for n, (row, text) in enumerate(zip(rows, texts, strict=True))
        ),
        "answered again": model.answered.total() - count - sample,
        "requests": server.count,
        "charged": stop["usage"]["cost"] + stop["usage"]["assumed_cost"],
        "ms a row": round(1000 * (time.monotonic() - began) / count, 2),
        "processor ms a row": round(1000 * (sum(after[:2]) - sum(before[:2])) / count, 2),
    }


if __name__ == "__main__":
    for kills in (0, 20):
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["MILEPOST_HOME"] = f"{scratch}/home"
            print(drill(Path(scratch), 10_000, kills), flush=True)
