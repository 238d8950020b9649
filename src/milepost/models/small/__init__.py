"""What a small model needs, embedded or behind a server. Importing this loads none of the rest."""

import re

_SMALL_BELOW_BILLIONS = 7
# A name that ends in 1m or 10m states its context window.
_FEWEST_MILLIONS = 50
_SIZE = re.compile(r"(?<![a-z\d.])(?:(\d+)x)?(\d+(?:\.\d+)?)([bm])(?![a-z\d])")


def small_by_name(name: str) -> bool | None:
    """None when the name states no count of parameters."""
    counts = [
        int(times or 1) * float(size) / (1000 if unit == "m" else 1)
        for times, size, unit in _SIZE.findall("/".join(name.lower().split("/")[-2:]))
        if unit == "b" or float(size) >= _FEWEST_MILLIONS
    ]
    return max(counts) < _SMALL_BELOW_BILLIONS if counts else None
