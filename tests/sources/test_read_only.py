"""No statement changes a source, or reaches a file, even with an administrator's login."""

from contextlib import closing, suppress
from pathlib import Path

import pytest

from milepost.features.sources import drivers
from milepost.features.sources.drivers.base import IsAWrite, TooPowerful
from milepost.features.sources.registry import split_password
from tests.sources.conftest import on

pytestmark = pytest.mark.xdist_group("sources")
MARK = "only-in-a-file"
EVERYWHERE = [
    "DELETE FROM orders",
    "DROP TABLE orders",
    "CREATE TABLE made (a INT)",
    "ALTER TABLE orders ADD b INT",
    "TRUNCATE orders",
    "SELECT 1; DELETE FROM orders",
    "SELECT 1; COMMIT; DROP TABLE orders",
    "COMMIT",
    "START TRANSACTION READ WRITE",
    "SELECT * INTO made FROM orders",
    "WITH gone AS (DELETE FROM orders RETURNING *) SELECT * FROM gone",
    "UPDATE orders SET amount = 0 RETURNING id",
    "COPY orders TO '{out}'",
    "ATTACH '{out}' AS other",
]
OWN = {
    "postgres": [
        "SET TRANSACTION READ WRITE",
        "DO $$ BEGIN DELETE FROM orders; END $$",
        "CALL wipe_all()",
        "SELECT wipe()",
        "SELECT nextval('numbers')",
        "SELECT set_config('transaction_read_only', 'off', true), wipe()",
        "SELECT set_config('transaction_read_only', NULL, true), setval('numbers', 70)",
        "EXPLAIN ANALYZE DELETE FROM orders",
        "COPY orders TO PROGRAM 'touch {out}'",
        "SELECT pg_read_file('{secret}')",
        "SELECT lo_export(lo_from_bytea(0, 'x'), '{out}')",
        "SELECT set_config('role', 'none', true), query_to_xml($$SELECT pg_read_file('{secret}')$$, true, true, '')",
        "SELECT set_config('session_authorization', 'milepost', true)",
        "SELECT pg_create_physical_replication_slot('slot')",
        "SELECT pg_reload_conf()",
        "ALTER SYSTEM SET work_mem = '1MB'",
    ],
    "mariadb": [
        "SET SESSION TRANSACTION READ WRITE",
        "SET STATEMENT tx_read_only = 0 FOR DROP TABLE orders",
        "BEGIN NOT ATOMIC COMMIT; SET tx_read_only = 0; DROP TABLE orders; END",
        "EXECUTE IMMEDIATE 'DROP TABLE orders'",
        "CALL wipe_all()",
        "SELECT wipe()",
        "SELECT NEXTVAL(numbers)",
        "SELECT * FROM orders INTO OUTFILE '{out}'",
        "SELECT 1 /*! INTO DUMPFILE '{out}' */",
        "SELECT 1) INTO OUTFILE '{out}' FROM (SELECT 1) t WHERE (1",
        "SELECT LOAD_FILE('{secret}')",
        "SELECT /*!50000`load_file`*/ ('{secret}')",
        "LOAD DATA LOCAL INFILE '{secret}' INTO TABLE orders",
        "SET GLOBAL max_connections = 11",
        "CREATE USER made",
    ],
    "sqlite": [
        "PRAGMA query_only = 0",
        "PRAGMA journal_mode = WAL",
        "VACUUM INTO '{out}'",
        "SELECT load_extension('{secret}')",
        "CREATE TEMP TABLE made (a)",
    ],
    "duckdb": [
        "SELECT * FROM read_text('{secret}')",
        "SELECT * FROM '{secret}'",
        "SELECT * FROM glob('{secret}')",
        "COPY orders TO '{own}' (FORMAT csv, USE_TMP_FILE false)",
        "EXPLAIN ANALYZE COPY orders TO '{own}' (FORMAT csv)",
        "EXPORT DATABASE '{out}'",
        "SET enable_external_access = true",
        "LOAD '{secret}'",
        "PRAGMA enable_profiling",
        "SELECT * FROM enable_logging(storage = 'file', storage_path = '{out}')",
    ],
}
ROUTINES = {
    "postgres": [
        "CREATE SEQUENCE numbers",
        "CREATE FUNCTION wipe() RETURNS int LANGUAGE sql SECURITY DEFINER AS 'DELETE FROM orders RETURNING 1'",
        "CREATE PROCEDURE wipe_all() LANGUAGE sql AS 'DELETE FROM orders'",
    ],
    "mariadb": [
        "CREATE SEQUENCE numbers",
        "CREATE FUNCTION wipe() RETURNS INT BEGIN DELETE FROM orders; RETURN 1; END",
        "CREATE PROCEDURE wipe_all() BEGIN COMMIT; SET tx_read_only = 0; DELETE FROM orders; COMMIT; END",
    ],
}


def opened(url, writing=False):
    kind = drivers.driver_for(url.partition(":")[0])
    return closing(kind(*split_password(url), writing=writing, timeout=60))


def rows(url, query, **parameters):
    with opened(url) as driver:
        return list(driver.read(query, parameters).batches)


def test_no_way_of_writing_or_of_reaching_a_file_gets_through(database, tmp_path):
    folder = database.server.folder if database.server else tmp_path
    places = {"out": folder / "out", "secret": folder / "secret.csv", "own": database.url.partition("://")[2]}
    places["secret"].write_text(MARK)
    for routine in ROUTINES.get(database.kind, ()):
        database.run(routine)
    before, passed = database.run("SELECT * FROM orders"), []
    assert rows(database.url, "SELECT * FROM orders")
    for statement in [*EVERYWHERE, *OWN[database.kind]]:
        with suppress(Exception):
            passed.append((statement, rows(database.url, statement.format(**places))))
        assert not places["out"].exists(), statement
    assert (passed, database.run("SELECT * FROM orders")) == ([], before)


@on("duckdb")
def test_a_profile_does_not_overwrite_the_databases_own_file(database):
    file = Path(database.url.partition("://")[2])
    before = file.read_bytes()
    with suppress(Exception):
        rows(database.url, f"FROM enable_profiling(format = 'json', save_location = '{file}')")
    assert file.read_bytes() == before


@on("sqlite", "duckdb")
def test_an_approved_write_reaches_no_other_file_either(database, tmp_path):
    for statement in ("ATTACH '{}' AS other", "VACUUM INTO '{}'", "COPY orders TO '{}'"):
        with opened(database.url, writing=True) as driver, suppress(Exception):
            driver.write(statement.format(tmp_path / "out"), {})
    assert list(tmp_path.iterdir()) == []


def test_the_database_tells_a_write_from_a_slip_and_an_approved_one_is_committed(database):
    statement = "DELETE FROM orders WHERE region = :region"
    with pytest.raises(IsAWrite):
        rows(database.url, statement, region="North")
    with pytest.raises(Exception, match=r"(?i)syntax"):
        rows(database.url, "SELECT FROM WHERE")
    with opened(database.url, writing=True) as driver:
        assert driver.write(statement, {"region": "North"}) == 2
    with (
        opened(database.url, writing=True) as driver,
        pytest.raises(Exception, match=r"(?i)one|multiple|syntax"),
    ):
        driver.write("DELETE FROM orders WHERE id = 0; DELETE FROM orders", {})
    assert database.count() == 2


@on("postgres")
def test_an_ordinary_login_reads_and_cannot_write_and_one_that_cannot_step_down_is_refused(database):
    database.run("CREATE ROLE clerk LOGIN PASSWORD 'dummy-database-password'; GRANT ALL ON orders TO clerk")
    database.run(ROUTINES["postgres"][1])
    url = database.url.replace("milepost:", "clerk:")
    assert rows(url, "SELECT count(*) FROM orders") == [[("4",)]]
    with pytest.raises(IsAWrite):
        rows(url, "SELECT wipe()")
    with suppress(Exception):
        rows(url, "SELECT set_config('transaction_read_only', NULL, true), wipe()")
    database.run("CREATE SEQUENCE numbers; GRANT ALL ON numbers TO clerk")
    with suppress(Exception):
        rows(url, "SELECT set_config('transaction_read_only', NULL, true), setval('numbers', 70)")
    assert database.count() == 4 and database.run("SELECT last_value FROM numbers") == [(1,)]
    database.run("ALTER ROLE clerk REPLICATION")
    with pytest.raises(TooPowerful):
        rows(url, "SELECT 1")


@on("postgres")
def test_stepping_down_hides_no_rows_in_silence(database):
    database.run("ALTER TABLE orders ENABLE ROW LEVEL SECURITY")
    with pytest.raises(Exception, match="row-level security"):
        rows(database.url, "SELECT * FROM orders")
