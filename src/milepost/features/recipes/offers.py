"""Tells a new run of the recipes that were saved for a goal like its own."""

from __future__ import annotations

import re

from milepost.config import Settings
from milepost.events import RunStarted
from milepost.features.recipes.shelf import Shelf
from milepost.guest.proof.prose import words
from milepost.prompts import render
from milepost.text import brief

_MOST = 3
_SHARED = 0.5
_COMMON = frozenset(
    {"the", "and", "for", "with", "from", "this", "that", "each", "into", "please", "csv", "xlsx"}
)


def fitting_recipes(settings: Settings, started: RunStarted) -> str:
    wanted, scored = words(started.goal) - _COMMON, []
    for name, recipe in Shelf(started.owner).list().items() if not started.action else ():
        own = words(f"{recipe.manifest.goal} {name}") - _COMMON
        named = re.search(rf"(?<![A-Za-z0-9]){re.escape(name)}(?![A-Za-z0-9])", started.goal, re.I)
        shared = len(wanted & own) / max(2, min(len(wanted), len(own)))
        # One whose runs cannot be verified is offered only to a user who asks for it.
        if (score := shared + bool(named)) >= _SHARED and (named or recipe.manifest.proving):
            scored.append((score, name, recipe.manifest))
    best = sorted(scored, key=lambda entry: -entry[0])[:_MOST]
    listed = [(name, brief(manifest.goal, 300), manifest) for _, name, manifest in best]
    return render("recipe_offer", folder=settings.prompts, recipes=listed) if listed else ""
