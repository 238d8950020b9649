import click

from milepost.interfaces.cli.options import config_option, json_option, open_runs


@click.command()
@click.option("--search", default="", metavar="TEXT", help="Only runs whose goal has this text.")
@click.option(
    "--status",
    type=click.Choice(["queued", "running", "waiting", "done", "failed", "stuck", "limit", "interrupted"]),
    help="Only runs that stand so.",
)
@click.option("--limit", type=click.IntRange(1), default=30, show_default=True)
@config_option
@json_option
def command(search: str, status: str | None, limit: int, config: str | None, as_json: bool) -> None:
    """List runs, newest first."""
    import json
    from datetime import datetime

    from milepost.reports.lines import printable
    from milepost.text import brief

    runs = open_runs(config).list(search=search, status=status, limit=limit)
    if not runs and not as_json:
        click.echo(
            "No runs match." if search or status else 'No runs yet. Start one with: milepost run "TASK"'
        )
    for run in runs:
        if as_json:
            click.echo(json.dumps(vars(run) | {"usage": run.usage.model_dump()}, ensure_ascii=False))
            continue
        cost = "unknown" if run.usage.cost is None else f"${run.usage.cost:.2f}"
        started = datetime.fromisoformat(run.started).astimezone()
        click.echo(
            f"{run.id}  {started:%Y-%m-%d %H:%M}  {run.ending:<11} {cost:>7}  {printable(brief(run.goal, 60))}"
        )
