from __future__ import annotations

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from milepost.interfaces.cli.options import config_option, json_option, open_runs, settings_options

if TYPE_CHECKING:
    from milepost.evals.results import Result, Results

_suite = click.argument("suite", required=False)
_only = click.option("--only", multiple=True, metavar="ID", help="Just this task. Can be repeated.")
_level = click.option("--level", help="Just the tasks of this level, such as easy.")


class _RunsByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, args if args and args[0] in self.commands else ["run", *args])


@click.group(name="eval", cls=_RunsByDefault)
def eval_command() -> None:
    """Score a model on a suite of tasks, or compare two results."""


@eval_command.command(epilog="Also: milepost eval list, verify, report and compare. Each has its own --help.")
@_suite
@_only
@_level
@click.option(
    "--jobs", "-j", type=click.IntRange(1), default=1, metavar="N", help="Tasks at once. Default: 1."
)
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The results file. Default: named after the suite and the settings.",
)
@click.option("--no-plan", "plan", flag_value=False, default=None, help="Run the inner loop alone.")
@settings_options
@json_option
def run(
    suite: str | None,
    only: tuple[str, ...],
    level: str | None,
    jobs: int,
    output: Path | None,
    config: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Run SUITE: a TOML file, a folder of them or DABench's folder. The default is Milepost's own.

    Limits apply to each task. Give the same command again to go on after a stop.
    """
    import asyncio

    from milepost.config.load import overrides
    from milepost.evals.runner import Evaluation
    from milepost.evals.suites import load_suite
    from milepost.evals.text import result_line

    chosen, interrupted = load_suite(suite, only, level), False
    if chosen.left_out:
        tables = ", ".join(sorted({task.files[0].name for task in chosen.left_out}))
        _say([f"Questions left out: {len(chosen.left_out)}. Their tables are absent: {tables}"], err=True)
    with Evaluation.open(open_runs(config, here=True), chosen, overrides(**options), output) as evaluation:
        evaluation.on_status = lambda text: _say([text], err=True)
        left = sum(result.passed is None for result in evaluation.outcomes())
        _say([f"Tasks to run: {left} of {len(chosen.tasks)}. Results: {evaluation.results.path}"], err=True)
        try:
            asyncio.run(evaluation.run(jobs, lambda result: _say([result_line(result)], err=True)))
        except KeyboardInterrupt:
            interrupted = True
    outcomes = evaluation.outcomes()
    _summarise(evaluation.results, outcomes, as_json, left_out=[task.id for task in chosen.left_out])
    if any(result.passed is None for result in outcomes):
        _say(["Some tasks are not scored. Give the same command again to go on."], err=True)
        sys.exit(130 if interrupted else 1)


@eval_command.command("list")
@_suite
@_level
def list_tasks(suite: str | None, level: str | None) -> None:
    """List a suite's tasks."""
    from milepost.evals.suites import load_suite

    tasks = load_suite(suite, level=level).tasks
    _say(f"{task.id:<22} {task.level:<7} {' '.join(task.goal.split())[:70]}" for task in tasks)


@eval_command.command()
@_suite
@_only
@config_option
def verify(suite: str | None, only: tuple[str, ...], config: str | None) -> None:
    """Prove, with no model, that each check fails before any work and passes on the reference."""
    import asyncio

    from milepost.config.load import load_settings
    from milepost.evals.checking import flaws
    from milepost.evals.suites import load_suite

    settings, sound = load_settings(config), True
    for task in load_suite(suite, only).tasks:
        found = asyncio.run(flaws(task, settings.sandbox))
        _say(f"{task.id}: {flaw}" for flaw in found or ["sound"])
        sound = sound and not found
    sys.exit(0 if sound else 1)


@eval_command.command()
@click.argument("file")
@json_option
def report(file: str, as_json: bool) -> None:
    """Show a results file, task by task and in sum."""
    from milepost.evals.results import Results
    from milepost.evals.text import result_line

    results = Results.read(file)
    if not as_json:
        _say([*map(result_line, results.tasks.values()), ""])
    _summarise(results, list(results.tasks.values()), as_json)


@eval_command.command()
@click.argument("a")
@click.argument("b")
@json_option
def compare(a: str, b: str, as_json: bool) -> None:
    """Compare two results files task by task, with an exact paired test."""
    from milepost.evals import scores
    from milepost.evals.results import Results
    from milepost.evals.text import comparison_lines

    sides = {"A": Results.read(a), "B": Results.read(b)}
    comparison = scores.compare(*sides.values())
    if as_json:
        click.echo(json.dumps(comparison))
    else:
        _say(f"{name}: {one.path} ({one.header.harness}, {one.header.model})" for name, one in sides.items())
        _say(["", *comparison_lines(comparison)])


def _summarise(results: Results, outcomes: list[Result], as_json: bool, **more: Any) -> None:
    from milepost.evals.scores import summarise
    from milepost.evals.text import summary_lines

    header, summary = results.header, summarise(outcomes)
    if as_json:
        about = header.model_dump(include={"suite", "harness", "model"}) | {"file": str(results.path)}
        click.echo(json.dumps(about | summary | more | {"tasks": [one.model_dump() for one in outcomes]}))
    else:
        _say([f"Suite {header.suite}, {header.harness}, model {header.model}", *summary_lines(summary)])


def _say(lines: Iterable[str], *, err: bool = False) -> None:
    from milepost.interfaces.cli.views import show

    show(((line, "") for line in lines), err=err)
