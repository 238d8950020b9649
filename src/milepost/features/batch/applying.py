"""Has a table, and all that depends on it, worked out again with a person's corrections."""

from __future__ import annotations

from milepost.messages import say
from milepost.proof.receipt import language_of
from milepost.runs.service import Runs

_BEFORE_ANY_WORK = 2


def apply(runs: Runs, run: str, path: str) -> str:
    """Returns the run that does it. A fixed step, such as a recipe's, has no model to tell, and is made again."""
    started = runs.state(run, upto=1).started
    if started.action:
        return runs.fork(run, _BEFORE_ANY_WORK)
    runs.send(run, say("batch.apply", language_of(started.goal), {"file": path}))
    return run
