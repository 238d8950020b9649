"""One calculation: the rows that entered it, and the flaws that bear on those rows."""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .loaded_tables import placeholders_in
from .recorder import recorder
from .rows import Array, Cause, Loss, Rows, figures, floats, is_text, label, repeated, shown
from .selections import doubts_about, gaps_in, truth
from .spellings import variants

_MOST_VALUES, _MOST_RANGES, _MOST_MEMBERS = 40, 50, 5000
_LONGEST_CONDITION = 160
_BY_GROUP = ("sum", "mean", "count", "median", "min", "max")
_EXTREMES = ("min", "max", "idxmin", "idxmax", "nlargest", "nsmallest")
_OF_ROWS = ("count", "nunique", "table", "first", "last")
"""The size of the values is nothing to these."""
_UNMOVED = (*_EXTREMES, "nunique", "first", "last")
"""A row that is there twice is nothing to these."""
_Found = Iterator[tuple[Cause, Array]]


@dataclass
class Key:
    """What rows are grouped by."""

    name: object
    labels: Any
    codes: Callable[[], Array]
    """Each row's place in `labels`."""
    dropped: Array
    """The rows that have no label, and so are in no group."""

    def names(self, places: Array) -> list[str]:
        return [(code >= 0 and label(self.labels[code])) or "-" for code in self.codes()[places]]


def calculated(
    operation: str,
    rows: Rows,
    column: Any = None,
    keys: Sequence[Key] = (),
    results: Any = (),
    inputs: set[str] | None = None,
) -> None:
    """With no `column` it is of whole rows."""
    entry = _Calculation(operation, rows, column, keys, inputs).entry()
    numbers = floats(results)[:_MOST_VALUES] if isinstance(results, pd.Series) else results[:_MOST_VALUES]
    entry["values"] = [float(f"{each:.15g}") for each in numbers if np.isfinite(each)]
    recorder.step().calculations.append({name: value for name, value in entry.items() if value})


class _Calculation:
    def __init__(
        self, operation: str, rows: Rows, column: Any, keys: Sequence[Key], inputs: set[str] | None
    ) -> None:
        self.rows, self.keys, self.column = rows, keys, column
        self.condition = column is not None and column.dtype.kind == "b"
        self.operation = (
            "count" if operation == "size" or (self.condition and operation == "sum") else operation
        )
        self.name = "" if column is None else label(column.name)
        self.inputs = set() if column is None else inputs or recorder.inputs(column.name)
        self.empty = np.zeros(len(rows), bool) if column is None else np.asarray(pd.isna(column.array))
        self.grouped = (
            ~np.logical_or.reduce([key.dropped for key in keys]) if keys else np.ones(len(rows), bool)
        )
        self.entered = self.grouped & ~self.empty
        measured = column is not None and self.operation not in _OF_ROWS and not self.condition
        self.values = floats(column) if measured and column.dtype.kind not in "mM" else None
        self.lanes = sorted({rows.lane_of[name] for name in self.inputs if name in rows.lane_of})
        self.source = rows.source(self.lanes[0] if self.lanes else 0)

    def entry(self) -> dict[str, Any]:
        rows, source, entered = self.rows, self.source, int(np.count_nonzero(self.entered))
        lane = rows.lanes[self.lanes[0] if self.lanes else 0]
        own = [source]
        if len(rows.sources) > len(rows.lanes):
            own = [each for each in rows.sources if each is source or each.holds(lane).any()]
        left_out = Counter(rows.left_out)
        left_out["totals"] += sum(each.unloaded for each in own)
        if entered < len(rows):
            totals = int((rows.totals() & ~self.entered).sum())
            left_out.update(totals=totals, missing=len(rows) - entered - totals)
        return {
            "operation": self.operation,
            "column": self.name,
            "by": [label(key.name) for key in self.keys],
            "file": source.file,
            "sheet": source.sheet,
            "load": source.load,
            "more_files": sorted({each.file for each in rows.sources} - {source.file, ""})[:20],
            "appended": sorted({each.file for each in own} - {source.file, ""})[:20],
            "joined": bool(rows.keys),
            "rows": entered,
            "of_rows": sum(each.size + each.unloaded for each in own),
            "left_out": [self._left_out(why, count) for why, count in left_out.items() if count],
            "used": self._used(lane, entered) if source.file and len(own) == 1 else [],
            "flaws": list({flaw["id"]: flaw for flaw in self._flaws()}.values()),
            **(self._members(lane[self.entered]) if self.keys and source.file and len(own) == 1 else {}),
        }

    def _left_out(self, why: str, count: int) -> dict[str, Any]:
        known = self.rows.conditions
        text = ", ".join(condition for condition, _ in known)
        is_whole = (
            why == "filter" and sum(rows for _, rows in known) == count and len(text) <= _LONGEST_CONDITION
        )
        return {"why": why, "rows": count} | ({"condition": text} if is_whole else {})

    def _members(self, ids: Array) -> dict[str, Any]:
        """Each group's result is worked out again, since a program may have put them in any order."""
        source, counts = self.source, self.operation == "count" and not self.condition
        if (
            source.size > _MOST_MEMBERS
            or self.operation not in _BY_GROUP
            or (self.values is None and not counts)
        ):
            return {}
        if len(ids) > source.size or not source.holds(ids).all() or repeated(ids).any():
            return {}
        places, kinds = pd.factorize(self._groups[self.entered])
        if not 0 < len(kinds) <= _MOST_VALUES:
            return {}
        values = places if self.values is None else self.values[self.entered]
        results = pd.Series(values).groupby(places).agg(self.operation).to_numpy(float)
        if not np.isfinite(results).all():
            return {}
        firsts = np.flatnonzero(self.entered)[np.unique(places, return_index=True)[1]]
        names = zip(*(key.names(firsts) for key in self.keys), strict=True)
        members = np.full(source.size, ord("."), np.uint8)
        members[ids - source.start] = places + ord("0")
        groups = [
            {"name": " · ".join(name)[:80], "value": float(f"{result:.15g}")}
            for name, result in zip(names, results, strict=True)
        ]
        return {"groups": groups, "members": members.tobytes().decode()}

    def _used(self, lane: Array, entered: int) -> list[list[int]]:
        source = self.source
        if 0 < entered == source.size == len(lane) and lane[0] == source.start and (np.diff(lane) == 1).all():
            return [[0, entered]]
        steps = np.diff(lane[:4000][self.entered[:4000]])
        if (steps > 0).all() and np.count_nonzero(steps > 1) > _MOST_RANGES:
            return []
        ids = lane if entered == len(lane) else lane[self.entered]
        used = np.zeros(source.size + 2, bool)
        used[(ids[ids >= 0] if len(self.rows.lanes) > 1 else ids) - (source.start - 1)] = True
        edges = used[1:] != used[:-1]
        few = np.count_nonzero(edges) <= 2 * _MOST_RANGES
        return np.flatnonzero(edges).reshape(-1, 2).tolist() if few else []

    def _flaws(self) -> Iterator[dict[str, Any]]:
        for loss in self.rows.losses:
            if self._bears(loss):
                amount = loss.sums.get(self.name) if self.values is not None else None
                whole = None if amount is None else self._sum(self.entered) + amount
                yield self._flaw(loss.cause, loss.rows, loss.of_rows, amount, whole)
        finders = (
            self._conditions,
            self._keys,
            self._totals,
            self._repeats,
            self._multiplied,
            self._placeholders,
            self._units,
        )
        for cause, where in (found for finder in finders for found in finder()):
            if where.any():
                stake = (
                    (None, None)
                    if self.values is None
                    else (self._sum(where), self._sum(~self.rows.totals() | self.entered))
                )
                yield self._flaw(cause, *self._counted(cause, where), *stake)
        yield from self._gaps()

    def _counted(self, cause: Cause, where: Array) -> tuple[int, int]:
        """A flaw in a table that was looked up is counted in that table's own rows."""
        lanes, source = self.rows.lanes, cause.source
        if (
            len(lanes) > 1
            and cause.kind != "join_multiplied"
            and not source.holds(lanes[self.rows.grain or 0]).any()
        ):
            ids = np.unique([lane[where] for lane in lanes])
            if count := int(source.holds(ids).sum()):
                return count, source.size
        return int(where.sum()), len(where)

    def _bears(self, loss: Loss) -> bool:
        if loss.kept is not None and self.values is not None and loss.cause.column in self.inputs:
            # It may have been mended since, so the values themselves are looked at.
            return False
        known = self.inputs & self.rows.lane_of.keys()
        if not known or self.values is None:
            return loss.counts
        return not (known <= loss.spares if loss.counts else known & loss.spares)

    def _sum(self, where: Array) -> float:
        assert self.values is not None
        return float(np.nansum(self.values[where]))

    def _flaw(
        self, cause: Cause, rows: int, of_rows: int, amount: float | None, whole: float | None
    ) -> dict[str, Any]:
        mark = zlib.crc32(
            "\0".join((cause.kind, cause.source.file, cause.source.sheet, cause.column)).encode(
                errors="replace"
            )
        )
        # Letters only, so that nothing takes it for a figure.
        letters = "".join("bcdfghjkmnpqrstz"[mark >> shift & 15] for shift in (0, 4, 8, 12))
        known = amount is not None and whole is not None and np.isfinite([amount, whole]).all()
        return {
            "id": f"{cause.kind.partition('_')[0]}-{letters}",
            "kind": cause.kind,
            "file": cause.source.file,
            "column": cause.column,
            "rows": rows,
            "of_rows": of_rows,
            "measure": self.name or ("" if self.values is None else "the result"),
            "amount": float(f"{amount:.12g}") if known else None,
            "whole": float(f"{whole:.12g}") if known else None,
            "examples": cause.examples,
        }

    @cached_property
    def _groups(self) -> Array:
        groups = np.zeros(len(self.rows), np.int64)
        for key in self.keys:
            groups = pd.factorize(groups * (len(key.labels) + 1) + key.codes() + 1)[0]
        return groups

    def _keys(self) -> _Found:
        for key in self.keys:
            name = label(key.name)
            source = self.rows.source(self.rows.lane_of.get(name, 0))
            if key.dropped.any():
                lost = key.dropped & ~self.empty & ~self.rows.totals()
                for cause, where in gaps_in(self.rows, recorder.inputs(key.name), lost.copy):
                    lost = lost & ~where
                    yield cause, where
                # The mean of each group is right without them; shares and totals are not.
                if self.operation in ("sum", "count") and (self.values is None or self._sum(lost)):
                    for cause, where in self._unmatched(key, lost):
                        lost = lost & ~where
                        yield cause, where
                    yield Cause("missing_key", source, name), lost
            if is_text(key.labels) and (sets := variants(labels := key.labels.tolist())):
                codes = key.codes()
                counts = np.bincount(codes[self.entered & (codes >= 0)], minlength=len(labels))
                sets = [
                    sorted((at for at in each if counts[at]), key=lambda at: -counts[at]) for each in sets
                ]
                if sets := [each for each in sets if len(each) > 1]:
                    rarer = np.isin(codes, [at for each in sets for at in each[1:]]) & self.entered
                    yield Cause("two_spellings", source, name, shown([labels[at] for at in sets[0]])), rarer

    def _unmatched(self, key: Key, lost: Array) -> _Found:
        """The rows that have no label because a join found them no row of the table that has the labels."""
        rows = self.rows
        for at in sorted({rows.lane_of[name] for name in recorder.inputs(key.name) & rows.lane_of.keys()}):
            for own, lane in enumerate(rows.lanes):
                if (where := lost & (rows.lanes[at] < 0) & (lane >= 0)).any():
                    lost = lost & ~where
                    yield Cause("join_lost", rows.source(own, where), rows.keys[max(at, own) - 1]), where

    def _conditions(self) -> _Found:
        if self.condition and self.rows.doubts:
            mask = truth(self.column)
            yield from ((cause, mask ^ other) for cause, other in doubts_about(self.rows, mask).items())

    def _gaps(self) -> Iterator[dict[str, Any]]:
        for gap in self.rows.gaps():
            # Of a joined column itself, the rows with no match rightly add nothing.
            if not gap.columns & self.inputs or (gap.cause.kind == "join_lost" and self.name in gap.columns):
                continue
            where = self.rows.among(gap.ids) & self.grouped
            # `fillna(0)` hides a failed conversion, and mends nothing.
            if gap.cause.kind != "failed_conversion" or self.values is None or self.values[where].any():
                where &= self.empty
            if where.any():
                amount = whole = None
                if (
                    gap.worth
                    and self.values is not None
                    and self.inputs & recorder.columns <= {self.name, *gap.columns}
                ):
                    amount = sum(
                        gap.worth.get(each, 0) for lane in self.rows.lanes for each in lane[where].tolist()
                    )
                    whole = self._sum(self.entered) + amount
                yield self._flaw(gap.cause, *self._counted(gap.cause, where), amount, whole)

    def _totals(self) -> _Found:
        for source in self.rows.sources:
            if len(source.totals) and self.operation not in ("min", "idxmin", "nsmallest", "first"):
                where = self.rows.among(source.totals) & self.entered
                # To take the totals alone is to mean it.
                if (self.entered & ~self.rows.totals()).any():
                    yield Cause("total_row", source, "", source.total_labels), where

    def _repeats(self) -> _Found:
        if self.operation in _UNMOVED or not self.rows.batches:
            return
        extra, source = np.zeros(len(self.rows), bool), self.source
        for batch in self.rows.batches:
            ids, first = np.unique(batch.ids, return_index=True)
            for at, lane in enumerate(self.rows.lanes):
                places = np.flatnonzero(np.isin(lane, ids) & self.entered)
                # A row that a join or a melt spread out is still one row, unless it was appended to itself.
                once = places if len(ids) < len(batch.ids) else places[~repeated(lane[places])]
                again = once[repeated(batch.groups[first][np.searchsorted(ids, lane[once])])]
                if len(again) and (at in self.lanes or not self.lanes or at == 0):
                    extra[again], source = True, batch.source
        yield Cause("batch_twice", source), extra

    def _multiplied(self) -> _Found:
        lanes, grain = self.rows.lanes, self.rows.grain if self.rows.keys else 0
        # In an ordinary join of one to many, only a sum of the one's own column repeats anything.
        of_one = self.operation == "sum" and len(self.lanes) == 1
        # A join on nothing, of every row with every other, is meant.
        if not any(self.rows.keys) or self.operation in _UNMOVED:
            return
        if grain is not None and (not of_one or self.lanes == [grain]):
            return
        places = np.flatnonzero(self.entered)
        extras = [repeated(lane[places]) for lane in lanes]
        if all(extra.any() for extra in extras):
            at = min(self.lanes or range(len(lanes)), key=lambda at: extras[at].sum())
            extra = extras[at]
        elif of_one and extras[at := self.lanes[0]].any():
            extra = repeated(lanes[at][places] * (int(self._groups.max()) + 1) + self._groups[places])
        else:
            return
        where = np.zeros(len(self.rows), bool)
        where[places[extra]] = True
        yield Cause("join_multiplied", self.rows.source(at), self.rows.keys[max(at - 1, 0)]), where

    def _placeholders(self) -> _Found:
        if self.values is None:
            return
        seen = np.zeros(len(self.rows), bool)
        for source in self.rows.sources:
            for name in self.inputs & source.placeholders.keys():
                marked = source.placeholders[name]
                where = self.rows.among(np.concatenate([*marked.values()])) & self.entered
                kept = np.isin(self.values, [*marked])
                if name != self.name or not (where & kept).any():
                    # In a column that was made from it, the placeholder shows as values beyond all the others.
                    rest = self.values[self.entered & ~where]
                    kept |= (
                        (self.values < rest.min(initial=np.inf)) | (self.values > rest.max(initial=-np.inf))
                        if len(rest) > 3
                        else False
                    )
                    kept &= self.values != 0
                seen |= where
                yield Cause("placeholder", source, name, figures(marked)), self._reaching(where & kept)
        if not seen.any() and (found := placeholders_in(self.values)):
            where = np.isin(self.values, found) & self.entered & ~self.rows.totals()
            yield Cause("placeholder", self.source, self.name, figures(found)), self._reaching(where)

    def _reaching(self, where: Array) -> Array:
        """A value far below the rest is nothing to a maximum."""
        assert self.values is not None
        if self.operation not in _EXTREMES or not where.any():
            return where
        low = (
            self.values <= np.median(self.values[self.entered & ~where])
            if (self.entered & ~where).any()
            else where
        )
        return where & (low == (self.operation in ("min", "idxmin", "nsmallest")))

    def _units(self) -> _Found:
        if self.values is None:
            return
        found = [
            (source, units, name)
            for source in self.rows.sources
            for units in source.units
            for name in sorted(self.inputs & units.measures.keys())
        ]
        names: list[str] = []
        codes = np.full(len(self.rows), -1)
        for source, units, name in found:
            lane = self.rows.lanes[self.rows.lane_of.get(name, 0)]
            places = np.flatnonzero(source.holds(lane) & self.entered)
            at = lane[places] - source.start
            converted = units.column in self.inputs or any(units.column in key for key in self.rows.keys)
            if self.name == name or converted or not units.money or self.operation != "sum":
                ratios = self.values[places] / units.measures[name][at]
                known = ratios[np.isfinite(ratios)]
                # To divide them all by a thousand converts nothing.
                common = known[0] if len(known) and np.allclose(known, known[0], atol=0) else 1
                unchanged = np.isclose(ratios, common, atol=0)
                places, at = places[unchanged], at[unchanged]
            names += [unit for unit in units.names if unit not in names]
            codes[places] = np.array([*map(names.index, units.names), -1])[units.codes[at]]
        if len(names) > 1 and (known := codes >= 0).any():
            pairs = np.unique(self._groups[known] * len(names) + codes[known])
            mixed = known & np.isin(self._groups, (pairs // len(names))[repeated(pairs // len(names))])
            counts = np.bincount(codes[mixed], minlength=len(names))
            order = [names[at] for at in np.argsort(-counts, kind="stable") if counts[at]]
            yield (
                Cause("mixed_units", found[0][0], found[0][2], tuple(order[:5])),
                mixed & (codes != counts.argmax()),
            )
