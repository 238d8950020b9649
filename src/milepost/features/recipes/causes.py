"""Why something failed, for a person in either language. A program's own output is only for whoever mends it."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from milepost.events import Json, Note
from milepost.messages import LANGUAGES, Coded, coded
from milepost.proof.wording import sentence

_FAILURES = {
    "lookup": "recipe.cause.lookup",
    "no_rows": "recipe.cause.no_rows",
    "zero": "recipe.cause.zero",
    "value": "recipe.cause.value",
    "stated": "recipe.cause.stated",
    "time": "recipe.cause.time",
}
_PROBLEMS = {
    "empty": "recipe.cause.empty",
    "no_rows": "recipe.cause.header_alone",
    "too_many": "recipe.cause.too_many",
}
_KINDS = {
    "table": "recipe.kind.table",
    "workbook": "recipe.kind.workbook",
    "text": "recipe.kind.text",
    "folder": "recipe.kind.folder",
    "page": "recipe.kind.page",
    "other": "recipe.kind.other",
}


def of_program(failure: Json) -> Coded:
    """`failure` is as the sandbox's runner gives it, and empty where that knows no more."""
    cause = coded(_FAILURES.get(failure.get("kind", ""), "recipe.cause.error"), name=failure.get("name", ""))
    return coded("recipe.cause.at_line", line=failure["line"], cause=cause) if failure.get("line") else cause


def of_file(problem: str = "") -> Coded:
    return coded(_PROBLEMS.get(problem, "recipe.cause.damaged"))


def kind(name: str) -> str:
    """A format's own name needs no translation."""
    return coded(_KINDS[name]) if name in _KINDS else name


def in_both(words: Callable[[str], str]) -> Coded:
    return coded("recipe.in_both", **{language: words(language) for language in LANGUAGES})


def said(notes: Iterable[Note], between: str = " ") -> Coded:
    every = list(notes)
    return in_both(lambda language: between.join(dict.fromkeys(sentence(each, language) for each in every)))


def in_full(note: Note) -> str:
    """For a model."""
    return "\n".join(filter(None, [note.text, note.values.get("output")]))
