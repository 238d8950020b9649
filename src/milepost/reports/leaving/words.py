"""Text as words, so that a quotation is known whatever its letter case, spacing and punctuation."""

import re
from collections.abc import Iterable

from milepost.guest.text.dates import MONTH

UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
"""Chinese, Japanese and Korean."""
WORD = re.compile(rf"[{UNSPACED}]+|[^\W{UNSPACED}]+(?:[.@/:-][^\W{UNSPACED}]+)*")
_YEAR = r"(?:19|20)\d\d(?!\d)"
_DATED = re.compile(rf"(?<!\d)({_YEAR}) ?[年년]|\b{MONTH}\.?(?: \d\d?(?:st|nd|rd|th)?,)? ({_YEAR})")
Span = tuple[int, int]


def words_of(text: str) -> list[str]:
    return [plain(word) for word in WORD.findall(text)]


def plain(word: str) -> str:
    return word.lower().removesuffix(".0")


def stands_out(word: str) -> bool:
    """Whether it tells something alone, as an id, an amount or an address does."""
    if any(map(str.isdigit, word)):
        return len(word) >= 4
    return "@" in word or len(word) >= (8 if word.isupper() or not word.isascii() else 14)


def years_in(text: str) -> set[Span]:
    """Of its dates. The same digits elsewhere may be an amount or an id."""
    return {match.span(match.lastindex or 0) for match in _DATED.finditer(text)}


def covered(text: str, spans: Iterable[Span], mask: str) -> str:
    """Spans that overlap get one mask."""
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [text[done:start], mask]
        done = max(done, end)
    return "".join([*pieces, text[done:]])
