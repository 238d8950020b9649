"""Snapshots, limits, and what is kept of a source."""

import asyncio
import io
import json
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from milepost.errors import MilepostError, UsageError
from milepost.features.sources import asking, briefing, overview
from milepost.features.sources.drivers import marks
from milepost.features.sources.drivers.base import Column, Refused, Table
from milepost.features.sources.registry import Sources, split_password
from milepost.features.sources.spool import Spool
from milepost.features.sources.tools import sql
from tests.sources.conftest import on
from tests.support.context import open_context
from tests.support.ports import free_port
from tests.support.runs import wait_for

pytestmark = pytest.mark.xdist_group("sources")
ENDLESS = {
    "postgres": "SELECT pg_sleep(500)",
    "mariadb": "SELECT SLEEP(500)",
    "sqlite": "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n",
    "duckdb": "SELECT sum(hash(i)) FROM range(10000000000000) t(i)",
}
SLEEPING = {
    "postgres": "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'",
    "mariadb": "SELECT 1 FROM information_schema.processlist WHERE state = 'User sleep'",
}


async def test_a_snapshot_has_the_rows_of_its_bound_period_with_their_types(database, tmp_path):
    database.add()
    query = "SELECT *, ':start 5%' AS note FROM orders WHERE day >= :start AND region <> :other ORDER BY id;"
    bound = {"start": "2026-09-01", "other": "x' OR '1'='1"}
    async with open_context(tmp_path, sources=["shop"]) as context:
        result = await context.use(sql, source="shop", query=query, parameters=bound, save_as="in/o.parquet")
    rows, exact = (
        parquet.read_table(context.workspace / "in/o.parquet").to_pylist(),
        database.kind != "sqlite",
    )
    assert len(rows) == 3 and [file.name for file in (context.workspace / "in").iterdir()] == ["o.parquet"]
    assert rows[1] == {
        "id": 2,
        "day": date(2026, 9, 8) if exact else "2026-09-08",
        "region": "华东",
        "amount": Decimal("830.50"),
        "note": ":start 5%",
    }
    snapshot = result.data["snapshot"]
    assert snapshot.keys() == {"source", "query", "parameters", "path", "time", "rows", "columns"}
    assert (snapshot["query"], snapshot["parameters"], snapshot["rows"]) == (query, bound, 3)
    assert [column["name"] for column in snapshot["columns"]] == list(rows[0])


@on("postgres")
async def test_unusual_values_and_an_empty_result_are_saved(database, tmp_path):
    database.add()
    query = """SELECT true AS b, '\\x00ff'::bytea AS y, ARRAY[1, 2] AS a, '{"k": 1}'::jsonb AS j, 'infinity'::date AS d,
        '2026-01-01 08:00+08'::timestamptz AS t, 1 / 3.0 AS n, NULL::int AS z, '' AS e, '1 day'::interval AS i"""
    async with open_context(tmp_path, sources=["shop"]) as context:
        await context.use(sql, source="shop", query=query, save_as="odd.csv")
        await context.use(sql, source="shop", query="SELECT * FROM orders WHERE false", save_as="no.parquet")
        shown = await context.use(sql, source="shop", query="SELECT generate_series(1, 100000000) AS n")
    assert (context.workspace / "odd.csv").read_text().splitlines()[1] == (
        'true,"\\x00ff","{1,2}","{""k"": 1}","infinity",2026-01-01 00:00:00.000000Z,0.33333333333333333333,,"","1 day"'
    )
    assert str(parquet.read_schema(context.workspace / "no.parquet").field("day").type) == "date32[day]"
    assert "The first 50 of at least 10000 rows" in shown.output and "snapshot" not in shown.data


@pytest.mark.parametrize(
    ("reading", "batches", "stored"),
    [
        ("", [[None], [1], [2.5]], [None, 1, 2.5]),
        ("", [[2**60 + 1], [0.5]], [str(2**60 + 1), "0.5"]),
        ("", [[1, "n/a"], [2]], ["1", "n/a", "2"]),
        ("decimal", [["1.5"], ["-12345678901234567890.125"]], [1.5, Decimal("-12345678901234567890.125")]),
        ("integer", [["1"], [str(2**64 - 1)]], [1, 2**64 - 1]),
        ("date", [["2026-01-02"], ["0000-00-00"]], ["2026-01-02", "0000-00-00"]),
    ],
)
def test_a_late_value_of_another_type_is_not_lost(reading, batches, stored):
    spool, file = Spool([Column("a", "any", reading)], io.BytesIO()), io.BytesIO()
    for batch in batches:
        spool.add([(value,) for value in batch])
    spool.write_parquet(file)
    assert parquet.read_table(io.BytesIO(file.getvalue()))["a"].to_pylist() == stored


@on("sqlite")
async def test_a_failed_query_leaves_neither_old_rows_nor_part_of_the_new(database, tmp_path):
    database.add(max_rows=3)
    database.add("theirs", owner="guest")
    database.add("ungiven")
    Sources().add("down", f"postgresql://nobody@127.0.0.1:{free_port()}/none")
    causes = {"shop": "at most 3 rows", "down": "refused", "theirs": "no source", "ungiven": "not given"}
    async with open_context(tmp_path, sources=["shop", "down", "theirs"]) as context:
        for source, cause in causes.items():
            (context.workspace / "o.csv").write_text("old")
            with pytest.raises(MilepostError, match=cause):
                await context.use(sql, source=source, query="SELECT * FROM orders", save_as="o.csv")
            assert list(context.workspace.iterdir()) == []
        for path in ("../o.csv", "/tmp/o.csv", "o.txt"):
            with pytest.raises(MilepostError, match="in the workspace"):
                await context.use(sql, source="shop", query="SELECT 1", save_as=path)


def trial(database):
    return {"do": "try", "query": ENDLESS[database.kind], "parameters": {}}


@on("sqlite", "duckdb", "postgres")
async def test_the_time_limit_ends_the_query(database):
    with pytest.raises(asking.SourceError, match=r"limit of 1 seconds|timed out"):
        await asking.ask(database.add(timeout=1), trial(database))
    wait_for(lambda: not (database.server and database.run(SLEEPING[database.kind])))


@on("postgres", "mariadb")
async def test_a_stop_ends_the_query_on_the_server(database):
    call = asyncio.ensure_future(asking.ask(database.add(), trial(database)))
    await asyncio.to_thread(wait_for, lambda: database.run(SLEEPING[database.kind]))
    call.cancel()
    await asyncio.wait([call])
    wait_for(lambda: not database.run(SLEEPING[database.kind]), 30)


def test_the_overview_has_columns_keys_and_comments(database):
    database.run("CREATE TABLE refunds (id INT, sale INT, FOREIGN KEY (sale) REFERENCES orders (id))")
    if database.kind != "sqlite":
        comment = (
            "ALTER TABLE refunds COMMENT" if database.kind == "mariadb" else "COMMENT ON TABLE refunds IS"
        )
        database.run(f"{comment} 'Money back'")
    told = overview.describe(asking.catalogue(database.add()).tables, "", 2000)
    assert all(part in told for part in ("amount ", "PRIMARY KEY (id)", "(sale) REFERENCES orders(id)"))
    assert ("Money back" if database.kind != "sqlite" else "about 4 rows") in told


def test_two_thousand_tables_fit_the_budget_and_those_that_matter_come_in_full():
    columns = [(f"field_{n}", "integer", "") for n in range(30)]
    tables = [Table(f"table_{n}", n, columns=columns) for n in range(2000)]
    tables += [
        Table("refunds", 1, columns=[("why", "text", "")]),
        Table("t9", 1, "门店销售", [("sum", "int", "")]),
    ]
    told = overview.describe(tables, "Total the refund by week, 和门店", briefing.BUDGET)
    assert len(told) <= briefing.BUDGET and all(
        part in told for part in ("why text", "sum int", "more tables")
    )


@given(st.text("ab@:/#?&= é'", min_size=1, max_size=12))
def test_a_password_is_taken_out_of_an_address_whatever_it_holds(password):
    kept = "postgresql://ann@db.example:5432/shop?sslmode=require"
    assert split_password(kept.replace("ann", f"ann:{password}")) == (kept, password)


@pytest.mark.parametrize(
    "url", ["oracle://a:hidden@h/d", "a:hidden@h", "mysql://a:hidden/d", "sqlite:///no/file"]
)
def test_a_bad_address_is_refused_without_repeating_its_password(url, home):
    with pytest.raises(UsageError) as refusal:
        Sources().add("shop", url)
    assert "hidden" not in str(refusal.value) and not (home / "keys").exists()


def test_removing_a_source_removes_its_password(home):
    source = Sources().add("shop", "postgresql://ann@db.example/shop?password=%20short")
    assert source.password() == " short" and "short" not in json.dumps(source.model_dump())
    with pytest.raises(UsageError, match="already"):
        Sources().add("shop", "mysql://ann:other@db.example/shop")
    Sources().remove("shop")
    assert not [*(home / "keys").iterdir(), *Sources().names()]


def test_only_real_marks_are_bound():
    query = "SELECT ':a', \":a\", $x$ :a $x$, E'\\' :a', b[i:a], 1::a, :a::date /* :a */ -- :a\n, :a"
    bound = marks.bind(query, {"a": 1}, marks.STANDARD, "${}".format)
    assert bound == (query.replace(":a::", "$1::").replace("\n, :a", "\n, $2"), [1, 1])
    with pytest.raises(Refused, match="no mark :start"):
        marks.bind("SELECT ':start'", {"start": 1}, marks.STANDARD, str)
