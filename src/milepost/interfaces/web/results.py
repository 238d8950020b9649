"""Which of a run's results still stand. The page shows any other finished one as replaced."""

from __future__ import annotations

from functools import lru_cache

from milepost.events import RunStopped
from milepost.reports.replacement import changed_since
from milepost.runs.files import Files
from milepost.runs.service import Runs


def standing(runs: Runs, run: str, results: list[int], at: int) -> list[int]:
    """Those of the stops `results` whose files are at the event `at` as they left them.

    It goes by the stored files, since one that a visitor does not get can have changed too.
    """
    if results in ([], [at]):
        return results
    known = {stop.seq: stop for stop in runs.results(run)}
    now = runs.files.tree(run, at)

    def stands(seq: int) -> bool:
        stop = known.get(seq) or next(iter(runs.events(run, after=seq - 1, upto=seq)))
        assert isinstance(stop, RunStopped)
        return not changed_since(runs.engine.blobs, stop, _tree(runs.files, run, seq, stop.time), now)

    return list(filter(stands, results))


@lru_cache(1024)
def _tree(stored: Files, run: str, seq: int, _time: str) -> str | None:
    """The page asks after every event. The time tells a run from another that has taken its id."""
    return stored.tree(run, seq)
