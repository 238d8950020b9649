from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from milepost.disk import with_home
from milepost.interfaces.cli.options import (
    config_option,
    file_option,
    json_option,
    open_runs,
    recipe_options,
    settings_options,
    task_options,
    together,
)
from milepost.interfaces.cli.telling import tell, word, worded
from milepost.messages import coded

if TYPE_CHECKING:
    from milepost.features.schedules.book import RecipeJob, Schedule, Schedules
    from milepost.runs.service import Runs

_name = click.argument("name", metavar="ID")
_OVERLAPS = click.Choice(["skip", "queue", "allow"])
_when = together(
    click.option("--cron", metavar="EXPRESSION", help="Five fields, such as '0 9 * * 1-5'."),
    click.option("--every", metavar="INTERVAL", help="Such as 30m, 1h30m or 2d."),
    click.option(
        "--at", metavar="TIME", help="Once, such as 2030-01-31T09:00. With --every, the first time."
    ),
    click.option("--zone", metavar="NAME", help="Such as Europe/Berlin. Default: this machine's."),
)


@click.group("schedule")
def command() -> None:
    """Start runs on a cron expression, at an interval or once."""


@command.command()
@click.argument("task", required=False)
@click.option("--recipe", metavar="NAME", help="Run this recipe, in place of a TASK.")
@click.option("--watch", metavar="FOLDER", help="The recipe gets its newest file. It may end in a pattern.")
@click.option(
    "--on-arrival", is_flag=True, help="Run for each new file. The default with --watch and no time."
)
@recipe_options
@_when
@click.option(
    "--overlap", type=_OVERLAPS, default="skip", help="When the run before is still going. Default: skip."
)
@task_options
def add(task: str | None, config: str | None, as_json: bool, **options: Any) -> None:
    """Schedule a task or a recipe. It keeps a copy of its files and settings; the limits hold for each run."""
    import sys
    import time
    from pathlib import Path

    from milepost.config.load import overrides
    from milepost.features.schedules.timing import read_timing

    runs, goal = open_runs(config), sys.stdin.read() if task == "-" else task or ""
    recipe = _recipe(task, options, fleet=bool(runs.settings().fleet.temporal))
    if recipe:
        runs.share("")
    zone = options.pop("zone") or runs.settings().timezone
    timing = read_timing(
        time.time(), zone=zone, **{name: options.pop(name) for name in ("cron", "every", "at")}
    )
    inputs = {name: options.pop(name) for name in ("files", "workspace", "checks", "overlap")}
    schedule = _schedules(runs).add(
        goal, timing, **inputs, changes=overrides(**options), project=Path.cwd(), recipe=recipe
    )
    _show(schedule, as_json)
    if not as_json and not runs.settings().fleet.temporal:
        tell(coded("schedule.cli.fires"))


def _recipe(task: str | None, options: dict[str, Any], *, fleet: bool) -> RecipeJob | None:
    """Takes the recipe's options out of `options`."""

    from milepost.features.schedules.book import RecipeJob

    name, watch, on_arrival = (options.pop(key) for key in ("recipe", "watch", "on_arrival"))
    given = {key: options.pop(key) for key in ("urls", "parameters", "repair")}
    if (task is None) == (name is None):
        raise click.UsageError(coded("schedule.task_or_recipe"))
    if name is None:
        if watch or on_arrival or given["urls"] or given["parameters"] or not given["repair"]:
            raise click.UsageError(coded("schedule.recipe_options"))
        return None
    if (watch or on_arrival) and not any(options[key] for key in ("cron", "every", "at")):
        on_arrival, options["every"] = True, "1m" if fleet else "2s"
    place = watch and str(with_home(watch).resolve())
    return RecipeJob(name=name, watch=place, on_arrival=on_arrival, **given)


@command.command()
@_name
@click.option("--task", metavar="TEXT", help="The new task.")
@_when
@click.option("--overlap", type=_OVERLAPS, help="When the run before is still going.")
@click.option("--check", "checks", multiple=True, metavar="COMMAND", help="These replace its checks.")
@file_option
@settings_options
@json_option
def edit(name: str, task: str | None, config: str | None, as_json: bool, **options: Any) -> None:
    """Change what is given, and keep the rest. Files replace those that it had."""
    import time

    from milepost.config.load import overrides
    from milepost.features.schedules.timing import retimed

    book = _schedules(open_runs(config))
    when = {key: options.pop(key) for key in ("cron", "every", "at", "zone")}
    inputs = {key: options.pop(key) or None for key in ("files", "checks", "overlap")}
    timing = retimed(book.get(name).timing, time.time(), **when)
    _show(book.edit(name, goal=task, timing=timing, **inputs, changes=overrides(**options)), as_json)


@command.command("list")
@config_option
@json_option
def list_(config: str | None, as_json: bool) -> None:
    """List every account's schedules."""
    runs = open_runs(config)
    schedules = _schedules(runs).all()
    if not schedules and not as_json:
        tell(coded("schedule.cli.none"))
    for schedule in schedules:
        last = next(filter(runs.exists, schedule.runs[:1]), None)
        _show(schedule, as_json, f" ({word(runs.status(last).summary.ending)})" if last else "")


@command.command()
@_name
@config_option
def pause(name: str, config: str | None) -> None:
    """Start no more runs until it is resumed."""
    _show(_schedules(open_runs(config)).pause(name))


@command.command()
@_name
@config_option
def resume(name: str, config: str | None) -> None:
    """Go on from the next occurrence."""
    _show(_schedules(open_runs(config)).resume(name))


@command.command()
@_name
@config_option
def remove(name: str, config: str | None) -> None:
    """Delete a schedule. Its runs stay."""
    _schedules(open_runs(config)).remove(name)
    tell(coded("cli.removed", name=name))


@command.command()
@config_option
def run(config: str | None) -> None:
    """Fire schedules, and serve chat and notices, in the foreground. `serve` does this too."""
    from milepost.features.schedules.background import beside, publish_all
    from milepost.interfaces.chat.service import chatting
    from milepost.interfaces.cli.background import stay

    runs = open_runs(config)
    if runs.settings().fleet.temporal:
        publish_all(runs)
        tell(coded("schedule.cli.published"))
    else:
        stay(runs, [chatting, beside], lambda: tell(coded("schedule.cli.firing")))


def _show(schedule: Schedule, as_json: bool = False, ending: str = "") -> None:
    from milepost.features.schedules.view import ScheduleView
    from milepost.text import brief

    if as_json:
        return click.echo(ScheduleView.of(schedule).model_dump_json())
    on_arrival = (job := schedule.recipe) and job.on_arrival
    due = schedule.next and not on_arrival and f"{schedule.timing.local(schedule.next):%Y-%m-%d %H:%M %Z}"
    facts = [
        coded("schedule.cli.on_arrival") if on_arrival else schedule.timing.said,
        coded("schedule.cli.watching", folder=job.watch) if job and job.watch else "",
        coded("schedule.cli.next", time=due) if due else "",
        coded("schedule.cli.last", run=schedule.runs[0] + ending) if schedule.runs else "",
        coded("schedule.cli.skipped", count=schedule.skipped) if schedule.skipped else "",
        coded("schedule.cli.account", name=schedule.owner) if schedule.owner else "",
    ]
    tell(f"{schedule.id}  {word(schedule.status, 6)}  {brief(worded(schedule.title), 60)}")
    tell(f"{'':<18}{', '.join(worded(fact) for fact in facts if fact)}")
    if schedule.problem:
        tell(" " * 18 + worded(coded("schedule.cli.problem", cause=worded(schedule.trouble))))


def _schedules(runs: Runs) -> Schedules:
    from milepost.features.schedules.book import Schedules

    return Schedules.of(runs)


commands = [command]
