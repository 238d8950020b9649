from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from milepost.config import keys
from milepost.features.memory import skills_cli
from milepost.interfaces.cli.options import config_option, json_option, open_runs
from milepost.interfaces.cli.telling import tell, word, worded
from milepost.messages import coded

if TYPE_CHECKING:
    from milepost.features.memory.entries import Entry
    from milepost.features.memory.notes import Memory

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_project_filter = click.option("--project", type=_FOLDER, help="Only what a run in this project would see.")


@click.group("memory")
def command() -> None:
    """Read and change what Milepost remembers."""


@command.command("list")
@click.option("--archive", is_flag=True, help="Past runs, in place of facts and procedures.")
@_project_filter
@config_option
@json_option
def list_(archive: bool, project: Path | None, config: str | None, as_json: bool) -> None:
    """List entries, newest first."""
    entries = _open(config, project).list(everywhere=project is None, archive=archive)
    _print(entries, as_json, coded("memory.cli.none"))


@command.command()
@click.argument("query", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(1, 1000), default=10, show_default=True)
@_project_filter
@config_option
@json_option
def search(
    query: tuple[str, ...], limit: int, project: Path | None, config: str | None, as_json: bool
) -> None:
    """Search facts, procedures and past runs."""
    found = _open(config, project).search(" ".join(query), limit=limit, everywhere=project is None)
    if found.degraded:
        tell(found.degraded, err=True)
    _print(found.entries, as_json, coded("memory.cli.no_match"))


@command.command()
@click.argument("entry_id", metavar="ID")
@config_option
@json_option
def show(entry_id: str, config: str | None, as_json: bool) -> None:
    """Show an entry, and the tool call that is its evidence."""
    import json

    memory = _open(config)
    entry = memory.show(entry_id)
    proof = memory.evidence(entry, open_runs(config).engine.store)
    evidence = proof and {"tool": proof[0].name, "arguments": proof[0].arguments, "output": proof[1].output}
    if as_json:
        click.echo(json.dumps(entry.as_json() | {"evidence": evidence}, ensure_ascii=False))
        return
    about = coded("memory.cli.about", layer=word(entry.layer), date=entry.date, path=entry.path)
    lines = [_readable(entry), "", about]
    if entry.project:
        lines.append(coded("memory.cli.project", project=entry.project))
    if entry.untrusted:
        lines.append(coded("memory.cli.untrusted", id=entry.id))
    if proof:
        call = f"{proof[0].name} {json.dumps(proof[0].arguments, ensure_ascii=False)}"
        lines += [coded("memory.cli.evidence", call=entry.call, run=entry.run), call, proof[1].output]
    elif entry.call:
        lines.append(coded("memory.cli.evidence_gone", call=entry.call, run=entry.run))
    else:
        lines.append(
            coded("memory.cli.in_full", run=entry.run) if entry.run else coded("memory.cli.by_a_person")
        )
    tell("\n".join(map(worded, lines)))


@command.command()
@click.argument("text")
@click.option("--layer", type=click.Choice(["fact", "procedure"]), default="fact", show_default=True)
@click.option("--project", type=_FOLDER, help="Keep it for this project alone.")
@config_option
def add(text: str, layer: Literal["fact", "procedure"], project: Path | None, config: str | None) -> None:
    """Remember something on your own word, and print its id."""
    click.echo(_open(config, project).add(text, layer=layer, scope="project" if project else "user").id)


@command.command()
@click.argument("entry_id", metavar="ID")
@config_option
def approve(entry_id: str, config: str | None) -> None:
    """Trust an entry that came from the web or another outside source."""
    tell(coded("memory.cli.approved", id=_open(config).approve(entry_id).id))


@command.command()
@click.argument("entry_id", metavar="ID")
@config_option
def forget(entry_id: str, config: str | None) -> None:
    """Delete an entry."""
    from milepost.features.memory.erasing import retract
    from milepost.text import brief

    entry = _open(config).forget(entry_id)
    retract(open_runs(config), "", entry)
    tell(coded("memory.cli.forgot", id=entry.id, text=brief(_readable(entry))))


@command.command()
@config_option
def index(config: str | None) -> None:
    """Fetch the embedding model, and bring the search index up to date."""
    tell(coded("memory.cli.indexed" if _open(config).reindex() else "memory.cli.keywords_only"))


def _open(config: str | None, project: Path | None = None) -> Memory:
    from milepost.config.load import load_settings
    from milepost.features.memory.notes import Memory

    keys.protect_all()
    return Memory("", project, load_settings(config))


def _print(entries: list[Entry], as_json: bool, when_empty: str) -> None:
    import json

    from milepost.text import brief

    if as_json:
        click.echo(json.dumps([entry.as_json() for entry in entries], ensure_ascii=False))
        return
    if not entries:
        tell(when_empty)
    for entry in entries:
        project = "" if entry.scope == "user" else Path(entry.project).name
        scope, text = project.ljust(10) if project else word(entry.scope, 10), brief(_readable(entry), 70)
        text = worded(coded("memory.cli.marked", text=text)) if entry.untrusted else text
        tell(f"{entry.id:<12}  {entry.date[:10]}  {word(entry.layer, 9)}  {scope}  {text}")


def _readable(entry: Entry) -> str:
    from milepost.features.memory.past_runs import parts_of

    return "\n".join(map(worded, parts_of(entry))) or entry.text


commands = [command, skills_cli.command]
