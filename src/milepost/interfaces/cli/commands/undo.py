import click

from milepost.interfaces.cli.options import config_option, open_runs


@click.command()
@click.argument("run")
@click.option("--force", is_flag=True, help="Also undo changes that may have been yours.")
@click.option("--redo", is_flag=True, help="Bring back what the last undo took away.")
@config_option
def command(run: str, force: bool, redo: bool, config: str | None) -> None:
    """Take back what a run did to its folder, keeping your own later edits."""
    from milepost.interfaces.cli.views import show
    from milepost.reports.undone import undo_lines

    runs = open_runs(config)
    run = runs.resolve(run)
    report, doubtful = (runs.upkeep.redo(run), []) if redo else runs.upkeep.undo(run, force=force)
    show(undo_lines(report, doubtful, run, redone=redo))
    if report.lost:
        raise SystemExit(1)
