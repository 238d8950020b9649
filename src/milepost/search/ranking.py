"""Ranks texts for a query: by keywords, fused with embeddings when those are at hand."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from milepost.config import Settings
from milepost.config.features import MemorySettings
from milepost.messages import coded
from milepost.search import embeddings, keywords

_DAMPING = 5
"""Of reciprocal rank fusion. Small, so that first place in one list beats middling places in both."""
_MOST_KEPT = 20_000
_kept: dict[tuple[str, str], bytes] = {}


@dataclass(frozen=True)
class Ranking:
    order: list[int]
    """Positions in the texts, best first. Unrelated texts are left out."""
    degraded: str = ""
    """A sentence to pass on when embeddings should have been used and were not."""


def rank(query: str, texts: Sequence[str], settings: Settings, *, limit: int = 10) -> Ranking:
    """Suits up to a few thousand texts. It blocks, so async code calls it through `asyncio.to_thread`."""
    if not texts or not query.strip():
        return Ranking([])
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(keywords.CREATE_TABLE)
        db.executemany(
            "INSERT INTO words(rowid, text) VALUES (?, ?)", enumerate(map(keywords.indexed, texts))
        )
        by_words = keywords.matches(db, query, limit)
    if not embeddings.wanted(settings.memory):
        return Ranking(by_words)
    try:
        wanted, *vectors = _vectors([query, *texts], settings.memory)
    except embeddings.Degraded as reason:
        return Ranking(by_words, str(reason))
    return Ranking(fuse(by_words, embeddings.nearest(wanted, vectors, limit))[:limit])


def fuse(*orders: Sequence[int]) -> list[int]:
    scores: dict[int, float] = {}
    for order in orders:
        for place, item in enumerate(order):
            scores[item] = scores.get(item, 0) + 1 / (_DAMPING + place)
    return sorted(scores, key=lambda item: -scores[item])


def _vectors(texts: Sequence[str], settings: MemorySettings) -> list[bytes]:
    """Each text is embedded once in a process, so a search that runs out of time helps the next."""
    model = settings.embedding_model
    known = {text: vector for text in texts if (vector := _kept.get((model, text)))}
    if missing := [text for text in dict.fromkeys(texts) if text not in known]:
        known.update(zip(missing, embeddings.embed(missing, settings), strict=False))
        if len(_kept) > _MOST_KEPT:
            _kept.clear()
        _kept.update({(model, text): vector for text, vector in known.items()})
        if missing[-1] not in known:
            raise embeddings.Degraded(coded("search.embedding"))
    return [known[text] for text in texts]
