"""The files of this turn's result: that they exist and open, and what they say."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from milepost.events import Json, Note, ProofRan
from milepost.proof import file_roles
from milepost.proof.brief import matches
from milepost.proof.case import Case
from milepost.proof.file_names import names_in
from milepost.proof.wording import listed, note

MOST_FILES = 200
_MAY_BE_EMPTY = ("__init__.py", "conftest.py", "requirements.txt")
_WITH_CLAIMS = file_roles.REPORTS | file_roles.TABLES | file_roles.PICTURES | {".txt"}


@dataclass
class Deliverables:
    """Each is opened at most once."""

    case: Case
    reopened: frozenset[str] = frozenset()
    """Results of an earlier turn that are examined again."""
    _opened: dict[str, Json] = field(default_factory=dict)

    @cached_property
    def in_answer(self) -> list[str]:
        case = self.case
        return names_in(case.answer, {*case.files, *case.changes})

    @cached_property
    def results(self) -> list[str]:
        """What they hold is the run's claims. Files on the way to a result with a name are not among them."""
        case = self.case
        # An output that equals an input is a result too, unless that input was only moved.
        moved = {change.old.digest for change in case.changes.values() if change.old and not change.new}
        copied = [
            p
            for p in case.asked.outputs
            if p in case.changes and p in case.files and case.files[p].digest not in moved
        ]
        made = [
            p for p in dict.fromkeys([*case.made, *copied]) if p in case.turn_changes or p in self.reopened
        ]
        made = [path for path in made if file_roles.suffix(path) in _WITH_CLAIMS]
        asked = [path for path in made if path in case.asked.outputs or path in case.asked.named]
        if case.is_about_code:
            return [path for path in asked if not _belongs_to_a_program(path, case)]
        planned = names_in("\n".join(milestone.goal for milestone in case.milestones), made)
        named = [path for path in made if path in (*asked, *self.in_answer, *planned)]
        for_readers = file_roles.REPORTS | file_roles.PICTURES
        shown = [p for p in made if file_roles.suffix(p) in for_readers and not file_roles.is_glance(p)]
        others = [p for p in made if file_roles.suffix(p) in file_roles.TABLES and not (named or shown)]
        return list(dict.fromkeys([*named, *shown, *others]))

    @property
    def data_files(self) -> list[str]:
        case = self.case
        made = [path for path in case.made if path in case.turn_changes and not case.is_about_code]
        return [path for path in made if file_roles.suffix(path) in {*file_roles.TABLES, ".txt"}]

    def copied_from(self, path: str) -> str:
        """A result that one call wrote from the same text, in another format."""
        call = next((call for call in reversed(self.case.calls) if path in call.wrote), None)
        if not call or call.name != "write_report":
            return ""
        last = {each: c for c in self.case.calls for each in c.wrote if each in call.wrote}
        siblings = [each for each in self.results if last.get(each) is call]
        # A PDF keeps the least of a text's structure.
        first = min(siblings, key=lambda each: (file_roles.suffix(each) in (".pdf", ".pptx"), each))
        return "" if first == path else first

    async def open(self, paths: list[str]) -> dict[str, Json]:
        scratch = self.case.scratch
        if unread := [path for path in paths if path not in self._opened]:
            self._opened |= await scratch.call("deliverables.read", root=scratch.source, names=unread)
        return {path: self._opened[path] for path in paths}

    async def as_handed_in(self, path: str) -> Json:
        """The same file before the run or, for a new workbook or document, the one input that it may be made from."""
        case, suffix = self.case, file_roles.suffix(path)
        alike = [other for other in case.handed_in if file_roles.suffix(other) == suffix]
        saved_as = alike[0] if len(alike) == 1 and suffix in (".xlsx", ".xlsm", ".docx", ".pptx") else ""
        old = case.handed_in.get(path) or case.handed_in.get(saved_as)
        if not old or not old.digest:
            return {}
        folder, _, name = (await case.scratch.stage(old, suffix)).rpartition("/")
        opened: Json = (await case.scratch.call("deliverables.read", root=folder, names=[name]))[name]
        return opened


def _belongs_to_a_program(path: str, case: Case) -> bool:
    is_setting = file_roles.suffix(path) in (".json", ".txt") and not file_roles.is_data(path)
    is_page = file_roles.is_project_page(path) or (case.changed_code and path in case.handed_in)
    return is_setting or is_page or file_roles.is_test(path) or file_roles.is_test_setting(path)


async def prove(files: Deliverables) -> tuple[Note, ...]:
    case = files.case

    async def run() -> ProofRan:
        wanted = case.asked.outputs
        there = [path for path in dict.fromkeys([*wanted, *files.results]) if path in case.files]
        opened = await files.open(there[:MOST_FILES])
        notes = {path: _fault(case, path, opened.get(path, {})) for path in [*wanted, *opened]}
        faults = [
            fault for path, fault in notes.items() if fault and (path in wanted or fault.code != "empty")
        ]
        faults += [note("claimed_missing", file=path) for path in _only_in_the_answer(files)]
        if len(there) > MOST_FILES:
            faults.append(note("too_many_files", count=len(there), most=MOST_FILES))
        good = [path for path in wanted if path in case.changes and not notes[path]]
        return ProofRan(notes=(*([note("delivered", files=listed(good))] if good else []), *faults))

    about = case.ledger.version, case.asked.outputs, case.answer, case.assumptions, files.results
    return (await case.once("deliverables", about, run)).notes


def _only_in_the_answer(files: Deliverables) -> list[str]:
    """Files for a reader that the answer names, and that nothing else knows of."""
    case = files.case
    absent = [
        path
        for path in files.in_answer
        if file_roles.suffix(path) in _WITH_CLAIMS
        and path not in {*case.files, *case.changes, *case.asked.named, *case.asked.outputs}
        and not case.assumption_about(path)
    ]
    if not absent or case.is_about_code:
        return []
    return [path for path in absent if not any(call.ok and path in call.output for call in case.calls)]


def _fault(case: Case, path: str, opened: Json) -> Note | None:
    if path not in case.files:
        is_folder_or_glob = (
            any(other.startswith(f"{path.rstrip('/')}/") for other in case.changes) or "*" in path
        )
        if is_folder_or_glob and any(matches(other, path) for other in case.changes):
            return None
        if case.asked.declared:
            return note("missing", file=path)
        return None if case.assumption_about(path) else note("named_missing", file=path)
    if path not in case.changes:
        # The cause of a fault in one source file often lies in another.
        elsewhere = file_roles.is_source(path) and case.changed_code
        return None if elsewhere or case.assumption_about(path) else note("unchanged", file=path)
    if "error" in opened:
        return note("unreadable", file=path, cause=opened["error"])
    if opened.get("empty") and file_roles.name(path) not in _MAY_BE_EMPTY:
        return note("empty", file=path)
    return None
