"""How well and how fast memory is searched.

python benchmarks/recall.py quality [--model NAME]
python benchmarks/recall.py speed [--entries N] [--model NAME]
"""

import argparse
import itertools
import os
import random
import re
import statistics
import tempfile
import time
from pathlib import Path

from milepost.config import Settings
from milepost.config.features import MemorySettings
from milepost.features.memory import files
from milepost.features.memory.notes import Memory

LINES = Path(__file__).with_name("recall_set.tsv").read_text(encoding="utf-8").splitlines()
ROWS = [line.split("\t") for line in LINES if not line.startswith("#")]


def memories(model):
    """The same entries, searched by keywords and then, if there is a model, fused."""
    for label, name in [("keyword", ""), *([("fused", model)] if model else [])]:
        memory = Memory("", None, Settings(memory={"embedding_model": name}))
        if not memory.reindex() and name:
            raise SystemExit("Fused search needs the 'embeddings' extra.")
        yield label, memory


def search(memory, query):
    found = memory.search(query, limit=5)
    if found.degraded:
        raise SystemExit(found.degraded)
    return [entry.text for entry in found.entries]


def quality(model):
    for text, *_ in ROWS:
        Memory("", None, Settings()).add(text)
    for label, memory in memories(model):
        hits = {}
        for text, same, other in ROWS:
            stored, foreign = ("en", "zh") if text.isascii() else ("zh", "en")
            for language, query in ((stored, same), (foreign, other)):
                hits.setdefault(f"{language}->{stored}", []).append(text in search(memory, query))
        hits["all"] = list(itertools.chain(*hits.values()))
        print(f"recall@5 {label:<8}", *(f"{kind} {statistics.mean(h):.2f} " for kind, h in hits.items()))


def speed(model, count):
    memory = Memory("", None, Settings())
    for number, text in enumerate(filler(count)):
        # A thousand entries a month.
        month = f"{2000 + number // 12_000}-{number // 1000 % 12 + 1:02}"
        files.write(memory.root / "user/facts" / month / f"{number}.md", files.join({"date": month}, text))
    began = time.perf_counter()
    for label, memory in memories(model):
        print(f"{label}: indexing {count:,} entries took {time.perf_counter() - began:.0f} s")
        search(memory, "warm up")
        clock, processor = zip(*(timed(memory, query) for row in ROWS for query in row[1:]), strict=True)
        for kind, times in (("clock", clock), ("processor", processor)):
            median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
            print(f"{label}, {kind} time: median {median:.0f} ms, 95th percentile {slow:.0f} ms", flush=True)
        began = time.perf_counter()


def timed(memory, query):
    """Milliseconds on the clock, and on the processor, which other programs disturb less."""
    clock, processor = time.perf_counter(), time.process_time()
    search(memory, query)
    return (time.perf_counter() - clock) * 1000, (time.process_time() - processor) * 1000


def filler(count):
    """Entries of 20 words by Zipf's law. The queries' words are among the commoner, so most match thousands."""
    chance = random.Random(0)
    words = sorted(set(re.findall(r"[a-z]+|[\u4e00-\u9fff]{2}", " ".join(itertools.chain(*ROWS)).lower())))
    chance.shuffle(words)
    words += [f"w{number}" for number in range(30_000)]
    weights = list(itertools.accumulate(1 / place for place in range(1, len(words) + 1)))
    return (" ".join(chance.choices(words, cum_weights=weights, k=20)) for _ in range(count))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["quality", "speed"])
    parser.add_argument("--model", default=MemorySettings().embedding_model, help="Empty for keywords alone.")
    parser.add_argument("--entries", type=int, default=100_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ["MILEPOST_HOME"] = home
        if options.what == "quality":
            quality(options.model)
        else:
            speed(options.model, options.entries)


if __name__ == "__main__":
    main()
