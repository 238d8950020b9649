"""The results, as Markdown."""

import os
import platform
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean, median

from benchmarks.overhead.harnesses import MILEPOST, PEERS
from benchmarks.overhead.measure import Measured

Results = dict[str, list[Measured]]
START, STEP, MEMORY = "Start to first request, s", "ms a step, mean", "Peak MB"
FIRST, BILLED = "First request, KB", "Input billed, thousand tokens"
FIGURES: dict[str, tuple[Callable[[Measured], float], str]] = {
    START: (lambda run: run.start_seconds, ".2f"),
    STEP: (lambda run: fmean(run.seen.step_seconds) * 1000, ".1f"),
    "ms a step, first tenth": (lambda run: fmean(tenths(run.seen.step_seconds)[0]) * 1000, ".1f"),
    "ms a step, last tenth": (lambda run: fmean(tenths(run.seen.step_seconds)[-1]) * 1000, ".1f"),
    MEMORY: (Measured.peak_mb, ".0f"),
    FIRST: (lambda run: run.seen.first_bytes / 1000, ".1f"),
    "Sent in all, MB": (lambda run: run.seen.sent_bytes / 1e6, ".1f"),
    BILLED: (lambda run: run.seen.billed_tokens / 1000, ",.0f"),
    "Summary requests": (lambda run: run.seen.summaries, ".0f"),
}
MOST_RATIO = {START: 0.5, STEP: 0.5, MEMORY: 0.75, BILLED: 0.75}
MOST_FIRST_KB = 6


def tenths(values: Sequence[float]) -> list[Sequence[float]]:
    return [values[len(values) * n // 10 : len(values) * (n + 1) // 10] for n in range(10)]


def machine() -> str:
    named = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{len(os.sched_getaffinity(0))} cores of {named[1] if named else platform.machine()}, {memory:.0f} GiB, "
        f"Linux {platform.release()}; load average {os.getloadavg()[0]:.1f} at the start."
    )


def comparison(results: Results, versions: dict[str, str], model: str, steps: int) -> Iterator[str]:
    yield f"A scripted loopback model named `{model}`; {steps} shell steps of 2 KB each; medians over the runs.\n"
    rows = [[label, *(_shown(runs, label) for runs in results.values())] for label in FIGURES]
    rows.append(["Runs", *(len(runs) for runs in results.values())])
    rows.append(["Version", *(versions[name] for name in results)])
    yield from _table(["", *results], rows)
    for name, runs in results.items():
        if hosts := sorted({host for run in runs for host in run.seen.refused_hosts}):
            yield f"{name} asked for {', '.join(hosts)}, which was refused.\n"
    if MILEPOST.name in results:
        yield from _table(["Target", "Milepost", "Best peer", "Ratio", "At most", "Met"], _targets(results))


def _targets(results: Results) -> Iterator[list[object]]:
    ours = results[MILEPOST.name]
    peers = [peer.name for peer in PEERS if peer.name in results]
    for label, most in MOST_RATIO.items() if peers else ():
        figure, best = min((_median(results[name], label), name) for name in peers)
        ratio = _median(ours, label) / figure
        theirs = f"{_shown(results[best], label)} ({best})"
        yield [label, _shown(ours, label), theirs, f"{ratio:.2f}", most, _yes(ratio <= most)]
    yield [FIRST, _shown(ours, FIRST), "", "", MOST_FIRST_KB, _yes(_median(ours, FIRST) <= MOST_FIRST_KB)]


def long_run(run: Measured, window: int) -> Iterator[str]:
    seen = run.seen
    yield f"Milepost alone: {seen.outputs:,} steps that each rewrite a file, in a window of {window:,} tokens.\n"
    rows = [
        ["ms a step", *(f"{fmean(part) * 1000:.1f}" for part in tenths(seen.step_seconds))],
        ["Peak MB so far", *(f"{run.peak_mb(part[-1]):.0f}" for part in tenths(seen.step_ends))],
        ["Files on disk, MB", *(f"{size / 1e6:.1f}" for size in seen.disk_bytes)],
    ]
    yield from _table(["Tenth", *range(1, 11)], rows)
    yield (
        f"Summaries: {seen.summaries}. Largest request: {seen.largest_tokens:,} tokens. "
        f"Goal word for word in the last request: {_yes(seen.goal_in_last)}."
    )


def _median(runs: list[Measured], label: str) -> float:
    return median(map(FIGURES[label][0], runs))


def _shown(runs: list[Measured], label: str) -> str:
    return format(_median(runs, label), FIGURES[label][1])


def _yes(holds: bool) -> str:
    return "yes" if holds else "**no**"


def _table(heading: Sequence[object], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    for row in (heading, ["---"] * len(heading), *rows):
        yield f"| {' | '.join(map(str, row))} |"
    yield ""
