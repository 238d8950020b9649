"""The embedded model labels short texts through for_each, and then with one plain request an item.

    python -m benchmarks.batch.labels FOLDER [--plain N]

FOLDER holds test_text.txt, test_labels.txt and mapping.txt of TweetEval's datasets/emotion
(github.com/cardiffnlp/tweeteval), whose labels are by the people of SemEval-2018 Task 1.
"""

import argparse
import asyncio
import csv
import os
import random
import resource
import tempfile
import time
from pathlib import Path

from milepost.config.load import validate
from milepost.engine.core import Engine
from milepost.events import Message, ToolCall
from milepost.models import open_model
from milepost.models.base import Request, Steering
from milepost.models.grammar import literal

MODEL = "local/HuggingFaceTB/SmolLM3-3B"
INSTRUCTION = "Which emotion does the writer of the tweet express?"


def processor_seconds():
    """Of this process and of those that it has started, since the model is served by one."""
    ticks = 0
    for children in Path("/proc/self/task").glob("*/children"):
        for child in children.read_text().split():
            ticks += sum(map(int, Path(f"/proc/{child}/stat").read_text().rpartition(")")[2].split()[11:13]))
    own = resource.getrusage(resource.RUSAGE_SELF)
    return ticks / os.sysconf("SC_CLK_TCK") + own.ru_utime + own.ru_stime


def report(name, given, truth, began):
    wall, cpu = time.monotonic() - began[0], processor_seconds() - began[1]
    right = sum(one == other for one, other in zip(given, truth, strict=False))
    speed = f"{60 * len(given) / wall:.1f} items a minute, {cpu / len(given):.2f} processor seconds an item"
    print(f"{name}: {right} of {len(given)} right, {speed}", flush=True)


async def main(folder, count, plain):
    names = dict(line.split("\t") for line in (folder / "mapping.txt").read_text().splitlines())
    texts, labels = ((folder / f"test_{name}.txt").read_text().splitlines() for name in ("text", "labels"))
    chosen = random.Random(1).sample(range(len(texts)), count)
    texts, truth = [texts[n].strip() for n in chosen], [names[labels[n]] for n in chosen]
    settings, choices = validate({"model": MODEL, "approve": "never"}, "benchmark"), list(names.values())
    model = open_model(settings.model, None)
    steering = Steering(grammar=f"root ::= {' | '.join(map(literal, choices))}")

    async def ask(text):
        system = f"{INSTRUCTION} Answer with one word: {' or '.join(choices)}."
        request = Request(system, [Message(role="user", text=text)], max_output=8, steering=steering)
        return (await model.complete(request, lambda delta: None)).message.text.strip()

    await ask("This loads the model.")
    began = time.monotonic(), processor_seconds()
    report("One plain request an item", [await ask(text) for text in texts[:plain]], truth, began)

    table = Path(os.environ["MILEPOST_HOME"]).parent / "tweets.csv"
    with table.open("w", newline="") as file:
        csv.writer(file).writerows([("id", "text"), *enumerate(texts)])
    schema = {"type": "object", "properties": {"emotion": {"enum": choices}}}
    arguments = {
        "items": table.name,
        "instruction": INSTRUCTION,
        "schema": schema,
        "save_as": "out.csv",
        "key": "id",
    }
    engine = Engine(settings)
    run = engine.create("Label", files=[table], action=ToolCall(id="", name="for_each", arguments=arguments))
    began = time.monotonic(), processor_seconds()
    stop = await engine.advance(run, listener=lambda e: e.type == "notice" and print(e.text, flush=True))
    assert stop.status == "done", stop.reason
    with Path(stop.workspace, "out.csv").open() as file:
        given = [row["emotion"] for row in csv.DictReader(file)]
    report("for_each, with its second reading", given, truth, began)
    print(f"Of the first {plain}: {sum(a == b for a, b in zip(given[:plain], truth, strict=False))} right")
    print(
        stop.verdict,
        stop.usage,
        *(doubt.text for doubt in stop.proof.doubts),
        *stop.proof.established,
        sep="\n",
    )
    engine.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--plain", type=int, default=200)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MILEPOST_HOME"] = f"{scratch}/home"
        asyncio.run(main(given.folder, given.count, given.plain))
