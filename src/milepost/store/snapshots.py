"""Workspace snapshots: take them, compare them and put them back."""

from milepost.store.reverting import Caution, UndoReport, undo
from milepost.store.rewind import restore
from milepost.store.scan import MAX_FILE_BYTES, Snapshots
from milepost.store.trees import Change, Entry, changes, list_tree, reachable

__all__ = [
    "MAX_FILE_BYTES",
    "Caution",
    "Change",
    "Entry",
    "Snapshots",
    "UndoReport",
    "changes",
    "list_tree",
    "reachable",
    "restore",
    "undo",
]
