"""The SQLite schema, as the steps that lead to it. Add a step; never edit one that was released."""

import sqlite3
from pathlib import Path

from milepost.disk import shown
from milepost.errors import MilepostError
from milepost.messages import coded
from milepost.store.upgrades import Step, apply, index_runs, record_former_accounts

MIGRATIONS: list[Step] = [
    (
        # `status` is the last stop's, and empty while the log has gone on past it.
        """CREATE TABLE runs (
            number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, epoch INTEGER NOT NULL DEFAULT 0,
            last_seq INTEGER NOT NULL DEFAULT 0, status TEXT NOT NULL DEFAULT '',
            verified INTEGER NOT NULL DEFAULT 0, usage TEXT NOT NULL, started TEXT NOT NULL,
            updated TEXT NOT NULL, owner TEXT NOT NULL, goal TEXT NOT NULL, search TEXT NOT NULL)""",
        "CREATE INDEX runs_by_owner ON runs (owner, number)",
        """CREATE TABLE events (
            run TEXT NOT NULL, seq INTEGER NOT NULL, body TEXT NOT NULL, PRIMARY KEY (run, seq))""",
        """CREATE TABLE letters (
            number INTEGER PRIMARY KEY, id TEXT NOT NULL, run TEXT NOT NULL, body TEXT NOT NULL)""",
        "CREATE INDEX letters_by_run ON letters (run, number)",
        """CREATE TABLE records (
            kind TEXT NOT NULL, key TEXT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (kind, key))""",
    ),
    (),  # Large blobs are now stored in chunks, which an earlier release would take for missing.
    (
        # `verdict` replaces `verified`. SQLite before 3.35 cannot drop a column, so the table is made anew.
        """CREATE TABLE new_runs (
            number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, epoch INTEGER NOT NULL DEFAULT 0,
            last_seq INTEGER NOT NULL DEFAULT 0, status TEXT NOT NULL DEFAULT '',
            verdict TEXT NOT NULL DEFAULT 'unchecked', usage TEXT NOT NULL, started TEXT NOT NULL,
            updated TEXT NOT NULL, owner TEXT NOT NULL, goal TEXT NOT NULL, search TEXT NOT NULL)""",
        """INSERT INTO new_runs SELECT number, id, epoch, last_seq, status,
            CASE WHEN verified THEN 'verified' ELSE 'unchecked' END, usage, started, updated, owner, goal, search
            FROM runs""",
        "DROP TABLE runs",
        "ALTER TABLE new_runs RENAME TO runs",
        "CREATE INDEX runs_by_owner ON runs (owner, number)",
    ),
    (index_runs, record_former_accounts),
]


def schema_version(connection: sqlite3.Connection, path: Path) -> int:
    """How many steps the database has had. One from a newer release is refused."""
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > len(MIGRATIONS):
        raise MilepostError(
            coded("store.newer_home", path=shown(path), version=version, count=len(MIGRATIONS))
        )
    return version


def migrate(connection: sqlite3.Connection, path: Path) -> None:
    """Apply the missing steps. The caller holds a write transaction, so it is all of them or none."""
    for step in MIGRATIONS[schema_version(connection, path) :]:
        apply(step, lambda sql, values: connection.execute(sql, values).fetchall(), path.parent)
    connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
