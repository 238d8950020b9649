"""What the record costs, and how often it speaks of ordinary analyses.

python benchmarks/record.py              processor time of cells, with the record over without
python benchmarks/record.py FOLDER...    the flaws that it finds in the tables there
"""

import argparse
import asyncio
import json
import shutil
import statistics
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from milepost.config.sandbox import SandboxSettings
from milepost.sandbox import open_sandbox
from milepost.sandbox.base import Sandbox, SandboxSpec

SETUP = """
import sys, time
if not RECORDING:
    sys.meta_path[:] = [each for each in sys.meta_path if type(each).__name__ != "OnImport"]
    events = get_ipython().events
    events.callbacks["pre_run_cell"].pop(), events.callbacks["post_run_cell"].pop()
import duckdb, numpy as np, pandas as pd, matplotlib.pyplot as plt
draw, size = np.random.default_rng(0), 200_000
pd.DataFrame({
    "order": [f"A{at}" for at in draw.permutation(size)],
    "day": (pd.Timestamp("2026-01-01") + pd.to_timedelta(draw.integers(0, 365, size), "D")).strftime("%Y-%m-%d"),
    "region": draw.choice(["East", "West", "North", "South"], size),
    "product": draw.integers(0, 300, size),
    "qty": draw.integers(1, 20, size),
    "amount": draw.gamma(2, 200, size).round(2),
}).to_csv("large.csv", index=False)
pd.DataFrame({"product": range(300), "kind": draw.choice(list("abcde"), 300)}).to_csv("products.csv", index=False)
df = pd.read_csv("large.csv")
df.head(500).to_csv("small.csv", index=False)
small = pd.read_csv("small.csv")
"""
REPORT = """
t = pd.read_csv("{}.csv").merge(pd.read_csv("products.csv"), on="product")
t["day"] = pd.to_datetime(t.day, errors="coerce")
print(t.amount.sum(), t[t.region == "East"].amount.mean())
print(t.groupby("kind").amount.sum(), t.groupby(t.day.dt.month).agg(n=("qty", "sum"), mean=("amount", "mean")))
print(t.pivot_table(index="region", columns="kind", values="amount", aggfunc="sum"))
"""
CELLS = {
    "load 200,000 rows": 't = pd.read_csv("large.csv")',
    "load, join and report, 200,000 rows": REPORT.format("large"),
    "load, join and report, 500 rows": REPORT.format("small"),
    "filter and group 200,000 loaded rows": 'print(df[df.qty > 5].groupby("region").amount.sum())',
    "3,000 small filters and sums": "for at in range(3000): small[small.qty == at % 20].amount.sum()",
    "10,000 cells read one by one": 'for at in range(10_000): small.loc[at % 500, "qty"] + len(small)',
    "a function over 20,000 rows": 'x = df.head(20_000).apply(lambda row: row["qty"] * row["amount"], axis=1).sum()',
    "a chart": 'small.groupby("region").amount.sum().plot.bar(); plt.savefig("a.png"); plt.close()',
    "DuckDB, 200,000 rows": "duckdb.sql(\"SELECT region, sum(amount) FROM 'large.csv' GROUP BY 1\").fetchall()",
}
ANALYSES = """
numbers = df.select_dtypes("number").columns[:8]
labels = [name for name in df.columns if name not in numbers and 1 < df[name].nunique() <= 30][:4]
len(df), df.describe()
for name in numbers:
    df[name].sum(), df[name].mean(), df[name].median(), df[name].max(), df[df[name] > df[name].mean()].shape
for label in labels:
    df[label].value_counts(), df.groupby(label)[numbers].mean(), df.groupby(label)[numbers].sum()
    df[df[label] == df[label].mode()[0]][numbers].mean()
"""


async def run(sandbox: Sandbox, code: str) -> Any:
    arguments = {"code": code, "timeout": 120, "budget": 2000, "runs": ["benchmark"]}
    answer = await sandbox.call("kernel.client", "execute", arguments, timeout=200)
    if answer["error"]:
        raise RuntimeError(answer["text"])
    return answer


async def clock(sandbox: Sandbox) -> float:
    return float((await run(sandbox, "time.process_time()"))["text"])


async def cost(plain: Sandbox, recording: Sandbox, rounds: int) -> None:
    for sandbox in (plain, recording):
        await run(sandbox, f"RECORDING = {sandbox is recording}\n{SETUP}")
    for name, code in CELLS.items():
        seconds: dict[Sandbox, list[float]] = {plain: [], recording: []}
        for _ in range(rounds):
            for sandbox, taken in seconds.items():
                start = await clock(sandbox)
                await run(sandbox, code)
                taken.append(await clock(sandbox) - start)
        without, with_it = map(statistics.median, seconds.values())
        print(f"{name:40} {without * 1000:6.0f} ms {with_it * 1000:6.0f} ms {with_it / without:6.2f}")


async def alarms(sandbox: Sandbox, workspace: Path, folders: list[Path]) -> None:
    counts = Counter[str]()
    for path in sorted(
        path for folder in folders for path in folder.iterdir() if path.suffix in (".csv", ".xlsx")
    ):
        shutil.copy(path, workspace)
        arguments = {"path": path.name, "sheet": None, "budget": 2000, "seconds": 60}
        suggested = (await sandbox.call("tables", "inspect", arguments, timeout=100))["data"]["load"]
        plain = f"df = pd.read_{'csv' if path.suffix == '.csv' else 'excel'}({path.name!r})"
        for way, line in (("suggested", suggested), ("plain", plain)):
            record = (await run(sandbox, f"import pandas as pd\n{line}\n{ANALYSES}"))["record"]
            flaws = {flaw["id"]: flaw for each in record["calculations"] for flaw in each.get("flaws", ())}
            counts.update(loads=1, flaws=len(flaws), calculations=len(record["calculations"]))
            for flaw in flaws.values():
                print(way, json.dumps(flaw, ensure_ascii=False))
            if record["unfollowed"]:
                print(way, path.name, "not followed:", *record["unfollowed"])
    print(dict(counts))


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        settings = SandboxSettings(network="none")
        plain, recording = (
            open_sandbox(SandboxSpec(settings, Path(folder, name), Path(folder, f"{name}-state")))
            for name in "ab"
        )
        try:
            await recording.start()
            if options.folders:
                await alarms(recording, Path(folder, "b"), options.folders)
            else:
                await cost(plain, recording, options.rounds)
        finally:
            await plain.close()
            await recording.close()


if __name__ == "__main__":
    asyncio.run(main())
