"""Values that stand for "unknown", told by how far they lie from the rest."""

from __future__ import annotations

import re

import numpy as np

from .rows import Array

_NINES = re.compile(r"-?99+(?:\.9+)?")


def placeholders_in(values: Array) -> list[float]:
    if len(values) < 5:
        return []
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    if not low < high:
        return []
    # Most columns are cleared by a few of their values, which come near to both ends.
    few = values[:: max(1, len(values) // 500)]
    few = few[(few > low) & (few < high)]
    reach = 10 * float(few.max() - few.min()) if len(few) else 0
    suspects = [
        end
        for end in (low, high)
        if end == -1 or _is_nines(end) or (len(few) and np.abs(few - end).min() > reach)
    ]
    if not suspects:
        return []
    found = [end for end in suspects if _stands_apart(end, values, suspects)]
    return found + (placeholders_in(values[~np.isin(values, found)]) if found else [])


def _is_nines(value: float) -> bool:
    return bool(_NINES.fullmatch(f"{value:.12g}"))


def _stands_apart(value: float, values: Array, suspects: list[float]) -> bool:
    count = int((values == value).sum())
    rest = values[np.isfinite(values) & (values != value)]
    # Such as -999 beside 9999, or -9999 beside -999.
    for other in (*suspects, *([rest.min(), rest.max()] if len(rest) else [])):
        if _is_nines(other) and abs(other) >= 999 and _is_nines(value):
            rest = rest[rest != other]
    kinds = len(np.unique(rest[:: max(1, len(rest) // 500)]))
    if kinds < 3 or len(rest) < 4:
        return False
    low, high = float(rest.min()), float(rest.max())
    gap, spread = max(low - value, value - high), high - low
    if _is_nines(value):
        if value < 0 <= low:
            return value <= -999 or count > 1 or gap > spread
        return gap > spread * (1 if count > 1 or value < 0 else 3) and (count > 1 or abs(value) > 100)
    if value == -1 and low >= 0 and count > 1 and kinds >= 10 and gap > spread / 5:
        return True
    # Any other value has to recur. A zero, or a value that most rows have, is more likely meant.
    return bool(value) and 1 < count < len(rest) and kinds >= 8 and gap > 10 * spread
