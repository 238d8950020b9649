from pathlib import Path
from typing import Any

import click

from milepost.interfaces.cli.options import open_runs, result_options, task_options


@click.command()
@click.argument("results", metavar="RESULT...", nargs=-1, required=True)
@click.option("--goal", required=True, metavar="TEXT", help="What the work was meant to do.")
@task_options
@result_options
def command(results: tuple[str, ...], goal: str, config: str | None, as_json: bool, **options: Any) -> None:
    """Check work that a person or another agent made. Hand in what it was made from with --file."""
    from milepost.config.options import overrides
    from milepost.interfaces.cli.foreground import drive

    runs = open_runs(config)
    inputs = {name: options.pop(name) for name in ("files", "workspace", "checks")}
    run = runs.verify(goal, results, **inputs, changes=overrides(**options), project=Path.cwd())
    drive(runs, run, as_json=as_json)
