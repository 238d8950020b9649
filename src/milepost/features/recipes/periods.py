"""The period that a run is about: found when a recipe is saved, and again each time that it runs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from milepost.events import Json
from milepost.features.recipes import blanks, months, usual
from milepost.features.recipes.format import Manifest, Parameter, Recipe
from milepost.features.recipes.shapes import Cover, Shape
from milepost.guest.text.dates import DATES

if TYPE_CHECKING:
    from milepost.features.recipes.finished_run import FinishedRun

LONGEST_IN_DAYS = 16


def today(zone: str | None, time: str) -> date:
    return datetime.fromisoformat(time).astimezone(ZoneInfo(zone) if zone else None).date()


def month_of_run(source: FinishedRun, shapes: Mapping[str, Shape]) -> months.Month | None:
    near = _near(source)
    return next(iter([*months.of_inputs(shapes, near), *months.mentioned(source.goal, near)]), None)


def _near(source: FinishedRun) -> months.Month:
    started = datetime.fromisoformat(source.started.time)
    return months.shifted((started.year, started.month), -6)


def cover_of(shapes: Iterable[Shape]) -> Cover | None:
    """The days of the longest table."""
    tables = sorted((table for shape in shapes for table in shape.tables), key=lambda table: -table.rows)
    column = next(filter(None, (usual.dated(table.columns) for table in tables)), None)
    return (usual.cover_of(column) or column.cover) if column else None


def general(recipe: Recipe, source: FinishedRun, *, always: bool) -> Recipe:
    """With blanks for the period. With `always`, it has one as a parameter even if its text names none."""
    inputs, near = recipe.manifest.inputs.values(), _near(source)
    shapes = {each.name: each.shapes[0] for each in inputs if not each.keep and not each.carried}
    queries = [each.query.arguments for each in inputs if each.query]
    queries += [
        s.arguments
        for s in source.steps
        if s.call.query and s.call.name in recipe.manifest.tools and "snapshot" not in s.data
    ]
    asked = sorted(day for each in queries for day in _days_in(each))
    clock = str(today(source.started.settings.get("timezone"), source.started.time)) if asked else ""
    cover, parameters = cover_of(shapes.values()), {}
    first = asked[0] if asked else cover.first if cover and cover.span <= LONGEST_IN_DAYS else None
    if first and not (asked and all(map(_bounds_a_month, asked))):
        span = (asked[-1] - asked[0]).days if asked else cover.span if cover else 1
        dated = recipe.edited(lambda text: months.with_day_blanks(text, first))
        typed = [day for found in DATES.finditer(recipe.text) for day in _iso([found[0]])]
        is_monthly = not asked and (
            all(map(_bounds_a_month, typed)) if typed else dated == recipe and span < 5
        )
        if (dated != recipe or always) and not is_monthly:
            step = 7 if 4 <= span <= 7 else 14 if 11 <= span <= 14 else 1
            recipe, always = dated, False
            parameters["day"] = Parameter(kind="day", value=str(first), step=step, clock=clock)
            clock = ""
    shown = [(asked[0].year, asked[0].month)] if clock else list(months.of_inputs(shapes, near))
    for month in [*shown, *months.mentioned(source.goal, near), *[months.shifted(near, 5)] * always]:
        dated = recipe.edited(lambda text, month=month: months.with_blanks(text, month))  # type: ignore[misc]
        if always or clock or "{{month" in "\n".join([*dated.work.values(), *dated.audit.values()]):
            span = (asked[-1] - asked[0]).days if clock else cover.span if cover else 0
            value, unseen = months.spelt(month, "%Y-%m"), shown[:1] not in ([], [month])
            parameters["month"] = Parameter(
                kind="month", value=value, ask=unseen, clock=clock, step=3 if 80 <= span <= 92 else 1
            )
            recipe = dated
            break
    return recipe.declaring(parameters=parameters)


def in_names(recipe: Recipe) -> Recipe:
    """With blanks in the names of sheets and columns. A table with a column for every month keeps those."""
    month = recipe.manifest.parameters.get("month")
    columns = " ".join(
        c.name for each in recipe.manifest.inputs.values() for t in each.shapes[0].tables for c in t.columns
    )
    if not month or len(months.mentioned(columns, blanks.month_of(month.value))) > 3:
        return recipe
    dated = recipe.edited(lambda text: months.with_blanks(text, blanks.month_of(month.value)))
    return recipe.declaring(inputs=dated.manifest.inputs, pages=dated.manifest.pages)


def by_the_clock(manifest: Manifest, now: date) -> dict[str, str]:
    """A period that a query asks for lies as far behind today as it did when the run was made."""
    found = {}
    for name, parameter in manifest.parameters.items():
        if parameter.clock:
            then = date.fromisoformat(parameter.clock)
            if parameter.kind == "day":
                # Weeks begin on the day that the saved one did.
                first, step = date.fromisoformat(parameter.value), parameter.step
                found[name] = str(
                    first + timedelta(((now - first).days // step - (then - first).days // step) * step)
                )
            else:
                passed = (now.year * 12 + now.month - 1) // parameter.step - (
                    then.year * 12 + then.month - 1
                ) // parameter.step
                found[name] = months.spelt(
                    months.shifted(blanks.month_of(parameter.value), passed * parameter.step), "%Y-%m"
                )
    return found


def shown_by(manifest: Manifest, shapes: Mapping[str, Shape]) -> dict[str, str]:
    found = {}
    for name, parameter in manifest.parameters.items():
        if parameter.kind == "month" and not parameter.ask:
            if month := next(months.of_inputs(shapes, blanks.month_of(parameter.value)), None):
                found[name] = months.spelt(month, "%Y-%m")
        elif parameter.kind == "day" and (cover := cover_of(shapes.values())):
            first, step = date.fromisoformat(parameter.value), parameter.step
            found[name] = str(first + timedelta(((cover.first - first).days + step // 4) // step * step))
    return found


def name_of(manifest: Manifest, values: Mapping[str, str]) -> str:
    """Empty for a recipe with no period. What is not given has the value of the run that was saved."""
    name = next((each for each in ("day", "month") if each in manifest.parameters), "")
    return name and values.get(name, manifest.parameters[name].value)


def main_of(manifest: Manifest, values: Mapping[str, str], steps: int = 0) -> str:
    """The period under which carried files are kept, or the one that lies so many steps from it."""
    name = "day" if "day" in manifest.parameters else "month"
    by = steps * manifest.parameters[name].step
    if name == "day":
        return str(date.fromisoformat(values[name]) + timedelta(by))
    return months.spelt(months.shifted(blanks.month_of(values[name]), by), "%Y-%m")


def first_state(recipe: Recipe, inputs: Path, made: Path) -> dict[str, Path]:
    """What the saved run began with and what it left, by their paths under state/."""
    manifest, found = recipe.manifest, {}
    values = {name: parameter.value for name, parameter in manifest.parameters.items()}
    for key, each in blanks.filled(recipe, {}).manifest.inputs.items():
        if each.carried:
            found[f"{main_of(manifest, values, -1)}/{key}"] = inputs / each.name
            found[f"{main_of(manifest, values)}/{key}"] = made / each.carried
    return found


def _days_in(arguments: Json) -> Iterator[date]:
    parameters = arguments.get("parameters")
    yield from _iso(map(str, parameters.values()) if isinstance(parameters, dict) else ())
    yield from _iso(found[0] for found in DATES.finditer(str(arguments.get("query", ""))))


def _iso(texts: Iterable[str]) -> Iterator[date]:
    for text in texts:
        with suppress(ValueError):
            if text[4:5] == "-":
                yield date.fromisoformat(f"{text}-01"[:10])


def _bounds_a_month(day: date) -> bool:
    return 1 in (day.day, (day + timedelta(1)).day)
