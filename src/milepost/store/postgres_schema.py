"""The PostgreSQL schema, as the steps that lead to it. Add a step; never edit one that was released."""

from milepost.config import paths
from milepost.errors import MilepostError
from milepost.messages import coded
from milepost.store.sql import Query
from milepost.store.upgrades import Step, apply, index_runs, record_former_accounts

MIGRATIONS: list[Step] = [
    (
        # `session` and `holder` name the driver's process and its claim. `ticket` orders a fleet's attempts.
        """CREATE TABLE runs (
            number BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY, id TEXT COLLATE "C" NOT NULL UNIQUE,
            epoch BIGINT NOT NULL DEFAULT 0, last_seq BIGINT NOT NULL DEFAULT 0,
            status TEXT NOT NULL DEFAULT '', verified INTEGER NOT NULL DEFAULT 0, usage TEXT NOT NULL,
            started TEXT NOT NULL, updated TEXT NOT NULL, owner TEXT NOT NULL, goal TEXT NOT NULL,
            search TEXT NOT NULL, session TEXT, holder TEXT, ticket DOUBLE PRECISION NOT NULL DEFAULT 0
        ) WITH (fillfactor = 70)""",
        "CREATE INDEX runs_by_owner ON runs (owner, number)",
        """CREATE TABLE events (
            run TEXT COLLATE "C" NOT NULL, seq BIGINT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (run, seq))""",
        """CREATE TABLE letters (
            number BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY, id TEXT NOT NULL,
            run TEXT COLLATE "C" NOT NULL, body TEXT NOT NULL)""",
        "CREATE INDEX letters_by_run ON letters (run, number)",
        """CREATE TABLE records (
            kind TEXT NOT NULL, key TEXT COLLATE "C" NOT NULL, body TEXT NOT NULL, PRIMARY KEY (kind, key))""",
        """CREATE TABLE receipts (
            connection TEXT PRIMARY KEY, number BIGINT NOT NULL, written TIMESTAMPTZ NOT NULL DEFAULT now())""",
    ),
    (),  # Large blobs are now stored in chunks, which an earlier release would take for missing.
    (
        "ALTER TABLE runs ADD COLUMN verdict TEXT NOT NULL DEFAULT 'unchecked'",
        "UPDATE runs SET verdict = 'verified' WHERE verified <> 0",
        "ALTER TABLE runs DROP COLUMN verified",
    ),
    (index_runs, record_former_accounts),
]


def migrate(query: Query) -> None:
    """Apply the missing steps, inside the caller's transaction. A newer release's database is refused."""
    query("CREATE TABLE IF NOT EXISTS milepost_schema (version INTEGER PRIMARY KEY)", ())
    ((version,),) = query("SELECT coalesce(max(version), 0) FROM milepost_schema", ())
    if version > len(MIGRATIONS):
        raise MilepostError(coded("store.newer_database", version=version, count=len(MIGRATIONS)))
    for number, step in enumerate(MIGRATIONS[version:], version + 1):
        apply(step, query, paths.home())
        query("INSERT INTO milepost_schema VALUES (?)", (number,))
    query("DELETE FROM receipts WHERE written < now() - interval '1 day'", ())
