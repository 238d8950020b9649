"""MySQL and MariaDB. The server's parser says whether a statement is a query, and the session is read-only."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import pymysql
from pymysql.constants import ER, FIELD_TYPE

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
)

_OPTIONS = ("ssl_ca", "ssl_cert", "ssl_key", "unix_socket")
_READ_ONLY = 1792
_TYPES: dict[int, tuple[str, Reading]] = {
    code: about
    for names, about in dict[str, tuple[str, Reading]](
        {
            "TINY SHORT INT24 LONG LONGLONG YEAR": ("integer", "integer"),
            "FLOAT DOUBLE": ("double", "float"),
            "DECIMAL NEWDECIMAL": ("decimal", "decimal"),
            "DATE NEWDATE": ("date", "date"),
            "DATETIME TIMESTAMP": ("datetime", "timestamp"),
            "TIME": ("time", ""),
            "BIT": ("bit", ""),
        }
    ).items()
    for code in (getattr(FIELD_TYPE, name) for name in names.split())
}
_OWN = """(table_schema = DATABASE() OR DATABASE() IS NULL
AND table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema'))"""
_NAME = "IF(DATABASE() IS NULL, CONCAT(table_schema, '.', table_name), table_name)"
_TABLES = f"SELECT {_NAME}, table_rows, table_comment FROM information_schema.tables WHERE {_OWN}"
_COLUMNS = f"""SELECT {_NAME}, column_name, column_type, column_comment FROM information_schema.columns
WHERE {_OWN} ORDER BY ordinal_position"""
_KEYS = f"""SELECT {_NAME}, constraint_name, GROUP_CONCAT(column_name ORDER BY ordinal_position),
referenced_table_name, GROUP_CONCAT(referenced_column_name ORDER BY ordinal_position)
FROM information_schema.key_column_usage WHERE {_OWN} GROUP BY 1, 2, 4"""


class MySql(Driver):
    dialect = "MySQL"

    def __init__(self, url: str, password: str, *, writing: bool, timeout: float) -> None:
        parts = urlsplit(url)
        options = dict(parse_qsl(parts.query))
        options.pop("charset", None)
        if unknown := options.keys() - {*_OPTIONS}:
            raise Refused(f"The address has the option {min(unknown)}. It may have: {', '.join(_OPTIONS)}.")
        self._login: dict[str, Any] = {
            "host": parts.hostname,
            "port": parts.port or 3306,
            "user": unquote(parts.username or ""),
            "password": password.encode(),
            "database": unquote(parts.path[1:]) or None,
            "connect_timeout": 10,
            "charset": "utf8mb4",
            # With no decoders, values stay text.
            "conv": dict(pymysql.converters.encoders),
            **options,
            **({"ssl_verify_cert": True, "ssl_verify_identity": True} if "ssl_ca" in options else {}),
        }
        self._connection = pymysql.connect(**self._login)
        self._cursor = self._connection.cursor(pymysql.cursors.SSCursor)
        if "MariaDB" in self._ask("SELECT VERSION()")[0][0]:
            self.dialect = "MariaDB"
            self._ask("SET max_statement_time = %s", timeout + 1)
        else:
            self._ask("SET max_execution_time = %s", int(timeout * 1000) + 1000)
        # A server's own defaults for these would cut results short with no error.
        self._ask("SET sql_select_limit = 18446744073709551615, group_concat_max_len = 1073741824")
        if not writing:
            # The session's mode also binds DDL, which would end a mere transaction first.
            self._ask("SET SESSION TRANSACTION READ ONLY")
            self._ask("START TRANSACTION READ ONLY")

    def read(self, query: str, parameters: Parameters) -> Rows:
        query, values = marks.bind(query, parameters, marks.MYSQL, lambda _: "?")
        if _names_load_file(query):
            raise Refused("LOAD_FILE reads the server's files, which a query may not do.")
        try:
            self._ask("PREPARE milepost FROM %s", query)
            self._hold_to_be_a_query(query)
            self._execute(values)
        except pymysql.MySQLError as error:
            if error.args[0] in (_READ_ONLY, ER.UNSUPPORTED_PS):
                raise IsAWrite from None
            raise
        columns = [Column(each[0], *_TYPES.get(each[1], ("text", ""))) for each in self._cursor.description]
        return Rows(columns, self._batches())

    def write(self, statement: str, parameters: Parameters) -> int | None:
        statement, values = marks.bind(statement, parameters, marks.MYSQL, lambda _: "?")
        if values:
            self._ask("PREPARE milepost FROM %s", statement)
            self._execute(values)
        else:
            self._cursor.execute(statement)
        changed = None if self._cursor.description else self._cursor.rowcount
        self._cursor.close()
        self._connection.commit()
        return changed

    def tables(self) -> list[Table]:
        found = {name: Table(name, int(rows or 0) or None, note) for name, rows, note in self._ask(_TABLES)}
        for table, name, kind, comment in self._ask(_COLUMNS):
            found.setdefault(table, Table(table)).columns.append((name, kind, comment))
        for table, name, columns, other, theirs in self._ask(_KEYS):
            own = f"PRIMARY KEY ({columns})" if name == "PRIMARY" else f"UNIQUE ({columns})"
            key = f"FOREIGN KEY ({columns}) REFERENCES {other}({theirs})" if other else own
            found.setdefault(table, Table(table)).keys.append(key)
        return list(found.values())

    def cancel(self) -> None:
        with pymysql.connect(**self._login) as other:
            other.cursor().execute("KILL %s", self._connection.server_thread_id)  # type: ignore[attr-defined]

    def close(self) -> None:
        with suppress(pymysql.MySQLError):
            self._connection.close()

    def _hold_to_be_a_query(self, query: str) -> None:
        """What parses both alone and as a subquery is no SET, CALL, block, KILL or SELECT ... INTO."""
        try:
            self._ask("PREPARE trial FROM %s", f"SELECT EXISTS ({query}\n)")
        except pymysql.MySQLError as error:
            if error.args[0] in (ER.PARSE_ERROR, ER.SYNTAX_ERROR, ER.WRONG_USAGE, ER.CANT_USE_OPTION_HERE):
                raise IsAWrite from None
            raise

    def _execute(self, values: list[object]) -> None:
        for number, value in enumerate(values):
            self._ask(f"SET @p{number} = %s", value)
        using = ", ".join(f"@p{number}" for number in range(len(values)))
        self._cursor.execute(f"EXECUTE milepost {using and f'USING {using}'}")

    def _ask(self, statement: str, *values: object) -> list[Any]:
        self._cursor.execute(statement, values or None)
        return list(self._cursor.fetchall())

    def _batches(self) -> Iterator[Any]:
        while rows := self._cursor.fetchmany(BATCH):
            yield rows


def _names_load_file(query: str) -> bool:
    """A session cannot give up the FILE privilege. A query cannot build a function's name, so it must spell it."""
    letters = (each for each in unicodedata.normalize("NFKD", query) if not unicodedata.combining(each))
    return bool(re.search(r"(?<![A-Z_])LOAD_FILE(?![A-Z\d_])", "".join(letters).upper()))


driver = MySql
