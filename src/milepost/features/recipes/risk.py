"""Rates a recipe like the calls that it is made of."""

from __future__ import annotations

import ast
from dataclasses import replace

from milepost.features.recipes.code import parsed
from milepost.features.recipes.format import Recipe
from milepost.tools.base import Rating, ToolContext
from milepost.tools.risk import rate_code, rate_command, reach_of
from milepost.tools.risk.reach import worst


def risk_of(recipe: Recipe, context: ToolContext) -> Rating:
    """It works on copies, so only what reaches outside its sandbox counts."""
    reach, texts = (
        replace(reach_of(context), users_folder=False),
        recipe.work | recipe.checks | {f"audit/{name}": text for name, text in recipe.audit.items()},
    )
    programs = [text for name, text in texts.items() if name.endswith(".py")]
    commands = [text for name, text in texts.items() if name.endswith(".sh")]
    for call in (
        node for program in programs for node in ast.walk(parsed(program)) if isinstance(node, ast.Call)
    ):
        if ast.unparse(call.func) == "sh" and call.args and isinstance(call.args[0], ast.Constant):
            commands.append(str(call.args[0].value))
    return worst(
        [*(rate_code(code, reach) for code in programs), *(rate_command(c, reach) for c in commands)]
    )
