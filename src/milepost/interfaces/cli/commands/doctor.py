import shutil
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from typing import TYPE_CHECKING

import click

from milepost.errors import MilepostError, MissingExtra
from milepost.installation import install_command
from milepost.interfaces.cli.options import config_option
from milepost.messages import coded

if TYPE_CHECKING:
    from milepost.config import Settings

Row = tuple[str, bool | None, str]
_MARKS = {True: ("✓", "green"), False: ("✗", "red"), None: ("-", "yellow")}
_EXTRAS = {
    "local": "xllamacpp",
    "web": "fastapi",
    "mcp": "mcp",
    "acp": "acp",
    "embeddings": "fastembed",
    "chat": "apprise",
    "feishu": "lark_oapi",
    "dingtalk": "dingtalk_stream",
    "slack": "slack_sdk",
    "discord": "discord",
    "matrix": "nio",
    "email": "imapclient",
    "fleet": "temporalio",
    "otel": "opentelemetry",
}
_LOW_DISK = 2**30


@click.command(name="doctor")
@config_option
@click.option("--live", is_flag=True, help="Make a few cheap real calls to the model, and say what works.")
@click.option("--model", metavar="PROVIDER/NAME", help="The model to check, in place of the config's.")
@click.option("--base-url", metavar="URL", help="The model's server.")
@click.option("--api-key-env", metavar="VARIABLE", help="The variable with the key for that server.")
def doctor_command(config: str | None, live: bool, model: str | None, **way: str | None) -> None:
    """Check the config, store, model and sandbox, and say how to mend what is wrong."""
    chosen = {key: value for key, value in {"name": model, **way}.items() if value}
    healthy = True
    for name, ok, detail in _examine(config, chosen, live):
        healthy &= ok is not False
        mark, colour = _MARKS[ok]
        click.echo(f"{click.style(mark, fg=colour)} {name}: {detail}")
    sys.exit(0 if healthy else 1)


def _examine(config: str | None, model: dict[str, str], live: bool) -> Iterator[Row]:
    from milepost.config import Settings
    from milepost.config.load import config_file, load_settings, overlay
    from milepost.sandbox import diagnose

    try:
        settings, path = load_settings(config), config_file(config)
        yield "config", True, str(path) if path.exists() else f"the defaults; {path} does not exist"
    except MilepostError as error:
        settings = Settings()
        yield "config", False, str(error)
    if model:
        settings = overlay(settings, {"model": model})
    usable = True
    for name, probe in (("store", _store), ("model", _model)):
        try:
            yield name, True, probe(settings)
        except (MilepostError, OSError) as error:
            usable &= name != "model"
            yield name, False, str(error)
    if live and usable:
        yield from _live(settings)
    for finding in diagnose(settings.sandbox):
        yield finding.name, finding.ok, f"{finding.detail} {finding.fix}".strip()
    yield from _channels(settings)
    present = [extra for extra, module in _EXTRAS.items() if find_spec(module)]
    yield "extras", True, ", ".join(present) or "none"


def _key_variables() -> str:
    from milepost.models.presets import PRESETS

    return ", ".join(p.key_variables[0] for p in PRESETS.values() if p.default_model and p.key_variables)


def _channels(settings: "Settings") -> Iterator[Row]:
    import asyncio

    from milepost.interfaces.chat.channels import catalog

    for name, table in catalog.configured(settings.chat).items():
        try:
            yield f"chat.{name}", True, asyncio.run(catalog.check(name, table))
        except MilepostError as error:
            yield f"chat.{name}", False, str(error)


def _store(settings: "Settings") -> str:
    from milepost.runs.service import Runs

    runs = Runs(lambda: settings, here=True)
    runs.exists("probe")
    free = shutil.disk_usage(runs.home).free
    if free < _LOW_DISK:
        raise MilepostError(coded("disk.nearly_full", free=f"{free / 2**20:.0f}", home=runs.home))
    return f"{runs.home}, {free / 2**30:.0f} GB free"


def _model(settings: "Settings") -> str:
    from milepost.config.load import overlay
    from milepost.engine.roster import Roster
    from milepost.models import default_model_name

    name = settings.model.name or default_model_name()
    if name == "local":
        from milepost.models.local.choice import describe_default
        from milepost.models.local.server import server_program

        try:
            server_program()
        except MissingExtra:
            raise MilepostError(
                coded("model.none_set", key_variables=_key_variables(), value=install_command("local"))
            ) from None
        return f"{describe_default()}. For a hosted model, set one of {_key_variables()}."
    models = Roster(overlay(settings, {"model": {"name": name}}))
    models.check()
    model = models.get()
    price = model.price()
    cost = f"${price.input:g} in and ${price.output:g} out per million" if price else "no listed price"
    return f"{name}, window {model.info.context_window:,} tokens, {cost}"


def _live(settings: "Settings") -> Iterator[Row]:
    import asyncio

    from milepost.engine import dispatch
    from milepost.engine.actor_role import submit
    from milepost.engine.catalog import call_tool, find_tools
    from milepost.engine.planner import PLANNING_TOOLS
    from milepost.engine.roster import Roster
    from milepost.models import open_model
    from milepost.models.probe import Probe
    from milepost.reports.lines import bill, printable

    chosen = Roster(settings).settings_of("").model_copy(update={"retries": 1})
    model = open_model(chosen, settings.prompts)
    # A guess from the name is what is being tested; the user's own word stands.
    seeing = open_model(chosen.model_copy(update={"vision": chosen.vision is not False}), settings.prompts)
    tools = [*PLANNING_TOOLS, *dispatch.SANDBOX_TOOLS.values(), find_tools, call_tool, submit]
    probe = Probe(model, seeing, [tool.spec for tool in tools])
    findings = probe.findings()

    async def following() -> Row | None:
        found = await anext(findings, None)
        return (found.name, found.ok, printable(found.detail)) if found else None

    with asyncio.Runner() as runner:
        try:
            while row := runner.run(following()):
                yield row
        finally:
            runner.run(model.close())
            runner.run(seeing.close())
    yield "these calls", None, bill(probe.usage)
