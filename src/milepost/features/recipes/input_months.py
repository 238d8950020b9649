"""Whether a run's inputs are about the same month as each other, as their names say, and as was asked for."""

from __future__ import annotations

from collections.abc import Collection
from itertools import combinations
from pathlib import PurePosixPath

from milepost.events import Note
from milepost.features.recipes.blanks import month_of
from milepost.features.recipes.fit import Fit
from milepost.features.recipes.months import mentioned, shifted, spelt
from milepost.features.recipes.periods import LONGEST_IN_DAYS
from milepost.features.recipes.shapes import Shape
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


def months_of(fit: Fit) -> list[tuple[str, str]]:
    """The month of the saved file and of this one, by each table's dates or else by the title."""
    found = []
    for old, new in (pair.dated for pair in fit.pairs):
        if old and old.cover and old.cover.span <= 45 and new and new.month:
            found.append((f"{old.cover.first + (old.cover.last - old.cover.first) / 2:%Y-%m}", new.month))
    titled = fit.expected.month, titled_month(fit.found)
    return found or [titled] * all(titled)


def period_of(fits: list[Fit]) -> tuple[str, str]:
    """The same for a recipe with no period among its parameters. Files of days or of months go by their end."""
    for old, new in (pair.dated for fit in fits for pair in fit.pairs):
        if old and (was := old.cover) and new and new.days:
            if was.span <= LONGEST_IN_DAYS:
                return str(was.last), max(new.days)
            if was.days > max(45, was.span / 2):
                return str(was.last)[:7], max(new.days)[:7]
    return next((each for fit in fits for each in months_of(fit)), ("", ""))


def behind(value: str, saved: str, fits: list[Fit]) -> list[Note]:
    """A month that is asked for, since it is not the rows' own, stays as far from theirs as it was."""
    for was, now in [each for fit in fits for each in months_of(fit)][:1]:
        (year, number), (saved_year, saved_number) = month_of(value), month_of(saved)
        if shifted(month_of(was), 12 * (year - saved_year) + number - saved_number) != month_of(now):
            return [note("recipe_other_month", month=value, found=now)]
    return []


def out_of_step(fits: list[Fit]) -> list[Note]:
    """Two inputs that were about the same month, and now are not."""
    months = [(was, now, fit.file) for fit in fits for was, now in months_of(fit)]
    return [
        note("recipe_out_of_step", file=file, month=now, other=other, found=then)
        for (was, now, file), (also, then, other) in combinations(months, 2)
        if was == also and now != then
    ]


def titled_month(shape: Shape) -> str:
    """Only where the title gives one month, with its year."""
    found = mentioned(shape.title, (0, 1))
    return spelt(found[0], "%Y-%m") if len(found) == 1 and found[0][0] > 1 else ""


def misnamed(saved_as: str, fit: Fit, done: Collection[str]) -> list[Note]:
    """Last month's rows under this month's name. A name may give the day of an export, unless the saved one
    told its month, or told none and these rows' month is `done`."""
    for pair in fit.pairs[:1]:
        old, new = pair.dated
        if old and old.cover and new and new.month and old.cover.span >= 20:
            was, (now,) = (old.cover.last.year, old.cover.last.month), mentioned(new.month, (2000, 1))
            named = mentioned(PurePosixPath(fit.file).stem, now)
            told = mentioned(PurePosixPath(saved_as).stem, was)
            tells = told == [was] or (not told and new.month in (*done, spelt(was, "%Y-%m")))
            if tells and len(named) == 1 and named != [now]:
                return [
                    note("recipe_misnamed", file=fit.file, month=spelt(named[0], "%Y-%m"), found=new.month)
                ]
    return []
