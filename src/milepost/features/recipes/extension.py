"""Recipes in a run: saving and running one are actions, and a model is told of those that fit its goal."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from milepost.config import Settings, paths
from milepost.engine.extension import Extension
from milepost.events import Note, RunStarted
from milepost.features.recipes import RUN, SAVE
from milepost.tools.base import Tool

if TYPE_CHECKING:
    from milepost.proof.findings import Findings


class RecipesExtension(Extension):
    def tools(self, settings: Settings, started: RunStarted) -> Iterable[Tool]:
        return filter(None, [self.action(RUN)]) if _has_some(settings, started) else ()

    def context(self, settings: Settings, started: RunStarted) -> str:
        if not _has_some(settings, started):
            return ""
        from milepost.features.recipes.tools import fitting_recipes

        return fitting_recipes(settings, started)

    def action(self, name: str) -> Tool | None:
        from milepost.features.recipes.tools import run_recipe, save_recipe

        return {RUN: run_recipe, SAVE: save_recipe}.get(name)

    def examine(self, findings: Findings) -> None:
        """What a recipe doubted of its inputs holds for the run that called it, whatever the model says."""
        case = findings.case
        ends = (
            [each.finished for each in case.calls if each.name == RUN and each.ok]
            if case.ledger.last_call
            else []
        )
        latest = {end.data.get("recipe"): end for end in ends if end and end.seq > case.begins}
        for end in latest.values():
            findings.notes += map(Note.model_validate, end.data.get("input_doubts", ()))


def _has_some(settings: Settings, started: RunStarted) -> bool:
    return settings.memory.use and any((paths.owner_home(started.owner) / "recipes").glob("[!.]*"))


extension = RecipesExtension()
