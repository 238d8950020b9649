"""An account's stored recipes. Beside a recipe's own files, its folder has:

kept/         inputs that stay the same from run to run
state/PERIOD/ what each period left to the next
samples/N/    earlier inputs with the figures that they gave, which a repair must still give
versions/N/   each earlier version
"""

from __future__ import annotations

import builtins
import difflib
import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from milepost import secrets
from milepost.config import paths
from milepost.disk import disk_errors, remove_tree
from milepost.errors import MilepostError, UsageError
from milepost.features.recipes.folder import own_names, read_recipe, write_recipe
from milepost.features.recipes.format import MANIFEST, Recipe
from milepost.features.recipes.part import Key, Part, Relative
from milepost.messages import coded
from milepost.store.named_folders import NamedFolders

_NAME = re.compile(r"\w[\w.-]{0,49}")


class UnknownRecipe(UsageError):
    pass


class Case(Part):
    """All but the files that it takes to run a recipe as it once ran, and what it gave."""

    v: int = 1
    paths: dict[Key, Relative] = {}
    """Where each input is, in the sample's inputs/."""
    parameters: dict[str, str] = {}
    answers: dict[str, str] = {}
    """What each call of an outside tool said."""
    figures: dict[str, tuple[str, ...]] = {}
    """Those in each output, and under "" those that were printed."""


@dataclass(frozen=True)
class Sample:
    inputs: Path
    case: Case


def checked(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise UsageError(coded("recipe.name", name=repr(name[:60])))
    return name


class Shelf:
    def __init__(self, owner: str = "") -> None:
        self.folder = paths.owner_home(owner) / "recipes"
        self._folders = NamedFolders(self.folder, MANIFEST, _NAME)

    def names(self) -> builtins.list[str]:
        return self._folders.names()

    def list(self) -> dict[str, Recipe]:
        """Those that can be read; `get` says what is wrong with any other."""
        found = {}
        for name in self.names():
            with suppress(MilepostError):
                found[name] = self.get(name)
        return found

    def folder_of(self, name: str) -> Path:
        if self._folders.has(name):
            return self.folder / name
        near = difflib.get_close_matches(name, self.names(), n=1)
        hint = coded("recipe.did_you_mean", name=near[0]) if near else coded("recipe.see_list")
        raise UnknownRecipe(coded("recipe.unknown.named", name=repr(name[:60]), hint=hint))

    def get(self, name: str) -> Recipe:
        with self._folders.locked():
            return read_recipe(self.folder_of(name))

    def versions(self, name: str) -> dict[int, Recipe]:
        """The earlier ones that can be read."""
        found = {}
        for folder in _numbered(self.folder_of(name) / "versions"):
            with suppress(MilepostError):
                found[int(folder.name)] = read_recipe(folder)
        return found

    def samples(self, name: str) -> builtins.list[Sample]:
        try:
            return [
                Sample(folder / "inputs", Case.model_validate_json((folder / "case.json").read_bytes()))
                for folder in _numbered(self.folder_of(name) / "samples")
                if (folder / "case.json").exists()
            ]
        except ValueError:
            raise MilepostError(coded("recipe.damaged.sample", name=name)) from None

    def store(
        self,
        name: str,
        recipe: Recipe,
        sample: Sample | None = None,
        kept: Mapping[str, Path] | None = None,
        state: Mapping[str, Path] = {},
    ) -> int:
        """Make it the next version, and return its number. With `kept` it starts afresh, without the samples."""

        def fill(new: Path) -> None:
            write_recipe(new, recipe.declaring(version=_next_version(new)))
            if kept is not None:
                remove_tree(new / "kept")
                remove_tree(new / "samples")
                remove_tree(new / "state")
            for path, source in state.items():
                copy(source, new / "state" / path)
            for path, source in (kept or {}).items():
                copy(source, new / "kept" / path)
            if sample:
                folder = new / "samples" / str(len(_numbered(new / "samples")) + 1)
                copy(sample.inputs, folder / "inputs")
                (folder / "case.json").write_text(sample.case.model_dump_json(indent=1), "utf-8")

        if secrets.redact_json(recipe.text) != recipe.text:
            raise UsageError(coded("memory.secret.in_recipe"))
        return self._replace(checked(name), fill, afresh=kept is not None)

    def require_free(self, name: str, *, replacing: bool) -> None:
        if not replacing and checked(name) in self.names():
            raise UsageError(coded("recipe.name_taken", name=name))

    def keep_state(self, name: str, period: str, files: Path, without: Sequence[str]) -> None:
        """In place of what that period left before. The periods in `without` go first, so none outlasts its start."""
        with (
            disk_errors(f"store the recipe {name}"),
            self._folders.locked(),
            self._folders.staging() as staging,
        ):
            copy(files, staging / "new")
            (state := self.folder_of(name) / "state").mkdir(exist_ok=True)
            for old in filter(Path.exists, (state / each for each in (*reversed(without), period))):
                old.rename(staging / old.name)
            (staging / "new").rename(state / period)

    def roll_back(self, name: str, to: int | None = None) -> int:
        """An earlier version is the present one again. The one that it replaces is kept too."""
        folder = self.folder_of(name)
        numbers = [int(old.name) for old in _numbered(folder / "versions")]
        if to is None:
            to = max((number for number in numbers if number < _version_in(folder)), default=0)
        if not (to and numbers):
            raise UsageError(coded("recipe.no_earlier_version", name=name))
        if to not in numbers:
            others = coded("recipe.has", names=", ".join(map(str, numbers)))
            raise UsageError(coded("recipe.no_version", name=name, value=to, others=others))

        def fill(new: Path) -> None:
            old = new / "versions" / str(to)
            read_recipe(old)
            for part in list(old.iterdir()):
                remove_tree(new / part.name)
                part.rename(new / part.name)
            old.rmdir()

        return self._replace(name, fill)

    def adopt(self, name: str, source: Path) -> int:
        """Store a recipe's folder from elsewhere as the next version."""
        recipe = read_recipe(source)

        def fill(new: Path) -> None:
            write_recipe(new, recipe.declaring(version=_next_version(new)))
            for part in ("kept", "samples", "state"):
                remove_tree(new / part)
                if (source / part).is_dir():
                    copy(source / part, new / part)

        return self._replace(checked(name), fill, afresh=True)

    def remove(self, name: str) -> None:
        with self._folders.locked():
            self._folders.remove(self.folder_of(name).name)

    def _replace(self, name: str, fill: Callable[[Path], None], *, afresh: bool = False) -> int:
        """The present version moves to versions/ with its inputs, and `fill` writes the next."""
        folder = self.folder / name
        with (
            disk_errors(f"store the recipe {name}"),
            self._folders.locked(),
            self._folders.staging() as staging,
        ):
            new = staging / "new"
            if (folder / MANIFEST).exists():
                shutil.copytree(folder, new, symlinks=True)
                old = new / "versions" / str(_version_in(folder))
                remove_tree(old)
                old.mkdir(parents=True)
                for part in filter(Path.exists, (new / part for part in own_names())):
                    part.rename(old / part.name)
                for part in filter(Path.exists, (new / "kept", new / "samples", *[new / "state"] * afresh)):
                    copy(part, old / part.name)
            else:
                new.mkdir()
                (new / ".gitignore").write_text("samples/\nstate/\nversions/\n")
            fill(new)
            self._folders.replace(name, new)
            return _version_in(folder)


def copy(source: Path, target: Path) -> None:
    """A file or a folder, without its links."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_symlink():
        return
    if source.is_dir():
        target.mkdir(exist_ok=True)
        for inner in source.iterdir():
            copy(inner, target / inner.name)
    elif source.is_file():
        shutil.copyfile(source, target)


def _numbered(folder: Path) -> list[Path]:
    filled = (inner for inner in folder.glob("*/") if inner.name.isdecimal() and any(inner.glob("*.*")))
    return sorted(filled, key=lambda inner: int(inner.name))


def _version_in(folder: Path) -> int:
    """It is found even in a manifest that an edit has broken."""
    found = re.search(rb"^version: *(\d+)", (folder / MANIFEST).read_bytes(), re.M)
    return int(found[1]) if found else 1


def _next_version(folder: Path) -> int:
    return max((int(old.name) for old in _numbered(folder / "versions")), default=0) + 1
