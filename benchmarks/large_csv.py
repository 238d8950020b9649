"""Time and peak memory of `inspect_table` and of the overview on a large CSV, beside duckdb's SUMMARIZE.

    python benchmarks/large_csv.py [--megabytes 100 1000] [--repeats 3]

Both run in one sandbox, in turn, and the median counts. duckdb's time is that of its query alone, while the
inspection's includes the call into the sandbox. Fails if a row count is wrong, if an inspection takes over three
times as long as duckdb, or if the last file takes over 1.5 times the memory of the first.
"""

import argparse
import asyncio
import random
import statistics
import tempfile
import time
from pathlib import Path

from milepost.config.sandbox import SandboxSettings
from milepost.sandbox import open_sandbox
from milepost.sandbox.base import SandboxSpec
from milepost.tools.files import workspace_overview

BLOCK = 50_000
PEAK = "grep -ls 'tables' /proc/[0-9]*/cmdline | sed s/cmdline/status/ | xargs grep -hs VmHWM | sort -k2 -n | tail -1"
DUCKDB = """python -c "
import duckdb, time
duckdb.sql('SET enable_progress_bar = false')
start = time.monotonic()
duckdb.sql('SUMMARIZE FROM \\"orders.csv\\"').fetchall()
print(time.monotonic() - start)"
"""


def write_csv(path: Path, megabytes: int) -> int:
    chance = random.Random(1)
    tails = [
        f",2026-{chance.randint(1, 12):02}-{chance.randint(1, 28):02},{chance.choice(['North', '华东', 'West'])},"
        f'"Customer {chance.randrange(10**6)}, Ltd",{chance.randint(1, 99)},{chance.uniform(1, 9999):.2f}\n'
        for _ in range(BLOCK)
    ]
    rows = 0
    with path.open("wb") as file:
        file.write(b"order,date,region,customer,units,revenue\n")
        while file.tell() < megabytes * 10**6:
            file.write("".join(f"{number}{tail}" for number, tail in enumerate(tails, rows)).encode())
            rows += BLOCK
    return rows


async def measure(megabytes: int, repeats: int) -> tuple[float, float]:
    """The inspection's time as a multiple of duckdb's, and its peak memory."""
    with tempfile.TemporaryDirectory() as folder:
        workspace = Path(folder, "workspace")
        workspace.mkdir()
        rows = write_csv(workspace / "orders.csv", megabytes)
        sandbox = open_sandbox(SandboxSpec(SandboxSettings(network="none"), workspace, Path(folder, "state")))
        try:
            await sandbox.start()
            start = time.monotonic()
            await workspace_overview(sandbox)
            overview, ours, theirs = time.monotonic() - start, [], []
            arguments = {"path": "orders.csv", "sheet": None, "budget": 8000, "seconds": 90}
            for _ in range(repeats):
                start = time.monotonic()
                answer = await sandbox.call("tables", "inspect", arguments, timeout=600)
                ours.append(time.monotonic() - start)
                theirs.append(float((await sandbox.run(DUCKDB, timeout=600)).output))
            peak = int((await sandbox.run(PEAK, timeout=30)).output.split()[-2]) / 1024
        finally:
            await sandbox.close()
    inspection, duckdb = statistics.median(ours), statistics.median(theirs)
    print(
        f"{megabytes} MB, {rows:,} rows: overview {overview:.2f} s, inspection {inspection:.1f} s, "
        f"duckdb {duckdb:.1f} s ({inspection / duckdb:.2f} times), peak {peak:.0f} MB, "
        f"{'partly' if 'from the first' in answer['text'] else 'all'} examined",
        flush=True,
    )
    if answer["data"]["rows"] != rows:
        raise SystemExit(f"The inspection counted {answer['data']['rows']:,} rows.")
    return inspection / duckdb, peak


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    ratios, peaks = zip(
        *(asyncio.run(measure(size, options.repeats)) for size in options.megabytes), strict=True
    )
    raise SystemExit(max(ratios) > 3 or peaks[-1] > 1.5 * peaks[0])
