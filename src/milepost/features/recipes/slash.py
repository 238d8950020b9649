"""/recipe and /save, wherever they are typed."""

import re

from milepost.errors import UsageError
from milepost.messages import coded, say
from milepost.runs.slash import Command, Place, words
from milepost.text import brief


def _recipe(place: Place, rest: str) -> str:
    from milepost.features.recipes.service import Recipes

    recipes, typed, owner = Recipes(place.runs), words(rest), place.owner
    if typed in ([], ["list"]):
        if place.is_public:
            return say("recipe.listed_in_private", place.language)
        shelf = recipes.shelf(owner)
        if place.where == "chat" and (names := ", ".join(shelf.names())):
            return say("recipe.listed", place.language, {"names": names})
        lines = [f"{name}: {brief(each.manifest.goal, 70)}" for name, each in shelf.list().items()]
        return "\n".join(lines) or say("recipe.none_yet", place.language, terminal=place.where == "local")
    if typed[0] == "save":
        if len(typed) != 2:
            raise UsageError(coded("recipe.how_to_save"))
        return place.begin_from_run(
            lambda run, job: recipes.save(run, typed[1], owner=owner, changes=job.changes, new=job.id)
        )
    name, *given = typed[1:] if typed[0] == "run" and typed[1:] else typed
    values = dict(word.split("=", 1) for word in given if re.match(r"\w+=", word))
    paths = [word for word in given if not re.match(r"\w+=", word)]
    if paths and place.where == "chat":
        raise UsageError(coded("recipe.how_to_run"))
    return place.begin(
        lambda job: recipes.run(
            name, job.files, owner=owner, parameters=values, changes=job.changes, run=job.id
        ),
        paths,
    )


commands = [
    Command("recipe", "[save NAME | NAME [FILE]...]", obey=_recipe),
    Command("save", means="recipe save"),
]
