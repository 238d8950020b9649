"""What the turns of a run have changed, and what they assumed in doing so."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import groupby, pairwise
from math import inf

from milepost.proof import file_roles
from milepost.proof.ledger import Ledger
from milepost.store.base import Blobs
from milepost.store.trees import Change, Entry, changes


def changes_in(ledger: Ledger, blobs: Blobs, steps: Iterable[int]) -> dict[str, Change]:
    """The run's own net changes to files and links over those steps."""
    net: dict[str, Change] = {}
    for outside, group in groupby((ledger.steps[n] for n in steps), lambda step: step.is_by_others):
        stretch = list(group)
        for change in () if outside else changes(blobs, stretch[0].before, stretch[-1].event.tree):
            old, new = _file(net.get(change.path, change).old), _file(change.new)
            kind = "changed" if old and new else "added" if new else "removed"
            net[change.path] = Change(change.path, kind, old, new)  # type: ignore[arg-type]
    return {path: change for path, change in sorted(net.items()) if change.old != change.new}


def assumptions_behind(files: Iterable[str], ledger: Ledger, blobs: Blobs) -> list[str]:
    """A file keeps its assumptions until a turn that lists its own changes the file, or settles a doubt about it."""
    behind: dict[str, list[str]] = {}
    for last, stop in pairwise([None, *ledger.answers, None]):
        after, until = last.seq if last else 0, stop.seq if stop else inf
        declared = ledger.declared(after, until)
        if declared is None and not behind:
            continue
        steps = (n for n, step in enumerate(ledger.steps) if after < step.event.seq < until)
        changed = [path for path in changes_in(ledger, blobs, steps) if not file_roles.is_by_product(path)]
        if declared is None:
            # A new file is made from what is there.
            behind = dict.fromkeys(changed, _joined(behind.values())) | behind
        elif changed:
            behind |= dict.fromkeys(changed, declared)
        elif last and stop:
            settled = {doubt.file for doubt in last.proof.doubts} - {
                doubt.file for doubt in stop.proof.doubts
            }
            behind |= {path: [*behind.get(path, ()), *declared] for path in settled if path}
    return _joined(behind.get(path, ()) for path in files)


def _joined(lists: Iterable[Iterable[str]]) -> list[str]:
    return list(dict.fromkeys(text for texts in lists for text in texts))


def _file(entry: Entry | None) -> Entry | None:
    return entry if entry and entry.kind != "folder" else None
