from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from milepost.disk import with_home
from milepost.interfaces.cli.options import config_option, json_option, task_options
from milepost.messages import coded, message_of

if TYPE_CHECKING:
    from milepost.config import Settings

_sandbox_option = click.option("--sandbox", type=click.Choice(["auto", "bwrap", "docker", "podman"]))


@click.group("toolbox")
def command() -> None:
    """Turn code repositories into tools, and use them."""


@command.command()
@click.argument("source")
@click.option("--task", default="", metavar="TEXT", help="What the tool is needed for.")
@task_options
def add(source: str, task: str, **options: Any) -> None:
    """Set up and store SOURCE: a folder, or NAME, OWNER/NAME or a URL with an optional @REVISION."""
    from milepost.errors import MilepostError, UsageError
    from milepost.events import ToolCall
    from milepost.features.toolbox import sources
    from milepost.interfaces.cli.foreground import start
    from milepost.sandbox.layers import backend_kind

    settings = _settings(options["config"], sandbox=options["sandbox"])
    backend_kind(settings.sandbox)
    if options["checks"]:
        raise UsageError(coded("tool.own_check"))
    folder = with_home(source)
    if source and folder.is_dir():
        source = str(folder.resolve())
    elif source.startswith(("/", "./", "../", "~")):
        raise UsageError(coded("tool.not_a_folder", source=source))
    try:
        sources.parse(source, settings.toolbox.github_url)
    except MilepostError as error:
        raise UsageError(message_of(error)) from None
    arguments = {"name": sources.ADD, "arguments": {"source": source, "task": task}}
    start(
        coded("tool.goal", source=source), options, ToolCall(id="add", name="call_tool", arguments=arguments)
    )


@command.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the stored tools."""
    import json

    from milepost.features.toolbox.stored_tools import Toolbox
    from milepost.reports.lines import printable
    from milepost.text import brief

    tools = Toolbox().list()
    for name in sorted(set(Toolbox().names()) - {tool.name for tool in tools}):
        click.echo(f"{name} cannot be read. See: milepost toolbox show {name}", err=True)
    if as_json:
        click.echo(json.dumps([tool.model_dump(mode="json") for tool in tools], ensure_ascii=False))
        return
    for tool in tools:
        click.echo(f"{tool.name:<20} {tool.commit[:7]}  {printable(brief(tool.description, 80))}")
    if not tools:
        click.echo("No tools yet. Add one with: milepost toolbox add SOURCE")


@command.command()
@click.argument("name")
@json_option
def show(name: str, as_json: bool) -> None:
    """Show a tool's source, usage, experience and patches."""
    from milepost.features.toolbox.stored_tools import Toolbox
    from milepost.reports.lines import printable

    tool = Toolbox().get(name)
    if as_json:
        click.echo(tool.model_dump_json())
        return
    fields = {
        "Name": tool.name,
        "Description": tool.description,
        "Source": f"{tool.source} at {tool.commit}",
        "Licence": tool.licence,
        "Python": f"{tool.python}, {len(tool.requirements)} packages",
        "Debian packages": " ".join(tool.debian_packages),
        "Usage": tool.usage,
        "Smoke test": tool.smoke_test,
        "Experience": "".join(f"\n- {note}" for note in tool.experience),
        "Patches": "\n" + (Toolbox().folder_of(name) / "changes.patch").read_text("utf-8", "replace"),
    }
    click.echo(printable("\n".join(f"{key}: {text}" for key, text in fields.items() if text.strip())))


@command.command(context_settings={"ignore_unknown_options": True})
@click.argument("name")
@click.argument("words", metavar="-- COMMAND...", nargs=-1, required=True, type=click.UNPROCESSED)
@click.option("--timeout", type=click.FloatRange(0, min_open=True), metavar="SECONDS", help="Default: none.")
@click.option("--network", type=click.Choice(["ask", "public", "none"]), help="What the tool may reach.")
@_sandbox_option
@config_option
def run(name: str, words: tuple[str, ...], timeout: float | None, config: str | None, **options: Any) -> None:
    """Run a command of a tool on the current folder. A single argument is read as a line of bash."""
    import asyncio
    import shlex

    from milepost.features.toolbox.stored_tools import Toolbox, run_attached

    line = words[0] if len(words) == 1 else shlex.join(words)
    settings, a_year = _settings(config, **options).sandbox, 365 * 86_400
    try:
        seconds = min(timeout or a_year, a_year)
        result = asyncio.run(run_attached(Toolbox(), name, line, Path.cwd(), settings, seconds))
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    click.echo(result.output, err=True, nl=False)
    if result.timed_out:
        click.echo(f"Timed out after {seconds:g} s.", err=True)
    raise SystemExit(124 if result.exit_code is None else result.exit_code)


@command.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
@_sandbox_option
@config_option
def verify(names: tuple[str, ...], config: str | None, **options: Any) -> None:
    """Run the smoke tests of these tools, or of all, each in a fresh sandbox."""
    import asyncio

    from milepost.errors import MilepostError
    from milepost.features.toolbox.stored_tools import Toolbox
    from milepost.features.toolbox.storing import try_out, verdict
    from milepost.reports.lines import printable

    toolbox, settings, failed = Toolbox(), _settings(config, **options), False
    for folder in [toolbox.folder_of(name) for name in names or toolbox.names()]:
        try:
            result = asyncio.run(try_out(folder / "layer", toolbox.get(folder.name).smoke_test, settings))
            problem = "" if result.exit_code == 0 else f"{verdict(result)}\n{result.output}"
        except MilepostError as error:
            problem = str(error)
        click.echo(printable(f"{folder.name}: {problem.strip() or 'passed'}"))
        failed = failed or bool(problem)
    raise SystemExit(int(failed))


@command.command()
@click.argument("name")
def remove(name: str) -> None:
    """Delete a tool."""
    from milepost.features.toolbox.stored_tools import Toolbox

    Toolbox().remove(name)
    click.echo(f"Removed {name}.")


@command.command()
@click.argument("name")
@click.argument("folder", required=False, type=click.Path(path_type=Path))
def export(name: str, folder: Path | None) -> None:
    """Write a Dockerfile that rebuilds a tool, with what it copies, into FOLDER (default: NAME-docker)."""
    from milepost.features.toolbox.export import export as write
    from milepost.features.toolbox.stored_tools import Toolbox

    click.echo(write(Toolbox(), name, folder or Path(f"{name}-docker")))


def _settings(config: str | None, **options: Any) -> "Settings":
    from milepost.config.load import load_settings

    settings = load_settings(config)
    chosen = {"backend": options.get("sandbox"), "network": options.get("network")}
    sandbox = settings.sandbox.model_copy(update={key: value for key, value in chosen.items() if value})
    return settings.model_copy(update={"sandbox": sandbox})


commands = [command]
