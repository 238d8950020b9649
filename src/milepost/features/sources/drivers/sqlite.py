"""SQLite. The file is opened read-only, and its authorizer keeps a statement from every other file."""

from __future__ import annotations

import sqlite3
from contextlib import suppress
from pathlib import Path

from milepost.features.sources.drivers import marks
from milepost.features.sources.drivers.base import BATCH, Column, Driver, IsAWrite, Parameters, Rows, Table

_PRAGMAS = frozenset(
    {
        "table_info",
        "table_xinfo",
        "table_list",
        "index_list",
        "index_info",
        "foreign_key_list",
        "data_version",
    }
)
_QUOTED = r"'[^']*'|\"[^\"]*\"|`[^`]*`|\[[^\]]*\]|--[^\n]*|/\*.*?\*/"
_TABLES = "SELECT name, type FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"


class Sqlite(Driver):
    dialect = "SQLite"

    def __init__(self, url: str, password: str, *, writing: bool, timeout: float) -> None:
        address = f"{Path(url.partition('://')[2]).as_uri()}?mode={'rw' if writing else 'ro'}"
        self._connection = sqlite3.connect(address, uri=True, isolation_level=None)
        self._connection.execute("SELECT count(*) FROM sqlite_master")
        self._connection.execute(f"PRAGMA query_only = {not writing}")
        self._connection.execute("PRAGMA foreign_keys = ON")
        self._connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        self._connection.set_authorizer(_authorize)

    def read(self, query: str, parameters: Parameters) -> Rows:
        try:
            cursor = self._execute(query, parameters)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_READONLY:
                raise IsAWrite from None
            raise
        if not cursor.description:
            raise IsAWrite
        # A value has a type there, and a result's column has none.
        columns = [Column(each[0], "any") for each in cursor.description]
        return Rows(columns, iter(lambda: cursor.fetchmany(BATCH), []))

    def write(self, statement: str, parameters: Parameters) -> int | None:
        cursor = self._execute(statement, parameters)
        cursor.fetchall()
        return cursor.rowcount if cursor.rowcount >= 0 else None

    def tables(self) -> list[Table]:
        return [self._table(name, kind) for name, kind in self._connection.execute(_TABLES).fetchall()]

    def cancel(self) -> None:
        self._connection.interrupt()

    def close(self) -> None:
        self._connection.close()

    def _execute(self, statement: str, parameters: Parameters) -> sqlite3.Cursor:
        return self._connection.execute(*marks.bind(statement, parameters, _QUOTED, lambda _: "?"))

    def _table(self, name: str, kind: str) -> Table:
        ask, table, quoted = self._connection.execute, Table(name), name.replace('"', '""')
        # A broken view must not cost the others their description.
        with suppress(sqlite3.OperationalError):
            columns = ask("SELECT name, type, pk FROM pragma_table_xinfo(?)", [name]).fetchall()
            table.columns = [(column, declared, "") for column, declared, _ in columns]
            if primary := [column for column, _, place in columns if place]:
                table.keys.append(f"PRIMARY KEY ({', '.join(primary)})")
            foreign = """SELECT group_concat("from"), "table", group_concat("to")
                FROM pragma_foreign_key_list(?) GROUP BY id"""
            for own, other, theirs in ask(foreign, [name]):
                table.keys.append(f"FOREIGN KEY ({own}) REFERENCES {other}{f'({theirs})' if theirs else ''}")
            if kind == "table":
                table.rows = ask(f'SELECT count(*) FROM "{quoted}"').fetchone()[0]
        return table


def _authorize(action: int, first: str | None, second: str | None, *_: str | None) -> int:
    refused = (
        action in (sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_DETACH, sqlite3.SQLITE_TRANSACTION)
        or (action == sqlite3.SQLITE_PRAGMA and (first or "").lower() not in _PRAGMAS)
        or (action == sqlite3.SQLITE_FUNCTION and second in ("load_extension", "fts3_tokenizer"))
    )
    return sqlite3.SQLITE_DENY if refused else sqlite3.SQLITE_OK


driver = Sqlite
