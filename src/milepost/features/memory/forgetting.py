"""Keeps what a person has forgotten or corrected from coming back through the archive or a later run.

memory/forgotten/ has an empty file for each such text and run, named by a digest.
"""

from __future__ import annotations

from pathlib import Path

from milepost.features.memory import files
from milepost.features.memory.entries import Entry
from milepost.search import keywords

_REPEATS, _DRAWS_ON = 0.9, 0.5
"""The share of a note's words in a past run that repeats it, and in a later one that may have drawn on it."""


def bar(root: Path, what: str) -> None:
    files.write(_mark(root, what), "")


def lift(root: Path, what: str) -> None:
    _mark(root, what).unlink(missing_ok=True)


def is_barred(root: Path, what: str) -> bool:
    return _mark(root, what).exists()


def echoes(note: Entry, archive: list[Entry]) -> list[Entry]:
    """The past runs that would tell a reader the same as this fact or procedure."""
    words = {term.strip('"*') for term in keywords.terms(note.text)}
    # A fork of its run, or the same task again, may put the same answer in other words.
    goals = {past.text.partition("\n")[0] for past in archive if past.run == note.run}

    def tells(past: Entry) -> bool:
        shared = len(words & set(keywords.indexed(past.text).lower().split())) / (len(words) or 1)
        same_task = past.text.partition("\n")[0] in goals
        return (
            past.run == note.run or same_task or shared >= (_DRAWS_ON if past.date >= note.date else _REPEATS)
        )

    return [past for past in archive if tells(past)]


def _mark(root: Path, what: str) -> Path:
    return root / "forgotten" / files.digest(" ".join(what.casefold().split()).rstrip(".。"))
