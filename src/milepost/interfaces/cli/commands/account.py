from __future__ import annotations

from typing import TYPE_CHECKING

import click

from milepost.errors import UsageError
from milepost.interfaces.cli.options import config_option, open_runs
from milepost.messages import coded

if TYPE_CHECKING:
    from milepost.runs.accounts import Accounts

_name = click.argument("name", default="me")
_port = click.option(
    "--port", type=click.IntRange(1, 65535), metavar="N", help="Default: where `serve` last listened."
)


@click.group(name="account")
def account_command() -> None:
    """Manage the web app's accounts and API tokens. `me` is this machine's own user."""


@account_command.command()
@click.argument("name")
@click.option("--inherit", is_flag=True, help="Give it the runs and memory of the name's last holder.")
@_port
@config_option
def add(name: str, inherit: bool, port: int | None, config: str | None) -> None:
    """Make an account and print its one-time sign-in link."""
    _accounts(config).add(name, inherit=inherit)
    _print_link(name, port, config)


@account_command.command()
@_name
@click.option(
    "--reset-password", is_flag=True, help="Drop a forgotten password, so that a new one can be set."
)
@_port
@config_option
def link(name: str, reset_password: bool, port: int | None, config: str | None) -> None:
    """Print a sign-in link that works once, within a day."""
    if reset_password:
        _accounts(config).clear_password(name)
    _print_link(name, port, config)


@account_command.command()
@_name
@click.option("--label", default="command line", metavar="TEXT", help="What the token is for.")
@config_option
def token(name: str, label: str, config: str | None) -> None:
    """Print a new API token. It is not shown again."""
    click.echo(_accounts(config).issue("token", name, label))


@account_command.command("list")
@config_option
def list_(config: str | None) -> None:
    """List accounts with their tokens, sessions and links."""
    from datetime import datetime

    from milepost.reports.lines import printable

    accounts = _accounts(config)
    for name in accounts.names():
        click.echo(name)
        for held in accounts.credentials(name):
            created = datetime.fromtimestamp(held.created)
            click.echo(
                f"  {held.id}  {held.kind:<7}  {created:%Y-%m-%d %H:%M}  {printable(held.label)}".rstrip()
            )


@account_command.command()
@click.argument("credential", metavar="ID")
@config_option
def revoke(credential: str, config: str | None) -> None:
    """End a token, session or link, by the id that `list` shows."""
    accounts = _accounts(config)
    if not any(held.id == credential and accounts.revoke(held) for held in accounts.credentials()):
        raise UsageError(coded("account.unknown_credential", credential=repr(credential)))


@account_command.command()
@click.argument("name")
@config_option
def remove(name: str, config: str | None) -> None:
    """End an account's access. Its runs and memory stay, for `add --inherit`."""
    _accounts(config).remove(name)


def _accounts(config: str | None) -> Accounts:
    from milepost.runs.accounts import Accounts

    return Accounts(open_runs(config).records)


def _print_link(name: str, port: int | None, config: str | None) -> None:
    from milepost.config.load import load_settings
    from milepost.interfaces.web.addresses import LAST_SERVED, address

    served = (open_runs(config).records.record(*LAST_SERVED) or {}).get("server", {})
    server = load_settings(config, {"server": served | ({"port": port} if port else {})}).server
    click.echo(_accounts(config).sign_in_link(name, address(server)))
