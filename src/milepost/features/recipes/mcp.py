"""Offers each recipe as a tool, and saves a run as one."""

from __future__ import annotations

import hashlib
import re
from dataclasses import replace

from milepost.events import Json
from milepost.features.recipes.service import Recipes, RecipeView
from milepost.runs.service import Runs
from milepost.text import brief
from milepost.tools.base import Tool, tool


def tools(runs: Runs) -> list[Tool]:
    @tool
    def save_recipe(
        run: str, name: str, keep: tuple[str, ...] = (), carry: tuple[str, ...] = (), replace: bool = False
    ) -> Json:
        """Save a finished run as a recipe, which repeats it on new files with no model and is then offered as a
        tool. `keep` names inputs that stay the same, and `carry` each OUTPUT=INPUT that goes on to the next period.
        Saving is a run: follow it with follow_run.
        """
        return {
            "run": Recipes(runs).save(runs.resolve(run), name, keep=keep, carry=carry, replace=replace),
            "status": "running",
        }

    recipes = Recipes(runs).shelf().list()
    return [save_recipe, *(_offer(runs, RecipeView.of(name, recipe)) for name, recipe in recipes.items())]


def _offer(runs: Runs, view: RecipeView) -> Tool:
    # Clients take only ASCII in a tool's name.
    plain = re.sub(r"[^A-Za-z0-9_-]", "", view.name)
    name = (
        plain if plain == view.name else f"{plain[:40]}_{hashlib.sha256(view.name.encode()).hexdigest()[:6]}"
    )

    @tool(name=f"recipe_{name}")
    def run(
        files: tuple[str, ...] = (),
        urls: tuple[str, ...] = (),
        parameters: dict[str, str] | None = None,
        workspace: str | None = None,
        repair: bool = True,
    ) -> Json:
        """Starts a run and returns its id; follow it with follow_run. `files` are absolute paths."""
        started = Recipes(runs).run(
            view.name, files, urls=urls, parameters=parameters, workspace=workspace, repair=repair
        )
        return {"run": started, "status": "running"}

    facts = {
        f"The recipe {view.name} repeats this job with no model": brief(view.goal, 400),
        "It needs files like": "; ".join(
            f"{i.name} {brief(', '.join(i.columns), 200)}" for i in view.inputs if not i.kept
        ),
        "Parameters": ", ".join(view.parameters),
    }
    return replace(
        run, description="\n".join([*(f"{k}: {text}" for k, text in facts.items() if text), run.description])
    )
