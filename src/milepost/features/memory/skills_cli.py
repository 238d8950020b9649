from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from milepost.interfaces.cli.options import config_option, json_option, open_runs, settings_options
from milepost.messages import coded

if TYPE_CHECKING:
    from milepost.features.memory.skills import Skills


@click.group("skills")
def command() -> None:
    """List, distil, retire and roll back skills. The current folder is the project."""


@command.command("list")
@config_option
@json_option
def list_(config: str | None, as_json: bool) -> None:
    """List skills, with how many of the runs that used each one succeeded."""
    from milepost.text import brief

    skills = _open(config).list()
    lines = [
        f"{s.name:<24}  {s.status:<10}  {s.source:<7}  {s.successes}/{s.successes + s.failures}  "
        + brief(s.description, 60)
        for s in skills
    ]
    empty = "No skills yet. Put one in .agents/skills/NAME/SKILL.md, or run: milepost skills distil RUN"
    _print([vars(skill) for skill in skills] if as_json else None, lines or [empty])


@command.command()
@click.argument("name")
@config_option
@json_option
def show(name: str, config: str | None, as_json: bool) -> None:
    """Show a skill's instructions, and name its files."""
    skills = _open(config)
    skill = skills.show(name)
    files = list(skills.contents(skill))
    heading = [f"{skill.name} ({skill.status}): {skill.description}", f"In {skill.path}: {', '.join(files)}"]
    _print(vars(skill) | {"files": files} if as_json else None, [*heading, "", skill.body])


@command.command()
@click.argument("name")
@config_option
@json_option
def history(name: str, config: str | None, as_json: bool) -> None:
    """List a skill's changes and uses, oldest first."""
    records = _open(config).history(name)
    lines = [
        f"{line:>3}  {r.time[:10]}  {r.action:<11}  {r.status or '':<10}  {r.run:<12}  {r.detail}".rstrip()
        for line, r in enumerate(records, 1)
    ]
    _print([vars(record) for record in records] if as_json else None, lines or ["Never used or changed."])


@command.command()
@click.argument("run")
@settings_options
@json_option
def distil(run: str, **options: Any) -> None:
    """Turn a verified run into a skill, and validate it in a fresh sandbox."""
    from milepost.features.memory.distil import action_for, lesson_of
    from milepost.features.memory.files import require_learning
    from milepost.interfaces.cli.foreground import start

    runs = open_runs(options["config"])
    require_learning(runs.settings())
    run = lesson_of(runs.engine.store, runs.resolve(run), "").run
    action = action_for(run)
    start(coded("skill.goal", run=run), options | {"files": (), "workspace": None, "checks": ()}, action)


@command.command()
@click.argument("name")
@config_option
def approve(name: str, config: str | None) -> None:
    """Make an unreviewed or retired skill active."""
    _open(config).approve(name)
    click.echo(f"{name} is active.")


@command.command()
@click.argument("name")
@config_option
def retire(name: str, config: str | None) -> None:
    """Stop offering a skill to runs. Its files stay."""
    _open(config).retire(name)
    click.echo(f"{name} is retired.")


@command.command()
@click.argument("name")
@click.option("--to", type=click.IntRange(1), metavar="LINE", help="A line of the skill's history.")
@config_option
def rollback(name: str, to: int | None, config: str | None) -> None:
    """Undo a skill's last change, or go back to a line of its history."""
    record = _open(config).rollback(name, to)
    click.echo(f"Rolled back {record.detail}: {name} is {record.status}.")


def _open(config: str | None) -> Skills:
    from milepost.config.load import load_settings
    from milepost.features.memory.skills import Skills

    return Skills("", Path.cwd(), load_settings(config))


def _print(data: object, lines: list[str]) -> None:
    import json

    from milepost.reports.lines import printable

    click.echo(printable("\n".join(lines)) if data is None else json.dumps(data, ensure_ascii=False))
