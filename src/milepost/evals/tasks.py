"""What a task is, and how its answer is checked."""

from __future__ import annotations

import hashlib
import json
import math
import re
import unicodedata
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Context, Decimal
from pathlib import Path, PurePosixPath
from typing import Annotated, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, field_validator, model_validator

from milepost.config.section import Section
from milepost.events import Json
from milepost.guest.text.numbers import numbers_in

Text = Annotated[str, Field(pattern=r"\S")]
_KINDS = ("equals", "contains", "matches", "number", "values", "shell", "cells")
_ANSWER_LINE = re.compile(r"(?:\banswer|答案)\**\s*:[\s*]*(.*)", re.IGNORECASE)


class Cells(Section):
    """The workbook `file` has the golden one's values in these ranges."""

    file: Text
    golden: Path = Field(exclude=True)
    ranges: Annotated[tuple[str, ...], Field(min_length=1)]


class Check(Section):
    equals: Text | None = None
    contains: Text | None = None
    matches: Text | None = None
    number: float | None = None
    tolerance: NonNegativeFloat = 1e-6
    values: Annotated[dict[str, str], Field(min_length=1)] | None = None
    shell: Text | None = None
    cells: Cells | None = None
    timeout: PositiveFloat = 120

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in _KINDS) != 1:
            raise ValueError(f"give exactly one of {', '.join(_KINDS)}")
        try:
            re.compile(self.matches or "")
        except re.error as error:
            raise ValueError(f"mend the regular expression: {error}") from None
        return self

    def beside(self, folder: Path) -> Self:
        cells = self.cells and self.cells.model_copy(update={"golden": folder / self.cells.golden})
        return self.model_copy(update={"cells": cells})

    def fault(self, answer: str) -> str:
        """What is wrong with the answer; empty when nothing is. Checks of files are run elsewhere."""
        final = final_answer(answer)
        if self.equals is not None:
            return "" if _plain(final) == _plain(self.equals) else f"expected {self.equals!r}"
        if self.contains is not None:
            return "" if _plain(self.contains) in _plain(final) else f"expected to find {self.contains!r}"
        if self.matches is not None:
            return "" if re.search(self.matches, answer) else f"expected a match for {self.matches!r}"
        if self.number is not None:
            numbers = numbers_in(final)
            right = numbers and math.isclose(numbers[-1], self.number, abs_tol=self.tolerance)
            return "" if right else f"expected {self.number:.15g}"
        given = dict(re.findall(r"@(\w+)\[(.*?)\]", answer))
        wrong = [
            f"@{n}[{value}]" for n, value in (self.values or {}).items() if not _same(given.get(n), value)
        ]
        return f"expected {', '.join(wrong)}" if wrong else ""


class Reference(Section):
    """A solution that proves that the checks can be passed."""

    shell: Text | None = None
    answer: str | None = None
    """None takes the command's output as the answer."""


class Typed(Section):
    """How Milepost is asked, where the goal wants `@name[value]`. The eval writes that form from the result."""

    goal: Text
    fields: dict[str, Json]
    """Each one's JSON schema."""
    places: dict[str, int] = Field(default_factory=dict)
    """The decimal places that the goal asks for."""

    @property
    def output_schema(self) -> str:
        return json.dumps({"type": "object", "properties": self.fields, "required": list(self.fields)})

    def in_form(self, output: Json) -> str:
        return " ".join(f"@{name}[{_rounded(output[name], self.places.get(name))}]" for name in self.fields)


class Task(Section):
    id: Annotated[str, Field(pattern=r"^\w[\w.-]*$", coerce_numbers_to_str=True)]
    goal: Text
    level: str = ""
    files: tuple[Path, ...] = ()
    write: dict[str, str] = Field(default_factory=dict)
    setup: Text | None = None
    pages: dict[str, str] = Field(default_factory=dict)
    checks: Annotated[tuple[Check, ...], Field(min_length=1)]
    reference: Reference | None = None
    typed: Typed | None = None

    @field_validator("write", "pages")
    @classmethod
    def _stay_inside(cls, files: dict[str, str]) -> dict[str, str]:
        for name in files:
            path = PurePosixPath(name)
            if not path.parts or path.is_absolute() or ".." in path.parts or re.search(r"[\\:\0]", name):
                raise ValueError(f"write {name!r} as a relative path, such as data/a.csv")
        return files

    def digest(self) -> str:
        """Changes when the task or its files do, but not when they are moved."""
        whole = hashlib.sha256(
            self.model_dump_json(exclude={"files", "level", "reference"}, exclude_defaults=True).encode()
        )
        for top in [*self.files, *(check.cells.golden for check in self.checks if check.cells)]:
            for path in sorted([top, *top.rglob("*")]):
                if path.is_file():
                    with path.open("rb") as file:
                        whole.update(bytes(path.relative_to(top.parent)))
                        whole.update(hashlib.file_digest(file, "sha256").digest())
        return whole.hexdigest()[:12]


@dataclass(frozen=True)
class Suite:
    name: str
    tasks: tuple[Task, ...]
    left_out: tuple[Task, ...] = ()
    """Published questions whose table is not there."""


def final_answer(answer: str) -> str:
    """What follows the last `Answer:` or `答案：`, or else the whole text."""
    text = unicodedata.normalize("NFKC", answer).replace("\N{MINUS SIGN}", "-")
    return str((_ANSWER_LINE.findall(text) or [text])[-1])


def _plain(text: str) -> str:
    return (
        " ".join(unicodedata.normalize("NFKC", text).casefold().split()).strip("*`\"' ").rstrip(".。*`\"' ")
    )


def _rounded(value: object, places: int | None) -> str:
    if places is None or not isinstance(value, float):
        return str(value)
    rounded = Decimal(repr(value)).quantize(Decimal(10) ** -places, context=Context(500, ROUND_HALF_UP))
    return f"{rounded or abs(rounded):f}"


def _same(given: str | None, wanted: str) -> bool:
    try:
        return given is not None and (given == wanted or abs(float(given) - float(wanted)) < 1e-6)
    except ValueError:
        return False
