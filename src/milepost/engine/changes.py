"""What a run did to its workspace."""

from milepost.engine.state import RunState
from milepost.store.base import Blobs
from milepost.store.snapshots import Change, changes


def net_changes(blobs: Blobs, state: RunState) -> list[Change]:
    """The run's own changes to files and links, without what others did while it was stopped."""
    net: dict[str, Change] = {}
    for before, after in state.spans:
        for change in changes(blobs, before, after):
            old, new = net.get(change.path, change).old, change.new
            net[change.path] = Change(
                change.path, "changed" if old and new else "added" if new else "removed", old, new
            )
    return [
        change
        for _, change in sorted(net.items())
        if change.old != change.new
        and any(entry and entry.kind != "folder" for entry in (change.old, change.new))
    ]
