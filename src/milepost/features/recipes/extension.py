"""Recipes in a run: saving and running one are actions, and a model is told of those that fit its goal."""

from __future__ import annotations

from collections.abc import Iterable

from milepost.config import Settings, paths
from milepost.engine.extension import Extension
from milepost.events import RunStarted
from milepost.features.recipes import RUN, SAVE
from milepost.tools.base import Tool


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


def _has_some(settings: Settings, started: RunStarted) -> bool:
    return settings.memory.use and any((paths.owner_home(started.owner) / "recipes").glob("[!.]*"))


extension = RecipesExtension()
