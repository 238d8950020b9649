"""A DuckDB query, worked through again step by step on a connection of our own, to see what becomes of its rows.

Each table that it reads becomes a DataFrame with a column of row numbers. From there the joins, conditions and
aggregates are judged as those of pandas are.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from glob import glob
from operator import methodcaller
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd

from . import selecting
from .joining import Side, appended, joined
from .judging import Key, calculated
from .loading import loaded
from .recorder import recorder
from .rows import Array, Rows, attach, rows_of, some_rows_of

Node = dict[str, Any]
_MOST_BYTES, _MOST_ROWS = 32 * 2**20, 1_000_000
_MATCHES = ("COMPARE_EQUAL", "COMPARE_NOTEQUAL", "COMPARE_IN", "COMPARE_NOT_IN")
_THRESHOLDS = [f"COMPARE_{way}THAN{ends}" for way in ("LESS", "GREATER") for ends in ("", "OREQUALTO")]
_OPERATIONS = {"avg": "mean", "count_star": "count", "stddev": "std", "stddev_samp": "std", "fsum": "sum"}


class TooLarge(Exception):
    pass


@dataclass
class Known:
    """The rows of a result, to be known again by their content, in any order."""

    prints: Array
    rows: Rows

    def recognise(self, frame: Any) -> bool:
        if np.array_equal(prints := _prints(frame), self.prints):
            attach(frame, self.rows.again())
            return True
        places = _numbered(self.prints).get_indexer(_numbered(prints))
        if found := bool((places >= 0).all()):
            attach(frame, self.rows.pick(places))
        return found


def _prints(frame: Any) -> Array:
    return pd.util.hash_pandas_object(frame, index=False).to_numpy()


def _numbered(prints: Array) -> Any:
    return pd.Index(prints + pd.Series(prints).groupby(prints).cumcount().to_numpy(np.uint64))


@cache
def _own() -> tuple[Any, frozenset[str]]:
    """Our connection, and the names of the aggregates. It installs nothing, and sees no variable by itself."""
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("SET python_enable_replacements = false")
    names = connection.execute(
        "SELECT function_name FROM duckdb_functions() WHERE function_type = 'aggregate'"
    )
    return connection, frozenset(name for (name,) in names.fetchall())


class Replay:
    def __init__(self, theirs: Any, catalog: Any, variables: dict[str, Any], parameters: Any) -> None:
        self._theirs, self._catalog, self._variables = theirs, catalog, variables
        self._ours, self._aggregates = _own()[0].cursor(), _own()[1]
        self._parameters = (
            parameters if isinstance(parameters, dict) else dict(enumerate(parameters or (), 1))
        )
        self._count = 0

    def __enter__(self) -> Replay:
        return self

    def __exit__(self, *_: object) -> None:
        self._ours.close()

    def statements(self, query: Any) -> list[Any]:
        return self._ours.extract_statements(query) if isinstance(query, str) else [query]

    def result(self, text: str, last: bool = False, written: bool = False) -> Known | None:
        node = self._parsed(text)
        modifiers = [each["type"] for each in node["modifiers"]]
        source = node.get("from_table", {}).get("type")
        # A look at the first rows, or at the columns, works nothing out.
        peek = modifiers == ["LIMIT_MODIFIER"] and source in ("BASE_TABLE", "TABLE_FUNCTION")
        if last and (
            source == "SHOW_REF" or (peek and not self._is_aggregate(node) and not node["cte_map"]["map"])
        ):
            return None
        frame = self._query(node, {})
        if (rows := rows_of(frame)) is None:
            return None
        if written:
            calculated("table", rows)
        return Known(_prints(frame), rows)

    def _parsed(self, text: str) -> Node:
        def bound(node: Node) -> Node:
            if node.get("class") != "PARAMETER":
                return node
            value = {str(key): each for key, each in self._parameters.items()}[node["identifier"]]
            return dict(self._parsed(f"SELECT {duckdb.ConstantExpression(value)}")["select_list"][0])

        ((answer,),) = self._ours.execute("SELECT json_serialize_sql(?)", [text]).fetchall()
        if (tree := json.loads(answer, object_hook=bound))["error"]:
            raise NotImplementedError
        return dict(tree["statements"][0]["node"])

    def _text(self, node: Node) -> str:
        tree = json.dumps({"error": False, "statements": [{"node": node, "named_param_map": []}]})
        return str(self._ours.execute("SELECT json_deserialize_sql(?)", [tree]).fetchall()[0][0])

    def _select(self, source: Node, items: list[Node] | str) -> str:
        node = self._parsed(f"SELECT {items if isinstance(items, str) else 1}") | {"from_table": source}
        return self._text(node if isinstance(items, str) else node | {"select_list": items})

    def _frame(self, text: str, connection: Any = None) -> Any:
        frame = (connection or self._ours).sql(text).limit(_MOST_ROWS + 1).df()
        if len(frame) > _MOST_ROWS:
            raise TooLarge
        return frame

    def _query(self, node: Node, named: dict[str, Any]) -> Any:
        for entry in node["cte_map"]["map"]:
            table = self._query(entry["value"]["query_node"], named)
            named = named | {entry["key"].lower(): _renamed(table, entry["value"].get("aliases"))}
        node = node | {"cte_map": {"map": []}}
        if node["type"] == "SET_OPERATION_NODE" and node["setop_type"] == "UNION" and not node["modifiers"]:
            parts = [self._query(child, named) for child in node["children"]]
            frame = pd.concat([_renamed(part, list(parts[0].columns)) for part in parts], ignore_index=True)
            attach(frame, appended(parts, frame))
            return frame if node["setop_all"] else _distinct(frame)
        if node["type"] != "SELECT_NODE":
            raise NotImplementedError
        node = {
            key: value if key == "from_table" else self._inner(value, named) for key, value in node.items()
        }
        if node["from_table"]["type"] == "EMPTY":
            return self._frame(self._text(node))
        source, table, numbers = self._source(node["from_table"], named, node["where_clause"])
        return _Select(self, node | {"from_table": source}, table, numbers).result()

    def _inner(self, tree: Any, named: dict[str, Any]) -> Any:
        """Puts its result in the place of each query within an expression."""
        if isinstance(tree, list):
            return [self._inner(each, named) for each in tree]
        if not isinstance(tree, dict):
            return tree
        if tree.get("class") == "SUBQUERY":
            name = self._register(self._query(tree["subquery"]["node"], named))
            tree = tree | {"subquery": tree["subquery"] | {"node": self._parsed(f"FROM {name}")}}
            return tree
        return {key: self._inner(value, named) for key, value in tree.items()}

    def _register(self, frame: Any) -> str:
        self._count += 1
        self._ours.register(name := f"__table{self._count}", frame)
        return name

    def _source(self, node: Node, named: dict[str, Any], where: Any) -> tuple[Node, Any, Any]:
        """The clause over our copies; its rows; and for each of those, its number in each copy."""
        if node["type"] != "JOIN":
            table = _renamed(self._table(node, named), node.get("column_name_alias"))
            numbers = pd.DataFrame({f"__row{self._count}": np.arange(len(table))})
            name = self._register(table.assign(**{numbers.columns[0]: np.arange(len(table))}))
            alias = node["alias"] or Path(node.get("table_name", name)).stem
            return self._parsed(f"FROM {name}")["from_table"] | {"alias": alias}, table, numbers
        if node["join_type"] in ("SEMI", "ANTI"):
            raise NotImplementedError
        halves = [self._source(node[name], named, where) for name in ("left", "right")]
        node = node | {"left": halves[0][0], "right": halves[1][0]}
        names = [name for _, _, own in halves for name in own.columns]
        numbers = self._frame(
            self._select(node, ", ".join(f"coalesce({name}, -1) AS {name}" for name in names))
        )
        on = node["using_columns"] or _columns(node["condition"])
        sides = []
        for _, table, own in halves:
            keys = [table[name] for name in dict.fromkeys(on) if name in table]
            sides.append(Side(table, _places(own, numbers), [key.array for key in keys]))
        # In `FROM a, b` the keys are among the conditions.
        on = on or _columns(
            [each for each in _walk(where) if each.get("right", {}).get("class") == "COLUMN_REF"]
        )
        rows = joined(sides[0], sides[1], ", ".join(dict.fromkeys(on)), node["join_type"].lower())
        columns = {
            name: column.array.take(side.places, allow_fill=True)
            for side in sides[::-1]
            for name, column in side.table.items()
        }
        attach(table := pd.DataFrame(columns), rows)
        return node, table, numbers

    def _table(self, node: Node, named: dict[str, Any]) -> Any:
        name = node.get("table_name", "")
        key, catalog = name.lower(), self._catalog
        if node["type"] == "SUBQUERY":
            return self._query(node["subquery"]["node"], named)
        if key in named:
            return named[key]
        if key in catalog.views:
            return self._query(self._parsed(catalog.views[key]), {})
        text = self._select(node | {"alias": "", "column_name_alias": []}, "*")
        if node["type"] != "BASE_TABLE" or "." in name:
            return self._file(text, [name, *_texts(node)])
        variable = catalog.frames[key]() if key in catalog.frames else self._variables.get(name)
        if key not in catalog.tables and isinstance(variable, pd.DataFrame):
            return variable
        if key not in catalog.tables and isinstance(variable, duckdb.DuckDBPyRelation):
            return self._query(self._parsed(variable.sql_query()), {})
        with self._theirs.cursor() as cursor:
            table = self._frame(text, cursor)
        known = catalog.tables.get(key)
        if not (known and known.recognise(table)) and (known or key not in catalog.tables):
            loaded(table, known.rows.sources[0].file if known else "")
        return table

    def _file(self, text: str, patterns: list[str]) -> Any:
        if any("://" in pattern for pattern in patterns):
            raise NotImplementedError  # It would be fetched twice.
        found = [path for pattern in patterns for path in glob(pattern)]  # noqa: PTH207
        paths = sorted(filter(Path.is_file, map(Path, found)))
        files = list(filter(None, map(recorder.relative, paths)))
        recorder.step().read.update(files)
        recorder.step().loaded.update(files)
        if sum(path.stat().st_size for path in paths) > _MOST_BYTES:
            raise TooLarge
        if (key := (text, *(path.stat().st_mtime_ns for path in paths))) not in recorder.kept:
            table = recorder.kept[key] = self._frame(text)
            if paths:
                loaded(table, files[0] if files else "", load=f"__import__('duckdb').sql({text!r}).df()")
        return recorder.kept[key]

    def _is_aggregate(self, node: Node) -> bool:
        return bool(node.get("group_expressions") or self._calls(node.get("select_list")))

    def _calls(self, tree: Any) -> list[Node]:
        return [
            each
            for each in _walk(tree)
            if each.get("class") == "FUNCTION" and each["function_name"] in self._aggregates
        ]


class _Select:
    """One SELECT, whose FROM clause has been followed."""

    def __init__(self, replay: Replay, node: Node, table: Any, numbers: Any) -> None:
        self._replay, self._table, self._numbers = replay, table, numbers
        self._aliases = {item["alias"]: item for item in node["select_list"] if item["alias"]}
        self._node = node
        self._rows = some_rows_of(table).again()
        for alias, item in self._aliases.items():
            recorder.derive(alias, set(_columns(item)))

    def result(self) -> Any:
        node, replay = self._node, self._replay
        where = node["where_clause"]
        conditions = (where["children"] if where["type"] == "CONJUNCTION_AND" else [where]) if where else []
        calls = replay._calls([node["select_list"], node["having"]])
        keys = self._keys()
        casts = [
            each
            for each in _walk([node["select_list"], conditions, keys])
            if _tried(each) and not replay._calls(each)
        ]
        wanted = [
            *conditions,
            *casts,
            *map(_tried, casts),
            *keys,
            *(each for call in calls for each in (_argument(call), call["filter"]) if each),
        ]
        self._values = self._evaluated(wanted)
        for cast in casts:
            selecting.emptied("failed_conversion", self._value(_tried(cast)), self._value(cast))
        kept = self._kept(conditions)
        if not replay._is_aggregate(node):
            return self._plain(kept)
        result = replay._frame(replay._text(node))
        for call in calls:
            mask = kept if not call["filter"] else self._kept([*conditions, call["filter"]])
            self._calculate(call, keys, mask, result)
        if not calls:
            calculated("table", self._picked(kept))
        return result

    def _keys(self) -> list[Node]:
        items = self._node["select_list"]
        if self._node["aggregate_handling"] == "FORCE_AGGREGATES":
            return [item for item in items if not self._replay._calls(item) and _columns(item)]
        keys = self._node["group_expressions"]
        return [items[int(key["literal"]["text"]) - 1] if key["class"] == "CONSTANT" else key for key in keys]

    def _resolved(self, tree: Any) -> Any:
        """With expressions in place of the names that the select list gives them."""
        if isinstance(tree, list):
            return list(map(self._resolved, tree))
        if not isinstance(tree, dict):
            return tree
        name = tree["column_names"][-1] if tree.get("class") == "COLUMN_REF" else ""
        if name in self._aliases and name not in self._table:
            return self._aliases[name] | {"alias": ""}
        return {key: self._resolved(value) for key, value in tree.items()}

    def _evaluated(self, expressions: list[Node]) -> dict[str, Any]:
        """Each expression for every row, also for those that the conditions leave out."""
        replay, distinct = self._replay, {json.dumps(each): each for each in expressions}
        if not distinct:
            return {}
        items = replay._parsed(
            "SELECT " + ", ".join(f"coalesce({name}, -1) AS {name}" for name in self._numbers)
        )["select_list"]
        attempt = replay._parsed("SELECT TRY(1)")["select_list"][0]
        for at, expression in enumerate(map(self._resolved, distinct.values())):
            if not any(each.get("class") == "SUBQUERY" for each in _walk(expression)):
                expression = attempt | {"children": [expression | {"alias": ""}]}
            items.append(expression | {"alias": f"v{at}"})
        frame = replay._frame(replay._select(self._node["from_table"], items))
        frame = frame.take(_places(frame[self._numbers.columns], self._numbers)).reset_index(drop=True)
        attach(frame, self._rows)
        return {key: frame[f"v{at}"] for at, key in enumerate(distinct)}

    def _value(self, expression: Node) -> Any:
        """Named after its one column, if it has just one."""
        names = _columns(self._resolved(expression))
        return self._values[json.dumps(expression)].rename(
            names[0] if len(set(names)) == 1 else expression["alias"] or None
        )

    def _kept(self, conditions: list[Node]) -> Array:
        kept, rows = np.ones(len(self._rows), bool), self._rows
        for condition in conditions:
            outcome, names = self._value(condition), set(_columns(self._resolved(condition)))
            if rows.gaps():
                selecting.tested(outcome, outcome, [], names.union(*map(recorder.inputs, names)))
            operands = [condition.get("left"), *condition.get("children", [])[:1]]
            plain = any(each and each["class"] == "COLUMN_REF" for each in operands)
            if (
                plain
                and condition["type"] in (*_MATCHES, *_THRESHOLDS)
                and len(names) == 1
                and (name := names.pop()) in self._table
            ):
                column = pd.Series(self._table[name].array, outcome.index, name=name)
                if condition["type"] in _THRESHOLDS:
                    selecting.thresholded(column, outcome)
                else:
                    selecting.tested(column, outcome, _texts(condition))
                if condition["type"] in ("COMPARE_EQUAL", "COMPARE_IN") and (texts := _texts(condition)):
                    selecting.narrowed(column, outcome, methodcaller("isin", texts))
            selecting.combined(rows, kept, selecting.truth(outcome), np.logical_and)
            kept = kept & selecting.truth(outcome)
        return kept

    def _picked(self, kept: Array, places: Array = None, why: str = "filter") -> Rows:
        rows = self._rows.pick(kept)
        rows.losses = selecting.losses(self._table, self._rows, kept)
        return rows if places is None else rows.pick((np.cumsum(kept) - 1)[places], why)

    def _plain(self, kept: Array) -> Any:
        node, replay, names = self._node, self._replay, list(self._numbers.columns)
        distinct = [
            each
            for each in node["modifiers"]
            if each["type"] == "DISTINCT_MODIFIER" and not each["distinct_on_targets"]
        ]
        if distinct and any(each["type"].startswith("LIMIT") for each in node["modifiers"]):
            raise NotImplementedError
        marks = replay._parsed("SELECT " + ", ".join(f"coalesce({name}, -1) AS _{name}" for name in names))[
            "select_list"
        ]
        modifiers = [each for each in node["modifiers"] if each not in distinct]
        frame = replay._frame(
            replay._text(node | {"select_list": node["select_list"] + marks, "modifiers": modifiers})
        )
        places = _places(self._numbers, frame[[f"_{name}" for name in names]].set_axis(names, axis=1))
        frame = frame[[name for name in frame.columns if not name.startswith(("__row", "___row"))]]
        attach(frame, self._picked(kept, places))
        return _distinct(frame) if distinct else frame

    def _calculate(self, call: Node, keys: list[Node], kept: Array, result: Any) -> None:
        groups = []
        for key in keys:
            codes, labels = pd.factorize((values := self._value(key))[kept])
            # SQL keeps the rows with no label, as a group of their own.
            groups.append(Key(values.name, labels, codes.copy, np.zeros(len(codes), bool)))
        operation = (
            "nunique" if call["distinct"] else _OPERATIONS.get(call["function_name"], call["function_name"])
        )
        column, inputs = None, None
        if argument := _argument(call):
            names = _columns(self._resolved(argument))
            column, inputs = self._value(argument)[kept], set(names).union(*map(recorder.inputs, names))
        own = [at for at, item in enumerate(self._node["select_list"]) if item is call]
        found = result.iloc[:, own[0]] if own and len(self._node["select_list"]) == result.shape[1] else ()
        calculated(str(operation), self._picked(kept), column, groups, found, inputs)


def _walk(tree: Any) -> Iterator[Node]:
    if isinstance(tree, dict):
        yield tree
    for child in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        yield from _walk(child)


def _columns(tree: Any) -> list[str]:
    return [each["column_names"][-1] for each in _walk(tree) if each.get("class") == "COLUMN_REF"]


def _texts(tree: Any) -> list[str]:
    return [each["text"] for each in _walk(tree) if each.get("kind") == "STRING"]


def _argument(call: Node) -> Any:
    first = call["arguments"][0]["expression"] if call["arguments"] else None
    return first if first and first["class"] != "STAR" else None


def _tried(node: Node) -> Any:
    """What a conversion converts, if it gives NULL where it fails."""
    if node.get("try_cast"):
        return node["child"]
    return _argument(node) if node.get("function_name") == "try_strptime" else None


def _distinct(frame: Any) -> Any:
    first = ~frame.duplicated().to_numpy()
    attach(result := frame[first].reset_index(drop=True), some_rows_of(frame).pick(first, "duplicates"))
    return result


def _renamed(table: Any, names: list[str] | None) -> Any:
    return table.set_axis([*names, *table.columns[len(names) :]], axis=1) if names else table


def _places(known: Any, sought: Any) -> Array:
    """Where each row of `sought` stands in `known`, by their row numbers, or -1."""
    if known.shape[1] == 1:
        return pd.Index(known.iloc[:, 0]).get_indexer(sought[known.columns[0]])
    return pd.Index(_prints(known)).get_indexer(_prints(sought[known.columns]))
