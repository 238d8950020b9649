"""Connections to PostgreSQL that ride out a restart, and apply each write exactly once."""

from __future__ import annotations

import os
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from milepost import secrets
from milepost.errors import MilepostError, UsageError
from milepost.messages import coded
from milepost.store.base import StoreUnavailable
from milepost.store.sql import Query, Row, T

_DEFAULTS: dict[str, Any] = {
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}
# The first frees the locks of a process that froze in a write; the rest end a vanished machine's sessions.
_SESSION = (
    "SET idle_in_transaction_session_timeout = '5s'; SET default_transaction_isolation = 'read committed';"
    " SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"
)
_LOCK = "SELECT pg_advisory_xact_lock(hashtextextended(?, 0))"
_SIGN = (
    f"WITH locked AS ({_LOCK}) INSERT INTO receipts (connection, number) SELECT ?, ? FROM locked"
    " ON CONFLICT (connection) DO UPDATE SET number = excluded.number, written = now()"
)


@dataclass
class _Link:
    connection: psycopg.Connection[Any]
    name: str = field(default_factory=lambda: uuid.uuid4().hex)
    writes: int = 0

    def query(self, sql: str, values: Row) -> list[Row]:
        cursor = self.connection.execute(sql.replace("?", "%s"), values)
        return cursor.fetchall() if cursor.description else []


class Database:
    def __init__(self, url: str, connections: int = 8, *, patience: float = 30) -> None:
        self.session = f"milepost {uuid.uuid4().hex}"
        """The name of all these connections, by which others see that this process lives."""
        self._options: dict[str, Any] = (
            _DEFAULTS | _parse(url) | {"application_name": self.session, "client_encoding": "utf8"}
        )
        self._patience = patience
        self._free = threading.BoundedSemaphore(connections)
        self._local = threading.local()
        self._closed = False
        try:
            self._idle = [self._connect()]
        except psycopg.Error as error:
            raise _unavailable(error) from None

    def read(self, sql: str, values: Row) -> list[Row]:
        return self._retrying(lambda link: link.query(sql, values))

    def write(self, subject: str, work: Callable[[Query], T]) -> T:
        """Each transaction leaves a receipt, which tells whether a commit that got no answer took effect."""
        in_doubt: list[tuple[str, int, T]] = []

        def attempt(link: _Link) -> T:
            with link.connection.transaction():
                link.writes += 1
                link.query(_SIGN, (subject, link.name, link.writes))
                for name, number, result in in_doubt:
                    if link.query(
                        "SELECT 1 FROM receipts WHERE connection = ? AND number = ?", (name, number)
                    ):
                        return result
                result = work(link.query)
                in_doubt.append((link.name, link.writes, result))
            return result

        return self._retrying(attempt)

    def prepare(self, work: Callable[[Query], None]) -> None:
        """A write that needs no receipt, because doing it twice is harmless."""

        def attempt(link: _Link) -> None:
            with link.connection.transaction():
                link.query(_LOCK, ("/schema",))
                work(link.query)

        self._retrying(attempt)

    def close(self) -> None:
        self._closed = True
        while self._idle:
            self._idle.pop().connection.close()

    def _retrying(self, attempt: Callable[[_Link], T]) -> T:
        if (held := getattr(self._local, "link", None)) is not None:
            return attempt(held)  # Called from inside a write, which does the retrying.
        deadline, pause = None, 0.01
        while True:
            link = None
            try:
                with self._borrowed() as link:
                    return attempt(link)
            except psycopg.Error as error:
                lost = link is None or link.connection.closed
                if not lost and not isinstance(error, psycopg.OperationalError):
                    raise MilepostError(coded("store.statement_refused", cause=_line(error))) from None
                deadline = deadline or time.monotonic() + self._patience
                if time.monotonic() >= deadline:
                    raise _unavailable(error) from None
            time.sleep(pause)
            pause = min(pause * 2, 0.5)

    @contextmanager
    def _borrowed(self) -> Iterator[_Link]:
        with self._free:
            try:
                link = self._idle.pop()
            except IndexError:
                link = self._connect()
            self._local.link = link
            try:
                yield link
            finally:
                self._local.link = None
                if (
                    self._closed
                    or link.connection.info.transaction_status != psycopg.pq.TransactionStatus.IDLE
                ):
                    link.connection.close()
                else:
                    self._idle.append(link)

    def _connect(self) -> _Link:
        connection = psycopg.connect(autocommit=True, **self._options)
        try:
            connection.execute(_SESSION)
        except BaseException:
            connection.close()
            raise
        return _Link(connection)


def _parse(url: str) -> dict[str, Any]:
    """The driver's complaints quote the URL, and a stray @ or / moves part of a password into the host."""
    secrets.protect(url)
    try:
        options = conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):
        options = {}
    place = "".join(str(options.get(part, "")) for part in ("host", "port", "dbname"))
    if not options or "@" in place or str(options.get("port", "")).strip("0123456789,"):
        raise UsageError(coded("store.bad_url"))
    secrets.protect(str(options.get("password") or os.environ.get("PGPASSWORD", "")))
    return options


def _line(error: psycopg.Error) -> str:
    return secrets.redact(str(error).strip().partition("\n")[0].rstrip("."))


def _unavailable(error: psycopg.Error) -> StoreUnavailable:
    return StoreUnavailable(coded("store.postgres_failed", cause=_line(error)))
