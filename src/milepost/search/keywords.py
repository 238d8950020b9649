"""Keyword search on FTS5. English is stemmed; Chinese, Japanese and Korean are cut into character pairs."""

from __future__ import annotations

import re
import sqlite3
import unicodedata
from collections.abc import Sequence

CREATE_TABLE = """CREATE VIRTUAL TABLE IF NOT EXISTS words
USING fts5(text, tokenize='porter unicode61 remove_diacritics 2')"""
_CJK = "\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\U00020000-\U000323af"
_PIECE = re.compile(f"([{_CJK}]+)|([^\\W_{_CJK}]+)")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_FILLER = re.compile(
    "a|an|and|are|as|at|be|by|can|did|do|does|for|from|how|i|in|is|it|me|my|of|on|or|our|s|should|that|the"
    "|this|to|was|we|what|when|where|which|who|why|with|you|什么|怎么|如何|哪里|哪个|我们|的|了|吗|是",
    re.IGNORECASE,
)
_MOST_TERMS = 48
_MOST_SCORED = 4000
"""Scoring is the cost of a search, so about this many texts are scored however many there are."""


def _tokens(text: str, *, endings: bool) -> list[str]:
    tokens: list[str] = []
    for run, word in _PIECE.findall(unicodedata.normalize("NFKC", text)):
        if word:
            parts = [] if word.islower() else _HUMP.split(word)
            tokens += [word, *parts] if len(parts) > 1 else [word]
        else:
            # With the last character too, every character starts a token, so a prefix search finds it.
            tokens += [run[at : at + 2] for at in range(len(run) if endings else max(1, len(run) - 1))]
    return tokens


def indexed(text: str) -> str:
    """The form in which a text goes into the `words` table."""
    return " ".join(_tokens(text, endings=True))


def terms(query: str) -> list[str]:
    """The query's words, quoted so that none is read as FTS5 syntax."""
    tokens = list(dict.fromkeys(token.lower() for token in _tokens(query, endings=False)))
    telling = [token for token in tokens if not _FILLER.fullmatch(token)] or tokens
    return [f'"{t}"*' if re.fullmatch(f"[{_CJK}]", t) else f'"{t}"' for t in telling[:_MOST_TERMS]]


def matches(
    db: sqlite3.Connection, query: str, limit: int, *, only: str = "1", values: Sequence[str] = ()
) -> list[int]:
    """Rows of `words`, best first. `only` is a further SQL condition, with its `values`."""

    def count(term: str) -> int:
        sql = f"SELECT count(*) FROM (SELECT 1 FROM words(?) LIMIT {_MOST_SCORED + 1})"
        return int(db.execute(sql, (term,)).fetchone()[0])

    def best(expression: str) -> list[int]:
        newest = f"SELECT rowid AS id, bm25(words) AS score FROM words(?) WHERE {only} ORDER BY rowid DESC"
        sql = f"SELECT id FROM ({newest} LIMIT {_MOST_SCORED}) ORDER BY score, id LIMIT ?"
        return [row for (row,) in db.execute(sql, (expression, *values, limit))]

    counted = sorted((number, term) for term in terms(query) if (number := count(term)))
    if not counted:
        return []
    present = [term for _, term in counted]
    (rows,) = db.execute("SELECT rowid FROM words ORDER BY rowid DESC LIMIT 1").fetchone()
    rare, total = [], 0
    for number, term in counted:
        total += number
        if min(total, rows) <= _MOST_SCORED:
            rare.append(term)
    if common := present[len(rare) :]:
        # The rare words choose the candidates, and the common ones only help to order them.
        narrow = (
            f"({' OR '.join(rare)}) AND ({' OR '.join(rare + common[:6])})"
            if rare
            else " AND ".join(common[:6])
        )
        if found := best(narrow):
            return found
    return best(" OR ".join(present))
