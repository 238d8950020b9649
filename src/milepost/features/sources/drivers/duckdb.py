"""DuckDB. The file is opened read-only, with other files, the network and extensions locked out."""

from __future__ import annotations

import duckdb

from milepost.features.sources.drivers import marks
from milepost.features.sources.drivers.base import (
    BATCH,
    Column,
    Driver,
    IsAWrite,
    Parameters,
    Refused,
    Rows,
    Table,
)

_OFF = (
    "autoinstall_known_extensions",
    "autoload_known_extensions",
    "allow_community_extensions",
    "allow_persistent_secrets",
    "python_enable_replacements",
)
_WRITES = ("INSERT", "UPDATE", "DELETE", "MERGE_INTO", "CREATE", "DROP", "ALTER")
_NAME = "if(schema_name = 'main', '', schema_name || '.') || table_name"
_OWN = "database_name = current_database()"
_TABLES = f"""SELECT {_NAME}, estimated_size, comment FROM duckdb_tables() WHERE {_OWN} UNION ALL
SELECT {_NAME}, NULL, comment FROM (SELECT *, view_name AS table_name FROM duckdb_views())
WHERE {_OWN} AND NOT internal"""
_COLUMNS = f"SELECT {_NAME}, column_name, data_type, comment FROM duckdb_columns() WHERE {_OWN} ORDER BY column_index"
_KEYS = f"""SELECT {_NAME}, constraint_text FROM duckdb_constraints()
WHERE {_OWN} AND constraint_type IN ('PRIMARY KEY', 'UNIQUE', 'FOREIGN KEY')"""


class DuckDb(Driver):
    dialect = "DuckDB"

    def __init__(self, url: str, password: str, *, writing: bool, timeout: float) -> None:
        self._connection = duckdb.connect(
            url.partition("://")[2],
            read_only=not writing,
            config={"temp_directory": "", **dict.fromkeys(_OFF, False)},
        )
        self._connection.execute("SET enable_progress_bar = false")
        self._connection.execute("SET enable_external_access = false")
        if not writing:
            # Without external access, the database's own file could still be opened and overwritten.
            self._connection.execute("SET disabled_filesystems = 'LocalFileSystem'")
        self._connection.execute("SET lock_configuration = true")

    def read(self, query: str, parameters: Parameters) -> Rows:
        query, values = marks.bind(query, parameters, marks.STANDARD, "${}".format)
        if self._kind_of(query) != "SELECT":
            raise IsAWrite
        result = self._connection.execute(query, values)
        columns = [Column(each[0], str(each[1])) for each in result.description]
        return Rows(columns, result.to_arrow_reader(BATCH))

    def write(self, statement: str, parameters: Parameters) -> int | None:
        statement, values = marks.bind(statement, parameters, marks.STANDARD, "${}".format)
        if self._kind_of(statement) == "SELECT":
            raise Refused("That is a query, and not a write.")
        result = self._connection.execute(statement, values)
        row = result.fetchone() if [each[0] for each in result.description] == ["Count"] else None
        return int(row[0]) if row else None

    def tables(self) -> list[Table]:
        ask = self._connection.execute
        found = {name: Table(name, rows, comment or "") for name, rows, comment in ask(_TABLES).fetchall()}
        for table, name, kind, comment in ask(_COLUMNS).fetchall():
            if table in found:
                found[table].columns.append((name, kind, comment or ""))
        for table, key in ask(_KEYS).fetchall():
            found[table].keys.append(key.replace("PRIMARY KEY(", "PRIMARY KEY ("))
        return list(found.values())

    def cancel(self) -> None:
        self._connection.interrupt()

    def close(self) -> None:
        self._connection.close()

    def _kind_of(self, statement: str) -> str:
        """By DuckDB's own parser."""
        kinds = [str(each.type.name) for each in self._connection.extract_statements(statement)]
        if len(kinds) != 1:
            raise Refused("Send one statement. PIVOT needs its values listed with IN.")
        if kinds[0] not in ("SELECT", *_WRITES):
            raise Refused(f"A source takes no {kinds[0]} statement.")
        return kinds[0]


driver = DuckDb
