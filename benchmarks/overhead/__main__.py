"""Run it from the repository's root, on Linux: python -m benchmarks.overhead"""

from pathlib import Path

import click
import platformdirs

from benchmarks.overhead import report
from benchmarks.overhead.harnesses import BARE, MILEPOST, PEERS, Installed, install
from benchmarks.overhead.measure import measure
from milepost.sandbox import environment

HARNESSES = {harness.name.lower(): harness for harness in (MILEPOST, *PEERS, BARE)}
LONG_WINDOW = 8000
SECONDS_EACH = 25
"""A harness that has had this long is not run again."""


@click.command(context_settings={"show_default": True})
@click.option("--only", multiple=True, type=click.Choice(list(HARNESSES)), help="Repeat it to name several.")
@click.option("--steps", default=200, type=click.IntRange(10, 30_000))
@click.option("--runs", default=5, type=click.IntRange(1), help="Of each harness; slow ones get fewer.")
@click.option("--long-steps", default=2000, type=click.IntRange(10, 30_000), help="Of Milepost's long run.")
@click.option(
    "--name", default="scripted", help="Of the model. A real one, such as gpt-4o, has a listed price."
)
@click.option("--newer-python", default="3.12", help="A path or version, for a peer that needs a newer one.")
@click.option(
    "--environments",
    default=platformdirs.user_cache_path("milepost-benchmarks"),
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="Where the peers are installed and kept.",
)
def main(
    only: tuple[str, ...],
    steps: int,
    runs: int,
    long_steps: int,
    name: str,
    newer_python: str,
    environments: Path,
) -> None:
    """Measure each harness against a scripted model, and print the results as Markdown."""
    chosen = {
        harness.name: install(harness, environments, newer_python)
        for key, harness in HARNESSES.items()
        if key in only or not only
    }
    if MILEPOST.name in chosen:
        environment.ensure(lambda status: click.echo(status, err=True))
    machine = report.machine()
    results = compare(chosen, name, steps, runs)
    versions = {key: installed.version for key, installed in chosen.items()}
    click.echo("\n".join([machine, *report.comparison(results, versions, name, steps)]))
    if ours := chosen.get(MILEPOST.name):
        long = measure(ours, name, long_steps, options=["--context-window", str(LONG_WINDOW)], writes=True)
        click.echo("\n".join(report.long_run(long, LONG_WINDOW)))


def compare(chosen: dict[str, Installed], model: str, steps: int, runs: int) -> report.Results:
    """After a warm-up the harnesses take turns, so that a busy spell does not fall on one of them."""
    for installed in chosen.values():
        measure(installed, model, 1)
    results: report.Results = {name: [] for name in chosen}
    for _ in range(runs):
        for name, done in results.items():
            if sum(run.seconds for run in done) < SECONDS_EACH:
                done.append(measure(chosen[name], model, steps))
                click.echo(f"{name}: {done[-1].seconds:.1f} s", err=True)
    return results


if __name__ == "__main__":
    main()
