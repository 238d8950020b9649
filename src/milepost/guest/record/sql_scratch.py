"""A DuckDB connection of our own, on which queries are taken apart as trees and run piece by piece."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import cache
from typing import Any

import duckdb
import pandas as pd

from .rows import Array

Node = dict[str, Any]
_MOST_ROWS = 1_000_000


class CannotFollow(Exception):
    """A query whose rows cannot be traced. `why` is what the record says of it."""

    def __init__(self, why: str = "sql") -> None:
        self.why = why


@cache
def _own() -> tuple[Any, frozenset[str]]:
    """Our connection, and the names of the aggregates. It installs nothing, and sees no variable by itself."""
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("SET python_enable_replacements = false")
    names = connection.execute(
        "SELECT function_name FROM duckdb_functions() WHERE function_type = 'aggregate'"
    )
    return connection, frozenset(name for (name,) in names.fetchall())


class Scratch:
    def __init__(self, parameters: Any) -> None:
        self._ours, self._aggregates = _own()[0].cursor(), _own()[1]
        self._parameters = (
            parameters if isinstance(parameters, dict) else dict(enumerate(parameters or (), 1))
        )
        self.count = 0
        """Of the tables that are registered."""

    def close(self) -> None:
        self._ours.close()

    def statements(self, query: Any) -> list[Any]:
        return self._ours.extract_statements(query) if isinstance(query, str) else [query]

    def parsed(self, text: str) -> Node:
        def bound(node: Node) -> Node:
            if node.get("class") != "PARAMETER":
                return node
            value = {str(key): each for key, each in self._parameters.items()}[node["identifier"]]
            return dict(self.parsed(f"SELECT {duckdb.ConstantExpression(value)}")["select_list"][0])

        ((answer,),) = self._ours.execute("SELECT json_serialize_sql(?)", [text]).fetchall()
        if (tree := json.loads(answer, object_hook=bound))["error"]:
            raise CannotFollow
        return dict(tree["statements"][0]["node"])

    def text(self, node: Node) -> str:
        tree = json.dumps({"error": False, "statements": [{"node": node, "named_param_map": []}]})
        return str(self._ours.execute("SELECT json_deserialize_sql(?)", [tree]).fetchall()[0][0])

    def select(self, source: Node, items: list[Node] | str) -> str:
        node = self.parsed(f"SELECT {items if isinstance(items, str) else 1}") | {"from_table": source}
        return self.text(node if isinstance(items, str) else node | {"select_list": items})

    def frame(self, text: str, connection: Any = None) -> Any:
        frame = (connection or self._ours).sql(text).limit(_MOST_ROWS + 1).df()
        if len(frame) > _MOST_ROWS:
            raise CannotFollow("too_large")
        return frame

    def register(self, frame: Any) -> str:
        self.count += 1
        self._ours.register(name := f"__table{self.count}", frame)
        return name

    def is_aggregate(self, node: Node) -> bool:
        return bool(node.get("group_expressions") or self.calls(node.get("select_list")))

    def calls(self, tree: Any) -> list[Node]:
        return [
            each
            for each in walk(tree)
            if each.get("class") == "FUNCTION" and each["function_name"] in self._aggregates
        ]


def walk(tree: Any) -> Iterator[Node]:
    if isinstance(tree, dict):
        yield tree
    for child in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        yield from walk(child)


def columns_in(tree: Any) -> list[str]:
    return [each["column_names"][-1] for each in walk(tree) if each.get("class") == "COLUMN_REF"]


def texts_in(tree: Any) -> list[str]:
    return [each["text"] for each in walk(tree) if each.get("kind") == "STRING"]


def fingerprints(frame: Any) -> Array:
    return pd.util.hash_pandas_object(frame, index=False).to_numpy()


def places_in(known: Any, sought: Any) -> Array:
    """Where each row of `sought` stands in `known`, by their row numbers, or -1."""
    if known.shape[1] == 1:
        return pd.Index(known.iloc[:, 0]).get_indexer(sought[known.columns[0]])
    return pd.Index(fingerprints(known)).get_indexer(fingerprints(sought[known.columns]))
