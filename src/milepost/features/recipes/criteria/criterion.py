"""One thing that a program looks for in its rows."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

_ONE_CHOICE = re.compile(r"([^()|]*)\((?:\?:)?(?!\?)([^()\[\]]*)\)(?![?*+{])([^()|]*)")


@dataclass(frozen=True)
class Criterion:
    text: str
    """As the program spells it."""
    about: frozenset[str] = frozenset()
    """The names in what it is compared with, in lower case. One of them may be a column's."""
    pattern: str = ""
    """A regular expression that finds it in a value. Empty if it is a whole value."""
    any_case: bool = False
    is_a_number: bool = False


def names(words: Iterable[str]) -> frozenset[str]:
    return frozenset(word.casefold() for word in words)


def piece(text: str, about: frozenset[str], any_case: bool, form: str = "{}") -> Criterion:
    """`form` anchors it."""
    return Criterion(text, about, form.format(re.escape(text)), any_case)


def expression(text: str, about: frozenset[str], any_case: bool, form: str = "{}") -> Iterator[Criterion]:
    """Each alternative by itself, as one may stop matching while the others go on."""
    if text.startswith("(?i)"):
        text, any_case = text[4:], True
    if "\\|" in text or "\\(" in text:
        before, choices, after = "", [text], ""
    elif found := _ONE_CHOICE.fullmatch(text):
        before, choices, after = found[1], found[2].split("|"), found[3]
    else:
        before, choices, after = "", [text] if set(text) & set("([") else text.split("|"), ""
    for whole in (before + choice + after for choice in choices):
        yield Criterion(whole, about, form.format(f"(?:{whole})"), any_case)
