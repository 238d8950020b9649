"""A small auditor cannot fill in blanks. It does the task itself, and code fills them from what its script gave."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

from milepost.engine import auditor, dispatch
from milepost.engine.run import Run
from milepost.engine.thread import Thread
from milepost.features.small import fields
from milepost.features.small.dialogue import Attempt, Dialogue
from milepost.features.small.fields import Field
from milepost.features.small.results import Gist, holds, labelled, places_of
from milepost.features.small.views import disputed
from milepost.guest.text.numbers import printed
from milepost.models.small.script import calls_in
from milepost.proof import file_roles, tables
from milepost.proof.audit import Blanks, agrees
from milepost.proof.blind import said_by_the_user
from milepost.proof.case import digest
from milepost.proof.claims import Claim, Table
from milepost.proof.findings import Findings
from milepost.proof.wording import note
from milepost.record import Chart
from milepost.text import brief
from milepost.tools.base import Ending

TOOLS = ("python", "write_file")
_SORTS = {"sort_values", "sorted", "nlargest", "nsmallest", "sort"}


async def hold(run: Run, findings: Findings, actor: str) -> Thread:
    case = findings.case

    async def on_prose(thread: Thread, text: str) -> Ending:
        return Ending("done", text)

    def prompt(overview: str) -> str:
        goal = "\n\n".join(said_by_the_user(case))
        return run.prompt("small_task", overview={"plain": overview}, goal=goal, output_schema=None)

    tools = [dispatch.SANDBOX_TOOLS[name] for name in TOOLS]
    briefing = auditor.Briefing(run.prompt("small"), prompt, tools, on_prose)
    return await auditor.converse(run, case, digest((case.attempt, case.said)), actor, briefing)


async def compare(run: Run, findings: Findings, ours: Dialogue | None, theirs: Attempt, thread: str) -> None:
    """`ours` is None for an actor that writes no scripts."""
    attempt = ours.last_that_worked if ours else None
    request, wanted = "\n".join(findings.case.said), fields.fields_of(run.settings.output_schema)
    comparison = _Comparison(
        Blanks(findings), attempt or Attempt(), theirs, ours.request if ours else request, wanted
    )
    if ours and disputed(run) and ours.mended_from is not None and ours.latest:
        findings.notes.append(note("audit_outvoted"))
    elif attempt and theirs.code:
        await comparison.settle(thread)
        # A result that is the same as a flawed one has that flaw, whether or not its own code could be followed.
        for flaw in theirs.record.flaws if findings.has_confirmed else ():
            findings.flaws.setdefault(flaw.id, flaw)
    else:
        text = "\n".join([theirs.printout.text, *(file.text for file in theirs.written.values())])
        comparison.fill_from(findings.open_claims, text)


@dataclass
class _Comparison:
    blanks: Blanks
    ours: Attempt
    theirs: Attempt
    request: str
    wanted: list[Field]

    @property
    def findings(self) -> Findings:
        return self.blanks.findings

    async def settle(self, thread: str) -> None:
        """Each part is found the same, found to differ, or, as None, cannot be compared."""
        findings = self.findings
        files = [path for path in findings.texts if path and path not in findings.copies]
        await self._compare_tables(files, thread)
        outcomes = {path: self._file(path) for path in files}
        if not files or self.ours.was_put_in_words or self.wanted:
            outcomes[""] = self._fields() if self.wanted else self._answer()
        elif self.ours.remark(self.request) or self._open(""):
            # Nothing says that it was asked for, so another remark does not speak against it.
            outcomes[""] = (self._prints_the_same() and self._answer()) or None
        for path, same in outcomes.items():
            shown = any(c.file == path and c.status == "disputed" for c in findings.claims) or any(
                table.file == path and table.status == "disputed" for table in findings.tables
            )
            if same is False and not shown:
                findings.notes.append(note("audit_finds_otherwise", theirs=self._their(path)))
        if all(outcomes.values()):
            findings.answer_confirmed = True
            findings.found = self._their("") if "" in outcomes else ", ".join(outcomes)

    def fill_from(self, claims: list[Claim], text: str) -> None:
        """For claims whose names need no comparing."""
        theirs = [each.value for each in printed(text)]
        self._fill({claim: value for claim in claims for value in theirs if agrees(claim, value)})

    def _fill(self, values: Mapping[Claim, float]) -> None:
        keys = self.blanks.keys
        self.blanks.settle({keys[claim]: value for claim, value in values.items() if claim in keys})

    def _open(self, file: str) -> list[Claim]:
        return [claim for claim in self.findings.open_claims if claim.file == file]

    def _their(self, path: str) -> str:
        return brief((self.theirs.written.get(path) or self.theirs.printout).text, 200)

    def _gist(self, text: str) -> Gist:
        return Gist.of(text, f"{self.ours.own_code}\n{self.theirs.own_code}", self.request)

    async def _compare_tables(self, files: list[str], thread: str) -> None:
        """A small auditor fills in no cells, so short sheets and JSON are compared whole too."""
        findings = self.findings
        both = [path for path in files if path in self.theirs.written]
        for path, opened in (await findings.files.open(both)).items():
            outlines = opened.get("tables", [])
            if file_roles.suffix(path) == ".json" and not outlines and path in findings.case.files:
                whole = {"sheet": "", "small": True, "above": [], "span": (0, 0), "header": [], "rows": 0}
                outlines = [whole | {"digest": findings.case.files[path].digest}]
            if path not in findings.case.handed_in:
                known = {table.outline["sheet"] for table in findings.tables if table.file == path}
                findings.tables += [Table(path, each) for each in outlines if each["sheet"] not in known]
        await tables.compare(findings, [thread])
        for table in findings.tables:
            table.outline = table.outline | {"rows": table.comparison.get("rows", table.outline["rows"])}

    def _file(self, path: str) -> bool | None:
        findings = self.findings
        own = [table for table in findings.tables if table.file == path]
        if file_roles.suffix(path) in file_roles.PICTURES:
            return self._chart(path, own)
        if own and file_roles.suffix(path) not in file_roles.REPORTS - file_roles.TABLES:
            if any(table.comparison.get("only_theirs") or table.status == "disputed" for table in own):
                return False
            if any(table.status != "confirmed" for table in own):
                return None
            sorts = any(
                call.name in _SORTS for each in (self.ours, self.theirs) for call in calls_in(each.code)
            )
            if sorts and not all(table.comparison.get("in_order", True) for table in own):
                findings.notes.append(note("order_unconfirmed", file=path))
            return True
        if not (file := self.theirs.written.get(path)):
            return None
        a, b = self._gist(findings.texts[path]), self._gist(file.text)
        unconfirmed = self._figures(path, file.text, a.names | b.names)
        if a.names != b.names or not (holds(a.numbers, b.numbers) or holds(b.numbers, a.numbers)):
            return False
        return None if unconfirmed or not (a.numbers or a.names) else True

    def _chart(self, path: str, own: list[Table]) -> bool | None:
        a, b = _points(self.findings.case.trail.chart(path)), _points(self.theirs.chart(path))
        if not (a and b):
            return None
        if len(a) != len(b) or not all(
            x[0] == y[0] and math.isclose(x[1], y[1], rel_tol=1e-9, abs_tol=0.005 * (abs(x[1]) >= 1))
            for x, y in zip(a, b, strict=True)
        ):
            return False
        self._fill({claim: claim.stated.value for claim in self._open(path) if claim.stated.header})
        for table in own:
            table.status, table.by = "confirmed", "audit"
        return True

    def _fields(self) -> bool | None:
        ours = fields.read(self.wanted, self.findings.case.answer)
        theirs = fields.known(self.wanted, self.theirs.printout)
        if None in ours or None in theirs:
            return None
        if not fields.are_the_same(ours, theirs):
            return False
        self.fill_from(self._open(""), " ".join(map(str, theirs)))
        return True

    def _prints_the_same(self) -> bool:
        return self.ours.gist(self.request).overlaps(self.theirs.gist(self.request))

    def _answer(self) -> bool | None:
        answer, text = self.findings.case.answer, self.theirs.printout.text
        ours, theirs = self._gist(self.ours.printout.text), self._gist(text)
        same = self._prints_the_same()
        if self.theirs.written and not same:
            return False if text else None
        unconfirmed = self._figures("", text, ours.names | theirs.names)
        if not same:
            return False
        said = self._gist(answer).names & {"yes", "no"}
        said |= {name for name in ours.names | theirs.names if places_of(name, answer)}
        if said & ours.names - theirs.names and theirs.names:
            return False
        # A row that the answer picks from a longer list is the model's reading of it, which no script has made.
        picks = said - {name for name in said if places_of(name, self.request)} - {"yes", "no"}
        if (picks and not picks <= theirs.names <= said) or (theirs.names & {"yes", "no"}) - said:
            return None
        stated = list(printed(answer))
        has_figure = any(claim.status == "confirmed" and not claim.file for claim in self.findings.claims)
        has_figure |= any(holds(stated, [number]) for number in theirs.numbers)
        if len(theirs.numbers) > 2 * max(1, len(stated)) and not said:
            return None
        return None if unconfirmed or not (has_figure or said & theirs.names) else True

    def _figures(self, file: str, text: str, names: set[str]) -> list[Claim]:
        """A figure's blank takes the auditor's value under the same name. Returns those left unconfirmed."""
        theirs = [each for line in text.split("\n") for each in labelled(line, names)]
        rivals = {}
        for claim in self._open(file):
            at = claim.stated.numeral.start - claim.stated.offset
            own = next((label for each, label in labelled(claim.stated.line, names) if each.end > at), None)
            rivals[claim] = [each.value for each, its in theirs if not own or own <= its or its <= own]
        values = {claim: value for claim, own in rivals.items() for value in own if agrees(claim, value)}
        left = [claim for claim in rivals if claim not in values and not claim.may_be_a_label]
        confirmed, given = list(values), {each.value for each in printed(self.request)}
        for claim in left:
            free = {value for value in rivals[claim] if not any(agrees(each, value) for each in confirmed)}
            if len(free := free - given) == 1 and (len(left) == 1 or len(rivals[claim]) < len(theirs)):
                values[claim] = free.pop()
        self._fill(values)
        return left


def _points(chart: Chart | None) -> list[tuple[str, float]]:
    """A lone series may have any name."""
    every = chart.series if chart and chart.complete else ()
    return sorted(
        (f"{series.name * (len(every) > 1)}\0{label}", value)
        for series in every
        for label, value in zip(series.labels, series.values, strict=False)
        if value is not None
    )
