"""Recipes, as every way in uses them. Saving one and running one are each an ordinary run."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from milepost.errors import UsageError
from milepost.events import Json, SnapshotTaken, ToolCall, ToolFinished
from milepost.features.recipes import RUN, SAVE, blanks, history, titles
from milepost.features.recipes.format import Recipe
from milepost.features.recipes.shelf import Shelf, checked
from milepost.messages import coded, say
from milepost.proof.receipt import language_of
from milepost.runs.service import Runs
from milepost.store.base import UnknownRun


def request_for(
    name: str,
    owner: str,
    files: Sequence[str | Path],
    *,
    urls: Sequence[str] = (),
    parameters: Mapping[str, str] | None = None,
    repair: bool = True,
    accept: bool = False,
) -> tuple[str, ToolCall]:
    """The goal and the action of a recipe's run. What can be found wrong is refused now."""
    manifest = Shelf(owner).get(name).manifest
    values = blanks.settled(manifest, parameters or {})
    if odd := [url for url in urls if not url.startswith(("http://", "https://"))]:
        raise UsageError(coded("recipe.bad_address", odd=repr(odd[0][:100])))
    arguments = {"name": name, "urls": list(urls), "parameters": values, "repair": repair} | (
        {"accept": True} if accept else {}
    )
    title = titles.of_run(name, [*(Path(file).name for file in files), *urls])
    goal = say(title.code, language_of(manifest.goal), title.values)
    return goal, ToolCall(id="recipe", name=RUN, arguments=arguments)


def with_sources(name: str, owner: str, changes: Json | None) -> Json:
    """The settings of a recipe's run: it gets the sources that the saved run had."""
    sources = Shelf(owner).get(name).manifest.sources
    return ({"sources": list(sources)} if sources else {}) | {
        k: v for k, v in (changes or {}).items() if v or k != "sources"
    }


class Recipes:
    def __init__(self, runs: Runs) -> None:
        self._store, self._start, self._share = runs.engine.store, runs.start, runs.share
        self._runs = runs

    def run(
        self,
        name: str,
        files: Sequence[str | Path] = (),
        *,
        owner: str = "",
        urls: Sequence[str] = (),
        parameters: Mapping[str, str] | None = None,
        repair: bool = True,
        accept: bool = False,
        **inputs: Any,
    ) -> str:
        """Start a recipe by name and return its run, as `Runs.start` does, whose `inputs` these are."""
        self._share(owner)
        goal, action = request_for(
            name, owner, files, urls=urls, parameters=parameters, repair=repair, accept=accept
        )
        inputs["changes"] = with_sources(name, owner, inputs.get("changes"))
        return self._start(goal, files=files, owner=owner, action=action, **inputs)

    def accept(self, run: str, *, owner: str | None = None, changes: Json | None = None) -> str:
        """Run a recipe again on the files of its run, and take what was unusual in them as usual from now on."""
        from milepost.proof.scratch import write_out
        from milepost.store.trees import list_tree

        started = self._runs.state(run).started
        if owner not in (None, started.owner):
            raise UnknownRun(coded("run.unknown", run=run))
        ends = (
            e
            for e in self._store.events(run)
            if isinstance(e, ToolFinished) and e.name == RUN and e.outcome == "ok"
        )
        if not started.action or not (ended := next(ends, None)):
            raise UsageError(coded("recipe.nothing_to_accept", run=run))
        folder, asked = self._runs.engine.folders.workspace(started), started.action.arguments
        with tempfile.TemporaryDirectory(prefix="milepost-recipe-") as staging:
            # The run may have changed a file in place.
            first = next(e for e in self._store.events(run) if isinstance(e, SnapshotTaken))
            for path, entry in list_tree(self._runs.engine.blobs, first.tree).items():
                if entry.kind == "file" and any(f"{path}/".startswith(f"{name}/") for name in started.files):
                    Path(staging, path).parent.mkdir(parents=True, exist_ok=True)
                    write_out(self._runs.engine.blobs, entry, Path(staging, path))
            files = [Path(staging, name) for name in started.files if Path(staging, name).exists()]
            given = {
                "urls": asked["urls"],
                "parameters": ended.data.get("parameters", {}),
                "checks": started.checks,
            }
            in_place: Json = {"workspace": folder} if started.workspace and not files else {}
            own = {key: value for key, value in started.settings.items() if key in ("sandbox", "timezone")}
            return self.run(
                asked["name"],
                files,
                owner=started.owner,
                accept=True,
                changes=own | (changes or {}),
                **given,
                **in_place,
            )

    def save(
        self,
        run: str,
        name: str,
        *,
        owner: str | None = None,
        keep: Sequence[str] = (),
        carry: Sequence[str] = (),
        replace: bool = False,
        changes: Json | None = None,
        new: str | None = None,
    ) -> str:
        """Start the run that saves `run` as a recipe of its account. It has that run's sandbox settings."""
        from milepost.config.load import merge
        from milepost.engine.state import RunState
        from milepost.features.recipes.finished_run import require_finished

        require_finished(self._store, run, owner)
        state = RunState.of(self._store.events(run))
        own = {
            key: value
            for key, value in state.settings.items()
            if key in ("sandbox", "sources") and not state.imported
        }
        self.shelf(state.started.owner).require_free(name, replacing=replace)
        action = ToolCall(
            id="recipe",
            name=SAVE,
            arguments={
                "run": run,
                "name": checked(name),
                "keep": list(keep),
                "carry": list(carry),
                "replace": replace,
            },
        )
        goal = say("recipe.goal.save", language_of(state.started.goal), {"run": run, "name": name})
        return self._start(
            goal, owner=state.started.owner, action=action, changes=merge(own, changes or {}), run=new
        )

    def view(self, name: str, owner: str = "") -> RecipeView:
        """Its goal is of the period that it last ran for, as a task on that run's files needs it."""
        recipe = self.shelf(owner).get(name)
        last = (history.last_before(self._store, owner, name, "") or {}).get("about", "")
        kind = {len("2026-09"): "month", len("2026-09-07"): "day"}.get(len(last))
        values = {key: last for key, each in recipe.manifest.parameters.items() if each.kind == kind}
        return RecipeView.of(name, recipe.declaring(goal=blanks.filled(recipe, values).manifest.goal))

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
        history.forget_last(self._store, owner, name)
        self._share(owner)

    def import_(
        self, source: Path, name: str | None = None, owner: str = "", *, replace: bool = False
    ) -> tuple[str, int]:
        from milepost.features.recipes.transfer import import_

        name, version = import_(self.shelf(owner), source, name, replacing=replace)
        history.forget_last(self._store, owner, name)
        self._share(owner)
        return name, version


class InputView(BaseModel):
    name: str = Field(description="As it was called in the run that was saved.")
    kind: str
    columns: list[str]
    kept: bool = Field(
        description="The recipe keeps it, carries it forward or queries it, so none need be handed in."
    )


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
    audit: dict[str, str] = Field(description="The programs that work the figures out a second time.")

    @classmethod
    def of(cls, name: str, recipe: Recipe) -> RecipeView:
        manifest = recipe.manifest
        inputs = [
            InputView(
                name=each.name,
                kind=each.shapes[-1].format or each.shapes[-1].kind,
                columns=[column.name for table in each.shapes[-1].tables for column in table.columns],
                kept=not each.is_handed_in,
            )
            for each in manifest.inputs.values()
        ]
        return cls(
            **manifest.model_dump(include=set(cls.model_fields) - {"inputs", "parameters"}),
            **recipe.model_dump(include={"script", "template", "checks", "audit"}),
            name=name,
            inputs=inputs,
            parameters={key: parameter.value for key, parameter in manifest.parameters.items()},
        )
