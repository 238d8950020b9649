"""A run as one audience may have it. Every way out takes its events, text and files from here."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple, TypeVar, cast

from pydantic import BaseModel

from milepost import events, secrets
from milepost.disk import shown
from milepost.engine.core import Engine
from milepost.errors import UsageError
from milepost.events import Event, Json, Proof
from milepost.messages import coded
from milepost.reports.leaving.fields import Use, sifted
from milepost.reports.leaving.private_data import PrivateData
from milepost.store.base import Damaged
from milepost.store.trees import Entry

E = TypeVar("E", bound=Event)
V = TypeVar("V", bound=BaseModel)
Why = Literal["chosen", "secret", "memory", "input", "notebook", "unreadable", "lost"]


@dataclass(frozen=True)
class Audience:
    """By default, a stranger: the result, and the files that the run made."""

    history: bool = False
    inputs: bool = False
    memory: bool = False
    leave_out: tuple[str, ...] = ()
    """Files or folders. Their copies stay behind too."""
    let_in: tuple[str, ...] = ()
    """Files that go although they would not. Secrets are taken out of these too."""


OWNER = Audience(history=True, inputs=True, memory=True)
"""The account's own holder, reached through someone else's service."""


class Fate(NamedTuple):
    entry: Entry | None
    """What leaves in the file's place, if anything does."""
    why: Why | None = None
    """Why it stays behind, or would have."""


@dataclass
class _Slot:
    private: PrivateData
    lock: threading.RLock = field(default_factory=threading.RLock)


@lru_cache(8)
def _slot(engine: Engine, run: str) -> _Slot:
    return _Slot(PrivateData(engine, run))


forget_all = _slot.cache_clear
"""Drop what this process has kept of runs' files."""


class Departure:
    """It goes by all that the log holds when it is made, so make a new one for later events."""

    def __init__(self, engine: Engine, run: str, audience: Audience) -> None:
        slot = _slot(engine, run)
        self.audience, self._lock = audience, slot.lock
        with self._lock:
            if slot.private.is_outdated():
                slot.private = PrivateData(engine, run)
            private = self._private = slot.private
            private.catch_up()
            self.blobs = private.blobs
            chosen = (
                [path for path in private.versions if self._is_chosen(path)] if audience.leave_out else []
            )
            self._chosen_digests = {digest for path in chosen for digest in private.versions[path].values()}
            self._hides_inputs = private.has_inputs and not audience.inputs
            self.is_guarded = self._hides_inputs or bool(audience.leave_out)
            """Whatever a step read or printed may be a piece of a file that stays behind."""
            edited = private.inputs.intersection(private.writers) if self._hides_inputs else set()
            self._unshown_calls = {
                call for path in (*chosen, *edited) for call in private.writers.get(path, ())
            }

    def check_paths(self) -> None:
        """A slip in a path must not pass for having left its file out."""
        with self._lock:
            paths = self._private.inputs | self._private.writers.keys()
        known = paths | {folder for path in paths for folder in _folders_of(path)}
        for path in (*self.audience.leave_out, *self.audience.let_in):
            if path not in known:
                raise UsageError(coded("file.not_in_run", path=shown(path)))

    def text(self, text: str, use: Use = "result") -> str:
        if use == "name":
            return secrets.redact(text, by_shape=True)
        with self._lock:
            text = self._private.masked(text, memory=self.audience.memory)
            if use != "work" or not self.is_guarded or not text:
                return text
            return self._private.without_inputs(
                text, lambda word: any(word in each for each in self._in_sight)
            )

    @cached_property
    def _in_sight(self) -> list[frozenset[str]]:
        """The words of each result's file that this audience gets. A mask would hide nothing of these."""
        leaving = (self.file(path, entry).entry for path, entry in self._private.delivered.items())
        return [self._private.words_in(e.digest) for e in leaving if e and e.kind == "file" and e.digest]

    def value(self, value: V, listed: Mapping[str, Use] | None = None) -> V:
        """Of what is no event, only what is `listed` leaves."""
        return sifted(value, self._as_read, self.is_guarded or not self.audience.history, listed)

    def _as_read(self, text: str, use: Use) -> str:
        """A key that Milepost itself holds was masked as the text was logged, with the mark that models know."""
        text = self.text(text, use)
        return text.replace(secrets.MASK, self._private.masks.secret) if use == "result" else text

    def event(self, event: E) -> E:
        with self._lock:
            if not self.audience.memory:
                event = self._private.memory.of(event)
            return self.value(cast(E, event.model_copy(update=self._changes(event))))

    def file(self, path: str, entry: Entry) -> Fate:
        with self._lock:
            try:
                why = self._why(path, entry)
                if why and (why in ("chosen", "secret") or path not in self.audience.let_in):
                    return Fate(None, why)
                if entry.kind != "file" or not entry.digest:
                    return Fate(entry, why)
                digest, size = self._private.masked_copy(entry.digest, memory=self.audience.memory)
            except Damaged:
                return Fate(entry._replace(digest=""), "lost")
            return Fate(entry if digest == entry.digest else entry._replace(digest=digest, size=size), why)

    def loses_notes(self, entry: Entry) -> bool:
        """Whether quotations from memory are masked in the file, and not only secrets."""
        with self._lock:
            with_notes = self._private.masked_copy(entry.digest, memory=True)
            return self._private.masked_copy(entry.digest, memory=self.audience.memory) != with_notes

    def files(self, entries: Mapping[str, Entry]) -> dict[str, Entry]:
        """Those that leave, with the folders that they are in."""
        fates = {path: self.file(path, entry) for path, entry in entries.items() if entry.kind != "folder"}
        kept = {path: fate.entry for path, fate in fates.items() if fate.entry}
        folders = {folder for path in kept for folder in _folders_of(path)}
        return {
            path: kept.get(path, entry) for path, entry in entries.items() if path in kept or path in folders
        }

    def is_input(self, path: str) -> bool:
        """By its history alone."""
        inputs = self._private.inputs
        return path in inputs or any(f"{folder}/" in inputs for folder in (".", *_folders_of(path)))

    def _is_chosen(self, path: str) -> bool:
        return any(each in self.audience.leave_out for each in (path, *_folders_of(path)))

    def _why(self, path: str, entry: Entry) -> Why | None:
        audience, private = self.audience, self._private
        if self._is_chosen(path):
            return "chosen"
        is_input = self.is_input(path) or entry.digest in private.input_digests
        has_content = entry.kind == "file" and bool(entry.digest)
        if is_input and not audience.inputs and not (has_content and path in audience.let_in):
            return "input"
        if not has_content:
            return None
        found = private.findings(entry.digest, compare=self._hides_inputs and not is_input)
        if found.digests & self._chosen_digests:
            return "chosen"
        if "secret" in found.marks:
            return "secret"
        if "notebook" in found.marks and not is_input and (self.is_guarded or not audience.history):
            return "notebook"
        if not audience.inputs and (is_input or "input" in found.marks):
            return "input"
        if "memory" in found.marks and not audience.memory and not is_input:
            return "memory"
        if not is_input and ("sealed" in found.marks or ("binary" in found.marks and self._hides_inputs)):
            return "unreadable"
        return None

    def _leaving(self, paths: Iterable[str], seq: int) -> tuple[str, ...]:
        """Of the paths that an event names, those whose files leave as they then were."""
        return tuple(path for path in paths if self.file(path, self._as_it_was(path, seq)).entry)

    def _as_it_was(self, path: str, seq: int) -> Entry:
        versions = self._private.versions.get(path, {})
        return Entry("file", next((versions[at] for at in reversed(versions) if at <= seq), ""))

    def _changes(self, event: Event) -> Json:
        match event:
            case events.SnapshotTaken():
                return {"changed": self._leaving(event.changed, event.seq)}
            case events.RunStopped():
                return {
                    "files": self._leaving(event.files, event.seq),
                    "proof": self._proof(event.proof, event.seq),
                }
            case events.ToolFinished() if event.blob and not self.is_guarded:
                try:
                    return {"blob": self._private.masked_copy(event.blob, memory=self.audience.memory)[0]}
                except Damaged:
                    return {}
        return self._without_readings(event) if self.is_guarded else {}

    def _without_readings(self, event: Event) -> Json:
        """These hold what was read in any form, so they are replaced and not searched."""
        mask = self._private.masks.input
        match event:
            case events.ToolFinished():
                return {"output": mask}
            case events.ThreadStarted():
                return {"prompt": f"{self._private.goal}\n\n{mask}"}
            case events.MessageAdded() if event.kind != "user":
                return {"text": mask}
            case events.Compacted() if event.summary:
                return {"summary": mask}
            case events.InputRequested() if event.host:  # These are what was about to be sent.
                return {"arguments": {}}
            case events.ToolStarted() | events.InputRequested() if event.call in self._unshown_calls:
                return {"arguments": {}}
            case events.ModelReplied(message=message):
                calls = tuple(
                    call.model_copy(update={"arguments": {}}) if call.label in self._unshown_calls else call
                    for call in message.calls
                )
                return {"message": message.model_copy(update={"calls": calls})}
        return {}

    def _proof(self, proof: Proof, seq: int) -> Proof:
        """A figure's source is a piece of an input, or of the history."""
        audience = self.audience
        shown = {"", *self._leaving({figure.file for figure in proof.figures} - {""}, seq)}
        # The words round a figure may hold half of what is masked in its file, and half is not recognised.
        entries = {path: self._as_it_was(path, seq) for path in shown - {""}}
        unmasked = {path for path, entry in entries.items() if self.file(path, entry).entry == entry}

        def has_excerpt(origin: str) -> bool:
            if origin in ("page", "goal"):
                return audience.history
            return not self.is_guarded and (audience.inputs if origin == "input" else audience.history)

        has_rows = audience.inputs and not self.is_guarded
        code = {
            label: text
            for label, text in proof.code.items()
            if audience.history and label not in self._unshown_calls
        }
        figures = tuple(
            figure.model_copy(
                update={
                    **({} if figure.file in unmasked else {"before": "", "after": ""}),
                    "excerpt": figure.excerpt if has_excerpt(figure.origin) else "",
                    "code": figure.code if figure.code in code else "",
                    "calculation": figure.calculation if has_rows else None,
                }
            )
            for figure in proof.figures
            if figure.file in shown
        )
        calculations = proof.calculations if has_rows else ()
        return proof.model_copy(update={"figures": figures, "code": code, "calculations": calculations})


def _folders_of(path: str) -> Iterator[str]:
    return (path[:end] for end, char in enumerate(path) if char == "/")
