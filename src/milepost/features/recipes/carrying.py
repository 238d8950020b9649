"""Files that one period leaves to the next, such as open items. Each period's are kept apart, under state/."""

from __future__ import annotations

import filecmp
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from milepost.errors import UsageError
from milepost.events import Note
from milepost.features.recipes import periods
from milepost.features.recipes.format import Manifest, Recipe
from milepost.features.recipes.sandbox import RecipeSandbox
from milepost.features.recipes.shelf import Shelf
from milepost.messages import coded
from milepost.proof.wording import listed, note
from milepost.store.workspace import open_inside

_DOUBTED = ".doubted"
"""Beside a period's files, it holds the id of the run that left them and was not verified."""


@dataclass
class Carrier:
    shelf: Shelf
    name: str
    manifest: Manifest
    parameters: Mapping[str, str]
    closing: Path
    """Where this run's files wait until its verdict is known."""

    def __post_init__(self) -> None:
        self._keys = [key for key, each in self.manifest.inputs.items() if each.carried]
        self._folder = self.shelf.folder_of(self.name) / "state"
        self._period = periods.main_of(self.manifest, self.parameters) if self._keys else ""
        self._stored = sorted(path.name for path in self._folder.glob("[!.]*/"))

    def opening(self, key: str, notes: list[Note]) -> Path:
        """What the latest earlier period left, so that a period which is run again starts where it did."""
        wanted, name = periods.main_of(self.manifest, self.parameters, -1), self.manifest.inputs[key].name
        earlier = [
            each for each in self._stored if each < self._period and (self._folder / each / key).exists()
        ]
        if not earlier:
            raise UsageError(coded("recipe.nothing_carried", name=name, period=self._period))
        if earlier[-1] < wanted:
            notes.append(note("recipe_skipped", input=name, period=wanted, last=earlier[-1]))
        if (mark := self._folder / earlier[-1] / _DOUBTED).exists():
            notes.append(note("recipe_carried_doubt", input=name, period=earlier[-1], run=mark.read_text()))
        notes.append(note("recipe_carried", input=name, period=earlier[-1]))
        return self._folder / earlier[-1] / key

    def take(self, box: RecipeSandbox, ready: Recipe) -> None:
        for key in self._keys:
            self.closing.mkdir(parents=True, exist_ok=True)
            with (
                open_inside(box.work, ready.manifest.inputs[key].carried) as made,
                (self.closing / key).open("wb") as kept,
            ):
                shutil.copyfileobj(made, kept)

    def overtaken(self) -> list[Note]:
        return [note("recipe_run_again", periods=listed(later))] if (later := self._stale()) else []

    def store(self, run: str, *, doubted: bool) -> None:
        if self._keys:
            if doubted:
                (self.closing / _DOUBTED).write_text(run)
            self.shelf.keep_state(self.name, self._period, self.closing, without=self._stale())

    def _stale(self) -> list[str]:
        """The later periods, if they began from other files than this run leaves."""
        old = self._folder / self._period
        same = all(
            (old / key).exists() and filecmp.cmp(old / key, self.closing / key, shallow=False)
            for key in self._keys
        )
        return [] if same else [each for each in self._stored if each > self._period]
