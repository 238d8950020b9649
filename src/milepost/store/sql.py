"""The Store in portable SQL. A subclass supplies the connection, the schema and the run locks."""

from __future__ import annotations

import json
import re
import unicodedata
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from datetime import UTC, datetime
from typing import Any, TypeVar

from pydantic_core import to_jsonable_python

from milepost.disk import disk_errors, shown
from milepost.errors import MilepostError, UsageError
from milepost.events import (
    Compacted,
    Event,
    Json,
    ModelReplied,
    Notice,
    RunStarted,
    RunStopped,
    SnapshotTaken,
    Usage,
    UserMessage,
    parse_event,
)
from milepost.messages import coded
from milepost.store.base import E, OwnershipLost, RunBusy, RunSummary, UnknownRun, Writer
from milepost.store.blobs import unflushed

PAGE = 200
T = TypeVar("T")
Row = Sequence[Any]
Query = Callable[[str, Row], list[Row]]
"""Runs one statement with `?` placeholders and returns its rows."""

_RUN_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}")
_UNSEARCHED = re.compile(r"[\u0300-\u036f]|(?<=\d),(?=\d{3})")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=to_jsonable_python)
_LARGEST = 2**63 - 1
_MOST_WORDS = 20
_INDEXED, _MOST_INDEXED = 4000, 40_000
"""Characters that are searchable beside the goal: of one event, and of a whole run."""
_SUMMARY = "SELECT id, owner, goal, status, verdict, usage, started, updated, last_seq, epoch FROM runs"


class SqlStore(ABC):
    """Text from outside is stored as JSON, which can hold NUL and lone surrogates in any database."""

    _HAS = "strpos({}, ?) > 0"
    """Whether a column holds a text. Unlike LIKE, it has no wildcards."""

    @abstractmethod
    def _query(self, sql: str, values: Row) -> list[Row]:
        """Run one reading statement."""

    @abstractmethod
    def _write(self, subject: str, work: Callable[[Query], T]) -> T:
        """All or nothing, and one at a time among the writes with the same subject.

        `work` may be called again after a lost connection; only its last call takes effect.
        """

    @abstractmethod
    def _flush(self, run: str) -> None:
        """Put every write that has returned on the disk."""

    @abstractmethod
    def _hold(self, run: str) -> AbstractContextManager[object]:
        """Keep other drivers off the run, or raise RunBusy."""

    @abstractmethod
    def _is_held(self, run: str) -> bool:
        """Whether a live driver holds the run. Asking must never make `_hold` fail."""

    @abstractmethod
    def close(self) -> None: ...

    def create(self, run: str, events: list[Event]) -> None:
        if not _RUN_ID.fullmatch(run) or run == "last":
            raise UsageError(coded("store.bad_id", run=shown(run)))
        if not events or not isinstance(first := events[0], RunStarted):
            raise UsageError(coded("store.no_start"))
        started = first.time or _now()

        def insert(query: Query) -> None:
            if query("SELECT 1 FROM runs WHERE id = ?", (run,)):
                raise UsageError(coded("run.exists", run=run))
            query(
                "INSERT INTO runs (id, owner, goal, search, usage, started, updated)"
                " VALUES (?, ?, ?, ?, '{}', ?, ?)",
                (
                    run,
                    dump(first.owner),
                    dump(first.goal),
                    folded(f"{run} {first.goal}"),
                    started,
                    started,
                ),
            )
            for event in [first.model_copy(update={"time": started}), *events[1:]]:
                _append(query, run, 0, event)

        self._write(run, insert)

    def claim(self, run: str) -> Writer:
        with ExitStack() as hold:
            hold.enter_context(self._hold(_checked(run)))
            epoch = self._write(run, lambda query: next_epoch(query, run))
            return SqlWriter(self, run, epoch, hold.pop_all())

    def events(self, run: str, *, after: int = 0, upto: int | None = None) -> Iterator[Event]:
        (last,) = run_row(self._query, "SELECT last_seq FROM runs", run)
        return self._pages(run, max(after, 0), last if upto is None else min(upto, last))

    def _pages(self, run: str, after: int, upto: int) -> Iterator[Event]:
        for start in range(after, upto, PAGE):
            end = min(start + PAGE, upto)
            rows = self._query(
                "SELECT body FROM events WHERE run = ? AND seq > ? AND seq <= ? ORDER BY seq",
                (run, start, end),
            )
            if len(rows) != end - start:
                run_row(self._query, "SELECT 1 FROM runs", run)
                raise MilepostError(coded("store.events_missing", run=run))
            for (body,) in rows:
                yield parse_event(body)

    def summary(self, run: str) -> RunSummary:
        return self._summarise(run_row(self._query, _SUMMARY, run))

    def _summarise(self, row: Row) -> RunSummary:
        run, owner, goal, status, verdict, usage, started, updated, last_seq, epoch = row
        if self._is_held(run):
            status, verdict = "running", "unchecked"
        elif not status:
            # The driver may have stopped properly since the row was read.
            latest = self._query(f"{_SUMMARY} WHERE id = ?", (run,))
            if latest and latest[0] != row:
                return self._summarise(latest[0])
            status = "interrupted" if epoch else "queued"
        return RunSummary(
            id=run,
            owner=load(owner),
            goal=load(goal),
            status=status,
            verdict=verdict,
            usage=Usage(**load(usage)),
            started=started,
            updated=updated,
            last_seq=last_seq,
        )

    def runs(
        self,
        *,
        owner: str | None = None,
        search: str = "",
        maybe: str | None = None,
        limit: int = 100,
        offset: int = 0,
    ) -> list[RunSummary]:
        conditions, values = ["1 = 1"], []
        if owner is not None:
            conditions.append("owner = ?")
            values.append(dump(owner))
        if maybe:
            conditions.append("status IN (?, '')")
            values.append(maybe)
        for word in folded(search).split()[:_MOST_WORDS]:
            conditions.append(self._HAS.format("search"))
            values.append(word)
        rows = self._query(
            f"{_SUMMARY} WHERE {' AND '.join(conditions)} ORDER BY number DESC LIMIT ? OFFSET ?",
            (*values, *(min(max(count, 0), _LARGEST) for count in (limit, offset))),
        )
        return [self._summarise(row) for row in rows]

    def holding(self, pieces: Sequence[str]) -> Iterator[Event]:
        for start in range(0, len(pieces), PAGE):
            some, after = pieces[start : start + PAGE], ("", 0)
            wanted = " OR ".join([self._HAS.format("body")] * len(some))
            sql = f"SELECT run, seq, body FROM events WHERE (run, seq) > (?, ?) AND ({wanted}) ORDER BY run, seq"
            while rows := self._query(f"{sql} LIMIT {PAGE}", (*after, *some)):
                after = rows[-1][0], rows[-1][1]
                yield from (parse_event(body) for _, _, body in rows)

    def rewrite(self, run: str, events: Sequence[Event]) -> None:
        def replace(query: Query) -> None:
            for event in events:
                values = (dump(event.model_dump()), run, event.seq)
                query("UPDATE events SET body = ? WHERE run = ? AND seq = ?", values)

        with self._hold(_checked(run)):
            self._write(run, replace)

    @abstractmethod
    def scrub(self) -> None: ...

    def resolve(self, name: str) -> str:
        if name == "last":
            rows = self._query("SELECT id FROM runs ORDER BY number DESC LIMIT 1", ())
            if not rows:
                raise UnknownRun(coded("run.none_yet"))
        else:
            rows = self._query(
                "SELECT id FROM runs WHERE id >= ? AND id < ? ORDER BY id LIMIT 2",
                (_checked(name), name + "~"),
            )
        found: list[str] = [run for (run,) in rows]
        if not found:
            raise _unknown(name)
        if len(found) > 1 and found[0] != name:
            raise UsageError(coded("run.ambiguous", name=name, found=", ".join(found)))
        return found[0]

    def delete(self, run: str) -> None:
        def remove(query: Query) -> None:
            run_row(query, "SELECT 1 FROM runs", run)
            query("DELETE FROM events WHERE run = ?", (run,))
            query("DELETE FROM letters WHERE run = ?", (run,))
            query("DELETE FROM runs WHERE id = ?", (run,))

        with self._hold(_checked(run)):
            self._write(run, remove)

    def post(self, run: str, letter: Json) -> str:
        letter_id = uuid.uuid4().hex

        def insert(query: Query) -> None:
            run_row(query, "SELECT 1 FROM runs", run)
            query("INSERT INTO letters (id, run, body) VALUES (?, ?, ?)", (letter_id, run, dump(letter)))

        self._write(_checked(run), insert)
        return letter_id

    def letters(self, run: str) -> list[tuple[str, Json]]:
        rows = self._query("SELECT id, body FROM letters WHERE run = ? ORDER BY number", (_checked(run),))
        return [(letter_id, load(body)) for letter_id, body in rows]

    def discard(self, run: str, letter: str) -> None:
        sql = "DELETE FROM letters WHERE run = ? AND id = ?"
        self._write(_checked(run), lambda query: query(sql, (run, letter)))

    def record(self, kind: str, key: str) -> Json | None:
        return _record(self._query, kind, key)

    def records(self, kind: str) -> dict[str, Json]:
        rows = self._query("SELECT key, body FROM records WHERE kind = ? ORDER BY key", (kind,))
        return {load(key): load(body) for key, body in rows}

    def record_kinds(self) -> list[str]:
        return [kind for (kind,) in self._query("SELECT DISTINCT kind FROM records", ())]

    def update_record(self, kind: str, key: str, change: Callable[[Json | None], Json | None]) -> Json | None:
        def replace(query: Query) -> Json | None:
            changed = change(_record(query, kind, key))
            if changed is None:
                query("DELETE FROM records WHERE kind = ? AND key = ?", (kind, dump(key)))
            else:
                query(
                    "INSERT INTO records (kind, key, body) VALUES (?, ?, ?)"
                    " ON CONFLICT (kind, key) DO UPDATE SET body = excluded.body",
                    (kind, dump(key), dump(changed)),
                )
            return changed

        return self._write(f"{kind}/{dump(key)}", replace)


class SqlWriter:
    def __init__(self, store: SqlStore, run: str, epoch: int, hold: ExitStack) -> None:
        self._store = store
        self._run = run
        self._epoch = epoch
        self._hold = hold
        self._released = False

    def append(self, event: E) -> E:
        if self._released:
            raise OwnershipLost(coded("run.let_go", run=self._run))
        return self._store._write(self._run, lambda query: _append(query, self._run, self._epoch, event))

    def flush(self) -> None:
        with disk_errors("flush stored files to the disk"):
            unflushed.flush()
        self._store._flush(self._run)

    def release(self) -> None:
        self._released = True
        self._hold.close()


def next_epoch(query: Query, run: str) -> int:
    query("UPDATE runs SET epoch = epoch + 1 WHERE id = ?", (run,))
    return int(run_row(query, "SELECT epoch FROM runs", run)[0])


def taken_over(run: str) -> OwnershipLost:
    return OwnershipLost(coded("run.taken_over", run=run))


def busy(run: str) -> RunBusy:
    return RunBusy(coded("run.busy.driven", run=run))


def _append(query: Query, run: str, epoch: int, event: E) -> E:
    rows = query("SELECT last_seq, status, verdict, usage FROM runs WHERE id = ? AND epoch = ?", (run, epoch))
    if not rows:
        raise taken_over(run)
    last_seq, status, verdict, usage = rows[0]
    stored = event.model_copy(update={"run": run, "seq": last_seq + 1, "time": event.time or _now()})
    if isinstance(event, RunStopped):
        status, verdict = event.status, event.verdict
    elif not isinstance(
        event, Notice | SnapshotTaken | Compacted
    ):  # These may follow a stop without reopening it.
        status, verdict = "", "unchecked"
    if isinstance(event, ModelReplied):
        usage = dump((Usage(**load(usage)) + event.usage).model_dump())
    query(
        "INSERT INTO events (run, seq, body) VALUES (?, ?, ?)", (run, stored.seq, dump(stored.model_dump()))
    )
    query(
        "UPDATE runs SET last_seq = ?, status = ?, verdict = ?, usage = ?, updated = ? WHERE id = ?",
        (stored.seq, status, verdict, usage, stored.time, run),
    )
    index_words(query, stored)
    return stored  # type: ignore[return-value]  # mypy widens the copy of a union's member to the union.


def index_words(query: Query, event: Event) -> None:
    if isinstance(event, RunStarted | UserMessage | RunStopped):
        said = event.answer if isinstance(event, RunStopped) else getattr(event, "text", "")
        words = folded(" ".join([*event.files[:100], said]))[:_INDEXED]
        query(
            "UPDATE runs SET search = search || ? WHERE id = ? AND length(search) < length(goal) + ?",
            (f" {words}", event.run, _MOST_INDEXED),
        )


def _record(query: Query, kind: str, key: str) -> Json | None:
    rows = query("SELECT body FROM records WHERE kind = ? AND key = ?", (kind, dump(key)))
    return load(rows[0][0]) if rows else None


def run_row(query: Query, select: str, run: str) -> Row:
    rows = query(f"{select} WHERE id = ?", (_checked(run),))
    if not rows:
        raise _unknown(run)
    return rows[0]


def _checked(run: str) -> str:
    if not _RUN_ID.fullmatch(run):
        raise _unknown(run)
    return run


def _unknown(name: str) -> UnknownRun:
    return UnknownRun(coded("run.unknown.in_store", name=shown(name)))


def dump(value: object) -> str:
    text = _ENCODER.encode(value)
    # Lone surrogates, as in a file name that is not UTF-8, become JSON's own \uXXXX escapes.
    return text.encode("utf-8", "backslashreplace").decode()


def load(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, TypeError) as error:
        raise MilepostError(coded("store.damaged_entry")) from error


def folded(text: str) -> str:
    """Without letter case, accents, or the commas that group digits."""
    plain = _UNSEARCHED.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return _UNSTORABLE.sub("\ufffd", plain)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
