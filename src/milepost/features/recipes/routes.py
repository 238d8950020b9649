"""Recipes, each account's own."""

import io
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import quote

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from pydantic import Field

from milepost.errors import MilepostError, UsageError
from milepost.events import Json
from milepost.features.recipes import transfer
from milepost.features.recipes.service import Recipes, RecipeView
from milepost.features.recipes.shelf import UnknownRecipe
from milepost.interfaces.web.access import Caller, TheSite
from milepost.interfaces.web.schemas import LARGEST, Body, Options, Text, pairs
from milepost.interfaces.web.uploads import bodies, with_files
from milepost.messages import coded, message_of
from milepost.runs.status import RunDetail

api = APIRouter(prefix="/recipes", tags=["recipes"])
Name = Annotated[str, Field(min_length=1, max_length=50)]


class NewRecipe(Options):
    run: str = Field(max_length=100, pattern=r"^[\w.-]+$", description="A run of yours that is done.")
    name: Name
    keep: list[Text] = Field([], max_length=50, description="Inputs that stay the same, by name.")
    carry: list[Text] = Field(
        [], max_length=20, description="Each `OUTPUT` or `OUTPUT=INPUT` for the next period."
    )
    replace: bool = Field(False, description="Make it the next version of the recipe of that name.")


class Acceptance(Body):
    run: str = Field(max_length=100, pattern=r"^[\w.-]+$", description="A run of one of your recipes.")


class RecipeInputs(Options):
    urls: list[Text] = Field([], max_length=20, description="Inputs to fetch.")
    parameters: list[Text] = Field([], max_length=50, description="Each like `month=2026-09`.")
    repair: bool = Field(True, description="If false, the run fails when something has changed.")
    checks: list[Text] = Field([], max_length=20)
    approve: Literal["never", "risky", "always"] | None = None


class Rollback(Body):
    to: int | None = Field(None, ge=1, le=LARGEST, description="Default: the version before.")


class Import(Body):
    name: Name | None = None
    replace: bool = False


def _own(recipe: str, site: TheSite, caller: Caller) -> str:
    try:
        Recipes(site.runs).shelf(caller.owner).folder_of(recipe)
    except UnknownRecipe:
        raise HTTPException(404, coded("recipe.unknown")) from None
    return recipe


Own = Annotated[str, Depends(_own)]


@api.get("")
def list_recipes(site: TheSite, caller: Caller) -> list[RecipeView]:
    return [RecipeView.of(*each) for each in Recipes(site.runs).shelf(caller.owner).list().items()]


@api.post("", status_code=201)
def save_recipe(body: NewRecipe, site: TheSite, caller: Caller) -> RunDetail:
    """Start the run that saves a finished run as a recipe. The recipe is there when that run is done."""
    changes = body.changes(site.settings())
    return site.runs.detail(
        Recipes(site.runs).save(
            body.run,
            body.name,
            owner=caller.owner,
            keep=body.keep,
            carry=body.carry,
            replace=body.replace,
            changes=changes,
        )
    )


@api.post("/acceptances", status_code=201)
def accept_run(body: Acceptance, site: TheSite, caller: Caller) -> RunDetail:
    """Run a recipe again on the files of its run, and take what was unusual in them as usual from now on."""
    return site.runs.detail(Recipes(site.runs).accept(body.run, owner=caller.owner))


@api.post("/imports", status_code=201, openapi_extra=bodies(Import))
async def import_recipe(request: Request, site: TheSite, caller: Caller) -> RecipeView:
    """Add a recipe from one exported zip."""

    def add(wanted: Import, files: list[Path]) -> RecipeView:
        if len(files) != 1:
            raise UsageError(coded("recipe.upload_one"))
        try:
            name, _ = Recipes(site.runs).import_(files[0], wanted.name, caller.owner, replace=wanted.replace)
        except MilepostError as error:
            raise UsageError(message_of(error)) from None
        return get_recipe(name, site, caller)

    return await with_files(request, Import, add)


@api.get("/{recipe}")
def get_recipe(name: Own, site: TheSite, caller: Caller) -> RecipeView:
    return Recipes(site.runs).view(name, caller.owner)


@api.post("/{recipe}/runs", status_code=201, openapi_extra=bodies(RecipeInputs))
async def run_recipe(request: Request, name: Own, site: TheSite, caller: Caller) -> RunDetail:
    """Run a recipe, from JSON or, to hand in files, from a form."""

    def start(wanted: RecipeInputs, files: list[Path]) -> RunDetail:
        inputs: Json = wanted.model_dump(include={"urls", "repair", "checks"}) | {
            "parameters": pairs(wanted.parameters)
        }
        changes = wanted.changes(site.settings())
        return site.runs.detail(
            Recipes(site.runs).run(name, files, owner=caller.owner, changes=changes, **inputs)
        )

    return await with_files(request, RecipeInputs, start)


@api.post("/{recipe}/rollback")
def roll_back_recipe(name: Own, site: TheSite, caller: Caller, body: Rollback | None = None) -> RecipeView:
    Recipes(site.runs).roll_back(name, body.to if body else None, caller.owner)
    return get_recipe(name, site, caller)


@api.get("/{recipe}/export", response_class=Response, responses={200: {"content": {"application/zip": {}}}})
def export_recipe(name: Own, site: TheSite, caller: Caller, samples: bool = False) -> Response:
    """`samples` adds your data: earlier and kept inputs, and figures."""
    shelf = Recipes(site.runs).shelf(caller.owner)
    transfer.export_recipe(site.runs.engine, shelf, name, packed := io.BytesIO(), samples=samples)
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}.zip"}
    return Response(packed.getvalue(), media_type="application/zip", headers=headers)


@api.delete("/{recipe}", status_code=204)
def remove_recipe(name: Own, site: TheSite, caller: Caller) -> None:
    """Its runs stay."""
    Recipes(site.runs).remove(name, caller.owner)
