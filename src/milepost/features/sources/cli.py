"""`milepost source`."""

from __future__ import annotations

from typing import Any

import click

from milepost.interfaces.cli.options import json_option
from milepost.interfaces.cli.telling import tell, worded
from milepost.messages import coded


@click.group("source")
def command() -> None:
    """Add databases that runs may ask."""


@command.command()
@click.argument("name")
@click.argument("url")
@click.option("--writable", is_flag=True, help="Allow writes, each of which you are asked to approve.")
@click.option(
    "--ask-password", is_flag=True, help="Type the password, to keep it out of the shell's history."
)
@click.option(
    "--timeout",
    type=click.IntRange(1, 86_400),
    metavar="SECONDS",
    help="For one statement. Default: 600.",
)
@click.option("--max-rows", type=click.IntRange(1), metavar="N", help="In one snapshot. Default: 10,000,000.")
def add(name: str, url: str, ask_password: bool, **options: Any) -> None:
    """Store the database at URL, such as postgresql://user:password@host/db or sqlite:///data/shop.db."""
    from milepost.features.sources.registry import Sources

    password = (
        click.prompt(worded(coded("source.password")), hide_input=True, err=True) if ask_password else ""
    )
    Sources().add(name, url, password=password, **{key: value for key, value in options.items() if value})
    tell(coded("source.added", name=name))


@command.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the sources, without their passwords."""
    import json

    from milepost.features.sources.registry import Sources

    sources = Sources().all()
    if as_json:
        click.echo(json.dumps([source.shown() for source in sources], ensure_ascii=False))
        return
    for source in sources:
        access = coded("source.writable") if source.writable else coded("source.read_only")
        click.echo(f"{source.name}  {source.url}  {worded(access)}")
    if not sources:
        tell(coded("source.none"), err=True)


@command.command()
@click.argument("name")
def test(name: str) -> None:
    """Connect, and count the tables that can be read."""
    from milepost.features.sources.asking import catalogue
    from milepost.features.sources.registry import Sources

    found = catalogue(Sources().get(name))
    tell(coded("source.works", name=name, dialect=found.dialect, tables=len(found.tables)))


@command.command()
@click.argument("name")
def remove(name: str) -> None:
    """Forget a source and its password. The database is left as it is."""
    from milepost.features.sources.registry import Sources

    Sources().remove(name)
    tell(coded("source.removed", name=name))


commands = [command]
