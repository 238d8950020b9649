"""A whole run as it leaves in an export, and the account of what was left behind."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from milepost.disk import shown
from milepost.events import Event, SnapshotTaken, ToolFinished
from milepost.reports.leaving.departure import Departure, Why
from milepost.reports.leaving.withholding import WITHHELD
from milepost.store.base import Damaged
from milepost.store.trees import Listing, read_listing, write_listing

_MOST_NAMED = 10
_REASONS: dict[Why, str] = {
    "input": "Left out, as inputs or copies of them: {}.",
    "notebook": "Left out, as notebooks, which hold what the steps printed: {}.",
    "secret": "Left out, for a secret that is packed inside: {}.",
    "memory": "Left out, for repeating memory: {}.",
    "unreadable": "Left out, as they cannot be looked into: {}.",
    "chosen": "Left out, as you asked: {}.",
}


class WholeRun:
    """The snapshots of `log` are in the departure's blobs, and hold only what leaves."""

    def __init__(self, departure: Departure, log: Iterable[Event]) -> None:
        self._departure, self.blobs = departure, departure.blobs
        self.altered: dict[str, str] = {}
        """What was masked in each file."""
        self.behind: defaultdict[Why, set[str]] = defaultdict(set)
        self._folders: dict[tuple[str, str], str] = {}
        self._tree = ""
        self.log = list(map(self._event, log))

    def sentences(self) -> list[str]:
        def named(paths: set[str]) -> str:
            more = f" and {len(paths) - _MOST_NAMED:,} more" * (len(paths) > _MOST_NAMED)
            return ", ".join(map(shown, sorted(paths)[:_MOST_NAMED])) + more

        is_guarded = self._departure.is_guarded
        return [
            *(f"Removed {what} from {shown(name)}." for name, what in sorted(self.altered.items())),
            *(
                f"Left out {shown(name)}: its stored copy is missing or damaged."
                for name in sorted(self.behind["lost"])
            ),
            *(reason.format(named(self.behind[why])) for why, reason in _REASONS.items() if self.behind[why]),
            *(["Left out what the steps read and printed, which may quote those files."] * is_guarded),
        ]

    def _event(self, stored: Event) -> Event:
        event = self._departure.event(stored)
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
                has_notes = WITHHELD.encode() in self.blobs.get(leaving.digest)
                self.altered[path] = "what came from memory" if has_notes else "a secret"
        return kept
