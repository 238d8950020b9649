"""Follows DuckDB: the statements that a program runs, and the tables that it fetches."""

from __future__ import annotations

import re
import sys
from contextlib import closing, suppress
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary, ref

import duckdb

from . import hooks
from .hooks import examining
from .recorder import recorder

after = partial(hooks.after, duckdb)
_NAME = r'(?:\w+\.)*("[^"]+"|\w+)'
_CREATE = re.compile(
    rf"\s*create\s[\w\s]*?\b(table|view)\s+(?:if not exists\s+)?{_NAME}\s+as\b(.*)", re.I | re.S
)
_CHANGE = re.compile(rf"\s*(?:insert\s[\w\s]*?into|update|delete\s+from|alter\s+table|copy)\s+{_NAME}", re.I)
_COPY = re.compile(rf"\s*copy\s*(?:\((.*)\)|{_NAME})\s*to\s*'([^']+)'", re.I | re.S)
_RELATIONAL = ("filter", "project", "select", "aggregate", "group_by", "join", "sum", "avg", "mean", "count")
_ROUNDS = 30


class Catalog:
    """What is known of the names in one database."""

    def __init__(self) -> None:
        self.views: dict[str, str] = {}
        self.tables: dict[str, Any] = {}
        """The fingerprints and origins of the rows that each was made with."""
        self.frames: dict[str, Any] = {}
        """Weak references to those that were registered."""


_catalogs: WeakKeyDictionary[Any, Catalog] = WeakKeyDictionary()
_results: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()


def install() -> None:
    connection, relation = duckdb.DuckDBPyConnection, duckdb.DuckDBPyRelation
    for name in ("sql", "query", "execute"):
        after(connection, name, examining(_ran, rounds=_ROUNDS))
        after(duckdb, name, examining(_on_default(_ran), rounds=_ROUNDS))
    after(connection, "register", examining(_registered))
    after(duckdb, "register", examining(_on_default(_registered)))
    for owner, name in (
        (connection, "df"),
        (connection, "fetchdf"),
        (connection, "fetch_df"),
        (relation, "df"),
    ):
        after(owner, name, examining(_fetched, inner=True))
    for name in ("write_csv", "to_csv", "write_parquet", "to_parquet"):
        after(relation, name, examining(lambda _, __, file_name, **___: recorder.opened(file_name, True)))
    for name in _RELATIONAL:
        after(relation, name, examining(lambda *_, **__: recorder.step().unfollowed.add("sql")))
    for owner in (duckdb, connection):
        for name in ("read_csv", "read_parquet", "read_json"):
            after(owner, name, examining(_read))


def _on_default(hook: hooks.Hook) -> hooks.Hook:
    def call(result: Any, *args: Any, connection: Any = None, **options: Any) -> None:
        hook(result, connection or duckdb.default_connection(), *args, **options)

    return call


def _read(relation: Any, *_: Any, **__: Any) -> None:
    for path in re.findall(r"'([^']+)'", relation.sql_query()):
        recorder.opened(path, False)
        recorder.step().loaded.add(recorder.relative(path))


def _registered(_: Any, connection: Any, view_name: str, python_object: Any) -> None:
    _catalogs.setdefault(connection, Catalog()).frames[view_name.lower()] = ref(python_object)
    recorder.step().statement.sets.add(f"<table {view_name.lower()}>")


def _ran(
    result: Any, connection: Any, query: Any, parameters: Any = None, *, params: Any = None, **_: Any
) -> None:
    from .sql_replay import Replay
    from .sql_scratch import CannotFollow, Scratch

    frame = sys._getframe()
    while frame.f_back and hooks.in_library(frame):
        frame = frame.f_back
    step, catalog = recorder.step(), _catalogs.setdefault(connection, Catalog())
    # Whatever becomes of the replay, the statement depends on the tables that it names.
    words = set(re.findall(r"\w+", str(query)))
    step.statement.uses |= words | {f"<table {word.lower()}>" for word in words}
    step.statement.words |= words
    _results.pop(connection, None)
    try:
        with closing(Scratch(parameters or params)) as ours:
            replay = Replay(ours, connection, catalog, {**frame.f_globals, **frame.f_locals})
            for statement in ours.statements(query):
                if (rows := _follow(statement, replay, catalog)) is not None and result is not None:
                    with suppress(TypeError):
                        _results[result] = rows
    except CannotFollow as reason:
        step.unfollowed.add(reason.why)
    except duckdb.Error:
        step.unfollowed.add("sql")


def _follow(statement: Any, replay: Any, catalog: Catalog) -> Any:
    step, text = recorder.step(), re.sub(r"\A(?:\s*--.*\n)+", "", statement.query)
    if statement.type == duckdb.StatementType.SELECT:
        return replay.result(text, last=True)
    if found := _CREATE.match(text):
        name = found[2].strip('"').lower()
        step.statement.sets.add(f"<table {name}>")
        catalog.views.pop(name, None)
        catalog.tables.pop(name, None)
        if found[1].lower() == "view":
            catalog.views[name] = found[3]
        else:
            catalog.tables[name] = replay.result(found[3])
    elif found := _COPY.match(text):
        recorder.opened(found[3], True)
        replay.result(found[1] or f"FROM {found[2]}", written=True)
    elif found := _CHANGE.match(text):
        step.statement.changes.add(f"<table {found[1].strip(chr(34)).lower()}>")
        if statement.type != duckdb.StatementType.DELETE:
            step.unfollowed.add("sql")
    return None


def _fetched(frame: Any, source: Any, **_: Any) -> None:
    if (known := _results.get(source)) is not None:
        known.recognise(frame)
