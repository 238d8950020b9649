"""The two calls that save and run a recipe. Their work is imported only when one is made."""

from __future__ import annotations

from milepost.events import Json
from milepost.features.recipes import RUN, SAVE
from milepost.tools.base import Rating, ToolContext, ToolResult, tool


async def _risk(arguments: Json, context: ToolContext) -> Rating:
    from milepost.errors import MilepostError
    from milepost.features.recipes.blanks import filled
    from milepost.features.recipes.risk import risk_of
    from milepost.features.recipes.shelf import Shelf

    try:
        return risk_of(filled(Shelf(context.started.owner).get(str(arguments.get("name"))), {}), context)
    except MilepostError:
        return Rating("low", "it will be refused")


@tool(name=RUN, risk=_risk, resumable=True)
async def run_recipe(
    context: ToolContext,
    name: str,
    files: tuple[str, ...] = (),
    urls: tuple[str, ...] = (),
    parameters: dict[str, str] | None = None,
    repair: bool = True,
) -> ToolResult:
    """Run one of the user's saved recipes on files of the workspace: it repeats an earlier job, checks the
    result and writes the deliverables."""
    from milepost.features.recipes.run import Job

    handed_in = context.started.files if context.started.action else ()
    return await Job(context, name, files or handed_in, urls, parameters or {}, repair).run()


@tool(name=SAVE, read_only=True, resumable=True)
async def save_recipe(context: ToolContext, run: str, name: str, keep: tuple[str, ...] = ()) -> ToolResult:
    """Save a finished run as a recipe."""
    from milepost.features.recipes.save import save

    return await save(context, run, name, keep)
