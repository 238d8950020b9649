"""What proof has found out about a result so far."""

from __future__ import annotations

from dataclasses import dataclass, field

from milepost.events import Json, Note
from milepost.proof.case import Case
from milepost.proof.claims import Claim, Table
from milepost.proof.deliverables import Deliverables
from milepost.record import Flaw
from milepost.store.trees import list_tree


@dataclass
class Findings:
    case: Case
    files: Deliverables
    notes: list[Note] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)
    """What each result says; "" is the answer."""
    claims: list[Claim] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    copies: dict[str, str] = field(default_factory=dict)
    """From a result to the one of which it is another format."""
    edited: dict[str, Json] = field(default_factory=dict)
    """What was changed in each workbook that came from an input."""
    flaws: dict[str, Flaw] = field(default_factory=dict)
    """Those that reach a claim."""
    assumed: list[Note] = field(default_factory=list)
    """What Milepost itself assumes, such as a mending of the data on a small model's behalf."""
    found: str = ""
    """The name, or the yes or no, that the auditor gave as the answer."""
    answer_confirmed: bool = False
    """The answer holds that name."""
    inputs: str = ""
    """The overview of the inputs that the auditor had."""
    method: str = ""
    """How the auditor says it worked."""
    unproved: dict[str, Note] = field(default_factory=dict)
    """Each milestone that no check has proved, and why."""
    broken: set[str] = field(default_factory=set)
    """The checks that fail at the end, or that pass only with their judge changed."""
    has_read_result: bool = False
    """A result is a table that was read, for which a feature answers."""

    def take_as_read(self, path: str, seq: int) -> None:
        """The file, as it was at the event `seq`, was read and not computed, and the caller's notes answer for it.

        The auditor gets it as an input. What is computed from it, or changed in it since, is audited as usual.
        """
        case = self.case
        tree = next((step.event.tree for step in reversed(case.ledger.steps) if step.event.seq < seq), None)
        if not tree or not (entry := list_tree(case.blobs, tree).get(path)) or not entry.digest:
            return
        case.read_tables[path] = entry
        if path in self.texts and path in case.files and case.files[path].digest == entry.digest:
            self.claims = [claim for claim in self.claims if claim.file != path]
            self.tables = [table for table in self.tables if table.file != path]
            self.has_read_result = True

    @property
    def open_claims(self) -> list[Claim]:
        return [claim for claim in self.claims if claim.is_open and claim.file not in self.copies]

    @property
    def has_confirmed(self) -> bool:
        statuses = [each.status for each in self.claims] + [each.status for each in self.tables]
        cited = any(
            each.code in ("citation_holds", "citations_hold", "documents_hold") for each in self.notes
        )
        return "confirmed" in statuses or self.answer_confirmed or cited or self.has_read_result

    @property
    def worked_in_turn(self) -> bool:
        """Whether any call has computed or read something since the turn began."""
        case = self.case
        return any(c.finished and c.finished.seq > case.begins and c.kind != "other" for c in case.calls)
