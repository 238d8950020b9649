"""The commands that take back or remove what runs have left."""

import click

from milepost.interfaces.cli.options import config_option, open_runs
from milepost.interfaces.cli.telling import tell, word, worded
from milepost.messages import coded


@click.command(name="undo")
@click.argument("run")
@click.option("--force", is_flag=True, help="Also undo changes that may have been yours.")
@click.option("--redo", is_flag=True, help="Bring back what the last undo took away.")
@config_option
def undo_command(run: str, force: bool, redo: bool, config: str | None) -> None:
    """Take back what a run did to its folder, keeping your own later edits."""
    from milepost.interfaces.cli.views import show
    from milepost.reports.undone import undo_lines

    runs = open_runs(config)
    run = runs.resolve(run)
    report, doubtful = (runs.upkeep.redo(run), []) if redo else runs.upkeep.undo(run, force=force)
    lines = undo_lines(report, doubtful, f"milepost undo {run} --redo", redone=redo)
    show((worded(text), colour) for text, colour in lines)
    if report.lost:
        raise SystemExit(1)


@click.command(name="delete")
@click.argument("runs", nargs=-1, required=True)
@click.option(
    "--with-copies", is_flag=True, help="Also the forks, runs, skills and recipes that hold a copy."
)
@config_option
def delete_command(runs: tuple[str, ...], with_copies: bool, config: str | None) -> None:
    """Delete runs, with their files and what they remembered. Folders worked on in place stay."""
    service = open_runs(config)
    named = dict.fromkeys([service.resolve(name) for name in runs])
    for run in filter(service.exists, named):
        copies = service.eraser(service.summary(run).owner).traces(run).copies
        service.delete(run, copies if with_copies else ())
        tell(coded("cli.deleted", run=run))
        for copy in (copy for copy in copies if copy.id not in named):
            fate = "cli.copy_deleted" if with_copies else "cli.copy_stays"
            tell(coded(fate, kind=word(copy.kind), id=copy.id, title=copy.title))


@click.command(name="gc")
@config_option
def gc_command(config: str | None) -> None:
    """Remove stored outputs, snapshots and folders that no run needs."""
    count, size = open_runs(config).upkeep.collect()
    tell(coded("cli.collected", count=count, size=f"{size / 2**20:.1f}"))
