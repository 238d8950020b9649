"""The rows of tables that are joined or appended."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .recorder import recorder
from .repeats import find_batch
from .rows import Array, Cause, Gap, Loss, Rows, columns_of, label, rows_of, shown, some_rows_of
from .selections import add_gap
from .spellings import folded

_FEW = 0.2


@dataclass
class Side:
    table: Any
    places: Array
    """Of each joined row in this table, or -1."""
    keys: list[Any]
    suffix: str = ""

    @cached_property
    def rows(self) -> Rows:
        return some_rows_of(self.table)

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(map(label, self.table.columns.tolist()))

    @cached_property
    def uses(self) -> Array:
        return np.bincount(self.places + 1, minlength=len(self.rows) + 1)[1:]

    @cached_property
    def fan(self) -> float:
        """How many rows it has for each key."""
        codes = np.zeros(len(self.rows), np.int64)
        for key in self.keys:
            own, labels = pd.factorize(key)
            codes = np.where((own < 0) | (codes < 0), -1, codes * len(labels) + own)
        codes = codes[codes >= 0]
        return len(codes) / max(len(pd.unique(codes)), 1)


def joined(left: Side, right: Side, on: str, how: str) -> Rows:
    lanes: list[Array] = []
    lane_of: dict[str, int] = {}
    for side in (left, right):
        own = side.rows.lane_of or dict.fromkeys(side.names, 0)
        for name, lane in own.items():
            lane_of.setdefault(name, len(lanes) + lane)
            lane_of.setdefault(name + side.suffix, len(lanes) + lane)
        lanes += [np.append(lane, -1).take(side.places) for lane in side.rows.lanes]
    lost, left_out = [], Counter(left.rows.left_out)
    for side, other in ((left, right), (right, left)) if left.keys and right.keys else ():
        dropped, alone = side.uses == 0, np.zeros(len(side.rows), bool)
        alone[side.places[other.places < 0]] = True
        if side is left:
            left_out["no_match"] += int(dropped.sum())
        # Products that nobody bought are no loss to a sum of sales.
        if not (dropped | alone).any() or side.fan * (1.2 if side is left else 1) < other.fan:
            continue
        if not (where := _mistaken(side, other, dropped | alone)).any():
            continue
        cause = Cause(
            "join_lost", side.rows.source(0, where), on, shown(pd.Series(side.keys[0])[where].dropna().array)
        )
        if alone.any():
            add_gap(Gap(cause, side.rows.lanes[0][where], other.names - side.names))
        elif how == "inner" or side.fan > 1:
            spares = frozenset() if side.fan > 1 else other.names - side.names
            counts = side.fan > 1 or side is left
            lost.append(Loss.of(cause, side.table, where, spares=spares, counts=counts))
    recorder.columns.update(lane_of)
    return Rows(
        tuple(lanes),
        tuple(dict.fromkeys(left.rows.sources + right.rows.sources)),
        dict(left_out),
        lane_of,
        (*left.rows.keys, on, *right.rows.keys),
        left.rows.batches + right.rows.batches,
        (*left.rows.losses, *right.rows.losses, *lost),
        conditions=left.rows.conditions,
    )


def _mistaken(side: Side, other: Side, unmatched: Array) -> Array:
    """A join with a chosen few is a filter. It loses by mistake only keys that are missing or misspelt."""
    unmatched = unmatched & ~side.rows.totals()
    known = rows_of(other.table) is not None
    if (known and not other.rows.left_out.get("filter")) or (not known and unmatched.mean() < _FEW):
        return unmatched
    keys = pd.Series(side.keys[0])
    mistaken = keys.isna().to_numpy(copy=True)
    if len(side.keys) == 1:
        theirs = set(folded(map(str, pd.Series(other.keys[0]).unique())))
        ours = keys[unmatched].unique()
        mistaken |= keys.isin(
            [key for key, plain in zip(ours, folded(map(str, ours)), strict=False) if plain in theirs]
        ).to_numpy()
    return unmatched & mistaken


def appended(parts: list[Any], table: Any) -> Rows:
    every = [some_rows_of(part) for part in parts]
    widest = max(every, key=lambda rows: len(rows.lanes))
    lanes = tuple(
        np.concatenate([rows.lanes[at] if at < len(rows.lanes) else np.full(len(rows), -1) for rows in every])
        for at in range(len(widest.lanes))
    )
    left_out: Counter[str] = Counter()
    for rows in every:
        left_out.update(rows.left_out)
    sources = tuple(dict.fromkeys(source for rows in every for source in rows.sources))
    batches = {id(batch): batch for rows in every for batch in rows.batches}
    lost = {id(loss): loss for rows in every for loss in rows.losses}
    result = Rows(
        lanes, sources, dict(left_out), widest.lane_of, widest.keys, (*batches.values(),), (*lost.values(),)
    )
    # A column alone has equal values by chance.
    if table.ndim == 2 and table.shape[1] > 1 and len(table) > 1 and len(lanes) == 1:
        result.batches += find_batch(columns_of(table), result)
    return result
