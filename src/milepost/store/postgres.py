"""The shared Store. A run is held while its driver's process has a connection, or until it is taken over."""

from __future__ import annotations

import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from milepost.events import Json
from milepost.store.base import OwnershipLost, StoreUnavailable, Writer
from milepost.store.postgres_pool import Database
from milepost.store.postgres_schema import migrate
from milepost.store.sql import Query, Row, SqlStore, SqlWriter, T, busy, next_epoch, run_row, taken_over

_ALIVE = "EXISTS (SELECT 1 FROM pg_stat_get_activity(NULL) WHERE application_name = session)"
_ATTEMPT = "attempt "
_LARGEST_REBUILT = 64 << 20
"""A table is locked while it is rebuilt, which must not take a worker's time to answer."""
_TRIES = 50


class PostgresStore(SqlStore):
    def __init__(self, database: Database) -> None:
        self._database = database
        try:
            database.prepare(migrate)
        except BaseException:
            database.close()
            raise

    def take_over(self, run: str, ticket: float) -> AttemptStore:
        """Take the run from any attempt with an earlier ticket, even one whose process is still connected.

        Raises OwnershipLost if a later ticket came first, and RunBusy if the driver is not an attempt.
        """
        holder = _ATTEMPT + uuid.uuid4().hex

        def take(query: Query) -> int:
            latest, other, alive = run_row(query, f"SELECT ticket, holder, {_ALIVE} FROM runs", run)
            if latest > ticket:
                raise taken_over(run)
            if alive and not other.startswith(_ATTEMPT):
                raise busy(run)
            query(
                "UPDATE runs SET session = ?, holder = ?, ticket = ? WHERE id = ?",
                (self._database.session, holder, ticket, run),
            )
            return next_epoch(query, run)

        return AttemptStore(self._database, run, self._write(run, take), holder)

    def close(self) -> None:
        self._database.close()

    def scrub(self) -> None:
        for table in ("runs", "events", "letters", "records"):
            if not self._rebuild(table):
                self._query(f"VACUUM (SKIP_LOCKED) {table}", ())

    def _rebuild(self, table: str) -> bool:
        """Only a new file is free of dead rows. Waiting for the lock would hold up every run behind it."""
        state = "SELECT pg_relation_filenode(?::regclass), pg_total_relation_size(?::regclass)"
        ((file, size),) = self._query(state, (table, table))
        for _ in range(_TRIES if size <= _LARGEST_REBUILT else 0):
            self._query(f"VACUUM (FULL, ANALYZE, SKIP_LOCKED) {table}", ())
            if self._query(state, (table, table))[0][0] != file:
                return True
            time.sleep(0.01)
        return False

    def _query(self, sql: str, values: Row) -> list[Row]:
        return self._database.read(sql, values)

    def _write(self, subject: str, work: Callable[[Query], T]) -> T:
        return self._database.write(subject, work)

    def _flush(self, run: str) -> None:
        # A commit waits for the disk unless the server is set otherwise. One that waits covers all before it.
        sql = "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'"
        self._write(run, lambda query: query(sql, ()))

    @contextmanager
    def _hold(self, run: str) -> Iterator[None]:
        holder = uuid.uuid4().hex

        def take(query: Query) -> None:
            if run_row(query, f"SELECT {_ALIVE} FROM runs", run)[0]:
                raise busy(run)
            query(
                "UPDATE runs SET session = ?, holder = ? WHERE id = ?", (self._database.session, holder, run)
            )

        self._write(run, take)
        try:
            yield
        finally:
            self._let_go(run, holder)

    def _let_go(self, run: str, holder: str) -> None:
        sql = "UPDATE runs SET session = NULL, holder = NULL WHERE id = ? AND holder = ?"
        with suppress(StoreUnavailable):
            self._database.write(run, lambda query: query(sql, (run, holder)))

    def _is_held(self, run: str) -> bool:
        return bool(self._query(f"SELECT 1 FROM runs WHERE id = ? AND {_ALIVE}", (run,)))


class AttemptStore(PostgresStore):
    """The store as one attempt at one run sees it: every write, of any kind, checks the epoch.

    A model call is preceded by its reservation and a tool call by its event, so a stale attempt starts neither.
    """

    def __init__(self, database: Database, run: str, epoch: int, holder: str) -> None:
        self._database, self._run, self._epoch, self._holder = database, run, epoch, holder
        self._ended: OwnershipLost | None = None

    def claim(self, run: str) -> Writer:
        return SqlWriter(self, run, self._epoch, ExitStack()) if run == self._run else super().claim(run)

    def letters(self, run: str) -> list[tuple[str, Json]]:
        """A driver reads its inbox all the time, so this also ends a stale one in the middle of a call."""
        self._check(self._query)
        return super().letters(run)

    def abandon(self, reason: OwnershipLost) -> None:
        """Refuse every later write, as if the run had been taken over already."""
        self._ended = reason

    def close(self) -> None:
        self._let_go(self._run, self._holder)

    def _write(self, subject: str, work: Callable[[Query], T]) -> T:
        def fenced(query: Query) -> T:
            self._check(query)
            return work(query)

        if self._ended:
            raise self._ended
        try:
            return super()._write(subject, fenced)
        except StoreUnavailable as error:
            # The write may have been committed, so what this attempt knows of the log may be out of date.
            self.abandon(error)
            raise

    def _check(self, query: Query) -> None:
        if self._ended:
            raise self._ended
        if not query("SELECT 1 FROM runs WHERE id = ? AND epoch = ?", (self._run, self._epoch)):
            raise taken_over(self._run)
