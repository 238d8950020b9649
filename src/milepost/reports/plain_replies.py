"""The turns of a conversation that end with no receipt."""

from __future__ import annotations

from milepost.engine.state import RunState
from milepost.events import RunStopped
from milepost.proof.file_roles import is_by_product


def is_a_plain_reply(stop: RunStopped, state: RunState, turn: int) -> bool:
    """Words with no figure, about work whose receipt has been shown and still stands."""
    earlier = state.turns[turn - 1].result if turn else None
    stands = earlier and earlier.verdict == stop.verdict and not earlier.seq < state.terms_at < stop.seq
    after = state.turns[turn + 1].tree if state.turns[turn + 1 :] else state.tree
    unchanged = stands and state.turns[turn].tree == after
    about_the_reply = stop.proof.figures or any(
        doubt.disputes and not doubt.file for doubt in stop.proof.doubts
    )
    return bool(stop.status == "done" and unchanged and not about_the_reply)


def is_only_words(stop: RunStopped) -> bool:
    """Nothing was made or worked out, so all that a receipt could say is that nothing was tested."""
    kinds = {doubt.kind for doubt in stop.proof.doubts}
    made_nothing = all(map(is_by_product, stop.files)) and not stop.proof.figures
    return stop.status == "done" and kinds == {"unproved"} and made_nothing
