"""Run it from the repository's root, on Linux: python -m benchmarks.recipes"""

import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

import click

from benchmarks.recipes.inputs import FITTING
from benchmarks.recipes.jobs import JOBS
from benchmarks.recipes.play import Play
from milepost.sandbox import environment
from tests.support.sites import running_site


@click.command()
@click.argument("names", nargs=-1)
def main(names: tuple[str, ...]) -> None:
    """Save a recipe for each job, and try it on changed inputs. Exits 1 if one is wrong with no doubt.

    NAMES keeps the jobs whose name holds one of these words.
    """
    jobs = [job for job in JOBS if not names or any(name in job.name for name in names)]
    if not jobs:
        raise click.UsageError(f"No job matches {' or '.join(names)}.")
    environment.ensure(lambda status: click.echo(status, err=True))
    fitting, others, missed = Counter(), Counter(), False
    for job in jobs:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, running_site() as site:
            os.environ["MILEPOST_HOME"] = f"{folder}/home"
            play = Play(job, Path(folder), site)
            saved = play.save()
            click.echo(f"{job.name}: {saved.reason or f'saved with {saved.usage.steps} model calls'}")
            if saved.status != "done":
                missed = True
                continue
            for outcome in play.outcomes():
                click.echo(f"  {outcome.input:<13} {outcome.verdict:<18} {outcome.said}")
                (fitting if outcome.input in FITTING else others)[outcome.verdict] += 1
                missed |= not outcome.good
    for title, counts in (("Fitting inputs", fitting), ("Renamed and damaged inputs", others)):
        if counts:
            click.echo(
                f"{title} ({counts.total()}): {'; '.join(f'{n} {verdict}' for verdict, n in counts.most_common())}"
            )
    sys.exit(int(missed))


if __name__ == "__main__":
    main()
