"""The migrations that SQL alone cannot express. They serve SQLite and PostgreSQL alike."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from milepost.errors import MilepostError
from milepost.events import parse_event
from milepost.store.sql import Query, dump, folded, index_words, load

Step = Sequence[str | Callable[[Query, Path], None]]
"""Statements, and functions that are given the connection and MILEPOST_HOME."""


def apply(step: Step, query: Query, home: Path) -> None:
    for part in step:
        if isinstance(part, str):
            query(part, ())
        else:
            part(query, home)


def index_runs(query: Query, home: Path) -> None:
    """The first release could find a run only by its goal. The second left a record once it had mended that."""
    if query("SELECT 1 FROM records WHERE kind = 'index'", ()):
        query("DELETE FROM records WHERE kind = 'index'", ())
        for run, words in query("SELECT id, search FROM runs", ()):
            if folded(words) != words:
                query("UPDATE runs SET search = ? WHERE id = ?", (folded(words), run))
        return
    kinds = [f'%"type":"{kind}"%' for kind in ("run_started", "user_message", "run_stopped")]
    said = (
        "SELECT body FROM events WHERE run = ? AND (body LIKE ? OR body LIKE ? OR body LIKE ?) ORDER BY seq"
    )
    for run, goal in query("SELECT id, goal FROM runs", ()):
        with suppress(MilepostError):  # One damaged run must not keep the store from opening.
            query("UPDATE runs SET search = ? WHERE id = ?", (folded(f"{run} {load(goal)}"), run))
            for (body,) in query(said, (run, *kinds)):
                index_words(query, parse_event(body))


def record_former_accounts(query: Query, home: Path) -> None:
    """The first release kept no record of a removed account, so its name's next holder would get its data."""

    def texts(sql: str, *values: str) -> set[str]:
        found = set()
        for (text,) in query(sql, values):
            with suppress(MilepostError):
                found.add(load(text))
        return found

    def keys(kind: str) -> set[str]:
        return texts("SELECT key FROM records WHERE kind = ?", kind)

    owners = texts("SELECT DISTINCT owner FROM runs") | keys("belongings")
    owners |= {day.partition(" ")[2] for day in keys("spend")}
    owners |= {unquote(folder.name) for folder in home.glob("users/*")}
    for owner in sorted(owners - keys("account") - keys("former-account")):
        if owner and "~" not in owner:  # A later holder's removal was always recorded.
            record = ("former-account", dump(owner), dump({"v": 1, "owner": owner}))
            query("INSERT INTO records (kind, key, body) VALUES (?, ?, ?)", record)
