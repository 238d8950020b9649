"""Recipes, as every way in uses them. Saving one and running one are each an ordinary run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from milepost.errors import UsageError
from milepost.events import Json, ToolCall
from milepost.features.recipes import RUN, SAVE, blanks, key_figures
from milepost.features.recipes.format import Recipe
from milepost.features.recipes.shelf import Shelf, checked
from milepost.messages import coded
from milepost.runs.service import Runs
from milepost.text import brief


def request_for(
    name: str,
    owner: str,
    files: Sequence[str | Path],
    *,
    urls: Sequence[str] = (),
    parameters: Mapping[str, str] | None = None,
    repair: bool = True,
) -> tuple[str, ToolCall]:
    """The goal and the action of a recipe's run. What can be found wrong is refused now."""
    values = blanks.settled(Shelf(owner).get(name).manifest, parameters or {})
    if odd := [url for url in urls if not url.startswith(("http://", "https://"))]:
        raise UsageError(coded("recipe.bad_address", odd=repr(odd[0][:100])))
    arguments = {"name": name, "urls": list(urls), "parameters": values, "repair": repair}
    on = brief(", ".join([*(Path(file).name for file in files), *urls]), 200)
    return f"Run the recipe {name}{f' on {on}' if on else ''}", ToolCall(
        id="recipe", name=RUN, arguments=arguments
    )


class Recipes:
    def __init__(self, runs: Runs) -> None:
        self._store, self._start, self._share = runs.engine.store, runs.start, runs.share

    def run(
        self,
        name: str,
        files: Sequence[str | Path] = (),
        *,
        owner: str = "",
        urls: Sequence[str] = (),
        parameters: Mapping[str, str] | None = None,
        repair: bool = True,
        **inputs: Any,
    ) -> str:
        """Start a recipe by name and return its run, as `Runs.start` does, whose `inputs` these are."""
        self._share(owner)
        goal, action = request_for(name, owner, files, urls=urls, parameters=parameters, repair=repair)
        return self._start(goal, files=files, owner=owner, action=action, **inputs)

    def save(
        self,
        run: str,
        name: str,
        *,
        owner: str | None = None,
        keep: Sequence[str] = (),
        changes: Json | None = None,
        new: str | None = None,
    ) -> str:
        """Start the run that saves `run` as a recipe of its account. It has that run's sandbox settings."""
        from milepost.config.load import merge
        from milepost.engine.state import RunState
        from milepost.features.recipes.finished_run import require_finished

        require_finished(self._store, run, owner)
        state = RunState.of(self._store.events(run))
        own = {key: value for key, value in state.settings.items() if key == "sandbox" and not state.imported}
        action = ToolCall(
            id="recipe", name=SAVE, arguments={"run": run, "name": checked(name), "keep": list(keep)}
        )
        goal = f"Save run {run} as the recipe {name}"
        return self._start(
            goal, owner=state.started.owner, action=action, changes=merge(own, changes or {}), run=new
        )

    def shelf(self, owner: str = "") -> Shelf:
        """The account's recipes, to read."""
        self._share(owner)
        return Shelf(owner)

    def roll_back(self, name: str, to: int | None = None, owner: str = "") -> int:
        version = self.shelf(owner).roll_back(name, to)
        self._share(owner)
        return version

    def remove(self, name: str, owner: str = "") -> None:
        self.shelf(owner).remove(name)
        key_figures.forget_last(self._store, owner, name)
        self._share(owner)

    def import_(self, source: Path, name: str | None = None, owner: str = "") -> tuple[str, int]:
        from milepost.features.recipes.transfer import import_

        name, version = import_(self.shelf(owner), source, name)
        key_figures.forget_last(self._store, owner, name)
        self._share(owner)
        return name, version


class InputView(BaseModel):
    name: str = Field(description="As it was called in the run that was saved.")
    kind: str
    columns: list[str]
    kept: bool = Field(description="The recipe has a copy, so none need be handed in.")


class RecipeView(BaseModel):
    name: str
    goal: str
    version: int
    note: str = Field(description="What made this version.")
    run: str = Field(description="The run that it was saved from.")
    inputs: list[InputView]
    parameters: dict[str, str] = Field(description="With their values in that run.")
    outputs: list[str]
    packages: list[str]
    tools: list[str]
    commentary: bool = Field(description="Each run makes one model call, for commentary.")
    script: str
    template: str
    checks: dict[str, str]

    @classmethod
    def of(cls, name: str, recipe: Recipe) -> RecipeView:
        manifest = recipe.manifest
        inputs = [
            InputView(
                name=each.name,
                kind=each.shapes[-1].format or each.shapes[-1].kind,
                columns=[column.name for table in each.shapes[-1].tables for column in table.columns],
                kept=each.keep,
            )
            for each in manifest.inputs.values()
        ]
        return cls(
            **manifest.model_dump(include=set(cls.model_fields) - {"inputs", "parameters"}),
            **recipe.model_dump(include={"script", "template", "checks"}),
            name=name,
            inputs=inputs,
            parameters={key: parameter.value for key, parameter in manifest.parameters.items()},
        )
