from typing import Any

import click

from milepost.interfaces.cli.options import (
    file_option,
    json_option,
    open_runs,
    result_options,
    settings_options,
)


@click.command()
@click.argument("run")
@click.option("--message", metavar="TEXT", help="Guidance, or a follow-up to a finished run.")
@click.option("--fix", type=click.IntRange(1), metavar="N", help="Take up that doubt of the last receipt.")
@click.option("--answer", metavar="TEXT", help="The answer to the run's question.")
@click.option("--approve-pending", is_flag=True, help="Say yes to all that the run waits for.")
@click.option("--deny-pending", is_flag=True, help="Say no to all that the run waits for.")
@file_option
@settings_options
@json_option
@result_options
def command(
    run: str,
    message: str | None,
    fix: int | None,
    answer: str | None,
    approve_pending: bool,
    deny_pending: bool,
    files: tuple[str, ...],
    config: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Continue a run with its own settings, changed by any options given here."""
    from milepost.config.options import overrides
    from milepost.interfaces.cli.foreground import drive

    if approve_pending and deny_pending:
        raise click.UsageError("Give --approve-pending or --deny-pending, not both.")
    runs = open_runs(config)
    run, changes = runs.resolve(run), overrides(**options)
    if fix:
        message = "\n\n".join(filter(None, (runs.remedy(run, fix), message))) or None
    approved = approve_pending if approve_pending or deny_pending else None
    is_free = runs.resume(run, changes, message=message, answer=answer, approved=approved, files=files)
    if is_free or (message, answer, approved, files) == (None, None, None, ()):
        drive(runs, run, as_json=as_json, changes=changes)
    click.echo(f"Run {run} is running elsewhere. It will read this before its next step.", err=True)
