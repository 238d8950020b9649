"""The conditions, conversions and aggregates of one SELECT, judged as those of pandas are."""

from __future__ import annotations

import json
from operator import methodcaller
from typing import Any

import numpy as np
import pandas as pd

from . import selections
from .calculations import calculated
from .operands import Key
from .recorder import recorder
from .rows import Array, Rows, attach, some_rows_of
from .sql_scratch import CannotFollow, Node, Scratch, columns_in, places_in, texts_in, walk

_MATCHES = ("COMPARE_EQUAL", "COMPARE_NOTEQUAL", "COMPARE_IN", "COMPARE_NOT_IN")
_THRESHOLDS = [f"COMPARE_{way}THAN{ends}" for way in ("LESS", "GREATER") for ends in ("", "OREQUALTO")]
_OPERATIONS = {"avg": "mean", "count_star": "count", "stddev": "std", "stddev_samp": "std", "fsum": "sum"}


class Select:
    """One SELECT, whose FROM clause has been followed."""

    def __init__(self, ours: Scratch, node: Node, table: Any, numbers: Any) -> None:
        self._ours, self._table, self._numbers = ours, table, numbers
        self._aliases = {item["alias"]: item for item in node["select_list"] if item["alias"]}
        self._node = node
        self._rows = some_rows_of(table).again()
        for alias, item in self._aliases.items():
            recorder.derive(alias, set(columns_in(item)))

    def result(self) -> Any:
        node, ours = self._node, self._ours
        where = node["where_clause"]
        conditions = (where["children"] if where["type"] == "CONJUNCTION_AND" else [where]) if where else []
        calls = ours.calls([node["select_list"], node["having"]])
        keys = self._keys()
        casts = [
            each
            for each in walk([node["select_list"], conditions, keys])
            if _tried(each) and not ours.calls(each)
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
            selections.emptied("failed_conversion", self._value(_tried(cast)), self._value(cast))
        kept = self._kept(conditions)
        if not ours.is_aggregate(node):
            return self._plain(kept)
        result = ours.frame(ours.text(node))
        for call in calls:
            mask = kept if not call["filter"] else self._kept([*conditions, call["filter"]])
            self._calculate(call, keys, mask, result)
        if not calls:
            calculated("table", self._picked(kept))
        return result

    def _keys(self) -> list[Node]:
        items = self._node["select_list"]
        if self._node["aggregate_handling"] == "FORCE_AGGREGATES":
            return [item for item in items if not self._ours.calls(item) and columns_in(item)]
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
        ours, distinct = self._ours, {json.dumps(each): each for each in expressions}
        if not distinct:
            return {}
        items = ours.parsed(
            "SELECT " + ", ".join(f"coalesce({name}, -1) AS {name}" for name in self._numbers)
        )["select_list"]
        attempt = ours.parsed("SELECT TRY(1)")["select_list"][0]
        for at, expression in enumerate(map(self._resolved, distinct.values())):
            if not any(each.get("class") == "SUBQUERY" for each in walk(expression)):
                expression = attempt | {"children": [expression | {"alias": ""}]}
            items.append(expression | {"alias": f"v{at}"})
        frame = ours.frame(ours.select(self._node["from_table"], items))
        frame = frame.take(places_in(frame[self._numbers.columns], self._numbers)).reset_index(drop=True)
        attach(frame, self._rows)
        return {key: frame[f"v{at}"] for at, key in enumerate(distinct)}

    def _value(self, expression: Node) -> Any:
        """Named after its one column, if it has just one."""
        names = columns_in(self._resolved(expression))
        return self._values[json.dumps(expression)].rename(
            names[0] if len(set(names)) == 1 else expression["alias"] or None
        )

    def _kept(self, conditions: list[Node]) -> Array:
        kept, rows = np.ones(len(self._rows), bool), self._rows
        for condition in conditions:
            outcome, names = self._value(condition), set(columns_in(self._resolved(condition)))
            if rows.gaps():
                selections.tested(outcome, outcome, [], names.union(*map(recorder.inputs, names)))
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
                    selections.thresholded(column, outcome)
                else:
                    selections.tested(column, outcome, texts_in(condition))
                if condition["type"] in ("COMPARE_EQUAL", "COMPARE_IN") and (texts := texts_in(condition)):
                    selections.narrowed(column, outcome, methodcaller("isin", texts))
            selections.combined(rows, kept, selections.truth(outcome), np.logical_and)
            kept = kept & selections.truth(outcome)
        return kept

    def _picked(self, kept: Array, places: Array = None, why: str = "filter") -> Rows:
        rows = self._rows.pick(kept)
        rows.losses = selections.losses(self._table, self._rows, kept)
        return rows if places is None else rows.pick((np.cumsum(kept) - 1)[places], why)

    def _plain(self, kept: Array) -> Any:
        node, ours, names = self._node, self._ours, list(self._numbers.columns)
        distinct = [
            each
            for each in node["modifiers"]
            if each["type"] == "DISTINCT_MODIFIER" and not each["distinct_on_targets"]
        ]
        if distinct and any(each["type"].startswith("LIMIT") for each in node["modifiers"]):
            raise CannotFollow
        marks = ours.parsed("SELECT " + ", ".join(f"coalesce({name}, -1) AS _{name}" for name in names))[
            "select_list"
        ]
        modifiers = [each for each in node["modifiers"] if each not in distinct]
        frame = ours.frame(
            ours.text(node | {"select_list": node["select_list"] + marks, "modifiers": modifiers})
        )
        places = places_in(self._numbers, frame[[f"_{name}" for name in names]].set_axis(names, axis=1))
        frame = frame[[name for name in frame.columns if not name.startswith(("__row", "___row"))]]
        attach(frame, self._picked(kept, places))
        return without_repeats(frame) if distinct else frame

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
            names = columns_in(self._resolved(argument))
            column, inputs = self._value(argument)[kept], set(names).union(*map(recorder.inputs, names))
        own = [at for at, item in enumerate(self._node["select_list"]) if item is call]
        found = result.iloc[:, own[0]] if own and len(self._node["select_list"]) == result.shape[1] else ()
        calculated(str(operation), self._picked(kept), column, groups, found, inputs)


def _argument(call: Node) -> Any:
    first = call["arguments"][0]["expression"] if call["arguments"] else None
    return first if first and first["class"] != "STAR" else None


def _tried(node: Node) -> Any:
    """What a conversion converts, if it gives NULL where it fails."""
    if node.get("try_cast"):
        return node["child"]
    return _argument(node) if node.get("function_name") == "try_strptime" else None


def without_repeats(frame: Any) -> Any:
    first = ~frame.duplicated().to_numpy()
    attach(result := frame[first].reset_index(drop=True), some_rows_of(frame).pick(first, "duplicates"))
    return result
