"""The totals among a loaded table's rows. `tables.totals` decides; this spares it the rows that cannot be one."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ..tables.sums import WIDEST, Sums
from ..tables.totals import Ledger
from ..text.total_words import is_label, may_hold_a_label
from .rows import NONE, Array, columns_of, floats, is_text

_ROW_BY_ROW, _MOST_SUSPECTS, _ABOVE = 400, 3000, 8


def find_totals(
    table: Any, numbers: dict[str, Array], texts: dict[str, list[str]]
) -> tuple[Array, tuple[str, ...]]:
    """Their places, and some of their labels."""
    labelled = [name for name, sample in texts.items() if _has_label(sample)]
    if table.ndim == 1 or len(table) < 3 or not (labelled or any(map(_adds_up, numbers.values()))):
        return NONE, ()

    if any(name is not None for name in table.index.names):
        table = table.reset_index(allow_duplicates=True)
    table, size = table.iloc[:, :WIDEST], len(table)
    columns = columns_of(table)
    read = np.ones(size, bool) if size <= _ROW_BY_ROW else _around_suspects(columns, labelled)
    places = np.flatnonzero(read)
    cells = [[_text(cell) for cell in column.iloc[places].tolist()] for _, column in columns]
    rows = list(map(list, zip(*cells, strict=True)))
    running = [] if read.all() else [np.r_[0, np.nancumsum(floats(column))] for _, column in columns]
    ledger, done = Ledger([name for name, _ in columns]), 0
    for stretch in np.split(np.arange(len(places)), np.flatnonzero(np.diff(places) > 1) + 1):
        start, end = int(places[stretch[0]]), int(places[stretch[-1]]) + 1
        if start > done:
            ledger.add(Sums(start - done, tuple((each[start] - each[done]) * (1 + 1j) for each in running)))
        ledger.sift(rows[stretch[0] : stretch[-1] + 1], list(range(start, end)), last=end == size)
        done = end
    ledger.close()
    labels = tuple(dict.fromkeys(total.label for total in ledger.totals if total.label))[:3]
    return np.array([total.place for total in ledger.totals], np.int64), labels


def _has_label(sample: list[str]) -> bool:
    return may_hold_a_label(sample) and any(is_label(text.strip()) for text in sample)


def _adds_up(values: Array) -> bool:
    """Whether an early value is the sum of all before it, or the first or a late one is that of all the others."""
    head = np.where(np.isfinite(values[:2000]), values[:2000], 0)
    before = np.cumsum(head)[1:-1]
    if ((np.abs(head[2:] - before) <= np.abs(before) / 1000) & (np.abs(before) >= 10)).any():
        return True
    whole = values.sum()
    whole = np.nansum(values) if np.isnan(whole) else whole
    ends = np.concatenate([values[:1], values[-5:]])
    return bool(abs(whole) >= 10 and (np.abs(2 * ends - whole) <= abs(whole) / 1000).any())


def _around_suspects(columns: list[tuple[str, Any]], labelled: list[str]) -> Array:
    suspect = columns[0][1].isna().to_numpy(copy=True)
    for name, column in columns:
        if name in labelled and is_text(column):
            codes, texts = pd.factorize(column)
            hinted = [isinstance(text, str) and _has_label([text]) for text in texts]
            suspect |= np.array([*hinted, False])[codes]
    # So many are a kind of row, such as "Consumer" or "设计", and not totals.
    if suspect.sum() > min(_MOST_SUSPECTS, len(suspect) / 3):
        suspect[:] = False
    suspect[[0, -5, -4, -3, -2, -1]] = True
    read = suspect.copy()
    for back in range(1, _ABOVE + 1):
        read[:-back] |= suspect[back:]
    return read


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return "" if cell != cell else f"{cell:.12g}"
    return "" if cell is None or cell is pd.NaT or cell is pd.NA else str(cell).removesuffix(" 00:00:00")
