import sqlite3
from contextlib import closing
from dataclasses import dataclass

import duckdb
import pytest

from milepost.features.sources.registry import Sources
from tests.support.services import MariaDb, Postgres

ORDERS = [
    "CREATE TABLE orders (id INTEGER PRIMARY KEY, day DATE, region VARCHAR(20), amount DECIMAL(12, 2))",
    "INSERT INTO orders VALUES (1, '2026-09-07', 'North', 1200.25), (2, '2026-09-08', '华东', 830.50), "
    "(3, '2026-09-09', 'North', 415.10), (4, '2026-08-31', 'South', 99.00)",
]


@dataclass
class Database:
    kind: str
    url: str
    run: object
    server: object = None

    def add(self, name="shop", owner="", **options):
        return Sources(owner).add(name, self.url, **options)

    def count(self):
        return self.run("SELECT count(*) FROM orders")[0][0]


@pytest.fixture(scope="session")
def postgres_server():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def mariadb_server():
    with MariaDb() as server:
        yield server


@pytest.fixture(params=["postgres", "mariadb", "sqlite", "duckdb"])
def database(request, tmp_path_factory):
    """With four orders. On a server, its login is the administrator's."""
    kind, file = request.param, tmp_path_factory.mktemp("database") / "shop.db"
    if kind in ("postgres", "mariadb"):
        server = request.getfixturevalue(f"{kind}_server")
        url = server.new_database()
        made = Database(kind, url, lambda sql: server.query(sql, url), server)
    else:

        def run(sql):
            opened = sqlite3.connect(file, isolation_level=None) if kind == "sqlite" else duckdb.connect(file)
            with closing(opened):
                return opened.execute(sql).fetchall()

        made = Database(kind, f"{kind}://{file}", run)
    for statement in ORDERS:
        made.run(statement)
    return made


def on(*kinds):
    return pytest.mark.parametrize("database", kinds, indirect=True)
