"""One owner's facts, procedures and archive of past runs."""

from __future__ import annotations

import builtins
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from milepost.config import Settings, paths
from milepost.disk import disk_errors
from milepost.errors import MilepostError, UsageError
from milepost.events import ToolFinished, ToolStarted
from milepost.features.memory import entries, files, forgetting
from milepost.features.memory.entries import ARCHIVE, TURN, USER, Entry
from milepost.messages import coded
from milepost.store.base import Store, UnknownRun

LONGEST_ENTRY = 4000


@dataclass(frozen=True)
class Found:
    entries: list[Entry]
    degraded: str = ""
    """A sentence to pass on when embeddings should have been used and were not."""


class Memory:
    """With `everywhere`, a method covers all of the owner's projects and not only this one."""

    def __init__(self, owner: str, project: str | Path | None, settings: Settings) -> None:
        self.owner, self.settings = owner, settings
        self.project = Path(project).resolve() if project else None
        self.root = paths.owner_home(owner) / "memory"
        self.scopes = [USER, *([entries.project_scope(self.project)] if self.project else [])]

    def list(self, *, everywhere: bool = False, archive: bool = False) -> builtins.list[Entry]:
        """Facts and procedures or, with `archive`, past runs. Newest first."""
        scopes = [ARCHIVE] if archive else [USER, "projects"] if everywhere else self.scopes
        found = (
            entries.read(self.root, Path(item.path))
            for folder in self._folders(scopes)
            for item in entries.listing(folder)[0]
        )
        return sorted(filter(None, found), key=lambda entry: entry.date, reverse=True)

    def search(self, query: str, *, limit: int = 5, everywhere: bool = False) -> Found:
        """Searches the project's past runs too. It blocks, so async code calls it through `asyncio.to_thread`."""
        if not query.strip():
            raise UsageError(coded("memory.empty_query"))
        if not self.root.is_dir():
            return Found([])
        from milepost.features.memory.index import with_index

        scopes = None if everywhere else [*self.scopes, entries.origin(str(self.project or ""))]
        return Found(*with_index(self.root, self.settings.memory, lambda i: i.search(query, scopes, limit)))

    def show(self, name: str) -> Entry:
        """The entry with this id, or with an id that starts so, in any project."""
        items = [
            Path(item.path)
            for folder in self._folders([USER, "projects", ARCHIVE])
            for item in entries.listing(folder)[0]
            if name and item.name.startswith(name)
        ]
        items = [path for path in items if path.stem == name] or items
        runs = {path.stem for path in items}
        items = [path for path in items if path.stem.rpartition(TURN)[0] not in runs]
        if len(items) > 1:
            raise UsageError(coded("memory.ambiguous", name=repr(name), count=len(items)))
        if not items or not (entry := entries.read(self.root, items[0])):
            raise UsageError(coded("memory.unknown", name=repr(name)))
        return entry

    def evidence(self, entry: Entry, store: Store) -> tuple[ToolStarted, ToolFinished] | None:
        """The call that an entry cites. None if it cites none, or the run has been deleted."""
        try:
            if not entry.call or store.summary(entry.run).owner != self.owner:
                return None
        except UnknownRun:
            return None
        started = None
        for event in store.events(entry.run):
            if isinstance(event, ToolStarted) and event.call == entry.call:
                started = event
            elif started and isinstance(event, ToolFinished) and event.call == entry.call:
                return started, event
        return None

    def add(
        self,
        text: str,
        *,
        layer: Literal["fact", "procedure"] = "fact",
        scope: Literal["user", "project"] = "user",
        run: str = "",
        call: str = "",
        untrusted: bool = False,
        from_files: bool = False,
    ) -> Entry:
        """Store an entry. The same text in the same layer and scope is stored once.

        One that may be `from_files` is untrusted, and only this project finds it until it is approved.
        """
        files.require_learning(self.settings)
        text = _checked(text)
        if layer not in ("fact", "procedure") or scope not in ("user", "project"):
            raise UsageError(coded("memory.layer"))
        if scope == "project" and not self.project:
            raise UsageError(coded("memory.no_project"))
        if not run:
            forgetting.lift(self.root, text)
        elif forgetting.is_barred(self.root, text):
            raise UsageError(coded("memory.removed"))
        place = f"{USER if scope == 'user' else self.scopes[-1]}/{layer}s"
        name, date = files.digest(f"{place} {text}"), files.now()
        while twin := self._stored(place, name):
            if twin.text == text:
                return twin
            # A person has edited the first entry with this text, and that edit must last.
            name = files.digest(name)
        path = str(self.root / place / date[:7] / f"{name}.md")
        project = str(self.project or "") if scope == "project" or from_files else ""
        entry = Entry(name, text, layer, scope, date, path, project, run, call, untrusted or from_files)
        entries.save(entry)
        return entry

    def approve(self, name: str) -> Entry:
        """Record that a person has read an untrusted entry, which lets it into the prompt."""
        files.require_learning(self.settings)
        entry = replace(self.show(name), untrusted=False)
        entries.save(entry)
        return entry

    def edit(self, name: str, text: str) -> Entry:
        """A person's correction. It no longer cites a run, which showed the old text."""
        files.require_learning(self.settings)
        old, text = self.show(name), _checked(text)
        if old.layer == "archive":
            raise UsageError(coded("memory.past_run"))
        if text == old.text:
            return old
        echoes = self._retract(old)
        forgetting.lift(self.root, text)
        entries.save(new := replace(old, text=text, date=files.now(), run="", call="", untrusted=False))
        self._remove(echoes)
        return new

    def forget(self, name: str) -> Entry:
        """A past run goes with its follow-ups, and a fact with the past runs that tell it."""
        files.require_learning(self.settings)
        entry = self.show(name)
        self._remove([*self._retract(entry), entry])
        return entry

    def from_runs(self, runs: Collection[str]) -> builtins.list[Entry]:
        return [e for e in (*self.list(everywhere=True), *self.list(archive=True)) if e.run in runs]

    def erase(self, runs: Collection[str]) -> None:
        """Remove all that these runs left, even while learning is switched off."""
        self._remove(self.from_runs(runs))

    def _retract(self, entry: Entry) -> builtins.list[Entry]:
        """Bar the entry's return, and give the past runs that must go with it."""
        archive = self.list(archive=True)
        if entry.layer == "archive":
            echoes = [past for past in archive if entry.id in (past.id, past.id.rpartition(TURN)[0])]
            barred = {entry.id}
        else:
            echoes = forgetting.echoes(entry, archive)
            barred = {entry.text, entry.run, *(past.run for past in echoes)}
        for what in barred - {""}:
            forgetting.bar(self.root, what)
        return echoes

    def _remove(self, doomed: builtins.list[Entry]) -> None:
        from milepost.features.memory.index import with_index

        for entry in doomed:
            with disk_errors(f"delete {entry.path}"):
                Path(entry.path).unlink(missing_ok=True)
        if (self.root / ".index").is_dir():
            writing = self.settings.memory.model_copy(update={"learn": True})
            with_index(self.root, writing, lambda index: index.purge())

    def reindex(self) -> bool:
        """Look at every file, fetch the embedding model and embed what is new. False if there is no embedder."""
        from milepost.features.memory.index import with_index
        from milepost.search import embeddings

        patient = self.settings.memory.model_copy(update={"embedding_timeout": 86_400})
        with_index(self.root, patient, lambda index: index.refresh(thorough=True))
        if not embeddings.wanted(patient):
            return False
        embeddings.fetch(patient)
        try:
            with_index(self.root, patient, lambda index: index.embed_all())
        except embeddings.Degraded as reason:
            raise MilepostError(coded("memory.not_indexed", reason=reason)) from None
        return True

    def _folders(self, scopes: builtins.list[str]) -> Iterator[Path]:
        for scope in scopes:
            yield from entries.folders_under(self.root / scope)

    def _stored(self, place: str, name: str) -> Entry | None:
        months = entries.listing(self.root / place)[1]
        return next(filter(None, (entries.read(self.root, Path(m.path, f"{name}.md")) for m in months)), None)


def _checked(text: str) -> str:
    text = files.decode(text.replace("\0", "").encode(errors="replace")).strip()
    if not text or len(text) > LONGEST_ENTRY:
        raise UsageError(coded("memory.length", most=f"{LONGEST_ENTRY:,}"))
    files.refuse_secrets(text)
    return text
