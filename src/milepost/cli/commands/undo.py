import click

from milepost.cli.options import config_option, open_engine


@click.command()
@click.argument("run")
@config_option
def command(run: str, config: str | None) -> None:
    """Take back what a run did to its folder, keeping your own later edits."""
    from milepost.cli.views import show
    from milepost.engine.history import undo

    engine = open_engine(config)
    report = undo(engine, engine.store.resolve(run))
    lines = [
        *((f"restored  {path}", "") for path in report.restored),
        *((f"removed   {path}", "") for path in report.removed),
        *((f"kept      {path} (changed since the run)", "yellow") for path in report.kept),
        *((f"kept      {path} (no copy was stored)", "yellow") for path in report.unstored),
    ]
    show(lines or [("Nothing to undo.", "")])
