"""Options that several commands share."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from milepost.disk import with_home
from milepost.interfaces.cli import piped
from milepost.messages import coded

if TYPE_CHECKING:
    from milepost.runs.service import Runs

F = TypeVar("F", bound=Callable[..., Any])


def together(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def _price(_context: click.Context, _parameter: click.Parameter, text: str | None) -> dict[str, float] | None:
    if text is None:
        return None
    try:
        return dict(zip(("input", "output"), map(float, text.split(",")), strict=True))
    except ValueError:
        raise click.BadParameter(coded("cli.price")) from None


def _absolute(_context: click.Context, _parameter: click.Parameter, text: str | None) -> str | None:
    return text and str(with_home(text).resolve())


def _pairs(_context: click.Context, _parameter: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in text for text in texts):
        raise click.BadParameter(coded("cli.parameter"))
    return dict(text.split("=", 1) for text in texts)


def _schema(_context: click.Context, _parameter: click.Parameter, file: str | None) -> str | None:
    if file is None:
        return None
    import json

    from milepost.config.run import schema_text

    try:
        return schema_text(json.loads(with_home(file).read_bytes()))
    except OSError as error:
        raise click.BadParameter(coded("cli.unreadable", file=file, strerror=error.strerror)) from None
    except (ValueError, RecursionError) as error:
        raise click.BadParameter(coded("cli.bad_schema", file=file, cause=error)) from None


def _note_answer_only(context: click.Context, _parameter: click.Parameter, wanted: bool) -> None:
    context.meta["answer only"] = wanted


answer_only_option = click.option(
    "--answer-only",
    is_flag=True,
    expose_value=False,
    callback=_note_answer_only,
    help="Write the answer, and nothing else, to standard output. A disputed answer is held back.",
)
result_options = together(
    click.option(
        "--output-schema", metavar="FILE", callback=_schema, help="A JSON Schema that the answer must fit."
    ),
    answer_only_option,
)
config_option = click.option(
    "--config", metavar="FILE", help="Settings, in place of MILEPOST_HOME/config.toml."
)
json_option = click.option(
    "--json", "as_json", is_flag=True, help="Write JSON, and nothing else, to standard output."
)
file_option = click.option(
    "--file",
    "files",
    multiple=True,
    metavar="PATH",
    callback=piped.saved,
    help="A file, folder or zip to hand in; - is standard input.",
)
settings_options = together(
    click.option("--model", metavar="PROVIDER/NAME", help="Also: local, manual, or a name from the config."),
    click.option("--base-url", metavar="URL", help="The model server's address."),
    click.option("--api-key-env", metavar="VARIABLE", help="The variable with the key for that address."),
    click.option(
        "--tool-mode", type=click.Choice(["auto", "native", "json"]), help="How the model calls tools."
    ),
    click.option("--context-window", type=click.IntRange(1), metavar="TOKENS", help="The model's window."),
    click.option("--price", metavar="IN,OUT", callback=_price, help="Dollars per million tokens."),
    click.option("--max-cost", type=click.FloatRange(0), metavar="USD", help="Default: 5."),
    click.option(
        "--max-tokens", type=click.IntRange(1), metavar="N", help="Input plus output, over the run."
    ),
    click.option("--max-steps", type=click.IntRange(1), metavar="N", help="Model calls. Default: 300."),
    click.option(
        "--max-time", type=click.FloatRange(0, min_open=True), metavar="SECONDS", help="Default: 7200."
    ),
    click.option(
        "--approve", type=click.Choice(["never", "risky", "always"]), help="When to ask. Default: risky."
    ),
    click.option(
        "--audit",
        type=click.Choice(["auto", "always", "never"]),
        help="When a second conversation works the figures out again. Default: auto.",
    ),
    click.option(
        "--may-change",
        multiple=True,
        metavar="GLOB",
        help="Tests or inputs that the task is meant to change.",
    ),
    click.option("--sandbox", type=click.Choice(["auto", "bwrap", "docker", "podman", "none"])),
    click.option(
        "--network",
        type=click.Choice(["ask", "public", "none"]),
        help="What the sandbox may reach. Default: ask.",
    ),
    click.option("--allow-host", "allow_hosts", multiple=True, metavar="HOST", help="Reachable in any case."),
    click.option("--source", "sources", multiple=True, metavar="NAME", help="A database that it may ask."),
    click.option("--mcp-config", metavar="FILE", callback=_absolute, help="An mcpServers file."),
    config_option,
)
conversation_options = together(
    file_option,
    click.option("--workspace", metavar="DIR", help="Work on this folder in place."),
    click.option(
        "--check", "checks", multiple=True, metavar="COMMAND", help="Must pass for the run to be done."
    ),
    click.option("--no-plan", "plan", flag_value=False, default=None, help="Run the inner loop alone."),
    click.option("--review-plan", flag_value=True, default=None, help="Show the plan before work starts."),
    click.option("--no-learn", "learn", flag_value=False, default=None, help="Change nothing in memory."),
    settings_options,
)
task_options = together(conversation_options, json_option)
recipe_options = together(
    click.option("--url", "urls", multiple=True, metavar="URL", help="An input to fetch."),
    click.option(
        "--set", "parameters", multiple=True, metavar="NAME=VALUE", callback=_pairs, help="A parameter."
    ),
    click.option(
        "--no-repair", "repair", flag_value=False, default=True, help="Fail when something has changed."
    ),
)


def open_runs(
    config: str | None = None, changes: dict[str, Any] | None = None, *, here: bool = False
) -> Runs:
    from milepost.config.load import load_settings
    from milepost.runs.service import Runs

    settings = load_settings(config, changes)
    return Runs(lambda: settings, here=here)
