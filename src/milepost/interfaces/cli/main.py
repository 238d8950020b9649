"""The `milepost` command: finds subcommands, and turns errors into one line and an exit code."""

import gc
import io
import os
import sys
from importlib import import_module
from pathlib import Path

import click

from milepost import plugins
from milepost.errors import MilepostError, MissingExtra
from milepost.interfaces.cli import commands
from milepost.interfaces.cli.telling import worded
from milepost.messages import Coded, coded

_EXTRAS = {
    "fastapi": "web",
    "uvicorn": "web",
    "mcp": "mcp",
    "acp": "acp",
    "temporalio": "fleet",
    "psycopg": "fleet",
    "boto3": "fleet",
    "prometheus_client": "fleet",
    "apprise": "chat",
    "opentelemetry": "otel",
}
_COMMANDS = {
    "running": ("run", "verify", "demo", "talk", "resume", "fork", "stop"),
    "history": ("runs", "show", "diff", "replay", "export", "import"),
    "cleanup": ("undo", "delete", "gc"),
    "servers": ("serve", "mcp", "acp"),
    "account": ("account",),
    "chat": ("chat",),
    "doctor": ("doctor",),
    "eval": ("eval",),
}
"""By the module under commands/ that has each as NAME_command."""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted([*(name for names in _COMMANDS.values() for name in names), *_of_features()])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module, names in _COMMANDS.items():
            if cmd_name in names:
                found = import_module(f"{commands.__name__}.{module}")
                command: click.Command = getattr(found, f"{cmd_name}_command")
                return command
        return _of_features().get(cmd_name)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            if not isinstance(error.message, Coded):
                raise
            text = error.format_message().replace(error.message, worded(error.message))
            raise click.UsageError(text, error.ctx) from None


def _of_features() -> dict[str, click.Command]:
    return {command.name: command for feature in plugins.modules("cli") for command in feature.commands}


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="milepost")
def cli() -> None:
    """Give it a goal and files; get back checked work, an answer and the bill."""


def main() -> None:
    # Start-up makes many objects and little garbage; and pydantic would search every package for plug-ins.
    gc.set_threshold(50_000)
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    for name in ("stdout", "stderr"):
        if (stream := getattr(sys, name)) is None:
            setattr(sys, name, Path(os.devnull).open("w"))  # noqa: SIM115
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(
                errors="backslashreplace", encoding=stream.encoding if stream.isatty() else "utf-8"
            )
    if sys.platform == "win32":
        _fail(coded("sandbox.needs_wsl"), 2)
    in_a_terminal = sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()
    alone = in_a_terminal and sys.argv[1:2] in ([], ["-c"], ["--continue"])
    try:
        cli(["talk", *sys.argv[1:]] if alone else None, prog_name="milepost")
    except MilepostError as error:
        _fail(error, error.exit_code)
    except ModuleNotFoundError as error:
        if (error.name or "").startswith("milepost.features."):
            _fail(
                coded("plugin.no_feature", name=str(error.name).split(".")[2]),
                2,
            )
        if (extra := _EXTRAS.get((error.name or "").partition(".")[0])) is None:
            raise
        _fail(MissingExtra("This needs", extra), MissingExtra.exit_code)
    except OSError as error:
        _fail(coded("disk.failed.command", cause=error), 1)


def _fail(message: Exception | str, code: int) -> None:
    from milepost import secrets

    click.echo(worded(coded("cli.error", cause=secrets.redact(worded(message)))), err=True)
    sys.exit(code)
