from __future__ import annotations

from typing import TYPE_CHECKING

import click

from milepost.errors import UsageError
from milepost.interfaces.cli.options import config_option, json_option, open_runs
from milepost.messages import coded

if TYPE_CHECKING:
    from milepost.runs.records import Records


@click.group(name="chat", invoke_without_command=True)
@config_option
@click.pass_context
def chat_command(context: click.Context, config: str | None) -> None:
    """Serve chat channels and send notices, in the foreground. `serve` does this too."""
    if context.invoked_subcommand:
        return
    from milepost.interfaces.chat.service import chatting, is_set_up
    from milepost.interfaces.cli.background import stay

    runs = open_runs(config)
    if not is_set_up(runs.settings().chat):
        raise UsageError(coded("chat.not_set"))
    stay(runs, [chatting], lambda: click.echo("Serving chat and notices. Stop with Ctrl-C."))


@chat_command.command()
@click.argument("channel")
@config_option
def setup(channel: str, config: str | None) -> None:
    """Walk through making a bot, and test it: feishu, lark, dingtalk, slack, discord, matrix, email, telegram."""
    from milepost.interfaces.cli.chat_setup import set_up

    parent = click.get_current_context().parent
    set_up(
        channel.lower().replace("e-mail", "email"), config or (parent.params["config"] if parent else None)
    )


@chat_command.command()
@click.argument("account", default="me")
@config_option
def pair(account: str, config: str | None) -> None:
    """Print a code that pairs one sender with an account, within an hour."""
    from milepost.interfaces.chat.admission import new_code

    click.echo(f"Send this to the bot within an hour: /pair {new_code(_store(config), account)}")
    click.echo("In Slack and Matrix, write ! in place of /.", err=True)


@chat_command.command()
@config_option
def people(config: str | None) -> None:
    """List the paired senders."""
    from milepost.interfaces.chat.admission import PEOPLE

    found = _store(config).records(PEOPLE)
    lines = [f"{who}  {person['owner'] or 'me'}  {person['name']}" for who, person in found.items()]
    _print(lines, "Nobody is paired. Get a code with: milepost chat pair")


@chat_command.command()
@click.argument("sender")
@config_option
def unpair(sender: str, config: str | None) -> None:
    """Stop listening and writing to a sender, named as `people` shows it."""
    from milepost.interfaces.chat import admission

    admission.unpair(_store(config), sender)


@chat_command.command()
@config_option
@json_option
def drops(config: str | None, as_json: bool) -> None:
    """List the latest 200 dropped messages, each with its reason."""
    import json

    from milepost.interfaces.chat import admission

    found = admission.drops(_store(config))
    if as_json:
        return _print([json.dumps(drop) for drop in found])
    lines = [
        f"{_time(drop['time'])}  {drop['reason']}  {drop['sender']}  {drop['name']}"
        + (f"  in {drop['group']}" if "group" in drop else "")
        for drop in found
    ]
    _print(lines, "No message has been dropped.")


@chat_command.command()
@click.option("--retry", is_flag=True, help="Try the failed ones again now.")
@click.option("--clear", is_flag=True, help="Forget those that were given up.")
@config_option
@json_option
def outbox(retry: bool, clear: bool, config: str | None, as_json: bool) -> None:
    """List the messages and notices that have not arrived, and why."""
    import json

    from milepost.runs.outbox import clear_given_up, retry_all, undelivered

    store = _store(config)
    if clear:
        clear_given_up(store)
    if retry:
        retry_all(store)
    lines = []
    for delivery in undelivered(store):
        facts = delivery.model_dump(include={"via", "to", "attempts", "due", "problem", "given_up"})
        state = (
            "given up"
            if delivery.given_up
            else f"next try {_time(delivery.due)}"
            if delivery.due
            else "queued"
        )
        message = delivery.message
        what = (message.title or message.file or message.text)[:60]
        line = (
            f"{delivery.via} {delivery.to}  {what}  [{state}; {delivery.attempts} failed]  {delivery.problem}"
        )
        lines.append(json.dumps(facts | {"run": message.run}) if as_json else line)
    _print(lines, "" if as_json else "Everything has been delivered.")


def _store(config: str | None) -> Records:
    parent = click.get_current_context().parent
    return open_runs(config or (parent.params["config"] if parent else None)).records


def _time(instant: float) -> str:
    from datetime import datetime

    return f"{datetime.fromtimestamp(instant):%Y-%m-%d %H:%M:%S}"


def _print(lines: list[str], otherwise: str = "") -> None:
    from milepost.reports.lines import printable

    for line in lines or filter(None, [otherwise]):
        click.echo(printable(line.replace("\n", " ")).rstrip())
