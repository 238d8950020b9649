"""Whether a run's inputs are about the same month as each other, and as their names say."""

from __future__ import annotations

from itertools import combinations
from pathlib import PurePosixPath

from milepost.events import Note
from milepost.features.recipes.drift import Fit
from milepost.features.recipes.format import Shape
from milepost.features.recipes.months import mentioned, spelt
from milepost.proof.wording import note


def other_months(fit: Fit) -> list[Note]:
    """A script that was proved on one month's rows may not filter them, and so may not use the dates at all."""
    notes = []
    for pair in fit.pairs:
        found = {column.name: column for column in pair.found.columns}
        for old in [column for column in pair.expected.columns if column.type == "date"][:1]:
            if (new := found.get(pair.names.get(old.name, ""))) and new.other_months and not old.other_months:
                notes.append(
                    note("recipe_other_months", file=fit.file, column=new.name, count=new.other_months)
                )
    return notes


def out_of_step(fits: list[Fit]) -> list[Note]:
    """Two inputs that were about the same month, and now are not."""
    months = []
    for fit, pair in [(each, pair) for each in fits for pair in each.pairs]:
        old, new = pair.dated
        if old and old.cover and new and new.month:
            middle = old.cover.first + (old.cover.last - old.cover.first) / 2
            months += [(f"{middle:%Y-%m}", new.month, fit.file)] if old.cover.span <= 45 else []
    for fit in [fit for fit in fits if all(fit.file != file for _, _, file in months)]:
        if fit.expected.month and (now := titled_month(fit.found)):
            months.append((fit.expected.month, now, fit.file))
    return [
        note("recipe_out_of_step", file=file, month=now, other=other, found=then)
        for (was, now, file), (also, then, other) in combinations(months, 2)
        if was == also and now != then
    ]


def titled_month(shape: Shape) -> str:
    """Only where the title gives one month, with its year."""
    found = mentioned(shape.title, (0, 1))
    return spelt(found[0], "%Y-%m") if len(found) == 1 and found[0][0] > 1 else ""


def misnamed(saved_as: str, fit: Fit) -> list[Note]:
    """Last month's rows under this month's name, where the name of the saved file told its month."""
    for pair in fit.pairs[:1]:
        old, new = pair.dated
        if old and old.cover and new and new.month and old.cover.span >= 20:
            was, (now,) = (old.cover.last.year, old.cover.last.month), mentioned(new.month, (2000, 1))
            named = mentioned(PurePosixPath(fit.file).stem, now)
            if mentioned(PurePosixPath(saved_as).stem, was) == [was] and len(named) == 1 and named != [now]:
                return [
                    note("recipe_misnamed", file=fit.file, month=spelt(named[0], "%Y-%m"), found=new.month)
                ]
    return []
