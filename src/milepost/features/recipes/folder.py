"""Reads and writes a recipe's folder.

recipe.yaml   the goal, inputs, parameters, packages, tools, outputs and main figures
script.py     the work
report.md     the report's template, if the script uses one
audit/        the auditor's programs, which work the figures out a second time
checks/       a .py or .sh file for each check
files/        other text that the script needs, such as a second program
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

import yaml
from pydantic import ValidationError

from milepost.disk import write_whole
from milepost.errors import MilepostError
from milepost.features.recipes.format import MANIFEST, SCRIPT, TEMPLATE, Manifest, Recipe
from milepost.guest.text.encoding import decode
from milepost.messages import coded

_FOLDERS = ("audit", "checks", "files")


def read_recipe(folder: Path) -> Recipe:
    try:
        fields = yaml.load(_text(folder / MANIFEST), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        if isinstance(fields, dict) and isinstance(fields.get("v"), int) and fields["v"] > 2:
            raise MilepostError(coded("recipe.newer", name=folder.name))
        recipe = Recipe(
            manifest=Manifest.model_validate(fields),
            script=_text(folder / SCRIPT),
            template=_text(folder / TEMPLATE) if (folder / TEMPLATE).exists() else "",
            **{name: dict(_texts(folder / name)) for name in _FOLDERS},
        )
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc'])) or MANIFEST}: {first['msg']}"
    except (OSError, yaml.YAMLError) as error:
        cause = " ".join(str(error).split())
    else:
        if not (odd := [name for name in recipe.checks if not re.search(r"\.(?:py|sh)$", name)]):
            return recipe
        cause = f"checks/{odd[0]} must end in .py or .sh"
    raise MilepostError(coded("recipe.damaged", folder=folder, cause=cause))


def write_recipe(folder: Path, recipe: Recipe) -> None:
    fields = recipe.manifest.model_dump(mode="json", exclude_defaults=True)
    manifest = yaml.safe_dump(fields, allow_unicode=True, sort_keys=False, default_flow_style=None, width=200)
    texts = {
        MANIFEST: manifest,
        SCRIPT: recipe.script,
        **({TEMPLATE: recipe.template} if recipe.template else {}),
    }
    texts |= {f"{top}/{name}": text for top in _FOLDERS for name, text in getattr(recipe, top).items()}
    for name, text in texts.items():
        write_whole(folder / name, text.encode(errors="replace"))


def own_names() -> tuple[str, ...]:
    return (MANIFEST, SCRIPT, TEMPLATE, *_FOLDERS)


def _text(file: Path) -> str:
    return decode(file.read_bytes()).replace("\r\n", "\n")


def _texts(folder: Path) -> Iterator[tuple[str, str]]:
    for file in sorted(folder.rglob("[!.]*")):
        if file.is_file() and not file.name.endswith(("~", ".pyc")):
            yield file.relative_to(folder).as_posix(), _text(file)
