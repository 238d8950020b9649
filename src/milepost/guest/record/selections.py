"""Conditions, conversions and selections: where rows go missing before any sum is taken."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..tables.profile import GAPS
from ..text.numbers import number
from .recorder import recorder
from .rows import (
    Array,
    Cause,
    Doubt,
    Gap,
    Loss,
    Rows,
    columns_of,
    figures,
    floats,
    is_number,
    is_text,
    label,
    rows_of,
    shown,
)
from .spellings import folded, variants

_MOST_DOUBTS, _MOST_READ = 12, 5000


def emptied(kind: str, before: Any, after: Any) -> None:
    """Notes the cells that held something before a conversion or a `map`, and nothing after it."""
    if (rows := rows_of(before)) is None or not (empty := np.asarray(after.isna())).any():
        return
    places = np.flatnonzero(empty & ~before.isna().to_numpy() & ~rows.totals())
    if not len(places):
        return
    name, cells = label(before.name), before.iloc[places]
    # A header that is repeated among the rows holds no value.
    real = ~cells.astype(str).str.strip().isin([*GAPS, name]).to_numpy()
    if kind == "failed_conversion" and 2 * real.sum() < len(before):
        # A word such as "absent" has no value to lose, unless most of the column is words.
        real = real & cells.astype(str).str.contains(r"\d").to_numpy()
    if real.any():
        lane = rows.lane_of.get(name, 0)
        cause = Cause(kind, rows.source(lane, places[real]), name, shown(cells[real].array))
        ids, worth = rows.lanes[lane][places[real]], {}
        if kind == "failed_conversion" and is_number(after) and len(ids) <= _MOST_READ:
            found = zip(ids.tolist(), map(number, map(str, cells[real])), strict=True)
            worth = {row: value for row, value in found if value is not None}
        add_gap(Gap(cause, ids, frozenset([name]), worth))


def dated(before: Any, after: Any, *, has_unit: bool) -> None:
    """Notes numbers, such as 46153 or 20260511, that were taken for nanoseconds since 1970 for want of a unit."""
    if (rows := rows_of(before)) is None:
        return
    name = label(before.name)
    lane = rows.lane_of.get(name, 0)
    source, known = rows.source(lane), before.notna().to_numpy()
    source.gaps.pop(("numbers_as_dates", name), None)
    if is_number(before) and not has_unit and after.dtype.kind == "M" and after.max().year == 1970:
        cause = Cause("numbers_as_dates", source, name, figures(before[known][:3]), keeps=True)
        source.gaps[cause.kind, name] = Gap(
            cause, rows.lanes[lane][known], frozenset([name]), looks_filled=True
        )


def add_gap(gap: Gap) -> None:
    gaps, key = gap.cause.source.gaps, (gap.cause.kind, gap.cause.column)
    ids = np.union1d(gap.ids, gaps[key].ids) if key in gaps else gap.ids
    gaps[key] = Gap(gap.cause, ids[ids >= 0], gap.columns, gap.worth)


def gaps_in(rows: Rows, inputs: set[str], empty: Callable[[], Array]) -> list[tuple[Cause, Array]]:
    """The rows in which a column that was made from `inputs` is still empty, by cause."""
    gaps = [gap for gap in rows.gaps() if gap.columns & inputs]
    found = [(gap.cause, rows.among(gap.ids) & (gap.looks_filled or empty())) for gap in gaps]
    return [(cause, where) for cause, where in found if where.any()]


def tested(column: Any, outcome: Any, wanted: list[Any], inputs: set[str] | None = None) -> None:
    """Notes where a condition might have come out otherwise. `wanted` are the values that it looks for."""
    if (rows := rows_of(column)) is None:
        return
    found = []
    if rows.gaps():
        found = gaps_in(rows, inputs or recorder.inputs(column.name), lambda: column.isna().to_numpy())
    if (texts := [each for each in wanted if isinstance(each, str)]) and is_text(column):
        found += _misspelt(rows, column, texts)
    for cause, where in found:
        mask = truth(outcome)
        rows.doubts = (*rows.doubts, Doubt(cause, mask, mask ^ where))[-_MOST_DOUBTS:]


def thresholded(column: Any, outcome: Any) -> None:
    """Notes placeholders that pass a threshold, such as -999 among the days below zero."""
    if (rows := rows_of(column)) is None:
        return
    name = label(column.name)
    source = rows.source(rows.lane_of.get(name, 0))
    if not (marked := source.placeholders.get(name)):
        return
    mask, where = truth(outcome), np.isin(floats(column), [*marked])
    # A threshold that mostly placeholders pass is there to find them.
    if 0 < (mask & where).sum() < (mask & ~where).sum():
        cause = Cause("placeholder", source, name, figures(marked), drops=False, keeps=True)
        doubt = Doubt(cause, mask, mask & ~where)
        rows.doubts = (*rows.doubts, doubt)[-_MOST_DOUBTS:]


def _misspelt(rows: Rows, column: Any, wanted: list[str]) -> list[tuple[Cause, Array]]:
    source = rows.source(rows.lane_of.get(label(column.name), 0))
    if column.name in source.well_spelt:
        return []
    # In a long column of ids or free text, there are no labels to compare.
    if len(column) > 20_000 and len(column.array[:1000].unique()) > 990:
        return []
    labels = [each for each in column.unique().tolist() if isinstance(each, str)]
    if not variants(labels):
        if len(rows) == source.size and column.name is not None:
            source.well_spelt.add(column.name)
        return []
    sought = set(folded(wanted))
    alike = [text for text, plain in zip(labels, folded(labels), strict=True) if plain in sought]
    if not (missed := [text for text in alike if text not in wanted]):
        return []
    cause = Cause("two_spellings", source, label(column.name), shown(alike), keeps=True)
    return [(cause, column.isin(missed).to_numpy())]


def truth(outcome: Any) -> Array:
    return outcome.to_numpy(bool, na_value=False, copy=True)


def doubts_about(rows: Rows, mask: Array) -> dict[Cause, Array]:
    """How a mask might have been, if it or its opposite is the outcome of a doubtful condition."""
    found = {}
    for doubt in rows.doubts:
        if (same := doubt.mask == mask).all() or not same.any():
            found[doubt.cause] = doubt.otherwise ^ ~same
    return found


def combined(rows: Rows, left: Array, right: Array, operator: Callable[[Array, Array], Array]) -> None:
    one, other, mask = doubts_about(rows, left), doubts_about(rows, right), operator(left, right)
    for cause in {**one, **other}:
        otherwise = operator(one.get(cause, left), other.get(cause, right))
        rows.doubts = (*rows.doubts, Doubt(cause, mask, otherwise))[-_MOST_DOUBTS:]


def losses(table: Any, rows: Rows, mask: Array, why: str = "filter") -> tuple[Loss, ...]:
    """What has been lost, once only the rows of `mask` are kept."""
    found = {
        cause: (otherwise ^ mask) & np.where(mask, cause.keeps, cause.drops)
        for cause, otherwise in doubts_about(rows, mask).items()
    }
    if why == "missing":
        for name, column in columns_of(table):
            for cause, where in gaps_in(rows, recorder.inputs(name), column.isna().to_numpy):
                # Where some of them stay, it was another column's gaps that were dropped.
                if not (where & mask).any():
                    found[cause] = where
    earlier = []
    for loss in rows.losses:
        if loss.kept is not None:
            found[loss.cause] = found.get(loss.cause, False) | (mask & rows.among(loss.kept))
            continue
        # Rows that this condition would have left out anyway are no loss any more.
        passing = [met for outcome, its, met in rows.narrowings if its is loss and outcome[mask].all()]
        earlier.append(loss.within(np.logical_and.reduce(passing)) if passing else loss)
    new = []
    for cause, where in found.items():
        kept = None if cause.drops else rows.lanes[rows.lane_of.get(cause.column, 0)][where]
        new.append(Loss.of(cause, table, where, kept=kept))
    return tuple(loss for loss in earlier + new if loss.rows)


def narrowed(column: Any, outcome: Any, test: Callable[[Any], Any]) -> None:
    """Tries a condition on the rows that were lost before it, where they have the same column."""
    if (rows := rows_of(column)) is None:
        return
    for loss in rows.losses:
        theirs = (
            None
            if loss.lost is None or label(column.name) == loss.cause.column
            else loss.lost.get(column.name)
        )
        if getattr(theirs, "dtype", None) == column.dtype and theirs.notna().all():  # type: ignore[union-attr]
            rows.narrowings = (*rows.narrowings, (truth(outcome), loss, truth(test(theirs))))[-_MOST_DOUBTS:]
