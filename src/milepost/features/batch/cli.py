from __future__ import annotations

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from milepost.errors import UsageError
from milepost.interfaces.cli.options import config_option, json_option, open_runs, task_options
from milepost.messages import coded, language_of_locale

if TYPE_CHECKING:
    from milepost.events import Json
    from milepost.features.batch.review import Review


@click.command("each")
@click.argument("items")
@click.argument("instruction")
@click.option(
    "--schema", required=True, type=click.File(encoding="utf-8"), help="A JSON Schema for one item."
)
@click.option("--save-as", default="items.xlsx", metavar="PATH", help="A .csv, .xlsx or .parquet name.")
@click.option("--column", "columns", multiple=True, metavar="NAME", help="A column of the table to read.")
@click.option("--key", metavar="NAME", help="The column of the table that names its rows.")
@task_options
def each_command(items: str, instruction: str, config: str | None, as_json: bool, **options: Any) -> None:
    """Read each file of a folder, or each row of a table, into a table. No plan is made, so any model will do."""
    from milepost.config.load import overrides
    from milepost.events import ToolCall
    from milepost.features.batch import FOR_EACH
    from milepost.interfaces.cli.foreground import drive

    try:
        schema = json.load(options.pop("schema"))
    except ValueError as error:
        raise UsageError(coded("batch.no_schema", cause=error)) from None
    inputs = {name: options.pop(name) for name in ("files", "workspace", "checks")}
    if not (inputs["files"] or inputs["workspace"]):
        inputs["files"], items = [items], Path(items).resolve().name
    arguments = {name: options.pop(name) or None for name in ("save_as", "columns", "key")}
    arguments |= {"items": items, "instruction": instruction, "schema": schema}
    runs, action = open_runs(config), ToolCall(id="", name=FOR_EACH, arguments=arguments)
    drive(
        runs, runs.start(instruction, **inputs, action=action, changes=overrides(**options)), as_json=as_json
    )


@click.command("review")
@click.argument("run")
@click.option("--table", metavar="PATH", help="Which table, if the run has read several.")
@click.option("--all", "every", is_flag=True, help="Also the rows that are in no doubt.")
@click.option("--accept", multiple=True, type=int, metavar="ROW", help="Accept a row as it stands.")
@click.option(
    "--set",
    "corrections",
    multiple=True,
    type=(int, str, str),
    metavar="ROW COLUMN VALUE",
    help="Correct a cell.",
)
@click.option("--apply", "applies", is_flag=True, help="Work out again what depends on the table.")
@config_option
@json_option
def review_command(
    run: str,
    table: str | None,
    every: bool,
    accept: tuple[int, ...],
    corrections: tuple[tuple[int, str, str], ...],
    applies: bool,
    config: str | None,
    as_json: bool,
) -> None:
    """Show the doubtful rows of a table that a run has read, with each cell's passage, and correct them."""
    from milepost.features.batch.applying import apply
    from milepost.features.batch.cabinet import Cabinet
    from milepost.features.batch.review import Review, tables_of
    from milepost.interfaces.cli.foreground import drive

    runs = open_runs(config)
    run = runs.resolve(run)
    with Cabinet(runs.summary(run).owner, run) as cabinet:
        review = Review(cabinet, run, table or "".join(each["id"] for each in tables_of(cabinet, run)[-1:]))
        decisions: dict[int, Json] = {number: {} for number in accept}
        for number, column, value in corrections:
            decisions.setdefault(number, {})[column] = value
        positions = (
            {row["number"]: at for at, row in enumerate(_rows(review, every=True))} if decisions else {}
        )
        for number, changes in decisions.items():
            review.decide(positions.get(number, -1), number, changes)
        for row in () if decisions or applies else _rows(review, every=every):
            _show(row, review.pages(row), as_json=as_json)
    if applies:
        drive(runs, apply(runs, run, review.about["path"]), as_json=as_json)


def _rows(review: Review, *, every: bool) -> Iterator[Json]:
    from milepost.features.batch.review import SHEET

    count = review.about["rows" if every else "doubtful"]
    for number in range(math.ceil(count / SHEET)):
        yield from review.sheet(number)[: count - number * SHEET]


def _show(row: Json, pages: list[str], *, as_json: bool) -> None:
    from milepost.reports.lines import printable
    from milepost.text import brief

    cells: dict[str, Json] = {}
    for name, cell in row["cells"].items():
        page, start, end = cell["place"] or (None, 0, 0)
        passage = "\n".join(pages[page - 1 :])[start:end] if page else None
        cells[name] = {key: cell[key] for key in ("value", "other", "doubt")} | {
            "page": page,
            "passage": passage,
        }
    if as_json:
        about = {
            "row": row["number"],
            "item": row["name"],
            "doubts": row["doubts"],
            "decided": row["decided"],
        }
        return click.echo(json.dumps(about | {"cells": cells}, ensure_ascii=False))
    language = language_of_locale()
    marks = [*(why[language] for why in row["why"]), *["✓"] * bool(row["decided"])]
    click.secho(printable("  ".join([str(row["number"]), row["name"], *marks])), bold=True)
    for name, cell in cells.items():
        value = "" if cell["value"] is None else cell["value"]
        source = f"  [{cell['page']}] “{brief(cell['passage'], 120)}”" if cell["page"] else ""
        click.echo(printable(f"    {name}: {value}{source}"))
        if why := row["cells"][name]["why"]:
            other = "" if cell["other"] is None else f" ({cell['other']})"
            click.secho(printable(f"      ? {why[language]}{other}"), fg="yellow")
    return None


commands = [each_command, review_command]
