"""A DuckDB query, worked through again step by step on a connection of our own, to see what becomes of its rows.

Each table that it reads becomes a DataFrame with a column of row numbers. From there the joins, conditions and
aggregates are judged as those of pandas are.
"""

from __future__ import annotations

from dataclasses import dataclass
from glob import glob
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd

from .calculations import calculated
from .joins import Side, appended, joined
from .loaded_tables import loaded
from .recorder import recorder
from .rows import Array, Rows, attach, rows_of
from .sql_scratch import CannotFollow, Node, Scratch, columns_in, fingerprints, places_in, texts_in, walk
from .sql_select import Select, without_repeats

_MOST_BYTES = 32 * 2**20


@dataclass
class Known:
    """The rows of a result, to be known again by their content, in any order."""

    prints: Array
    rows: Rows

    def recognise(self, frame: Any) -> bool:
        if np.array_equal(prints := fingerprints(frame), self.prints):
            attach(frame, self.rows.again())
            return True
        places = _numbered(self.prints).get_indexer(_numbered(prints))
        if found := bool((places >= 0).all()):
            attach(frame, self.rows.pick(places))
        return found


def _numbered(prints: Array) -> Any:
    return pd.Index(prints + pd.Series(prints).groupby(prints).cumcount().to_numpy(np.uint64))


class Replay:
    def __init__(self, ours: Scratch, theirs: Any, catalog: Any, variables: dict[str, Any]) -> None:
        self._ours, self._theirs, self._catalog, self._variables = ours, theirs, catalog, variables

    def result(self, text: str, last: bool = False, written: bool = False) -> Known | None:
        node = self._ours.parsed(text)
        modifiers = [each["type"] for each in node["modifiers"]]
        source = node.get("from_table", {}).get("type")
        # A look at the first rows, or at the columns, works nothing out.
        peek = modifiers == ["LIMIT_MODIFIER"] and source in ("BASE_TABLE", "TABLE_FUNCTION")
        if last and (
            source == "SHOW_REF"
            or (peek and not self._ours.is_aggregate(node) and not node["cte_map"]["map"])
        ):
            return None
        frame = self._query(node, {})
        if (rows := rows_of(frame)) is None:
            return None
        if written:
            calculated("table", rows)
        return Known(fingerprints(frame), rows)

    def _query(self, node: Node, named: dict[str, Any]) -> Any:
        for entry in node["cte_map"]["map"]:
            table = self._query(entry["value"]["query_node"], named)
            named = named | {entry["key"].lower(): _renamed(table, entry["value"].get("aliases"))}
        node = node | {"cte_map": {"map": []}}
        if node["type"] == "SET_OPERATION_NODE" and node["setop_type"] == "UNION" and not node["modifiers"]:
            parts = [self._query(child, named) for child in node["children"]]
            frame = pd.concat([_renamed(part, list(parts[0].columns)) for part in parts], ignore_index=True)
            attach(frame, appended(parts, frame))
            return frame if node["setop_all"] else without_repeats(frame)
        if node["type"] != "SELECT_NODE":
            raise CannotFollow
        node = {
            key: value if key == "from_table" else self._inner(value, named) for key, value in node.items()
        }
        if node["from_table"]["type"] == "EMPTY":
            return self._ours.frame(self._ours.text(node))
        source, table, numbers = self._source(node["from_table"], named, node["where_clause"])
        return Select(self._ours, node | {"from_table": source}, table, numbers).result()

    def _inner(self, tree: Any, named: dict[str, Any]) -> Any:
        """Puts its result in the place of each query within an expression."""
        if isinstance(tree, list):
            return [self._inner(each, named) for each in tree]
        if not isinstance(tree, dict):
            return tree
        if tree.get("class") == "SUBQUERY":
            name = self._ours.register(self._query(tree["subquery"]["node"], named))
            tree = tree | {"subquery": tree["subquery"] | {"node": self._ours.parsed(f"FROM {name}")}}
            return tree
        return {key: self._inner(value, named) for key, value in tree.items()}

    def _source(self, node: Node, named: dict[str, Any], where: Any) -> tuple[Node, Any, Any]:
        """The clause over our copies; its rows; and for each of those, its number in each copy."""
        if node["type"] != "JOIN":
            table = _renamed(self._table(node, named), node.get("column_name_alias"))
            numbers = pd.DataFrame({f"__row{self._ours.count}": np.arange(len(table))})
            name = self._ours.register(table.assign(**{numbers.columns[0]: np.arange(len(table))}))
            alias = node["alias"] or Path(node.get("table_name", name)).stem
            return self._ours.parsed(f"FROM {name}")["from_table"] | {"alias": alias}, table, numbers
        if node["join_type"] in ("SEMI", "ANTI"):
            raise CannotFollow
        halves = [self._source(node[name], named, where) for name in ("left", "right")]
        node = node | {"left": halves[0][0], "right": halves[1][0]}
        names = [name for _, _, own in halves for name in own.columns]
        numbers = self._ours.frame(
            self._ours.select(node, ", ".join(f"coalesce({name}, -1) AS {name}" for name in names))
        )
        on = node["using_columns"] or columns_in(node["condition"])
        sides = []
        for _, table, own in halves:
            keys = [table[name] for name in dict.fromkeys(on) if name in table]
            sides.append(Side(table, places_in(own, numbers), [key.array for key in keys]))
        # In `FROM a, b` the keys are among the conditions.
        on = on or columns_in(
            [each for each in walk(where) if each.get("right", {}).get("class") == "COLUMN_REF"]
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
            return self._query(self._ours.parsed(catalog.views[key]), {})
        text = self._ours.select(node | {"alias": "", "column_name_alias": []}, "*")
        if node["type"] != "BASE_TABLE" or "." in name:
            return self._file(text, [name, *texts_in(node)])
        variable = catalog.frames[key]() if key in catalog.frames else self._variables.get(name)
        if key not in catalog.tables and isinstance(variable, pd.DataFrame):
            return variable
        if key not in catalog.tables and isinstance(variable, duckdb.DuckDBPyRelation):
            return self._query(self._ours.parsed(variable.sql_query()), {})
        with self._theirs.cursor() as cursor:
            table = self._ours.frame(text, cursor)
        known = catalog.tables.get(key)
        if not (known and known.recognise(table)) and (known or key not in catalog.tables):
            loaded(table, known.rows.sources[0].file if known else "")
        return table

    def _file(self, text: str, patterns: list[str]) -> Any:
        if any("://" in pattern for pattern in patterns):
            raise CannotFollow  # It would be fetched twice.
        found = [path for pattern in patterns for path in glob(pattern)]  # noqa: PTH207
        paths = sorted(filter(Path.is_file, map(Path, found)))
        files = list(filter(None, map(recorder.relative, paths)))
        recorder.step().read.update(files)
        recorder.step().loaded.update(files)
        if sum(path.stat().st_size for path in paths) > _MOST_BYTES:
            raise CannotFollow("too_large")
        if (key := (text, *(path.stat().st_mtime_ns for path in paths))) not in recorder.kept:
            table = recorder.kept[key] = self._ours.frame(text)
            if paths:
                loaded(table, files[0] if files else "", load=f"__import__('duckdb').sql({text!r}).df()")
        return recorder.kept[key]


def _renamed(table: Any, names: list[str] | None) -> Any:
    return table.set_axis([*names, *table.columns[len(names) :]], axis=1) if names else table
