"""A database of an earlier release opens with the verdicts that it had."""

import sqlite3
from contextlib import closing

import pytest

from milepost.events import RunResumed, RunStarted, RunStopped
from milepost.store import postgres_schema, sqlite_schema
from milepost.store.postgres import PostgresStore
from milepost.store.postgres_pool import Database
from milepost.store.sqlite import SqliteStore

ROWS = [
    "INSERT INTO runs (id, epoch, status, verified, usage, started, updated, owner, goal, search) "
    f"""VALUES ('{run}', 1, 'done', {verified}, '{{}}', 't', 't', '""', '"goal"', 'goal')"""
    for run, verified in (("good", 1), ("plain", 0))
]


def released(schema):
    return [statement for step in schema.MIGRATIONS[:2] for statement in step] + ROWS


@pytest.fixture(params=["sqlite", "postgres"])
def upgraded(request, tmp_path):
    if request.param == "sqlite":
        with closing(sqlite3.connect(tmp_path / "milepost.db")) as old:
            old.executescript(";".join([*released(sqlite_schema), "PRAGMA user_version = 2"]))
        store = SqliteStore(tmp_path)
    else:
        postgres = request.getfixturevalue("postgres")
        url = postgres.new_database()
        versions = "CREATE TABLE milepost_schema (version INTEGER PRIMARY KEY)"
        for statement in [
            *released(postgres_schema),
            versions,
            "INSERT INTO milepost_schema VALUES (1), (2)",
        ]:
            postgres.query(statement, url)
        store = PostgresStore(Database(url))
    with closing(store):
        yield store


def test_stored_runs_keep_their_verdict_and_order_and_new_ones_have_three(upgraded):
    upgraded.create("new", [RunStarted(goal="x"), RunStopped(status="done", verdict="disputed")])
    assert [(run.id, run.verdict, run.verified) for run in upgraded.runs()] == [
        ("new", "disputed", False),
        ("plain", "unchecked", False),
        ("good", "verified", True),
    ]
    writer = upgraded.claim("good")
    writer.append(RunResumed())
    writer.release()
    assert upgraded.summary("good").verdict == "unchecked"
