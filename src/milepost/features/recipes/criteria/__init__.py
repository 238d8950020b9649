"""What a recipe's programs look for in their rows: whole values and parts of them, read from the syntax."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from milepost.features.recipes import blanks
from milepost.features.recipes.criteria.criterion import Criterion
from milepost.features.recipes.criteria.in_python import UNKNOWN, PythonReader
from milepost.features.recipes.criteria.in_queries import in_query
from milepost.features.recipes.criteria.in_shell import in_shell
from milepost.proof import file_roles

__all__ = ["Criterion", "criteria_of"]


def criteria_of(programs: Mapping[str, str]) -> list[Criterion]:
    """`programs` are texts by their file names. What holds a blank is of one period, and is left out."""
    found = (each for name, text in programs.items() for each in _read(name, blanks.masked(text, UNKNOWN)))
    return [each for each in dict.fromkeys(found) if each.text.strip() and UNKNOWN not in each.text]


def _read(name: str, text: str) -> Iterator[Criterion]:
    match file_roles.suffix(name):
        case ".py":
            return PythonReader(text, in_shell).criteria()
        case ".sh" | ".bash":
            return in_shell(text)
        case ".md":
            return iter(())
    return in_query(text)
