"""What one account keeps of its items: texts, readings, corrections and the search index.

An entry is named after what it was made from, and stays for as long as a run that used it does.
"""

from __future__ import annotations

import hashlib
import json
import sqlite3
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from milepost.config import paths
from milepost.errors import MilepostError
from milepost.messages import coded
from milepost.search import keywords

_VERSION = 1
_TABLES = f"""
CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS uses (key TEXT, run TEXT, PRIMARY KEY (key, run)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY, key TEXT, page INTEGER, start INTEGER, stop INTEGER);
CREATE INDEX IF NOT EXISTS passages_by_key ON passages (key, page);
{keywords.CREATE_TABLE};
PRAGMA user_version = {_VERSION};
"""
_AMONG = "key IN (SELECT value FROM json_each(?))"


def key_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def file_of(owner: str) -> Path:
    return paths.owner_home(owner) / "batch" / "items.db"


class Cabinet:
    def __init__(self, owner: str, run: str = "") -> None:
        """Whatever is read or written is noted as used by the `run`."""
        self._run, file = run, file_of(owner)
        file.parent.mkdir(0o700, parents=True, exist_ok=True)
        self._db = sqlite3.connect(file, timeout=60, check_same_thread=False)
        self._db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON"
        )
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version > _VERSION:
            self._db.close()
            raise MilepostError(coded("batch.newer", file=file))
        if not version:
            self._db.executescript(_TABLES)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    def get(self, keys: Iterable[str]) -> dict[str, Any]:
        rows = self._db.execute(f"SELECT key, value FROM entries WHERE {_AMONG}", (json.dumps([*keys]),))
        found = {key: json.loads(value) for key, value in rows}
        with self._db:
            self._use(found)
        return found

    def one(self, key: str) -> Any:
        return self.get([key]).get(key)

    def lacking(self, keys: Collection[str]) -> set[str]:
        rows = self._db.execute(f"SELECT key FROM entries WHERE {_AMONG}", (json.dumps([*keys]),))
        found = {key for (key,) in rows}
        with self._db:
            self._use(found)
        return set(keys) - found

    def put(self, entries: Mapping[str, Any]) -> None:
        with self._db:
            rows = ((key, json.dumps(value)) for key, value in entries.items())
            self._db.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", rows)
            self._use(entries)

    def unindexed(self, keys: Collection[str]) -> set[str]:
        rows = self._db.execute(f"SELECT DISTINCT key FROM passages WHERE {_AMONG}", (json.dumps([*keys]),))
        return set(keys) - {key for (key,) in rows}

    def without_text(self, keys: Collection[str]) -> set[str]:
        rows = self._db.execute(
            f"SELECT key FROM passages WHERE page = 0 AND {_AMONG}", (json.dumps([*keys]),)
        )
        return {key for (key,) in rows}

    def index(self, documents: Mapping[str, Sequence[tuple[int, int, int, str]]]) -> None:
        """Each passage is its page, its bounds there and its text. A document with none is noted too."""
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            for key in self.unindexed(documents):
                for *place, text in documents[key] or [(0, 0, 0, "")]:
                    row = self._db.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?)", (key, *place))
                    words = row.lastrowid, keywords.indexed(text)
                    self._db.execute("INSERT INTO words(rowid, text) VALUES (?, ?)", words)

    def search(self, query: str, keys: Collection[str], limit: int) -> list[tuple[str, int, int, int]]:
        # With the plus, FTS5 matches once, and not once for each of those rows.
        only = f"+rowid IN (SELECT id FROM passages WHERE {_AMONG})"
        found = keywords.matches(self._db, query, limit, only=only, values=[json.dumps([*keys])])
        sql = "SELECT key, page, start, stop FROM passages WHERE id = ?"
        return [self._db.execute(sql, (row,)).fetchone() for row in found]

    def erase(self, runs: Collection[str]) -> None:
        unused = "key NOT IN (SELECT key FROM uses)"
        with self._db:
            self._db.executemany("DELETE FROM uses WHERE run = ?", ((run,) for run in runs))
            self._db.execute(f"DELETE FROM entries WHERE {unused}")
            words = f"DELETE FROM words WHERE rowid IN (SELECT id FROM passages WHERE {unused})"
            if self._db.execute(words).rowcount:
                self._db.execute(f"DELETE FROM passages WHERE {unused}")
                # Until then FTS5 keeps the deleted words.
                self._db.execute("INSERT INTO words(words) VALUES ('optimize')")
        self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _use(self, keys: Collection[str]) -> None:
        if self._run and keys:
            self._db.executemany(
                "INSERT OR IGNORE INTO uses VALUES (?, ?)", ((key, self._run) for key in keys)
            )
