from __future__ import annotations

import gc
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from milepost.interfaces.cli.options import (
    answer_only_option,
    config_option,
    json_option,
    open_runs,
    recipe_options,
    task_options,
)
from milepost.interfaces.cli.telling import tell, worded
from milepost.messages import coded

if TYPE_CHECKING:
    from milepost.features.recipes.service import Recipes
    from milepost.runs.service import Runs

_name = click.argument("name")
_replace = click.option(
    "--replace", is_flag=True, help="Make it the next version of the recipe of that name."
)


@click.group("recipe")
def command() -> None:
    """Save a finished run as a recipe, and repeat it on new files with no model."""


@command.command()
@click.argument("run")
@_name
@click.option(
    "--keep", multiple=True, metavar="INPUT", help="An input that stays the same, such as a price list."
)
@click.option(
    "--carry", multiple=True, metavar="OUTPUT[=INPUT]", help="An output that is the next period's input."
)
@_replace
@task_options
def save(
    run: str,
    name: str,
    keep: tuple[str, ...],
    carry: tuple[str, ...],
    replace: bool,
    config: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Save RUN as a recipe. A model is called only if its calls cannot be repeated as they are."""
    from milepost.config.load import overrides
    from milepost.interfaces.cli.foreground import drive

    if any([options.pop(option) for option in ("files", "workspace", "checks")]):  # noqa: C419
        raise click.UsageError(coded("recipe.own_options"))
    runs = open_runs(config)
    drive(
        runs,
        _recipes(runs).save(
            runs.resolve(run), name, keep=keep, carry=carry, replace=replace, changes=overrides(**options)
        ),
        as_json=as_json,
    )


@command.command()
@_name
@recipe_options
@answer_only_option
@task_options
def run(name: str, config: str | None, as_json: bool, **options: Any) -> None:
    """Run a recipe on new files, which are matched with its inputs by their shape."""
    gc.disable()
    from milepost.config.load import overrides
    from milepost.interfaces.cli.foreground import drive

    gc.freeze()
    gc.enable()
    runs = open_runs(config)
    inputs = {
        key: options.pop(key) for key in ("files", "urls", "parameters", "repair", "workspace", "checks")
    }
    drive(runs, _recipes(runs).run(name, **inputs, changes=overrides(**options)), as_json=as_json)


@command.command()
@click.argument("run")
@config_option
@json_option
def accept(run: str, config: str | None, as_json: bool) -> None:
    """Accept what was unusual in the inputs of a recipe's RUN. It runs again, and the recipe learns from them."""
    from milepost.interfaces.cli.foreground import drive

    runs = open_runs(config)
    drive(runs, _recipes(runs).accept(runs.resolve(run)), as_json=as_json)


@command.command("list")
@config_option
@json_option
def list_(config: str | None, as_json: bool) -> None:
    """List the recipes."""
    from milepost.features.recipes.service import RecipeView
    from milepost.reports.lines import printable
    from milepost.text import brief

    shelf = _recipes(open_runs(config)).shelf()
    recipes = shelf.list()
    for name in shelf.names():
        if name not in recipes:
            tell(coded("recipe.cli.unreadable", name=name), err=True)
        elif as_json:
            click.echo(RecipeView.of(name, recipes[name]).model_dump_json())
        else:
            manifest = recipes[name].manifest
            click.echo(f"{name:<20} v{manifest.version:<3} {printable(brief(manifest.goal, 80))}")
    if not shelf.names() and not as_json:
        tell(coded("recipe.cli.none"))


@command.command()
@_name
@config_option
@json_option
def show(name: str, config: str | None, as_json: bool) -> None:
    """Show a recipe's folder, inputs, versions, script and checks."""
    from milepost.features.recipes.service import RecipeView

    shelf = _recipes(open_runs(config)).shelf()
    view = RecipeView.of(name, recipe := shelf.get(name))
    if as_json:
        return click.echo(view.model_dump_json())
    versions = shelf.versions(name) | {view.version: recipe}
    kinds = (
        worded(coded("recipe.cli.kept", kind=each.kind)) if each.kept else each.kind for each in view.inputs
    )
    fields = {
        "recipe.cli.goal": view.goal,
        "recipe.cli.inputs": "".join(
            f"\n  {each.name} ({kind}) {', '.join(each.columns)}"
            for each, kind in zip(view.inputs, kinds, strict=True)
        ),
        "recipe.cli.parameters": ", ".join(
            worded(coded("recipe.cli.was", name=key, value=value)) for key, value in view.parameters.items()
        ),
        "recipe.cli.outputs": ", ".join(view.outputs),
        "recipe.cli.packages": ", ".join(view.packages),
        "recipe.cli.tools": ", ".join(view.tools),
        "recipe.cli.commentary": coded("recipe.cli.one_call") if view.commentary else "",
        "recipe.cli.versions": "".join(f"\n  {n}: {versions[n].manifest.note}" for n in sorted(versions)),
    }
    texts = recipe.work | {f"checks/{check}": text for check, text in recipe.checks.items()}
    texts |= {f"audit/{program}": text for program, text in recipe.audit.items()}
    lines = [
        coded("recipe.cli.about", name=name, version=view.version, folder=shelf.folder_of(name)),
        *(coded(code, text=text) for code, text in fields.items() if text),
        *(f"\n--- {file}\n{text.rstrip()}" for file, text in texts.items()),
    ]
    tell("\n".join(map(worded, lines)))


@command.command()
@_name
@click.option("--to", type=click.IntRange(1), metavar="VERSION", help="Default: the one before.")
@config_option
def rollback(name: str, to: int | None, config: str | None) -> None:
    """Go back to an earlier version. The present one is kept."""
    tell(coded("recipe.cli.at_version", name=name, version=_recipes(open_runs(config)).roll_back(name, to)))


@command.command()
@_name
@config_option
def remove(name: str, config: str | None) -> None:
    """Delete a recipe with its versions. Its runs stay."""
    _recipes(open_runs(config)).remove(name)
    tell(coded("cli.removed", name=name))


@command.command()
@_name
@click.argument("file", required=False, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--with-samples", is_flag=True, help="Add your data: earlier and kept inputs, and figures.")
@config_option
def export(name: str, file: Path | None, with_samples: bool, config: str | None) -> None:
    """Write a recipe to a zip (default: NAME.zip)."""
    import io

    from milepost.features.recipes.transfer import export_recipe

    runs, file = open_runs(config), file or Path(f"{name}.zip")
    export_recipe(runs.engine, _recipes(runs).shelf(), name, packed := io.BytesIO(), samples=with_samples)
    file.write_bytes(packed.getbuffer())
    tell(coded("recipe.cli.wrote", file=file))


@command.command("import")
@click.argument("source", type=click.Path(path_type=Path))
@click.argument("name", required=False)
@_replace
@config_option
def import_(source: Path, name: str | None, replace: bool, config: str | None) -> None:
    """Add a recipe from an export or a folder. Read its script before you run it."""
    name, version = _recipes(open_runs(config)).import_(source, name, replace=replace)
    tell(coded("recipe.cli.imported", name=name, version=version))


def _recipes(runs: Runs) -> Recipes:
    from milepost.features.recipes.service import Recipes

    return Recipes(runs)


commands = [command]
