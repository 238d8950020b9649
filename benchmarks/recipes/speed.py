"""Times saving and repeating against the bare script: python -m benchmarks.recipes.speed"""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.recipes.inputs import workbook
from milepost.config import Settings
from milepost.sandbox import open_sandbox
from milepost.sandbox.base import SandboxSpec
from tests.recipes.kitchen import put, python
from tests.recipes.office_jobs import ANSWER, AUDIT, LOAD, REPORT, WORK, as_csv, audited, orders, play
from tests.support.runs import done
from tests.support.scripted import call

SIZES = (("csv", 240), ("csv", 200_000), ("xlsx", 50_000))
_TIMINGS = 2


def file_of(folder: Path, name: str, rows: list[dict]) -> Path:
    cells = [list(rows[0]), *(list(row.values()) for row in rows)]
    return put(folder, name, as_csv(rows) if name.endswith(".csv") else workbook(cells))


def command(*words: object) -> float:
    began = time.monotonic()
    ran = subprocess.run(
        [sys.executable, "-m", "milepost", "recipe", *map(str, words)],
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
        check=False,
    )
    assert ran.returncode == 0 and "In doubt" not in ran.stdout + ran.stderr, ran.stdout + ran.stderr
    return time.monotonic() - began


async def bare(folder: Path, script: str) -> float:
    """In a sandbox that is running already."""
    put(folder, "bare.py", script)
    sandbox = open_sandbox(SandboxSpec(Settings().sandbox, folder, folder.parent / "state"))
    try:
        await sandbox.run("true", timeout=600)
        began = time.monotonic()
        assert (await sandbox.run("python bare.py", timeout=600)).exit_code == 0
        return time.monotonic() - began
    finally:
        await sandbox.close()


def timed(folder: Path, suffix: str, count: int) -> tuple[float, ...]:
    load, audit = (
        code.replace("read_csv('august.csv'", "read_excel('august.xlsx', engine='calamine'")
        if suffix == "xlsx"
        else code
        for code in (LOAD, AUDIT)
    )
    first, second = (
        file_of(folder, f"{name}.{suffix}", orders(month, count))
        for name, month in (("august", 8), ("next", 9))
    )
    replies = [
        python(load + WORK),
        call("write_file", path="report.md", content=REPORT),
        done(ANSWER),
        *audited(audit),
    ]
    run = play("Write report.md on sales by region, without Void orders.", [first], replies).run
    timings = [
        (
            asyncio.run(bare(folder, load + WORK)),
            command("save", run, "sales", "--replace"),
            command("run", "sales", "--file", second),
        )
        for _ in range(_TIMINGS)
    ]
    return tuple(map(min, zip(*timings, strict=True)))


def main() -> None:
    missed = False
    for suffix, count in SIZES:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            os.environ["MILEPOST_HOME"] = f"{folder}/home"
            (work := Path(folder, "work")).mkdir()
            script, saving, repeating = timed(work, suffix, count)
        allowed = 5 * script + 2, 3 * script + 1
        missed |= saving > allowed[0] or repeating > allowed[1]
        print(
            f"{count:,} rows of {suffix}: bare {script:.2f} s, "
            f"save {saving:.2f} s of {allowed[0]:.2f}, repeat {repeating:.2f} s of {allowed[1]:.2f}",
            flush=True,
        )
    print(f"Load average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    sys.exit(int(missed))


if __name__ == "__main__":
    main()
