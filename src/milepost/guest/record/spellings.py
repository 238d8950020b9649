"""One label in two spellings, which differ in case, spaces or width."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable


def folded(texts: Iterable[str]) -> list[str]:
    joined = "\0".join(text.replace("\0", "") for text in texts)
    return "".join(unicodedata.normalize("NFKC", joined).casefold().split()).split("\0")


def variants(labels: Iterable[object]) -> list[list[int]]:
    """The places of the labels that are one, in sets."""
    texts = {at: label for at, label in enumerate(labels) if isinstance(label, str)}
    plain = folded(texts.values())
    if len(set(plain)) >= len(texts):
        return []
    sets: dict[str, list[int]] = {}
    for at, text in zip(texts, plain, strict=True):
        sets.setdefault(text, []).append(at)
    return [places for text, places in sets.items() if text and len(places) > 1]
