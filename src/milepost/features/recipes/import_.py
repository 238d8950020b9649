"""Takes in a recipe from another account or machine."""

from __future__ import annotations

import tempfile
from pathlib import Path

from milepost.disk import shown
from milepost.errors import UsageError
from milepost.features.recipes.format import MANIFEST
from milepost.features.recipes.shelf import Shelf
from milepost.store.workspace import add_inputs


def import_(shelf: Shelf, source: Path, name: str | None = None) -> tuple[str, int]:
    """From an export or a recipe's folder. A recipe of the same name gets a new version."""
    with tempfile.TemporaryDirectory(prefix="milepost-recipe-") as staging:
        folder = Path(staging, add_inputs(Path(staging), [source])[-1])
        if not (folder / MANIFEST).is_file() or any(path.is_symlink() for path in folder.rglob("*")):
            raise UsageError(
                f"{shown(source)} is not a recipe. Give an export, or a folder with a {MANIFEST} and no links."
            )
        return (name := name or folder.name), shelf.adopt(name, folder)
