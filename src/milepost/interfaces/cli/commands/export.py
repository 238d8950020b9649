import posixpath
from pathlib import Path

import click

from milepost.interfaces.cli.options import config_option, open_runs
from milepost.reports import SUFFIXES


@click.command()
@click.argument("run")
@click.option(
    "--format", "kind", type=click.Choice(list(SUFFIXES)), help="Default: by the file's ending, else html."
)
@click.option(
    "--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="Default: milepost-RUN.EXT."
)
@click.option("--with-inputs", is_flag=True, help="Add the inputs, and what the steps read and printed.")
@click.option("--leave-out", multiple=True, metavar="PATH", help="A file or folder to keep back.")
@click.option("--let-in", multiple=True, metavar="PATH", help="A file to add although it would be left out.")
@config_option
def command(
    run: str,
    kind: str | None,
    output: Path | None,
    with_inputs: bool,
    leave_out: tuple[str, ...],
    let_in: tuple[str, ...],
    config: str | None,
) -> None:
    """Write a run as an HTML report, a bundle for `import` or an ATIF trajectory, without inputs or secrets."""
    runs = open_runs(config)
    run = runs.resolve(run)
    kind = kind or next(
        (name for name, suffix in SUFFIXES.items() if output and output.suffix == suffix), "html"
    )
    output = output or Path(f"milepost-{run}{SUFFIXES[kind]}")
    output.parent.mkdir(parents=True, exist_ok=True)
    # Written beside the target first, so that a failure leaves an earlier export whole.
    draft = output.with_name(f".{output.name}.partial")
    try:
        leave_out, let_in = (tuple(map(posixpath.normpath, paths)) for paths in (leave_out, let_in))
        notes = runs.upkeep.export(run, kind, draft, inputs=with_inputs, leave_out=leave_out, let_in=let_in)
        draft.replace(output)
    finally:
        draft.unlink(missing_ok=True)
    for note in notes:
        click.echo(note, err=True)
    if not with_inputs and any(note.startswith("Left out") for note in notes):
        click.echo("To add the inputs, use --with-inputs; to add one file, --let-in PATH.", err=True)
    click.echo(output)
