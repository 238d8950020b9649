"""What each finding is called, and how it reads in English and in Chinese. The sentences are in the catalogue."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache

from milepost.disk import shown
from milepost.events import Note, Remedy
from milepost.messages import Coded, edited, entries, entry, in_terminal, say, template, templates
from milepost.text import brief

_MOST_LISTED = 6


def note(code: str, /, **values: object) -> Note:
    """In a sentence, a `file` that is empty stands for the answer. A coded value is kept in both languages."""
    values |= {f"{n}.zh": in_terminal(v, "zh") for n, v in values.items() if isinstance(v, Coded) and v.code}
    made = Note(code=code, values={name: _shown(name, str(value)) for name, value in values.items()})
    return made.model_copy(update={"doubt": "doubt" in entry(f"note.{code}"), "text": sentence(made, "en")})


def unfinished(part: str, cause: BaseException | str) -> Note:
    """A cause keeps its code, so that the receipt can give it in both languages."""
    said = edited(cause, lambda text: brief(text, 300))
    return note("unfinished", part=part, cause=said or type(cause).__name__)


def listed(names: Iterable[str]) -> str:
    names = list(dict.fromkeys(names))
    more = f" (+{len(names) - _MOST_LISTED})" if len(names) > _MOST_LISTED else ""
    return ", ".join(map(shown, names[:_MOST_LISTED])) + more


def sentence(note: Note, language: str) -> str:
    terms, values = (
        _terms(language),
        {n: note.values.get(f"{n}.{language}", v) for n, v in note.values.items()},
    )
    if values.get("file") == "":
        values["file"] = terms["answer"]
    if "part" in values:
        values["part"] = terms[values["part"]]
    if "measure" in values:
        values["input"] = values["input"] or terms["the_data"]
        values["stake"] = terms["stake"].format_map(values) if values["amount"] and values["measure"] else ""
        values["examples"] = terms["examples"].format_map(values) if values["examples"] else ""
    pattern = template(f"note.{note.code}", language)
    if language == "zh" and note.values.get("file") == "":
        # The spaces are there to set off a name in Latin letters.
        pattern = re.sub(r" ?\{file\} ?", "{file}", pattern)
    chosen = terms["on_purpose"].format_map(values) if "reason" in values and "measure" in values else ""
    only = terms["bears_on"].format(figures=values["bears_on"]) if "bears_on" in values else ""
    said = pattern.format_map(values) + only + chosen
    return said[:1].upper() + said[1:] if pattern.startswith("{file}") and not note.values["file"] else said


def plain(value: float) -> str:
    """A computed number, as a person would write it."""
    return f"{value:,.2f}".rstrip("0").rstrip(".") if abs(value) >= 10 else f"{value:.4g}"


def remedy(doubt: Note, language: str) -> Remedy:
    kind = kind_of(doubt)
    advice, button = say(f"doubt.{kind}", language), say(f"button.{kind}", language)
    asks = _terms(language).get(entry(f"doubt.{kind}").get("asks", ""), "")
    message, globs = asks.format(doubt=sentence(doubt, language)), doubt.values.get("may_change", "")
    return Remedy(advice=advice, button=button, message=message, may_change=tuple(globs.splitlines()))


def disputes(doubt: Note) -> bool:
    return bool(entry(f"doubt.{kind_of(doubt)}").get("disputes"))


def severity(doubt: Note) -> int:
    """The worst is the lowest."""
    return list(entries("doubt")).index(f"doubt.{kind_of(doubt)}")


def term(name: str, language: str) -> str:
    return _terms(language).get(name, name)


def kind_of(note: Note) -> str:
    return str(entry(f"note.{note.code}")["doubt"])


def advice(note: Note) -> str:
    """What the actor is told. Empty for a doubt that is not the actor's to mend."""
    found = entry(f"note.{note.code}")
    if "mend" not in found:
        return ""
    told = found["mend"].format_map(note.values)
    return str(told if found.get("blind") else f"{note.text} {told}")


def _shown(name: str, value: str) -> str:
    return brief(value, 100) if name in ("command", "title") else shown(value) if name == "file" else value


@cache
def _terms(language: str) -> dict[str, str]:
    return templates("term", language)
