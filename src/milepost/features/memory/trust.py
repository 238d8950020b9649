"""Whether a run may have been told what to remember by a text that the user did not write."""

from milepost.events import RunStarted, SnapshotTaken, UserMessage
from milepost.store.base import Blobs, Store
from milepost.store.trees import read_listing


def holds_files(store: Store, blobs: Blobs, started: RunStarted) -> bool:
    """Files that it did not make. A look at them is in its first prompt, so it need not have opened any."""
    for event in store.events(started.run):
        if isinstance(event, RunStarted | UserMessage) and event.files:
            return True
        if isinstance(event, SnapshotTaken) and (
            event.outside or event.uncertain or (event.seq == 2 and read_listing(blobs, event.tree))
        ):
            return True
    return False
