"""Times writing a report of about 20 pages in each format, and showing it.

python benchmarks/documents.py [FOLDER]    # keeps the files in FOLDER
"""

import asyncio
import os
import random
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from milepost.config.sandbox import SandboxSettings
from milepost.sandbox import open_sandbox
from milepost.sandbox.base import SandboxSpec, call_with_engines

SENTENCE = "Sales in the region rose by {}% on the month, led by repeat orders from wholesale customers. "


def report(seed: int) -> str:
    chance = random.Random(seed)
    parts = ["# Regional review\n\nPrepared for the board"]
    for section in range(1, 11):
        rows = [
            f"| Store {n} | {chance.randint(900, 99_000):,} | {chance.random():.1%} |" for n in range(1, 26)
        ]
        parts += [
            f"## Region {section}\n\n{SENTENCE.format(chance.randint(1, 30)) * 6}[^{section}]",
            "\n".join(
                [
                    "```chart\ntitle: Sales by store\n| Store | Sales |",
                    *(r.rsplit("|", 2)[0] for r in rows[:6]),
                    "```",
                ]
            ),
            f"### Stores\n\n{SENTENCE.format(3) * 5}\n\nTable: Every store",
            "\n".join(["| Store | Sales | Margin |\n|---|---|---|", *rows]),
            "\n".join(f"- {SENTENCE.format(n)}" for n in range(4)),
            f"[^{section}]: 含税金额，已扣除退货。",
        ]
    return "\n\n".join(parts)


async def main(work: Path, state: Path) -> None:
    sandbox = open_sandbox(SandboxSpec(SandboxSettings(), work, state, on_status=print))

    async def busy() -> float:
        ticks = await sandbox.run(
            "awk '{n += $14 + $15 + $16 + $17} END {print n}' /proc/[0-9]*/stat", timeout=60
        )
        return int(ticks.output) / os.sysconf("SC_CLK_TCK")

    async def timed(module: str, function: str, **arguments: Any) -> str:
        before, started = await busy(), time.monotonic()
        answer = await call_with_engines(sandbox, module, function, arguments, 300)
        seconds = time.monotonic() - started
        assert answer.get("ok", True), answer["text"]
        return f"{seconds:.1f} ({await busy() - before:.1f})"

    print("Seconds (of processor time): written, first shown, written again, shown again, another page")
    for suffix in ("docx", "pdf", "pptx", "html", "xlsx"):
        path, times = f"review.{suffix}", []
        for seed in (1, 2):
            times.append(
                await timed("report", "write", path=path, markdown=report(seed), source=None, sources=[])
            )
            times.append(await timed("viewing", "view", path=path, page=1))
        print(suffix, *times, await timed("viewing", "view", path=path, page=2), sep=" | ")
    await sandbox.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(sys.argv[1] if sys.argv[1:] else f"{scratch}/work"), Path(scratch, "state")))
