"""Has a model write a recipe's script, for a run that cannot be saved as it is or a recipe that needs repair."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from milepost.errors import UsageError
from milepost.events import Json
from milepost.features.recipes import RUN, SAVE
from milepost.features.recipes.format import Recipe
from milepost.features.recipes.programs import checks_from, finished
from milepost.features.recipes.risk import risk_of
from milepost.features.recipes.sandbox import open_recipe_sandbox
from milepost.messages import message_of
from milepost.prompts import render
from milepost.tools.base import Delegation, Ending, Rating, ToolContext, ToolError, ToolResult, tool
from milepost.tools.risk.code import unfenced

_STEPS = 16
_LOOKING = ("python", "shell", "read_file", "inspect_table")


@dataclass(frozen=True)
class Offer:
    recipe: Recipe
    new_checks: bool
    left_out: tuple[str, ...]
    constants: tuple[str, ...]
    meaning: str


def _revised(old: Recipe, script: str, template: str | None, checks: list[str] | None) -> Recipe:
    script = finished(unfenced(script))
    named = re.findall(r"(?<![\w.])tool\(\s*['\"]([^'\"]+)", script) + ["fetch"] * ("fetch(" in script)
    tools = tuple(dict.fromkeys(name for name in named if name not in ("write_report", RUN, SAVE)))
    new = Recipe(
        manifest=old.manifest.but(tools=tools, commentary="commentary(" in script),
        script=script,
        audit=old.audit,
        template=old.template if template is None else template,
        checks=old.checks if checks is None else checks_from(checks),
    )
    programs = {
        n: t
        for n, t in old.files.items()
        if re.search(rf"\b{re.escape(Path(n).stem)}\b", new.text) and n not in old.manifest.outputs
    }
    return new.model_copy(update={"files": programs})


async def have_written(
    context: ToolContext,
    old: Recipe,
    inputs: Mapping[str, Path],
    prompt: str,
    judge: Callable[[Offer], Awaitable[str]],
) -> tuple[bool, str]:
    """`judge` stores an offer and says so, or raises ToolError. Returns whether it did, and the last word."""

    async def rate(arguments: Json, context: ToolContext) -> Rating:
        checks = arguments.get("checks")
        commands = list(map(str, checks)) if isinstance(checks, list) else None
        return risk_of(_revised(old, str(arguments.get("script", "")), None, commands), context)

    @tool(risk=rate, read_only=True, resumable=True)
    async def offer_recipe(
        script: str,
        template: str | None = None,
        checks: list[str] | None = None,
        left_out: tuple[str, ...] = (),
        constants: tuple[str, ...] = (),
        meaning: str = "",
    ) -> ToolResult:
        """Try the recipe in fresh sandboxes, and store it if it passes. template: report.md. checks: shell
        commands, in place of the present ones. left_out: figures of commentary that you dropped. constants:
        figures, sentences or files that are the same for any input. meaning: how what is counted has changed."""
        recipe = _revised(old, script, template, checks)
        summary = await judge(Offer(recipe, recipe.checks != old.checks, left_out, constants, meaning))
        return ToolResult(summary, ending=Ending("done", summary))

    @tool(risk="low", read_only=True, resumable=True)
    async def give_up(reason: str) -> ToolResult:
        """End without a recipe, as when an input is damaged. reason: what the user should do."""
        return ToolResult("Nothing was stored.", ending=Ending("failed", reason))

    async with open_recipe_sandbox(context, old.manifest.packages) as box:
        for path, source in inputs.items():
            box.put(source, path)
        try:
            ending = await context.delegate(
                Delegation(
                    role="recipe_writer",
                    key="writer",
                    system=render("recipe_writer", folder=context.settings.prompts),
                    prompt=prompt,
                    tools=[*(each for each in context.tools if each.name in _LOOKING), offer_recipe, give_up],
                    must_call="Call offer_recipe with the whole script, or give_up.",
                    sandbox=box.sandbox,
                    max_steps=_STEPS,
                    writes="a recipe",
                )
            )
        except (ToolError, UsageError) as unusable_model:
            return False, message_of(unusable_model)
    return ending.status == "done", ending.summary


def refusal(faults: list[str]) -> ToolError:
    return ToolError("\n".join(["Nothing was stored.", *(f"- {fault}" for fault in dict.fromkeys(faults))]))
