"""Run it from the repository's root, on Linux: python -m benchmarks.proof"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

from benchmarks.proof import speed
from benchmarks.proof.cases import CASES
from benchmarks.proof.play import play
from benchmarks.proof.score import Score, describe
from milepost.sandbox import environment


@click.command(context_settings={"show_default": True})
@click.argument("names", nargs=-1)
@click.option("--jobs", default=2, type=click.IntRange(1), help="Runs to play at once.")
@click.option("--logs", type=click.Path(file_okay=False, path_type=Path), help="Keep each run's events here.")
@click.option(
    "--speed", "timed", is_flag=True, help="Measure the time that proof adds, in place of the score."
)
def main(names: tuple[str, ...], jobs: int, logs: Path | None, timed: bool) -> None:
    """Play the bad and the honest runs, and print the score. Exits 1 if a target is missed.

    NAMES keeps the cases whose name, or kind of fault, holds one of these words.
    """
    cases = [
        case for case in CASES if not names or any(name in case.name or name in case.fault for name in names)
    ]
    if not cases:
        raise click.UsageError(f"No case matches {' or '.join(names)}.")
    environment.ensure(lambda status: click.echo(status, err=True))
    if timed:
        timings = speed.measure()
        click.echo("\n".join(speed.lines(timings)))
        sys.exit(0 if all(timing.meets_target for timing in timings) else 1)
    outcomes = []
    with ThreadPoolExecutor(jobs) as pool:
        for outcome in pool.map(play, cases):
            outcomes.append(outcome)
            click.echo("\n".join(describe(outcome)), err=True)
            if logs:
                (log := logs / f"{outcome.case.name}.jsonl").parent.mkdir(parents=True, exist_ok=True)
                log.write_text("".join(f"{json.dumps(event)}\n" for event in outcome.events))
    score = Score(outcomes)
    click.echo("\n".join(score.lines()))
    sys.exit(0 if score.meets_targets else 1)


if __name__ == "__main__":
    main()
