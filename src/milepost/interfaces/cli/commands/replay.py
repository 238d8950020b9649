from typing import TYPE_CHECKING

import click

from milepost.interfaces.cli.options import config_option, json_option, open_runs

if TYPE_CHECKING:
    from collections.abc import AsyncIterator

    from milepost.runs.replay import Comparison
    from milepost.runs.service import Runs

_LONGEST_PAUSE = 2.0


@click.command()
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
def command(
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

    from milepost.interfaces.cli.views import JsonView, show
    from milepost.reports.lines import event_lines, report_lines

    before = None
    for event in runs.events(run):
        now = datetime.fromisoformat(event.time).timestamp()
        if speed and before:
            time.sleep(min(max(0, now - before) / speed, _LONGEST_PAUSE))
        before = now
        JsonView()(event) if as_json else show(event_lines(event))
    if not as_json and (state := runs.state(run)).stopped:
        show(report_lines(state, state.stopped))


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
            show([(f"{item.subject}: differs", "red"), *((f"    {line}", "") for line in lines[:40])])
        else:
            show(
                [
                    (
                        f"{item.subject}: {'same' if item.verdict == 'same' else f'skipped, as {item.replayed}'}",
                        "",
                    )
                ]
            )
    click.echo(
        f"{counts['same']} same, {counts['differs']} different, {counts['skipped']} skipped.", err=as_json
    )
    return 1 if counts["differs"] else 0
