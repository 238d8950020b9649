"""The embedded Store: one SQLite file, and OS locks that say which runs have a live driver."""

from __future__ import annotations

import os
import shutil
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from milepost.disk import disk_errors, private_folder, shown
from milepost.errors import MilepostError
from milepost.locks import file_lock, is_locked
from milepost.messages import coded
from milepost.store.sql import Query, Row, SqlStore, T, busy
from milepost.store.sqlite_schema import MIGRATIONS, migrate, schema_version

BUSY_SECONDS = 30
_LARGEST_REBUILT = 200 << 20

_DAMAGED = "is damaged. Restore it from a backup, or move it aside to start with an empty history"
_UNWRITABLE = "cannot be written. Fix its permissions, or set MILEPOST_HOME to a writable folder"
_ADVICE = {
    sqlite3.SQLITE_FULL: "cannot grow because the disk is full. Free some space, then resume the run",
    sqlite3.SQLITE_IOERR: "could not be read or written. Check that the disk has space and is sound",
    sqlite3.SQLITE_READONLY: _UNWRITABLE,
    sqlite3.SQLITE_CANTOPEN: _UNWRITABLE,
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
    sqlite3.SQLITE_BUSY: "is locked by another program. Close that program, then try again",
}
BALLAST_BYTES = 4 << 20


class SqliteStore(SqlStore):
    _HAS = "instr({}, ?) > 0"

    def __init__(self, home: Path) -> None:
        self.path = home.absolute() / "milepost.db"
        self._locks = home.absolute() / "locks"
        self._mutex = threading.RLock()
        with disk_errors(f"keep runs in {home}"), self._errors():
            private_folder(home)
            trim_ballast(home)
            # SQLite does not wait its turn when several processes switch a new file to WAL.
            with file_lock(self._locks / "schema"):
                # Only a new file is opened here: closing an old one would drop SQLite's own locks on it.
                with suppress(FileExistsError):
                    self.path.touch(mode=0o600, exist_ok=False)
                self._connection = sqlite3.connect(
                    self.path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
                )
                try:
                    self._prepare()
                except BaseException:
                    self._connection.close()
                    raise

    def _prepare(self) -> None:
        version = schema_version(self._connection, self.path)
        if version == 0:
            self._connection.execute("PRAGMA auto_vacuum = FULL")  # Deleting a run gives its space back.
        self._connection.execute("PRAGMA journal_mode = WAL")
        self._connection.execute("PRAGMA synchronous = NORMAL")
        self._connection.execute("PRAGMA secure_delete = ON")
        self._connection.execute(f"PRAGMA journal_size_limit = {8 << 20}")
        if version < len(MIGRATIONS):
            with self._transaction():
                migrate(self._connection, self.path)

    def close(self) -> None:
        with self._mutex:
            self._connection.close()

    def scrub(self) -> None:
        with self._mutex, self._errors():
            # Deleted rows are zeroed, but one that once moved between pages can have left a piece behind.
            if self.path.stat().st_size <= _LARGEST_REBUILT:
                with suppress(
                    sqlite3.OperationalError
                ):  # It needs room, and a delete may be meant to make some.
                    self._connection.execute("VACUUM")
            self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _query(self, sql: str, values: Row) -> list[Row]:
        with self._mutex, self._errors():
            return self._execute(sql, values)

    def _execute(self, sql: str, values: Row) -> list[Row]:
        return self._connection.execute(sql, values).fetchall()

    def _write(self, subject: str, work: Callable[[Query], T]) -> T:
        with self._transaction() as query:
            return work(query)

    def _flush(self, run: str) -> None:
        # One commit under FULL syncs the whole write-ahead log. It must write a page, which an UPDATE that
        # changes nothing does not. `fullfsync` is for macOS, where fsync stops at the drive's cache.
        with self._mutex, self._errors():
            self._connection.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
            try:
                with self._transaction():
                    version = schema_version(self._connection, self.path)
                    self._connection.execute(f"PRAGMA user_version = {version}")
            finally:
                self._connection.executescript("PRAGMA synchronous = NORMAL; PRAGMA fullfsync = OFF")

    @contextmanager
    def _transaction(self) -> Iterator[Query]:
        with self._mutex, self._errors():
            try:
                self._connection.execute("BEGIN IMMEDIATE")
                yield self._execute
                self._connection.commit()
            finally:
                self._connection.rollback()

    @contextmanager
    def _hold(self, run: str) -> Iterator[None]:
        # Drivers compete for the first lock. Onlookers test only the second, so they never beat a driver.
        with ExitStack() as locks:
            with disk_errors(f"lock run {run} in {self._locks}"):
                if not locks.enter_context(file_lock(self._locks / f"{run}.claim", wait=False)):
                    raise busy(run)
                locks.enter_context(file_lock(self._locks / f"{run}.live"))
            yield

    def _is_held(self, run: str) -> bool:
        with disk_errors(f"read {self._locks}"):
            return is_locked(self._locks / f"{run}.live")

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            advice = _ADVICE.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
            advice = advice or f"cannot be used ({shown(str(error)[:100])}). Check it, or restore a backup"
            raise MilepostError(
                coded("store.database_failed", path=shown(self.path), advice=advice)
            ) from error


def trim_ballast(home: Path) -> None:
    # The ballast only takes up room, and gives it up on a full disk, so that gc, delete and undo can write.
    """Drop it if the disk is full, and lay it again once there is room."""
    with suppress(OSError):
        free, file = shutil.disk_usage(home).free, home / "ballast"
        if free < BALLAST_BYTES // 4:
            file.unlink()
        elif free > 2 * BALLAST_BYTES and not file.exists():
            file.touch(0o600, exist_ok=False)
            with file.open("wb") as stream:
                if hasattr(os, "posix_fallocate"):
                    os.posix_fallocate(stream.fileno(), 0, BALLAST_BYTES)
                else:
                    stream.write(bytes(BALLAST_BYTES))
