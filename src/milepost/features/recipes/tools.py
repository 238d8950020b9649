"""What a model is given of recipes: the calls that save and run one, and those that fit its goal."""

from __future__ import annotations

import re

from milepost.config import Settings
from milepost.events import Json, RunStarted
from milepost.features.recipes import RUN, SAVE
from milepost.features.recipes.shelf import Shelf
from milepost.guest.text.prose import words
from milepost.messages import coded
from milepost.prompts import render
from milepost.text import brief
from milepost.tools.base import Rating, ToolContext, ToolResult, tool

_MOST = 3
_SHARED = 0.5
_COMMON = frozenset(
    {"the", "and", "for", "with", "from", "this", "that", "each", "into", "please", "csv", "xlsx"}
)


async def _risk(arguments: Json, context: ToolContext) -> Rating:
    from milepost.errors import MilepostError
    from milepost.features.recipes.blanks import filled
    from milepost.features.recipes.risk import risk_of
    from milepost.features.recipes.shelf import Shelf

    try:
        return risk_of(filled(Shelf(context.started.owner).get(str(arguments.get("name"))), {}), context)
    except MilepostError:
        return Rating("low", coded("recipe.will_be_refused"))


@tool(name=RUN, risk=_risk, resumable=True)
async def run_recipe(
    context: ToolContext,
    name: str,
    files: tuple[str, ...] = (),
    urls: tuple[str, ...] = (),
    parameters: dict[str, str] | None = None,
    repair: bool = True,
    accept: bool = False,
) -> ToolResult:
    """Run one of the user's saved recipes on files of the workspace: it repeats an earlier job, checks the
    result and writes the deliverables. `accept` is for the user alone."""
    from milepost.features.recipes.run import Job

    handed_in = context.started.files if context.started.action else ()
    return await Job(
        context,
        name,
        files or handed_in,
        urls,
        parameters or {},
        repair,
        accept and bool(context.started.action),
    ).run()


@tool(name=SAVE, read_only=True, resumable=True)
async def save_recipe(
    context: ToolContext,
    run: str,
    name: str,
    keep: tuple[str, ...] = (),
    carry: tuple[str, ...] = (),
    replace: bool = False,
) -> ToolResult:
    """Save a finished run as a recipe."""
    from milepost.features.recipes.save import save

    return await save(context, run, name, keep, carry, replacing=replace)


def fitting_recipes(settings: Settings, started: RunStarted) -> str:
    wanted, scored = words(started.goal) - _COMMON, []
    for name, recipe in Shelf(started.owner).list().items() if not started.action else ():
        own = words(f"{recipe.manifest.goal} {name}") - _COMMON
        named = re.search(rf"(?<![A-Za-z0-9]){re.escape(name)}(?![A-Za-z0-9])", started.goal, re.I)
        shared = len(wanted & own) / max(2, min(len(wanted), len(own)))
        # One whose runs cannot be verified is offered only to a user who asks for it.
        if (score := shared + bool(named)) >= _SHARED and (named or recipe.manifest.can_be_verified):
            scored.append((score, name, recipe.manifest))
    best = sorted(scored, key=lambda entry: -entry[0])[:_MOST]
    listed = [(name, brief(manifest.goal, 300), manifest) for _, name, manifest in best]
    return render("recipe_offer", folder=settings.prompts, recipes=listed) if listed else ""
