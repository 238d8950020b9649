import shutil
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from typing import TYPE_CHECKING

import click

from milepost.errors import MilepostError, MissingExtra
from milepost.installation import install_command
from milepost.interfaces.cli.options import config_option
from milepost.messages import coded, edited, in_terminal, language_of_locale, message_of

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
    healthy, language = True, language_of_locale()
    for name, ok, detail in _examine(config, chosen, live):
        healthy &= ok is not False
        mark, colour = _MARKS[ok]
        click.echo(
            f"{click.style(mark, fg=colour)} {in_terminal(name, language)}: {in_terminal(detail, language)}"
        )
    sys.exit(0 if healthy else 1)


def _examine(config: str | None, model: dict[str, str], live: bool) -> Iterator[Row]:
    from milepost.config import Settings
    from milepost.config.load import config_file, load_settings, overlay
    from milepost.sandbox import diagnose

    try:
        settings, path = load_settings(config), config_file(config)
        yield (
            coded("doctor.config"),
            True,
            str(path) if path.exists() else coded("doctor.defaults", path=path),
        )
    except MilepostError as error:
        settings = Settings()
        yield coded("doctor.config"), False, message_of(error)
    if model:
        settings = overlay(settings, {"model": model})
    usable = True
    for name, probe in ((coded("doctor.store"), _store), (coded("doctor.model"), _model)):
        try:
            yield name, True, probe(settings)
        except (MilepostError, OSError) as error:
            usable &= probe is not _model
            yield name, False, message_of(error)
    if live and usable:
        yield from _live(settings)
    for finding in diagnose(settings.sandbox):
        with_fix = coded("doctor.joined", first=finding.detail, second=finding.fix)
        yield finding.name, finding.ok, with_fix if finding.fix else finding.detail
    yield from _channels(settings)
    present = [extra for extra, module in _EXTRAS.items() if find_spec(module)]
    yield coded("doctor.extras"), True, ", ".join(present) or coded("doctor.none")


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
            yield f"chat.{name}", False, message_of(error)


def _store(settings: "Settings") -> str:
    from milepost.runs.service import Runs

    runs = Runs(lambda: settings, here=True)
    runs.exists("probe")
    free = shutil.disk_usage(runs.home).free
    if free < _LOW_DISK:
        raise MilepostError(coded("disk.nearly_full", free=f"{free / 2**20:.0f}", home=runs.home))
    return coded("doctor.free", home=runs.home, free=f"{free / 2**30:.0f}")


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
        return coded("doctor.embedded", model=describe_default(), variables=_key_variables())
    models = Roster(overlay(settings, {"model": {"name": name}}))
    models.check()
    model = models.get()
    price = model.price()
    cost = price and coded("doctor.price", read=f"{price.input:g}", written=f"{price.output:g}")
    window = f"{model.info.context_window:,}"
    return coded("doctor.hosted", model=name, window=window, cost=cost or coded("doctor.no_price"))


def _live(settings: "Settings") -> Iterator[Row]:
    import asyncio

    from milepost.engine.roster import Roster
    from milepost.models import open_model
    from milepost.reports.lines import bill, printable
    from milepost.runs.probe import Probe

    chosen = Roster(settings).settings_of("").model_copy(update={"retries": 1})
    model = open_model(chosen, settings.prompts)
    # A guess from the name is what is being tested; the user's own word stands.
    seeing = open_model(chosen.model_copy(update={"vision": chosen.vision is not False}), settings.prompts)
    probe = Probe(model, seeing, settings)
    findings = probe.findings()

    async def following() -> Row | None:
        found = await anext(findings, None)
        return (found.name, found.ok, edited(found.detail, printable)) if found else None

    with asyncio.Runner() as runner:
        try:
            while row := runner.run(following()):
                yield row
        finally:
            runner.run(model.close())
            runner.run(seeing.close())
    yield coded("doctor.these_calls"), None, bill(probe.usage, language_of_locale())
