"""Data that a tool asked a source for. It is an input, which the receipt cites and the auditor must ask for again."""

from __future__ import annotations

import json
from collections.abc import Iterable

from milepost.events import Json, Note
from milepost.proof.wording import note
from milepost.text import brief

SAVED, SHOWN = "snapshot", "looked_up"
"""Keys of a result's data: `source`, `query`, `parameters`, `time`, `rows`, `columns` and, if saved, `path`.

A snapshot that was made from the run's own files has no source or query, and `reads` has their path or glob.
"""
_MOST_SHOWN, _LONGEST_QUERY = 10, 2000


def query_in(data: Json) -> Json | None:
    found: Json | None = data.get(SAVED) or data.get(SHOWN)
    return found


def cite(queries: Iterable[Json]) -> list[Note]:
    """The last query for each file, and the latest of those that saved none."""
    queries = [each for each in queries if "source" in each]
    saved = {each["path"]: each for each in queries if each.get("path")}
    shown = [each for each in queries if not each.get("path")][-_MOST_SHOWN:]
    return [
        *(note("snapshot", path=path, **_about(each)) for path, each in saved.items()),
        *(note("looked_up", **_about(each)) for each in shown),
    ]


def _about(asked: Json) -> Json:
    bound = f" {json.dumps(asked['parameters'], ensure_ascii=False)}" if asked["parameters"] else ""
    query = brief(asked["query"], _LONGEST_QUERY) + bound
    return {"source": asked["source"], "time": asked["time"], "rows": f"{asked['rows']:,}", "query": query}
