"""A run as proof sees it: what was asked, what was done to the files, and what is claimed."""

from __future__ import annotations

import hashlib
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from milepost.config.run import ProofSettings
from milepost.events import Brief, Milestone, ProofRan, RunStarted, RunStopped
from milepost.proof import file_roles, turns
from milepost.proof.brief import Asked, read_brief
from milepost.proof.ledger import Ledger
from milepost.proof.wording import kind_of, unfinished
from milepost.store.base import Blobs, OwnershipLost, Store
from milepost.store.trees import Change, Entry, changes, list_tree

if TYPE_CHECKING:
    from milepost.proof.calls import Call
    from milepost.proof.scratch import Scratch
    from milepost.proof.trail import Trail


@dataclass
class Case:
    started: RunStarted
    settings: ProofSettings
    ledger: Ledger
    milestones: Sequence[Milestone]
    """The leaves of the plan."""
    said: Sequence[str]
    """The goal, and all that the user has said since."""
    said_in_turn: Sequence[str]
    briefs: Sequence[Brief]
    """One for each turn."""
    begins: int
    """The number of this turn's first event."""
    answer: str
    blobs: Blobs
    store: Store
    scratch: Scratch
    record: Callable[[ProofRan], ProofRan]
    read_tables: dict[str, Entry] = field(default_factory=dict)
    """Files whose content was read from the inputs and not computed, as they were written. An auditor gets these."""

    async def once(
        self, kind: str, about: object, prove: Callable[[], Awaitable[ProofRan]], milestone: str | None = None
    ) -> ProofRan:
        """The logged result for the same things, or a new one. A proof that breaks down is a doubt."""
        key = digest(about)
        if (known := self.ledger.results.get((kind, key))) and not self._is_worth_another_try(known):
            return known
        try:
            result = await prove()
        except OwnershipLost:
            raise
        except Exception as error:
            result = ProofRan(notes=(unfinished(kind, error),))
        result = result.model_copy(update={"kind": kind, "key": key, "milestone": milestone})
        return self.record(result) if result.notes or result.data else result

    def _is_worth_another_try(self, result: ProofRan) -> bool:
        """It broke down, and the run has been resumed since it told the user so."""
        told = self.ledger.answers and self.ledger.answers[-1].seq > result.seq
        return bool(told) and any(kind_of(each) == "unfinished" for each in result.notes if each.doubt)

    @property
    def attempt(self) -> tuple[int, int]:
        """The turn, and how often it has been answered already."""
        return self.begins, sum(stop.seq > self.begins for stop in self.ledger.answers)

    @property
    def earlier_answers(self) -> list[RunStopped]:
        return [stop for stop in self.ledger.answers if stop.seq < self.begins]

    @cached_property
    def assumptions(self) -> list[str]:
        """The choices behind the files that the run has made, and behind this turn's answer."""
        declared = self.ledger.declared(self.begins) or []
        if not self.earlier_answers or not self.ledger.assumptions or self.is_about_code:
            return declared
        return list(dict.fromkeys([*turns.assumptions_behind(self.made, self.ledger, self.blobs), *declared]))

    def assumption_about(self, name: str) -> str:
        """In any turn, the latest that names a flaw or a file."""
        texts = [text for _, texts in self.ledger.assumptions.values() for text in texts if name in text]
        return texts[-1] if texts else ""

    def changes_in(self, steps: Iterable[int]) -> dict[str, Change]:
        return turns.changes_in(self.ledger, self.blobs, steps)

    def worked_in(self, steps: Iterable[int]) -> bool:
        """The notebook that records each Python call is no work on the files."""
        return not all(map(file_roles.is_by_product, self.changes_in(steps)))

    @cached_property
    def changes(self) -> dict[str, Change]:
        own = self.changes_in(range(len(self.ledger.steps)))
        if not any(step.is_by_others for step in self.ledger.steps):
            return own
        # What the user has replaced or removed since is theirs again.
        return {path: change for path, change in own.items() if self.files.get(path) == change.new}

    @cached_property
    def turn_changes(self) -> dict[str, Change]:
        """Since the last answer of an earlier turn."""
        if not self.earlier_answers:
            return self.changes
        last = self.earlier_answers[-1].seq
        own = self.changes_in(n for n, step in enumerate(self.ledger.steps) if step.event.seq > last)
        return {path: change for path, change in own.items() if self.files.get(path) == change.new}

    @property
    def only_talks(self) -> bool:
        """It is a follow-up that has changed no file."""
        return bool(self.earlier_answers) and all(map(file_roles.is_by_product, self.turn_changes))

    @cached_property
    def changed_by_others(self) -> list[str]:
        """Since the last answer of an earlier turn, of the files that it may have rested on."""
        last = self.earlier_answers[-1].seq
        steps = [step for step in self.ledger.steps if step.event.seq > last]
        if not any(step.is_by_others for step in steps):
            return []
        return [
            change.path
            for change in changes(self.blobs, steps[0].before, self.ledger.tree)
            if not file_roles.is_by_product(change.path) and change.path not in self.turn_changes
            if (change.old and change.old.kind != "folder") or file_roles.is_source(change.path)
        ]

    @cached_property
    def meant_tests(self) -> list[str]:
        """Changed as the user's words call for, by a reader's word, and not changed again."""
        found = (
            each.data["digests"] for (kind, _), each in self.ledger.results.items() if kind == "meant_tests"
        )
        meant = {pair for digests in found for pair in digests.items()}
        return [
            path for path, change in self.changes.items() if change.new and (path, change.new.digest) in meant
        ]

    @cached_property
    def files(self) -> dict[str, Entry]:
        listed = list_tree(self.blobs, self.ledger.tree) if self.ledger.tree else {}
        return {path: entry for path, entry in listed.items() if entry.kind != "folder"}

    @cached_property
    def handed_in(self) -> dict[str, Entry]:
        before = self.files | {path: change.old for path, change in self.changes.items()}
        return {path: entry for path, entry in before.items() if entry}

    @cached_property
    def made(self) -> list[str]:
        """What the run wrote and left. What it only moved, copied or downloaded is not its work."""
        written = [
            (path, change.new)
            for path, change in self.changes.items()
            if change.new and change.new.kind == "file" and not file_roles.is_by_product(path)
        ]
        given = {entry.digest for entry in self.handed_in.values() if entry.size} if written else set()
        made = [path for path, entry in written if not entry.digest or entry.digest not in given]
        return [path for path in made if path not in self.snapshots or self._is_handed_over(path)]

    @cached_property
    def snapshots(self) -> set[str]:
        """Files that are still as a source gave them."""
        if not self.ledger.last_call:
            return set()
        last = {path: call for call in self.calls for path in call.wrote}
        return {path for path, call in last.items() if call.query and call.query.get("path") == path}

    def _is_handed_over(self, path: str) -> bool:
        """A query may do the whole job, and then its rows are the result."""
        return path in (*self.asked.outputs, *self.asked.named) or file_roles.named_in(self.answer, path)

    @cached_property
    def asked(self) -> Asked:
        return read_brief(self)

    @cached_property
    def changed_code(self) -> bool:
        return any(file_roles.is_source(path) and change.old for path, change in self.changes.items())

    @cached_property
    def is_about_code(self) -> bool:
        """The work is a program, and not a script on the way to a result."""
        if self.changed_code or any(map(file_roles.is_source, self.asked.outputs)):
            return True
        tested = any(file_roles.runs_tests(command) for command in self.commands)
        return tested and any(map(file_roles.is_source, self.made))

    @property
    def users_checks_decide(self) -> bool:
        """They define done for the goal, or for the work in hand when they were set, but not for later changes."""
        is_later = self.ledger.are_old(self.started.checks, self.begins) and self.is_about_code
        return bool(self.started.checks) and not (is_later and not self.only_talks)

    @property
    def commands(self) -> list[str]:
        """Every check, the user's first."""
        return list(dict.fromkeys([*self.started.checks, *(m.check for m in self.milestones if m.check)]))

    @cached_property
    def calls(self) -> list[Call]:
        from milepost.proof.calls import read_calls

        return read_calls(self.store.events(self.started.run), self.ledger, self.blobs)

    @cached_property
    def trail(self) -> Trail:
        from milepost.proof.trail import Trail

        return Trail(call.finished for call in self.calls if call.finished)

    def text_of(self, entry: Entry | None) -> str:
        """The start of a stored file, good enough to look for keywords in."""
        if not entry or not entry.digest:
            return ""
        with self.blobs.open(entry.digest) as stream:
            return stream.read(2**20).decode(errors="replace")


def digest(about: object) -> str:
    return hashlib.sha256(ascii(about).encode()).hexdigest()[:16]
