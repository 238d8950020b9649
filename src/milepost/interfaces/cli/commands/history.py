"""The commands that list, show and carry stored runs."""

import posixpath
from pathlib import Path
from typing import TYPE_CHECKING

import click

from milepost.disk import shown
from milepost.interfaces.cli.options import config_option, json_option, open_runs
from milepost.interfaces.cli.telling import tell, word, worded
from milepost.messages import coded
from milepost.reports import SUFFIXES
from milepost.reports.lines import language_of_run

if TYPE_CHECKING:
    from collections.abc import AsyncIterator

    from milepost.runs.replay import Comparison
    from milepost.runs.service import Runs

_LONGEST_PAUSE = 2.0


@click.command(name="runs")
@click.option("--search", default="", metavar="TEXT", help="Only runs whose goal has this text.")
@click.option(
    "--status",
    type=click.Choice(["queued", "running", "waiting", "done", "failed", "stuck", "limit", "interrupted"]),
    help="Only runs that stand so.",
)
@click.option("--limit", type=click.IntRange(1), default=30, show_default=True)
@config_option
@json_option
def runs_command(search: str, status: str | None, limit: int, config: str | None, as_json: bool) -> None:
    """List runs, newest first."""
    import json
    from datetime import datetime

    from milepost.runs.titles import title_of
    from milepost.text import brief

    service = open_runs(config)
    runs = service.list(search=search, status=status, limit=limit)
    if not runs and not as_json:
        tell(coded("cli.no_match" if search or status else "cli.no_runs"))
    for run in runs:
        if as_json:
            click.echo(json.dumps(vars(run) | {"usage": run.usage.model_dump()}, ensure_ascii=False))
            continue
        cost = word("unknown", 7, right=True) if run.usage.cost is None else f"${run.usage.cost:.2f}".rjust(7)
        started = datetime.fromisoformat(run.started).astimezone()
        title = worded(title_of(next(iter(service.events(run.id, upto=1)), None), run.goal))
        tell(f"{run.id}  {started:%Y-%m-%d %H:%M}  {word(run.ending, 11)} {cost}  {brief(title, 60)}")


@click.command(name="show")
@click.argument("run")
@config_option
@json_option
def show_command(run: str, config: str | None, as_json: bool) -> None:
    """Show a run's steps, with their numbers, and its result. RUN is an id, a prefix of one, or `last`."""
    from milepost.interfaces.cli.views import JsonView, chosen_language, run_lines, show
    from milepost.reports.lines import bill, earlier_turn_lines, plan_lines, report_lines

    runs = open_runs(config)
    run = runs.resolve(run)
    state, chosen = runs.state(run), chosen_language()
    language = chosen or language_of_run(state)
    for event in runs.events(run, upto=state.seq):
        if as_json:
            JsonView()(event)
        else:
            lines = [*run_lines(event, language), *earlier_turn_lines(state, event, chosen)]
            show((f"{event.seq:>4}  {text}", colour) for text, colour in lines)
    if as_json:
        return
    if state.stopped:
        show(report_lines(state, state.stopped, chosen))
    else:
        standing = f"{word(runs.status(run).status)}; {bill(state.usage, language)}"
        show([("", ""), *plan_lines(state.plan, language), (standing, "")])


@click.command(name="diff")
@click.argument("run")
@click.option("--stat", is_flag=True, help="List the files only.")
@config_option
def diff_command(run: str, stat: bool, config: str | None) -> None:
    """Show what a run changed, as a unified diff."""
    import sys

    from milepost.reports.lines import printable

    runs = open_runs(config)
    for change in runs.files.changed_by(runs.resolve(run)):
        text = f"{change.kind:<8} {shown(change.path)}\n" if stat else runs.files.diff(change)
        sys.stdout.write(printable(text) if sys.stdout.isatty() else text)


@click.command(name="replay")
@click.argument("run")
@click.option(
    "--speed", type=click.FloatRange(0, min_open=True), help="Pause between events; 1 is real time."
)
@click.option(
    "--execute", is_flag=True, help="Run the calls again in a fresh sandbox; exit 1 if any differs."
)
@click.option("--risky", is_flag=True, help="With --execute, also run the calls that were rated high.")
@click.option("--sandbox", type=click.Choice(["auto", "bwrap", "docker", "podman", "none"]), default="auto")
@config_option
@json_option
def replay_command(
    run: str, speed: float | None, execute: bool, risky: bool, sandbox: str, config: str | None, as_json: bool
) -> None:
    """Play a run back from its log, with no model and no tools."""
    runs = open_runs(config)
    run = runs.resolve(run)
    if not execute:
        return _play(runs, run, speed, as_json)
    import asyncio

    comparisons = runs.upkeep.replay(run, {"sandbox": {"backend": sandbox}}, risky=risky)
    raise SystemExit(asyncio.run(_compare(comparisons, as_json)))


def _play(runs: "Runs", run: str, speed: float | None, as_json: bool) -> None:
    import time
    from datetime import datetime

    from milepost.interfaces.cli.views import JsonView, chosen_language, run_lines, show
    from milepost.reports.lines import report_lines

    before = None
    language = chosen_language() or language_of_run(runs.state(run, upto=1))
    for event in runs.events(run):
        now = datetime.fromisoformat(event.time).timestamp()
        if speed and before:
            time.sleep(min(max(0, now - before) / speed, _LONGEST_PAUSE))
        before = now
        JsonView()(event) if as_json else show(run_lines(event, language))
    if not as_json and (state := runs.state(run)).stopped:
        show(report_lines(state, state.stopped, chosen_language()))


async def _compare(comparisons: "AsyncIterator[Comparison]", as_json: bool) -> int:
    import difflib
    import json
    from collections import Counter

    from milepost.interfaces.cli.views import show

    counts: Counter[str] = Counter()
    async for item in comparisons:
        counts[item.verdict] += 1
        if as_json:
            click.echo(json.dumps(vars(item)))
        elif item.verdict == "differs":
            sides = (item.recorded.splitlines(), item.replayed.splitlines())
            lines = list(difflib.unified_diff(*sides, "recorded", "replayed", lineterm="", n=1))
            differs = worded(coded("cli.differs", subject=item.subject))
            show([(differs, "red"), *((f"    {line}", "") for line in lines[:40])])
        elif item.verdict == "same":
            tell(coded("cli.same", subject=item.subject))
        else:
            tell(coded("cli.skipped", subject=item.subject, cause=item.replayed))
    tally = coded("cli.compared", same=counts["same"], different=counts["differs"], skipped=counts["skipped"])
    tell(tally, err=as_json)
    return 1 if counts["differs"] else 0


@click.command(name="export")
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
def export_command(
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
        tell(note, err=True)
    if not with_inputs and any(note.code.startswith("bundle.left_") for note in notes):
        tell(coded("cli.add_inputs"), err=True)
    click.echo(output)


@click.command(name="import")
@click.argument("bundle", type=click.Path(path_type=Path))
@config_option
def import_command(bundle: Path, config: str | None) -> None:
    """Add a run from a bundle. If resumed, it uses this machine's model, sandbox and tools."""
    upkeep = open_runs(config).upkeep
    notes = upkeep.differences(bundle)
    click.echo(upkeep.import_bundle(bundle))
    for note in notes:
        tell(note, err=True)
