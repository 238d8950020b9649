"""The blanks in a recipe's text: {{input}} for a file's name, {{month:%B %Y}} or {{region}} for a parameter.

They are filled in as text, in any language. So a value has no character that could end a string or a command.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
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
    filling = Filling.of(recipe.manifest, parameters, paths)
    return recipe.edited(filling.text).declaring(goal=filling.prose(recipe.manifest.goal))


@dataclass(frozen=True)
class Filling:
    """What one run puts in the blanks."""

    manifest: Manifest
    values: Mapping[str, str]
    names: Mapping[str, str]

    @classmethod
    def of(cls, manifest: Manifest, parameters: Mapping[str, str], paths: Mapping[str, str]) -> Filling:
        values = {name: parameters.get(name, p.value) for name, p in manifest.parameters.items()}
        names = {key: PurePosixPath(paths.get(key, each.name)).name for key, each in manifest.inputs.items()}
        return cls(manifest, settled(manifest, values), names)

    def text(self, text: str) -> str:
        return _BLANK.sub(self._fill, text)

    def prose(self, text: str) -> str:
        """It is stored as it was written, so it names the files and the period of the run that was saved."""
        inputs, parameters = self.manifest.inputs, self.manifest.parameters
        moved = {key for key, each in inputs.items() if PurePosixPath(each.name).name != self.names[key]}
        moved |= {name for name, each in parameters.items() if self.values[name] != each.value}
        return self.text(in_prose(self.manifest, text, moved))

    def _fill(self, blank: re.Match[str]) -> str:
        name, shift, form = blank.groups()
        values, parameters = self.values, self.manifest.parameters
        if name in values and parameters[name].kind == "month":
            return months.spelt(months.shifted(month_of(values[name]), int(shift or 0)), form or "%Y-%m")
        if name in values and parameters[name].kind == "day":
            return months.spelt_day(
                date.fromisoformat(values[name]) + timedelta(int(shift or 0)), form or "%Y-%m-%d"
            )
        return {**self.names, **values}.get(name, blank[0])


def in_prose(manifest: Manifest, text: str, wanted: Collection[str]) -> str:
    """With blanks for these of the saved run's inputs and periods."""
    text = with_name_blanks(text, {key: each.name for key, each in manifest.inputs.items() if key in wanted})
    periods = {name: each for name, each in manifest.parameters.items() if name in wanted}
    if (day := periods.get("day")) and day.kind == "day":
        text = months.with_day_blanks(text, date.fromisoformat(day.value))
    if (month := periods.get("month")) and month.kind == "month":
        text = months.with_blanks(text, month_of(month.value))
    return text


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
