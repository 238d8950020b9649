"""Five million rows from a source into a workspace, against the driver reading them and keeping nothing.

    python -m benchmarks.sources [postgres] [mariadb] [sqlite] [duckdb]

Times are the processor seconds of the reading processes, start-up included. The server's are left out.
"""

import asyncio
import json
import os
import resource
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

ROWS = 5_000_000
QUERY = "SELECT * FROM orders"
FILLED = (
    "CREATE TABLE orders AS SELECT i AS id, {day} AS day, {text} AS customer, {amount} AS amount FROM {rows}"
)
STANDARD = {
    "day": "DATE '2026-01-01' + (i % 365)::int",
    "text": "'customer ' || i % 9973",
    "amount": "CAST(i % 99991 / 100.0 AS DECIMAL(12, 2))",
}


@contextmanager
def filled(kind, folder):
    from tests.support.services import MariaDb, Postgres

    if kind == "postgres":
        with Postgres() as server:
            server.query(FILLED.format(**STANDARD, rows=f"generate_series(1, {ROWS}) i"))
            yield server.url()
    elif kind == "mariadb":
        with MariaDb() as server:
            own = {"day": "DATE '2026-01-01' + INTERVAL i % 365 DAY", "text": "CONCAT('customer ', i % 9973)"}
            made = FILLED.format(**STANDARD | own, rows=f"(SELECT seq AS i FROM seq_1_to_{ROWS}) n")
            server.query(made.replace("orders AS", "orders ENGINE = MyISAM AS"), url := server.new_database())
            yield url
    elif kind == "sqlite":
        rows = (
            f"(WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {ROWS}) SELECT i FROM n)"
        )
        own = {"day": "date(2461041.5 + i % 365)", "amount": "i % 99991 / 100.0"}
        with closing(sqlite3.connect(folder / "db")) as connection:
            connection.execute(FILLED.format(**STANDARD | own, rows=rows))
        yield f"sqlite://{folder}/db"
    else:
        import duckdb

        with duckdb.connect(folder / "db") as connection:
            connection.execute(FILLED.format(**STANDARD, rows=f"range({ROWS}) t(i)"))
        yield f"duckdb://{folder}/db"


def by_the_driver(kind, url):
    if kind == "postgres":
        import psycopg

        cursor = (connection := psycopg.connect(url)).cursor("all")
    elif kind == "mariadb":
        from urllib.parse import urlsplit

        import pymysql

        at = urlsplit(url)
        login = {"host": at.hostname, "port": at.port, "user": at.username, "password": at.password}
        cursor = (connection := pymysql.connect(**login, database=at.path[1:])).cursor(
            pymysql.cursors.SSCursor
        )
    else:
        cursor = (
            connection := __import__(kind.replace("sqlite", "sqlite3")).connect(url.split("://")[1])
        ).cursor()
    cursor.execute(QUERY)
    assert sum(map(len, iter(lambda: cursor.fetchmany(10_000) or None, None))) == ROWS
    connection.close()
    return {"driver_s": seconds()}


async def by_milepost(url, folder):
    os.environ["MILEPOST_HOME"] = str(folder / "home")
    from milepost.features.sources.registry import Sources
    from milepost.features.sources.tools import sql
    from tests.support.context import open_context

    Sources().add("shop", url)
    async with open_context(folder, sources=["shop"]) as context:
        await context.sandbox.start()
        before = seconds()
        result = await context.use(sql, source="shop", query=QUERY, save_as="orders.parquet")
        spent = seconds() - before
        # Its own ru_maxrss would count the peak of the process that filled the database.
        own = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
        peaks = [own // 1024, usages()[1].ru_maxrss // 1024]
    assert result.data["snapshot"]["rows"] == ROWS
    return {"milepost_s": spent, "host_mb": peaks[0], "worker_mb": peaks[1]}


def usages():
    return [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]


def seconds():
    return sum(usage.ru_utime + usage.ru_stime for usage in usages())


def main(arguments):
    if arguments[:1] == ["--driver"]:
        return print(json.dumps(by_the_driver(*arguments[1:3])))
    if arguments[:1] == ["--milepost"]:
        return print(json.dumps(asyncio.run(by_milepost(arguments[2], Path(arguments[3])))))
    for kind in arguments or ["postgres", "mariadb", "sqlite", "duckdb"]:
        found = {}
        with tempfile.TemporaryDirectory() as folder, filled(kind, Path(folder)) as url:
            for side in ("--driver", "--milepost"):
                command = [sys.executable, "-m", "benchmarks.sources", side, kind, url, folder]
                found |= json.loads(subprocess.check_output(command))
        found["ratio"] = found["milepost_s"] / found["driver_s"]
        print(kind, {name: round(value, 2) for name, value in found.items()}, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
