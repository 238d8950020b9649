"""What the runs that save a recipe and that run one are called."""

from collections.abc import Iterable, Sequence

from milepost.events import ToolCall
from milepost.features.recipes import RUN, SAVE
from milepost.messages import Coded, coded
from milepost.text import brief


def of_run(name: str, inputs: Iterable[str]) -> Coded:
    on = brief(", ".join(inputs), 200)
    return coded("recipe.goal.run_on", name=name, on=on) if on else coded("recipe.goal.run", name=name)


def title(action: ToolCall, files: Sequence[str]) -> Coded | None:
    asked = action.arguments
    if action.name == SAVE:
        return coded("recipe.goal.save", run=asked["run"], name=asked["name"])
    return of_run(asked["name"], [*files, *asked["urls"]]) if action.name == RUN else None
