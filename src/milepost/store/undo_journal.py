"""Makes an undo all or nothing: it is written down first, and if it is cut short the next command finishes it."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from milepost.disk import disk_errors, write_whole
from milepost.errors import MilepostError
from milepost.events import SnapshotTaken
from milepost.messages import coded
from milepost.store.base import Blobs, Store, Writer
from milepost.store.reverting import Caution, Merges, UndoReport, undo
from milepost.store.snapshots import Snapshots
from milepost.store.trees import Entry


@dataclass
class Intent:
    folder: str
    spans: list[tuple[str, str]]
    """What is still to be taken back, the last first."""
    unseen: bool
    """Whether the log would take the undo's own changes for those of a call that was cut off."""
    withheld: Sequence[str] = ()
    in_place: bool = False
    force: bool = False
    aside: str = ""
    """The folder for what is taken away though no snapshot holds it."""
    holding: bool = False
    frozen: Sequence[str] = ()
    spared: Sequence[str] = ()
    merges: list[Merges] = field(default_factory=list)
    """Beside each of the spans."""
    v: int = 1


class UndoJournal:
    def __init__(self, home: Path, blobs: Blobs) -> None:
        self._folder, self._blobs = home / "undoing", blobs

    def carry_out(self, run: str, writer: Writer, intent: Intent, *, resumed: bool = False) -> UndoReport:
        total, folder, file = UndoReport(), Path(intent.folder), self._folder / f"{run}.json"
        while intent.spans:
            with disk_errors(f"note an undo in {self._folder}"):
                write_whole(file, json.dumps(asdict(intent)).encode())
            before, after = intent.spans.pop()
            merges = intent.merges.pop() if intent.merges else {}
            report = undo(
                self._blobs,
                before,
                after,
                folder,
                resumed=resumed,
                force=intent.force,
                aside=Path(intent.aside) if intent.aside else None,
                earlier=[tree for tree, _ in intent.spans],
                caution=(caution := Caution(intent.holding, list(intent.frozen), set(intent.spared))),
                merges={path: (Entry(*was), Entry(*now)) for path, (was, now) in merges.items()},
            )
            resumed, intent.holding, intent.frozen = False, caution.holding, caution.frozen
            intent.spared = sorted(caution.spared)
            total.add(report)
        if intent.unseen:
            with suppress(MilepostError):  # The disk may still be full.
                snapshots = Snapshots(self._blobs, folder, withheld=intent.withheld, in_place=intent.in_place)
                writer.append(SnapshotTaken(tree=snapshots.take(), outside=True))
        self.forget(run)
        return total

    def finish(self, run: str, writer: Writer) -> None:
        """Finish the run's undo, if one was cut short."""
        try:
            intent = Intent(**json.loads((self._folder / f"{run}.json").read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return
        try:
            self.carry_out(run, writer, intent, resumed=True)
        except MilepostError as error:
            raise MilepostError(coded("store.half_undone", run=run, cause=error)) from error

    def finish_all(self, store: Store) -> None:
        """One that cannot be finished now waits for a command on its own run, which says why."""
        for file in self._folder.glob("*.json"):
            with suppress(MilepostError, OSError):
                writer = store.claim(file.stem)
                try:
                    self.finish(file.stem, writer)
                finally:
                    writer.release()

    def forget(self, run: str) -> None:
        (self._folder / f"{run}.json").unlink(missing_ok=True)
