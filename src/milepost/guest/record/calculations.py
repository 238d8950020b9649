"""The record's entry for one calculation: the rows that entered it, and those that were left out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from .flaw_finder import FlawFinder
from .operands import Key, Operands
from .recorder import recorder
from .rows import Array, Rows, floats, label, repeated

_MOST_VALUES, _MOST_RANGES, _MOST_MEMBERS = 40, 50, 5000
_LONGEST_CONDITION = 160
_BY_GROUP = ("sum", "mean", "count", "median", "min", "max")


def calculated(
    operation: str,
    rows: Rows,
    column: Any = None,
    keys: Sequence[Key] = (),
    results: Any = (),
    inputs: set[str] | None = None,
) -> None:
    """With no `column` it is of whole rows."""
    entry = _entry(FlawFinder(operation, rows, column, keys, inputs))
    numbers = floats(results)[:_MOST_VALUES] if isinstance(results, pd.Series) else results[:_MOST_VALUES]
    entry["values"] = [float(f"{each:.15g}") for each in numbers if np.isfinite(each)]
    recorder.step().calculations.append({name: value for name, value in entry.items() if value})


def _entry(taken: FlawFinder) -> dict[str, Any]:
    rows, source, entered = taken.rows, taken.source, int(np.count_nonzero(taken.entered))
    lane = rows.lanes[taken.lanes[0] if taken.lanes else 0]
    own = [source]
    if len(rows.sources) > len(rows.lanes):
        own = [each for each in rows.sources if each is source or each.holds(lane).any()]
    left_out = Counter(rows.left_out)
    left_out["totals"] += sum(each.unloaded for each in own)
    if entered < len(rows):
        totals = int((rows.totals() & ~taken.entered).sum())
        left_out.update(totals=totals, missing=len(rows) - entered - totals)
    return {
        "operation": taken.operation,
        "column": taken.name,
        "made_from": []
        if taken.name in recorder.own_columns
        else sorted(taken.inputs & recorder.own_columns)[:20],
        "by": [label(key.name) for key in taken.keys],
        "file": source.file,
        "sheet": source.sheet,
        "load": source.load,
        "more_files": sorted({each.file for each in rows.sources} - {source.file, ""})[:20],
        "appended": sorted({each.file for each in own} - {source.file, ""})[:20],
        "joined": bool(rows.keys),
        "rows": entered,
        "of_rows": sum(each.size + each.unloaded for each in own),
        "left_out": [_left_out(taken, why, count) for why, count in left_out.items() if count],
        "used": _used(taken, lane, entered) if source.file and len(own) == 1 else [],
        "flaws": list({flaw["id"]: flaw for flaw in taken.flaws()}.values()),
        **(_members(taken, lane[taken.entered]) if taken.keys and source.file and len(own) == 1 else {}),
    }


def _left_out(taken: Operands, why: str, count: int) -> dict[str, Any]:
    known = taken.rows.conditions
    text = ", ".join(condition for condition, _ in known)
    is_whole = why == "filter" and sum(rows for _, rows in known) == count and len(text) <= _LONGEST_CONDITION
    return {"why": why, "rows": count} | ({"condition": text} if is_whole else {})


def _members(taken: Operands, ids: Array) -> dict[str, Any]:
    """Each group's result is worked out again, since a program may have put them in any order."""
    source, counts = taken.source, taken.operation == "count" and not taken.condition
    if (
        source.size > _MOST_MEMBERS
        or taken.operation not in _BY_GROUP
        or (taken.values is None and not counts)
    ):
        return {}
    if len(ids) > source.size or not source.holds(ids).all() or repeated(ids).any():
        return {}
    places, kinds = pd.factorize(taken.groups[taken.entered])
    if not 0 < len(kinds) <= _MOST_VALUES:
        return {}
    values = places if taken.values is None else taken.values[taken.entered]
    results = pd.Series(values).groupby(places).agg(taken.operation).to_numpy(float)
    if not np.isfinite(results).all():
        return {}
    firsts = np.flatnonzero(taken.entered)[np.unique(places, return_index=True)[1]]
    names = zip(*(key.names(firsts) for key in taken.keys), strict=True)
    members = np.full(source.size, ord("."), np.uint8)
    members[ids - source.start] = places + ord("0")
    groups = [
        {"name": " · ".join(name)[:80], "value": float(f"{result:.15g}")}
        for name, result in zip(names, results, strict=True)
    ]
    return {"groups": groups, "members": members.tobytes().decode()}


def _used(taken: Operands, lane: Array, entered: int) -> list[list[int]]:
    source = taken.source
    if 0 < entered == source.size == len(lane) and lane[0] == source.start and (np.diff(lane) == 1).all():
        return [[0, entered]]
    steps = np.diff(lane[:4000][taken.entered[:4000]])
    if (steps > 0).all() and np.count_nonzero(steps > 1) > _MOST_RANGES:
        return []
    ids = lane if entered == len(lane) else lane[taken.entered]
    used = np.zeros(source.size + 2, bool)
    used[(ids[ids >= 0] if len(taken.rows.lanes) > 1 else ids) - (source.start - 1)] = True
    edges = used[1:] != used[:-1]
    few = np.count_nonzero(edges) <= 2 * _MOST_RANGES
    return np.flatnonzero(edges).reshape(-1, 2).tolist() if few else []
