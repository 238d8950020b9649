"""What each finding is called, and how it reads in English and in Chinese. The sentences are in wording.toml."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from milepost.disk import shown
from milepost.events import Note, Remedy
from milepost.text import brief

LANGUAGES = ("en", "zh")
_MOST_LISTED = 6


def note(code: str, /, **values: object) -> Note:
    """In a sentence, a `file` that is empty stands for the answer."""
    made = Note(code=code, values={name: _shown(name, str(value)) for name, value in values.items()})
    return made.model_copy(update={"doubt": "doubt" in _table()[code], "text": sentence(made, "en")})


def listed(names: Iterable[str]) -> str:
    names = list(dict.fromkeys(names))
    more = f" (+{len(names) - _MOST_LISTED})" if len(names) > _MOST_LISTED else ""
    return ", ".join(map(shown, names[:_MOST_LISTED])) + more


def sentence(note: Note, language: str) -> str:
    terms, values = _table()["terms"][language], dict(note.values)
    if values.get("file") == "":
        values["file"] = terms["answer"]
    if "part" in values:
        values["part"] = terms[values["part"]]
    if "measure" in values:
        values["input"] = values["input"] or terms["the_data"]
        values["stake"] = terms["stake"].format_map(values) if values["amount"] and values["measure"] else ""
        values["examples"] = terms["examples"].format_map(values) if values["examples"] else ""
    template = str(_table()[note.code][language])
    if language == "zh" and note.values.get("file") == "":
        # The spaces are there to set off a name in Latin letters.
        template = re.sub(r" ?\{file\} ?", "{file}", template)
    chosen = terms["on_purpose"].format_map(values) if "reason" in values and "measure" in values else ""
    said = template.format_map(values) + chosen
    return said[:1].upper() + said[1:] if template.startswith("{file}") and not note.values["file"] else said


def plain(value: float) -> str:
    """A computed number, as a person would write it."""
    return f"{value:,.2f}".rstrip("0").rstrip(".") if abs(value) >= 10 else f"{value:.4g}"


def remedy(doubt: Note, language: str) -> Remedy:
    entry = _table()["kinds"][kind_of(doubt)]
    advice, button = entry[language]
    asks = _table()["terms"][language].get(entry.get("asks", ""), "")
    return Remedy(advice=advice, button=button, message=asks.format(doubt=sentence(doubt, language)))


def disputes(doubt: Note) -> bool:
    return bool(_table()["kinds"][kind_of(doubt)].get("disputes"))


def severity(doubt: Note) -> int:
    """The worst is the lowest."""
    return list(_table()["kinds"]).index(kind_of(doubt))


def term(name: str, language: str) -> str:
    return str(_table()["terms"][language].get(name, name))


def kind_of(note: Note) -> str:
    return str(_table()[note.code]["doubt"])


def advice(note: Note) -> str:
    """What the actor is told. Empty for a doubt that is not the actor's to mend."""
    entry = _table()[note.code]
    if "mend" not in entry:
        return ""
    told = entry["mend"].format_map(note.values)
    return str(told if entry.get("blind") else f"{note.text} {told}")


def _shown(name: str, value: str) -> str:
    return brief(value, 100) if name in ("command", "title") else shown(value) if name == "file" else value


@cache
def _table() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
