"""What a run holds of its user's, learnt from its log: inputs, secrets and memory."""

from __future__ import annotations

import hashlib
import io
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal

from milepost import events, secrets
from milepost.disk import chunks, disk_errors
from milepost.engine.core import Engine
from milepost.guest.text.encoding import detect
from milepost.proof.queries import query_in
from milepost.reports.leaving.contents import Part, parts_of
from milepost.reports.leaving.likeness import MOST_READ, Likeness, vocabulary
from milepost.reports.leaving.masks import Masks, masks_in
from milepost.reports.leaving.withholding import Withholder, source_run
from milepost.reports.leaving.words import words_of
from milepost.sandbox.project import secret_mask_of
from milepost.sandbox.project.secret_files import LARGEST, decoded, read_secrets
from milepost.sandbox.project.secret_mask import SecretMask
from milepost.sandbox.project.survey import is_private
from milepost.store.base import BlobInfo, Blobs, Damaged
from milepost.store.content import Area, ContentBlobs
from milepost.store.trees import Change, Entry, changes

Mark = Literal["secret", "memory", "input", "notebook", "sealed", "binary"]
_LEAST_READ, _LARGEST_SEARCHED = 4096, 256 << 20


class Overlay(ContentBlobs):
    """Reads what is `under` it too, and never writes there."""

    def __init__(self, under: Blobs) -> None:
        self._under = under
        self._own: dict[str, bytes] = {}

    def put(self, data: bytes) -> str:
        self._own[digest := hashlib.sha256(data).hexdigest()] = data
        return digest

    def open(self, digest: str) -> BinaryIO:
        return io.BytesIO(self._own[digest]) if digest in self._own else self._under.open(digest)

    def has(self, digest: str) -> bool:
        return digest in self._own or self._under.has(digest)

    def _save(self, area: Area, digest: str, data: bytes) -> None:
        raise TypeError("An overlay takes only whole files.")

    def _load(self, area: Area, digest: str) -> BinaryIO | None:
        return None

    def _exists(self, area: Area, digest: str) -> bool:
        return False

    def _remove(self, area: Area, digest: str) -> None:
        self._own.pop(digest, None)

    def _list(self, area: Area) -> Iterator[BlobInfo]:
        return iter(())


@dataclass(frozen=True)
class Findings:
    marks: frozenset[Mark]
    """`secret` and `memory` only where they cannot be masked, as in an archive."""
    digests: frozenset[str]
    """Of the file and of all that is packed in it."""


class PrivateData:
    def __init__(self, engine: Engine, run: str) -> None:
        self._engine, self._run = engine, run
        self._last: events.Event | None = None
        self._folder: Path | None = None
        self._is_second_hand = False
        self.blobs = Overlay(engine.blobs)
        """The run's, and the masked copies."""
        self.memory = Withholder()
        self.goal = ""
        self.inputs: set[str] = set()
        """Every path at which something arrived that the run did not make. It stays an input, however changed."""
        self.input_digests: set[str] = set()
        self.versions: defaultdict[str, dict[int, str]] = defaultdict(dict)
        """By path, each digest under the number of the snapshot that brought it."""
        self.writers: defaultdict[str, set[str]] = defaultdict(set)
        """By path, the calls that were at work when it was written."""
        self.delivered: dict[str, Entry] = {}
        """The files that came with a result, and that are still as they then were."""
        self._present: dict[str, Entry] = {}
        self._vocabularies: dict[str, frozenset[str]] = {}
        self._tree: str | None = None
        self._working: set[str] = set()
        self._public: set[str] = set()
        self._unread: list[str] = []
        self._likeness = Likeness()
        self._private: dict[str, str] = {}
        self._mask, self._folder_masks, self._surveys = SecretMask(), list[SecretMask](), 0
        self._findings: dict[tuple[str, bool], Findings] = {}
        self._masked: dict[tuple[str, bool], tuple[str, int]] = {}

    @property
    def has_inputs(self) -> bool:
        """A run that makes a skill or a recipe reads those of another."""
        return bool(self.inputs) or self._is_second_hand

    @property
    def masks(self) -> Masks:
        return self.memory.masks

    def is_outdated(self) -> bool:
        """As when the run was deleted and imported again."""
        if not (last := self._last):
            return False
        return list(self._engine.store.events(self._run, after=last.seq - 1, upto=last.seq)) != [last]

    def catch_up(self) -> None:
        known, was_at_rest = self._edition(), False
        for event in self._engine.store.events(self._run, after=self._last.seq if self._last else 0):
            self._learn(event)
            self._last = event
            was_at_rest |= isinstance(event, events.RunStarted | events.RunResumed | events.UserMessage)
        if was_at_rest and self._folder:
            self._learn_folder(self._folder)
        if known != self._edition():
            self._mask = SecretMask(read_secrets(self._private))
            self._findings.clear()
            self._masked.clear()

    def masked(self, text: str, *, memory: bool, masks: Masks | None = None) -> str:
        """Without secrets, and without notes from memory unless `memory` may stay."""
        masks = masks or self.masks
        if (clean := secrets.redact(self._without_values(text), by_shape=True)) != text:
            text = clean.replace(secrets.MASK, masks.secret)
        return text if memory else self.memory.without_notes(text, masks.memory)

    def without_inputs(self, text: str, is_in_sight: Callable[[str], bool]) -> str:
        return self._known_inputs().masked(text, self._public, is_in_sight, self.masks.input)

    def words_in(self, digest: str) -> frozenset[str]:
        if digest not in self._vocabularies:
            try:
                self._vocabularies[digest] = vocabulary(next(self._parts(digest)).text)
            except Damaged:
                return frozenset()
        return self._vocabularies[digest]

    def masked_copy(self, digest: str, *, memory: bool) -> tuple[str, int]:
        """Its digest in `blobs`, and its size. Raises Damaged."""
        if (digest, memory) not in self._masked:
            data = self._start_of(digest)
            clean = self._masked_bytes(data, memory) if len(data) <= _LARGEST_SEARCHED else data
            self._masked[digest, memory] = digest if clean == data else self.blobs.put(clean), len(clean)
        return self._masked[digest, memory]

    def findings(self, digest: str, *, compare: bool) -> Findings:
        """Only with `compare` is it held against the inputs, which means reading them. Raises Damaged."""
        if (digest, compare) not in self._findings:
            marks, digests = set[Mark](), set[str]()
            for number, part in enumerate(self._parts(digest)):
                digests.update([part.digest] if part.data and part.kind != "fixture" else [])
                marks.update(self._marks(part, packed=number > 0))
                if compare and "input" not in marks and self._is_input(part):
                    marks.add("input")
            self._findings[digest, compare] = Findings(frozenset(marks), frozenset(digests))
        return self._findings[digest, compare]

    def _start_of(self, digest: str) -> bytes:
        """All of it, unless it is too large to be searched."""
        with disk_errors("read a stored file"), self.blobs.open(digest) as source:
            data = b"".join(chunks(source, _LARGEST_SEARCHED + 1))
        if len(data) <= _LARGEST_SEARCHED and hashlib.sha256(data).hexdigest() != digest:
            raise Damaged(digest[:12])
        return data

    def _parts(self, digest: str) -> Iterator[Part]:
        yield from parts_of(data := self._start_of(digest))
        if len(data) > _LARGEST_SEARCHED:
            yield Part("", "sealed", data)

    def _learn_folder(self, folder: Path) -> None:
        """No snapshot has the files with secrets of a folder that is worked on in place."""
        settings = self._engine.settings
        hiding = settings.sandbox.model_copy(update={"show_secrets": False})
        if mask := secret_mask_of(folder, settings.model_copy(update={"sandbox": hiding})):
            # The first may know a value that has been replaced since.
            self._folder_masks = [*self._folder_masks[:1], mask]
            self._surveys += 1

    def _without_values(self, text: str) -> str:
        for mask in (self._mask, *self._folder_masks):
            text = mask.hide(text)
        return text

    def _edition(self) -> tuple[int, ...]:
        return self._surveys, len(self._private), len(self.input_digests), self.memory.edition

    def _learn(self, event: events.Event) -> None:
        self.memory.learn(event)
        match event:
            case events.RunStarted():
                self.goal = event.goal
                self._public.update(words_of(event.goal))
                self._folder, self._is_second_hand = (
                    self._engine.folders.workspace(event),
                    bool(source_run(event)),
                )
            case events.UserMessage():
                self._public.update(words_of(event.text))
            case events.RunStopped():
                self._public.update(words_of(event.answer))
                self.delivered |= {path: self._present[path] for path in event.files if path in self._present}
            case events.ToolStarted():
                self._working.add(event.call)
            case events.ToolFinished():
                self._working.discard(event.call)
                self._learn_query(query_in(event.data))
            case events.SnapshotTaken():
                arrived = self._tree is None or event.outside or event.uncertain
                for change in changes(self._engine.blobs, self._tree, event.tree):
                    self._learn_change(change, arrived, event.seq)
                self._tree = event.tree

    def _learn_change(self, change: Change, arrived: bool, seq: int) -> None:
        path, entry = change.path, change.new
        self.delivered.pop(path, None)
        self._present.pop(path, None)
        if change.lost:  # What came into that folder is not known, so all of it counts.
            self.inputs.add(f"{path}/")
        if not entry or entry.kind == "folder":
            return
        if arrived:
            self.inputs.add(path)
        else:
            self.writers[path] |= self._working
            self._present[path] = entry
        if entry.digest and entry.size:
            self.versions[path][seq] = entry.digest
            if path in self.inputs and entry.digest not in self.input_digests:
                self.input_digests.add(entry.digest)
                self._unread += [entry.digest] if arrived and ".git" not in path.split("/") else []
            self._learn_secrets(path, entry)

    def _learn_query(self, query: events.Json | None) -> None:
        """What a source gave is an input, though a call wrote it."""
        if not query or "source" not in query:
            return
        self._is_second_hand = True
        if path := query.get("path"):
            self.inputs.add(path)
            new = set(self.versions[path].values()) - self.input_digests
            self.input_digests |= new
            self._unread += new

    def _learn_secrets(self, path: str, entry: Entry) -> None:
        if entry.size <= LARGEST and is_private(path):
            with suppress(Damaged):
                self._private[f"{entry.digest}/{path}"] = decoded(self.blobs.get(entry.digest))

    def _known_inputs(self) -> Likeness:
        room = min(MOST_READ, max(_LEAST_READ, 2 * MOST_READ // max(len(self._unread), 1)))
        while self._unread:
            with suppress(Damaged):
                left = room
                for part in self._parts(self._unread[-1]):
                    if part.data and part.kind != "fixture":
                        self.input_digests.add(part.digest)
                        self._likeness.add(part.text, max(left, _LEAST_READ))
                        is_pdf = part.data.startswith(b"%PDF-")
                        self._likeness.is_blind |= is_pdf or part.kind in ("binary", "sealed")
                        left -= min(left, len(part.text))
            self._unread.pop()
        return self._likeness

    def _is_input(self, part: Part) -> bool:
        if part.kind in ("fixture", "notebook"):  # A notebook stays behind with the inputs in any case.
            return False
        likeness = self._known_inputs()
        return part.digest in self.input_digests or likeness.holds_a_copy(part.text)

    def _marks(self, part: Part, packed: bool) -> Iterable[Mark]:
        if part.kind == "notebook" or part.kind == "sealed" or part.kind == "binary":
            yield part.kind
        if part.kind == "document":
            text = part.text
        elif packed and part.kind not in ("archive", "picture", "sealed"):
            text = (
                encoding.decode(part.data) if (encoding := detect(part.data)) else part.data.decode("latin-1")
            )
        else:
            return
        has_own = is_private(part.name) and len(text) <= LARGEST and read_secrets({part.name: text}).files
        if has_own or self.masked(text, memory=True) != text:
            yield "secret"
        # A document's markup has sizes and ids of its own, which a note may have by chance.
        elif part.kind != "fixture" and self.memory.without_notes(text, "") != text:
            yield "memory"

    def _masked_bytes(self, data: bytes, memory: bool) -> bytes:
        if encoding := detect(data):
            words = "".join(self.masks)
            fits = words.encode(encoding.name, "replace").decode(encoding.name) == words
            masks = self.masks if fits else masks_in("en")
            clean = self.masked(text := encoding.decode(data), memory=memory, masks=masks)
            return data if clean == text else encoding.bom + clean.encode(encoding.name, "replace")
        return secrets.redact(self._without_values(data.decode("latin-1"))).encode("latin-1")
