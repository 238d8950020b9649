"""Each claim of a small model's result, against what its auditor's script printed, saved and drew."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

from milepost.features.small import agreement, filling
from milepost.features.small.agreement import Gist
from milepost.features.small.dialogue import Attempt
from milepost.features.small.form import Form, find_form
from milepost.proof import file_roles, tables
from milepost.proof.audit import agrees
from milepost.proof.claims import Claim, Table
from milepost.proof.findings import Findings
from milepost.proof.wording import note, plain
from milepost.record import Chart
from milepost.text import brief

_SORTS = re.compile(r"\b(?:sort_values|sorted|nlargest|nsmallest|sort)\(")


@dataclass
class Comparison:
    findings: Findings
    ours: Attempt
    theirs: Attempt
    request: str
    auditor: str

    async def settle(self) -> None:
        """Each part is found the same, found to differ, or, as None, cannot be compared."""
        findings = self.findings
        files = [path for path in findings.texts if path and path not in findings.copies]
        await self._compare_tables(files)
        outcomes = {path: self._file(path) for path in files}
        reports_files = bool(files) and not any(not claim.file for claim in findings.open_claims)
        if not reports_files or self.ours.was_put_in_words:
            outcomes[""] = self._answer()
        for path, same in outcomes.items():
            shown = any(c.file == path and c.status == "disputed" for c in findings.claims) or any(
                table.file == path and table.status == "disputed" for table in findings.tables
            )
            if same is False and not shown:
                findings.notes.append(note("audit_finds_otherwise", theirs=self._their(path)))
        if all(outcomes.values()):
            findings.answer_confirmed = True
            findings.found = self._their("") if "" in outcomes else ", ".join(outcomes)

    def _their(self, path: str) -> str:
        file = self.theirs.written.get(path)
        return brief(file.text if file else agreement.printed(self.theirs), 200)

    async def _compare_tables(self, files: list[str]) -> None:
        """A small auditor fills in no cells, so short sheets and JSON are compared whole too."""
        findings = self.findings
        for path, opened in (
            await findings.files.open([p for p in files if p in self.theirs.written])
        ).items():
            outlines = opened.get("tables", [])
            if file_roles.suffix(path) == ".json" and not outlines and path in findings.case.files:
                whole = {"sheet": "", "small": True, "above": [], "span": (0, 0), "header": [], "rows": 0}
                outlines = [whole | {"digest": findings.case.files[path].digest}]
            if path not in findings.case.handed_in:
                known = {table.outline["sheet"] for table in findings.tables if table.file == path}
                findings.tables += [Table(path, each) for each in outlines if each["sheet"] not in known]
        await tables.compare(findings, [self.auditor])
        for table in findings.tables:
            table.outline = table.outline | {"rows": table.comparison.get("rows", table.outline["rows"])}

    def _file(self, path: str) -> bool | None:
        findings = self.findings
        own = [table for table in findings.tables if table.file == path]
        if file_roles.suffix(path) in file_roles.PICTURES:
            return self._chart(path, own)
        if own and file_roles.suffix(path) not in file_roles.REPORTS - file_roles.TABLES:
            if any(table.comparison.get("only_theirs") for table in own):
                return False
            if any(table.status != "confirmed" for table in own):
                return False if any(table.status == "disputed" for table in own) else None
            if _SORTS.search(self.ours.typed + self.theirs.typed) and not all(
                table.comparison.get("in_order", True) for table in own
            ):
                findings.notes.append(note("order_unconfirmed", file=path))
            return True
        if not (file := self.theirs.written.get(path)):
            return None
        a, b = self._gist(findings.texts[path]), self._gist(file.text)
        unconfirmed = self._figures(path, file.text, a.names | b.names)
        if a.names != b.names or not (
            agreement.holds(a.numbers, b.numbers) or agreement.holds(b.numbers, a.numbers)
        ):
            return False
        return None if unconfirmed or not (a.numbers or a.names) else True

    def _chart(self, path: str, own: list[Table]) -> bool | None:
        ours, theirs = self.findings.case.trail.chart(path), self.theirs.chart(path)
        if not (ours and theirs and ours.complete and theirs.complete and _points(ours) and _points(theirs)):
            return None
        a, b = _points(ours), _points(theirs)
        if len(a) != len(b) or not all(
            x[0] == y[0] and math.isclose(x[1], y[1], rel_tol=1e-9, abs_tol=0.005 * (abs(x[1]) >= 1))
            for x, y in zip(a, b, strict=True)
        ):
            return False
        for claim in self.findings.open_claims:
            if claim.file == path and claim.stated.header:
                claim.confirm("audit")
        for table in own:
            table.status, table.by = "confirmed", "audit"
        return True

    def _answer(self) -> bool | None:
        if form := find_form(self.request):
            return self._form(form)
        answer, text = self.findings.case.answer, agreement.printed(self.theirs)
        ours, theirs = self._gist(agreement.printed(self.ours)), self._gist(text)
        if self.theirs.written and not agreement.print_the_same(self.ours, self.theirs, self.request):
            return False if text else None
        unconfirmed = self._figures("", text, ours.names | theirs.names)
        if not agreement.print_the_same(self.ours, self.theirs, self.request):
            return False
        said = self._gist(answer).names & {"yes", "no"}
        said |= {name for name in ours.names | theirs.names if agreement.places_of(name, answer)}
        if said & ours.names - theirs.names and theirs.names:
            return False
        # A row that the answer picks from a longer list is the model's reading of it, which no script has made.
        picks = said - {name for name in said if agreement.places_of(name, self.request)} - {"yes", "no"}
        if (picks and not picks <= theirs.names <= said) or (theirs.names & {"yes", "no"}) - said:
            return None
        stated = agreement.numbers_in(answer)
        has_figure = any(claim.status == "confirmed" and not claim.file for claim in self.findings.claims)
        has_figure |= any(agreement.holds(stated, [number]) for number in theirs.numbers)
        if len(theirs.numbers) > 2 * max(1, len(stated)) and not said:
            return None
        return None if unconfirmed or not (has_figure or said & theirs.names) else True

    def _form(self, form: Form) -> bool | None:
        """Blank by blank, so that a right figure in a wrong place is not confirmed."""
        ours = filling.read_back(form, self.findings.case.answer)
        theirs = filling.from_output(form, self.theirs.output)
        if ours is None or None in theirs:
            return None
        for value, other in zip(ours, theirs, strict=True):
            if not filling.are_the_same(value, other or ""):
                return False
        for claim in self.findings.open_claims:
            if not claim.file:
                claim.confirm("audit")
        return True

    def _figures(self, file: str, text: str, names: set[str]) -> list[Claim]:
        """A figure is confirmed by the same value under the same name. Returns those that are not."""
        theirs = [each for line in text.split("\n") for each in agreement.labelled(line, names)]
        claims = [claim for claim in self.findings.open_claims if claim.file == file]
        rivals = {}
        for claim in claims:
            at = claim.stated.numeral.start - claim.stated.offset
            own = next(
                (label for end, _, label in agreement.labelled(claim.stated.line, names) if end > at), None
            )
            rivals[claim] = [v for _, v, its in theirs if not own or own <= its or its <= own]
            if any(agrees(claim, value) for value in rivals[claim]):
                claim.confirm("audit")
        left = [claim for claim in claims if claim.is_open and not claim.may_be_a_label]
        confirmed = [claim for claim in claims if not claim.is_open]
        for claim in left:
            free = {value for value in rivals[claim] if not any(agrees(each, value) for each in confirmed)}
            free -= {value for value, _ in agreement.numbers_in(self.request)}
            if len(free) == 1 and (len(left) == 1 or len(rivals[claim]) < len(theirs)):
                claim.status, claim.other = "disputed", plain(free.pop())
        return left

    def _gist(self, text: str) -> Gist:
        return Gist.of(text, f"{self.ours.typed}\n{self.theirs.typed}", self.request)


def _points(chart: Chart) -> list[tuple[str, float]]:
    """A lone series may have any name."""
    named = len(chart.series) > 1
    return sorted(
        (f"{series.name * named}\0{label}", value)
        for series in chart.series
        for label, value in zip(series.labels, series.values, strict=False)
        if value is not None
    )
