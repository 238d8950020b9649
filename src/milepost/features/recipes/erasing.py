"""The recipes that were saved from a run, and the figures that they keep of one."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from milepost.features.recipes import history
from milepost.features.recipes.shelf import Shelf
from milepost.runs import erasing
from milepost.runs.erasing import Copy


class Keeper(erasing.Keeper):
    def copies(self, runs: Collection[str]) -> list[Copy]:
        shelf = Shelf(self.owner)
        return [
            Copy(kind="recipe", id=name, title=name)
            for name, recipe in shelf.list().items()
            if any(each.manifest.run in runs for each in (recipe, *shelf.versions(name).values()))
        ]

    @contextmanager
    def erasing(self, runs: Sequence[str], copies: Sequence[Copy]) -> Iterator[None]:
        for copy in copies:
            if copy.kind == "recipe":
                Shelf(self.owner).remove(copy.id)
                history.forget_last(self.store, self.owner, copy.id)
        yield
        for run in runs:
            history.forget_run(self.store, run)
