"""The flaws that bear on the rows of one calculation."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from .loaded_tables import placeholders_in
from .operands import Key, Operands
from .recorder import recorder
from .rows import Array, Cause, Gap, Loss, figures, is_text, label, repeated, shown
from .selections import doubts_about, gaps_in, truth
from .spellings import variants

_EXTREMES = ("min", "max", "idxmin", "idxmax", "nlargest", "nsmallest")
_UNMOVED = (*_EXTREMES, "nunique", "first", "last")
"""A row that is there twice is nothing to these."""
_Found = Iterator[tuple[Cause, Array]]


class FlawFinder(Operands):
    def flaws(self) -> Iterator[dict[str, Any]]:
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
            if gap.looks_filled:
                if self._uses(gap) and (where := self.rows.among(gap.ids)).any():
                    yield self._flaw(gap.cause, *self._counted(gap.cause, where), None, None)
                continue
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

    def _uses(self, gap: Gap) -> bool:
        """A condition that every row passes selects nothing, and so leaves no loss behind."""
        used = self.inputs.union(*(recorder.inputs(key.name) for key in self.keys))
        return bool(gap.columns & used) or any(
            d.cause == gap.cause and d.mask.all() for d in self.rows.doubts
        )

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
            extra = repeated(lanes[at][places] * (int(self.groups.max()) + 1) + self.groups[places])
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
            pairs = np.unique(self.groups[known] * len(names) + codes[known])
            mixed = known & np.isin(self.groups, (pairs // len(names))[repeated(pairs // len(names))])
            counts = np.bincount(codes[mixed], minlength=len(names))
            order = [names[at] for at in np.argsort(-counts, kind="stable") if counts[at]]
            yield (
                Cause("mixed_units", found[0][0], found[0][2], tuple(order[:5])),
                mixed & (codes != counts.argmax()),
            )
