"""python -m benchmarks.speed [TRIAL]... [--rounds 3] [--seed 1]"""

import os
import sys
from statistics import median_low

import click

from benchmarks.speed import bench, chat, commands, documents, fleet, runs, schedules, tables, toolbox  # noqa: F401
from benchmarks.speed.timing import GROWTH, TRIALS, Timing, Trial, grows_too_fast


@click.command()
@click.argument("names", nargs=-1, type=click.Choice([each.name for each in TRIALS]))
@click.option("--rounds", default=3, help="The median counts.")
@click.option("--seed", default=1, help="Draws the inputs.")
def main(names: tuple[str, ...], rounds: int, seed: int) -> None:
    click.echo(
        "| Seconds | Usual size | Milepost | Plain | Ten times that | Plain | Target |\n|---|---|--:|--:|--:|--:|---|"
    )
    missed = 0
    for each in TRIALS:
        if each.name in names or not names:
            sizes = (measured(each, size, rounds, seed) for size in (each.usual, each.usual * GROWTH))
            for small, large in zip(*sizes, strict=True):
                is_met = small.is_met and large.is_met and not grows_too_fast(small, large)
                missed += not is_met
                target = f"{small.target}" + f", {small.most_megabytes:g} MB" * bool(small.most_megabytes)
                cells = small.job, f"{each.usual:,} {each.unit}", shown(small), shown(large), target
                click.echo(f"| {' | '.join(cells)}{'' if is_met else ': **missed**'} |")
    click.echo(f"\n{missed} missed. Load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.")
    sys.exit(bool(missed))


def measured(trial: Trial, size: int, rounds: int, seed: int) -> list[Timing]:
    """Of each job, the round with the median ratio, so that both of its times met the same load."""
    tries = []
    for _ in range(rounds):
        with bench.opened(seed) as opened:
            tries.append(list(trial.measure(opened, size)))
    ranked = (sorted(job, key=lambda each: each.ours / each.plain) for job in zip(*tries, strict=True))
    return [job[median_low(range(rounds))] for job in ranked]


def shown(timing: Timing) -> str:
    memory = f" ({timing.megabytes:.0f} MB)" * bool(timing.megabytes)
    return f"{timing.ours:.2f}{memory} | {timing.plain:.2f}"


main()
