"""Time and peak memory of `inspect_table` and of the overview, on a large CSV and on a tenth of it.

    python benchmarks/large_csv.py [--megabytes 1000]

Fails if a row count is wrong, or if the large file takes over 1.5 times the memory of the small one.
"""

import argparse
import asyncio
import random
import tempfile
import time
from pathlib import Path

from milepost.config.sandbox import SandboxSettings
from milepost.sandbox import open_sandbox
from milepost.sandbox.base import SandboxSpec
from milepost.tools.overview import workspace_overview

BLOCK = 50_000
PEAK = "grep -ls 'tables' /proc/[0-9]*/cmdline | sed s/cmdline/status/ | xargs grep -hs VmHWM | sort -k2 -n | tail -1"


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


async def measure(megabytes: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        workspace = Path(folder, "workspace")
        workspace.mkdir()
        rows = write_csv(workspace / "orders.csv", megabytes)
        sandbox = open_sandbox(SandboxSpec(SandboxSettings(network="none"), workspace, Path(folder, "state")))
        try:
            await sandbox.start()
            start = time.monotonic()
            await workspace_overview(sandbox)
            middle = time.monotonic()
            arguments = {"path": "orders.csv", "sheet": None, "budget": 8000, "seconds": 90}
            answer = await sandbox.call("tables", "inspect", arguments, timeout=600)
            end = time.monotonic()
            peak = int((await sandbox.run(PEAK, timeout=30)).output.split()[-2]) / 1024
        finally:
            await sandbox.close()
    print(
        f"{megabytes} MB, {rows:,} rows: overview {middle - start:.2f} s, inspection {end - middle:.0f} s, "
        f"peak {peak:.0f} MB, {'partly' if 'from the first' in answer['text'] else 'all'} examined",
        flush=True,
    )
    if answer["data"]["rows"] != rows:
        raise SystemExit(f"The inspection counted {answer['data']['rows']:,} rows.")
    return peak


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    size = parser.parse_args().megabytes
    small, large = asyncio.run(measure(size // 10)), asyncio.run(measure(size))
    print(f"Ten times the data took {large / small:.2f} times the memory.")
    raise SystemExit(large > 1.5 * small)
