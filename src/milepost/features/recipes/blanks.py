"""The blanks in a recipe's text: {{input}} for a file's name, {{month:%B %Y}} or {{region}} for a parameter.

They are filled in as text, in any language. So a value has no character that could end a string or a command.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from datetime import date, timedelta
from pathlib import PurePosixPath

from milepost.errors import UsageError
from milepost.features.recipes import months
from milepost.features.recipes.format import Manifest, Recipe
from milepost.messages import coded

_BLANK = re.compile(r"\{\{([A-Za-z]\w*)([-+]\d{1,3})?(?::([^{}\n]*))?\}\}")
_SAFE = re.compile(r"\w[\w .,:/@+-]{0,199}")


def this_month() -> months.Month:
    return date.today().year, date.today().month


def month_of(value: str) -> months.Month:
    return months.mentioned(value, this_month())[0]


def settled(manifest: Manifest, given: Mapping[str, str]) -> dict[str, str]:
    """The values that a person gave, checked, with months as 2026-09."""
    values = {}
    for name, value in given.items():
        if name not in manifest.parameters:
            names = ", ".join(manifest.parameters)
            known = coded("recipe.has", names=names) if names else coded("recipe.has_none")
            raise UsageError(coded("recipe.no_parameter", name=repr(name[:40]), known=known))
        if manifest.parameters[name].kind == "month":
            if len(found := months.mentioned(value, months.shifted(this_month(), -6))) != 1:
                raise UsageError(coded("recipe.month", value=repr(value[:40])))
            value = months.spelt(found[0], "%Y-%m")
        elif manifest.parameters[name].kind == "day":
            try:
                value = str(date.fromisoformat(value))
            except ValueError:
                raise UsageError(coded("recipe.day", value=repr(value[:40]))) from None
        elif not _SAFE.fullmatch(value) or ".." in value:
            raise UsageError(coded("recipe.value", name=name))
        values[name] = value
    return values


def filled(recipe: Recipe, parameters: Mapping[str, str], paths: Mapping[str, str] = {}) -> Recipe:
    """What is not given has the value of the run that was saved."""
    manifest = recipe.manifest
    values = settled(
        manifest, {name: parameters.get(name, p.value) for name, p in manifest.parameters.items()}
    )
    names = {key: PurePosixPath(paths.get(key, each.name)).name for key, each in manifest.inputs.items()}

    def fill(blank: re.Match[str]) -> str:
        name, shift, form = blank.groups()
        if name in values and manifest.parameters[name].kind == "month":
            return months.spelt(months.shifted(month_of(values[name]), int(shift or 0)), form or "%Y-%m")
        if name in values and manifest.parameters[name].kind == "day":
            return months.spelt_day(
                date.fromisoformat(values[name]) + timedelta(int(shift or 0)), form or "%Y-%m-%d"
            )
        return (names | values).get(name, blank[0])

    goal = _BLANK.sub(fill, _goal_with_blanks(manifest, values, names))
    return recipe.edited(lambda text: _BLANK.sub(fill, text)).declaring(goal=goal)


def _goal_with_blanks(manifest: Manifest, values: Mapping[str, str], names: Mapping[str, str]) -> str:
    """It is stored as the person wrote it, so it names the files and the period of the run that was saved."""
    saved = {
        key: each.name for key, each in manifest.inputs.items() if PurePosixPath(each.name).name != names[key]
    }
    goal = with_name_blanks(manifest.goal, saved)
    moved = {name: each for name, each in manifest.parameters.items() if values[name] != each.value}
    if (day := moved.get("day")) and day.kind == "day":
        goal = months.with_day_blanks(goal, date.fromisoformat(day.value))
    if (month := moved.get("month")) and month.kind == "month":
        goal = months.with_blanks(goal, month_of(month.value))
    return goal


def masked(text: str, word: str) -> str:
    """With a word in place of each blank, so that a program can be parsed."""
    return _BLANK.sub(word, text)


def later(manifest: Manifest, values: Mapping[str, str], by: int) -> dict[str, str]:
    """The same values, so many months on."""
    moved = dict(values)
    for name, value in values.items():
        if (kind := manifest.parameters[name].kind) != "text":
            month = months.shifted(month_of(value), by)
            day = f"-{min(value[8:], months.spelt(month, '%L'))}" if kind == "day" else ""
            moved[name] = months.spelt(month, "%Y-%m") + day
    return moved


def with_number_blank(text: str, number: int, blank: str) -> str:
    return re.sub(
        rf"(?<![A-Za-z\d_.,:/+-]){number}(?:\.0)?(?![A-Za-z\d%]|[.,:/-]\d)|(?<=[^\d]/){number}\b", blank, text
    )


def path_for(recipe: Recipe, key: str, given: str, taken: Collection[str], *, converted: bool) -> str:
    """Where the script will find a file: under its own name if the script has a blank for that."""
    old, new = PurePosixPath(recipe.manifest.inputs[key].name), PurePosixPath(given)
    if f"{{{{{key}}}}}" not in recipe.text:
        return str(old)
    stem = re.sub(r"[^\w.-]+", "_", new.stem).strip(".-")[:60] or key
    path = old.with_name(stem + (old.suffix if converted else re.sub(r"[^\w.]", "", new.suffix)))
    return str(path.with_name(f"{key}-{path.name}") if str(path) in taken else path)


def with_name_blanks(text: str, names: Mapping[str, str]) -> str:
    """`names` has each input's path."""
    for key, path in sorted(names.items(), key=lambda item: -len(item[1])):
        name = re.escape(PurePosixPath(path).name)
        text = re.sub(rf"(?<![A-Za-z0-9_.-]){name}(?![A-Za-z0-9_-]|\.[A-Za-z])", f"{{{{{key}}}}}", text)
    return text
