"""`milepost chat setup`: from no bot to a pairing code."""

from __future__ import annotations

import asyncio
import os

import click

from milepost.config import keys
from milepost.config.load import load_settings
from milepost.config.save import save_table
from milepost.interfaces.chat.admission import new_code
from milepost.interfaces.chat.channels import catalog
from milepost.interfaces.chat.channels.catalog import guide_to
from milepost.interfaces.cli.options import open_runs
from milepost.messages import language_of_locale


def set_up(name: str, config: str | None) -> None:
    """Nothing is written until the connection works."""
    known = catalog.configured(load_settings(config).chat).get(name)
    guide = guide_to(name, language_of_locale(), known)
    for number, step in enumerate(guide.steps, 1):
        click.echo(f"{number}. {step}")
    if guide.permissions:
        click.echo(f"Permissions: {', '.join(guide.permissions)}")
    table = (
        known
        if known is not None
        else {k: click.prompt(label).strip() for k, label in guide.questions.items()}
    )
    variables = [table.get(key, default) for key, default in guide.variables.items()]
    typed = {v: click.prompt(v, hide_input=True) for v in variables if not keys.read(v)}
    os.environ.update(typed)
    click.echo(f"✓ Connected: {asyncio.run(catalog.check(name, table))}")
    for variable, value in typed.items():
        keys.save(variable, value)
    if known is None:
        save_table(f"chat.{name}", table, config)
    code = new_code(open_runs(config).records, "me")
    click.echo(
        f"Start `milepost chat` or `milepost serve`, and send this to the bot within an hour: !pair {code}"
    )
