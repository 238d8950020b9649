"""A recipe as one zip, to and from another account or machine."""

from __future__ import annotations

import tempfile
import zipfile
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from milepost import secrets
from milepost.disk import shown
from milepost.engine.core import Engine
from milepost.errors import UsageError
from milepost.features.recipes.assumptions import is_of_saved_data
from milepost.features.recipes.folder import own_names, write_recipe
from milepost.features.recipes.format import MANIFEST, Recipe
from milepost.features.recipes.part import Part
from milepost.features.recipes.shelf import Shelf, copy
from milepost.messages import coded
from milepost.reports.leaving.departure import Audience, Departure
from milepost.reports.leaving.fields import is_choice
from milepost.store.workspace import add_inputs

P = TypeVar("P", bound=Part)
_METHOD = {
    "Manifest": "goal parameters packages tools outputs proving inputs pages proved_on "
    "places listings names typed_tables unlike_tables audit_queries sources assumptions varying",
    "Parameter": "value step clock",
    "Query": "tool arguments path audit",
    "Place": "file words at audit results rows unlike",
    "Listing": "variable places spare",
    "Input": "name shapes carried query",
    "Shape": "format separator encoding unit sheets tables fields pattern files",
    "Table": "sheet table header warnings columns ignored grain",
    "Column": "name also form style listed_in",
}
"""What describes the method and the inputs' form, beside truth values and fixed choices. The rest is data."""
_WHETHER = {"gaps": 1, "other_months": 1, "repeats": 1, "ragged": 1, "spellings": "several"}
"""A run asks of these only whether there were any."""


def export_recipe(
    engine: Engine, shelf: Shelf, name: str, target: BinaryIO, *, samples: bool = False
) -> None:
    """Earlier inputs, kept files and all that was measured of them go only with `samples`."""
    recipe, own = shelf.get(name), shelf.folder_of(name)
    _refuse_private_text(engine, name, recipe, Audience(memory=samples))
    with tempfile.TemporaryDirectory(prefix="milepost-recipe-") as staging:
        folder = Path(staging, name)
        if samples:
            for top in (*own_names(), "kept", "samples", "state"):
                copy(own / top, folder / top)
        else:
            saved = recipe.manifest
            rules = tuple(text for text in saved.assumptions if not is_of_saved_data(saved, text))
            write_recipe(
                folder, recipe.model_copy(update={"manifest": _method(saved.but(assumptions=rules))})
            )
        with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
            for path in filter(Path.is_file, sorted(folder.rglob("*"))):
                archive.write(path, path.relative_to(staging))


def _refuse_private_text(engine: Engine, name: str, recipe: Recipe, audience: Audience) -> None:
    """Masked, the code would give other results without a word."""
    run = recipe.manifest.run
    departure = Departure(engine, run, audience) if run and engine.exists(run) else None
    checks = {f"checks/{path}": text for path, text in recipe.checks.items()}
    told = "\n".join([recipe.manifest.goal, *recipe.manifest.assumptions])
    audit = {f"audit/{path}": text for path, text in recipe.audit.items()}
    for path, text in {**recipe.work, **checks, **audit, MANIFEST: told}.items():
        if text != (departure.text(text) if departure else secrets.redact(text, by_shape=True)):
            raise UsageError(coded("recipe.holds_secret", name=name, path=path))


def _method(part: P) -> P:
    def inside(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: inside(inner) for key, inner in item.items()}
        if isinstance(item, tuple):
            return tuple(map(inside, item))
        return _method(item) if isinstance(item, Part) else item

    listed, changes = _METHOD.get(type(part).__name__, "").split(), dict[str, Any]()
    for name, field in type(part).model_fields.items():
        item = getattr(part, name)
        if name in listed or is_choice(field.annotation) or (isinstance(item, bool) and name != "keep"):
            changes[name] = inside(item)
        else:
            changes[name] = _WHETHER[name] if item and name in _WHETHER else field.get_default()
    return part.model_copy(update=changes)


def import_(
    shelf: Shelf, source: Path, name: str | None = None, *, replacing: bool = False
) -> tuple[str, int]:
    """From an export or a recipe's folder. With `replacing`, a recipe of the same name gets a new version."""
    with tempfile.TemporaryDirectory(prefix="milepost-recipe-") as staging:
        folder = Path(staging, add_inputs(Path(staging), [source])[-1])
        if not (folder / MANIFEST).is_file() or any(path.is_symlink() for path in folder.rglob("*")):
            raise UsageError(coded("recipe.not_one", name=shown(source), manifest=MANIFEST))
        shelf.require_free(name := name or folder.name, replacing=replacing)
        return name, shelf.adopt(name, folder)
