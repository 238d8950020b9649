"""A whole run as it leaves in an export, and the account of what was left behind."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from milepost.disk import shown
from milepost.events import Event, RunStarted, RunStopped, SnapshotTaken, ToolFinished
from milepost.messages import Coded, coded
from milepost.reports.leaving.departure import Departure, Why
from milepost.reports.leaving.unshared import unshared
from milepost.reports.replacement import replaced_in
from milepost.store.base import Damaged
from milepost.store.trees import Entry, Listing, read_listing, write_listing

_MOST_NAMED = 10
_REASONS: dict[Why, str] = {
    "input": "bundle.left_input",
    "notebook": "bundle.left_notebook",
    "secret": "bundle.left_secret",
    "memory": "bundle.left_memory",
    "unreadable": "bundle.left_unreadable",
    "chosen": "bundle.left_chosen",
}


def named(paths: set[str]) -> str:
    first, more = ", ".join(map(shown, sorted(paths)[:_MOST_NAMED])), len(paths) - _MOST_NAMED
    return coded("bundle.and_more", names=first, more=f"{more:,}") if more > 0 else first


class WholeRun:
    """The snapshots of `log` are in the departure's blobs, and hold only what leaves."""

    def __init__(self, departure: Departure, log: Iterable[Event]) -> None:
        self._departure, self.blobs = departure, departure.blobs
        self.altered: dict[str, str] = {}
        """The code of what was masked in each file."""
        self.behind: defaultdict[Why, set[str]] = defaultdict(set)
        self._folders: dict[tuple[str, str], str] = {}
        self._tree = self._goal = ""
        self.unshared: dict[int, list[str]] = {}
        """By the number of a stop, the files that it or the goal names and that stay behind."""
        stored = list(log)
        self.replaced = replaced_in(self.blobs, stored)
        """From the stored snapshots, since a file that stays behind can have changed too."""
        self.log = list(map(self._event, stored))

    def alterations(self) -> list[Coded]:
        """For the receiver too. The names of the files that were kept back are not for them."""
        return [
            *(coded(code, name=shown(name)) for name, code in sorted(self.altered.items())),
            *(coded("bundle.left_lost", name=shown(name)) for name in sorted(self.behind["lost"])),
        ]

    def sentences(self) -> list[Coded]:
        return [
            *self.alterations(),
            *(
                coded(code, names=named(self.behind[why]))
                for why, code in _REASONS.items()
                if self.behind[why]
            ),
            *([coded("bundle.left_output")] * self._departure.is_guarded),
        ]

    def embedded(self, document: str, data: bytes) -> Entry | None:
        """What leaves of a picture that a document holds, as if it were a file."""
        return self._departure.file(document, Entry("file", self.blobs.put(data), size=len(data))).entry

    def _event(self, stored: Event) -> Event:
        event = self._departure.event(stored)
        if isinstance(event, RunStarted):
            self._goal = event.goal
        if isinstance(event, RunStopped) and isinstance(stored, RunStopped):
            self.unshared[event.seq] = unshared(stored, event, self._goal)
        if isinstance(event, SnapshotTaken):
            # A snapshot that is lost whole is given as the one before it.
            self._tree = self._folder(event.tree, "") or self._tree or write_listing(self.blobs, {})
            return event.model_copy(update={"tree": self._tree})
        if isinstance(event, ToolFinished):
            images = tuple(image for image in event.images if self._is_there(image.blob, event.call))
            blob = event.blob if event.blob and self._is_there(event.blob, event.call) else None
            return event.model_copy(update={"blob": blob, "images": images})
        return event

    def _is_there(self, digest: str, call: str) -> bool:
        try:
            self.blobs.get(digest)
        except Damaged:
            self.behind["lost"].add(f"the output of {call}")
            return False
        return True

    def _folder(self, digest: str, prefix: str) -> str:
        if (digest, prefix) not in self._folders:
            try:
                listing = read_listing(self.blobs, digest)
            except Damaged:
                self.behind["lost"].add(prefix or "a snapshot")
                return ""
            self._folders[digest, prefix] = write_listing(self.blobs, self._leaving(listing, prefix))
        return self._folders[digest, prefix]

    def _leaving(self, listing: Listing, prefix: str) -> Listing:
        kept: Listing = {}
        for name, entry in listing.items():
            path = prefix + name
            if entry.kind == "folder":
                digest = entry.digest and self._folder(entry.digest, f"{path}/")
                # The name of a folder of inputs can tell as much as they do.
                if digest != write_listing(self.blobs, {}) or not self._departure.is_guarded:
                    kept[name] = entry._replace(digest=digest)
                continue
            leaving, why = self._departure.file(path, entry)
            if leaving:
                kept[name] = leaving
            if why and (why == "lost" or not leaving):
                self.behind[why].add(path)
            elif leaving and leaving != entry:
                has_notes = self._departure.loses_notes(entry)
                self.altered[path] = "bundle.masked_memory" if has_notes else "bundle.masked_secret"
        return kept
