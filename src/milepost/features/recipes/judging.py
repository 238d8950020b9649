"""Hands a recipe's result to the proof package, so that its verdict is reached as any run's is."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast

from milepost.events import Json, Note, Proof, ToolFinished, Verdict
from milepost.features.recipes import assumptions, causes, listings, second_program, settling, sliding
from milepost.features.recipes.blanks import Filling
from milepost.features.recipes.format import Recipe
from milepost.features.recipes.sandbox import INPUTS, Outcome, RecipeSandbox
from milepost.features.recipes.second_program import Values
from milepost.features.recipes.topics import topics_of
from milepost.proof import explanations, file_roles, receipt, result, tables, verdict
from milepost.proof.audit import places_of
from milepost.proof.calls import Call
from milepost.proof.case import Case
from milepost.proof.claims import Claim, Table
from milepost.proof.deliverables import Deliverables
from milepost.proof.findings import Findings
from milepost.proof.ledger import Ledger
from milepost.proof.wording import note

ASKED = ".asked"
"""Under it, each auditor's program has the results of its own queries."""
_EDITED = (".xlsx", ".xlsm", ".docx", ".pptx")


class _Files(Deliverables):
    copies: Mapping[str, str] = {}

    def copied_from(self, path: str) -> str:
        return self.copies.get(path, "")


@dataclass
class Judgement:
    box: RecipeSandbox
    recipe: Recipe
    ready: Recipe
    """The same, with its blanks filled in."""
    paths: Mapping[str, str]
    outcome: Outcome
    values: Values = field(default_factory=Values)
    unsure: list[Claim | Table] = field(default_factory=list)
    """These differ from the auditor's, which may be of something else. A check of other figures cannot settle that."""

    async def read(self) -> None:
        """The result as claims, with the flaws that the record found behind them."""
        context, outcome, outputs = self.box.context, self.outcome, self.ready.manifest.outputs
        ended = ToolFinished(
            call=context.call,
            name="python",
            outcome="ok",
            output=outcome.said,
            seq=1,
            data={"record": outcome.record},
        )
        call = Call(
            context.call,
            "python",
            "code",
            self.ready.script,
            outcome.said,
            wrote=tuple(outcome.digests),
            finished=ended,
        )
        case = Case(
            started=context.started.model_copy(update={"checks": ()}),
            settings=context.settings.proof,
            ledger=Ledger(),
            milestones=(),
            said=[self.ready.manifest.goal],
            said_in_turn=(),
            briefs=(),
            begins=0,
            answer=outcome.said,
            blobs=context.blobs,
            store=context.store,
            scratch=cast(Any, None),
            record=lambda found: found,
        )
        # What a run's case works out from its log is known here.
        vars(case).update(calls=[call], is_about_code=False)
        self.findings = findings = Findings(case, files := _Files(case), texts={"": outcome.said})
        files.copies, given = outcome.copies, {}
        for path, opened in outcome.opened.items():
            is_a_result = (
                path in outputs or file_roles.suffix(path) in file_roles.REPORTS | file_roles.PICTURES
            )
            if is_a_result and "error" not in opened and not opened.get("empty"):
                before = await self._as_handed_in(path)
                given[path] = before.get("text", "")
                result.take_in(findings, path, opened, before)
        result.find_claims(findings, given)
        self.keys = second_program.keys_of(findings, self.recipe, outputs)
        self.topics = topics_of(findings.claims, "\n".join(self.ready.work.values()))

    async def audit(self) -> None:
        """Each program works in a folder that has the inputs and nothing of the script's."""
        for name, text in self.ready.audit.items():
            folder, own = (
                f".audit-{name}",
                [q.path for q in self.ready.manifest.audit_queries if q.audit == name and q.path],
            )
            await self.box.call(
                "lay", source=INPUTS, target=folder, names=[p for p in self.paths.values() if p not in own]
            )
            await self.box.call("move", source=f"{ASKED}/{name}", target=folder, copy=True) if own else None
            found = await self.box.audit(self.ready, name, text, self.paths, folder)
            self.values.add(name, found.get("values", ()))
            for number, rows in enumerate(self.box.told.get(name, ()), 1):
                self.values.add_rows(name, f"query{number}", rows)
            self.values.errors += found["errors"]

    async def compare_tables(self) -> set[str]:
        """Returns the programs that saved one."""
        used = set()
        for table in self.findings.tables:
            for name in self.ready.audit:
                theirs = [
                    f".audit-{name}/{path}"
                    for path in places_of(table)
                    if path not in self.paths.values() or self._changed(name, path)
                ]
                about = {"sheet": table.outline["sheet"], "points": table.outline.get("points")}
                if found := await self.box.call("compare", ours=table.file, theirs=theirs, **about):
                    if self._may_be_of_something_else(table, found):
                        table.comparison = found
                        self.unsure.append(table)
                    else:
                        tables.settle(self.findings, table, found)
                    used.add(name)
                    break
        return used

    def name_of(self, table: Table) -> str:
        """The same in every month."""
        outputs, beside = (
            self.ready.manifest.outputs,
            [t for t in self.findings.tables if t.file == table.file],
        )
        return f"{second_program.name_of(table.file, outputs)} {beside.index(table) + 1}"

    def settle(self) -> None:
        findings, manifest = self.findings, self.recipe.manifest
        listings.confirm(self.keys, manifest.listings, self.values)
        self.unsure += settling.settle(findings, self.keys, self.topics, manifest.places, self.values)
        sliding.confirm(self.keys, manifest.places, self.values)
        second_program.settle_names(findings, manifest.names, self.values)
        for table in findings.tables:
            own = [claim for claim in findings.claims if claim.file == table.file and claim.status != "label"]
            if table.is_small and not table.comparison and not any(claim.is_open for claim in own):
                confirmed = own and all(claim.status == "confirmed" for claim in own)
                table.status, table.by = "confirmed" if confirmed else "label", "audit"
        verdict.carry_over(findings)
        self._drop_asides()

    @property
    def is_open(self) -> bool:
        return bool(self.findings.open_claims) or any(
            each.status == "unchecked" for each in self.findings.tables
        )

    def _drop_asides(self) -> None:
        """Where it prints amounts that the saved run did not state, only its lines with results are the answer."""
        claims = [claim for claim in self.findings.claims if not claim.file and claim.origin != "goal"]
        wanted = {claim.stated.line for claim in claims if claim.status != "label"}
        if any(c.stated.line not in wanted and not c.stated.is_bare for c in claims):
            lines = (line for line in self.outcome.printed.split("\n") if line in wanted)
            self.outcome = replace(self.outcome, printed="\n".join(lines))

    def confirm_by_check(self) -> None:
        for claim in self.findings.open_claims:
            if claim not in self.unsure:
                claim.confirm("check")
        for table in self.findings.tables:
            if table.status == "unchecked" and table not in self.unsure:
                table.status, table.by = "confirmed", "check"
        verdict.carry_over(self.findings)

    def conclude(self, notes: Sequence[Note], filling: Filling, *, checked: bool) -> tuple[Verdict, Proof]:
        """`checked` says that a check has passed which fails on other figures."""
        findings, manifest = self.findings, self.ready.manifest
        language = receipt.language_of(manifest.goal)
        reasons = {
            flaw.id: reason
            for flaw in findings.flaws.values()
            if (reason := manifest.flaws.get(f"{flaw.kind} {flaw.column}".strip())) is not None
        }
        chosen = [f"{flaw} {assumptions.told(filling, text, language)}" for flaw, text in reasons.items()]
        others = (text for text in manifest.assumptions if not any(text in each for each in reasons.values()))
        told = [assumptions.told(filling, text, language) for text in others]
        findings.case.ledger.assumptions[""] = 1, [*chosen, *told]
        findings.notes += notes
        if self.is_open and self.values.errors:
            findings.notes.append(note("recipe_audit_failed", cause=causes.of_program(self.values.errors[0])))
        elif sliding.slid(self.keys, manifest.places):
            findings.notes.append(note("recipe_audit_slid"))
        if not (findings.has_confirmed or checked or self.is_open or verdict.doubts(findings)):
            findings.notes.append(note("nothing_checked"))
        found = verdict.conclude(findings, planned=False)
        proof = receipt.write(found.notes, language, found.verdict, found.assumptions)
        return found.verdict, explanations.with_figures(proof, findings)

    def _may_be_of_something_else(self, table: Table, comparison: Json) -> bool:
        name, manifest = self.name_of(table), self.recipe.manifest
        if has_other_rows(comparison):
            return name in (*manifest.typed_tables, *manifest.unlike_tables)
        return bool(comparison["differing"]) and name in manifest.unlike_tables

    def _changed(self, program: str, path: str) -> bool:
        """An input that the auditor left alone is not its version of a file that the script changes in place."""
        asked = [query.path for query in self.ready.manifest.audit_queries if query.audit == program]
        return path in (*self.box.written.get(program, ()), *asked)

    async def _as_handed_in(self, path: str) -> Json:
        alike = [each for each in self.paths.values() if file_roles.suffix(each) == file_roles.suffix(path)]
        saved_as = alike[0] if len(alike) == 1 and file_roles.suffix(path) in _EDITED else ""
        carried = any(
            each.carried == path or (each.query and each.name == path)
            for each in self.ready.manifest.inputs.values()
        )
        old = "" if carried else path if path in alike else saved_as
        return (await self.box.read([f"{INPUTS}/{old}"]))[f"{INPUTS}/{old}"] if old else {}


def has_other_rows(comparison: Json) -> bool:
    """And not just other figures in the same rows."""
    return comparison["rows"] != comparison["their_rows"] or not all(
        each["ours"] and each["theirs"] for each in comparison.get("examples", ())
    )
