"""`milepost worker` and `milepost migrate`."""

import sys

import click

from milepost.disk import with_home
from milepost.interfaces.cli.options import config_option, open_runs


@click.command()
@click.option("--slots", type=click.IntRange(1), metavar="N", help="Runs at once. Default: 8.")
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="For /health and /metrics.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Default: a free one.")
@config_option
def worker(slots: int | None, host: str, port: int, config: str | None) -> None:
    """Take runs from the fleet's queue. SIGTERM or Ctrl-C hands them on and exits."""
    import asyncio
    import logging

    from milepost import secrets
    from milepost.config.load import load_settings

    settings = load_settings(config, {"fleet": {"slots": slots}} if slots else None)

    from milepost.features.fleet.worker import work

    class Redacting(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            return secrets.redact(super().format(record))

    handler = logging.StreamHandler()
    handler.setFormatter(Redacting("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(handlers=[handler])
    logging.getLogger("milepost").setLevel(logging.INFO)
    asyncio.run(work(settings, host, port))


@click.command()
@click.option("--from", "source", metavar="DIR", help="The home to read. Default: MILEPOST_HOME.")
@config_option
def migrate(source: str | None, config: str | None) -> None:
    """Copy this machine's runs, files and records into the fleet's PostgreSQL and storage."""
    from milepost.features.fleet.migration import move_in

    runs = open_runs(config)
    home = with_home(source) if source else runs.home
    moved = move_in(runs.engine, home)
    click.echo(
        f"Copied {moved.runs} runs, {moved.blobs} blobs and {moved.records} records. {home} keeps its own."
    )
    for run, reason in moved.left.items():
        click.echo(f"Run {run} was not copied: {reason}.", err=True)
    sys.exit(1 if moved.left else 0)


commands = [worker, migrate]
