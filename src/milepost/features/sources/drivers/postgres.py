"""PostgreSQL. A query is a cursor's, so the server's grammar takes nothing else, in a read-only transaction."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import psycopg
from psycopg import errors, pq
from psycopg.adapt import AdaptersMap

from milepost.features.sources.drivers import marks
from milepost.features.sources.drivers.base import (
    BATCH,
    Column,
    Driver,
    IsAWrite,
    Parameters,
    Reading,
    Refused,
    Rows,
    Table,
    TooPowerful,
)

_READINGS: dict[int, Reading] = {
    **dict.fromkeys((20, 21, 23, 26), "integer"),
    **dict.fromkeys((700, 701), "float"),
    16: "boolean",
    17: "hex",
    1082: "date",
    1114: "timestamp",
    1184: "instant",
    1700: "decimal",
}
_SETTINGS = """
SET LOCAL statement_timeout = {0}; SET LOCAL idle_in_transaction_session_timeout = {0}; SET LOCAL datestyle = ISO;
SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex; SET LOCAL cursor_tuple_fraction = 1
"""
_DECLARE = "DECLARE milepost NO SCROLL CURSOR FOR"
_IS_POWERFUL = """
SELECT FROM pg_roles WHERE pg_has_role(session_user, oid, 'MEMBER') AND (
    rolsuper OR rolreplication OR rolname = 'pg_signal_backend'
    OR has_function_privilege(oid, 'pg_read_file(text)', 'EXECUTE')
    OR has_function_privilege(oid, 'pg_read_binary_file(text)', 'EXECUTE')
    OR has_function_privilege(oid, 'lo_import(text)', 'EXECUTE')
    OR has_function_privilege(oid, 'lo_export(oid, text)', 'EXECUTE'))
"""
# SET ROLE alone would not do, since a query can call set_config('role', ...). Inside a SECURITY DEFINER
# function the server forbids that, so the rows are fetched through one, which goes with the transaction.
# Without row_security = off, a policy that does not bind the login would hide rows in silence.
_STEP_DOWN = f"""
SET LOCAL ROLE pg_read_all_data; SET LOCAL row_security = off;
CREATE FUNCTION pg_temp.next_rows() RETURNS SETOF record LANGUAGE plpgsql SECURITY DEFINER
AS $$ BEGIN RETURN QUERY EXECUTE 'FETCH {BATCH} FROM milepost'; END $$
"""
# Before version 16, set_config(..., NULL) resets a transaction to read-write. It is still never committed, but
# a sequence would stay moved. So that is refused, with what could spell it otherwise or run it from a string.
_RESETS = re.compile(r'(?i)set_config|query_to_xml|(?<![a-z_])(?:ts_stat|ts_rewrite)\b|u&"')
_TABLES = """
SELECT c.oid, c.oid::regclass, c.reltuples::bigint, coalesce(d.description, '') FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_description d ON (d.objoid, d.classoid, d.objsubid) = (c.oid, 'pg_class'::regclass, 0)
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition AND n.nspname !~ '^(pg_|information_schema$)'
AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
"""
_COLUMNS = """
SELECT attrelid, quote_ident(attname), format_type(atttypid, atttypmod), coalesce(d.description, '') FROM pg_attribute
LEFT JOIN pg_description d ON (d.objoid, d.classoid, d.objsubid) = (attrelid, 'pg_class'::regclass, attnum)
WHERE attnum > 0 AND NOT attisdropped ORDER BY attrelid, attnum
"""
_KEYS = "SELECT conrelid, pg_get_constraintdef(oid) FROM pg_constraint WHERE contype IN ('p', 'u', 'f') ORDER BY oid"


class Postgres(Driver):
    dialect = "PostgreSQL"

    def __init__(self, url: str, password: str, *, writing: bool, timeout: float) -> None:
        self._connection = psycopg.connect(
            url,
            password=password or None,
            connect_timeout=10,
            client_encoding="UTF8",
            fallback_application_name="milepost",
            cursor_factory=psycopg.RawCursor,
            prepare_threshold=None,
        )
        _load_all_as_text(self._connection.adapters)
        self._connection.execute(_SETTINGS.format(int(timeout * 1000) + 1000))

    def read(self, query: str, parameters: Parameters) -> Rows:
        query, values = marks.bind(query, parameters, marks.STANDARD, "${}".format)
        connection, stepped_down = self._connection, self._step_down()
        if not stepped_down and connection.info.server_version < 160000 and (found := _RESETS.search(query)):
            raise Refused(f"Before PostgreSQL 16, a query may not use {found[0]}.")
        connection.execute("SET TRANSACTION READ ONLY")
        try:
            self._run_alone(f"{_DECLARE} {query}", values)
        except (errors.SyntaxError, errors.FeatureNotSupported, errors.ReadOnlySqlTransaction):
            connection.rollback()
            # Parsed by itself, and not run: a fault here is the statement's own.
            _checked(connection.pgconn.prepare(b"", query.encode()))
            raise IsAWrite from None
        shape = _checked(connection.pgconn.describe_portal(b"milepost"))
        places = range(shape.nfields)
        types = connection.execute(
            "SELECT format_type(t, m) FROM unnest($1::oid[], $2::int[]) u(t, m)",
            [[shape.ftype(n) for n in places], [shape.fmod(n) for n in places]],
        ).fetchall()
        columns = [
            Column((shape.fname(n) or b"").decode(), types[n][0], _READINGS.get(shape.ftype(n), ""))
            for n in places
        ]
        fetch = f"FETCH {BATCH} FROM milepost"
        if stepped_down:
            kinds = ["text" if column.type == "void" else column.type for column in columns]
            if kinds != [column.type for column in columns]:
                # A function cannot give a column of that type.
                cast, names = (
                    ", ".join(f"c{n}::{kinds[n]}" for n in places),
                    ", ".join(f"c{n}" for n in places),
                )
                connection.execute("CLOSE milepost")
                self._run_alone(f"{_DECLARE} SELECT {cast} FROM ({query}\n) t({names})", values)
            listed = ", ".join(f"c{n} {kinds[n]}" for n in places)
            fetch = f"SELECT * FROM pg_temp.next_rows() AS t({listed})"
        return Rows(columns, self._batches(fetch))

    def write(self, statement: str, parameters: Parameters) -> int | None:
        result = self._run_alone(*marks.bind(statement, parameters, marks.STANDARD, "${}".format))
        self._connection.commit()
        return result.rowcount if result.rowcount >= 0 else None

    def tables(self) -> list[Table]:
        ask = self._connection.execute
        self._step_down()
        found = {
            oid: Table(name, int(rows) if int(rows) > 0 else None, comment)
            for oid, name, rows, comment in ask(_TABLES)
        }
        for oid, name, kind, comment in ask(_COLUMNS):
            if oid in found:
                found[oid].columns.append((name, kind, comment))
        for oid, key in ask(_KEYS):
            if oid in found:
                found[oid].keys.append(key)
        return list(found.values())

    def cancel(self) -> None:
        self._connection.cancel_safe(timeout=5)

    def close(self) -> None:
        self._connection.close()

    def _step_down(self) -> bool:
        if not self._connection.execute(_IS_POWERFUL).rowcount:
            return False
        try:
            self._connection.execute(_STEP_DOWN)
        except (errors.InsufficientPrivilege, errors.ReadOnlySqlTransaction, errors.InvalidParameterValue):
            raise TooPowerful from None
        return True

    def _run_alone(self, statement: str, values: list[object]) -> psycopg.Cursor[Any]:
        """Asking for binary results forces the extended protocol, in which the server takes one statement."""
        return self._connection.execute(statement, values, binary=True)

    def _batches(self, fetch: str) -> Iterator[list[Any]]:
        try:
            while rows := self._connection.execute(fetch).fetchall():
                yield rows
        except errors.ReadOnlySqlTransaction:
            raise IsAWrite from None


def _load_all_as_text(adapters: AdaptersMap) -> None:
    text = adapters.get_loader(adapters.types["text"].oid, pq.Format.TEXT)
    assert text
    for each in adapters.types:
        for oid in filter(None, (each.oid, each.array_oid)):
            adapters.register_loader(oid, text)


def _checked(result: pq.abc.PGresult) -> pq.abc.PGresult:
    if result.status == pq.ExecStatus.FATAL_ERROR:
        raise errors.error_from_result(result)
    return result


driver = Postgres
