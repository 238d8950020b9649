"""Finds what a result repeats of the notes that its run was given from memory."""

from __future__ import annotations

import re
from collections.abc import Iterator

from milepost.reports.leaving.words import UNSPACED, WORD, Span, stands_out

_UNSPACED = re.compile(f"[{UNSPACED}]")
_TELLING = 40
"""The weight of a phrase that is no chance: five words, or eight Chinese characters."""
Phrase = tuple[str, ...]


class Echoes:
    def __init__(self) -> None:
        self._phrases: dict[Phrase, str] = {}
        """Each with its pattern."""
        self._vocabulary: set[str] = set()
        self._own: set[Phrase] = set()
        self._written: set[Phrase] = set()
        self._said: list[str] = []

    def note(self, line: str) -> None:
        for phrase in _phrases(line):
            self._phrases[phrase] = _pattern(phrase)
            self._vocabulary.update(phrase)
        for text in self._said:
            self._own.update(self._in(text))

    def said(self, text: str) -> None:
        """What the user wrote is theirs, even if memory has it too."""
        self._said.append(text)
        self._own.update(self._in(text))

    def written(self, text: str) -> None:
        """A call's arguments. What they carried from memory is not found afresh when it comes back."""
        self._written.update(self._in(text))

    def found(self, text: str) -> None:
        """A call's output. A figure that the run has worked out again is its own."""
        self._own.update(set(self._in(text)) - self._written)

    def spans(self, text: str) -> Iterator[Span]:
        for phrase in self._candidates(text):
            for match in re.finditer(self._phrases[phrase], text):
                yield match.span()

    def _in(self, text: str) -> list[Phrase]:
        return [phrase for phrase in self._candidates(text) if re.search(self._phrases[phrase], text)]

    def _candidates(self, text: str) -> list[Phrase]:
        lowered = text.lower() if self._phrases and len(text) >= 4 else ""
        present = {word for word in self._vocabulary if word in lowered} if lowered else None
        return [p for p in self._phrases if present.issuperset(p) and p not in self._own] if present else []


def _phrases(line: str) -> Iterator[Phrase]:
    words: list[str] = []
    for word in WORD.findall(line):
        if _UNSPACED.match(word):
            words += word
            continue
        words.append(word.lower())
        if stands_out(word) and not (word.isdigit() and len(word) == 4):  # A year is nobody's.
            yield (words[-1],)
    weights = [5 if _UNSPACED.match(word) else 8 for word in words]
    if _TELLING / 2 <= sum(weights) < _TELLING:
        yield tuple(words)
    start = weight = 0
    for end in range(len(words)):
        weight += weights[end]
        while weight >= _TELLING:
            yield tuple(words[start : end + 1])
            weight -= weights[start]
            start += 1


def _pattern(phrase: Phrase) -> str:
    edge = rf"[^\W_{UNSPACED}]"
    before = "" if _UNSPACED.match(phrase[0]) else f"(?<!{edge})"
    after = "" if _UNSPACED.match(phrase[-1]) else f"(?!{edge})"
    return f"(?i){before}" + r"\W{0,8}".join(map(re.escape, phrase)) + after
