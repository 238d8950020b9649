"""One label in two spellings, which differ in case, spaces, width, punctuation, or an ending that many have."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

_BETWEEN_WORDS = re.compile(r"\s|(?<=[^\W\d])[-_'](?=[^\W\d])|(?<=[^\W\d])[.,]")


def folded(texts: Iterable[str]) -> list[str]:
    joined = "\0".join(text.replace("\0", "") for text in texts)
    return _BETWEEN_WORDS.sub("", unicodedata.normalize("NFKC", joined).casefold()).split("\0")


def _without_common_ending(texts: list[str]) -> list[str]:
    """Where most names are also there with one more character, always the same, as 杭州市 is for 杭州."""
    known = set(texts)
    endings = Counter(
        text[-1] for text in known if len(text) > 2 and text[:-1] in known and not text[-1].isascii()
    )
    ending, count = endings.most_common(1)[0] if endings else ("", 0)
    if count < 2 or 3 * count < len(known):
        return texts
    return [text[:-1] if text.endswith(ending) and text[:-1] in known else text for text in texts]


def variants(labels: Iterable[object]) -> list[list[int]]:
    """The places of the labels that are one, in sets."""
    texts = {at: label for at, label in enumerate(labels) if isinstance(label, str)}
    plain = _without_common_ending(folded(texts.values()))
    if len(set(plain)) >= len(texts):
        return []
    sets: dict[str, list[int]] = {}
    for at, text in zip(texts, plain, strict=True):
        sets.setdefault(text, []).append(at)
    return [places for text, places in sets.items() if text and len(places) > 1]
