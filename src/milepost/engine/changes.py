"""What a run did to its workspace."""

from collections.abc import Callable, Iterable

from milepost.engine.state import RunState
from milepost.store.base import Blobs
from milepost.store.trees import Change, Entry, changes


def spans_since(earlier: RunState, state: RunState, *, foreign: bool = False) -> dict[int, tuple[str, str]]:
    """What `state` has added to the spans of the same run's `earlier` state, by their positions."""
    spans = {at: span for at, span in enumerate(state.spans) if foreign or at not in state.foreign}
    if earlier.tree is None:
        return spans
    last = len(earlier.spans) - 1
    return {last: (earlier.tree, spans[last][1])} | {at: span for at, span in spans.items() if at > last}


def net_changes(
    blobs: Blobs,
    state: RunState,
    spans: Iterable[tuple[str, str]] | None = None,
    without: Callable[[Blobs, Change, Entry | None], Entry | None] | None = None,
) -> list[Change]:
    """The run's own changes to files and links, without what others did.

    Another's edit between two changes of one file is left out only given `without`, which merges.
    """
    if spans is None:
        spans = (span for at, span in enumerate(state.spans) if at not in state.foreign)
    net: dict[str, Change] = {}
    for before, after in spans:
        for change in changes(blobs, before, after):
            old, new = net.get(change.path, change).old, change.new
            if without and (earlier := net.get(change.path)) and earlier.new != change.old:
                old = without(blobs, earlier, change.old) or old
            joined = Change(
                change.path, "changed" if old and new else "added" if new else "removed", old, new
            )
            net[change.path] = next((c for c in (net.get(change.path), change) if c and c.lost), joined)
    return [
        change
        for _, change in sorted(net.items())
        if change.lost
        or (change.old != change.new and any(e and e.kind != "folder" for e in (change.old, change.new)))
    ]
