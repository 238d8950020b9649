"""The search index: an SQLite file derived from the entry files, and safe to delete."""

from __future__ import annotations

import os
import platform
import random
import sqlite3
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

from milepost.config.features import MemorySettings
from milepost.disk import private_folder
from milepost.features.memory import entries, files
from milepost.features.memory.entries import Entry
from milepost.messages import coded, message_of
from milepost.search import embeddings, keywords
from milepost.search.ranking import fuse

T = TypeVar("T")

_SCHEMA = f"""
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS folders (path TEXT PRIMARY KEY, stamp TEXT);
CREATE TABLE IF NOT EXISTS files (
    id INTEGER PRIMARY KEY, folder TEXT, name TEXT, stamp TEXT, scope TEXT, note INTEGER, date TEXT,
    UNIQUE (folder, name));
CREATE INDEX IF NOT EXISTS by_worth ON files (note, date, scope);
CREATE TABLE IF NOT EXISTS vectors (id INTEGER PRIMARY KEY, model TEXT, stamp TEXT, vector BLOB);
{keywords.CREATE_TABLE};
"""
_SWEEP = 1000
"""Files that each search looks at for edits in place, which leave no trace on their folder."""
_MOST_VECTORS = 5000
_CLOCK_STEP_NS = 2 * 10**9
"""A folder that changed this lately may change again and show the same time."""


def with_index(root: Path, settings: MemorySettings, work: Callable[[Index], T]) -> T:
    """Each machine has its own file, since SQLite's locks cannot be trusted on a shared folder."""
    path = root / ".index" / f"2-{files.digest(platform.node())}.sqlite"

    def attempt(db: sqlite3.Connection) -> T:
        with closing(db):
            db.executescript(_SCHEMA)
            return work(Index(db, root, settings))

    try:
        if settings.learn:
            private_folder(path.parent)
            path.with_name(f"1{path.name[1:]}").unlink(missing_ok=True)  # It would keep deleted words.
            return attempt(sqlite3.connect(path, timeout=20))
        return attempt(_copy_of(path))
    except (sqlite3.DatabaseError, OSError) as error:
        # Busy, read-only or full is no reason to fail a search; a damaged file is built again next time.
        if settings.learn and getattr(error, "sqlite_errorname", "").endswith(("CORRUPT", "NOTADB", "VTAB")):
            with suppress(OSError):
                path.unlink()
        return attempt(sqlite3.connect(":memory:"))


def _copy_of(path: Path) -> sqlite3.Connection:
    copy = sqlite3.connect(":memory:")
    if path.exists():
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as stored:
            stored.backup(copy)
    return copy


def _stamp(path: str) -> str:
    try:
        status = os.stat(path)  # noqa: PTH116 - a Path costs more than the call
    except OSError:
        return ""
    return f"{status.st_mtime_ns} {status.st_ctime_ns} {status.st_size}"


class Index:
    def __init__(self, db: sqlite3.Connection, root: Path, settings: MemorySettings) -> None:
        self.db, self.root, self.settings = db, root, settings

    def refresh(self, *, thorough: bool = False) -> int:
        """Catch up with the files, and return the number of the last one indexed."""
        known = dict(self.db.execute("SELECT path, stamp FROM folders"))
        queue = list(dict.fromkeys([entries.USER, "projects", entries.ARCHIVE, *known]))
        with self.db:
            for folder in queue:
                stamp = _stamp(f"{self.root}/{folder}")
                if thorough or stamp != known.get(folder, ""):
                    queue += [child for child in self._scan(folder, stamp) if child not in known]
            last: int = self.db.execute("SELECT coalesce(max(id), 0) FROM files").fetchone()[0]
            start = random.randint(0, last)
            rows = "SELECT folder, name, stamp FROM files WHERE id {} ? LIMIT ?"
            swept = self.db.execute(rows.format(">="), (start, _SWEEP)).fetchall()
            swept += self.db.execute(rows.format("<"), (start, _SWEEP - len(swept))).fetchall()
            self._update(swept)
        return last

    def search(self, query: str, scopes: Sequence[str] | None, limit: int) -> tuple[list[Entry], str]:
        """The best entries, as their files have them now, and why the search was degraded, if it was."""
        if not self.refresh():
            return [], ""
        visible = "1" if scopes is None else f"scope IN ({', '.join('?' * len(scopes))})"
        only = f"(SELECT {visible} FROM files WHERE files.id = words.rowid)"
        order, degraded = keywords.matches(self.db, query, limit, only=only, values=scopes or ()), ""
        if embeddings.wanted(self.settings):
            try:
                order = fuse(order, self._by_meaning(query, visible, scopes or (), limit))
            except embeddings.Degraded as reason:
                degraded = message_of(reason)
        sql = "SELECT folder, name, stamp FROM files WHERE id = ?"
        rows = [row for number in order[:limit] for row in self.db.execute(sql, (number,)).fetchall()]
        with self.db:
            self._update(rows)
        found = (entries.read(self.root, self.root / folder / name) for folder, name, _ in rows)
        return [entry for entry in found if entry], degraded

    def purge(self) -> None:
        """FTS5 keeps the words of deleted rows until its segments are merged."""
        self.refresh(thorough=True)
        with self.db:
            self.db.execute("INSERT INTO words(words) VALUES ('optimize')")

    def embed_all(self) -> None:
        self._by_meaning("", "1", (), 0)

    def _by_meaning(self, query: str, visible: str, scopes: Sequence[str], limit: int) -> list[int]:
        """Facts and procedures come before past runs, and newer before older, up to a bound."""
        model = self.settings.embedding_model
        embeddings.require_model(self.settings)
        rows = self.db.execute(
            "SELECT files.id, folder, name, files.stamp, vector FROM files LEFT JOIN vectors"
            " ON vectors.id = files.id AND vectors.stamp = files.stamp AND model = ?"
            f" WHERE {visible} ORDER BY note DESC, date DESC LIMIT {_MOST_VECTORS}",
            (model, *scopes),
        ).fetchall()
        vectors = {row[0]: row[4] for row in rows if row[4]}
        missing = [row for row in rows if not row[4]]
        texts = [files.split(files.read_text(self.root / row[1] / row[2]))[1] for row in missing]
        wanted, *made = embeddings.embed([query, *texts], self.settings)
        with self.db:
            for (number, _, _, stamp, _), vector in zip(missing, made, strict=False):
                self.db.execute("REPLACE INTO vectors VALUES (?, ?, ?, ?)", (number, model, stamp, vector))
                vectors[number] = vector
        if left := len(missing) - len(made):
            raise embeddings.Degraded(coded("memory.embedding", left=left))
        numbers = list(vectors)
        return [numbers[at] for at in embeddings.nearest(wanted, list(vectors.values()), limit)]

    def _scan(self, folder: str, stamp: str) -> list[str]:
        """Index one folder's files, and return its subfolders."""
        settled = stamp and abs(time.time_ns() - int(stamp.split()[0])) > _CLOCK_STEP_NS
        if stamp:
            self.db.execute("REPLACE INTO folders VALUES (?, ?)", (folder, stamp if settled else "recent"))
        else:
            self.db.execute("DELETE FROM folders WHERE path = ?", (folder,))
        present, children = entries.listing(self.root / folder)
        stamps = dict.fromkeys((item.name for item in present), "new")
        stamps |= dict(self.db.execute("SELECT name, stamp FROM files WHERE folder = ?", (folder,)))
        self._update((folder, name, old) for name, old in stamps.items())
        return [f"{folder}/{child.name}" for child in children]

    def _update(self, rows: Iterable[tuple[str, str, str]]) -> None:
        for folder, name, old in rows:
            if (stamp := _stamp(f"{self.root}/{folder}/{name}")) == old:
                continue
            gone = self.db.execute(
                "DELETE FROM files WHERE folder = ? AND name = ? RETURNING id", (folder, name)
            )
            for number in gone.fetchall():
                self.db.execute("DELETE FROM words WHERE rowid = ?", number)
                self.db.execute("DELETE FROM vectors WHERE id = ?", number)
            if entry := entries.read(self.root, self.root / folder / name):
                scope = "/".join(folder.split("/")[: 2 if entry.scope == "project" else 1])
                if entry.layer == "archive" or (entry.untrusted and entry.scope == "user" and entry.project):
                    scope = entries.origin(entry.project)
                date = entry.date.encode(errors="replace").decode()
                row = (folder, name, stamp, scope, entry.layer != "archive", date)
                added = self.db.execute("INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid
                self.db.execute(
                    "INSERT INTO words(rowid, text) VALUES (?, ?)", (added, keywords.indexed(entry.text))
                )
